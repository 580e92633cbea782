"""Load a field, or the grid that places it on a map, from a file or a DataFrame."""

import dataclasses
import functools
import importlib.util
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

import numpy as np
import pandas as pd

from ...support.checks import unknown
from ..grid import Grid
from .arrays import read_mat, read_npy, read_npz
from .dataframes import read_frame, read_workbook
from .images import read_image
from .netcdf import SIGNATURES as NETCDF_SIGNATURES
from .netcdf import read_netcdf
from .options import OPTION_NAMES, Options
from .rasters import read_raster
from .survey import Floats, Survey
from .tables import read_text

P = ParamSpec("P")
T = TypeVar("T")
Source = str | os.PathLike[str] | pd.DataFrame
Reader = Callable[[Path, Options], Survey]

READERS: dict[str, Reader] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    ".bag": read_raster,  # it begins as NetCDF does
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xyz"), read_text),
    **dict.fromkeys((".png", ".pgm", ".ppm", ".pnm", ".jpg", ".jpeg", ".bmp", ".gif", ".webp"), read_image),
}
TEXT_RASTER_SIGNATURES = (b"ncols ", b"ncols\t", b"dsaa\n", b"dsaa\r")  # ESRI's and Surfer's


def _with_keywords(
    options: Callable[P, Options],
) -> Callable[[Callable[[Source, Options], T]], Callable[Concatenate[Source, P], T]]:
    """Let a loader take the options as keywords, which `help` and type checkers then know."""

    def decorate(load: Callable[[Source, Options], T]) -> Callable[Concatenate[Source, P], T]:
        def loader(path: Source, *unnamed: P.args, **named: P.kwargs) -> T:
            for name in named.keys() - OPTION_NAMES:
                raise TypeError(*unknown("option", name, OPTION_NAMES).args)
            return load(path, options(*unnamed, **named))

        functools.update_wrapper(loader, load)
        signature = inspect.signature(load)
        parameters = [signature.parameters["path"], *inspect.signature(options).parameters.values()]
        vars(loader)["__signature__"] = signature.replace(parameters=parameters)
        lines = [f"    {option.name}: {option.metadata['help']}" for option in dataclasses.fields(Options)]
        loader.__doc__ = "\n".join([inspect.getdoc(load) or "", "", "Options:", *lines])
        return cast("Callable[Concatenate[Source, P], T]", loader)  # `path` may be named too

    return decorate


@_with_keywords(Options)
def load_field(path: Source, options: Options) -> Floats:
    """Read a field from a file or a DataFrame.

    Returns:
        A C-contiguous float64 array, first row northmost, NaN where there is no data. It is shaped
        (rows, columns), or (frames, rows, columns) with `time="all"`.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: The data is damaged, too large or ambiguous. The message says what to pass or change.
    """
    return np.ascontiguousarray(_load(path, options).values)


@_with_keywords(Options)
def load_grid(path: Source, options: Options) -> Grid:
    """Where the cells of `load_field(path, **options)` lie, in the file's own coordinates.

    Raises:
        ValueError: The file has no coordinates, or `load_field` refuses it.
    """
    values, footprint = _load(path, options)
    if footprint is None:
        raise ValueError(
            f"{_name(path)} has no coordinates; place it with Grid(origin=(x, y), cell_size=..., "
            f"shape={values.shape[-2:]})"
        )
    return footprint.divided((values.shape[-2], values.shape[-1]))


def _name(source: Source) -> str:
    return "the DataFrame" if isinstance(source, pd.DataFrame) else str(Path(source).expanduser())


def _load(source: Source, options: Options) -> Survey:
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise TypeError(f"a field is loaded from a path or a DataFrame, not from {type(source).__name__}")
    try:
        if isinstance(source, pd.DataFrame):
            survey = read_frame(source, options)
        else:
            file = Path(source).expanduser()
            survey = _reader_for(file)(file, options)
        if np.isnan(np.fmin.reduce(survey.values, axis=None)):
            advice = "; a merged cell has data only if all its parts do, so try a larger shape="
            raise ValueError("no cell has data" + (advice if options.shape else ""))
    except ValueError as error:
        raise ValueError(f"cannot load {_name(source)}: {error}") from error
    return survey


def _reader_for(file: Path) -> Reader:
    """By suffix for tables, arrays and images, and by content for rasters, which go by many names."""
    if not file.exists():
        raise FileNotFoundError(f"there is no field file {file}")
    if not file.is_file():
        raise ValueError("it is not a file")
    with file.open("rb") as stream:
        start = stream.read(8)
    reader = READERS.get(file.suffix.lower())
    if reader is read_text and start.lower().startswith(TEXT_RASTER_SIGNATURES):
        return read_raster if importlib.util.find_spec("rasterio") else read_text
    return reader or (read_netcdf if start.startswith(NETCDF_SIGNATURES) else read_raster)
