"""Under radio a rival runs on one agent's view, in which silent teammates neither move nor obey."""

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_baselines import SafeSearch
from safe_source_baselines.formation_gradient import FormationGradient
from safe_source_baselines.safesearch import REPLAN_STEPS

ROWS, COLS = np.indices((21, 41))
HILL = 20 + 80 * np.exp(-((ROWS - 10) ** 2 + (COLS - 20) ** 2) / 72)


def play_beside_a_still_teammate(policy, starts, steps):
    """Agent 1 follows the policy, and never hears agent 0. Yields its cell after each decision."""
    env = sse.parallel_env(
        field=HILL, b=1, c=5, noise_variance=1, num_agents=2, starts=starts, radio_range=1, radio_loss=1
    )
    env.reset(seed=0)
    policy.reset(env.view(agent=1), np.random.default_rng(0))
    for _ in range(steps):
        cell = policy.act(env.view(agent=1))[1]
        yield cell
        env.step(env.actions_for([starts[0], cell]))


@pytest.mark.parametrize(
    "name", ["safesearch", "safesearch-plus", "safe-lucb", "formation-gradient", "safemac", "central-step"]
)
def test_copies_on_a_lossy_radio_find_sources_safely(name):
    episodes = sse.evaluate(name, "radio", 2, split="tune", radio_loss=0.3).episodes
    assert episodes.normalized_regret.mean() < 0.45
    assert name == "safemac" or not episodes.violations.any()


def test_safesearch_takes_a_source_beside_which_a_teammate_fell_silent():
    *_, cell = play_beside_a_still_teammate(SafeSearch(gamma=(), near=0), [(10, 20), (6, 12)], 150)
    assert np.abs(cell - (10, 20)).max() <= 1


def test_safesearch_does_not_plan_anew_because_a_silent_teammate_stands_still():
    policy, streams = SafeSearch(gamma=(), near=0), []
    for _ in play_beside_a_still_teammate(policy, [(8, 14), (6, 12)], 150):
        streams.append(int(policy.memory_of().plans.stream[0]))  # each plan draws from it
    assert len(set(streams[50:])) <= 100 // REPLAN_STEPS + 5


def test_a_circle_goes_on_without_its_silent_leader():
    policy = FormationGradient(members=2, radius=1, gain=100, momentum=0.5)
    *_, cell = play_beside_a_still_teammate(policy, [(4, 9), (5, 11)], 150)
    assert np.abs(cell - (10, 20)).max() <= 2
