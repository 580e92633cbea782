"""95% confidence intervals. Those of a method take its scores shaped (levels, training seeds)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ..support.arrays import Array

RESAMPLES = 2_000
_DRAWS_AT_ONCE = 2**20


class Interval(NamedTuple):
    """An estimate and the ends of its 95% confidence interval."""

    estimate: float
    low: float
    high: float

    def widened(self, margin: float) -> "Interval":
        """With the margin of an independent error added in quadrature, on each side."""
        estimate, low, high = self
        if not margin:
            return self
        below, above = math.hypot(estimate - low, margin), math.hypot(high - estimate, margin)
        return Interval(estimate, estimate - below, estimate + above)

    def clipped(self, least: float, most: float = math.inf) -> "Interval":
        return Interval(*np.clip(self, least, most).tolist())

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}


def mean_interval(values: ArrayLike) -> Interval:
    """The mean and its percentile bootstrap interval, the same for the same values in any order.

    One value says nothing about spread, so both ends are then NaN.
    """
    sample = np.asarray(values, dtype=np.float64)
    if sample.ndim != 1 or sample.size == 0 or not np.isfinite(sample).all():
        raise ValueError("values must be a flat, non-empty sequence of finite numbers")
    sample = np.sort(sample)
    if sample.size == 1:
        return Interval(float(sample[0]), math.nan, math.nan)
    low, high = stats.bootstrap(
        [sample],
        np.mean,
        n_resamples=RESAMPLES,
        batch=max(1, _DRAWS_AT_ONCE // sample.size),
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return Interval(float(sample.mean()), float(low), float(high))


def share_interval(count: float, total: int) -> Interval:
    """The share `count / total` and its exact (Clopper-Pearson) two-sided interval."""
    _check_share(count, total)
    low = stats.beta.ppf(0.025, count, total - count + 1) if count else 0
    high = stats.beta.ppf(0.975, count + 1, total - count) if count < total else 1
    return Interval(count / total, float(low), float(high))


def breaks_budget(count: int, total: int, delta: float, seeds: int = 1) -> bool:
    """Whether the exact one-sided 95% lower bound on the share `count / total` exceeds `delta`.

    Where `count` is the worst of several `seeds`, they share the 5% between them.
    """
    _check_share(count, total)
    return bool(stats.binom.sf(count - 1, total, delta) < 0.05 / seeds)


def _check_share(count: float, total: int) -> None:
    if total < 1 or not 0 <= count <= total:
        raise ValueError(f"a share needs 0 <= count <= total and total >= 1, got {count} of {total}")


def student_margin(values: Array) -> Array:
    """Half the width of Student's interval on the mean over the first axis; 0 for one value."""
    if len(values) < 2:
        return np.zeros(values.shape[1:])
    return np.asarray(stats.t.ppf(0.975, len(values) - 1) * values.std(axis=0, ddof=1) / len(values) ** 0.5)


def _seed_margin(scores: Array) -> float:
    """Student's, since a bootstrap of three seeds is far too narrow."""
    return float(student_margin(scores.mean(axis=0)))


def method_interval(scores: Array) -> Interval:
    """The mean score of a newly trained policy on a new level. With one seed it is `mean_interval`."""
    interval = mean_interval(scores.mean(axis=1)).widened(_seed_margin(scores))
    return interval.clipped(0) if scores.min() >= 0 else interval


def difference_interval(scores: Array, others: Array) -> Interval:
    """One method's mean less another's. They share their levels, and were trained apart."""
    paired = mean_interval(scores.mean(axis=1) - others.mean(axis=1))
    return paired.widened(_seed_margin(scores)).widened(_seed_margin(others))


def method_share_interval(happened: Array) -> Interval:
    """A level counts once, since the seeds that meet it may all fare alike."""
    levels, seeds = happened.shape
    return share_interval(int(happened.sum()) / seeds, levels).widened(_seed_margin(happened)).clipped(0, 1)


def curve_margin(curves: Array) -> Array:
    """For each point of a mean curve, from curves shaped (levels, seeds, points)."""
    return np.asarray(np.hypot(student_margin(curves.mean(axis=1)), student_margin(curves.mean(axis=0))))
