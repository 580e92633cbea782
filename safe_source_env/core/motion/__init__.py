"""The action space, the move, the mask and the shield."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...support.arrays import Array
from ..state import Knowledge
from . import jumping, walking


class Motion(NamedTuple):
    action_count: Callable[[tuple[int, int]], int]  # on a grid of this shape
    aim: Callable[[Knowledge, Array, Array], None]  # from actions to the cells that they aim at
    find_actions: Callable[[Knowledge, Array, Array], int]  # and back; returns an agent that has none
    move: Callable[..., None]
    mask: Callable[[Knowledge, Array, int, int], None]  # like `move`, for a range of agents


MOTIONS = {
    "walk": Motion(
        lambda _: walking.WALK_ACTIONS, walking.aim, walking.find_actions, walking.move, walking.mask
    ),
    "jump": Motion(math.prod, jumping.aim, jumping.find_actions, jumping.move, jumping.mask),
}
