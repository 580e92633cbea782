"""A fixed set of training levels, and a level under other noise."""

import collections
import json

import gymnasium
import numpy as np
import pytest

import safe_source_env as sse
from safe_source_agents import make_vec_env

ID = "safe_source/peaks-v0"
LEVELS = [7, 2**52, 2**64 - 1]
SINGLES = pytest.mark.parametrize("make", [sse.parallel_env, sse.env, lambda **s: gymnasium.make(ID, **s)])


def episode(env, index=0):
    """A level, and a mark of its noise."""
    return env.truth(index).seed, np.nansum(env.view(index).readings)


def assert_from_the_set(episodes, levels):
    """All levels come up about equally often, and no noise comes twice."""
    counts = collections.Counter(level for level, _ in episodes)
    assert set(counts) == set(levels)
    assert min(counts.values()) > len(episodes) / len(levels) / 2
    assert len(set(episodes)) == len(episodes)


@SINGLES
@pytest.mark.parametrize(("given", "levels"), [(4, range(4)), (LEVELS, LEVELS), ([5], [5])])
def test_unseeded_resets_draw_from_the_set(make, given, levels):
    env, runs = make(levels=given), []
    for seed in (100, 100, 101):
        env.reset(seed=seed)
        assert env.truth().seed == seed
        runs.append([(env.reset(), episode(env))[1] for _ in range(30)])
    assert runs[0] == runs[1]
    assert_from_the_set(runs[1] + runs[2], levels)


def test_a_level_of_the_set_is_the_level_of_its_seed():
    env, plain = sse.parallel_env(levels=[5]), sse.parallel_env()
    env.reset()
    plain.reset(seed=5)
    np.testing.assert_equal(
        *[(each.truth().field, each.truth().b, each.view().positions) for each in (env, plain)]
    )


@pytest.mark.parametrize("mode", ["batch", "NextStep", "SameStep"])
def test_autoresets_draw_from_the_set(mode):
    settings = {"levels": LEVELS, "max_cycles": 1}
    if mode == "batch":
        batch = sse.batch_env("peaks", 6, threads=2, **settings)
    else:
        batch = gymnasium.make_vec(ID, 6, autoreset_mode=mode, **settings)
    batch.reset(seed=0)
    episodes = []
    for _ in range(20):
        batch.step(np.full((6, 3), 4))
        episodes += [episode(batch, env) for env in range(6) if batch.view(env).step == 0]
    assert_from_the_set(episodes, LEVELS)


def test_one_seed_names_only_the_first_level_of_a_batch():
    batch = sse.batch_env("peaks", 60, levels=LEVELS)
    batch.reset(seed=1)
    assert batch.truth(0).seed == 1
    assert_from_the_set([episode(batch, env) for env in range(1, 60)], LEVELS)


def test_stable_baselines_never_leaves_the_set():
    venv, runs = make_vec_env("peaks", 60, levels=LEVELS), []
    for _ in range(2):
        venv.seed(1)
        venv.reset()
        runs.append([episode(venv.batch, env) for env in range(60)])
    assert runs[0] == runs[1]
    assert_from_the_set(runs[0], LEVELS)


@pytest.mark.parametrize("levels", [0, -1, 2**51 + 1, 2.5, True, "200", [], [1, -1], [0.5], [[1]]])
def test_a_bad_set_is_refused(levels):
    with pytest.raises((ValueError, TypeError), match="levels"):
        sse.parallel_env(levels=levels)


@pytest.mark.parametrize("levels", [range(1, 4), np.arange(1, 4), {3, 1, 2}])
def test_a_set_is_plain_data(levels):
    described = json.dumps(sse.Scenario(levels=levels).describe())
    assert sse.Scenario(**json.loads(described)).levels == (1, 2, 3)


def test_evaluate_plays_the_set_only_as_the_training_split():
    def seeds(split, episodes=2, levels=(9, 4)):
        results = sse.evaluate("climber", "peaks", episodes, split=split, levels=levels, max_cycles=1)
        return results.episodes.seed.tolist()

    assert (seeds("train"), seeds("train", levels=5)) == ([9, 4], [0, 1])
    assert seeds("tune") == seeds("tune", levels=None)
    with pytest.raises(ValueError, match="2 training levels"):
        seeds("train", 3)


def test_a_noise_seed_changes_the_noise_alone():
    env, seen = sse.parallel_env(), []
    for options in (None, {"noise_seed": 0}, {"noise_seed": 1}, {"noise_seed": 1}):
        env.reset(seed=3, options=options)
        first, level = episode(env), (env.truth().field, env.truth().b, env.view().positions)
        env.step(dict.fromkeys(env.agents, 4))
        later = episode(env)
        env.reset()
        seen.append((first, later, (level, episode(env))))
        np.testing.assert_equal(seen[-1][2], seen[0][2])
    assert len({each[0] for each in seen}) == len({each[1] for each in seen}) == 3
    assert seen[2][:2] == seen[3][:2]


def test_a_noise_seed_means_the_same_in_every_interface():
    def expected(noise_seed):
        env = sse.parallel_env()
        env.reset(seed=3, options={"noise_seed": noise_seed})
        return episode(env)

    for env in sse.env(), gymnasium.make(ID), sse.batch_env("peaks", 2), gymnasium.make_vec(ID, 2):
        env.reset(seed=3, options={"noise_seed": 8})
        assert episode(env) == expected(8)
    for batch in sse.batch_env("peaks", 2), gymnasium.make_vec(ID, 2):
        batch.reset(seed=[3, 3], options={"noise_seed": [8, 9]})
        assert [episode(batch, 0), episode(batch, 1)] == [expected(8), expected(9)]
    venv = make_vec_env("peaks", 2)
    for options in {"noise_seed": 8}, [{"noise_seed": 8}] * 6:
        venv.seed(3)
        venv.set_options(options)
        venv.reset()
        assert episode(venv.batch) == expected(8)


@pytest.mark.parametrize("noise_seed", [-1, 0.5, "1", [1, 2, 3]])
def test_a_bad_noise_seed_changes_nothing(noise_seed):
    batch, twin = (sse.batch_env("peaks", 2) for _ in range(2))
    for each in batch, twin:
        each.reset(seed=0)
    with pytest.raises((ValueError, TypeError), match=r"noise.seed"):
        batch.reset(seed=1, options={"noise_seed": noise_seed})
    np.testing.assert_equal(*((each.step(np.full((2, 3), 5)), each.reset()) for each in (batch, twin)))
