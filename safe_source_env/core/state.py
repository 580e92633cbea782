"""The arrays that the kernels work on.

What the team knows (`Knowledge`) and what is true (`World`) share no memory, so a policy that is handed
the first cannot reach the second. Shapes are those of one environment. A *real* is float32 or float64, as
the rules' precision says.
"""

from ..support.arrays import Array, Record, record
from .jit.bundles import Bundle
from .jit.calls import ADDRESS

FIELD, HAZARD = 0, 1  # the layers
UNREAD = -1  # the step of a level whose first readings are still to come
NOBODY = -1
ALWAYS = 2**31 - 1  # when each agent was last heard, if the team shares one belief

TEAM = record(
    ("step", "i8"),
    ("horizon", "i8"),
    ("actions", "i8"),  # how many an agent has
    ("peaks", "i8"),  # a bit for each remembered peak
    ("background", "f8"),
    ("scale", "f8", (2,)),  # by layer
    ("per_scale", "f8", (2,)),  # its inverse
    ("noise", "f8", (2,)),  # by layer: the standard deviation of the noisiest sensor
    ("evidence", "f8", (2,)),  # by layer: these three make β; see sensors/gaussian.py
    ("growth", "f8", (2,)),
    ("mixture", "f8", (2,)),
    ("rounding", "f8"),  # the relative error of one operation on reals
    ("most_readings", "f8"),  # that any cell can have had
    ("c", "f8"),
    ("min_prominence", "f8"),
    ("has_next", "?"),  # another environment follows it in the batch
    ("jumps", "?"),
    ("by_source", "?"),  # the objective is "sources", not "cells"
    ("frame_steps", "i8"),
    ("drift", "f8", (2,)),  # by layer; the rest are for belief/ageing.py
    ("per_reach", "f8", (2,)),  # by layer: 2 / (β * noise)
    ("delta", "f8"),
    ("stitched", "?"),  # β is not fixed
    ("foreseen_readings", "f8"),  # of one cell, by the horizon
    ("covered_readings", "f8"),  # those for which β is valid now
    ("owner", "i8"),  # the agent whose belief this is; NOBODY if the team shares it
    ("radio_range", "f8"),  # infinite if the team shares one belief
    ("radio_loss", "f8"),
    ("blocks", "?"),  # agents cannot share a cell
    ("counts", "?"),  # readings are Poisson
    ("spreads", "?"),  # g has a declared slope; the next two are for belief/spreading.py
    ("rise", "f8", (2,)),  # in a straight step and in a diagonal one, g grows to at most ratio * g + rise
    ("ratio", "f8", (2,)),
)
AGENT = record(
    ("row", "i8"),
    ("col", "i8"),
    ("radius", "i8"),
    ("peaks_by", "i8"),  # a bit for each remembered peak that it stands by
    ("start_row", "i2"),  # the cell that it takes on trust, which is off the grid once that has ended
    ("start_col", "i2"),
    ("refuge_down", "i2"),  # the move that it may always make: staying, unless it must retreat
    ("refuge_across", "i2"),
    ("heard", "i4"),  # the last step at which the belief's owner had word of it
    ("by_row", "i2"),  # over the team, this column lists the agents from north to south
    ("stranded", "?"),  # it has no certified move
    ("b", "f8"),
    ("sign", "f8"),  # a cell is safe if sign * g >= limit
    ("limit", "f8"),
    ("height", "f8"),  # the smoothed value where it stands, over scale
    ("noise", "f8", (2,)),  # by layer: the standard deviation
    ("weight", "f8", (2,)),  # by layer: what one of its readings adds to a cell's weight
    ("variance", "f8", (2,)),  # by layer
)
GLIDER = record(
    ("offset", "i8", (2,)),  # from the centre of its cell; see motion/gliding.py
    ("last_offset", "i8", (2,)),  # before the latest move
)
GAME = record(
    ("noise_seed", "u8"),
    ("best_value", "f8"),  # F*
    ("episode_regret", "f8"),
    ("own_noise", "f8"),  # the part of a reading's standard deviation that is its own
    ("shared_noise", "f8"),  # and the part that its window shares
    ("reward", "i4"),
    ("shield", "?"),
    ("seed", "u8"),
    ("next_seed", "u8"),
    ("streams", "u8", (2,)),  # by layer: the state of the stream from which it was painted
    ("past_steps", "i8"),  # those of earlier frames
    ("past_best_values", "f8"),  # and the sum of their F*
)
TALLY = record(
    ("value", "f8"),  # what the agent stands on; 0 if unsafely
    ("episode_cost", "f8"),
    ("stranded_steps", "i8"),
    ("claim", "i4"),  # where its source is counted
    ("intervened", "?"),
    ("pinned", "?"),  # a teammate held it on a cell whose certificate has expired
)
PLACEMENT = record(
    ("cell", "i8"),  # flat; NOBODY for a spare agent
    ("label", "i8"),
    ("value", "f8"),
    ("steps_held", "i8"),  # of the last steps, those in which anyone held that source
)
# A layer's generator: its entry, its settings, and whether it paints every frame.
PAINTER = record(("paint", ADDRESS), ("brush", ADDRESS), ("moves", "?"))
CLAIM = record(("label", "i4"), ("ties", "i4"), ("best", "f8"), ("second", "f8"))


class Knowledge(Bundle):
    """All that the team knows or, under radio, that one agent knows."""

    team: Record  # TEAM
    agents: Array  # (agents,) AGENT
    gliders: Array  # (agents,) GLIDER; none unless they glide
    walls: Array  # (H, W) booleans, which a batch shares
    cells: Array  # reals; belief/cells.py alone knows their order
    readings: Array  # (layers, agents, side + 1, whole strips) reals: the latest windows, NaN where none
    regions: Array  # float32, a coarse map of what is explored; see belief/regions.py
    peaks: Array  # float32, the highest places that the team has stood on; see belief/peaks.py
    changes: Array  # int32: when each tile of cells last changed; empty without radio; see belief/tiles.py


class World(Bundle):
    """The truth, and the score so far. A batch shares its phases, its painters and a fixed field's maps."""

    phases: Record  # the address of each phase of a step; see step.py
    painters: Array  # (layers,) PAINTER; none for a fixed field
    canvas: Array  # what the field's painter copies from
    hazard_canvas: Array
    game: Record  # GAME
    tallies: Array  # (agents,) TALLY
    before: Array  # (agents,) AGENT, as they were before the move; empty unless collisions are blocked
    groups: Array  # (agents,) int64: the agents, with those that are linked side by side; empty without radio
    claims: Array  # (a power of two,) CLAIM, a hash table of the sources on which agents stand
    best: Array  # (agents,) PLACEMENT, one that reaches F*
    fields: Array  # (layers, H, W) float64, NaN at walls
    labels: Array  # (H, W) int32, -1 at walls
    summits: Array  # int32: how many sources there are, and then each one's highest cell
    sensed: Array  # (layers, rows, cols) reals: the fields again, with the belief's border of NaN
