"""What proof costs on a moving field, as the tolls of a timetable."""

import math

import numpy as np

from safe_source_env.kernels import Array, Entry, Knowledge, agents_of, inline, kernel

from .moves import open_moves
from .proof import highest_provable, margin_of, proof_widths, readings_to_prove, steps_to_enter


@Entry
def proof_tolls(known: Knowledge, values: Array, guards: Array) -> Array:
    """(agents, frames, H * W), from every frame's values and safety layer.

    With a point sensor, an agent pays on entering a cell for the proof of the straight moves out of it.
    """
    agents = agents_of(known)
    tolls = np.empty((len(agents), *values.shape), np.float32)
    for index, agent in enumerate(agents):
        widths, waits = proof_widths(known, agent, 0), tolls[index]
        for frame in range(len(waits)):
            for cell, guard in enumerate(guards[frame]):
                readings = readings_to_prove(widths, margin_of(known, agent, guard))
                waits[frame, cell] = steps_to_enter(known, agent, readings) - 1
        for frame in range(len(waits)):
            _close_traps(known, waits[frame], waits[min(frame + 1, len(waits) - 1)])
            _price_waits(values[frame], waits[frame])
    return tolls


@kernel
def _close_traps(known: Knowledge, waits: Array, next_waits: Array) -> None:
    """Close the cells that the next frame will cut off, since an agent may run late in crossing them."""
    for cell in range(len(waits)):
        if waits[cell] < math.inf and next_waits[cell] == math.inf:
            quickest_exit = math.inf
            for other in open_moves(known, cell, False):
                quickest_exit = min(quickest_exit, float(next_waits[other]))
            waits[cell] = waits[cell] if quickest_exit < math.inf else math.inf


@inline
def _price_waits(values: Array, waits: Array) -> None:
    """Turn waits into tolls: each of their steps could have been spent on the best provable cell."""
    top = highest_provable(values, waits)
    for cell in range(len(waits)):
        waits[cell] *= top - values[cell] if waits[cell] < math.inf else 1.0
