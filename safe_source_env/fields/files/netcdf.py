"""NetCDF files, through netCDF4, which applies the CF conventions for missing and packed data."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from ...support.arrays import Array
from ...support.extras import require
from .damage import blaming_the_file
from .layers import ROTATED, Layers, Piece, read_layers
from .markers import is_among
from .netcdf_axes import Axis, coordinate_role, dimension_roles, holds_numbers, map_axes
from .numerals import is_number
from .options import Choice, Options, choose, choose_numbered
from .survey import Footprint, Survey

SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
KIND = "a whole NetCDF file"


def read_netcdf(path: Path, options: Options) -> Survey:
    """The field in a file's only gridded variable, or in the one that `options.value` names."""
    options.forbid("sheet", "decimal", kind="NetCDF")
    with blaming_the_file(KIND):
        file = require("netCDF4", "geo").Dataset(path.absolute())
    with file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*cannot be safely cast|.* encountered in cast")
        if file.data_model in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"):
            _require_whole(path)
        return read_layers(_layers(_choose_variable(file, options.value), options), options)


def _require_whole(path: Path) -> None:
    """netCDF4 reads zeros past the end of a classic file that was cut short, and SciPy notices."""
    with blaming_the_file(KIND), path.open("rb") as stream:
        scipy.io.netcdf_file(stream, mmap=True).close()


def _variables(group: Any) -> Iterator[Any]:
    yield from group.variables.values()
    for child in group.groups.values():
        yield from _variables(child)


def _choose_variable(file: Any, wanted: Choice) -> Any:
    variables = list(_variables(file))
    helpers = {
        name
        for variable in variables
        for attribute in ("coordinates", "bounds", "climatology")
        for name in str(getattr(variable, attribute, "")).split()
    }
    grids = [variable for variable in variables if variable.ndim >= 2 and holds_numbers(variable)]
    if wanted not in [variable.name for variable in grids]:
        grids = [
            grid for grid in grids if grid.name not in helpers and coordinate_role(grid) not in ("x", "y")
        ]
    names = [variable.name for variable in grids]
    if len(set(names)) < len(names) or str(wanted).startswith("/"):
        names = [f"{variable.group().path.rstrip('/')}/{variable.name}" for variable in grids]
    chosen = grids[choose(names, wanted, "gridded variable")]
    if not chosen.size:
        raise ValueError(f"{chosen.name!r} has no cells")
    return chosen


def _layers(variable: Any, options: Options) -> Layers:
    x, y = map_axes(variable)
    time, levels = _time_and_levels(variable, x, y)
    level = choose_numbered(1 if levels is None else variable.shape[levels], options.level, "level")

    def read(frame: int, rows: slice, columns: slice) -> Piece:
        chosen = {time: frame, levels: level, y.position: rows, x.position: columns}
        values, stored = _read(variable, tuple(chosen.get(at, 0) for at in range(variable.ndim)))
        return Piece(values, stored) if y.position < x.position else Piece(values.T, stored.T)

    chunks = variable.chunking()
    return Layers(
        read,
        (variable.shape[y.position], variable.shape[x.position]),
        1 if time is None else variable.shape[time],
        _footprint(variable, x, y),
        south_first=y.centres is None or y.centres[0] < y.centres[-1],
        east_first=x.centres is not None and x.centres[0] > x.centres[-1],
        block_rows=chunks[y.position] if isinstance(chunks, list) else 1,
        declares_marker=hasattr(variable, "_FillValue") or hasattr(variable, "missing_value"),
    )


def _time_and_levels(variable: Any, x: Axis, y: Axis) -> tuple[int | None, int | None]:
    """The positions of the dimensions that `time` and `level` pick from. An unmarked one counts as time."""
    roles = dimension_roles(variable)
    others = [at for at in range(variable.ndim) if at not in (x.position, y.position)]
    long = [at for at in others if variable.shape[at] > 1]
    times = [at for at in long + others if roles[at] == "time"] + [at for at in long if roles[at] is None]
    time = next(iter(times), None)
    levels = [at for at in long if at != time]
    if len(levels) > 1:
        raise ValueError(
            f"{variable.name!r} has dimensions {variable.dimensions}; save a slice with at most four"
        )
    return time, next(iter(levels), None)


def _read(variable: Any, where: tuple[Any, ...]) -> tuple[Array, Array]:
    """A piece's values, masked and unpacked, and the numbers that are stored for them."""
    with blaming_the_file(KIND):
        variable.set_auto_maskandscale(True)
        values = variable[where]
        variable.set_auto_maskandscale(False)
        is_packed = hasattr(variable, "scale_factor") or hasattr(variable, "add_offset")
        stored = variable[where] if is_packed else np.ma.getdata(values)
        return np.ma.masked_where(_missed_by_library(variable, values, stored), values), stored


def _missed_by_library(variable: Any, values: Array, stored: Array) -> Array:
    """netCDF4 passes over a marker or limit that its variable's type cannot hold, as many are written."""

    def passed_over(name: str) -> list[float]:
        given = np.ravel(getattr(variable, name, []))
        if given.dtype.kind == "U":
            return [float(text) for text in given if is_number(text)]
        return [] if np.array_equal(given.astype(variable.dtype), given, equal_nan=True) else given.tolist()

    missed = is_among(stored, passed_over("missing_value"))
    limits, readings = passed_over("valid_range"), np.ma.getdata(values)
    for low in limits[:1] or passed_over("valid_min"):
        missed |= readings < low
    for high in limits[1:] or passed_over("valid_max"):
        missed |= readings > high
    return missed


def _footprint(variable: Any, x: Axis, y: Axis) -> Footprint | None:
    mapping = variable.group().variables.get(str(getattr(variable, "grid_mapping", "")).partition(":")[0])
    if x.centres is None or y.centres is None:
        transform = str(
            getattr(mapping, "GeoTransform", "")
        ).split()  # GDAL writes only this if it is rotated
        if any(map(float, transform[2:5:2])):
            raise ValueError(ROTATED)
        return None
    if len(x.centres) == len(y.centres) == 1:
        return None
    crs = getattr(mapping, "crs_wkt", None) or getattr(mapping, "spatial_ref", None)
    return Footprint.around(x.centres, y.centres, (len(y.centres), len(x.centres)), crs)
