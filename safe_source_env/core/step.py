"""One step of a range of environments. Each named phase is the variant that the scenario's part chose."""

from collections.abc import Callable

from ..support.arrays import Array, record
from .jit.calls import ADDRESS, call
from .jit.compiling import inline
from .jit.scalars import item
from .lookahead import PHASE, fetch_truth, run
from .scoring import score, score_nothing
from .state import UNREAD, Knowledge, World

BAD_ACTION = -1
HINTED = ("read", "learn", "mask", "observe")
_OTHERS = (
    "advance_frame",
    "note_places",
    "move",
    "hold_back",
    "spread",
    "age",
    "find_refuges",
    "survey",
    "breaks_rules",
)
PHASES = record(*((name, PHASE) for name in HINTED), *((name, ADDRESS) for name in _OTHERS))

Outputs = tuple[Array, Array, Array]  # observations, masks (envs, agents, …) and (SCORES, envs, agents)


@inline
def advance_with(
    move: Callable[[Knowledge, Knowledge, World, Array], None],
    learn: Callable[[Knowledge, Knowledge, World], None],
    observe: Callable[[Knowledge, Knowledge, World, Outputs, bool], None],
    beliefs: Knowledge,
    knowledge: Knowledge,
    worlds: World,
    actions: Array,
    outputs: Outputs,
    first: int,
    last: int,
) -> int:
    """Step a range of environments, and return how many have reached their horizon.

    The three functions are those of a variant of links/, and take a team's phases to its `beliefs`.
    A new level ignores its actions and takes its first readings. With no actions, the others only observe.
    If any action of the whole batch is out of range, nothing changes and BAD_ACTION is returned.
    """
    if _any_out_of_range(actions, knowledge.team.actions):
        return BAD_ACTION
    scores, ended = outputs[2], 0
    for env in range(first, last):  # all move first, so that the hints know where they stand
        if _acts(knowledge[env], actions):
            call(worlds.phases.advance_frame, knowledge[env], worlds[env])
            move(beliefs, knowledge[env], worlds[env], actions[env])
    for env in range(first, last):
        known, world, acts = knowledge[env], worlds[env], _acts(knowledge[env], actions)
        if known.team.has_next:
            fetch_truth(knowledge[env + 1], worlds[env + 1])
        if acts:
            score(known, world, scores)
        else:
            score_nothing(world, scores)
        if len(actions) or known.team.step == UNREAD:
            run(world.phases.read, known, world)
            learn(beliefs, known, world)
        observe(beliefs, known, world, outputs, acts)
        ended += known.team.step >= known.team.horizon
    return ended


@inline
def _acts(known: Knowledge, actions: Array) -> bool:
    return len(actions) > 0 and known.team.step != UNREAD


@inline
def _any_out_of_range(actions: Array, count: int) -> bool:
    wrong = 0
    for index in range(actions.size):
        wrong += (item(actions, index) < 0) | (item(actions, index) >= count)
    return wrong > 0
