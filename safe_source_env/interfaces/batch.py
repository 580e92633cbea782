"""Many environments as plain arrays: the fastest interface."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from ..core.scoring import REWARD
from ..simulation.engine import Engine
from ..simulation.mixture import Mixture
from ..simulation.stepping import Stepper
from ..support.arrays import Array
from ..support.checks import choice, is_sequence
from ..task.catalog import DEFAULT, get_scenario
from ..task.scenario import Scenario
from ..task.seeds import batch_seeds
from .base import BatchShell
from .infos import agent_info
from .observations import Observation, observation_space, with_mask
from .settings import fixed, noise_seeds_in

Scenarios = str | Scenario | Sequence[str | Scenario]
Weights = Sequence[float] | Array | Mapping[str, float]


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

    def _attach(self, engine: Stepper, render_mode: str | None) -> None:
        super()._attach(engine, render_mode)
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
            self._shaped(observations, masks) if self._shows_masks else observations.reshape(self._shape),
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

    def render(self, index: int = 0, *, agent: int | None = None) -> Any:
        return self._draw(index, agent)


class MixedBatchEnv(BatchEnv):
    """A batch of several scenarios with equal spaces, team size and horizon. `scenario` is the first."""

    engine: Mixture
    scenarios: tuple[Scenario, ...] = fixed("scenarios", operator.attrgetter("engine.scenarios"))

    def __init__(
        self,
        scenarios: Sequence[str | Scenario],
        num_envs: int = 1,
        *,
        weights: Weights | None = None,
        threads: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._names = [each if isinstance(each, str) else None for each in scenarios]
        mixture = Mixture([get_scenario(each, **settings) for each in scenarios], num_envs, threads)
        self._attach(mixture, render_mode)
        if weights is not None:
            self.set_weights(weights)

    def set_weights(self, weights: Weights) -> None:
        """Each scenario's share of the environments, from the next episodes on. A dict may leave some out."""
        if isinstance(weights, Mapping):
            for name in weights:
                choice("scenario of this mixture", name, [each for each in self._names if each])
            weights = [weights.get(name or "", 0) for name in self._names]
        self.engine.set_weights(weights)

    @property
    def weights(self) -> Array:
        """They sum to 1."""
        return self.engine.weights

    @property
    def scenario_indices(self) -> Array:
        """(envs,): which of `scenarios` each environment plays now."""
        self.engine.require_started("scenario_indices")
        return self.engine.indices

    @property
    def final_scenario_indices(self) -> Array:
        """And which it played in its last episode."""
        return self.engine.last_indices


@overload
def batch_env(
    scenario: list[Any] | tuple[str | Scenario, ...], num_envs: int = ..., **settings: Any
) -> MixedBatchEnv: ...
@overload
def batch_env(scenario: Scenarios = ..., num_envs: int = ..., **settings: Any) -> BatchEnv: ...
def batch_env(scenario: Scenarios = DEFAULT, num_envs: int = 1, **settings: Any) -> BatchEnv:
    """A batch of environments that one call steps, with any settings changed. A list makes a mixture."""
    if isinstance(scenario, Sequence) and not isinstance(scenario, str):
        return MixedBatchEnv(scenario, num_envs, **settings)
    return BatchEnv(scenario, num_envs, **settings)
