"""What the policies do differently on fields that move."""

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_baselines import Climber, FormationGradient, SafeLUCB, SafeMaC, SafeSearch, SafeSearchPlus
from safe_source_baselines.planning.episodic import Episodic
from safe_source_env.task.seeds import episode_seeds


def play(policy, scenario, steps, **settings):
    """Each view of an episode, with the cells that the policy chose from it."""
    env = sse.parallel_env(scenario, max_cycles=steps, **settings)
    env.reset(seed=episode_seeds(0, range(1), "tune")[0])
    policy.reset(env.view(), np.random.default_rng(0))
    for _ in range(steps):
        cells = policy.act(view := env.view())
        yield view, cells
        env.step(env.actions_for(cells))


class Stays(Episodic):
    def start(self, view, rng):
        return None

    def choose(self, view, memory):
        return view.positions


@pytest.mark.parametrize("keeps_certified", [False, True])
def test_the_refuge_replaces_a_cell_whose_certificate_has_expired(keeps_certified):
    policy, climber = Stays(), Climber()
    policy.keeps_certified, allowed = keeps_certified, []
    for view, _ in play(climber, "moving-ceiling", 200):
        policy.reset(view, np.random.default_rng(0))
        allowed.append(np.array_equal(policy.act(view), view.refuges))
    assert all(allowed) == keeps_certified


@pytest.mark.parametrize("policy", [SafeSearch, SafeLUCB, FormationGradient, SafeMaC])
def test_a_reserve_strands_agents_less(policy):
    def stranded(reserve):
        return sse.evaluate(
            policy(reserve=reserve), "moving-ceiling", 5, split="tune"
        ).episodes.stranded.sum()

    assert stranded(4) < stranded(0) / 2


@pytest.mark.parametrize(
    ("policy", "settings"),
    [
        (SafeSearch, {}),
        (SafeSearchPlus, {}),
        (SafeLUCB, {"revisit": 30}),
        (FormationGradient, {}),
    ],
)
def test_a_period_sends_agents_over_stale_ground_again(policy, settings):
    def cells_visited_late(period):
        views = play(policy(period=period, stale=0.3, **settings), "moving-peaks", 500, num_agents=1)
        return len({tuple(cell) for view, cells in views if view.step > 200 for cell in cells})

    assert cells_visited_late(40) > 2 * cells_visited_late(500)


def test_only_the_scouts_leave_their_sources():
    def explorers(scouts):
        policy = SafeSearchPlus(gamma=[1], period=150, scouts=scouts)
        list(play(policy, "moving-peaks", 151))
        return np.count_nonzero(policy.memory_of().plans.errands["exploring"])

    assert (explorers(1), explorers(3)) == (1, 3)


def test_safemac_grows_unsure_of_ground_that_it_has_left():
    def doubt_of_old_ground(forgetting):
        policy = SafeMaC(forgetting=forgetting, optimism=1.2)
        *_, (view, _) = play(policy, "moving-peaks", 300)
        return policy.memory_of().models[0].posterior[1][view.bias > 15 * view.rules.drift].mean()

    assert doubt_of_old_ground(0.3) > 1.5 * doubt_of_old_ground(1e-6)


@pytest.mark.parametrize(
    ("policy", "settings"),
    [
        (SafeSearch, {"period": 0}),
        (SafeSearch, {"scouts": 0}),
        (SafeLUCB, {"revisit": -1}),
        (SafeLUCB, {"stale": 0}),
        (FormationGradient, {"reserve": -1}),
        (SafeMaC, {"forgetting": 0}),
    ],
)
def test_bad_parameters_are_refused_by_name(policy, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        policy(**settings)
