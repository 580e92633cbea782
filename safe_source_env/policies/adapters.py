"""Outside models with Stable-Baselines3's `predict`, as policies of (observations, masks)."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ..support.arrays import Array

_KEYWORDS = {"state", "episode_start", "deterministic", "action_masks"}


class ModelPolicy:
    """Runs a model as it was trained: with its memory, its masks and its normalised observations.

    The model drives one agent or, if it was trained on the Gymnasium environment, a whole team.
    """

    def __init__(self, model: Any, num_agents: int) -> None:
        self._model, self._normalize = model, _normalizer_of(model)
        drives_team = isinstance(getattr(model, "action_space", None), spaces.MultiDiscrete)
        self._agents_a_row = num_agents if drives_team else 1
        # The first parameter takes the observations, even if it is called `state`.
        others = list(inspect.signature(model.predict).parameters.values())[1:]
        self._named = _KEYWORDS & {parameter.name for parameter in others}
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in others)
        self._on_trial = _KEYWORDS - self._named if takes_any else set()
        self.reset()

    def reset(self) -> None:
        """Forget the last episodes."""
        self._memory, self._starting = None, True

    def __call__(self, observations: Array, masks: Array) -> Array:
        rows = len(masks) // self._agents_a_row
        actions, self._memory = self._predict(
            self._normalize(observations.reshape(rows, -1, *observations.shape[2:])),
            state=self._memory,
            episode_start=np.full(rows, self._starting),
            deterministic=True,
            action_masks=masks.reshape(rows, -1).astype(bool),
        )
        self._starting = False
        return np.reshape(actions, -1)

    def _predict(self, observations: Array, **offered: Any) -> Any:
        """A `predict(**kwargs)` may hand its keywords on to a model that takes only some of them."""
        while True:
            taken = {name: offered[name] for name in self._named | self._on_trial}
            try:
                return self._model.predict(observations, **taken)
            except TypeError as error:
                if not (refused := {name for name in self._on_trial if f"argument '{name}'" in str(error)}):
                    raise
                self._on_trial -= refused


def _normalizer_of(model: Any) -> Callable[[Array], Any]:
    """What the model's `VecNormalize`, if it had one, does to observations. It updates no statistics."""
    if hasattr(model, "get_vec_normalize_env") and (wrapper := model.get_vec_normalize_env()):
        normalize: Callable[[Array], Any] = wrapper.normalize_obs
        return normalize
    # A saved model lacks the wrapper, but keeps the last observations that it saw. Ours lie in [-1, 1].
    seen, original = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
    if seen is not None and original is not None and np.abs(seen).max() > 1:
        raise ValueError(
            "this model was trained under VecNormalize, and was loaded without its statistics; "
            "load it with env=VecNormalize.load(path, venv)"
        )
    return lambda observations: observations
