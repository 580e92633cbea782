"""The native Gymnasium vector environment. It gives what SyncVectorEnv would, from one kernel call."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import ArrayLike

from ..core.scoring import REWARD
from ..simulation.engine import Engine, Outputs
from ..support.arrays import Array
from ..support.checks import is_sequence
from ..task.catalog import DEFAULT, get_scenario
from ..task.scenario import Scenario
from ..task.seeds import level_seed
from .base import RENDER_FPS, RENDER_MODES, BatchShell, team_scores, with_team_reward
from .infos import agent_info
from .observations import Observation, observation_space, with_mask
from .settings import fixed, noise_seeds_in


class TeamVectorEnv(BatchShell, VectorEnv[Observation, Array, Array]):
    """`num_envs` of TeamEnv. An integer seed gives environment i the level of seed + i."""

    autoreset_mode: AutoresetMode = fixed("autoreset_mode", lambda env: env.metadata["autoreset_mode"])

    def __init__(
        self,
        num_envs: int = 1,
        scenario: str | Scenario = DEFAULT,
        *,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._attach(
            Engine(with_team_reward(get_scenario(scenario, **settings)), num_envs, threads, trains=True),
            render_mode,
        )
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "autoreset_mode": AutoresetMode(autoreset_mode),
        }
        self.single_observation_space = observation_space(self.engine, team=True)
        self.single_action_space = self.engine.controls.team_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone, self._masks = np.ones(self.num_envs, bool), np.zeros(0, np.int8)
        self._shape = (self.num_envs, -1, *self.engine.observation_shape[1:])
        self._shows_masks = self.scenario.mask_in_observation

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`options["reset_mask"]` picks the environments to reset; by default all."""
        noise_seeds = noise_seeds_in(options, self.num_envs)
        chosen = np.array((options or {}).get("reset_mask", self._everyone))
        if chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must hold {self.num_envs} booleans, not {chosen.dtype} of {chosen.shape}"
            )
        if seed is not None and not is_sequence(seed):
            super().reset(seed=level_seed(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        observations, _, info = self._for_teams(self.engine.reset(seed, chosen, noise_seeds), chosen)
        return observations, info

    def step(self, actions: ArrayLike) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        engine = self.engine
        moves = engine.check_actions(actions, engine.team_shape)
        if engine.ended and self.autoreset_mode is AutoresetMode.NEXT_STEP:
            engine.require_started("step()")
            engine.refuse_out_of_range(moves)
            engine.draw_levels(engine.has_ended())
        outputs = engine.advance(moves)
        observations, rewards, info = self._for_teams(outputs, self._everyone)
        truncated = engine.has_ended() if engine.ended else np.zeros(self.num_envs, bool)
        if engine.ended and self.autoreset_mode is AutoresetMode.SAME_STEP:
            observations, info = self._restart(outputs, observations, truncated)
        return observations, rewards, np.zeros(self.num_envs, bool), truncated, info

    def _restart(
        self, last: Outputs, last_observations: Observation, ended: Array
    ) -> tuple[Observation, dict[str, Any]]:
        """Reset within the step. The ended episodes' last outputs move into `final_obs` and `final_info`."""
        *_, final_info = self._for_teams(last, ended)
        final_obs = np.full(self.num_envs, None)
        for env, observation in enumerate(iterate(self.observation_space, last_observations)):
            final_obs[env] = observation if ended[env] else None
        self.final_states = self.states()
        rows, masks, scores = self.engine.reset(chosen=ended)
        scores[:, ~ended] = last[2][:, ~ended]
        observations, _, info = self._for_teams((rows, masks, scores), self._everyone)
        finals = {
            "final_obs": final_obs,
            "final_info": final_info,
            "_final_obs": ended.copy(),
            "_final_info": ended.copy(),
        }
        return observations, info | finals

    def _for_teams(self, outputs: Outputs, present: Array) -> tuple[Observation, Array, dict[str, Any]]:
        observations, self._masks, scores = outputs
        totals = team_scores(scores)
        info = agent_info(self._masks.copy(), totals)
        info.update({f"_{key}": present.copy() for key in info})
        if self.render_mode:
            self._follow()
        shaped: Observation = observations.reshape(self._shape)
        if self._shows_masks:
            shaped = with_mask(shaped, self._masks.reshape(self.num_envs, -1).copy())
        return shaped, totals[REWARD], info

    def action_masks(self) -> Array:
        """Each team's masks end to end, as booleans."""
        self.engine.require_started("action_masks()")
        return self._masks.reshape(self.num_envs, -1).astype(bool)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return (getattr(self, name),) * self.num_envs

    def set_attr(self, name: str, values: Any) -> None:
        """As `SyncVectorEnv` takes it: one value, or one for each environment."""
        if isinstance(values, list | tuple):
            if len(values) != self.num_envs or not all(np.array_equal(each, values[0]) for each in values):
                raise ValueError(f"the {self.num_envs} environments share one {name}; give one value")
            values = values[0]
        setattr(self, name, values)

    def render(self, *, agent: int | None = None) -> tuple[Any, ...]:
        shown = range(1 if self.render_mode == "human" else self.num_envs)
        return tuple(self._draw(index, agent) for index in shown)

    def close(self, **kwargs: Any) -> None:
        BatchShell.close(self)
        VectorEnv.close(self, **kwargs)
