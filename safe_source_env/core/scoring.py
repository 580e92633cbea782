"""Safety (2), (3), the team's value, regret (19), cost and reward."""

from ..support.arrays import Array
from .belief.cells import cell_of, safety_layer
from .jit.compiling import inline
from .jit.lanes import Lanes
from .jit.scalars import item, set_item
from .state import FIELD, NOBODY, Knowledge, World

REWARDS = ("team", "own", "marginal")
TEAM_REWARD, OWN_REWARD, MARGINAL_REWARD = range(len(REWARDS))
SCORES = ("reward", "cost", "regret", "episode_cost", "episode_regret", "intervened", "stranded")
REWARD, COST, REGRET, EPISODE_COST, EPISODE_REGRET, INTERVENED, STRANDED = range(len(SCORES))
NEAR_BEST = 0.05  # of scale: this close to a source's best value counts as being at the source
LAST_STEPS = 50  # a source is found if it is held in most of these


@inline
def is_safe(g: Lanes, b: float, c: float) -> Lanes:
    """(3), for one cell or for lanes of them. Never at a wall."""
    return b * g >= c


@inline
def value_of(phi: float, background: float) -> float:
    return phi - background if phi > background else 0.0


@inline
def slot_of(table: Array, label: int) -> int:
    """Where `label` is, or belongs, in a hash table whose size is a power of two."""
    slot = (label + (label >> 4) * 40503) & (len(table) - 1)
    while (item(table, slot).label ^ label) * (
        item(table, slot).label ^ NOBODY
    ):  # as one branch, seldom taken
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inline
def score(known: Knowledge, world: World, scores: Array) -> None:
    """Score the team where it stands. `scores` is shaped (SCORES, envs, agents)."""
    team, game, count = known.team, world.game, len(world.tallies)
    team_value = _tally_sources(known, world, scores)
    regret = value_of(game.best_value, team_value)  # two orders of summing may differ in the last digit
    game.episode_regret += regret
    for index in range(count):
        tally, earned = item(world.tallies, index), team_value / count
        if game.reward != TEAM_REWARD:
            claim = item(world.claims, tally.claim)
            share = claim.best / claim.ties if game.reward == OWN_REWARD else claim.best - claim.second
            earned = share * (tally.value == claim.best)
        _report(world, scores, REWARD, index, earned / team.scale[FIELD])
        _report(world, scores, REGRET, index, regret)
        _report(world, scores, INTERVENED, index, tally.intervened)
        _report_totals(world, scores, index)
    if team.step >= team.horizon - LAST_STEPS:
        _count_held_sources(world, NEAR_BEST * team.scale[FIELD])


@inline
def score_nothing(world: World, scores: Array) -> None:
    for index in range(len(world.tallies)):
        for row in range(len(scores)):
            _report(world, scores, row, index, 0.0)
        _report_totals(world, scores, index)


@inline
def report_stranded(known: Knowledge, world: World, scores: Array, index: int, moved: bool) -> None:
    """Has the agent no certified move for the coming step, or was it kept from making one?"""
    tally = item(world.tallies, index)
    stranded = item(known.agents, index).stranded | tally.pinned
    _report(world, scores, STRANDED, index, stranded)
    tally.stranded_steps += stranded & moved


@inline
def _report(world: World, scores: Array, row: int, index: int, value: float) -> None:
    set_item(scores, (row * scores.shape[1] + world.index) * scores.shape[2] + index, value)


@inline
def _report_totals(world: World, scores: Array, index: int) -> None:
    _report(world, scores, EPISODE_COST, index, item(world.tallies, index).episode_cost)
    _report(world, scores, EPISODE_REGRET, index, world.game.episode_regret)


@inline
def _tally_sources(known: Knowledge, world: World, scores: Array) -> float:
    """Find each source's best and second-best agent, and each agent's cost. Returns F."""
    team, claims, guard = known.team, world.claims, safety_layer(known) * known.walls.size
    for tally in world.tallies:
        claim = item(claims, tally.claim)
        claim.label, claim.best, claim.second, claim.ties = NOBODY, 0.0, 0.0, 0
    team_value = 0.0
    for index in range(len(world.tallies)):
        agent, tally = item(known.agents, index), item(world.tallies, index)
        cell = cell_of(known, agent)
        safe = is_safe(item(world.fields, guard + cell), agent.b, team.c)
        _report(world, scores, COST, index, 1.0 - safe)
        tally.episode_cost += 1.0 - safe
        tally.value = value = safe * value_of(item(world.fields, cell), team.background)

        label = item(world.labels, cell)
        tally.claim = slot = slot_of(claims, label)
        claim = item(claims, slot)
        gain, lesser = value_of(value, claim.best), value if value < claim.best else claim.best
        claim.label, claim.second = label, lesser if lesser > claim.second else claim.second
        claim.ties = claim.ties * (value <= claim.best) + (value >= claim.best)
        claim.best, team_value = value if value > claim.best else claim.best, team_value + gain
    return team_value


@inline
def _count_held_sources(world: World, tolerance: float) -> None:
    for best in world.best:
        if best.cell != NOBODY:
            claim = world.claims[slot_of(world.claims, best.label)]
            best.steps_held += (claim.best > 0) & (claim.best >= best.value - tolerance)
