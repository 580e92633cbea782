"""GeoTIFF, ESRI ASCII and NetCDF files, through rasterio."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...support.extras import require
from .options import Floats, Options, choose, mark_missing
from .shrinking import fit_grid

# Naming the driver keeps GDAL from opening formats that point to other files or to the network.
DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".asc": "AAIGrid", ".nc": "netCDF", ".nc4": "netCDF"}
GDAL_SETTINGS = {
    "AAIGRID_DATATYPE": "Float64",  # the default rounds to 32 bits
    "GDAL_CACHEMAX": 64 * 2**20,
    "GDAL_NETCDF_IGNORE_XY_AXIS_NAME_CHECKS": "YES",  # use coordinates that lack CF attributes too
}
MAX_BLOCK_ROWS = 1024
NORTH_NAME = re.compile("y|lat|latitude|northing", re.IGNORECASE)
NORTH_SIGNS = {"Y", "degrees_north", "projection_y_coordinate"}  # among a coordinate variable's attributes


def read_raster(path: Path, options: Options) -> Floats:
    """The field in one band or variable of a raster file."""
    rasterio = require("rasterio", "geo")
    driver = DRIVERS[path.suffix.lower()]
    try:
        with rasterio.Env(**GDAL_SETTINGS), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(path.absolute(), driver=driver) as raster:
                if raster.count:
                    band = _band(raster, options.value)
                    if driver != "netCDF":
                        return _read_band(raster, band, options)
                    return _read_variable(path, raster.tags(band)["NETCDF_VARNAME"], raster, band, options)
                variables = [name.rpartition(":")[2] for name in raster.subdatasets]
            variable = variables[choose(variables, options.value, "gridded variable")]
            with rasterio.open(f'NETCDF:"{path.absolute()}":{variable}', driver=driver) as raster:
                if raster.count > 1:
                    raise ValueError(
                        f"{variable!r} has {raster.count} times or levels; save the one you want"
                    )
                return _read_variable(path, variable, raster, 1, options)
    except rasterio.errors.RasterioError as error:
        raise ValueError(f"it is damaged or not in {driver} format ({error.__cause__ or error})") from error


def _band(raster: Any, wanted: str | int | None) -> int:
    """The number of the band that is `wanted`; a last band of transparency is a mask, not a choice."""
    names = [
        raster.descriptions[band - 1] or raster.tags(band).get("NETCDF_VARNAME", "")
        for band in raster.indexes
    ]
    if raster.count > 1 and raster.colorinterp[-1].name == "alpha":
        names.pop()
    if len(names) > 1 and len(set(names)) == 1:  # the times or levels of one variable
        names = [""] * len(names)
    return choose(names, wanted, "band") + 1


def _read_variable(path: Path, name: str, raster: Any, band: int, options: Options) -> Floats:
    """GDAL takes a NetCDF variable's last dimension for x, and passes over coordinates it cannot use."""
    with require("netCDF4", "geo").Dataset(path.absolute()) as file:
        axes = _variable_named(file, name).get_dims()[-2:]
        transposed = _runs_north(axes[1])
        has_coordinates = all(axis.name in axis.group().variables for axis in axes)
    if has_coordinates and raster.transform.is_identity:
        if min(raster.shape) == 1:
            raise ValueError("it has one row or column, which GDAL cannot place; save it as .npy or CSV")
        raise ValueError("its coordinates are not evenly spaced; warp it to a regular grid first (gdalwarp)")
    if not transposed:
        return _read_band(raster, band, options)
    swapped = replace(options, shape=options.shape[::-1] if options.shape else None)
    return _read_band(raster, band, swapped, transposed=True).T


def _variable_named(group: Any, name: str) -> Any:
    """GDAL names a file's only grid without the groups that hold it."""
    if name.startswith("/") or name in group.variables:
        return group[name]
    return next(filter(None, (_variable_named(child, name) for child in group.groups.values())), None)


def _runs_north(dimension: Any) -> bool:
    coordinates = dimension.group().variables.get(dimension.name)
    attributes = () if coordinates is None else map(str, coordinates.__dict__.values())
    return bool(NORTH_NAME.fullmatch(dimension.name)) or not NORTH_SIGNS.isdisjoint(attributes)


def _read_band(raster: Any, band: int, options: Options, *, transposed: bool = False) -> Floats:
    """The band, north up; or, if its rows are really x, turned so that its transpose is north up."""
    transform = raster.transform
    if transform.b or transform.d or raster.gcps[0]:
        raise ValueError("its grid is rotated, so no row is northmost; warp it to north-up first (gdalwarp)")
    declared = raster.nodatavals[band - 1]
    has_alpha = raster.count > band and raster.colorinterp[-1].name == "alpha"

    def read(rows: slice, columns: slice) -> Floats:
        window = (rows.start, rows.stop), (columns.start, columns.stop)
        stored = raster.read(band, window=window)
        values = mark_missing(stored, declared if options.nodata is None else options.nodata)
        # GDAL's mask stands for just one of a mask band, the marker and transparency; a file may have all.
        values[raster.read_masks(band, window=window) == 0] = np.nan
        if declared is not None:
            values[stored == declared] = np.nan
        if has_alpha:
            values[raster.read(raster.count, window=window) == 0] = np.nan
        return values * float(raster.scales[band - 1]) + float(raster.offsets[band - 1])

    return fit_grid(
        read,
        raster.shape,
        options,
        block_rows=min(raster.block_shapes[band - 1][0], MAX_BLOCK_ROWS),
        south_first=(transform.e > 0 and not transform.is_identity) != transposed,  # identity: no coordinates
        east_first=(transform.a < 0) != transposed,
    )
