"""The action space, the move, the mask and the shield."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ...support.arrays import Array
from ..state import Knowledge
from . import gliding, jumping, walking


class Motion(NamedTuple):
    action_count: Callable[[tuple[int, int]], int]  # on a grid of this shape: the length of a mask
    code_count: Callable[[tuple[int, int]], int]  # and how many actions the kernels take
    aim: Callable[[Knowledge, Array, Array], None]  # from actions to the cells that they aim at
    find_actions: Callable[[Knowledge, Array, Array], int]  # and back; returns an agent that has none
    move: Callable[..., None]
    mask: Callable[[Knowledge, Array, int, int], None]  # like `move`, for a range of agents


def _nine(shape: tuple[int, int]) -> int:
    return walking.WALK_ACTIONS


MOTIONS = {
    "walk": Motion(_nine, _nine, walking.aim, walking.find_actions, walking.move, walking.mask),
    "jump": Motion(math.prod, math.prod, jumping.aim, jumping.find_actions, jumping.move, jumping.mask),
    "glide": Motion(
        _nine, lambda _: gliding.CODES, gliding.aim, gliding.find_actions, gliding.move, walking.mask
    ),
}
