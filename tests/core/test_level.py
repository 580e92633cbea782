import numpy as np
import pytest
from scipy import stats

import safe_source_env as sse
from safe_source_env.simulation.worlds import plan_levels, widest_rules
from slow_model import connected


@pytest.mark.parametrize("name", ["paper", "peaks", "peaks-jump", "passes", "ceiling", "hazard", "seabed"])
def test_starts_are_low_have_a_margin_and_lead_to_the_source(name):
    env = sse.parallel_env(name)
    for seed in range(6):
        env.reset(seed=seed)
        truth, view = env.truth(), env.view()
        guard, rules = truth.field if truth.hazard is None else truth.hazard, view.rules
        for agent, start in enumerate(map(tuple, view.positions)):
            margin, best = (
                (rules.b[agent] * guard - rules.c) / abs(rules.b[agent]),
                tuple(truth.best_cells[agent]),
            )
            near_best = (truth.labels == truth.labels[best]) & (truth.field >= truth.field[best] - 5)
            goals, reach = list(map(tuple, np.argwhere(near_best))), 2 if rules.moves == "jump" else 1
            candidates = [cell for cell in connected(margin >= 0, goals, reach) if margin[cell] >= 5]
            assert start in candidates
            assert truth.field[start] <= min(truth.field[cell] for cell in candidates) + 20
            assert start in connected(margin >= 2, goals, reach) or not env.scenario.is_generated


def starts_drawn(field, count=3000, **settings):
    defaults = {"b": 1, "c": 10, "noise_variance": 1, "scale": 100, "background": 0, "num_agents": 1}
    batch = sse.batch_env(field=[field], num_envs=count, **defaults | settings)
    batch.reset(seed=0)
    return np.bincount(batch.engine.knowledge.batch["agents"]["col"].ravel(), minlength=len(field))


def test_starts_are_uniform_over_the_cells_that_qualify():
    counts = starts_drawn([20, 0, 14, 16, 25, 36, 37, 100])
    assert np.flatnonzero(counts).tolist() == [3, 4, 5]
    assert stats.chisquare(counts[3:6]).pvalue > 0.001


def test_a_jumper_may_start_across_a_gap_that_its_sensor_spans():
    field = [20, 0, 0, 21, 0, 22, 100]
    assert np.flatnonzero(starts_drawn(field, 200, moves="jump")).tolist() == [3, 5]
    assert np.flatnonzero(starts_drawn(field, 200)).tolist() == [5]


def test_where_margins_are_small_half_the_largest_is_enough():
    assert np.flatnonzero(starts_drawn([10, 11.9, 12, 14], 200)).tolist() == [2, 3]


def test_settings_are_drawn_from_their_ranges_for_each_agent_and_level():
    batch = sse.batch_env("peaks", 300, sensor_radius={"uniform": [1, 3]}, noise_variance={"uniform": [4, 9]})
    batch.reset(seed=0)
    rules = [batch.view(env).rules for env in range(300)]
    assert set(np.ravel([level.radii for level in rules])) == {1, 2, 3}
    assert (
        stats.kstest(np.ravel([level.variances for level in rules]), stats.uniform(4, 5).cdf).pvalue > 0.001
    )
    assert stats.kstest(np.ravel([level.b for level in rules]), stats.uniform(2, 17).cdf).statistic < 0.06


def test_peaks_have_the_stated_heights_and_spacing():
    env = sse.parallel_env(field=sse.Peaks(shape=(60, 80), count=4, widths=(2, 3), spacing=20), b=-1, c=-200)
    for seed in range(20):
        env.reset(seed=seed)
        field, labels = env.truth().field, env.truth().labels
        tops = np.array(
            [np.argwhere(field == field[labels == label].max())[0] for label in np.unique(labels)]
        )
        heights, gaps = field[tuple(tops.T)], np.linalg.norm(tops[:, None] - tops, axis=2)
        assert len(tops) == 4
        assert ((heights > 42) & (heights <= 110)).all()
        assert gaps[np.triu_indices(4, 1)].min() > 18.5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"b": 1, "c": 400}, "no safe, free cell to start from"),
        ({"b": 1, "c": 135, "starts": [(0, 0), (0, 49), (49, 0)]}, "starts is unsafe"),
        ({"field": sse.Peaks(count=12)}, "no room"),
    ],
)
def test_a_hopeless_search_for_a_level_ends(settings, cause):
    env = sse.parallel_env(**settings)
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=0)
    with pytest.raises(sse.ResetNeededError):
        env.view()


def test_a_level_whose_assignment_is_slow_is_redrawn_less_often():
    def attempts(**settings):
        scenario = sse.get_scenario("peaks", **settings)
        return plan_levels(scenario, widest_rules(scenario)).attempts

    assert attempts(objective="cells") == attempts() == 100
    assert attempts(objective="cells", num_agents=1024) == 1 < attempts(num_agents=1024)
