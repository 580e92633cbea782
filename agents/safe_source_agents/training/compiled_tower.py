"""A model on the processor, in parity coordinates, with its gradient worked out by hand."""

import itertools
from collections.abc import Iterator

import numpy as np

from safe_source_env.support.arrays import Array

from .model import Layer, Loss, Model
from .parity import Basis, basis_of, hidden_basis, sparse_rows
from .products import COLUMNS, add_gradient, aligned_zeros, apply_layer, change_basis, cut, gather, workspace

_PIECE = 192  # steps that go forward and back together, so that their values stay in the cache


class _Blocks:
    """A layer between two bases, with room for a piece's outputs before and after the ReLU."""

    def __init__(self, layer: Layer, inputs: Basis, outputs: Basis, parameters: int) -> None:
        self.input_width, self.width = len(inputs.sources), len(outputs.sources)
        terms = [(layer.bias_places[outputs.sources], outputs.factors)]
        # A block's weights are read off the first plain input of each coordinate, which settles its twins.
        firsts = inputs.sources[:, 0]
        first_factors = (inputs.factors * (inputs.sources == firsts[:, None])).sum(axis=1)
        scales = np.divide(1, first_factors, out=np.zeros(len(firsts)), where=first_factors != 0)
        blocks, back_blocks, order, size = [], [], [], self.width
        for (parity, first, rows), (other, start, columns) in itertools.product(
            inputs.runs(), outputs.runs()
        ):
            if parity == other:
                down, across = slice(first, first + rows), slice(start, start + columns)
                plain = firsts[down, None, None], outputs.sources[across]
                factors = scales[down, None, None] * layer.signs[plain] * outputs.factors[across]
                terms.append((layer.places[plain], factors))
                blocks.append((first, rows, start, columns, size))
                back_blocks.append((start, columns, first, rows, size - self.width + self.input_width))
                order.append(size + np.arange(rows * columns).reshape(rows, columns).T.ravel())
                size += rows * columns
        places, factors = (np.concatenate(part, axis=None) for part in zip(*terms, strict=True))
        self.spelling = sparse_rows(places, factors, parameters)  # from the parameters to `numbers`
        self.summing = self.spelling.T.tocsr()
        self.blocks, self.back_blocks = np.array(blocks), np.array(back_blocks)
        self.back_order = np.concatenate(order)  # of `numbers`, for the transposed blocks
        self.numbers, self.sums = aligned_zeros(1, size)[0], aligned_zeros(1, size)[0]
        self.back_numbers = aligned_zeros(1, self.input_width + len(self.back_order))[0]  # with biases of 0
        self.before, self.after = workspace(_PIECE, self.width), workspace(_PIECE, self.width)


class CompiledTower:
    """The `Tower` of a model without memory, whose features are in the coordinates of `inputs`."""

    def __init__(self, model: Model, inputs: Basis) -> None:
        hidden = [hidden_basis(layer.outputs, COLUMNS) for layer in model.layers[:-1]]
        bases = [inputs, *(basis for basis, _ in hidden), basis_of(model.layers[-1].outputs, COLUMNS)]
        self._model, self._runs = model, [run for _, run in hidden]
        self._layers = [
            _Blocks(layer, *pair, len(model.parameters))
            for layer, pair in zip(model.layers, itertools.pairwise(bases), strict=True)
        ]
        self._inputs = workspace(_PIECE, len(inputs.sources))
        self._to_parities = bases[-1].matrix()
        self._to_plain = self._to_parities.T.tocsr()
        self._output_count = model.layers[-1].outputs.sources.shape[1]
        self.load()

    def load(self) -> None:
        for layer in self._layers:
            layer.numbers[:] = layer.spelling @ self._model.parameters
        for layer in self._layers[1:]:
            layer.back_numbers[layer.input_width :] = layer.numbers[layer.back_order]

    def outputs(self, features: Array, rows: Array) -> Array:
        return np.concatenate([self._forward(features, piece) for piece in _pieces(rows)])

    def gradient(self, features: Array, rows: Array, loss: Loss) -> Array:
        for layer in self._layers:
            layer.sums.fill(0)
        for piece in _pieces(rows):
            self._backward(loss(self._forward(features, piece), piece))
        gradient: Array = np.add.reduce([layer.summing @ layer.sums for layer in self._layers])
        return gradient

    def _forward(self, features: Array, rows: Array) -> Array:
        count, values, head, plain = len(rows), self._inputs, self._layers[-1], self._to_plain
        gather(features, rows, self._layers[0].input_width, values)
        for layer, run in zip(self._layers, self._runs, strict=False):
            apply_layer(values, layer.numbers, layer.blocks, layer.width, layer.before, count)
            cut(layer.before, layer.before, values := layer.after, run, layer.width, count)
        apply_layer(values, head.numbers, head.blocks, head.width, head.before, count)
        outputs = np.empty((count, self._output_count), np.float32)
        change_basis(head.before, plain.indptr, plain.indices, plain.data, outputs, count)
        return outputs

    def _backward(self, slopes: Array) -> None:
        """Each layer's `after`, once it has served, takes the slopes in its `before`."""
        count, layer, matrix = len(slopes), self._layers[-1], self._to_parities
        change_basis(slopes, matrix.indptr, matrix.indices, matrix.data, layer.after, count)
        for below, run in zip(self._layers[-2::-1], self._runs[::-1], strict=True):
            add_gradient(below.after, layer.after, layer.blocks, layer.width, layer.sums, count)
            apply_layer(layer.after, layer.back_numbers, layer.back_blocks, below.width, below.after, count)
            cut(below.before, below.after, below.after, run, below.width, count)
            layer = below
        add_gradient(self._inputs, layer.after, layer.blocks, layer.width, layer.sums, count)


def _pieces(rows: Array) -> Iterator[Array]:
    rows = rows.ravel()
    return (rows[start : start + _PIECE] for start in range(0, len(rows), _PIECE))
