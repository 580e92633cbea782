"""Learned agents and the Stable-Baselines3 interface. Only training and `make_vec_env` import torch."""

from typing import TYPE_CHECKING, Any

from safe_source_env.interfaces.batch import Scenarios
from safe_source_env.support.extras import require
from safe_source_env.task.catalog import DEFAULT

if TYPE_CHECKING:
    from .vec_env import AgentVecEnv

__all__ = ["make_vec_env"]


def make_vec_env(scenario: Scenarios = DEFAULT, num_envs: int = 1, **settings: Any) -> "AgentVecEnv":
    """A Stable-Baselines3 `VecEnv` with a slot for each agent of `num_envs` teams. A list makes a mixture."""
    require("stable_baselines3", "train")
    from .vec_env import AgentVecEnv

    return AgentVecEnv(scenario, num_envs, **settings)
