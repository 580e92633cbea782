"""The policy protocol, and the other forms that a policy may take."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from ..support.arrays import Array
from ..team.view import View
from .lookup import instance_of, load_policy

BatchPolicy = Callable[[Array, Array], ArrayLike]  # (observations, masks) -> actions, an agent a row


@runtime_checkable
class Policy(Protocol):
    """Drives a whole team from its view.

    A policy may also have `tuned_for(scenario_id)`, which returns the policy to run on a named scenario.
    One with `reveal(truth)` declares itself an oracle, and is told the truth before each `reset`.
    `trained_on` holds the digests of the fixed maps that it learned from; reports mark its scores on them.
    """

    def reset(self, view: View, rng: np.random.Generator) -> None:
        """Start an episode. All of the policy's randomness must come from `rng`."""

    def act(self, view: View) -> ArrayLike:
        """The cell that each agent moves to, shaped (agents, 2). Neighbouring cells suit both move modes."""


def prepare(policy: Any, scenario_id: str | None, num_agents: int) -> Policy | BatchPolicy:
    """Anything that `evaluate` accepts, in one of the two forms that it runs."""
    policy = load_policy(policy) if isinstance(policy, str) else instance_of(policy)
    if scenario_id and hasattr(policy, "tuned_for"):
        policy = policy.tuned_for(scenario_id)
    if isinstance(policy, Policy):
        return policy
    if hasattr(policy, "predict"):
        return _predictor(policy, num_agents)
    if not callable(policy):
        raise TypeError(
            "a policy needs reset(view, rng) and act(view), or predict(observations), or must be a function "
            f"of (observations, masks); got {policy!r:.60}"
        )
    function: BatchPolicy = policy
    return function


def _predictor(model: Any, num_agents: int) -> BatchPolicy:
    """A Stable-Baselines3 model, trained for one agent or on the Gymnasium environment for a whole team."""
    accepted = inspect.signature(model.predict).parameters
    drives_team = isinstance(getattr(model, "action_space", None), spaces.MultiDiscrete)

    def act(observations: Array, masks: Array) -> ArrayLike:
        rows = len(masks) // num_agents if drives_team else len(masks)
        options = {"deterministic": True, "action_masks": masks.reshape(rows, -1).astype(bool)}
        observations = observations.reshape(rows, -1, *observations.shape[2:])
        actions, _ = model.predict(observations, **{key: options[key] for key in options if key in accepted})
        return np.reshape(actions, -1)

    return act
