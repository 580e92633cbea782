"""The paper's steps toward SafeSearch: trusting the mean, never exploring, and searching with no limit."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import safe_source_env as sse
from safe_source_baselines.central_step import CentralStep
from safe_source_baselines.plug_in import PlugIn
from safe_source_baselines.unconstrained_ucb import UnconstrainedUCB


def decisions(policy, scenario, steps, seed=3):
    """Each view of an episode, with the cells chosen from it."""
    env = sse.parallel_env(scenario, max_cycles=steps)
    env.reset(seed=seed)
    policy.reset(env.view(), np.random.default_rng(0))
    for _ in range(steps):
        view = env.view()
        cells = policy.act(view)
        yield view, cells
        env.step(env.actions_for(cells))


def best_total(worth, allowed):
    gains = np.where(allowed, worth, -1e9).reshape(len(allowed), -1)
    return gains[linear_sum_assignment(gains, maximize=True)].sum()


def corridor(readings, b, c):
    """One walker in the middle of three cells, each read once with a standard deviation of 5."""
    rules = sse.Rules(shape=(1, 3), num_agents=1, b=b, c=c, radii=1, variances=25, scale=100)
    belief = sse.Belief(rules, [(0, 1)])
    belief.add(0, [(0, 0), (0, 1), (0, 2)], readings)
    return belief.view()


def first_move(policy, view):
    policy.reset(view, np.random.default_rng(0))
    return policy.act(view)[0].tolist()


@pytest.mark.parametrize(
    "scenario", [name for name in sse.scenario_names() if not sse.get_scenario(name).has_radio]
)
@pytest.mark.parametrize("policy", [CentralStep, PlugIn, UnconstrainedUCB])
def test_moves_only_to_open_cells_that_it_allows(policy, scenario):
    policy, moved = policy(), False
    for view, cells in decisions(policy, scenario, 40):
        stays = (cells == view.positions).all(axis=1)
        assert (policy.allowed(view)[np.arange(len(cells)), *cells.T] | stays).all()
        assert not view.rules.walls[*cells.T].any()
        moved |= not stays.all()
    assert moved


def test_central_step_takes_the_certified_cells_with_the_highest_upper_bounds():
    for view, cells in decisions(CentralStep(), "paper", 60):
        assert view.upper[*cells.T].sum() == pytest.approx(best_total(view.upper, view.certified))


def test_plug_in_takes_the_highest_means_among_cells_that_look_safe():
    for view, cells in decisions(PlugIn(), "paper", 60):
        looks_safe = (view.rules.b[:, None, None] * view.mean >= view.rules.c) | view.certified
        assert view.mean[*cells.T].sum() == pytest.approx(best_total(view.mean, looks_safe))


def test_each_trusts_a_single_reading_as_far_as_its_rule_says():
    view = corridor([80, 50, 65], b=-1, c=-70)
    assert first_move(CentralStep(), view) == [0, 1]
    assert first_move(PlugIn(), view) == [0, 2]
    assert first_move(UnconstrainedUCB(), view) == [0, 0]


def test_plug_in_leaves_a_cell_that_turns_out_unsafe():
    belief = sse.Belief(corridor([0, 0, 0], b=-1, c=-70).rules, [(0, 0)])
    belief.update([(0, 2)])
    belief.add(0, [(0, 1), (0, 2)], [60, 90])
    assert first_move(PlugIn(), belief.view()) == [0, 1]


def test_only_the_unconstrained_search_sees_everything_and_pays_for_it():
    *_, (view, _) = decisions(UnconstrainedUCB(), "paper", 200)
    assert np.isfinite(view.std).all()
    assert (
        sse.evaluate("unconstrained-ucb", "paper", 5, split="tune").episodes["violations"] > 0
    ).mean() > 0.5
    assert (sse.evaluate("central-step", "paper", 5, split="tune").episodes["violations"] == 0).all()


def test_a_subclass_whose_maps_have_the_wrong_shape_is_refused():
    class OneMapForAll(CentralStep):
        def allowed(self, view):
            return view.certified[0]

    with pytest.raises(ValueError, match="must have shapes"):
        next(decisions(OneMapForAll(), "paper", 1))
