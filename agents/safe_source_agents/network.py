"""A trained network as a policy, in NumPy alone."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from safe_source_baselines.planning.episodic import Episodic
from safe_source_env import View, observe
from safe_source_env.kernels import Array

from . import layout


def squash(observations: Any, knees: Any, gains: Any) -> Any:
    """Stretch each input where it is smaller than its knee. Takes arrays or tensors."""
    return gains * observations / (abs(observations) + knees)


@dataclasses.dataclass(eq=False)
class NetworkPolicy(Episodic[np.random.Generator]):
    """Every agent feeds its own observation to one network, and draws a walking move from the output.

    It returns neighbouring cells, so it runs on any grid, with any team and in both move modes.
    """

    knees: Array
    gains: Array
    layers: Sequence[tuple[Array, Array]]  # weights (inputs, outputs) and biases, with a ReLU between layers
    masked: bool  # it keeps to certified cells
    trained_on: tuple[str, ...] = ()  # the digests of the fixed maps that it was trained on

    def logits(self, observations: Array) -> Array:
        """(agents, 9): the logarithm of each move's probability, up to a constant and before any mask."""
        values: Array = squash(observations, self.knees, self.gains)
        for depth, (weights, biases) in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values).dot(weights) + biases
        return values

    def start(self, view: View, rng: np.random.Generator) -> np.random.Generator:
        return rng

    def choose(self, view: View, memory: np.random.Generator) -> Array:
        observations = observe(view, layout.KIND)
        logits = self.logits(observations)
        draws = logits + memory.gumbel(size=logits.shape)
        if self.masked:
            draws = np.where(layout.walking_masks(observations), draws, -np.inf)
        cells: Array = view.positions + layout.STEPS[draws.argmax(axis=1)]
        return cells
