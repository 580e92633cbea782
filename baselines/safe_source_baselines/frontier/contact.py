"""Who is in touch, and where each silent teammate should be found.

Under radio each agent runs its own copy of the policy, and plans for those that it hears. A teammate's *post*
is the home that it had in their last plan together, or else the place where it was last heard of.
"""

import math

import numpy as np

from safe_source_env.kernels import (
    NOBODY,
    Array,
    Knowledge,
    Record,
    agents_of,
    cell_of,
    grid_of,
    inline,
    last_heard,
    record,
    team_of,
)

from ..planning.owning import in_touch
from ..planning.routes import steps_between

_CREDIBLE = 0.02  # the least `presence` at which a teammate may still be at its post
_POST_SLACK = 2.0  # cells by which a teammate may stand off its source's summit
_PACE = 1.5  # steps that a teammate is allowed for each cell of its way
_TEAMMATE = record(
    ("heard", "i8"),  # the step of the latest word of it
    ("post", "i8"),
    ("agreed", "?"),  # the post comes from a plan, and not from a sighting
    ("errand", "i8"),  # where it was going to look, or NOBODY
    ("due", "i8"),  # the step by which it should be at its post
    ("summit", "i8"),  # of the source that it is taken to hold, or NOBODY
    ("presence", "f8"),  # the chance that it would have gone unheard so far, if it were there
)


def unheard_teammates(starts: Array) -> Array:
    """Each will look round its start, which is a flat cell."""
    teammates = np.zeros(len(starts), _TEAMMATE)
    teammates["post"] = teammates["errand"] = starts
    teammates["heard"], teammates["summit"], teammates["presence"] = -1, NOBODY, 1.0
    return teammates


@inline
def silent_share(known: Knowledge) -> float:
    """Of the owner's teammates."""
    count, silent = len(agents_of(known)), 0
    for index in range(count):
        silent += not in_touch(known, index)
    return silent / max(count - 1, 1)


@inline
def may_be_at_post(teammate: Record) -> bool:
    return bool(teammate.presence >= _CREDIBLE)


@inline
def earshot_of(known: Knowledge) -> float:
    """From this near a summit, whoever holds it is in range."""
    rows, cols = grid_of(known)
    return float(min(max(team_of(known).radio_range - _POST_SLACK, 0.0), rows + cols))


@inline
def distance_between(one: int, other: int, cols: int) -> float:
    return math.hypot(one // cols - other // cols, one % cols - other % cols)


@inline
def longest_absence(known: Knowledge, teammates: Array) -> int:
    """The most steps for which any teammate that is in touch now has been silent."""
    longest = 0
    for index, teammate in enumerate(teammates):
        if in_touch(known, index):
            longest = max(longest, team_of(known).step - 1 - teammate.heard)
    return longest


@inline
def note_word(known: Knowledge, teammates: Array) -> bool:
    """Take in what is heard of each teammate, and its silence. Returns whether a post has changed."""
    team, changed = team_of(known), False
    for index, teammate in enumerate(teammates):
        agent = agents_of(known)[index]
        heard = last_heard(known, agent)
        if in_touch(known, index):
            teammate.presence = 1.0
        elif heard > max(teammate.heard, teammate.due):  # passed on by a third, and later than the plan
            teammate.post, teammate.agreed, teammate.errand = cell_of(known, agent), False, NOBODY
            teammate.presence, changed = 1.0, True
        elif team.step >= teammate.due and _is_in_earshot(known, teammate.summit):
            teammate.presence *= team.radio_loss
            changed |= not may_be_at_post(teammate)
        teammate.heard = heard
    return changed


@inline
def _is_in_earshot(known: Knowledge, summit: int) -> bool:
    for index, agent in enumerate(agents_of(known)):
        listens = summit != NOBODY and in_touch(known, index)
        if listens and distance_between(summit, cell_of(known, agent), grid_of(known)[1]) <= earshot_of(
            known
        ):
            return True
    return False


@inline
def note_plan(known: Knowledge, teammate: Record, here: int, home: int, goal: int) -> None:
    """Remember what a teammate means to do, in case this plan is the last that they make together."""
    teammate.post, teammate.agreed = (here, False) if home == NOBODY else (home, True)
    turn, cols = here if goal == NOBODY else goal, grid_of(known)[1]
    steps = steps_between(here, turn, cols) + steps_between(turn, teammate.post, cols)
    teammate.errand, teammate.summit, teammate.due = goal, home, team_of(known).step + int(_PACE * steps)
