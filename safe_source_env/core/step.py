"""One step of a range of environments. Each named phase is the variant that the scenario's part chose."""

from ..support.arrays import Array, record
from .belief.summaries import summarise
from .jit.calls import ADDRESS, call
from .jit.compiling import inline, phase
from .jit.scalars import item
from .lookahead import PHASE, fetch_surroundings, run
from .scoring import report_stranded, score, score_nothing
from .state import UNREAD, Knowledge, World

BAD_ACTION = -1
HINTED = ("read", "learn", "mask", "observe")
_OTHERS = ("advance_frame", "move", "age", "find_refuges", "survey")
PHASES = record(*((name, PHASE) for name in HINTED), *((name, ADDRESS) for name in _OTHERS))


@inline
def _act(known: Knowledge, world: World, actions: Array) -> None:
    call(world.phases.advance_frame, known, world)
    call(world.phases.move, known, world, actions)


@inline
def _sense(known: Knowledge, world: World) -> None:
    run(world.phases.read, known, world)
    run(world.phases.learn, known)
    known.team.step += 1
    summarise(known)
    call(world.phases.age, known)
    call(world.phases.find_refuges, known)


@inline
def _observe(known: Knowledge, world: World, observations: Array, masks: Array) -> None:
    run(world.phases.mask, known, masks)
    run(world.phases.observe, known, observations)


@phase
def advance(
    knowledge: Knowledge,
    worlds: World,
    actions: Array,
    outputs: tuple[Array, Array, Array],
    first: int,
    last: int,
) -> int:
    """Step a range of environments, and return how many have reached their horizon.

    A new level ignores its actions and takes its first readings. With no actions, the others only observe.
    If any action of the whole batch is out of range, nothing changes and BAD_ACTION is returned.
    """
    if _any_out_of_range(actions, knowledge.team.actions):
        return BAD_ACTION
    (observations, masks, scores), ended = outputs, 0
    for env in range(first, last):  # all move first, so that the hints know where they stand
        if _acts(knowledge[env], actions):
            _act(knowledge[env], worlds[env], actions[env])
    for env in range(first, last):
        known, world, acts = knowledge[env], worlds[env], _acts(knowledge[env], actions)
        fetch_surroundings(known, world, observations)
        if acts:
            score(known, world, scores)
        else:
            score_nothing(world, scores)
        if len(actions) or known.team.step == UNREAD:
            _sense(known, world)
        report_stranded(known, world, scores, acts)
        _observe(known, world, observations[env], masks[env])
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
