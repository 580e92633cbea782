"""Which way each dimension of a NetCDF variable runs, by the CF conventions or else by its name."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .columns import axis_columns, is_longitude
from .damage import blaming_the_file
from .layers import ROTATED
from .survey import ROUNDING, Floats

DEGREES_EAST = r"degrees?[_ ]?e(ast)?"
SIGNS = {  # in a coordinate's axis, standard_name or units
    "x": re.compile(rf"x|(grid_)?longitude|projection_x_.*|{DEGREES_EAST}", re.IGNORECASE),
    "y": re.compile(r"y|(grid_)?latitude|projection_y_.*|degrees?[_ ]?n(orth)?", re.IGNORECASE),
    "time": re.compile(r"t|time|.* since .*", re.IGNORECASE),
    "level": re.compile(r"z|depth|height|altitude|air_pressure|up|down", re.IGNORECASE),
}
COORDINATE_NAME = re.compile(r"[xy]|(nav_)?(lat|long?)(itude)?(_rho)?|(east|north)ing", re.IGNORECASE)
NAMES = {
    "time": re.compile(r"t|.*time.*", re.IGNORECASE),
    "level": re.compile(r"z|depth.*|height|altitude|p?lev(el)?|layer", re.IGNORECASE),
}


class Axis(NamedTuple):
    position: int  # among the variable's dimensions
    centres: Floats | None  # evenly spaced; None if the file gives none


def role_of(name: str, coordinate: Any) -> str | None:
    """What a dimension or coordinate measures: "x", "y", "time" or "level"."""
    for attribute in "axis", "standard_name", "units", "positive":
        for role, sign in SIGNS.items():
            if sign.fullmatch(str(getattr(coordinate, attribute, "")).strip()):
                return role
    bare = re.sub(r"^[nr](?=[xy]$|lat|lon)|\d+$", "", name)  # as in nx, rlat and lon2
    named = [axis for axis in "xy" if axis_columns([bare], axis)]
    return next(iter(named + [role for role in NAMES if NAMES[role].fullmatch(name)]), None)


def dimension_roles(variable: Any) -> list[str | None]:
    return [role_of(dimension.name, _own_coordinate(dimension)) for dimension in variable.get_dims()]


def map_axes(variable: Any) -> tuple[Axis, Axis]:
    """The variable's x and y axes. Where nothing says which they are, x is last and y before it."""
    roles, dimensions = dimension_roles(variable), variable.get_dims()
    axes = {}
    for role in "xy":
        own = _own_coordinate(dimensions[roles.index(role)]) if role in roles else None
        if not _has_places(own) and (auxiliary := next(_auxiliaries(variable, role), None)) is not None:
            axes[role] = _along(variable, auxiliary)
        elif role in roles:
            axes[role] = _dimension_axis(variable, roles.index(role))
    taken = [axis.position for axis in axes.values()]
    if len(set(taken)) < len(taken):
        raise ValueError(
            f"{variable.name!r} lies along a track, not on a grid; load its points as a DataFrame"
        )
    free = [at for at in range(variable.ndim) if at not in taken]
    free.sort(key=lambda at: roles[at] is None)
    x = axes.get("x") or _dimension_axis(variable, free.pop())
    return x, axes.get("y") or _dimension_axis(variable, free.pop())


def _own_coordinate(dimension: Any) -> Any:
    coordinate = dimension.group().variables.get(dimension.name)
    usable = (
        coordinate is not None and coordinate.dimensions == (dimension.name,) and holds_numbers(coordinate)
    )
    return coordinate if usable else None


def holds_numbers(variable: Any) -> bool:
    return isinstance(variable.datatype, np.dtype) and variable.datatype.kind in "iuf"


def _has_places(coordinate: Any) -> bool:
    """Whether a coordinate does more than count its cells."""
    if coordinate is None:
        return False
    values = _floats(coordinate)
    return hasattr(coordinate, "units") or not (values[0] in (0, 1) and (np.diff(values) == 1).all())


def _auxiliaries(variable: Any, role: str) -> Iterator[Any]:
    """Coordinates that are not a dimension's own, such as a latitude for every cell."""
    listed = str(getattr(variable, "coordinates", "")).split()
    others = variable.group().variables
    for name in sorted(others, key=lambda name: name not in listed):
        other = others[name]
        fits = other.ndim and holds_numbers(other) and set(other.dimensions) <= set(variable.dimensions)
        if fits and name not in (variable.name, *variable.dimensions) and coordinate_role(other) == role:
            yield other


def coordinate_role(variable: Any) -> str | None:
    """A variable's role as a coordinate. Names such as `x_wind` and `north_current` are readings."""
    return role_of(variable.name if COORDINATE_NAME.fullmatch(variable.name) else "", variable)


def _dimension_axis(variable: Any, position: int) -> Axis:
    coordinate = _own_coordinate(variable.get_dims()[position])
    return Axis(
        position, None if coordinate is None else _even_centres(coordinate, _floats(coordinate)[None])
    )


def _along(variable: Any, coordinate: Any) -> Axis:
    """The axis along which a coordinate changes. Three lines each way show whether it is rotated."""
    if coordinate.ndim == 1:
        lines = {coordinate.dimensions[0]: _floats(coordinate)[None]}
    else:
        first_time = (0,) * (coordinate.ndim - 2)
        rows, columns = (slice(None, None, max(1, (side - 1) // 2)) for side in coordinate.shape[-2:])
        lines = {
            coordinate.dimensions[-2]: _floats(coordinate, (*first_time, slice(None), columns)).T,
            coordinate.dimensions[-1]: _floats(coordinate, (*first_time, rows, slice(None))),
        }
    name = max(lines, key=lambda name: (np.ptp(lines[name][0]), -lines[name].shape[1]))
    return Axis(variable.dimensions.index(name), _even_centres(coordinate, lines[name]))


def _even_centres(coordinate: Any, lines: Floats) -> Floats:
    """The centres that parallel `lines` of a coordinate's values share."""
    rounding = np.spacing(np.float32(np.abs(lines).max())) if coordinate.dtype == np.float32 else 0
    in_degrees = re.fullmatch(DEGREES_EAST, str(getattr(coordinate, "units", "")), re.IGNORECASE)
    if (in_degrees or is_longitude(coordinate.name)) and np.abs(lines).max() <= 360:
        lines = np.unwrap(lines, period=360)
    count = lines.shape[1]
    centres = np.linspace(lines[0, 0], lines[0, -1], count)
    tolerance = ROUNDING * np.ptp(centres) / max(count - 1, 1) + rounding
    if np.ptp(lines, axis=0).max() > tolerance:
        raise ValueError(ROTATED)
    if not np.abs(lines[0] - centres).max() <= tolerance or (count > 1 and centres[0] == centres[-1]):
        raise ValueError(
            f"its coordinate {coordinate.name!r} is not evenly spaced; "
            "warp it to a regular grid first (gdalwarp)"
        )
    return centres


def _floats(coordinate: Any, where: Any = ...) -> Floats:
    with blaming_the_file("a whole NetCDF file"):
        floats: Floats = np.ma.filled(coordinate[where].astype(np.float64), np.nan)
    return floats
