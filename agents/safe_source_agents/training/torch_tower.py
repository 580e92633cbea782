"""A model as plain matrices on one of torch's devices, with torch's gradient."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from safe_source_env.support.arrays import Array

from ..memory import remember
from .model import Loss, Model
from .parity import Basis

_PIECE = 2**14  # rows at a time, when a whole round is valued


class TorchTower:
    """The `Tower` of any model, for rounds of (steps, agents) with features in the basis `inputs`.

    With a memory, `outputs` must meet a round's steps in turn. It keeps the units that each began with.
    """

    def __init__(self, model: Model, inputs: Basis, device: str, shape: tuple[int, ...]) -> None:
        try:
            torch.zeros(1, device=device).cpu()
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = str(error).splitlines()[0]
            raise ValueError(f"torch cannot use the device {device!r}: {reason:.200}") from error
        self._model, self._device, (steps, self._agents) = model, device, shape
        self._basis = self._tensor(inputs.matrix().toarray())
        self._ties = [
            (
                self._tensor(layer.places.ravel()),
                self._tensor(layer.signs.astype(np.float32)),
                self._tensor(layer.bias_places),
            )
            for layer in model.layers + model.gates
        ]
        self._units = np.zeros(((steps + 1) * self._agents, model.memory), np.float32)
        self.load()

    def load(self) -> None:
        with _one_thread():
            self._parameters = numbers = self._tensor(self._model.parameters).requires_grad_()
            (weights, biases), *later = [
                (numbers.index_select(0, at).view_as(signs) * signs, numbers[of])
                for at, signs, of in self._ties
            ]
            self._layers = [(self._basis @ weights, biases), *later]

    def outputs(self, features: Array, rows: Array) -> Array:
        pieces = []
        with _one_thread(), torch.no_grad():
            for piece in np.array_split(rows, min(-(-rows.size // _PIECE), len(rows))):
                outputs, units = self._forward(features, piece)
                self._units[piece[-1] + self._agents] = units.cpu().numpy()
                pieces.append(outputs.cpu().numpy())
        return np.concatenate(pieces)

    def gradient(self, features: Array, rows: Array, loss: Loss) -> Array:
        with _one_thread():
            outputs, _ = self._forward(features, rows)
            slopes = self._tensor(loss(outputs.detach().cpu().numpy(), rows.ravel()))
            return torch.autograd.grad(outputs, self._parameters, slopes, retain_graph=True)[0].cpu().numpy()

    def _forward(self, features: Array, rows: Array) -> tuple[Tensor, Tensor]:
        """The outputs, and the units after the last step."""
        depth = len(self._model.layers)
        (*hidden, head), gates = self._layers[:depth], self._layers[depth:]
        values, units = (
            self._tensor(features[rows.ravel(), : len(self._basis)]),
            self._tensor(self._units[rows[0]]),
        )
        for weights, biases in hidden:
            values = torch.addmm(biases, values, weights).relu_()
        if gates:
            history = [units := remember(units, step, gates, torch.tanh) for step in values.chunk(len(rows))]
            values = torch.hstack([values, torch.cat(history)])
        return torch.addmm(head[1], values, head[0]), units

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._device)


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """A network this small gains little from threads, and their number would change the rounding."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
