"""Numbers that stand for missing data."""

from collections.abc import Iterable

import numpy as np

from ...support.arrays import Array
from .options import Options
from .survey import Floats

HUGE = 1e30  # fill values such as NetCDF's 9.97e36 and float32's limits; no instrument reads this
NINES = (999, 999.25, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999)
INTEGER_LIMITS = (2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1)


def is_among(stored: Array, markers: Iterable[float]) -> Array:
    """Where `stored` equals a marker, compared at the stored precision."""
    found = np.zeros(stored.shape, bool)
    with np.errstate(over="ignore"):
        for marker in markers:
            found |= stored == float(marker)
    return found


class Cleaner:
    """Turns a file's numbers into readings, piece by piece, and watches for a marker that nobody declared."""

    def __init__(self, options: Options, *, file_declares_marker: bool = False) -> None:
        self._options = options
        self._any_declared = file_declares_marker or bool(options.markers)
        self._extremes = np.empty(0)  # the two lowest and two highest stored numbers so far

    def readings(self, values: Array, stored: Array | None = None) -> Floats:
        """A float64 copy of `values`, NaN where masked or marked. `stored` is them before any scaling."""
        if values.dtype.kind not in "biuf":
            raise ValueError(f"it holds {values.dtype} values, not real numbers")
        stored = np.ma.getdata(values if stored is None else stored)
        readings = np.array(values, dtype=np.float64)
        missing = np.ma.getmaskarray(values) | is_among(stored, self._options.markers)
        missing |= ~((readings > -HUGE) & (readings < HUGE))
        readings[missing] = np.nan
        if (present := stored[~missing]).size:
            low, high = present.min(), present.max()
            inner = (
                present.min(where=present > low, initial=high),
                present.max(where=present < high, initial=low),
            )
            seen = np.union1d(self._extremes, [low, high, *inner])
            self._extremes = np.union1d(seen[:2], seen[-2:])
        return np.subtract(0, readings, out=readings) if self._options.negate else readings

    def refuse_undeclared_marker(self) -> None:
        """A marker would be the safest cell of all: a low one under a ceiling, a high one under a floor."""
        if not self._extremes.size or np.isnan(self._options.markers).any():
            return
        usual = NINES if self._any_declared else NINES + INTEGER_LIMITS  # packed data reaches the limits
        for sign in -1, 1:
            *others, extreme = np.sort(sign * self._extremes)
            apart = not others or extreme - others[-1] > (others[-1] - others[0]) / 2
            alike = [marker for marker in usual if np.float32(marker) == np.float32(min(abs(extreme), HUGE))]
            if alike and extreme > 0 and (apart or (sign < 0 and not self._any_declared)):
                marker = sign * min(alike, key=lambda marker: abs(marker - extreme))
                raise ValueError(
                    f"{marker} often marks missing data; pass nodata={self._adding(marker)} if it does here, "
                    f"or nodata={self._adding(np.nan)} if it is a reading"
                )

    def _adding(self, marker: float) -> str:
        listed = ", ".join(f"{number:.10g}" for number in [*self._options.markers, marker])
        return f"[{listed}]" if self._options.markers else listed
