"""How an oracle is told the truth."""

import abc
import threading
from typing import Protocol, TypeVar

import numpy as np

from safe_source_env import Rules, Truth, View
from safe_source_env.kernels import Array

from ..planning.episodic import Episodic


class Plan(Protocol):
    def next_cells(self, view: View) -> Array:
        """The cell that each agent moves to, shaped (agents, 2)."""


AnyPlan = TypeVar("AnyPlan", bound=Plan)


class Informed(Episodic[AnyPlan]):
    """A policy that sees the truth: in your own loop, call `reveal(env.truth())` before `reset`."""

    def __init__(self) -> None:
        self._truths: dict[int, Truth] = {}  # by thread, from `reveal` until `reset`

    @abc.abstractmethod
    def plan(self, view: View, truth: Truth) -> AnyPlan:
        """A new episode's plan. The truth fits the view."""

    def reveal(self, truth: Truth) -> None:
        self._truths[threading.get_ident()] = truth

    def start(self, view: View, rng: np.random.Generator) -> AnyPlan:
        rules, truth = view.rules, self._truths.pop(threading.get_ident(), None)
        if truth is None or (len(truth.b), truth.field.shape) != (rules.num_agents, rules.shape):
            raise RuntimeError(
                "the oracle needs reveal(env.truth()) of the same environment before each reset"
            )
        return self.plan(view, truth)

    def choose(self, view: View, memory: AnyPlan) -> Array:
        return memory.next_cells(view)


def values_of(truth: Truth, rules: Rules) -> Array:
    """A map of each cell's value above the background; 0 at walls."""
    values: Array = np.fmax(truth.field - rules.background, 0).ravel()
    return values


def guard_of(truth: Truth) -> Array:
    """A map of the field on which safety is judged; NaN at walls."""
    return (truth.field if truth.hazard is None else truth.hazard).flatten()
