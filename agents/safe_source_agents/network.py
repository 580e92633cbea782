"""A trained network as a policy, without torch."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from safe_source_baselines.planning.episodic import Episodic
from safe_source_baselines.planning.routes import new_stream
from safe_source_env import View, observe
from safe_source_env.kernels import (
    STAY,
    WALK_ACTIONS,
    Array,
    Entry,
    Knowledge,
    agents_of,
    grid_of,
    is_certified,
    is_open,
    uniform,
    walk_to,
)

from . import layout
from .memory import remember


def squash(observations: Any, knees: Any, gains: Any) -> Any:
    """Stretch each input where it is smaller than its knee. Takes arrays or tensors."""
    return gains * observations / (abs(observations) + knees)


@dataclasses.dataclass(eq=False)
class NetworkPolicy(Episodic[tuple[Array, Array]]):
    """Every agent feeds its own observation to one network, and draws a walking move from the output.

    It returns neighbouring cells, so it runs on any grid, with any team and in every move mode.
    """

    knees: Array
    gains: Array
    layers: Sequence[tuple[Array, Array]]  # weights (inputs, outputs) and biases, with a ReLU between layers
    masked: bool  # it keeps to certified cells
    trained_on: tuple[str, ...] = ()  # the digests of the fixed maps that it was trained on
    gates: Sequence[tuple[Array, Array]] = ()  # of a memory, which the last layer reads beside the one before
    training_log: Path | None = None  # from which reports draw its learning curve

    def __post_init__(self) -> None:
        self.keeps_certified = self.masked

    def logits(self, observations: Array, units: Array | None = None) -> Array:
        """(agents, 9): the logarithm of each move's probability, up to a constant and before any mask.

        A memory's `units` are moved on by a step, in place. Without them, this is an episode's first step.
        """
        if observations.shape[1:] != self.knees.shape:
            raise ValueError(
                f"observations must have shape (agents, {len(self.knees)}), not {observations.shape}"
            )
        inputs = np.ascontiguousarray(squash(observations, self.knees, self.gains), np.float32)
        outputs = _forward(inputs, *self._packed)
        if not self.gates:
            return outputs
        hidden, (weights, biases) = np.maximum(outputs, 0), self.layers[-1]
        units = self._new_units(len(hidden)) if units is None else units
        units[:] = remember(units, hidden, self.gates, np.tanh)
        logits: Array = np.hstack([hidden, units]) @ weights + biases
        return logits

    def _new_units(self, agents: int) -> Array:
        return np.zeros((agents, len(self.gates[-1][0]) if self.gates else 0), np.float32)

    @functools.cached_property
    def _packed(self) -> tuple[Array, Array]:
        """The widths of the layers before any memory, and all their biases and weights end to end."""
        layers = self.layers[:-1] if self.gates else self.layers
        widths = [len(self.knees), *(len(biases) for _, biases in layers)]
        if [weights.shape for weights, _ in layers] != list(itertools.pairwise(widths)):
            raise ValueError(f"the layers' weights do not lead through the widths {widths}")
        numbers = [part.ravel() for weights, biases in layers for part in (biases, weights)]
        return np.array(widths), np.concatenate(numbers, dtype=np.float32)

    def start(self, view: View, rng: np.random.Generator) -> tuple[Array, Array]:
        return new_stream(rng), self._new_units(view.rules.num_agents)

    def choose(self, view: View, memory: tuple[Array, Array]) -> Array:
        stream, units = memory
        seen = observe(view, layout.KIND)[:, : layout.SIZE]  # less a glider's offset within its cell
        return _draw(view.knowledge, self.logits(seen, units), self.masked, stream)


@Entry
def _forward(inputs: Array, widths: Array, numbers: Array) -> Array:
    """Unlike a matrix product, it adds in the same order on every machine, and skips what a ReLU has cut."""
    values, start = inputs, 0
    for depth in range(1, len(widths)):
        width = widths[depth]
        outputs = np.empty((len(values), width), np.float32)
        for agent in range(len(values)):
            sums, biases = outputs[agent], numbers[start:]
            for output in range(width):
                sums[output] = biases[output]
            for index, value in enumerate(values[agent]):
                if value > 0 or (depth == 1 and value != 0):
                    weights = numbers[start + (index + 1) * width :]
                    for output in range(width):
                        sums[output] += value * weights[output]
        values, start = outputs, start + (widths[depth - 1] + 1) * width
    return values


@Entry
def _draw(known: Knowledge, logits: Array, masked: bool, stream: Array) -> Array:
    """The cell of each agent's move, drawn by adding Gumbel noise to the logits."""
    cells = np.empty((len(logits), 2), np.int64)
    for index, agent in enumerate(agents_of(known)):
        best, (cells[index, 0], cells[index, 1]) = -math.inf, walk_to(agent, STAY)
        for action in range(WALK_ACTIONS):
            row, col = walk_to(agent, action)
            certified = is_open(known, row, col) and is_certified(known, agent, row * grid_of(known)[1] + col)
            draw = logits[index, action] - math.log(-math.log(uniform(stream, 1e-300, 1.0)))
            if draw > best and (certified or action == STAY or not masked):
                best, cells[index, 0], cells[index, 1] = draw, row, col
    return cells
