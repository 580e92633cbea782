import numpy as np
import pytest
from scipy import stats

import safe_source_env as sse
from safe_source_env.core.jit.compiling import Entry
from safe_source_env.core.jit.lanes import LANES, bits_of, load, store
from safe_source_env.core.jit.scalars import count_bits
from safe_source_env.core.randomness import fill_normals, normals_from, window_key

LIMITS = np.float32([3, 4, 4.5, 5, 5.5, 6])


@Entry
def transform(radii, angles, out):
    for start in range(0, len(radii), LANES):
        pair = normals_from(load(radii, start), load(angles, start))
        store(out[0], start, pair[0])
        store(out[1], start, pair[1])


@Entry
def windows(seeds, steps, agents):
    out = np.empty((len(seeds), steps, agents, 2, 32), np.float32)
    for index, step, agent, layer in np.ndindex(out.shape[:4]):
        fill_normals(out[index, step, agent, layer], 0, 32, window_key(seeds[index], step, agent, layer))
    return out


@Entry
def count_tails(steps):
    counts, window = np.zeros((2, len(LIMITS)), np.int64), np.empty(32, np.float32)
    for step in range(steps):
        fill_normals(window, 0, 32, window_key(np.uint64(1), step, 0, 0))
        for start in range(0, 32, LANES):
            values = load(window, start)
            if bits_of(abs(values) > LIMITS[0]):
                for index, limit in enumerate(LIMITS):
                    counts[0, index] += count_bits(bits_of(values > limit))
                    counts[1, index] += count_bits(bits_of(values < -limit))
    return counts


def transformed(radii, angles):
    out = np.empty((2, len(radii)), np.float32)
    transform(radii.astype(np.uint32), angles.astype(np.uint32), out)
    return out


def test_the_series_give_the_exact_transform_from_the_centre_to_seven_deviations():
    rng = np.random.default_rng(0)
    radii = np.r_[rng.integers(2**32, size=80_000) >> rng.integers(33, size=80_000), [2**32 - 1] * 8]
    angles = rng.integers(2**32, size=len(radii))
    radius = np.sqrt(-2 * np.log(((radii >> 1) + (angles % 256 + 0.5) / 256) / 2**31))
    angle = np.pi * angles.astype(np.uint32).view(np.int32) / 2**31
    errors = np.abs(transformed(radii, angles) - radius * [np.cos(angle), np.sin(angle)])
    assert radius.max() > 7
    assert errors[:, radius > 0.1].max() < 1e-5
    assert errors.max() < 1e-3


@pytest.mark.parametrize("limit", [5, 5.5, 6])
def test_the_share_of_all_words_that_pass_a_far_limit_is_the_normal_one(limit):
    """Only the smallest radius words can reach it, so they can all be tried."""
    reaching, tries = int(2**32 * np.exp(-(limit**2) / 2)) + 8, 2**21
    rng = np.random.default_rng(0)
    values = transformed(rng.integers(reaching, size=tries), rng.integers(2**32, size=tries))
    shares = np.r_[(values > limit).mean(axis=1), (values < -limit).mean(axis=1)] * reaching / 2**32
    np.testing.assert_allclose(shares, stats.norm.sf(limit), rtol=0.015)


def test_the_tails_of_four_billion_draws_are_normal():
    steps = 2**27
    expected = stats.poisson(32 * steps * stats.norm.sf(LIMITS.astype(float)))
    counts = count_tails(steps)
    assert (np.minimum(expected.cdf(counts), expected.sf(counts - 1)) > 1e-4).all()
    assert counts[:, -1].sum() > 0


@pytest.mark.parametrize("axis", range(5), ids=["seeds", "steps", "agents", "layers", "places"])
def test_draws_are_independent(axis):
    values = np.moveaxis(windows(np.arange(64, dtype=np.uint64), 64, 16), axis, 0).astype(float)
    for lag in range(1, min(len(values), 17)):
        for one, other in ((values[lag:], values[:-lag]), (values[lag:] ** 2 - 1, values[:-lag] ** 2 - 1)):
            assert abs(np.vdot(one, other)) < 4.5 * np.sqrt(
                np.vdot(one, one) * np.vdot(other, other) / one.size
            )


def test_each_pair_of_places_in_a_window_is_independent_and_its_sum_is_normal():
    values = windows(np.arange(8, dtype=np.uint64), 4096, 8).reshape(-1, 32).astype(float)
    for power in (1, 2):
        assert np.abs(np.corrcoef(values.T**power) - np.eye(32)).max() < 4.8 / np.sqrt(len(values))
    assert stats.kstest(values.sum(axis=1) / np.sqrt(32), "norm").pvalue > 0.001


def test_an_agents_noise_does_not_depend_on_where_anyone_went():
    def readings(action):
        env = sse.parallel_env(field=np.zeros((30, 30)), b=1, c=-1, noise_variance=1, starts=[(15, 15)] * 3)
        env.reset(seed=0)
        for _ in range(5):
            env.step({"agent_0": action, "agent_1": 4, "agent_2": action})
        return env.view().readings

    np.testing.assert_equal(readings(0), readings(5))
