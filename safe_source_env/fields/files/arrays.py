"""NumPy's .npy and .npz files, which are mapped from disk and never unpickled."""

import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from .options import Floats, Options, choose, mark_missing
from .shrinking import fit_grid, target_shape


def read_npy(path: Path, options: Options) -> Floats:
    """The field in a .npy file."""
    if options.value is not None:
        raise ValueError("it holds one array, so value= has nothing to pick")
    with path.open("rb") as stream:
        _grid_shape(stream)
    return _fit_mapped(path, options)


def read_npz(path: Path, options: Options) -> Floats:
    """The field in a .npz file: its only array, or the one that `options.value` names."""
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            members = archive.namelist()
            member = members[choose([name.removesuffix(".npy") for name in members], options.value, "array")]
            unpacked = Path(folder, "field.npy")
            with archive.open(member) as stream, unpacked.open("wb") as copy:
                target_shape(_grid_shape(stream), options)  # refuse before unpacking
                stream.seek(0)
                shutil.copyfileobj(stream, copy)
            return _fit_mapped(unpacked, options)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"it is damaged or not a .npz file ({error})") from error


def _grid_shape(stream: IO[bytes]) -> tuple[int, int]:
    """The shape in an array's header, which must describe a grid of plain values."""
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(stream)
    except ValueError as error:
        raise ValueError(f"it is damaged or not a NumPy array ({error})") from error
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are never loaded; save an array of numbers")
    if len(shape) != 2:
        raise ValueError(f"a field has 2 dimensions, and this array has shape {shape}")
    return shape[0], shape[1]


def _fit_mapped(path: Path, options: Options) -> Floats:
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        raise ValueError(f"it is cut short or damaged ({error})") from error
    return fit_grid(
        lambda rows, columns: mark_missing(stored[rows, columns], options.nodata), stored.shape, options
    )
