"""One step of a range of environments: move, score, read, update, observe."""

import functools

from ..support.arrays import Array
from .compiling import Entry
from .lookahead import fetch_plane, fetch_regions, fetch_truth
from .moves import action_count, move
from .observation import observe_team
from .scoring import report_totals, score
from .sensing import sense
from .state import (
    AT_LEAST,
    AT_MOST,
    COST,
    INTERVENED,
    LOCAL,
    MEAN,
    REGRET,
    REWARD,
    UNREAD,
    WEIGHT,
    Knowledge,
    World,
    knowledge_of,
    world_of,
)
from .summaries import finish_step

BAD_ACTION = -1
UNOBSERVED = -1  # in place of a kind of observation, for policies that read the view


@functools.partial(Entry, allocates=False)
def advance(
    knowledge: Knowledge,
    worlds: World,
    actions: Array,
    kind: int,
    observations: Array,
    masks: Array,
    scores: Array,
    first: int,
    last: int,
) -> int:
    """Step environments `first` to `last`, and return how many have reached their horizon.

    A new level ignores its actions and takes its first readings. With no actions, the others are only
    observed. If any action of the whole batch is out of range, nothing changes and BAD_ACTION is returned.
    """
    limit = action_count(knowledge_of(knowledge, 0))
    out_of_range = 0
    for action in actions.reshape(actions.size):
        out_of_range += (action < 0) | (action >= limit)
    if out_of_range:
        return BAD_ACTION

    for env in range(first, last):
        known, shield = knowledge_of(knowledge, env), worlds.game[env, 0].shield
        moving = known.team[0].step != UNREAD and actions.size > 0
        for index, agent in enumerate(known.agents):
            scores[INTERVENED, env, index] = moving and move(known, agent, actions[env, index], shield)

    ended = 0
    for env in range(first, last):
        known, world = knowledge_of(knowledge, env), world_of(worlds, env)
        team, more = known.team[0], env + 1 < last
        moving = team.step != UNREAD and actions.size > 0
        # The hints are spread out, since a processor follows only so many at once.
        ahead, world_ahead = knowledge_of(knowledge, env + more), world_of(worlds, env + more)
        if more:
            fetch_truth(ahead.agents, world_ahead.fields, world_ahead.labels)
            fetch_plane(ahead, MEAN)
        if moving:
            score(known, world, scores, env)
        else:
            for index in range(len(known.agents)):
                scores[REWARD, env, index] = scores[COST, env, index] = scores[REGRET, env, index] = 0.0
        report_totals(world, scores, env)
        if more:
            fetch_plane(ahead, WEIGHT)
        if moving or team.step == UNREAD:
            sense(known, world)
            if more:
                fetch_plane(ahead, AT_LEAST)
            finish_step(known)
        if more:
            fetch_plane(ahead, AT_MOST)
        if more and kind == LOCAL:
            fetch_regions(ahead)
        if kind != UNOBSERVED:
            observe_team(known, kind, observations[env], masks[env])
        ended += team.step >= team.horizon
    return ended
