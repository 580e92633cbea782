"""Checks that the sensor's settings fit one another, and the field."""

import numpy as np

from ..core.belief.spreading import SLACK
from ..core.jit.compiling import Entry
from ..core.levels.declarations import steepest
from ..core.sensors.counts import MOST_RATE
from ..support.arrays import Array
from .settings import SharedSettings

_steepest = Entry(steepest)


def check_sensor(settings: SharedSettings, least_radius: float, has_variance: bool, drifts: bool) -> None:
    if settings.slope is not None and settings.log_slope is not None:
        raise ValueError("give slope or log_slope, not both")
    if least_radius == 0 and not settings.has_slope:
        raise ValueError(
            "a sensor of radius 0 reads one cell, and could never prove a neighbour safe; give slope, "
            "the most that the field changes from a cell to the next, or log_slope, the same for its log"
        )
    if settings.sensor == "counts":
        if has_variance:
            raise ValueError("a count's variance is its rate, so give no variance with sensor='counts'")
        if settings.noise_correlation:
            raise ValueError("counts are independent, so noise_correlation must be 0 with sensor='counts'")
        if drifts:
            raise ValueError("the bounds for counts hold only on a static field, so nothing may drift")


def check_rates(low: float, high: float) -> None:
    if low < 0 or high > MOST_RATE:
        raise ValueError(
            f"with sensor='counts' a cell's value is a rate, from 0 to {MOST_RATE:g}, "
            f"but these run from {low:g} to {high:g}"
        )


def check_slope(settings: SharedSettings, guard: Array, walls: Array) -> None:
    """Refuse a field, or a stack of frames, that is steeper than declared."""
    name = "slope" if settings.log_slope is None else "log_slope"
    declared, frames = getattr(settings, name), guard.reshape(-1, *walls.shape)
    found = [_steepest(frame.copy(), walls.copy(), name == "log_slope") for frame in frames]
    slope, row, col = max(found)
    if slope > declared * (1 + SLACK / 4):
        frame = found.index(max(found))
        where = f"at cell {(row, col)}" + f" of frame {frame}" * (guard.ndim == 3)
        if np.isinf(slope):
            raise ValueError(
                f"log_slope needs values above 0, but there is {frames[frame, row, col]:g} {where}"
            )
        raise ValueError(
            f"{name} is {declared!r}, but the field has {slope:.12g} {where}; give at least that"
        )
