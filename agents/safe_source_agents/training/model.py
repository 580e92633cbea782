"""The free parameters of the actor and the critic, and the plain matrices that they spell out."""

import itertools
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from safe_source_env.support.arrays import Array

from .symmetry import Turns, hidden_turns, shared_weights, side_by_side, unturned

# From a tower's outputs and the rows that they are for, the slope of a loss in each output.
Loss = Callable[[Array, Array], Array]


class Tower(Protocol):
    """Computes a `Model`. `features` has a row an agent-step, and `rows` is (steps in turn, agents)."""

    def load(self) -> None:
        """Take up the model's present parameters."""

    def outputs(self, features: Array, rows: Array) -> Array:
        """A row for each of `rows.ravel()`."""

    def gradient(self, features: Array, rows: Array, loss: Loss) -> Array:
        """In the model's parameters."""


class Layer:
    """A linear layer that commutes with the symmetries. Its parameters lie in a vector, from `start` on."""

    def __init__(self, inputs: Turns, outputs: Turns, start: int) -> None:
        self.inputs, self.outputs = inputs, outputs
        places, self.signs = shared_weights(inputs, outputs)
        bias_places = shared_weights(unturned(1), outputs)[0][0]
        self.weights = slice(start, start + places.max() + 1)
        self.biases = slice(self.weights.stop, self.weights.stop + bias_places.max() + 1)
        self.places, self.bias_places = places + start, bias_places + self.biases.start


class Model:
    """Hidden layers with ReLUs, and a head that starts at `gain` times the usual size.

    With `memory`, the last hidden layer also feeds a GRU of that many units, and the head reads both.
    """

    def __init__(
        self,
        inputs: Turns,
        widths: Sequence[int],
        outputs: Turns,
        gain: float,
        rng: np.random.Generator,
        memory: int = 0,
    ) -> None:
        turns = [inputs, *map(hidden_turns, widths)]
        shapes = list(itertools.pairwise(turns))
        if memory:
            units = hidden_turns(memory)
            gates = side_by_side(units, units, units)
            shapes += [(side_by_side(turns[-1], units), outputs), (turns[-1], gates), (units, gates)]
        else:
            shapes += [(turns[-1], outputs)]
        every: list[Layer] = []
        for shape in shapes:
            every.append(Layer(*shape, every[-1].biases.stop if every else 0))
        self.layers, self.gates, self.memory = every[: len(turns)], every[len(turns) :], memory
        self.parameters = np.zeros(every[-1].biases.stop, np.float32)
        for layer in every:
            size = (gain if layer is self.layers[-1] else 1) / len(layer.places) ** 0.5
            self.parameters[layer.weights] = rng.normal(0, size, layer.weights.stop - layer.weights.start)

    def in_full(self, layers: Sequence[Layer]) -> list[tuple[Array, Array]]:
        """Each layer's plain matrix, shaped (inputs, outputs), and its biases."""
        numbers = self.parameters
        return [(numbers[each.places] * np.float32(each.signs), numbers[each.bias_places]) for each in layers]

    def parts(self) -> dict[str, slice]:
        """Where the parameters lie, under the names that resume.npz gives them."""
        named = {f"{2 * depth}": layer for depth, layer in enumerate(self.layers)}
        named |= {f"gates_{index}": layer for index, layer in enumerate(self.gates)}
        return {
            f"{name}.{part}": getattr(named[name], part) for name in named for part in ("weights", "biases")
        }
