"""The wrappers and copies that other libraries make."""

import copy

import gymnasium
import numpy as np
import pytest
import supersuit
from pettingzoo.utils import TerminateIllegalWrapper

import safe_source_env as sse
from safe_source_agents import make_vec_env

ID, STAY = "safe_source/peaks-v0", 4


def test_an_illegal_move_ends_the_game():
    env = TerminateIllegalWrapper(sse.env("paper", max_cycles=3), illegal_reward=-1)
    env.reset(seed=0)
    rewards = {}
    for agent in env.agent_iter():
        _, rewards[agent], terminated, _, info = env.last()
        mask = info["action_mask"]
        env.step(None if terminated else mask.argmin() if agent == "agent_1" else mask.argmax())
    assert rewards == {"agent_0": 0, "agent_1": -1, "agent_2": 0}
    with pytest.raises(sse.ResetNeededError):
        env.unwrapped.step(0)

    env.reset(seed=0)
    for _ in env.agent_iter():
        *_, truncated, info = env.last()
        env.step(None if truncated else info["action_mask"].argmax())
    assert env.unwrapped.view().step == 3


def test_frames_are_skipped_as_the_seed_says():
    def steps_after_skips(seed):
        env, steps = supersuit.frame_skip_v0(sse.parallel_env(max_cycles=60), (1, 4)), [0]
        env.reset(seed=seed)
        while env.agents:
            env.step(dict.fromkeys(env.agents, STAY))
            steps.append(env.unwrapped.view().step)
        return steps

    steps = steps_after_skips(0)
    assert set(np.diff(steps)) == {1, 2, 3, 4}
    assert steps == steps_after_skips(0) != steps_after_skips(1)


def test_frames_are_skipped_in_turns():
    env = supersuit.frame_skip_v0(sse.env(max_cycles=6), 3)
    env.reset(seed=0)
    for _ in env.agent_iter():
        env.step(None if env.last()[3] else STAY)
    assert env.unwrapped.view().step == 6


@pytest.mark.parametrize(
    "make",
    [
        sse.parallel_env,
        sse.env,
        sse.batch_env,
        make_vec_env,
        lambda: gymnasium.make(ID).unwrapped,
        lambda: gymnasium.make_vec(ID),
    ],
)
def test_copies_of_a_new_environment_share_no_randomness(make):
    original = make()
    copies = [copy.deepcopy(original) for _ in range(2)]
    for env in copies:
        env.reset()
    levels = {getattr(env, "batch", env).truth().seed for env in copies}
    assert len(levels) == 2
    if hasattr(original, "np_random"):
        assert copies[0].np_random.random() != copies[1].np_random.random()


def test_a_spec_rebuilds_cost_step():
    env = gymnasium.make(sse.CostStep(gymnasium.make(ID)).spec)
    env.reset(seed=0)
    assert len(env.step([STAY] * 3)) == 6


@pytest.mark.parametrize(("limit", "horizon"), [(1000, 1000), (10, 800)])
def test_an_episode_lasts_max_episode_steps(limit, horizon):
    first = gymnasium.make(ID, max_episode_steps=limit)
    for env in (first, gymnasium.make(first.spec)):
        env.reset(seed=0)
        assert [env.step([STAY] * 3)[3] for _ in range(limit)] == [False] * (limit - 1) + [True]
        assert env.unwrapped.max_cycles == horizon


def test_a_time_limit_beyond_a_given_horizon_is_refused():
    with pytest.raises(ValueError, match="max_episode_steps=100 exceeds max_cycles=50"):
        gymnasium.make(ID, max_episode_steps=100, max_cycles=50)
