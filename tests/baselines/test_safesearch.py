import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

import safe_source_env as sse
from safe_source_baselines import SafeSearch, SafeSearchPlus
from safe_source_baselines.safesearch import exploration_times


def decisions(policy, name, seed=0, **settings):
    """Each view of an episode, with the cells that the policy chose."""
    env = sse.parallel_env(name, **settings)
    env.reset(seed=seed)
    policy.reset(env.view(), np.random.default_rng(seed))
    while env.agents:
        view = env.view()
        cells = policy.act(view)
        yield view, cells
        env.step(env.actions_for(cells))


def test_the_timetable():
    assert exploration_times(2, 30) == {1, 4, 9, 16, 25}
    assert exploration_times(2.2, 40) == {1, 4, 11, 21, 34}
    assert exploration_times(3, 28, bout=3) == {1, 2, 3, 8, 9, 10, 27, 28}
    assert 4096 in exploration_times(2.4, 5000)


@pytest.mark.parametrize(
    ("policy", "times"), [(SafeSearch(), {1, 4, 9, 16, 25, 36}), (SafeSearch(gamma=[0, 7]), {0, 7})]
)
def test_on_paper_it_is_algorithm_1(policy, times):
    for view, cells in decisions(policy, "paper", num_agents=5, max_cycles=40):
        chosen = (np.arange(5), *cells.T)
        assert view.certified[chosen].all()
        if view.step in times:  # the exploring step (17)
            outside = ndimage.convolve(
                (~view.certified).astype(int), np.ones((1, 5, 5), int), mode="constant"
            )
            assert (outside[chosen] == np.where(view.certified, outside, -1).max(axis=(1, 2))).all()
        else:  # the search step (13)
            gains = np.where(view.certified, view.upper, 0).reshape(5, -1)
            best = gains[linear_sum_assignment(gains, maximize=True)].sum()
            assert sum(view.upper[cell] for cell in set(map(tuple, cells))) == pytest.approx(best)


@pytest.mark.parametrize("policy", [SafeSearch(), SafeSearchPlus()])
@pytest.mark.parametrize("name", ["peaks", "peaks-jump", "ceiling", "hazard", "seabed"])
def test_it_keeps_to_certified_cells(policy, name):
    for view, cells in decisions(policy, name, max_cycles=150):
        assert view.certified[(np.arange(3), *cells.T)].all()


def test_it_spreads_a_team_over_distinct_sources():
    cols = np.arange(30)
    field = np.tile(30 + 60 * np.exp(-((cols - 8) ** 2) / 18) + 40 * np.exp(-((cols - 22) ** 2) / 18), (3, 1))
    settings = {"field": field, "b": 1, "c": 0, "noise_variance": 1, "num_agents": 2, "starts": [(1, 7)] * 2}
    *_, (_, cells) = decisions(SafeSearch(gamma=range(60)), "peaks", max_cycles=150, **settings)
    assert sorted(cells[:, 1]) == pytest.approx([8, 22], abs=1)


def test_a_listed_timetable_takes_no_bout():
    with pytest.raises(ValueError, match="no bout"):
        SafeSearch(gamma=[3], bout=5)


def test_ties_are_broken_by_its_generator():
    env, targets = sse.parallel_env("paper", beta=0), set()
    env.reset(seed=0)
    for seed in range(10):
        policy = SafeSearch(gamma=[0])
        policy.reset(env.view(), np.random.default_rng(seed))
        targets.add(policy.act(env.view()).tobytes())
    assert len(targets) > 3


def test_on_paper_it_agrees_with_an_independent_numpy_model():
    """That model's mean regrets over 200 episodes were 9,250 as printed and 7,640 with exploring repaired."""
    for policy, expected in (("safesearch", 9250), (SafeSearchPlus(rho=2), 7640)):
        episodes = sse.evaluate(policy, "paper", 100, split="tune").episodes
        assert episodes.regret.mean() == pytest.approx(expected, rel=0.15)
        assert not episodes.violations.any()
