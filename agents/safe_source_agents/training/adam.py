"""The optimiser, and how it is stored."""

import numpy as np

from safe_source_env.support.arrays import Array

from .model import Model

_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-6


class Adam:
    """Changes a model's parameters in place. Its arrays in resume.npz begin with `name`."""

    def __init__(self, name: str, model: Model) -> None:
        self._parameters, self._steps = model.parameters, 0
        self._mean, self._square = np.zeros_like(model.parameters), np.zeros_like(model.parameters)
        self._parts = {f"{name}.{part}": place for part, place in model.parts().items()}
        self._stored = {"": self._parameters, "/exp_avg": self._mean, "/exp_avg_sq": self._square}

    def step(self, gradient: Array, rate: float) -> None:
        self._steps += 1
        self._mean += (1 - _DECAY) * (gradient - self._mean)
        self._square += (1 - _SQUARE_DECAY) * (gradient * gradient - self._square)
        spread = np.sqrt(self._square / (1 - _SQUARE_DECAY**self._steps)) + _EPSILON
        self._parameters -= rate / (1 - _DECAY**self._steps) * self._mean / spread

    def state(self) -> dict[str, Array]:
        arrays = {f"{name}/step": np.array(self._steps) for name in self._parts}
        for name, place in self._parts.items():
            arrays |= {name + suffix: whole[place] for suffix, whole in self._stored.items()}
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        for name, place in self._parts.items():
            self._steps = int(arrays[f"{name}/step"])
            for suffix, whole in self._stored.items():
                whole[place] = arrays[name + suffix].reshape(whole[place].shape)
