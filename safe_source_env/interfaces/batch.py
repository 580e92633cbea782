"""Many environments as plain arrays: the fastest interface."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.scoring import REWARD
from ..simulation.engine import Engine
from ..support.arrays import Array
from ..support.checks import is_sequence
from ..task.catalog import DEFAULT, get_scenario
from ..task.scenario import Scenario
from ..task.seeds import batch_seeds
from .base import BatchShell
from .infos import agent_info
from .observations import Observation, observation_space, with_mask
from .settings import noise_seeds_in


class BatchEnv(BatchShell):
    """Arrays are shaped (envs, agents, …), and new on every call.

    The step that ends the episodes also starts new ones. It returns their first observations and masks,
    with the rewards and scores of the step just taken; `final_observations` and `final_states` hold the old
    episodes' last. Large batches use several cores, unless `threads` says how many.
    """

    def __init__(
        self,
        scenario: str | Scenario = DEFAULT,
        num_envs: int = 1,
        *,
        threads: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._attach(Engine(get_scenario(scenario, **settings), num_envs, threads, trains=True), render_mode)
        self.single_observation_space = observation_space(self.engine)
        self.single_action_space = self.engine.controls.space()
        self.action_space = self.engine.controls.space(*self.engine.team_shape)
        self.final_observations: Observation = None
        self.scores = np.zeros((0, 0, 0))  # the latest rewards and infos, shaped (SCORES, envs, agents)
        self._shape = (*self.engine.team_shape, *self.engine.observation_shape)
        self._shows_masks = self.scenario.mask_in_observation

    def seed(self, seed: int) -> None:
        """Make the next unseeded resets repeatable. Unlike `reset(seed)`, it never leaves `levels`."""
        self.engine.follow(batch_seeds(seed, self.num_envs))

    def reset(
        self, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Array]]:
        """Start new episodes. A list gives each environment's level.

        One seed gives the first environment that level and the others unrelated ones.
        """
        noise_seeds = noise_seeds_in(options, self.num_envs)
        if seed is not None and not is_sequence(seed):
            self.seed(seed)
            seed = [seed, *[None] * (self.num_envs - 1)]
        observations, masks, self.scores = self.engine.reset(
            None if seed is None else list(seed), None, noise_seeds
        )
        if self.render_mode:
            self._follow()
        return self._shaped(observations, masks), agent_info(masks, self.scores)

    def step(self, actions: ArrayLike) -> tuple[Observation, Array, Array, Array, dict[str, Array]]:
        engine = self.engine
        observations, masks, scores = engine.advance(engine.check_actions(actions, engine.team_shape))
        self.scores = scores
        terminated, truncated = np.zeros(engine.team_shape, bool), np.zeros(engine.team_shape, bool)
        if engine.ended:
            truncated[:], self.final_observations = True, self._shaped(observations, masks)
            self.final_states = self.states()
            observations, masks, _ = engine.reset()
        if self.render_mode:
            self._follow()
        return (
            self._shaped(observations, masks),
            scores[REWARD],
            terminated,
            truncated,
            agent_info(masks, scores),
        )

    def _shaped(self, observations: Array, masks: Array) -> Observation:
        shaped = observations.reshape(self._shape)
        return with_mask(shaped, masks.copy()) if self._shows_masks else shaped

    def actions_for(self, cells: ArrayLike, index: int = 0) -> Array:
        """The actions that take the agents of one environment to `cells`, shaped (agents, 2)."""
        return self._actions_for(cells, index)

    def render(self, index: int = 0) -> Any:
        return self._draw(index)


def batch_env(scenario: str | Scenario = DEFAULT, num_envs: int = 1, **settings: Any) -> BatchEnv:
    """A batch of environments that one call steps, with any settings changed."""
    return BatchEnv(scenario, num_envs, **settings)
