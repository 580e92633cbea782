"""With `mask_in_observation`, an observation is the usual one beside the mask of its info."""

import gymnasium
import numpy as np
import pytest

import safe_source_env as sse
from safe_source_agents import make_vec_env

ID = "safe_source/peaks-v0"
each_kind = pytest.mark.parametrize("kind", ["local", "map"])


def pair(make, *arguments, **settings):
    return [make(*arguments, max_cycles=2, mask_in_observation=on, **settings) for on in (True, False)]


def assert_joins(observation, plain, mask, space):
    assert space.contains(observation)
    np.testing.assert_equal(observation, {"observation": plain, "action_mask": mask})


@each_kind
def test_pettingzoo(kind):
    env, plain = pair(sse.parallel_env, observation=kind)
    turns, moves = sse.env(env.scenario), dict.fromkeys(env.possible_agents, 5)
    turns.reset(seed=1)
    steps = [(env.reset(seed=1), plain.reset(seed=1)), (env.step(moves), plain.step(moves))]
    np.testing.assert_equal(turns.last()[0], steps[0][0][0]["agent_0"])
    for (observations, *_, own_infos), (expected, *_, infos) in steps:
        for agent in moves:
            space = env.observation_space(agent)
            assert_joins(observations[agent], expected[agent], infos[agent]["action_mask"], space)
            assert not np.shares_memory(observations[agent]["action_mask"], own_infos[agent]["action_mask"])


@each_kind
def test_gymnasium(kind):
    env, plain = pair(gymnasium.make, ID, observation=kind)
    steps = [(env.reset(seed=1), plain.reset(seed=1)), (env.step([5] * 3), plain.step([5] * 3))]
    for (observation, *_), (expected, *_, info) in steps:
        assert_joins(observation, expected, info["action_mask"].ravel(), env.observation_space)


def test_a_batch_ends_with_the_old_masks_and_starts_with_the_new():
    (batch, plain), single = pair(sse.batch_env, "peaks", 2), sse.parallel_env(max_cycles=2)
    for each in batch, plain:
        each.reset(seed=0)
    single.reset(seed=0)
    for _ in range(2):
        (observations, *_), (expected, *_, info) = (each.step(np.full((2, 3), 5)) for each in (batch, plain))
        np.testing.assert_equal(observations, {"observation": expected, "action_mask": info["action_mask"]})
        last = single.step(dict.fromkeys(single.agents, 5))[-1]
    final = {name: array[0, 1] for name, array in batch.final_observations.items()}
    mask = last["agent_1"]["action_mask"]
    assert_joins(final, plain.final_observations[0, 1], mask, batch.single_observation_space)


def test_stable_baselines():
    venv = make_vec_env("peaks", 2, max_cycles=1, mask_in_observation=True)
    batch = sse.batch_env(venv.scenario, 2)
    venv.seed(0)
    assert venv.reset()["action_mask"].shape == (6, 9)
    batch.reset(seed=0)
    (observations, *_, infos), (expected, *_) = venv.step(np.full(6, 5)), batch.step(np.full((2, 3), 5))
    for name in ("observation", "action_mask"):
        np.testing.assert_equal(observations[name][4], expected[name][1, 1])
        np.testing.assert_equal(infos[4]["terminal_observation"][name], batch.final_observations[name][1, 1])
