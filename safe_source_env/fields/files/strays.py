"""Points that lie so far from a survey that they would squeeze it into a few cells."""

import numpy as np

from .survey import Floats

STRAY_SHARE = 0.1  # of the distinct places; more than this is a second site
STRAY_FACTOR = 20  # times as far from the middle as the last point that belongs


def first_stray(x: Floats, y: Floats, *, degrees: bool) -> int | None:
    """The index of the first stray point, if there is one."""
    points = x + 1j * y
    places = np.unique(points)  # a receiver with no fix repeats one place
    if len(places) < 4:
        return None
    fixes = places[places != 0]
    if (
        degrees
        and len(fixes) < len(places)
        and np.abs(fixes).min() > np.hypot(np.ptp(fixes.real), np.ptp(fixes.imag))
    ):
        return int((points == 0).argmax())
    middle = np.median(places.real) + 1j * np.median(places.imag)
    outermost = np.sort(np.abs(places - middle))[-2 - int(STRAY_SHARE * len(places)) :]
    before_a_leap = outermost[:-1][outermost[1:] > STRAY_FACTOR * outermost[:-1]]
    return int((np.abs(points - middle) > before_a_leap[0]).argmax()) if before_a_leap.size else None
