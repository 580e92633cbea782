"""SafeSearch, Algorithm 1 of Ji, Zhu and Du (2024)."""

import itertools
from collections.abc import Callable, Iterable
from typing import ClassVar, NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.core.belief import cell_of, fill_bound, grid_of, span
from safe_source_env.core.compiling import Entry, inline, kernel
from safe_source_env.core.state import FIELD, MEAN, NOBODY, Knowledge
from safe_source_env.support import checks
from safe_source_env.support.arrays import Array, Record, record
from safe_source_env.team.estimates import estimate_sources, smoothed_mean

from .planning.exploring import best_reachable, clear_window, uncertified_cells, undecided_widths, window_sums
from .planning.matching import match_cells, match_sources
from .planning.routes import (
    fill_team_delays,
    lay_route,
    new_stream,
    require_same_task,
    steps_between,
    team_maps,
)
from .tuning import Tuned

REPLAN_STEPS = 5  # walkers plan at least this often, and whenever one arrives

_ERRAND = record(
    ("goal", "i8"),
    ("expected", "i8"),  # where it was last sent; a real robot may not get there
    ("exploring", "?"),
    ("travelling", "?"),
)


class _Mind(NamedTuple):
    errands: Array  # (agents,) _ERRAND
    routes: Array  # (agents, H * W) the cell after each cell on the way to the goal
    delays: Array  # (agents, H * W) as of the last plan
    upper: Array  # (H * W,) scratch
    stream: Array
    repaired: bool  # explore by the repaired rule, not by (17)
    near: int  # how far from its estimated source an agent follows the upper bound


def exploration_times(rho: float, horizon: int) -> set[int]:
    """Γ = {⌊t^ρ⌋}, up to the horizon (Remark 4)."""
    if rho <= 1:
        return set(range(1, horizon + 1))
    times = (int(t ** min(rho, 64) * (1 + 1e-14)) for t in itertools.count(1))  # 32**2.4 rounds below 4096
    return set(itertools.takewhile(lambda time: time <= horizon, times))


class SafeSearch(Tuned):
    """SafeSearch: search by upper bounds on certified cells (13), and explore on a timetable (17).

    It explores at the decisions in `gamma`, counted from 0; by default at ⌊t^rho⌋. Where the objective
    counts sources, it assigns agents to distinct peaks of the smoothed mean, and each takes the highest
    upper bound within `near` cells of its peak. Walkers travel on certified cells, and finish a walk to
    an exploration target before they search again. Unset parameters take their tuned values.
    """

    name: ClassVar[str] = "safesearch"
    repaired: ClassVar[bool] = False

    def __init__(
        self, rho: float | None = None, gamma: Iterable[int] | None = None, near: int | None = None
    ) -> None:
        if rho is not None and gamma is not None:
            raise ValueError("give rho or gamma, not both")
        self.rho = None if rho is None else checks.positive("rho", rho)
        self.gamma = None if gamma is None else {checks.integer("each time in gamma", k, 0) for k in gamma}
        self.near = None if near is None else checks.integer("near", near, 0, checks.MAX_RADIUS)

    def reset(self, view: View, rng: np.random.Generator) -> None:
        rules, tuned = view.rules, self.parameters(view.rules)
        rho, near = tuned["rho"], tuned["near"]
        self._times = exploration_times(rho, rules.horizon) if self.gamma is None else self.gamma
        errands, maps = np.zeros(rules.num_agents, _ERRAND), team_maps(rules, 2)
        errands["expected"] = NOBODY
        self._mind = _Mind(
            errands, maps[0], maps[1], np.empty(rules.walls.size), new_stream(rng), self.repaired,
            near if rules.objective == "sources" else 0,
        )  # fmt: skip
        self._decide: Callable[[Knowledge, _Mind, bool], Array] = _decide.unchecked(
            view.knowledge, self._mind, False
        )

    def act(self, view: View) -> Array:
        return self._decide(view.knowledge, self._mind, view.step in self._times)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_decide": _decide_checked}


def _decide_checked(known: Knowledge, mind: _Mind, explore: bool) -> Array:
    """What an unpickled policy calls until its next reset, since machine code cannot be pickled."""
    return _decide(known, mind, explore)


@Entry
def _decide(known: Knowledge, mind: _Mind, explore: bool) -> Array:
    require_same_task(known, mind.routes)
    team, width = known.team[0], grid_of(known)[1]
    replan = explore or team.jumps or team.step % REPLAN_STEPS == 0
    for index, errand in enumerate(mind.errands):
        here = cell_of(known, known.agents[index])
        arrived = errand.travelling and steps_between(here, errand.goal, width) <= _reach(errand, mind.near)
        errand.exploring &= not arrived
        replan |= arrived or here != errand.expected
    fill_bound(known, FIELD, 1.0, mind.upper)
    if replan:
        _plan(known, mind, explore)

    cells = np.empty((len(mind.errands), 2), np.int64)
    for index, errand in enumerate(mind.errands):
        here, reach = cell_of(known, known.agents[index]), _reach(errand, mind.near)
        errand.travelling = steps_between(here, errand.goal, width) > reach or errand.exploring
        errand.expected = mind.routes[index, here]
        if reach > 0 and (team.jumps or not errand.travelling):
            errand.expected = _most_hopeful(known, mind, index, here)
        cells[index, 0], cells[index, 1] = divmod(errand.expected, width)
    return cells


@inline
def _reach(errand: Record, near: int) -> int:
    return 0 if errand.exploring else near


@kernel
def _plan(known: Knowledge, mind: _Mind, explore: bool) -> None:
    """Give each agent a goal and a route. One that (13) has no use for explores, too."""
    delays, means = mind.delays, known.cells[FIELD, MEAN].reshape(-1)
    fill_team_delays(known, delays)
    if known.team[0].by_source:
        smooth = smoothed_mean(known)
        goals = match_sources(known, smooth, estimate_sources(known, smooth), delays, mind.stream)
    else:
        goals = match_cells(known, mind.upper, delays, mind.stream)
    for index, errand in enumerate(mind.errands):
        if not (errand.exploring and delays[index, errand.goal] >= 0):
            errand.exploring = False
            if explore or goals[index] == NOBODY:
                errand.goal, errand.exploring = _place_to_explore(known, mind, index), True
            else:
                errand.goal = goals[index]
        lay_route(known, known.agents[index], delays[index], means, errand.goal, mind.routes[index])


@kernel
def _place_to_explore(known: Knowledge, mind: _Mind, index: int) -> int:
    agent = known.agents[index]
    if mind.repaired:
        wanted = undecided_widths(known, agent)
        for other, errand in enumerate(mind.errands):
            if errand.exploring:
                clear_window(known, wanted, errand.goal, known.agents[other].radius)
    else:
        wanted = uncertified_cells(known, agent)
    return best_reachable(window_sums(known, wanted, agent.radius), mind.delays[index], mind.stream)


@inline
def _most_hopeful(known: Knowledge, mind: _Mind, index: int, here: int) -> int:
    """Of the cells near the agent's goal that it can move to now, that with the highest upper bound."""
    (height, width), goal = grid_of(known), mind.errands[index].goal
    best = goal if known.team[0].jumps else here
    for row in span(goal // width, mind.near, height):
        for col in span(goal % width, mind.near, width):
            cell = row * width + col
            in_reach = known.team[0].jumps or steps_between(here, cell, width) <= 1
            if in_reach and mind.delays[index, cell] >= 0 and mind.upper[cell] > mind.upper[best]:
                best = cell
    return best
