"""What a mission knows, as a GeoTIFF."""

import os
from pathlib import Path

import numpy as np

from ..fields.grid import Grid
from ..support.arrays import Array
from ..support.extras import require
from ..support.storage import replacing
from ..team.estimates import certified_for_all, measured
from ..team.view import View


def write(path: str | os.PathLike[str], bands: dict[str, Array], grid: Grid) -> None:
    rasterio = require("rasterio", "geo")
    (west, north), (width, height) = grid.origin, grid.cell_size
    with rasterio.Env(), rasterio.MemoryFile() as memory:
        try:
            crs = grid.crs and rasterio.CRS.from_user_input(grid.crs)
        except ValueError as error:
            raise ValueError(
                f'the crs {grid.crs!r:.60} is not known; give one such as "EPSG:32633"'
            ) from error
        with memory.open(
            driver="GTiff",
            height=grid.shape[0],
            width=grid.shape[1],
            count=len(bands),
            dtype="float64",
            nodata=np.nan,
            crs=crs or None,
            transform=rasterio.Affine(width, 0, west, 0, -height, north),
            compress="deflate",
        ) as raster:
            raster.write(np.array(list(bands.values())))
            raster.descriptions = tuple(bands)
        with replacing(Path(path)) as file:
            file.write(memory.read())


def bands_of(view: View) -> dict[str, Array]:
    """Each is NaN at walls, and an estimate also where there is no reading."""
    rules, bands = view.rules, {"mean": measured(view), "certified": certified_for_all(view)}
    bands["std"] = np.where(np.isfinite(view.std), view.std, np.nan)
    if view.hazard:
        bands["hazard_mean"] = measured(view.hazard)
    if np.ptp(rules.b):
        bands |= {f"certified_agent_{agent}": cells for agent, cells in enumerate(view.certified)}
    return {name: np.where(rules.walls, np.nan, band) for name, band in bands.items()}
