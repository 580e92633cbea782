"""Safety (2), (3), the team's value, regret (19), cost and reward."""

from ..support.arrays import Array
from .compiling import inline
from .lanes import Lanes
from .state import (
    COST,
    EPISODE_COST,
    EPISODE_REGRET,
    FIELD,
    NOBODY,
    OWN_REWARD,
    REGRET,
    REWARD,
    TEAM_REWARD,
    Knowledge,
    World,
)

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
def place_of(table: Array, label: int) -> int:
    """Where `label` is, or belongs, in a hash table whose size is a power of two."""
    place = (label * 40503 >> 4) & (len(table) - 1)
    while table[place].label != label and table[place].label != NOBODY:
        place = (place + 1) & (len(table) - 1)
    return place


@inline
def score(known: Knowledge, world: World, scores: Array, env: int) -> None:
    """Score the team where it stands, into `scores[:, env]`."""
    team, game = known.team[0], world.game[0]
    team_value = _tally_sources(known, world, scores[COST, env])
    regret = max(game.best_value - team_value, 0.0)  # two orders of summing may differ in the last digit
    game.episode_regret += regret
    for index, player in enumerate(world.players):
        claim = world.claims[player.claim]
        leads = player.value == claim.best
        if game.reward == TEAM_REWARD:
            earned = team_value / len(world.players)
        elif game.reward == OWN_REWARD:
            earned = claim.best / claim.ties if leads else 0.0
        else:
            earned = claim.best - claim.second if leads else 0.0
        scores[REWARD, env, index] = earned / team.scale[FIELD]
        scores[REGRET, env, index] = regret
    if team.step >= team.horizon - LAST_STEPS:
        _count_held_sources(world, NEAR_BEST * team.scale[FIELD])


@inline
def report_totals(world: World, scores: Array, env: int) -> None:
    for index, player in enumerate(world.players):
        scores[EPISODE_COST, env, index] = player.episode_cost
        scores[EPISODE_REGRET, env, index] = world.game[0].episode_regret


@inline
def _tally_sources(known: Knowledge, world: World, costs: Array) -> float:
    """Find each source's best and second-best agent, and each agent's cost. Returns F."""
    team, claims = known.team[0], world.claims
    for player in world.players:
        claims[player.claim].label = NOBODY
    team_value = 0.0
    for index, player in enumerate(world.players):
        agent = known.agents[index]
        safe = is_safe(world.fields[len(world.fields) - 1, agent.row, agent.col], agent.b, team.c)
        costs[index] = 1.0 - safe
        player.episode_cost += costs[index]
        player.value = safe * value_of(world.fields[FIELD, agent.row, agent.col], team.background)

        label = world.labels[agent.row, agent.col]
        player.claim = place_of(claims, label)
        claim = claims[player.claim]
        if claim.label == NOBODY:
            claim.label, claim.best, claim.second, claim.ties = label, 0.0, 0.0, 0
        claim.second = max(claim.second, min(claim.best, player.value))
        claim.ties = 1 if player.value > claim.best else claim.ties + (player.value == claim.best)
        team_value += max(player.value - claim.best, 0.0)
        claim.best = max(claim.best, player.value)
    return team_value


@inline
def _count_held_sources(world: World, tolerance: float) -> None:
    for player in world.players:
        if player.best_cell != NOBODY:
            claim = world.claims[place_of(world.claims, player.best_label)]
            held = claim.label != NOBODY and claim.best > 0 and claim.best >= player.best_value - tolerance
            player.steps_held += held
