"""Functions and outside models, as policies of (observations, masks) with an agent a row."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Array
from ..task.rules import Rules
from ..task.scenario import Scenario
from .needs import MASKS, Needs, declared_by
from .spaces import agents_driven_by, needs_in_spaces

Observations = Array | dict[str, Array]

_KEYWORDS = {"state", "episode_start", "deterministic", "action_masks"}


class BatchPolicy:
    """Runs a function of (observations, masks) on the agents of many teams, one team after another."""

    def __init__(self, policy: Any, num_agents: int) -> None:
        self._policy, self._declared, self._num_agents = policy, declared_by(policy), num_agents
        self._masks_inside = False

    def needs_on(self, task: Scenario | Rules) -> Needs:
        return self._declared

    def start(self, rules: Rules, rng: np.random.Generator, masks_inside: bool) -> None:
        """Begin a batch of episodes. The policy's `reset`, if it has one, gets the keywords that it names."""
        self._masks_inside = self.needs_on(rules).get(MASKS, masks_inside)
        if reset := getattr(self._policy, "reset", None):
            offered = {"rng": rng, "num_agents": self._num_agents}
            reset(**{name: offered[name] for name in offered.keys() & inspect.signature(reset).parameters})

    def __call__(self, observations: Array, masks: Array) -> ArrayLike:
        actions: ArrayLike = self._policy(self._as_needed(observations, masks), masks)
        return actions

    def _as_needed(self, observations: Array, masks: Array) -> Observations:
        return {"observation": observations, "action_mask": masks} if self._masks_inside else observations


class ModelPolicy(BatchPolicy):
    """Runs a model's `predict` as it was trained: with its memory, its masks and its normalised observations.

    The model drives one agent or, if it was trained on the Gymnasium environment, a whole team.
    """

    def __init__(self, model: Any, num_agents: int) -> None:
        super().__init__(model, num_agents)
        self._normalize, self._agents_a_row = _normalizer_of(model), agents_driven_by(model)
        # The first parameter takes the observations, even if it is called `state`.
        others = list(inspect.signature(model.predict).parameters.values())[1:]
        self._named = _KEYWORDS & {parameter.name for parameter in others}
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in others)
        self._on_trial = _KEYWORDS - self._named if takes_any else set()
        self._memory, self._starting = None, True

    def needs_on(self, task: Scenario | Rules) -> Needs:
        return needs_in_spaces(self._policy, task, self._declared)

    def start(self, rules: Rules, rng: np.random.Generator, masks_inside: bool) -> None:
        super().start(rules, rng, masks_inside)
        self._memory, self._starting = None, True

    def __call__(self, observations: Array, masks: Array) -> Array:
        rows = len(masks) // self._agents_a_row
        seen = self._as_needed(
            observations.reshape(rows, -1, *observations.shape[2:]), masks.reshape(rows, -1)
        )
        answer = self._predict(
            self._normalize(seen) if self._normalize else seen,
            state=self._memory,
            episode_start=np.full(rows, self._starting),
            deterministic=True,
            action_masks=masks.reshape(rows, -1).astype(bool),
        )
        actions, self._memory = answer if isinstance(answer, tuple) else (answer, None)
        self._starting = False
        by_agent: Array = np.reshape(actions, (len(masks), -1))
        return by_agent[:, 0] if by_agent.shape[1] == 1 else by_agent  # a move or a velocity

    def _predict(self, observations: Observations, **offered: Any) -> Any:
        """A `predict(**kwargs)` may hand its keywords on to a model that takes only some of them."""
        while True:
            taken = {name: offered[name] for name in self._named | self._on_trial}
            try:
                return self._policy.predict(observations, **taken)
            except TypeError as error:
                if not (refused := {name for name in self._on_trial if f"argument '{name}'" in str(error)}):
                    raise
                self._on_trial -= refused


def _normalizer_of(model: Any) -> Callable[[Observations], Any] | None:
    """What the model's `VecNormalize`, if it had one, does to observations. It updates no statistics."""
    if hasattr(model, "get_vec_normalize_env") and (wrapper := model.get_vec_normalize_env()):
        normalize: Callable[[Observations], Any] = wrapper.normalize_obs
        return normalize
    if was_normalized(getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)):
        raise ValueError(
            "this model was trained under VecNormalize, and was loaded without its statistics; "
            "load it with env=VecNormalize.load(path, venv)"
        )
    return None


def was_normalized(seen: Observations | None, original: Observations | None) -> bool:
    """A saved model lacks its `VecNormalize`, but keeps its last observations. Ours lie in [-1, 1]."""
    if seen is None or original is None:
        return False
    return any(np.abs(part).max() > 1 for part in (seen.values() if isinstance(seen, dict) else [seen]))
