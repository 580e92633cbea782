"""One belief, which hears every reading at once. It is the team's own `Knowledge`."""

from ...support.arrays import Array
from ..belief.summaries import summarise
from ..jit.calls import call
from ..jit.compiling import inline, phase
from ..lookahead import fetch_regions, run
from ..scoring import report_stranded
from ..state import Knowledge, World
from ..step import Outputs, advance_with


@phase
def advance(
    knowledge: Knowledge, worlds: World, actions: Array, outputs: Outputs, first: int, last: int
) -> int:
    return advance_with(_move, _learn, _observe, knowledge, knowledge, worlds, actions, outputs, first, last)


@inline
def _move(beliefs: Knowledge, known: Knowledge, world: World, actions: Array) -> None:
    call(world.phases.note_places, known, world)
    call(world.phases.move, known, world, actions, 0, len(known.agents))
    call(world.phases.hold_back, known, world)


@inline
def _learn(beliefs: Knowledge, known: Knowledge, world: World) -> None:
    run(world.phases.learn, known)
    known.team.step += 1
    call(world.phases.spread, known)
    summarise(known)
    call(world.phases.age, known)
    call(world.phases.find_refuges, known)


@inline
def _observe(beliefs: Knowledge, known: Knowledge, world: World, outputs: Outputs, moved: bool) -> None:
    (observations, masks, scores), count = outputs, len(known.agents)
    if known.team.has_next:
        fetch_regions(known[known.index + 1], observations, 0, count)
    for index in range(count):
        report_stranded(known, world, scores, index, moved)
    run(world.phases.mask, known, masks[known.index], 0, count)
    run(world.phases.observe, known, observations[known.index], 0, count)
