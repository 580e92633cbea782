"""The environment's observations, from a view; and the constants that say what their numbers mean."""

import numpy as np

from ..core.motion import MOTIONS
from ..core.observer import OBSERVERS, observer_of
from ..core.observer.local import FAR, PARTS
from ..core.observer.window import CONTRAST, HIGHEST, RADIUS, SIDE
from ..support.arrays import Array
from ..support.checks import choice
from .view import View

__all__ = ["CONTRAST", "FAR", "HIGHEST", "PARTS", "RADIUS", "SIDE", "masks_of", "observe"]


def observe(view: View, observation: str | None = None) -> Array:
    """The observations that an environment would give for this view, one row an agent."""
    rules = view.rules
    observer = observer_of(choice("observation", observation or rules.observation, OBSERVERS), rules.moves)
    observations = np.empty((rules.num_agents, *observer.shape(rules.shape)), np.float32)
    observer.observe(view.knowledge, observations.reshape(rules.num_agents, -1), 0, rules.num_agents)
    return observations


def masks_of(view: View) -> Array:
    """The action masks, one row an agent."""
    motion = MOTIONS[view.rules.moves]
    masks = np.empty((view.rules.num_agents, motion.action_count(view.rules.shape)), np.int8)
    motion.mask(view.knowledge, masks, 0, len(masks))
    return masks
