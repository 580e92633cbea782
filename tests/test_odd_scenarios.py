"""Odd but legal scenarios run, stay finite, and keep the promise, under every policy."""

import numpy as np
import pytest

import safe_source_env as sse

HILL = 100 * np.exp(-((np.indices((12, 12)) - 7.0) ** 2).sum(axis=0) / 40)
ISLANDS = np.hstack([HILL, np.full((12, 3), np.nan), 0.2 * HILL])
ODD = {
    "one agent": {"num_agents": 1},
    "one row": {"field": HILL[7:8]},
    "one column": {"field": HILL[:, 7:8], "moves": "jump"},
    "one cell": {"field": [[50.0]]},
    "a sensor wider than the grid": {"sensor_radius": 32},
    "a flat field": {"field": np.full((6, 6), 50.0)},
    "negative values": {"field": HILL - 500, "c": -490},
    "values near 1e-6": {"field": HILL * 1e-8, "c": 1e-7, "noise_variance": 25e-16},
    "an offset of 1e6": {"field": HILL + 1e6, "c": 1e6 + 10},
    "noise near zero": {"noise_variance": 1e-30},
    "values exactly on the limit": {"field": np.maximum(HILL, 30), "c": 30},
    "nothing but the limit": {"field": np.full((4, 4), 10.0)},
    "more agents than sources": {"num_agents": 9},
    "islands": {"field": ISLANDS},
    "an island with little margin": {"field": ISLANDS, "c": 18, "num_agents": 2},
    "a floor and a ceiling in one team": {"field": HILL - 50, "b": [1, -1, 1], "c": 5},
    "one step": {"max_cycles": 1},
}
UNSAFE_BY_DESIGN = {
    "random",
    "plug-in",
    "unconstrained-ucb",
    "formation-gradient",
    "safemac",
    "ppo",
    "ppo-lagrangian",
    "mappo-lagrangian",
}


def odd_scenario(case):
    return sse.Scenario(
        **{"field": HILL, "b": 1, "c": 10, "noise_variance": 25, "max_cycles": 40} | ODD[case]
    )


@pytest.mark.parametrize("observation", ["local", "map"])
@pytest.mark.parametrize("case", ODD)
def test_the_environment_stays_within_its_spaces(case, observation):
    env = sse.parallel_env(odd_scenario(case), observation=observation)
    observations, _ = env.reset(seed=0)
    assert env.truth().safe[(np.arange(env.num_agents), *env.view().positions.T)].all()
    while env.agents:
        observations, rewards, *_, infos = env.step(
            {agent: env.action_space(agent).sample() for agent in env.agents}
        )
        assert all(env.observation_space(agent).contains(observations[agent]) for agent in observations)
        assert env.state_space.contains(env.state())
        assert 0 <= rewards["agent_0"] <= 1
        assert 0 <= infos["agent_0"]["regret"] <= env.truth().best_value


@pytest.mark.parametrize("case", ODD)
@pytest.mark.parametrize("policy", sse.policy_names())
def test_every_policy_runs(policy, case):
    episodes = sse.evaluate(policy, odd_scenario(case), episodes=2).episodes
    assert episodes.normalized_regret.between(0, 1 + 1e-12).all()
    assert policy in UNSAFE_BY_DESIGN or not episodes.violations.any()


@pytest.mark.parametrize("case", ["negative values", "values near 1e-6", "an offset of 1e6"])
def test_units_do_not_matter(case):
    plain = sse.evaluate("safesearch", odd_scenario("one agent").replace(num_agents=3), 20).episodes
    changed = sse.evaluate("safesearch", odd_scenario(case), 20).episodes
    np.testing.assert_allclose(changed.normalized_regret, plain.normalized_regret, atol=1e-6)
