"""The policy protocol, and the other forms that a policy may take."""

import os
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..simulation.truth import Truth
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..team.view import View
from .adapters import BatchPolicy, ModelPolicy
from .lookup import instance_of, load_policy
from .needs import Needs, declared_by, require_met

__all__ = ["BatchPolicy", "Policy", "needs_of", "prepare", "start"]


@runtime_checkable
class Policy(Protocol):
    """Drives a whole team from its view.

    A policy may also have `tuned_for(scenario_id)`, which returns the policy to run on a named scenario.
    One with `reveal(truth)` declares itself an oracle, and is told the truth before each `reset`.
    `trained_on` holds the digests of the fixed maps that it learned from; reports mark its scores on them.
    `needs` names the `observation` or `moves` that it is to be run with.
    """

    def reset(self, view: View, rng: np.random.Generator) -> None:
        """Start an episode. All of the policy's randomness must come from `rng`."""

    def act(self, view: View) -> ArrayLike:
        """The cell that each agent moves to, shaped (agents, 2). Neighbouring cells suit both move modes."""


def prepare(policy: Any, scenario_id: str | None, num_agents: int) -> Policy | BatchPolicy:
    """Anything that `evaluate` accepts, in one of the two forms that it runs."""
    policy = load_policy(os.fspath(policy)) if isinstance(policy, str | os.PathLike) else instance_of(policy)
    if scenario_id and hasattr(policy, "tuned_for"):
        policy = policy.tuned_for(scenario_id)
    if isinstance(policy, Policy | BatchPolicy):
        return policy
    if hasattr(policy, "predict"):
        return ModelPolicy(policy, num_agents)
    if not callable(policy):
        raise TypeError(
            "a policy needs reset(view, rng) and act(view), or predict(observations), or must be a function "
            f"of (observations, masks); got {policy!r:.60}"
        )
    return BatchPolicy(policy, num_agents)


def needs_of(policy: Policy | BatchPolicy, task: Scenario | Rules) -> Needs:
    return policy.needs_on(task) if isinstance(policy, BatchPolicy) else declared_by(policy)


def start(
    policy: Policy | BatchPolicy,
    view: View,
    rng: np.random.Generator,
    truth: Callable[[], Truth] | None = None,
    *,
    mask_in_observation: bool = False,
) -> None:
    """Make a prepared policy begin an episode, or a batch of them. Only an oracle is told the `truth`.

    `mask_in_observation` is the scenario's setting, which a policy's own need overrides.
    """
    require_met(needs_of(policy, view.rules), view.rules)
    if isinstance(policy, BatchPolicy):
        policy.start(view.rules, rng, mask_in_observation)
        return
    if truth and hasattr(policy, "reveal"):
        policy.reveal(truth())
    policy.reset(view, rng)
