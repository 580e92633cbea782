"""The arrays that the kernels work on.

What the team knows (`Knowledge`) and what is true (`World`) share no memory, so a policy that is handed
the first cannot reach the second. Shapes are those of one environment; a batch adds a leading axis.
"""

from typing import NamedTuple

from ..support.arrays import Array, record
from .compiling import slicer

FIELD, HAZARD = 0, 1  # the layers; safety is always judged on the last one
OBSERVATIONS = ("local", "window", "map")
LOCAL, MAP = map(OBSERVATIONS.index, ("local", "map"))
REWARDS = ("team", "own", "marginal")
TEAM_REWARD, OWN_REWARD, MARGINAL_REWARD = range(3)
SCORES = ("reward", "cost", "regret", "episode_cost", "episode_regret", "intervened")
REWARD, COST, REGRET, EPISODE_COST, EPISODE_REGRET, INTERVENED = range(6)
UNREAD = -1  # the step of a level whose first readings are still to come
NOBODY = -1

# The planes of the belief about one layer.
MEAN = 0  # the precision-weighted mean of a cell's readings
WEIGHT = 1  # their precision, in readings of the noisiest sensor; 0 while unseen
AT_LEAST = 2  # the highest lower bound so far; NaN marks a wall
AT_MOST = 3  # the lowest upper bound so far; NaN marks a wall
PLANES = 4

# What is remembered of each peak.
PEAK_LEVEL = 0  # the smoothed value over scale; 0 marks an empty place
PEAK_ROW, PEAK_COL = 1, 2
HOLDER, HOLDER_GAP = 3, 4  # the nearest agent that stands by it, or NOBODY; and its squared distance
PEAK_FACTS = 5

TEAM = record(
    ("step", "i8"),
    ("horizon", "i8"),
    ("c", "f8"),
    ("background", "f8"),
    ("scale", "f8", (2,)),  # by layer
    ("noise", "f8", (2,)),  # by layer: the standard deviation of the noisiest sensor
    ("union_bound", "f8"),  # 2 ln(N / δ)
    ("beta", "f8"),  # a fixed β, or -1
    ("min_prominence", "f8"),
    ("has_walls", "?"),
    ("jumps", "?"),
    ("by_source", "?"),  # the objective is "sources", not "cells"
)
AGENT = record(
    ("row", "i8"),
    ("col", "i8"),
    ("start_row", "i8"),
    ("start_col", "i8"),
    ("radius", "i8"),
    ("b", "f8"),
    ("variance", "f8", (2,)),  # by layer
    ("noise", "f8", (2,)),  # by layer: the standard deviation
    ("weight", "f8", (2,)),  # by layer: what one of its readings adds to a cell's weight
    ("level", "f8"),  # the smoothed value where it stands, over scale
    ("peak", "i4"),  # the remembered peak that it stands by, or NOBODY
    ("by_row", "i4"),  # over the team, this column lists the agents from north to south
)
GAME = record(
    ("seed", "u8"),
    ("next_seed", "u8"),
    ("noise_stream", "u8"),
    ("best_value", "f8"),  # F*
    ("episode_regret", "f8"),
    ("own_noise", "f8"),  # the part of a reading's standard deviation that is its own
    ("shared_noise", "f8"),  # and the part that its window shares
    ("reward", "i4"),
    ("shield", "?"),
)
PLAYER = record(
    ("best_cell", "i8"),  # its flat cell in one best placement; NOBODY for a spare agent
    ("best_label", "i8"),
    ("best_value", "f8"),
    ("steps_held", "i8"),  # of the last steps, those in which anyone held that source
    ("episode_cost", "f8"),
    ("value", "f8"),  # what it stands on; 0 if unsafely
    ("claim", "i8"),  # where its source is tallied
)
CLAIM = record(("label", "i4"), ("ties", "i4"), ("best", "f8"), ("second", "f8"))


class Knowledge(NamedTuple):
    """All that the team knows."""

    team: Array  # (1,) TEAM
    agents: Array  # (agents,) AGENT
    cells: Array  # (layers, PLANES, H, W)
    readings: Array  # (layers, agents, side, side) the latest, centred on each agent; NaN where none
    regions: Array  # (rows, 2 * cols) float32, a coarse map of what is explored; see regions.py
    peaks: Array  # (PEAK_FACTS, few) float32, highest first; see peaks.py


class World(NamedTuple):
    """The truth, and the score so far."""

    game: Array  # (1,) GAME
    players: Array  # (agents,) PLAYER
    claims: Array  # (a power of two,) CLAIM, a hash table of the sources on which agents stand
    fields: Array  # (layers, H, W); a batch with a fixed field holds one
    labels: Array  # (H, W) int32, -1 at walls; a batch with a fixed field holds one


@slicer
def knowledge_of(batch: Knowledge, env: int) -> Knowledge:
    return Knowledge(
        batch.team[env],
        batch.agents[env],
        batch.cells[env],
        batch.readings[env],
        batch.regions[env],
        batch.peaks[env],
    )


@slicer
def world_of(batch: World, env: int) -> World:
    level = min(env, len(batch.fields) - 1)
    return World(
        batch.game[env], batch.players[env], batch.claims[env], batch.fields[level], batch.labels[level]
    )
