"""What a caller can say about a field file. Python, the command line and TOML files all take these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from ...support import checks

Choice = str | int | None  # a name, or a number counted from 1


def _option(help: str, form: str = "NAME", parse: Callable[[str], Any] = str, default: Any = None) -> Any:
    """`form` is how the option is typed in a shell, and `parse` reads that."""
    return field(default=default, metadata={"help": help, "form": form, "parse": parse})


def _sides(text: str) -> list[int]:
    return [int(side) for side in text.strip("[]()").replace("x", ",").split(",")]


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.strip("[]").split(",")]


@dataclass(frozen=True, kw_only=True)
class Options:
    value: str | int | None = _option("The column, band, variable or array, by name or by number from 1.")
    time: str | int | None = _option("The frame, by number from 1, or all for a stack of frames.", "N|all")
    level: str | int | None = _option("A NetCDF variable's depth or height, by number from 1.", "N")
    sheet: str | int | None = _option("A workbook's sheet, by name or by number from 1.")
    shape: tuple[int, int] | None = _option("The grid to shrink or interpolate to.", "ROWS,COLS", _sides)
    keep: str | None = _option("The dangerous side, min or max, which survives merging.", "min|max")
    nodata: float | Sequence[float] | None = _option(
        "Stored numbers that mark missing data.", "N,...", _numbers
    )
    negate: bool = _option("Change the sign, as for depths stored as negative heights.", default=False)
    layout: str | None = _option("Whether a table holds a grid or points.", "grid|points")
    x: str | int | None = _option("The column that grows eastwards, if its name does not say so.")
    y: str | int | None = _option("The column that grows northwards, if its name does not say so.")
    decimal: str | None = _option("The decimal mark, where numbers could be read either way.", ".|,")

    def __post_init__(self) -> None:
        for name, allowed in (
            ("keep", ("min", "max")),
            ("layout", ("grid", "points")),
            ("decimal", (".", ",")),
        ):
            if (given := getattr(self, name)) not in (None, *allowed):
                raise ValueError(f"{name} must be {allowed[0]!r} or {allowed[1]!r}, not {given!r}")
        for name in "value", "time", "level", "sheet", "x", "y":
            given = getattr(self, name)
            if isinstance(given, bool) or not isinstance(given, str | Integral | None):
                raise TypeError(f"{name} must be a name or a number counted from 1, not {given!r}")
        if not all(isinstance(marker, Real) for marker in self.markers):
            raise TypeError(f"nodata must be a number or a list of numbers, not {self.nodata!r}")
        checks.flag("negate", self.negate)
        if self.shape is not None:
            checks.store(self, shape=checks.grid_shape("shape", self.shape))

    @property
    def markers(self) -> list[float]:
        """`nodata` as a list."""
        return [] if self.nodata is None else list(np.ravel(np.array(self.nodata, dtype=object)))

    def forbid(self, *names: str, kind: str) -> None:
        """Refuse options that mean nothing for this `kind` of data, so that none is silently ignored."""
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"{name}= does not apply to {kind}")


OPTION_NAMES = tuple(option.name for option in fields(Options))


def choose(names: Sequence[str], wanted: Choice, kind: str, option: str = "value") -> int:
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


def choose_numbered(count: int, wanted: Choice, option: str, otherwise: str = "") -> int:
    """The index of the time or level that is `wanted`. `otherwise` ends the advice if there is none."""
    if wanted is None and count == 1:
        return 0
    if str(wanted).isdecimal() and 1 <= int(str(wanted)) <= count:
        return int(str(wanted)) - 1
    cause = f"it has {count:,} {option}s" if wanted is None else f"it has no {option}={wanted!r}"
    raise ValueError(f"{cause}; pass {option}= a number from 1 to {count:,}{otherwise}")
