"""NumPy's .npy and .npz files, which are mapped from disk and never unpickled, and MATLAB's .mat files."""

import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import scipy.io
from numpy.lib import format as npy

from ...support.arrays import Array
from ...support.memory import require_memory
from .columns import point_columns
from .damage import blaming_the_file
from .dataframes import read_frame
from .layers import read_stack, wanted_frames
from .layouts import MAX_POINT_COLUMNS, could_be_points, unclear_layout
from .options import Options, choose
from .points import read_points
from .survey import Survey

MATLAB_NUMBERS = ("double", "single", "int", "uint", "logical", "sparse")


def read_npy(path: Path, options: Options) -> Survey:
    with path.open("rb") as stream:
        _header_shape(stream)
    with blaming_the_file("a whole NumPy array"):
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    return _read_array(stored, options)


def read_npz(path: Path, options: Options) -> Survey:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            members = archive.namelist()
            index, options = _choose_array([name.removesuffix(".npy") for name in members], options)
            unpacked = Path(folder, "field.npy")
            with archive.open(members[index]) as stream, unpacked.open("wb") as copy:
                _refuse_unread(_header_shape(stream), options)
                stream.seek(0)
                shutil.copyfileobj(stream, copy)
            return read_npy(unpacked, options)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"it is damaged or not a .npz file ({error})") from error


def read_mat(path: Path, options: Options) -> Survey:
    """MATLAB's frames are its pages, `A(:, :, k)`."""
    with blaming_the_file("a MATLAB file saved with -v7 or older"):
        listing = scipy.io.whosmat(path)
    shapes = {name: shape for name, shape, kind in listing if kind.startswith(MATLAB_NUMBERS)}
    names = [name for name in shapes if math.prod(shapes[name]) > 1] or list(shapes)
    index, options = _choose_array(names, options)
    name, shape = names[index], shapes[names[index]]
    _refuse_unread((*shape[2:], *shape[:2]), options)
    require_memory(8 * math.prod(shape), f"the {math.prod(shape):,} numbers in {name!r}")
    with blaming_the_file("a MATLAB file"):
        stored = scipy.io.loadmat(path, variable_names=[name])[name]
    if not isinstance(stored, np.ndarray):
        stored = stored.toarray()  # it is sparse
    return _read_array(np.moveaxis(stored, (0, 1), (-2, -1)), options)


def _choose_array(names: Sequence[str], options: Options) -> tuple[int, Options]:
    """The array that is wanted, and the options left for reading it: `value` may name a column instead."""
    if len(names) == 1 and options.layout == "points" and options.value not in names:
        return 0, options
    return choose(names, options.value, "array"), replace(options, value=None)


def _header_shape(stream: IO[bytes]) -> tuple[int, ...]:
    with blaming_the_file("a NumPy array"):
        version_1 = npy.read_magic(stream) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if version_1 else npy.read_array_header_2_0)(stream)
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are never loaded; save an array of numbers")
    return shape


def _refuse_unread(shape: tuple[int, ...], options: Options) -> None:
    """Refuse a grid that is too large before it is unpacked. Points have no such limit."""
    if len(shape) == 3 or (len(shape) == 2 and shape[1] > MAX_POINT_COLUMNS and options.layout != "points"):
        wanted_frames((shape[-2], shape[-1]), math.prod(shape[:-2]), options)


def _read_array(stored: Array, options: Options) -> Survey:
    options.forbid("level", "sheet", "decimal", kind="an array")
    if stored.dtype.names and stored.ndim == 1:
        return read_frame(pd.DataFrame({name: stored[name].tolist() for name in stored.dtype.names}), options)
    if stored.ndim not in (2, 3):
        raise ValueError(
            f"a field has 2 dimensions, or 3 with frames, and this array has shape {stored.shape}"
        )
    if stored.ndim == 2 and options.layout == "points":
        columns = range(stored.shape[1])
        x, y, value = (stored[:, at] for at in point_columns([""] * len(columns), columns, options))
        return read_points(
            x.astype(float), y.astype(float), value, options, place=lambda row: f"row {row + 1}"
        )
    if stored.ndim == 2 and options.layout is None and could_be_points(stored):
        raise unclear_layout(stored.shape[1])
    options.forbid("value", kind="a lone array that holds a grid")
    return read_stack(stored if stored.ndim == 3 else stored[None], options)
