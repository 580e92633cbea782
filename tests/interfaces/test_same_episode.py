"""One level seed and one list of actions give the same bits through every interface."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import safe_source_env as sse

SEED, STEPS = 11, 12
KEYS = ("action_mask", "cost", "regret", "episode_cost", "episode_regret", "intervened")
some_scenarios = pytest.mark.parametrize("name", ["paper", "peaks", "hazard"])


def actions_of(name, *shape):
    return np.random.default_rng(0).integers(2500 if name == "paper" else 9, size=(*shape, 3))


def stacked(by_agent):
    return np.array(list(by_agent.values()))


def through_parallel(name):
    """The reference: each step's observations, rewards and info, all kept until the episode is over."""
    env = sse.parallel_env(name, max_cycles=STEPS)
    env.reset(seed=SEED)
    steps = [
        env.step(dict(zip(env.possible_agents, moves, strict=True))) for moves in actions_of(name, STEPS)
    ]
    return [
        (
            stacked(observations),
            stacked(rewards),
            {key: np.array([i[key] for i in infos.values()]) for key in KEYS},
        )
        for observations, rewards, _, _, infos in steps
    ]


@some_scenarios
@pytest.mark.parametrize(("num_envs", "threads"), [(1, 1), (7, 1), (7, 3)])
def test_batch(name, num_envs, threads):
    batch = sse.batch_env(name, num_envs, threads=threads, max_cycles=STEPS)
    batch.reset(seed=[*range(num_envs - 1), SEED])
    steps = [batch.step(np.tile(moves, (num_envs, 1))) for moves in actions_of(name, STEPS)]
    got = [(o[-1], r[-1], {key: info[key][-1] for key in KEYS}) for o, r, _, _, info in steps]
    expected = through_parallel(name)
    np.testing.assert_equal(got[:-1], expected[:-1])

    np.testing.assert_equal((batch.final_observations[-1], got[-1][1]), expected[-1][:2])
    np.testing.assert_equal([got[-1][2][key] for key in KEYS[1:]], [expected[-1][2][key] for key in KEYS[1:]])
    assert [truncated.all() for *_, truncated, _ in steps] == [False] * (STEPS - 1) + [True]
    env = sse.parallel_env(name, max_cycles=STEPS)
    env.reset(seed=SEED)
    np.testing.assert_equal(got[-1][0], stacked(env.reset()[0]))


@some_scenarios
def test_aec(name):
    env = sse.env(name, max_cycles=STEPS)
    env.reset(seed=SEED)
    for moves, (observations, rewards, info) in zip(
        actions_of(name, STEPS), through_parallel(name), strict=True
    ):
        for move in moves:
            env.step(move)
        np.testing.assert_equal([env.observe(agent) for agent in env.agents], list(observations))
        np.testing.assert_equal(stacked(env.rewards), rewards)
        np.testing.assert_equal([env.infos[agent]["cost"] for agent in env.agents], list(info["cost"]))


@some_scenarios
def test_gymnasium(name):
    env = sse.CostStep(gymnasium.make(f"safe_source/{name}-v0", max_cycles=STEPS, reward="own"))
    env.reset(seed=SEED)
    steps = [env.step(moves) for moves in actions_of(name, STEPS)]
    for (observation, reward, cost, *_, info), expected in zip(steps, through_parallel(name), strict=True):
        np.testing.assert_equal(observation, np.concatenate(expected[0]))
        np.testing.assert_equal(info["action_mask"], expected[2]["action_mask"])
        assert (reward, cost, info["regret"]) == (
            expected[1][0],
            expected[2]["cost"].sum(),
            expected[2]["regret"][0],
        )
    np.testing.assert_equal(env.unwrapped.action_masks(), info["action_mask"].ravel() == 1)


def assert_same(native, synced):
    """SyncVectorEnv fills absent entries with zeros, so those are left out."""
    for key in synced[-1]:
        present = synced[-1].get(f"_{key}", slice(None))
        if key == "final_info":
            assert_same((native[-1][key],), (synced[-1][key],))
        else:
            np.testing.assert_equal(
                list(native[-1][key][present]), list(synced[-1][key][present]), err_msg=key
            )
    np.testing.assert_equal((native[:-1], set(native[-1])), (synced[:-1], set(synced[-1])))


@pytest.mark.parametrize(
    ("name", "settings"),
    [("paper", {}), ("peaks", {}), ("peaks", {"mask_in_observation": True, "levels": 5})],
)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_environment_equals_gymnasiums_own(name, settings, mode):
    env_id = f"safe_source/{name}-v0"
    native = gymnasium.make_vec(env_id, 4, autoreset_mode=mode, max_cycles=5, **settings)
    synced = gymnasium.make_vec(env_id, 4, "sync", {"autoreset_mode": mode}, max_cycles=5, **settings)
    assert type(native).__name__ == "TeamVectorEnv"
    pairs = [(native.reset(seed=SEED), synced.reset(seed=SEED))]
    for step, moves in enumerate(actions_of(name, 20, 4)):
        pairs.append((native.step(moves), synced.step(moves)))
        chosen = pairs[-1][0][3] & (mode is AutoresetMode.DISABLED) | (np.arange(4) == step - 1)
        if chosen.any():
            pairs.append(tuple(env.reset(options={"reset_mask": chosen}) for env in (native, synced)))
    for pair in pairs:
        assert_same(*pair)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("name", ["hazard", "seabed", "terrain"])
def test_a_copy_goes_on_from_mid_episode(clone, name):
    env_id = f"safe_source/{name}-v0"
    for env, action in [
        (sse.parallel_env(name), {"agent_0": 0, "agent_1": 5, "agent_2": 7}),
        (sse.env(name), 5),
        (sse.batch_env(name, 2, threads=2), np.full((2, 3), 5)),
        (gymnasium.make(env_id), np.full(3, 5)),
        (gymnasium.make_vec(env_id, 2), np.full((2, 3), 5)),
    ]:
        env.reset(seed=SEED)
        env.step(action)
        shells = (env, clone(env))
        runs = [
            [(shell.step(action), shell.reset() if n == 4 else None) for n in range(9)] for shell in shells
        ]
        np.testing.assert_equal(*runs)
        np.testing.assert_equal(*(getattr(shell, "unwrapped", shell).view().mean for shell in shells))


def test_runs_seeded_0_and_1_share_no_level():
    levels = []
    for seed in (0, 1):
        batch = sse.batch_env("paper", 50)
        for given in (seed, None, None):
            batch.reset(seed=given)
            levels += [batch.truth(env).seed for env in range(50)]
        levels += sse.evaluate("climber", "paper", 50, seed, max_cycles=1).episodes.seed.tolist()
    assert len(set(levels)) == len(levels)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_run_after_threads_in_the_parent():
    batch = sse.batch_env("peaks", 4, threads=2)
    expected, _ = batch.reset(seed=[0, 1, 2, 3])

    class Threaded(gymnasium.Wrapper):
        def first_observations(self):
            return sse.batch_env("peaks", 4, threads=2).reset(seed=[0, 1, 2, 3])[0]

    workers = gymnasium.vector.AsyncVectorEnv([lambda: Threaded(gymnasium.make("safe_source/peaks-v0"))] * 2)
    np.testing.assert_equal(workers.reset(seed=0)[0], expected[:2].reshape(2, -1))
    workers.call_async("first_observations")
    np.testing.assert_equal(workers.call_wait(timeout=60), (expected, expected))
    workers.close()
