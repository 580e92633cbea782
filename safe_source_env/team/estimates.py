"""Where the sources seem to be. Smoothing pools cells, so it may guide a search but never certifies."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels import (
    FIELD,
    Array,
    Entry,
    Knowledge,
    grid_of,
    inline,
    kernel,
    label_sources,
    means_of,
    team_of,
    weights_of,
)
from .view import Estimate, View

_MOST_WEIGHT = 4.0  # of a cell in the smoothed mean, so that a slope's much-read side does not swamp it


class Source(NamedTuple):
    cell: tuple[int, int]
    reading: float  # the smoothed mean there, in the field's units


class Evidence(NamedTuple):
    """The maps of one layer, fetched once for a whole plan."""

    means: Array
    weights: Array


def measured(estimate: Estimate) -> Array:
    """(H, W): the mean, and NaN where there is no reading."""
    return np.where(np.isfinite(estimate.std), estimate.mean, np.nan)


def certified_for_all(view: View) -> Array:
    """(H, W): the cells that are certified under every agent's limit. A start counts for its agent's."""
    limits = view.rules.b
    cells: Array = np.all([view.certified[limits == b].any(axis=0) for b in np.unique(limits)], axis=0)
    return cells


def sources_in(view: View) -> list[Source]:
    """The peaks of the smoothed mean that stand `min_prominence` above the background, highest first."""
    smooth, labels = _smooth_and_label(view.knowledge)
    seen = np.flatnonzero(smooth >= view.rules.background + view.rules.min_prominence)
    by_height = seen[np.argsort(-smooth[seen], kind="stable")]
    summits = by_height[np.sort(np.unique(labels[by_height], return_index=True)[1])]
    return [Source(divmod(cell, view.rules.shape[1]), float(smooth[cell])) for cell in summits.tolist()]


@Entry
def _smooth_and_label(known: Knowledge) -> tuple[Array, Array]:
    smooth = smoothed_mean(known, evidence_of(known, FIELD))
    return smooth, estimate_sources(known, smooth)


@kernel
def evidence_of(known: Knowledge, layer: int) -> Evidence:
    return Evidence(means_of(known, layer), weights_of(known, layer))


@kernel
def smoothed_mean(known: Knowledge, evidence: Evidence) -> Array:
    """A map of the weighted mean of the 3 x 3 cells round each seen cell, and NaN elsewhere."""
    (rows, cols), (means, weights) = grid_of(known), evidence
    totals, shares = np.zeros((rows + 2, cols + 2)), np.zeros((rows + 2, cols + 2))
    for row in range(rows):
        for col in range(cols):
            share = min(weights[row * cols + col], _MOST_WEIGHT)
            totals[row + 1, col + 1], shares[row + 1, col + 1] = share * means[row * cols + col], share
    smooth = np.empty(rows * cols)
    for row in range(rows):
        for col in range(cols):
            mean = _nine(totals, row, col) / _nine(shares, row, col)
            smooth[row * cols + col] = mean if weights[row * cols + col] > 0 else math.nan
    return smooth


@inline
def _nine(bordered: Array, row: int, col: int) -> float:
    total = 0.0
    for down in range(3):
        total += bordered[row + down, col] + bordered[row + down, col + 1] + bordered[row + down, col + 2]
    return total


@kernel
def estimate_sources(known: Knowledge, smooth: Array) -> Array:
    """A map of the source labels of a smoothed mean, by the environment's own rule; -1 where it is NaN."""
    labels = np.empty(grid_of(known), np.int32)
    label_sources(smooth.reshape(labels.shape), team_of(known).min_prominence, labels)
    return labels.reshape(len(smooth))
