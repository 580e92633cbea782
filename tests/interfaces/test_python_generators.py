"""Fields that a user's function, or a pool, supplies for each level."""

import copy
import json
import pickle
import threading

import gymnasium
import numpy as np
import pytest

import safe_source_env as sse
from boards import masked_random
from slow_model import connected

UNITS = {"b": 1, "c": 10, "noise_variance": 4, "scale": 100}
ROWS, COLS = np.indices((12, 15))


def hill(rng):
    row, col = rng.uniform(0, (12, 15))
    return 100 * np.exp(-((ROWS - row) ** 2 + (COLS - col) ** 2) / 60)


def walled(rng):
    return np.where(rng.random(ROWS.shape) < 0.1, np.nan, hill(rng))


def rising(rng):
    """From 3 to 6 frames."""
    return walled(rng) + 0.1 * np.arange(rng.integers(3, 7))[:, None, None]


class Recorded:
    """A generator that remembers what it returned, and can be told to do something else."""

    def __init__(self, function):
        self.function, self.fields = function, []

    def __call__(self, rng):
        self.fields.append(self.function(rng))
        return self.fields[-1]


def play(batch, steps=8, seed=(3, 4)):
    rng, outputs = np.random.default_rng(0), [batch.reset(seed=seed)]
    for _ in range(steps):
        outputs.append(batch.step(masked_random(outputs[-1][-1]["action_mask"], rng)))
    return outputs


def test_a_seed_gives_its_level_in_every_interface():
    generator = Recorded(hill)
    task = sse.Scenario(field=generator, **UNITS)
    env, batch = sse.parallel_env(task), sse.batch_env(task, 3, threads=2)
    env.reset(seed=7)
    np.testing.assert_equal(env.truth().field, generator.fields[-1])
    batch.reset(seed=[1, 7, 2])
    assert not np.array_equal(batch.truth(0).field, env.truth().field)
    for other, index in (batch, 1), (gymnasium.make("safe_source/peaks-v0", field=hill, **UNITS), 0):
        other.reset(seed=[1, 7, 2] if index else 7)
        np.testing.assert_equal(other.truth(index).field, env.truth().field)
        np.testing.assert_equal(other.view(index).readings, env.view().readings)
    scores = sse.evaluate("climber", task, 3, split="tune", max_cycles=5).episodes
    assert scores.best_value.nunique() == 3


@pytest.mark.parametrize("radio", [{}, {"radio_range": 3}])
@pytest.mark.parametrize("function", [walled, rising])
def test_a_level_plays_as_its_field_would_if_it_were_fixed(function, radio):
    """So its labels, walls, frames, belief and observations are right. The noise follows from the seed."""
    settings = UNITS | radio | {"background": 0, "drift": 0.2 * (function is rising), "frame_steps": 2}
    supplied = sse.batch_env(field=(generator := Recorded(function)), num_envs=2, threads=2, **settings)
    for seed in range(3):
        outputs, field = play(supplied, 14, (9, seed)), generator.fields[-1]
        fixed = sse.batch_env(field=field, num_envs=2, starts=first_places(supplied, seed), **settings)
        for got, expected in zip(outputs, play(fixed, 14, (9, seed)), strict=True):
            np.testing.assert_allclose(got[0][1], expected[0][1], atol=1e-6)
            for key, values in got[-1].items():
                np.testing.assert_allclose(values[1], expected[-1][key][1], err_msg=key)
        np.testing.assert_equal(supplied.truth(1).labels, fixed.truth(1).labels)
        np.testing.assert_equal(supplied.view(1, 0).rules.walls, np.isnan(fixed.truth(1).field))


def first_places(batch, seed):
    env = sse.parallel_env(batch.scenario)
    env.reset(seed=seed)
    return env.view(0, 0).positions


def test_a_level_is_redrawn_until_its_paths_are_wide():
    def sometimes_cut(rng):
        field = hill(rng) + 13
        field[:, 7] = rng.choice([10.5, 50])  # a ford with a margin under 2% of the scale, or a wide one
        field[:, :7] += 30
        return field if rng.random() < 0.7 else np.zeros_like(field)

    generator = Recorded(sometimes_cut)
    env = sse.parallel_env(field=generator, num_agents=1, **UNITS)
    for seed in range(30):
        env.reset(seed=seed)
        truth, start = env.truth(), tuple(env.view().positions[0])
        near_best = np.argwhere(truth.field >= truth.best_value - 5)
        assert truth.field[start] >= 15
        assert start in connected(truth.field >= 12, list(map(tuple, near_best)), 1)
    assert sum(not field.any() for field in generator.fields) > 5
    assert sum(field.any() for field in generator.fields) > 31 + 3


def test_a_hazard_has_its_own_stream_and_its_walls_count():
    hazard = Recorded(walled)
    env = sse.parallel_env(field=hill, hazard=sse.Hazard(hazard, 1, scale=100), **UNITS)
    env.reset(seed=0)
    truth = env.truth()
    np.testing.assert_equal(truth.hazard, hazard.fields[-1])
    np.testing.assert_equal(np.isnan(truth.field), np.isnan(truth.hazard))
    env = sse.parallel_env(field=hill, hazard=sse.Hazard(hill, 1, scale=100), **UNITS)
    env.reset(seed=0)
    assert not np.array_equal(env.truth().field, env.truth().hazard)


def test_frames_are_those_of_the_level_whatever_the_generator_does_later():
    buffer, calls = np.empty((4, 12, 15)), iter(range(1000))

    def counting(rng):  # it ignores rng, has every other level redrawn, and reuses its array
        buffer[:] = (20 + next(calls)) + np.arange(4.0)[:, None, None]
        return buffer * 0 if buffer[0, 0, 0] % 2 else buffer

    peaks = sse.Peaks(shape=(12, 15), count=1)
    hazard = sse.Hazard(counting, 1, scale=100, drift=1)
    batch = sse.batch_env(field=peaks, num_envs=2, hazard=hazard, b={"uniform": [1, 2]}, c=10, max_cycles=6)
    batch.reset(seed=0)
    frames = batch.truth(0).frames
    assert [frame.hazard[0, 0] for frame in frames] == [22, 23, 24, 25, 25, 25, 25]
    for frame in frames[:-1]:
        now = batch.truth(0)
        np.testing.assert_equal(*[(each.seed, each.field, each.hazard, each.b) for each in (frame, now)])
        batch.step(np.full((2, 3), 4))


def fails(rng):
    raise KeyError("no such survey")


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (fails, KeyError, "no such survey"),
        (lambda rng: None, ValueError, "2 dimensions"),
        (lambda rng: "field.npy", TypeError, "load_field"),
        (lambda rng: hill(rng) * 1j, TypeError, "array of numbers"),
        (lambda rng: hill(rng).T, ValueError, r"shape \(15, 12\)"),
        (lambda rng: hill(rng)[0], ValueError, "2 dimensions"),
        (lambda rng: np.empty((0, 12, 15)), ValueError, "2 dimensions"),
        (lambda rng: hill(rng) * np.nan, ValueError, "all are NaN"),
        (lambda rng: hill(rng) * np.inf, ValueError, "infinite"),
        (lambda rng: hill(rng) * 1e30, ValueError, "far beyond its scale"),
        (lambda rng: hill(rng) * 0, ValueError, "no safe"),
        (lambda rng: [hill(rng), hill(rng)], ValueError, "a cell changes by"),
        (lambda rng: np.array([ROWS, np.where(ROWS, ROWS, np.nan)]), ValueError, "walls must be the same"),
    ],
)
def test_a_fault_is_named_and_leaves_the_environment_usable(bad, error, message):
    settings = UNITS | {"drift": 0.1, "max_cycles": 3}
    batch, fresh = (sse.batch_env(field=Recorded(rising), num_envs=2, **settings) for _ in range(2))
    play(batch, 2)
    batch.field.function.function = bad
    for call in (lambda: batch.step(np.full((2, 3), 4)), batch.reset):
        with pytest.raises(error, match=message):
            call()
        with pytest.raises(sse.ResetNeededError):
            batch.step(np.full((2, 3), 4))
    batch.field.function.function = rising
    batch.reset()
    np.testing.assert_equal(play(batch), play(fresh))


def test_a_vector_whose_autoreset_failed_asks_for_a_reset():
    generator = Recorded(hill)
    vector = gymnasium.make_vec("safe_source/peaks-v0", 2, field=generator, max_cycles=1, **UNITS)
    vector.reset(seed=0)
    vector.step(stay := np.full((2, 3), 4))
    generator.function = fails
    with pytest.raises(KeyError):
        vector.step(stay)
    generator.function = hill
    with pytest.raises(sse.ResetNeededError):
        vector.step(stay)
    vector.reset()
    assert vector.step(stay)[3].all()


def test_a_fault_names_its_level_and_the_next_reset_goes_on_to_another():
    env = sse.parallel_env(field=lambda rng: hill(rng) if rng.random() > 0.5 else fails(rng), **UNITS)
    notes = []
    for seed in [0, *[None] * 20]:
        try:
            env.reset(seed=seed)
        except KeyError as error:
            notes += error.__notes__
    assert 3 < len(set(notes)) == len(notes) < 18
    with pytest.raises(KeyError):
        env.reset(seed=int(notes[0].removesuffix(".").split()[-1]))


def test_a_stack_is_refused_where_the_first_field_was_still():
    env = sse.parallel_env(field=(generator := Recorded(hill)), **UNITS)
    generator.function = rising
    with pytest.raises(ValueError, match="stack of frames"):
        env.reset()


@pytest.mark.parametrize(
    "convert",
    [np.ndarray.tolist, np.asfortranarray, np.ma.array, lambda a: a.astype("f4"), lambda a: a.astype(">i2")],
)
def test_any_array_of_numbers_will_do(convert):
    env = sse.parallel_env(field=lambda rng: convert(ROWS * 3.0 + COLS), **UNITS)
    env.reset(seed=0)
    np.testing.assert_equal(env.truth().field, ROWS * 3 + COLS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"field": hill}, "give b, c, noise_variance, scale"),
        ({"field": lambda rng: -1 - hill(rng)} | UNITS, "give background"),
        ({"field": rising} | UNITS, "give the field's drift"),
        ({"field": rising, "drift": 0.05} | UNITS, "drift is 0.05"),
        ({"hazard": {"field": hill, "noise_variance": 1}}, "give the hazard's scale"),
        ({"hazard": {"field": hill, "noise_variance": 1, "scale": 1}, "b": 1, "c": 0}, "has shape"),
        ({"field": sse.Peaks}, r"Peaks\(\)"),
        ({"field": {"generator": "pool", "fields": [ROWS]}}, "give b, c, noise_variance in"),
        ({"field": {"generator": "pool", "fields": []}}, "at least one"),
        ({"field": {"generator": "pool", "fields": [ROWS, ROWS.T]}}, "one shape"),
        ({"field": {"generator": "pool", "fields": ROWS}}, "field 0 of the pool"),
    ],
)
def test_what_is_missing_is_asked_for_at_once(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sse.get_scenario("peaks", **settings)


def test_a_field_steeper_than_declared_is_refused():
    env = sse.parallel_env(field=hill, slope=1, **UNITS)
    with pytest.raises(ValueError, match="steeper"):
        env.reset(seed=0)


def test_a_pool_draws_each_field_and_knows_their_units():
    fields = [ROWS + 20.0, np.where(COLS == 3, np.nan, COLS + 30), [ROWS + 40.0, ROWS + 42.0]]
    batch = sse.batch_env(field=sse.Pool(fields), num_envs=90, b=1, c=10, noise_variance=4)
    assert (batch.background, batch.scale, batch.drift) == (20, 33, 2)
    batch.reset(seed=0)
    batch.step(np.full((90, 3), 4))
    lasts = [*fields[:2], fields[2][1]]
    counts = [
        sum(np.array_equal(batch.truth(env).field, field, equal_nan=True) for env in range(90))
        for field in lasts
    ]
    assert sum(counts) == 90
    assert min(counts) > 15


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("field", [lambda rng: rising(rng), sse.Pool([[ROWS + 20, ROWS + 20.1], COLS + 20])])
def test_a_copy_goes_on_from_mid_episode(clone, field):
    batch = sse.batch_env(field=field, num_envs=2, drift=0.2, max_cycles=4, **UNITS)
    play(batch, 1)
    twin = clone(batch)
    assert twin.scenario == batch.scenario
    np.testing.assert_equal(*([each.step(np.full((2, 3), 5)) for _ in range(9)] for each in (batch, twin)))


def test_a_generator_may_spawn_others():
    env = sse.parallel_env(field=lambda rng: hill(rng.spawn(1)[0]) - hill(rng.spawn(1)[0]) + 100, **UNITS)
    fields = [(env.reset(seed=seed), env.truth().field)[1] for seed in (1, 2, 1)]
    assert (fields[0] == fields[2]).all()
    assert (fields[0] != fields[1]).any()
    assert fields[0].std() > 1


def test_the_generator_runs_in_the_callers_thread():
    threads = set()
    batch = sse.batch_env(
        field=lambda rng: threads.add(threading.get_ident()) or hill(rng), num_envs=4, threads=2, **UNITS
    )
    batch.reset()
    assert threads == {threading.get_ident()}


def test_scenarios_are_equal_if_their_functions_have_one_name_and_one_sample():
    def scenario(height):
        return sse.Scenario(field=lambda rng: height * hill(rng), **UNITS)

    assert scenario(1) == scenario(1) != scenario(2)
    described = json.loads(json.dumps(sse.Scenario(field=hill, **UNITS).describe()))
    assert described["field"]["function"] == f"{__name__}.hill"
