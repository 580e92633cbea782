"""Maps of the grid for every agent are refused before they are made, if they cannot fit."""

import tracemalloc

import numpy as np
import pytest

import safe_source_env as sse
from safe_source_env.support import memory

SIDE, AGENTS = 128, 64
CROWD = {"field": np.ones((SIDE, SIDE)), "b": 1, "c": 0, "noise_variance": 0.01, "num_agents": AGENTS}
MAPLESS = {
    "mappo",
    "mappo-lagrangian",
    "climber",
    "random",
    "imitate",
    "learned",
    "masked-ppo",
    "ppo",
    "ppo-lagrangian",
}


@pytest.fixture(scope="module")
def env():
    env = sse.parallel_env(**CROWD)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("name", sorted(set(sse.policy_names()) - MAPLESS))
def test_a_policy_refuses_maps_that_cannot_fit(env, monkeypatch, name):
    policy = sse.load_policy(name)
    if hasattr(policy, "reveal"):
        policy.reveal(env.truth())
    monkeypatch.setattr(memory, "machine_memory", lambda: 3 * AGENTS * SIDE**2)
    with pytest.raises(ValueError, match=r"64 agents .*need about .* GiB of memory"):
        policy.reset(env.view(), np.random.default_rng(0))


def test_certified_maps_that_cannot_fit_are_refused(env, monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: AGENTS * SIDE**2 - 1)
    with pytest.raises(ValueError, match="GiB of memory"):
        env.view().certified  # noqa: B018


@pytest.mark.parametrize("name", ["climber", "learned"])
def test_scoring_and_truth_make_no_map_for_each_agent(name):
    def peak(agents):
        scenario = sse.Scenario(
            **CROWD | {"field": np.ones((256, 256)), "num_agents": agents, "max_cycles": 2}
        )
        tracemalloc.start()
        sse.evaluate(name, scenario, 1)
        env = sse.parallel_env(scenario)
        env.reset(seed=0)
        env.truth()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # loads the kernels
    assert peak(128) - peak(1) < 128 * 256**2 / 4
