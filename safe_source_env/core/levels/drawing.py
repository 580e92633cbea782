"""Drawing a level: the field, the team, the best placement and the starts."""

import math

import numpy as np

from ...support.arrays import Array, Record, record
from ..belief.cells import border_of, grid_of, safety_layer
from ..belief.summaries import enlist
from ..jit.bundles import Bundle
from ..jit.calls import call
from ..jit.compiling import Entry, inline, kernel, phase
from ..jit.scalars import copy_items, item, set_item
from ..randomness import STRIDE, below, scramble, uniform
from ..scoring import is_safe
from ..state import NOBODY, Knowledge, World
from .starts import draw_start

SEED_BITS = 51  # a level leads on to another with a seed this short, which is a training seed
_SPARE_SEED_BITS = np.uint64(64 - SEED_BITS)
DRAWN, NARROW_PATH, NO_ROOM, NO_START, UNSAFE_START, BREAKS_RULES, AGAIN = range(7)

# Each setting is drawn between its two numbers, which are equal if it is fixed.
AGENT_PLAN = record(
    ("b", "f8", (2,)),
    ("radius", "f8", (2,)),
    ("variance", "f8", (2, 2)),  # by layer
    ("start", "i8"),  # a flat cell, or NOBODY to draw one
)


class LevelPlan(Bundle):
    """What every level of a scenario is drawn from."""

    agents: Array  # (agents,) AGENT_PLAN
    blank_cells: Array  # one layer, before any reading
    blank_regions: Array
    blank_peaks: Array
    blank_changes: Array
    has_walls: bool
    attempts: int
    generated: bool  # or else the field is the user's, and every level must make do with it


@Entry
def draw_levels(
    knowledge: Knowledge, worlds: World, plan: LevelPlan, chosen: Array, first: int, last: int
) -> int:
    """Draw the level of each chosen environment from its seed. Returns DRAWN, or why one cannot be."""
    stream = np.empty(1, np.uint64)
    for env in range(first, last):
        if chosen[env]:
            take_seed(worlds, env, stream)
            attempt, outcome = 0, AGAIN
            while outcome == AGAIN:
                attempt, outcome = attempt + 1, attempt_level(knowledge, worlds, plan, env, attempt, stream)
            if outcome != DRAWN:
                return outcome
    return DRAWN


@inline
def take_seed(worlds: World, env: int, stream: Array) -> np.uint64:
    """Go on to an environment's next seed, and start the stream from which its level is drawn."""
    game = worlds[env].game
    game.seed, game.next_seed = game.next_seed, scramble(game.next_seed + STRIDE) >> _SPARE_SEED_BITS
    stream[0] = scramble(game.seed)
    game.noise_seed = scramble(~stream[0])  # apart from the stream, so noise tells nothing of the redraws
    return np.uint64(game.seed)


@kernel
def attempt_level(
    knowledge: Knowledge, worlds: World, plan: LevelPlan, env: int, attempt: int, stream: Array
) -> int:
    """Returns DRAWN, AGAIN, or why there is no level. Later attempts make do with a narrow path."""
    outcome = _lay_out(knowledge[env], worlds[env], plan, stream)
    if outcome == DRAWN or (outcome == NARROW_PATH and attempt >= plan.attempts - 1):
        _begin_episode(knowledge[env], worlds[env], plan)
        return DRAWN
    return outcome if outcome == BREAKS_RULES or attempt == 2 * plan.attempts - 1 else AGAIN


@kernel
def _lay_out(known: Knowledge, world: World, plan: LevelPlan, stream: Array) -> int:
    generated, painted = plan.generated, len(world.painters) > 0
    if painted and not _paint(known, world, plan, stream):
        return NO_ROOM
    if call(world.phases.breaks_rules, known, world):
        return BREAKS_RULES
    for index in range(len(known.agents)):
        _draw_settings(known.agents[index], plan.agents[index], stream)
    call(world.phases.survey, known, world, painted)

    outcome, guard = DRAWN, safety_layer(known) * known.walls.size
    for index in range(len(known.agents)):
        agent, start = known.agents[index], plan.agents[index].start
        if start == NOBODY:
            start, wide_path = draw_start(known, world, index, generated, outcome == DRAWN, stream)
            if start == NOBODY:
                return NO_START
            outcome = outcome if wide_path else NARROW_PATH
        agent.start_row, agent.start_col = divmod(start, grid_of(known)[1])
        if not is_safe(item(world.fields, guard + start), agent.b, known.team.c):
            return UNSAFE_START
    return outcome


@inline
def _paint(known: Knowledge, world: World, plan: LevelPlan, stream: Array) -> bool:
    """Paint every layer, with NaN at the walls. False if a generator finds no room."""
    for layer in range(len(world.painters)):
        world.game.streams[layer] = stream[0]
        if not paint_layer(world, layer, 0, stream, world.fields):
            return False
    height, width = grid_of(known)
    for layer in range(len(world.fields) * plan.has_walls):
        for row in range(height):
            for col in range(width):
                if known.walls[row, col]:
                    world.fields[layer, row, col] = math.nan
    return True


@inline
def paint_layer(world: World, layer: int, frame: int, stream: Array, fields: Array) -> bool:
    painter, canvas = world.painters[layer], world.hazard_canvas if layer else world.canvas
    return call(painter.paint, painter.brush, canvas, stream, fields, layer, frame) != 0


@inline
def _draw_settings(agent: Record, plan: Record, stream: Array) -> None:
    agent.b = uniform(stream, plan.b[0], plan.b[1])
    agent.radius = int(plan.radius[0]) + below(stream, int(plan.radius[1] - plan.radius[0]) + 1)
    for layer in range(2):
        agent.variance[layer] = uniform(stream, plan.variance[layer, 0], plan.variance[layer, 1])


@phase
def hand_out(beliefs: Knowledge, knowledge: Knowledge, plan: LevelPlan, chosen: Array) -> None:
    """Under radio, give each chosen team's agents beliefs that know only the team and its starts."""
    count = len(knowledge.agents)
    for member in range(len(chosen) * count):
        if chosen[member // count]:
            copy_items(knowledge[member // count].agents, 0, beliefs[member].agents, 0, count)
            _forget_all(beliefs[member], plan)


@inline
def _forget_all(known: Knowledge, plan: LevelPlan) -> None:
    size = known.cells.size // len(known.cells)
    for layer in range(len(known.cells)):
        copy_items(plan.blank_cells, 0, known.cells, layer * size, size)
    copy_items(plan.blank_regions, 0, known.regions, 0, known.regions.size)
    copy_items(plan.blank_peaks, 0, known.peaks, 0, known.peaks.size)
    copy_items(plan.blank_changes, 0, known.changes, 0, known.changes.size)
    for index in range(known.readings.size * (known.team.owner != NOBODY)):
        set_item(known.readings, index, math.nan)
    enlist(known)


@inline
def _begin_episode(known: Knowledge, world: World, plan: LevelPlan) -> None:
    _forget_all(known, plan)
    for layer in range(len(world.painters)):
        show_to_sensors(known, world, layer)
    world.game.episode_regret, world.game.past_steps, world.game.past_best_values = 0.0, 0, 0.0
    for index in range(len(world.tallies)):
        tally = world.tallies[index]
        tally.episode_cost, tally.stranded_steps, world.best[index].steps_held = 0.0, 0, 0
        tally.pinned = False


@inline
def show_to_sensors(known: Knowledge, world: World, layer: int) -> None:
    (height, width), border = grid_of(known), border_of(known)
    for row in range(height):
        values, sensed = world.fields[layer, row], world.sensed[layer, row + border]
        for col in range(width):
            sensed[np.uint64(col + border)] = values[col]
