"""Point sensors and counters."""

import math

import numpy as np
import pytest
from scipy import stats

import safe_source_env as sse
from boards import STAY, board, step

RAMP = np.tile(10 + 0.1 * np.arange(30), (3, 1))
OWN = {"b": 1, "c": 1, "noise_variance": 1}
COUNTER = {"sensor": "counts", "b": -1, "c": -1e10, "scale": 100}


def test_a_bound_spreads_as_far_as_it_proves_anything():
    view = board(RAMP, [(1, 20)], sensor_radius=0, slope=0.1, c=11.55).view()
    assert view.readings.shape == (1, 1, 1)
    assert np.flatnonzero(view.certified[0, 1]).tolist() == list(range(16, 25))
    assert view.lower[1, 20] - view.lower[[1, 0], 18] == pytest.approx([0.2, 0.1 + 0.1 * 2**0.5], abs=1e-3)


def test_a_log_slope_loosens_by_a_factor():
    field = np.tile(np.exp(0.5 * np.arange(12)), (3, 1))
    view = board(field, [(1, 0)], sensor_radius=0, log_slope=0.5, b=-1, c=-25).view()
    np.testing.assert_array_equal(view.certified[0, 1], field[1] <= 25)


@pytest.mark.parametrize("wall", [np.s_[:, 2], (range(5), range(4, -1, -1))], ids=["straight", "diagonal"])
def test_no_bound_passes_a_wall(wall):
    rows, cols = np.indices((5, 5))
    field = np.where(cols < 2 if wall == np.s_[:, 2] else rows + cols < 4, 90.0, 0.0)
    field[wall] = np.nan
    view = board(field, [(0, 0)], sensor_radius=0, slope=1).view()
    np.testing.assert_array_equal(view.certified[0], field == 90)


def test_a_belief_spreads_as_the_simulator_does():
    env = sse.parallel_env("radiation", max_cycles=30)
    env.reset(seed=0)
    belief = sse.Belief(env.view().rules, env.view().positions)
    while env.agents:
        belief.update(env.view().positions, env.view().readings)
        np.testing.assert_allclose(
            [belief.view().lower, belief.view().upper], [env.view().lower, env.view().upper]
        )
        step(env, 0, 5, 7)


def test_a_point_sensor_starts_where_it_can_leave():
    field = np.tile(np.arange(10.0, 110, 10), (3, 1))
    batch = sse.batch_env(field=field, b=1, c=24, noise_variance=1, sensor_radius=0, slope=10, num_envs=20)
    batch.reset(seed=0)
    assert min(batch.view(env).positions[:, 1].min() for env in range(20)) == 3


@pytest.mark.parametrize("rate", [0.05, 3, 9.9, 10, 40, 1e4])
def test_counts_are_poisson_and_independent(rate):
    batch = sse.batch_env(
        field=np.full((9, 9), rate), num_envs=40, starts=[(4, 4)] * 3, sensor_radius=4, **COUNTER
    )
    batch.reset(seed=0)
    counts = []
    for _ in range(10):
        batch.step(np.full((40, 3), STAY))
        counts += [batch.view(env).readings for env in range(40)]
    counts, law = np.array(counts), stats.poisson(rate)
    edges = np.unique(law.ppf([1e-3, *np.linspace(0.05, 0.95, 19), 1 - 1e-3]))
    expected = counts.size * np.diff([0, *law.cdf(edges), 1])
    assert (counts == counts.round()).all()
    assert stats.chisquare(np.bincount(np.searchsorted(edges, counts.ravel())), expected).pvalue > 1e-3
    for axis in range(4):
        assert abs(np.corrcoef(counts.ravel(), np.roll(counts, 1, axis).ravel())[0, 1]) < 0.015


@pytest.mark.parametrize(("mean", "n"), [(0, 1), (0.05, 400), (7, 3), (1e4, 1000)])
def test_the_bounds_for_counts_are_chernoffs(mean, n):
    belief = sse.Belief(sse.Rules(shape=(4, 5), num_agents=1, radii=1, **COUNTER), [(0, 0)])
    belief.add(0, [(2, 2)], [mean], counts=n)
    s, view = math.log(2 * 20 * n * (n + 1) / 0.05) / n, belief.view()
    expected = -math.sqrt(2 * mean * s), s + math.sqrt(2 * mean * s + s * s)
    assert (view.lower[2, 2] - mean, view.upper[2, 2] - mean) == pytest.approx(expected, rel=1e-5, abs=1e-9)
    assert view.std[2, 2] == pytest.approx(math.sqrt(max(mean, 1 / n) / n))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensor_radius": [0, 1, 1]}, "give slope"),
        ({"slope": 1, "log_slope": 1}, "not both"),
        ({"slope": 0.09}, r"slope is 0.09, but the field has 0.1 at cell"),
        ({"log_slope": 0.005}, "log_slope is 0.005"),
        ({"field": RAMP - 10, "log_slope": 1}, "values above 0"),
        ({"field": np.array([RAMP, 2 * RAMP]), "slope": 0.1}, "of frame 1"),
        ({"hazard": {"field": 5 * RAMP, "noise_variance": 1}, "slope": 0.1}, "has 0.5"),
        ({"hazard": {"field": RAMP}}, "its own noise_variance"),
        ({"sensor": "counts"}, "give no variance"),
        ({"sensor": "counts", "noise_variance": None, "field": RAMP - 11}, "is a rate"),
        ({"sensor": "counts", "noise_variance": None, "drift": 1}, "nothing may drift"),
        ({"sensor": "counts", "noise_variance": None, "noise_correlation": 0.5}, "independent"),
    ],
)
def test_what_would_void_the_promise_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        sse.Scenario(**{"field": RAMP} | OWN | settings)


def test_so_is_a_generated_level_or_frame_that_is_too_steep():
    with pytest.raises(ValueError, match="steeper than slope"):
        sse.parallel_env("radiation", log_slope=0.1).reset(seed=0)
    waxing = sse.MovingPeaks(
        shape=(20, 20), count=1, heights=(100, 100), widths=(4, 4), waning=0.9, periods=(40, 40)
    )
    env = sse.parallel_env(field=waxing, slope=14, b=-1, c=-200)
    env.reset(seed=1)
    with pytest.raises(ValueError, match="steeper than slope"):  # noqa: PT012
        while env.agents:
            step(env, STAY, STAY, STAY)
    with pytest.raises(sse.ResetNeededError):
        step(env, STAY, STAY, STAY)


def test_another_field_or_sensor_inherits_nothing_that_was_about_the_old_one():
    with pytest.raises(ValueError, match="give slope"):
        sse.get_scenario("radiation", field=RAMP, b=-1, c=-50)
    assert sse.get_scenario("peaks", sensor="counts").noise_variance is None
    assert sse.get_scenario("radiation", slope=900).log_slope is None
