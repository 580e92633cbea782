"""The policy protocol, and the other forms that a policy may take."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..simulation.truth import Truth
from ..support.arrays import Array
from ..team.view import View
from .adapters import ModelPolicy
from .lookup import instance_of, load_policy

# (observations, masks) -> actions, an agent a row. One with a memory has `reset()`, which clears it.
BatchPolicy = Callable[[Array, Array], ArrayLike]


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
        return ModelPolicy(policy, num_agents)
    if not callable(policy):
        raise TypeError(
            "a policy needs reset(view, rng) and act(view), or predict(observations), or must be a function "
            f"of (observations, masks); got {policy!r:.60}"
        )
    function: BatchPolicy = policy
    return function


def start(
    policy: Policy | BatchPolicy,
    view: View,
    rng: np.random.Generator,
    truth: Callable[[], Truth] | None = None,
) -> None:
    """Make a prepared policy begin an episode, or a batch of them. Only an oracle is told the `truth`."""
    if isinstance(policy, Policy):
        if truth and hasattr(policy, "reveal"):
            policy.reveal(truth())
        policy.reset(view, rng)
    elif hasattr(policy, "reset"):
        policy.reset()
