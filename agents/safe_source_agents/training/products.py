"""The arithmetic of a tower, a step to a row and eight columns at a time.

The blocks are too small for BLAS, which would spend much of its time copying them. These kernels also add in
the same order on every processor. A *block* is (first input, inputs, first output, outputs, first weight).
"""

import numpy as np

from safe_source_env.core.jit.lanes import LANES, Lanes, load, multiply_add, repeat, store, where
from safe_source_env.core.jit.scalars import item, set_item
from safe_source_env.kernels import Array, Entry, inline

ROWS = 4  # of a tile, which is this many rows of three vectors, and stays in registers
COLUMNS = LANES  # a block's outputs are a multiple of this, and its inputs a multiple of ROWS
LINE = 2 * LANES  # numbers in a cache line
_STRETCH = 64  # steps that stay in the nearest cache while a gradient sums over them

Three = tuple[Lanes, Lanes, Lanes]
Place = tuple[Array, int, int]  # an array, where a matrix starts in it, and the distance between its rows


def aligned_zeros(rows: int, columns: int) -> Array:
    """In float32, and starting at a cache line."""
    spare = np.zeros(rows * columns + LINE, np.float32)
    return spare[-spare.ctypes.data // 4 % LINE :][: rows * columns].reshape(rows, columns)


def workspace(rows: int, columns: int) -> Array:
    """Each row takes an odd number of cache lines, so that the rows do not evict each other."""
    return aligned_zeros(rows, LINE * (-(-columns // LINE) | 1))


@inline
def _load_three(array: Array, at: int) -> Three:
    return load(array, at), load(array, at + LANES), load(array, at + 2 * LANES)


@inline
def _store_three(array: Array, at: int, sums: Three) -> None:
    store(array, at, sums[0])
    store(array, at + LANES, sums[1])
    store(array, at + 2 * LANES, sums[2])


@inline
def _add_three(factor: float, terms: Three, sums: Three) -> Three:
    return (
        multiply_add(factor, terms[0], sums[0]),
        multiply_add(factor, terms[1], sums[1]),
        multiply_add(factor, terms[2], sums[2]),
    )


@inline
def _add_product(sums: Place, lefts: Place, across: int, rights: Place, shape: tuple[int, int, int]) -> None:
    """sums += lefts @ rights. The columns of `lefts` lie `across` apart, so it may be transposed."""
    (out, out_start, out_down), (left, left_start, down), (right, right_start, right_down) = (
        sums,
        lefts,
        rights,
    )
    rows, inner, columns = shape
    wide = columns - columns % (3 * LANES)
    for row in range(0, rows, ROWS):
        for column in range(0, wide, 3 * LANES):
            to, at, on = out_start + row * out_down + column, left_start + row * down, right_start + column
            first, second = _load_three(out, to), _load_three(out, to + out_down)
            third, fourth = _load_three(out, to + 2 * out_down), _load_three(out, to + 3 * out_down)
            for _ in range(inner):
                terms = _load_three(right, on)
                first = _add_three(item(left, at), terms, first)
                second = _add_three(item(left, at + down), terms, second)
                third = _add_three(item(left, at + 2 * down), terms, third)
                fourth = _add_three(item(left, at + 3 * down), terms, fourth)
                at, on = at + across, on + right_down
            _store_three(out, to, first)
            _store_three(out, to + out_down, second)
            _store_three(out, to + 2 * out_down, third)
            _store_three(out, to + 3 * out_down, fourth)
        for column in range(wide, columns, LANES):
            to, at, on = out_start + row * out_down + column, left_start + row * down, right_start + column
            one, two = load(out, to), load(out, to + out_down)
            three, four = load(out, to + 2 * out_down), load(out, to + 3 * out_down)
            for _ in range(inner):
                term = load(right, on)
                one = multiply_add(item(left, at), term, one)
                two = multiply_add(item(left, at + down), term, two)
                three = multiply_add(item(left, at + 2 * down), term, three)
                four = multiply_add(item(left, at + 3 * down), term, four)
                at, on = at + across, on + right_down
            store(out, to, one)
            store(out, to + out_down, two)
            store(out, to + 2 * out_down, three)
            store(out, to + 3 * out_down, four)


@Entry
def apply_layer(inputs: Array, numbers: Array, blocks: Array, width: int, outputs: Array, count: int) -> None:
    """`numbers` holds `width` biases, then the blocks' weights. Rows are done up to a multiple of ROWS."""
    stride, out_stride = inputs.shape[1], outputs.shape[1]
    for row in range(0, count, ROWS):
        for start in range(row * out_stride, (row + ROWS) * out_stride, out_stride):
            for column in range(0, width, LANES):
                store(outputs, start + column, load(numbers, column))
    for index in range(len(blocks)):
        first, inner, first_output, columns, weights = blocks[index]
        sums, rights = (outputs, first_output, out_stride), (numbers, weights, columns)
        _add_product(sums, (inputs, first, stride), 1, rights, (count, inner, columns))


@Entry
def add_gradient(inputs: Array, slopes: Array, blocks: Array, width: int, sums: Array, count: int) -> None:
    """To `sums`, which is laid out like a layer's numbers, given the loss's `slopes` in its outputs."""
    stride, slope_stride = inputs.shape[1], slopes.shape[1]
    for row in range(0, count, _STRETCH):
        steps = min(_STRETCH, count - row)
        for start in range(row * slope_stride, (row + steps) * slope_stride, slope_stride):
            for column in range(0, width, LANES):
                store(sums, column, load(sums, column) + load(slopes, start + column))
        for index in range(len(blocks)):
            first, rows, first_output, columns, weights = blocks[index]
            lefts = (inputs, row * stride + first, 1)
            rights = (slopes, row * slope_stride + first_output, slope_stride)
            _add_product((sums, weights, columns), lefts, stride, rights, (rows, steps, columns))


@inline
def _mixed(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Twice the change between four mirrored units and their parities, in either direction."""
    return (a + b) + (c + d), (a - b) + (c - d), (a + b) - (c + d), (a - b) - (c - d)


@inline
def _units(values: Array, at: int, run: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return _mixed(
        load(values, at + 3 * run), load(values, at), load(values, at + run), load(values, at + 2 * run)
    )


@Entry
def cut(signs: Array, values: Array, out: Array, run: int, width: int, count: int) -> None:
    """Zero the units of `values` that are not positive in `signs`: a ReLU, or its gradient.

    All three are in a `hidden_basis` whose first runs have the length `run`.
    """
    zero, stride = repeat(0.0, out), out.shape[1]
    for start in range(0, count * stride, stride):
        for at in range(start, start + run, LANES):
            tests, units = _units(signs, at, run), _units(values, at, run)
            even, first, second, third = _mixed(
                where(tests[0] > zero, units[0], zero),
                where(tests[1] > zero, units[1], zero),
                where(tests[2] > zero, units[2], zero),
                where(tests[3] > zero, units[3], zero),
            )
            store(out, at, first * 0.25)
            store(out, at + run, second * 0.25)
            store(out, at + 2 * run, third * 0.25)
            store(out, at + 3 * run, even * 0.25)
        for at in range(start + 4 * run, start + width, LANES):
            store(out, at, where(load(signs, at) > zero, load(values, at), zero))


@Entry
def gather(features: Array, rows: Array, width: int, out: Array) -> None:
    """The first `width` columns of some rows. The rows of both arrays are whole cache lines."""
    for column in range(0, width, LINE):  # so that the cache misses of many rows overlap
        for index in range(len(rows)):
            at, to = item(rows, index) * features.shape[1] + column, index * out.shape[1] + column
            store(out, to, load(features, at))
            store(out, to + LANES, load(features, at + LANES))


@Entry
def change_basis(
    values: Array, starts: Array, sources: Array, factors: Array, out: Array, count: int
) -> None:
    """Multiply each row by a sparse matrix, given as SciPy's `indptr`, `indices` and `data`."""
    stride, out_stride, zero = values.shape[1], out.shape[1], np.float32(0)
    for row in range(0, count, ROWS):
        # Past the end, the last row is done again.
        b, c, d = min(row + 1, count - 1), min(row + 2, count - 1), min(row + 3, count - 1)
        for column in range(len(starts) - 1):
            one, two, three, four = zero, zero, zero, zero
            for term in range(item(starts, column), item(starts, column + 1)):
                source, factor = item(sources, term), item(factors, term)
                one += factor * item(values, row * stride + source)
                two += factor * item(values, b * stride + source)
                three += factor * item(values, c * stride + source)
                four += factor * item(values, d * stride + source)
            set_item(out, row * out_stride + column, one)
            set_item(out, b * out_stride + column, two)
            set_item(out, c * out_stride + column, three)
            set_item(out, d * out_stride + column, four)
