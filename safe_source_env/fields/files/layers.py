"""Turn the grids that a file stores into a field, or into a stack of frames."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.arrays import Array
from ...support.memory import require_memory
from .markers import Cleaner
from .options import Options, choose_numbered
from .shrinking import fit_grid, target_shape
from .survey import Floats, Footprint, Survey

ROTATED = "its grid is rotated or curved, so no row is northmost; warp it to north-up first (gdalwarp)"


class Piece(NamedTuple):
    values: Array  # masked where the file says that data is missing
    stored: Array | None = None  # the same before any scale and offset


@dataclass(frozen=True)
class Layers:
    """One or more grids of one shape, whose rows run along x. `read(frame, rows, columns)` gives a piece."""

    read: Callable[[int, slice, slice], Piece]
    shape: tuple[int, int]
    frames: int = 1
    footprint: Footprint | None = None
    south_first: bool = False
    east_first: bool = False
    block_rows: int = 1  # the height of the file's tiles
    declares_marker: bool = False


def wanted_frames(shape: tuple[int, int], frames: int, options: Options) -> range:
    """The frames that `options` asks for. It needs no data, so a job that is too large is refused unread."""
    rows, columns = target_shape(shape, options)
    if frames == 0:
        raise ValueError("it holds no frames")
    if options.time == "all":
        require_memory(8 * frames * rows * columns, f"{frames:,} frames of {rows:,} x {columns:,} cells")
        return range(frames)
    frame = choose_numbered(frames, options.time, "time", ', or time="all" for a stack of frames')
    return range(frame, frame + 1)


def read_layers(layers: Layers, options: Options) -> Survey:
    options.forbid("x", "y", kind="a grid")
    if options.layout == "points":
        raise ValueError('layout="points" does not apply to a grid')
    frames = wanted_frames(layers.shape, layers.frames, options)
    cleaner = Cleaner(options, file_declares_marker=layers.declares_marker)

    def fit(frame: int) -> Floats:
        return fit_grid(
            lambda rows, columns: cleaner.readings(*layers.read(frame, rows, columns)),
            layers.shape,
            options,
            block_rows=layers.block_rows,
            south_first=layers.south_first,
            east_first=layers.east_first,
        )

    stack = np.empty((len(frames), *target_shape(layers.shape, options)))
    for at, frame in enumerate(frames):
        stack[at] = fit(frame)
        if (changed := np.isnan(stack[at]) != np.isnan(stack[0])).any():
            cell = tuple(np.argwhere(changed)[0].tolist())
            raise ValueError(
                f"cell {cell} has data in only one of frames 1 and {at + 1}, and walls must be the same "
                "in every frame; fill the gaps, or pick one frame with time="
            )
    cleaner.refuse_undeclared_marker()
    return Survey(stack if options.time == "all" else stack[0], layers.footprint)


def read_stack(stack: Array, options: Options) -> Survey:
    """The field in an array shaped (frames, rows, columns), which may be masked or mapped from disk."""
    frames, height, width = stack.shape
    return read_layers(Layers(lambda *where: Piece(stack[where]), (height, width), frames), options)
