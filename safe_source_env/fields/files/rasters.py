"""GeoTIFF and the other rasters of a GIS, through GDAL."""

import glob
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ...support.extras import require
from .layers import ROTATED, Layers, Piece, read_layers
from .markers import is_among
from .options import Options, choose
from .survey import Footprint, Survey

# Formats that hold their own data. Others, such as VRT and WMS, can open a network address.
DRIVERS = [
    *("GTiff", "HFA", "GPKG", "JP2OpenJPEG", "GRIB", "BAG"),
    *("AAIGrid", "GRASSASCIIGrid", "GSAG", "GSBG", "GS7BG", "GXF", "ZMap"),
    *("USGSDEM", "SRTMHGT", "DTED", "BT"),
    *("AIG", "EHdr", "ENVI", "SAGA", "RST", "RRASTER", "PCRaster"),
]
GDAL_SETTINGS = {
    **{f"{driver}_DATATYPE": "Float64" for driver in ("AAIGRID", "GRASSASCIIGRID", "GXF")},  # not 32 bits
    "GDAL_CACHEMAX": 64 * 2**20,
}


def read_raster(path: Path, options: Options) -> Survey:
    """The field in one band of a raster, or a stack of all its bands."""
    options.forbid("level", "sheet", "decimal", kind="a raster")
    rasterio = require("rasterio", "geo")
    try:
        with rasterio.Env(**GDAL_SETTINGS), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            for companion in _companions(path):
                rasterio.io.DatasetReader(companion, driver=["GTiff", "HFA"]).close()
            with rasterio.io.DatasetReader(path.absolute(), driver=DRIVERS) as raster:
                if raster.tags(ns="OVERVIEWS"):
                    raise ValueError(
                        "it points to overviews in another file; save a plain copy (gdal_translate)"
                    )
                return read_layers(_layers(raster, _bands(raster, options)), options)
    except rasterio.errors.RasterioError as error:
        raise ValueError(
            f"it is damaged or in no supported format ({error.__cause__ or error}); "
            "save a raster as GeoTIFF, and a table as .csv or .xlsx"
        ) from error


def _companions(path: Path) -> list[Path]:
    """Masks and overviews beside a raster, which GDAL would open whatever their format."""
    beside = path.absolute().parent.glob(f"{glob.escape(path.name)}.*")
    return [file for file in beside if file.suffix.lower() in (".msk", ".ovr")]


def _has_alpha(raster: Any) -> bool:
    return bool(raster.count > 1 and raster.colorinterp[-1].name == "alpha")


def _bands(raster: Any, options: Options) -> list[int]:
    """The numbers of the bands that serve as frames. A last band of transparency is a mask, not a choice."""
    if raster.subdatasets and (not raster.count or options.time is not None):
        raise ValueError(
            f"it holds {len(raster.subdatasets)} separate rasters; save them as bands (gdal_translate)"
        )
    bands = list(raster.indexes[: raster.count - _has_alpha(raster)])
    if options.time is not None:
        options.forbid("value", kind="a raster together with time=, since each picks bands")
        return bands
    names = [raster.descriptions[band - 1] or "" for band in bands]
    return [bands[choose(names, options.value, "band")]]


def _layers(raster: Any, bands: list[int]) -> Layers:
    transform = raster.transform
    if transform.b or transform.d or raster.gcps[0]:
        raise ValueError(ROTATED)
    markers, scales, offsets, has_alpha = raster.nodatavals, raster.scales, raster.offsets, _has_alpha(raster)

    def read(frame: int, rows: slice, columns: slice) -> Piece:
        at = bands[frame] - 1
        window = (rows.start, rows.stop), (columns.start, columns.stop)
        stored = raster.read(bands[frame], window=window)
        # GDAL's mask stands for just one of a mask band, the marker and transparency; a file may have all.
        missing = raster.read_masks(bands[frame], window=window) == 0
        if markers[at] is not None:
            missing |= is_among(stored, [markers[at]])
        if has_alpha:
            missing |= raster.read(raster.count, window=window) == 0
        return Piece(np.ma.masked_array(stored * np.float64(scales[at]) + offsets[at], missing), stored)

    placed = not transform.is_identity
    return Layers(
        read,
        raster.shape,
        len(bands),
        _footprint(raster) if placed else None,
        south_first=placed and transform.e > 0,
        east_first=transform.a < 0,
        block_rows=raster.block_shapes[bands[0] - 1][0],
        declares_marker=markers[bands[0] - 1] is not None,
    )


def _footprint(raster: Any) -> Footprint:
    transform = raster.transform
    width, height = transform.a * raster.width, transform.e * raster.height
    crs = raster.crs.to_string() if raster.crs else None
    return Footprint(transform.c + min(width, 0), transform.f + max(height, 0), abs(width), abs(height), crs)
