"""Load a field from a file."""

import os
from pathlib import Path

import numpy as np

from .arrays import read_npy, read_npz
from .options import Floats, Options
from .rasters import DRIVERS, read_raster
from .tables import read_table

READERS = {
    ".npy": read_npy,
    ".npz": read_npz,
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xyz"), read_table),
    **dict.fromkeys(DRIVERS, read_raster),
}


def load_field(
    path: str | os.PathLike[str],
    *,
    value: str | int | None = None,
    shape: tuple[int, int] | None = None,
    keep: str | None = None,
    nodata: float | None = None,
    layout: str | None = None,
    x: str | int | None = None,
    y: str | int | None = None,
    decimal: str | None = None,
) -> Floats:
    """Read a field: a C-contiguous 2-D float64 array, first row northmost, NaN where there is no data.

    Args:
        path: A NumPy, CSV, GeoTIFF, ESRI ASCII or NetCDF file. Its suffix says which.
        value: The column, band, variable or array to read, by name or by number from 1.
        shape: The (rows, columns) to shrink a grid to, or to interpolate scattered points on.
        keep: "min" or "max", the dangerous side, which survives where cells or readings merge.
        nodata: A stored number that marks missing data, besides any that the file declares.
        layout: "grid" or "points", for a CSV file that could be either.
        x: The CSV column that grows eastwards, if its name does not say so.
        y: The CSV column that grows northwards, likewise.
        decimal: "." or ",", for a CSV file whose numbers could be read either way.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: The file is damaged, too large or ambiguous. The message says what to pass or change.
    """
    options = Options(value, shape, keep, nodata, layout, x, y, decimal)
    file = Path(path).expanduser()
    if not file.exists():
        raise FileNotFoundError(f"there is no field file {file}")
    reader = READERS.get(file.suffix.lower())
    if reader is None or not file.is_file():
        raise ValueError(f"cannot load {file}: a field is a file that ends in {', '.join(READERS)}")
    if reader is not read_table and (layout == "points" or (x, y, decimal) != (None, None, None)):
        raise ValueError(f'cannot load {file}: layout="points", x=, y= and decimal= apply to CSV files only')
    try:
        field = reader(file, options)
    except ValueError as error:
        raise ValueError(f"cannot load {file}: {error}") from error
    if np.isnan(field).all():
        advice = "; a merged cell has data only if all its parts do, so try a larger shape=" if shape else ""
        raise ValueError(f"cannot load {file}: no cell has data{advice}")
    return np.ascontiguousarray(field)
