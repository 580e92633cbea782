"""Random numbers from a 64-bit counter, by SplitMix64 (Steele, Lea and Flood 2014)."""

import math

import numpy as np

from ..support.arrays import Array
from .compiling import inline
from .lanes import (
    LANES,
    Lanes,
    as_floats,
    between,
    lane_numbers,
    load,
    multiply_add,
    reinterpret,
    sqrt,
    store,
)

STRIDE = np.uint64(0x9E3779B97F4A7C15)
NORMALS_STRIDE = np.uint64(LANES * int(STRIDE) % 2**64)  # what one call of `normals` uses up
_ANGLE_BITS = 22
_MANTISSA = np.uint64(2**52 - 1)
_ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.uint64)
_ONE = np.float64(1).view(np.uint64)
# Taylor series in the square of the argument, good to about 1e-8 where they are used.
_ATANH = tuple(2 / power for power in (9, 7, 5, 3, 1))
_SINE = tuple((-1) ** (power // 2) / math.factorial(power) for power in (9, 7, 5, 3, 1))
_COSINE = tuple((-1) ** (power // 2) / math.factorial(power) for power in (10, 8, 6, 4, 2, 0))


@inline
def scramble(counter: Lanes) -> Lanes:
    """The random bits that belong to a counter, or to lanes of them."""
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(stream: Array, low: float, high: float) -> float:
    """Draw from [low, high). A stream is a uint64 array that holds one counter."""
    stream[0] += STRIDE
    return low + (high - low) * (float(scramble(stream[0]) >> np.uint64(11)) * 2.0**-53)


@inline
def below(stream: Array, count: int) -> int:
    """Draw from range(count)."""
    return int(uniform(stream, 0.0, 1.0) * count)


@inline
def add_noise(values: Array, count: int, offset: float, deviation: float, counter: np.uint64) -> np.uint64:
    """Add independent normal noise to `count` contiguous values. Returns the counter to go on from."""
    for first in range(0, count, 2 * LANES):
        noise = normals(counter)
        for half in range(2):
            start = first + half * LANES
            mask = between(0, count - start)
            store(
                values,
                start,
                mask,
                load(values, start, mask, 0.0) + multiply_add(deviation, noise[half], offset),
            )
        counter += NORMALS_STRIDE
    return counter


@inline
def normals(counter: np.uint64) -> tuple[Lanes, Lanes]:
    """Independent standard normal numbers, by Box and Muller's transform.

    The radius comes from all 64 bits, so the tails are true out to 9 standard deviations.
    """
    bits = scramble(counter + lane_numbers() * STRIDE)
    radius = sqrt(-2.0 * _log(multiply_add(as_floats(bits), 2.0**-64, 2.0**-65)))
    step = math.pi / 2 / 2**_ANGLE_BITS
    quarter = multiply_add(as_floats(bits & np.uint64(2**_ANGLE_BITS - 1)), step, (step - math.pi / 2) / 2)
    cosine, sine = _series(quarter * quarter, _COSINE), quarter * _series(quarter * quarter, _SINE)
    for _ in range(2):  # a quarter of the angle keeps the series short
        cosine, sine = multiply_add(sine + sine, 0.0 - sine, 1.0), (sine + sine) * cosine
    return radius * cosine, radius * sine


@inline
def _log(x: Lanes) -> Lanes:
    """From x = 2**exponent * m with m near 1, and the series of atanh."""
    shifted = reinterpret(x) + (_ONE - _ROOT_HALF)
    exponent, m = (
        as_floats(shifted >> np.uint64(52)) - 1023.0,
        reinterpret((shifted & _MANTISSA) + _ROOT_HALF),
    )
    s = (m - 1.0) / (m + 1.0)
    return multiply_add(exponent, math.log(2), s * _series(s * s, _ATANH))


@inline
def _series(x: Lanes, terms: tuple[float, ...]) -> Lanes:
    """A polynomial, from its highest coefficient down."""
    total = multiply_add(x, terms[0], terms[1])
    for term in terms[2:]:
        total = multiply_add(total, x, term)
    return total
