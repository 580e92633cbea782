"""SafeSearch, Algorithm 1 of Ji, Zhu and Du (2024)."""

import itertools
from collections.abc import Iterable
from typing import ClassVar, NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Entry,
    Knowledge,
    Record,
    agents_of,
    cell_of,
    fill_bound,
    grid_of,
    inline,
    is_certified,
    kernel,
    mean_at,
    record,
    span,
    team_of,
)
from safe_source_env.support import checks
from safe_source_env.team.estimates import estimate_sources, evidence_of

from .planning.episodic import Episodic
from .planning.exploring import best_reachable, leave_to, lessons_of, uncertified_cells, undecided_widths
from .planning.matching import match_cells, match_sources
from .planning.probing import Probing, hopes_of, landscape_of, probing_for
from .planning.routes import (
    UNREACHABLE,
    can_follow,
    is_silent,
    lay_route,
    new_stream,
    steps_between,
    team_maps,
)
from .planning.staleness import (
    Ageing,
    TunedForDrift,
    ageing_for,
    fill_usable_delays,
    renewal_times,
    with_ways_out,
)

REPLAN_STEPS = 5  # walkers plan at least this often, and whenever one arrives

_ERRAND = record(
    ("goal", "i8"),
    ("claim", "i8"),  # the cell that the search step last gave it
    ("expected", "i8"),  # where it was last sent; a real robot may not get there
    ("exploring", "?"),
    ("travelling", "?"),
)


class _Plans(NamedTuple):
    errands: Array  # (agents,) _ERRAND
    routes: Array  # (agents, H * W) the cell after each cell on the way to the goal
    delays: Array  # (agents, H * W) as of the last plan
    upper: Array  # (H * W,) scratch
    stream: Array
    repaired: bool  # explore as SafeSearchPlus does, not as the paper prints it
    near: int  # how far from its estimated source an agent follows the upper bound
    ageing: Ageing | None
    probing: Probing | None


class Memory(NamedTuple):
    explorers: dict[int, int]  # by decision, how many agents the timetable sends exploring
    plans: _Plans


def exploration_times(rho: float, horizon: int, bout: int = 1) -> set[int]:
    """The decisions at which the team explores, up to the horizon: the paper's Γ = {⌊t^ρ⌋} (Remark 4).

    Each lasts for `bout` decisions.
    """
    if rho <= 1:
        return set(range(1, horizon + 1))
    times = (int(t ** min(rho, 64) * (1 + 1e-14)) for t in itertools.count(1))  # 32**2.4 rounds below 4096
    firsts = [*itertools.takewhile(lambda time: time <= horizon, times), horizon + 1]
    return {
        time for first, later in itertools.pairwise(firsts) for time in range(first, min(first + bout, later))
    }


class SafeSearch(TunedForDrift, Episodic[Memory]):
    """Takes the certified cells with the highest upper bounds (13), and explores on a timetable (17).

    It explores at the decisions in `gamma`, counted from 0; by default at a `bout` of decisions from each
    ⌊t^rho⌋. Where the objective counts sources, it assigns agents to distinct peaks of the smoothed mean, and
    each takes the highest upper bound within `near` cells of its peak. Walkers travel on certified cells, and
    finish a walk to an exploration target before they search again. Unset parameters take their tuned values.

    Where something drifts, the `scouts` agents with the lowest goals also explore every `period` steps,
    `stale` ground counts as unknown, and each agent keeps a way out with a `reserve`.

    With a point sensor it explores where a reading would prove the most cells for each step of the way. An
    agent spends up to `patience` readings on one cell to prove others.
    """

    name: ClassVar[str] = "safesearch"
    repaired: ClassVar[bool] = False
    keeps_certified = True

    def __init__(
        self,
        rho: float | None = None,
        gamma: Iterable[int] | None = None,
        near: int | None = None,
        *,
        period: int | None = None,
        scouts: int | None = None,
        stale: float | None = None,
        reserve: float | None = None,
        bout: int | None = None,
        patience: int | None = None,
    ) -> None:
        if rho is not None and gamma is not None:
            raise ValueError("give rho or gamma, not both")
        if bout is not None and gamma is not None:
            raise ValueError("gamma lists every decision at which to explore, so give no bout with it")
        self.rho = None if rho is None else checks.positive("rho", rho)
        self.gamma = None if gamma is None else {checks.integer("each time in gamma", k, 0) for k in gamma}
        self.near = None if near is None else checks.integer("near", near, 0, checks.MAX_RADIUS)
        self.scouts = None if scouts is None else checks.integer("scouts", scouts, 1)
        if rho is not None and bout is None:  # a tuned bout suits only the tuned rho
            bout = 1
        self.bout = None if bout is None else checks.integer("bout", bout, 1)
        self.patience = None if patience is None else checks.integer("patience", patience, 1)
        super().__init__(period, stale, reserve)

    def start(self, view: View, rng: np.random.Generator) -> Memory:
        rules, tuned = view.rules, self.parameters(view.rules)
        rho, near = tuned["rho"], tuned["near"]
        errands, (routes, delays) = np.zeros(rules.num_agents, _ERRAND), team_maps(rules, 2)
        errands["expected"] = errands["claim"] = NOBODY
        upper, probing = np.empty(rules.walls.size), probing_for(rules, tuned)
        near = near if rules.objective == "sources" else 0
        bout = self.bout or tuned.get("bout", 1)
        times = exploration_times(rho, rules.horizon, bout) if self.gamma is None else self.gamma
        scouting = dict.fromkeys(renewal_times(rules, tuned), tuned.get("scouts", 0))
        ageing = ageing_for(rules, tuned)
        return Memory(
            scouting | dict.fromkeys(times, rules.num_agents),
            _Plans(errands, routes, delays, upper, new_stream(rng), self.repaired, near, ageing, probing),
        )

    def choose(self, view: View, memory: Memory) -> Array:
        cells = _decide(view.knowledge, memory.plans, memory.explorers.get(view.step, 0))
        return with_ways_out(view, cells, memory.plans.ageing)


@Entry
def _decide(known: Knowledge, plans: _Plans, explorers: int) -> Array:
    team, cols = team_of(known), grid_of(known)[1]
    replan = explorers > 0 or team.jumps or team.step % REPLAN_STEPS == 0
    for index, errand in enumerate(plans.errands):
        if not is_silent(known, index):
            replan |= _needs_plan(known, plans, errand, index)
    fill_bound(known, FIELD, 1.0, plans.upper)
    if replan:
        _plan(known, plans, explorers)

    cells = np.empty((len(plans.errands), 2), np.int64)
    for index, errand in enumerate(plans.errands):
        agent = agents_of(known)[index]
        here, reach = cell_of(known, agent), _reach(errand, plans.near)
        if is_silent(known, index):
            errand.expected = NOBODY
            cells[index, 0], cells[index, 1] = agent.row, agent.col
            continue
        errand.travelling = steps_between(here, errand.goal, cols) > reach or errand.exploring
        errand.expected = plans.routes[index, here]
        if reach > 0 and (team.jumps or not errand.travelling):
            errand.expected = _next_near_goal(known, agent, plans, index, plans.probing)
        cells[index, 0], cells[index, 1] = divmod(errand.expected, cols)
    return cells


@inline
def _needs_plan(known: Knowledge, plans: _Plans, errand: Record, index: int) -> bool:
    """Has the agent arrived, met a closed way, or gone astray? Ends an exploring errand that is over."""
    agent, owner = agents_of(known)[index], team_of(known).owner
    here = cell_of(known, agent)
    if here != errand.expected and owner not in (NOBODY, index):  # it follows a plan of its own
        errand.exploring, plans.routes[index, here] = False, here
        return bool(errand.expected == NOBODY)  # it was silent, and brings news
    left = steps_between(here, errand.goal, grid_of(known)[1])
    arrived = errand.travelling and left <= _reach(errand, plans.near)
    errand.exploring &= not arrived
    blocked = errand.travelling and not can_follow(known, agent, plans.routes[index])
    at_edge = agent.radius == 0 and not errand.travelling and left == plans.near
    outclimbed = at_edge and mean_at(known, FIELD, here) > mean_at(known, FIELD, errand.goal)
    return bool(arrived or blocked or outclimbed or here != errand.expected)


@inline
def _reach(errand: Record, near: int) -> int:
    return 0 if errand.exploring else near


@kernel
def _plan(known: Knowledge, plans: _Plans, explorers: int) -> None:
    """Give each agent a goal and a route. One that the search step (13) leaves without a goal explores."""
    delays, field = plans.delays, evidence_of(known, FIELD)
    for index, agent in enumerate(agents_of(known)):
        if is_silent(known, index):
            _keep_claim(plans.errands[index], delays[index])
        else:
            fill_usable_delays(known, agent, plans.ageing, delays[index])
    if team_of(known).by_source:
        smooth = landscape_of(known, field, plans.probing)
        goals = match_sources(known, smooth, estimate_sources(known, smooth), delays, plans.stream)
    else:
        goals = match_cells(known, plans.upper, delays, plans.stream)
    for index, errand in enumerate(plans.errands):
        if is_silent(known, index):
            continue
        errand.claim = goals[index]
        if not (errand.exploring and delays[index, errand.goal] >= 0):
            errand.exploring = False
            if goals[index] == NOBODY or _rank(field.means, goals, index) < explorers:
                errand.goal, errand.exploring = _place_to_explore(known, plans, index), True
            else:
                errand.goal = goals[index]
        lay_route(
            known, agents_of(known)[index], delays[index], field.means, errand.goal, plans.routes[index]
        )


@inline
def _keep_claim(errand: Record, delays: Array) -> None:
    """A silent teammate cannot be sent anywhere, so it is matched to its last claim or to nothing."""
    for cell in range(len(delays)):
        delays[cell] = 0 if cell == errand.claim else UNREACHABLE


@inline
def _rank(means: Array, goals: Array, index: int) -> int:
    """How many agents have a lower goal than this one, or none."""
    rank = 0
    for goal in goals:
        rank += goal == NOBODY or means[goal] < means[goals[index]]
    return rank


@kernel
def _place_to_explore(known: Knowledge, plans: _Plans, index: int) -> int:
    agent = agents_of(known)[index]
    if plans.repaired:
        wanted = undecided_widths(known, agent, plans.ageing)
        for other, errand in enumerate(plans.errands):
            if errand.exploring:
                leave_to(known, agents_of(known)[other], errand.goal, wanted)
    else:
        wanted = uncertified_cells(known, agent, plans.ageing)
    lessons, delays = lessons_of(known, agent, wanted, plans.probing), plans.delays[index]
    if agent.radius == 0:  # it learns little from one place, so the way there counts
        for cell, delay in enumerate(delays):
            lessons[cell] /= 1 + max(delay, 0)
    return best_reachable(lessons, delays, plans.stream)


@kernel
def _next_near_goal(
    known: Knowledge, agent: Record, plans: _Plans, index: int, probing: Probing | None
) -> int:
    """The next cell of an agent that has reached its source."""
    if probing is not None:  # noqa: SIM102, so that Numba prunes the branch
        if agent.radius == 0:
            errand, delays = plans.errands[index], plans.delays[index]
            fill_usable_delays(known, agent, plans.ageing, delays)
            hopes = hopes_of(known, agent, plans.upper, delays, errand.goal, plans.near, probing.patience)
            cell = _first_step(known, agent, delays, hopes, best_reachable(hopes, delays, plans.stream))
            if steps_between(cell, errand.goal, grid_of(known)[1]) <= plans.near:  # no route leads back
                return cell
    return _most_hopeful(known, agent, plans, index)


@kernel
def _first_step(known: Knowledge, agent: Record, delays: Array, worth: Array, goal: int) -> int:
    route = np.empty(len(delays), np.int32)
    lay_route(known, agent, delays, worth, goal, route)
    return int(route[cell_of(known, agent)])


@inline
def _most_hopeful(known: Knowledge, agent: Record, plans: _Plans, index: int) -> int:
    """Of the cells near the agent's goal that it can move to now, that with the highest upper bound."""
    (rows, cols), here, goal = grid_of(known), cell_of(known, agent), plans.errands[index].goal
    best = goal if team_of(known).jumps else here
    for row in span(goal // cols, plans.near, rows):
        for col in span(goal % cols, plans.near, cols):
            cell = row * cols + col
            in_reach = team_of(known).jumps or steps_between(here, cell, cols) <= 1
            better = plans.delays[index, cell] >= 0 and plans.upper[cell] > plans.upper[best]
            if in_reach and better and is_certified(known, agent, cell):
                best = cell
    return best
