"""Safe-LUCB, after Amani, Alizadeh and Thrampoulidis (2019)."""

from typing import NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import (
    NOBODY,
    Array,
    Entry,
    Knowledge,
    agents_of,
    cell_of,
    grid_of,
    kernel,
    safety_layer,
    team_of,
    uniform,
)
from safe_source_env.support import checks

from .planning.episodic import Episodic
from .planning.exploring import best_reachable, leave_to, lessons_of, undecided_widths
from .planning.probing import Probing, probing_for
from .planning.routes import UNREACHABLE, can_follow, is_silent, lay_route, new_stream, team_maps
from .planning.staleness import (
    Ageing,
    TunedForDrift,
    ageing_for,
    fill_usable_delays,
    renewal_times,
    with_ways_out,
)
from .safesearch import Memory as SearchMemory
from .safesearch_plus import SafeSearchPlus

_LEAST_NEED = 1e-6  # in noise deviations; with nothing left to decide, the draw is by distance alone


class _Memory(NamedTuple):
    phase: int
    revisits: set[int]  # the later decisions of pure exploration
    focus: float
    ageing: Ageing | None
    probing: Probing | None
    goals: Array  # (agents,) the cell that each drew last
    routes: Array  # (agents, H * W) the cell after each cell on the way there; NOBODY off the way
    stream: Array
    searcher: SafeSearchPlus  # plays the second phase
    search: SearchMemory


class SafeLUCB(TunedForDrift, Episodic[_Memory]):
    """Safe-LUCB: a phase of pure exploration in the known safe cells, then optimism inside them.

    From "Linear stochastic bandits under safety constraints" (NeurIPS 2019), written from memory of it
    and from its summary in Ji, Zhu and Du (2024). On a lattice an arm is a cell, the confidence region is
    the team's per-cell bounds, and the known safe set is the certified one, so it grows in both phases.

    For the first `phase` steps agents go to random certified cells. With `focus` 0 the draw is uniform,
    as published; otherwise a cell's odds are its window's undecided width per step of the way, to the
    power `focus`. Then they take SafeSearch's search step (13), with its `near`, and keep no timetable.
    Unset parameters take their tuned values.

    Where something drifts, they explore again for `revisit` steps of every `period`. `stale` and `reserve`
    are SafeSearch's, and so is `patience`, for a point sensor.
    """

    name = "safe-lucb"
    keeps_certified = True

    def __init__(
        self,
        phase: int | None = None,
        focus: float | None = None,
        near: int | None = None,
        *,
        period: int | None = None,
        revisit: int | None = None,
        stale: float | None = None,
        reserve: float | None = None,
        patience: int | None = None,
    ) -> None:
        self.phase = None if phase is None else checks.integer("phase", phase, 0)
        self.focus = None if focus is None else checks.within("focus", focus, 0)
        self.near = None if near is None else checks.integer("near", near, 0, checks.MAX_RADIUS)
        self.revisit = None if revisit is None else checks.integer("revisit", revisit, 0)
        self.patience = None if patience is None else checks.integer("patience", patience, 1)
        super().__init__(period, stale, reserve)

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        rules, tuned = view.rules, self.parameters(view.rules)
        [routes] = team_maps(rules, 1, scratch=8)  # the searcher's maps
        goals, stream = np.full(rules.num_agents, NOBODY), new_stream(rng)
        ageing, probing = ageing_for(rules, tuned), probing_for(rules, tuned)
        revisits = {
            time + step
            for time in renewal_times(rules, tuned)
            for step in range(min(tuned["revisit"], tuned["period"]))
        }
        searcher = SafeSearchPlus(
            gamma=(),
            near=tuned["near"],
            period=rules.horizon,
            stale=tuned.get("stale"),
            reserve=tuned.get("reserve"),
            patience=tuned.get("patience"),
        )
        search = searcher.start(view, rng)
        return _Memory(
            tuned["phase"],
            revisits,
            float(tuned["focus"]),
            ageing,
            probing,
            goals,
            routes,
            stream,
            searcher,
            search,
        )

    def choose(self, view: View, memory: _Memory) -> Array:
        if view.step >= memory.phase and view.step not in memory.revisits:
            return memory.searcher.choose(view, memory.search)
        cells = _explore(
            view.knowledge,
            memory.focus,
            memory.ageing,
            memory.probing,
            memory.goals,
            memory.routes,
            memory.stream,
        )
        return with_ways_out(view, cells, memory.ageing)


@Entry
def _explore(
    known: Knowledge,
    focus: float,
    ageing: Ageing | None,
    probing: Probing | None,
    goals: Array,
    routes: Array,
    stream: Array,
) -> Array:
    cells, delays = np.empty((len(goals), 2), np.int64), np.empty(routes.shape[1], np.int32)
    for index, agent in enumerate(agents_of(known)):
        here, route = cell_of(known, agent), routes[index]
        if is_silent(known, index):
            route[here] = here
        elif route[here] == here or not can_follow(known, agent, route):
            fill_usable_delays(known, agent, ageing, delays)
            need = _need(known, index, ageing, probing, goals)
            goals[index], route[:] = _draw(need, delays, focus, stream), NOBODY
            lay_route(known, agent, delays, need, goals[index], route)
        cells[index, 0], cells[index, 1] = divmod(route[here], grid_of(known)[1])
    return cells


@kernel
def _need(
    known: Knowledge, index: int, ageing: Ageing | None, probing: Probing | None, goals: Array
) -> Array:
    """The undecided width that each cell would settle, in noise deviations, less what teammates will."""
    widths = undecided_widths(known, agents_of(known)[index], ageing)
    for other, goal in enumerate(goals):
        if other != index and goal != NOBODY:
            leave_to(known, agents_of(known)[other], goal, widths)
    need = lessons_of(known, agents_of(known)[index], widths, probing)
    for cell in range(len(need)):
        need[cell] = max(need[cell] / team_of(known).noise[safety_layer(known)], _LEAST_NEED)
    return need


@kernel
def _draw(need: Array, delays: Array, focus: float, stream: Array) -> int:
    """A reachable cell, drawn by adding Gumbel noise to the logarithm of its odds."""
    keys = np.zeros(len(need))
    for cell in range(len(need)):
        if delays[cell] != UNREACHABLE:
            luck = -np.log(-np.log(uniform(stream, 1e-300, 1.0)))
            keys[cell] = focus * np.log(need[cell] / (1 + delays[cell])) + luck
    return best_reachable(keys, delays, stream)
