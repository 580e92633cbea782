"""When each square of LANES x LANES cells last changed, so that agents who meet compare only those."""

import numpy as np

from ...support.arrays import Array
from ..jit.compiling import inline
from ..jit.lanes import LANES
from ..jit.scalars import item, set_item
from ..state import UNREAD, Knowledge
from .cells import grid_of


def blank_changes(shape: tuple[int, int]) -> Array:
    return np.full([-(-size // LANES) for size in shape], UNREAD, np.int32)


@inline
def is_untouched(known: Knowledge, row: int, col: int) -> bool:
    """Is this cell's tile still blank? That is far quicker to ask than its cells."""
    tile = row // LANES * known.changes.shape[1] + col // LANES
    return bool(item(known.changes, tile) == UNREAD)


@inline
def note_change(known: Knowledge, row: int, col: int, radius: int, step: int) -> None:
    """The cells this near to one have changed at this step."""
    (height, width), tiles = grid_of(known), known.changes.shape[1]
    for down in range(max(row - radius, 0) // LANES, min(row + radius, height - 1) // LANES + 1):
        for across in range(max(col - radius, 0) // LANES, min(col + radius, width - 1) // LANES + 1):
            set_item(known.changes, down * tiles + across, step)
