"""Drawing a level: the field, the team, the best placement and the starts."""

import math
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array, Record, record
from .assignment import assign, no_options, offer
from .belief import enlist
from .compiling import Entry, inline, kernel
from .painting import paint
from .randomness import STRIDE, below, scramble, uniform
from .scoring import is_safe, value_of
from .sources import label_cells, label_sources
from .starts import draw_start
from .state import FIELD, NOBODY, Knowledge, World, knowledge_of, world_of

UNLABELLED = -2  # in the first label of a fixed field that no level has used yet
SEED_BITS = 51  # a level leads on to another with a seed this short, which is a training seed
_SPARE_SEED_BITS = np.uint64(64 - SEED_BITS)
DRAWN, NARROW_PATH, NO_ROOM, NO_START, UNSAFE_START = range(5)

# Each setting is drawn between its two numbers, which are equal if it is fixed.
AGENT_PLAN = record(
    ("b", "f8", (2,)),
    ("radius", "f8", (2,)),
    ("variance", "f8", (2, 2)),  # by layer
    ("start", "i8"),  # a flat cell, or NOBODY to draw one
)


class LevelPlan(NamedTuple):
    """What every level of a scenario is drawn from."""

    agents: Array  # (agents,) AGENT_PLAN
    brushes: Array  # (layers,) BRUSH
    canvases: tuple[Array, Array]  # by layer, the array that its brush copies from
    blank_cells: Array  # (PLANES, H, W), before any reading
    blank_regions: Array
    generated: bool  # or else the field is fixed, and the whole batch shares it
    attempts: int


@Entry
def draw_levels(
    knowledge: Knowledge, worlds: World, plan: LevelPlan, chosen: Array, first: int, last: int
) -> int:
    """Draw the level of each chosen environment from its seed. Returns DRAWN, or why one cannot be."""
    stream = np.empty(1, np.uint64)
    for env in range(first, last):
        if not chosen[env]:
            continue
        known, world = knowledge_of(knowledge, env), world_of(worlds, env)
        game = world.game[0]
        game.seed, game.next_seed = game.next_seed, scramble(game.next_seed + STRIDE) >> _SPARE_SEED_BITS
        stream[0] = scramble(game.seed)
        game.noise_stream = scramble(~stream[0])  # its own stream, so noise tells nothing of the redraws
        outcome = NO_START
        for attempt in range(2 * plan.attempts):
            outcome = _attempt_level(known, world, plan, stream)
            if outcome == DRAWN or (outcome == NARROW_PATH and attempt >= plan.attempts - 1):
                break
        if outcome > NARROW_PATH:
            return outcome
        _begin_episode(known, world, plan)
    return DRAWN


@kernel
def _attempt_level(known: Knowledge, world: World, plan: LevelPlan, stream: Array) -> int:
    team, fields = known.team[0], world.fields
    if plan.generated and not paint(
        plan.brushes, plan.canvases, plan.blank_cells, team.has_walls, stream, fields
    ):
        return NO_ROOM
    if plan.generated or world.labels[0, 0] == UNLABELLED:
        if team.by_source:
            label_sources(fields[FIELD], team.min_prominence, world.labels)
        else:
            label_cells(fields[FIELD], world.labels)
    for index, agent in enumerate(known.agents):
        _draw_settings(agent, plan.agents[index], stream)
    _place_best(known, world)

    guard, outcome = fields[len(fields) - 1], DRAWN
    for index, agent in enumerate(known.agents):
        start = plan.agents[index].start
        if start == NOBODY:
            start, wide_path = draw_start(known, world, index, plan.generated, stream)
            if start == NOBODY:
                return NO_START
            outcome = outcome if wide_path else NARROW_PATH
        agent.start_row, agent.start_col = divmod(start, guard.shape[1])
        if not is_safe(guard[agent.start_row, agent.start_col], agent.b, team.c):
            return UNSAFE_START
    return outcome


@inline
def _draw_settings(agent: Record, plan: Record, stream: Array) -> None:
    agent.b = uniform(stream, plan.b[0], plan.b[1])
    agent.radius = int(plan.radius[0]) + below(stream, int(plan.radius[1] - plan.radius[0]) + 1)
    for layer in range(2):
        agent.variance[layer] = uniform(stream, plan.variance[layer, 0], plan.variance[layer, 1])


@kernel
def _place_best(known: Knowledge, world: World) -> None:
    """Find F* and one placement that reaches it."""
    team, size = known.team[0], world.labels.size
    field, guard = world.fields[FIELD].reshape(size), world.fields[len(world.fields) - 1].reshape(size)
    labels, count = world.labels.reshape(size), 0
    for label in labels:
        count = max(count, label + 1)
    options = no_options(len(known.agents))
    summits, cells = np.empty(count, np.int64), np.empty(count, np.int64)
    _find_highest(field, guard, labels, 1.0, -math.inf, summits)
    for index, agent in enumerate(known.agents):
        best = summits
        for summit in summits:
            if summit != NOBODY and not is_safe(guard[summit], agent.b, team.c):
                best = _find_highest(field, guard, labels, agent.b, team.c, cells)
                break
        for source, cell in enumerate(best):
            if cell != NOBODY:
                offer(options[index], value_of(field[cell], team.background), source, int(cell))

    world.game[0].best_value = 0.0
    for index, choice in enumerate(assign(options)):
        player, option = world.players[index], options[index, choice]
        player.best_cell, player.best_label, player.best_value = NOBODY, NOBODY, 0.0
        if choice != NOBODY:
            player.best_cell, player.best_label, player.best_value = option.cell, option.label, option.gain
        world.game[0].best_value += player.best_value


@kernel
def _find_highest(field: Array, guard: Array, labels: Array, b: float, c: float, cells: Array) -> Array:
    """Fill and return `cells`: each source's highest cell with b * g >= c, or NOBODY."""
    highest, cells[:] = np.full(len(cells), -math.inf), NOBODY
    for cell in range(len(field)):
        label = np.uint64(labels[cell])
        if is_safe(guard[cell], b, c) and field[cell] > highest[label]:
            highest[label], cells[label] = field[cell], cell
    return cells


@inline
def _begin_episode(known: Knowledge, world: World, plan: LevelPlan) -> None:
    for layer in range(len(known.cells)):
        _copy(plan.blank_cells, known.cells[layer])
    _copy(plan.blank_regions, known.regions)
    enlist(known)
    world.game[0].episode_regret = 0.0
    for player in world.players:
        player.steps_held, player.episode_cost = 0, 0.0


@inline
def _copy(source: Array, target: Array) -> None:
    """Numba's own slice assignment is slow to run and to compile."""
    items, places = source.reshape(source.size), target.reshape(target.size)
    for index in range(len(items)):
        places[index] = items[index]
