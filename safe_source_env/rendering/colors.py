"""How a field's values become colours."""

import matplotlib
import numpy as np
from matplotlib.colors import Colormap, LogNorm, Normalize

from ..support.arrays import Array
from ..task.rules import Rules
from .cells import COLORS, CellClass

_WIDE_RATIO = 1000.0
_FAINT_SHARE = 0.01  # of a linear scale, which is all one colour to the eye
_MOST_DECADES = 6


def colormap(missing: str = COLORS[CellClass.WALL]) -> Colormap:
    return matplotlib.colormaps["viridis"].with_extremes(bad=missing)


def color_scale(rules: Rules, values: Array, low: float, high: float) -> Normalize:
    """From `low` to `high`, for a field with these values.

    It is logarithmic if they span orders of magnitude, and either the rules speak of ratios or counts, or a
    linear scale would hide most of them.
    """
    positive = values[values > 0]
    if len(positive):
        least = max(positive.min(), high / 10**_MOST_DECADES)
        by_ratio = (rules.log_slope is not None or rules.sensor == "counts") and high >= 10 * least
        hidden = low >= least and high >= _WIDE_RATIO * low and np.median(positive) < _FAINT_SHARE * high
        if by_ratio or hidden:
            return LogNorm(least, high)
    return Normalize(low, high)


def show_values(values: Array, scale: Normalize) -> Array:
    """A logarithmic scale would leave a hole for a count of 0."""
    return np.maximum(values, scale.vmin or 0.0) if isinstance(scale, LogNorm) else values
