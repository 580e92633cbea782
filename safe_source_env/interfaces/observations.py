"""The observations of one agent, and of a team under one controller."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ..simulation.stepping import Stepper
from ..support.arrays import Array

Observation = Any  # an array; or with `mask_in_observation`, a dict of two


def with_mask(observation: Any, mask: Any) -> dict[str, Any]:
    """Under the names that Tianshou, AgileRL and RLlib look for."""
    return {"observation": observation, "action_mask": mask}


def each_with_mask(observations: Array, masks: Array) -> list[dict[str, Array]]:
    return list(map(with_mask, observations, masks.copy()))


def observation_space(engine: Stepper, *, team: bool = False) -> spaces.Space[Observation]:
    """A team's observations are joined along their first axis, and its masks lie end to end."""
    (first, *rest), agents = engine.observation_shape, engine.scenario.num_agents if team else 1
    space = spaces.Box(0.0 if rest else -1.0, 1.0, (first * agents, *rest), np.float32)
    if not engine.scenario.mask_in_observation:
        return space
    return spaces.Dict(with_mask(space, spaces.Box(0, 1, (engine.action_count * agents,), np.int8)))
