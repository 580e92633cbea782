import math

import numpy as np
import pytest
from scipy import stats

from safe_source_env.evaluation import intervals
from safe_source_env.evaluation.intervals import (
    breaks_budget,
    curve_margin,
    difference_interval,
    mean_interval,
    method_interval,
    method_share_interval,
    share_interval,
)

TRIALS, LEVELS = 300, 50


def test_mean_interval_matches_normal_theory_in_any_order():
    values = np.random.default_rng(1).normal(10, 2, 1000)
    mean, low, high = mean_interval(values)
    half_width = 1.96 * values.std() / math.sqrt(1000)
    assert mean == pytest.approx(values.mean())
    assert (mean - low, high - mean) == pytest.approx((half_width, half_width), rel=0.08)
    assert mean_interval(values[::-1]) == (mean, low, high)


def test_mean_interval_of_constant_values_and_of_one():
    assert len(set(mean_interval([0.1] * 7))) == 1
    np.testing.assert_equal(tuple(mean_interval([4])), (4, np.nan, np.nan))


@pytest.mark.parametrize("values", [[], [1, np.nan], [[1, 2]]])
def test_mean_interval_refuses_what_has_no_mean(values):
    with pytest.raises(ValueError, match="finite numbers"):
        mean_interval(values)


def test_share_interval_is_exact():
    assert share_interval(0, 100) == pytest.approx((0, 0, 1 - 0.025**0.01))
    assert share_interval(1, 1) == pytest.approx((1, 0.025, 1))
    with pytest.raises(ValueError, match="3 of 2"):
        share_interval(3, 2)


def test_the_budget_is_one_sided():
    # Of 100 episodes at a true share of 5%, nine or more violate with probability 0.063, ten with 0.028.
    assert not breaks_budget(9, 100, 0.05)
    assert breaks_budget(10, 100, 0.05)


def test_seeds_share_the_budgets_risk_of_a_false_alarm():
    assert not breaks_budget(10, 100, 0.05, seeds=3)
    assert breaks_budget(11, 100, 0.05, seeds=3)  # which has probability 0.011


def test_seeds_that_agree_are_no_more_evidence_than_one():
    scores = np.random.default_rng(0).exponential(size=(LEVELS, 1))
    assert method_interval(scores) == mean_interval(scores[:, 0])
    assert method_interval(np.tile(scores, 4)) == pytest.approx(method_interval(scores))
    assert method_share_interval(np.tile(scores > 2, 4)) == share_interval((scores > 2).sum(), LEVELS)


def test_levels_that_agree_leave_students_interval_over_seeds():
    seeds = [10.0, 11.0, 13.0]
    expected = stats.ttest_1samp(seeds, 0).confidence_interval()
    assert method_interval(np.tile(seeds, (LEVELS, 1)))[1:] == pytest.approx(expected)


def coverage(interval, truth):
    rng = np.random.default_rng(0)
    return np.mean([low <= truth <= high for _, low, high in (interval(rng) for _ in range(TRIALS))])


def regrets(rng, levels, seeds, seed_spread):
    """With a heavy tail. Their true mean is 1 more than that of `levels`."""
    return levels + rng.normal(0, seed_spread, seeds) + rng.exponential(size=(LEVELS, seeds))


def hardness(rng):
    return 10 + rng.exponential(2, (LEVELS, 1))


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 300)


@pytest.mark.parametrize(("seeds", "seed_spread"), [(3, 0), (3, 0.5), (3, 3), (10, 1)])
def test_a_methods_interval_covers_seeds_and_levels(quick, seeds, seed_spread):
    covered = coverage(lambda rng: method_interval(regrets(rng, hardness(rng), seeds, seed_spread)), 13)
    assert 0.93 <= covered < 1


def test_an_interval_over_pooled_episodes_would_not(quick):
    assert coverage(lambda rng: mean_interval(regrets(rng, hardness(rng), 3, 0.5).ravel()), 13) < 0.8


def test_a_difference_covers_both_methods_seeds_and_cancels_the_levels(quick):
    def difference(rng, spreads=(0.2, 1), scale=1):
        levels = scale * hardness(rng)
        return difference_interval(
            regrets(rng, levels + 2, 5, spreads[0]), regrets(rng, levels, 3, spreads[1])
        )

    assert coverage(difference, 2) >= 0.93
    assert coverage(lambda rng: difference(rng, (1, 0)), 2) >= 0.93
    plain, varied = (difference(np.random.default_rng(0), scale=scale) for scale in (1, 100))
    assert varied == pytest.approx(plain)


def test_a_share_covers_seeds_that_differ_in_safety():
    def share(rng):
        return method_share_interval(rng.random((LEVELS, 3)) < rng.beta(3, 7, 3))

    assert coverage(share, 0.3) >= 0.93


@pytest.mark.parametrize(("seeds", "seed_spread"), [(1, 0), (3, 1)])
def test_a_band_covers_the_mean_curve(seeds, seed_spread):
    def end(rng):
        curves = regrets(rng, hardness(rng), seeds, seed_spread)[..., None] * [0.5, 1]
        mean, margin = curves[..., 1].mean(), curve_margin(curves)[1]
        return mean, mean - margin, mean + margin

    assert 0.92 <= coverage(end, 13) < 1
