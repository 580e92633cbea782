"""What a caller can say about a field file, checked once for every reader."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray

from ...support.checks import MAX_SIDE

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

USUAL_MARKERS = (-999.0, -999.25, -9999.0, -99999.0, -999999.0, -32767.0, -32768.0)
HUGE = 1e30  # fill values such as NetCDF's 9.97e36 and float32's limits; no instrument reads this


@dataclass(frozen=True)
class Options:
    """The options of `load_field`, which describes them."""

    value: str | int | None
    shape: tuple[int, int] | None
    keep: str | None
    nodata: float | None
    layout: str | None
    x: str | int | None
    y: str | int | None
    decimal: str | None

    def __post_init__(self) -> None:
        for name, allowed in (
            ("keep", ("min", "max")),
            ("layout", ("grid", "points")),
            ("decimal", (".", ",")),
        ):
            if (given := getattr(self, name)) not in (None, *allowed):
                raise ValueError(f"{name} must be {allowed[0]!r} or {allowed[1]!r}, not {given!r}")
        for name in "value", "x", "y":
            if not isinstance(given := getattr(self, name), str | Integral | None):
                raise TypeError(f"{name} must be a name or a number counted from 1, not {given!r}")
        if not isinstance(self.nodata, Real | None):
            raise TypeError(f"nodata must be a number, not {self.nodata!r}")
        if self.shape is not None:
            if np.shape(self.shape) != (2,) or not np.issubdtype(np.asarray(self.shape).dtype, np.integer):
                raise TypeError(f"shape must be two whole numbers, (rows, columns), not {self.shape!r}")
            if not all(1 <= side <= MAX_SIDE for side in self.shape):
                raise ValueError(f"shape must have 1 to {MAX_SIDE:,} cells a side, not {self.shape!r}")


OPTION_NAMES = tuple(field.name for field in fields(Options))


def choose(names: Sequence[str], wanted: str | int | None, kind: str, option: str = "value") -> int:
    """The index of the band, variable, array or column that is `wanted`, by name or number from 1."""
    listing = ", ".join(repr(name) if name else str(number) for number, name in enumerate(names[:20], 1))
    if not names:
        raise ValueError(f"it holds no {kind}")
    if wanted is None:
        if len(names) > 1:
            raise ValueError(f"it holds {len(names)} {kind}s; pass {option}= to pick one of {listing}")
        return 0
    text = str(wanted).strip()
    matches = [index for index, name in enumerate(names) if name == text] or [
        index for index, name in enumerate(names) if name.casefold() == text.casefold()
    ]
    if len(matches) > 1:
        raise ValueError(f"{len(matches)} {kind}s are named {text!r}; pass {option}= a number counted from 1")
    if matches:
        return matches[0]
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return int(text) - 1
    raise ValueError(f"{option}={wanted!r} names no {kind}; there are {listing}")


def mark_missing(stored: NDArray[np.generic], nodata: float | None) -> Floats:
    """A float64 copy with NaN for `nodata` and for values that are infinite or huge.

    Without `nodata`, a usual marker below all other values is refused: under a ceiling it would look safe.
    """
    if stored.dtype.kind not in "biuf":
        raise ValueError(f"it holds {stored.dtype} values, not real numbers")
    values = np.array(stored, dtype=np.float64)
    values[np.abs(values) >= HUGE] = np.nan
    if nodata is not None:
        values[stored == float(nodata)] = np.nan  # compared at the stored precision
    elif (lowest := np.fmin.reduce(values, axis=None)) in USUAL_MARKERS:
        raise ValueError(
            f"{lowest:g} often marks missing data; pass nodata={lowest:g} if it does here, "
            "or nodata=nan if it is a reading"
        )
    return values
