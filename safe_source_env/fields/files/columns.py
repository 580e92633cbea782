"""What the names of columns and coordinates say about them."""

import re
from collections.abc import Callable, Iterable, Sequence

from .options import Options, choose

LONGITUDES = frozenset({"lon", "long", "lng", "longitude"})
# These words name an axis wherever they stand, as in GPS_Lat; the letters and directions do not, as in mag_x.
AXIS_WORDS = {"x": LONGITUDES | {"easting"}, "y": frozenset({"lat", "latitude", "northing"})}
FIRST_WORDS = {"x": AXIS_WORDS["x"] | {"x", "east"}, "y": AXIS_WORDS["y"] | {"y", "north"}}
UNIT_WORDS = frozenset({"unit", "units", "uom"})
POSITION_PREFIX = re.compile(r"^(utm|gps|gnss|position|pos|point|local|map)", re.IGNORECASE)
GRID_LABEL = re.compile(r"[A-Za-z]+[\W_]*\d[\d.]*")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")


def _words(name: str) -> list[str]:
    """GPSLatitude, gps_latitude and gpslatitude are all just latitude."""
    return [word.lower() for word in WORD.findall(POSITION_PREFIX.sub("", name))]


def axis_columns(names: Sequence[str], axis: str) -> list[int]:
    """The columns whose name says best that they hold `axis`; y_1 beside y_2 is a grid's label instead."""
    words = {at: _words(name) for at, name in enumerate(names) if not GRID_LABEL.fullmatch(name)}
    leading = [at for at in words if FIRST_WORDS[axis].intersection(words[at][:1])]
    alone = [at for at in leading if len(words[at]) == 1]
    return alone or leading or [at for at in words if AXIS_WORDS[axis].intersection(words[at])]


def is_longitude(name: str) -> bool:
    return not LONGITUDES.isdisjoint(_words(name))


def unit_columns(names: Sequence[str], value: int) -> list[int]:
    """The columns that give the unit of column `value`: `unit`, or `dose_unit` for `dose`."""
    allowed = UNIT_WORDS.union(_words(names[value]), {"value", "measurement", "measure", "result", "of"})
    words = [set(_words(name)) for name in names]
    return [at for at, own in enumerate(words) if at != value and own & UNIT_WORDS and own <= allowed]


def stems(names: Iterable[str]) -> set[str]:
    """Column names without their digits: a grid's, such as V1, V2 and V3, share one stem."""
    return {re.sub(r"[-.]?\d+", "", name) for name in names if name}


def is_numbered(names: Sequence[str]) -> bool:
    """Whether the names only count the columns, and say nothing of what they hold."""
    return list(names[:3]) == ["A", "B", "C"] or len(stems(names)) <= 1


def point_columns(
    names: Sequence[str],
    columns: Sequence[int],
    options: Options,
    holds_numbers: Callable[[int], bool] = lambda column: True,
) -> tuple[int, int, int]:
    """Which of `columns` hold x, y and the value: as asked, by their names, or in that order if nameless."""
    if len(columns) < 3:
        raise ValueError(f"points need three columns, x, y and a value, and it has {len(columns)}")
    found = {}
    for role, wanted in ("x", options.x), ("y", options.y), ("value", options.value):
        if wanted is not None:
            found[role] = choose(names, wanted, "column", role)
    for axis in "xy":
        matches = [at for at in axis_columns(names, axis) if at not in found.values()]
        if axis not in found and len(matches) == 1:
            found[axis] = matches[0]
    rest = [at for at in columns if at not in found.values()]
    if "x" not in found and "y" not in found and is_numbered(names):
        found["x"], found["y"], *rest = rest
    if "x" not in found or "y" not in found:
        raise ValueError(f"pass x= and y= to say which of its columns {list(names[:20])} hold east and north")
    if "value" not in found:
        rest = list(filter(holds_numbers, rest)) or rest
        labels = [names[at] or str(at + 1) for at in rest]
        found["value"] = rest[choose(labels, None, "value column")]
    if len(set(found.values())) < 3:
        raise ValueError("x, y and value must be three different columns")
    return found["x"], found["y"], found["value"]
