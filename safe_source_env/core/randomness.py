"""Random numbers from counters, so that none depends on the order of the work.

Levels and policies draw from SplitMix64 (Steele, Lea and Flood 2014). Noise uses 32-bit words, which every
processor has in vectors.
"""

import math

import numpy as np

from ..support.arrays import Array
from .jit.compiling import inline
from .jit.lanes import LANES, Lanes, as_floats, lane_numbers, multiply_add, reinterpret, sqrt, store

STRIDE = np.uint64(0x9E3779B97F4A7C15)
_WORD = np.uint32
_ONE, _ROOT_HALF = (np.float32(number).view(_WORD) for number in (1, math.sqrt(0.5)))
_HIGH_RATE = 10.0
_SPARE_BITS = 8  # of the angle's word, which refine the radius


def _taylor(*powers: int) -> tuple[float, ...]:
    return tuple((-1) ** (power // 2) / math.factorial(power) for power in powers)


# Series in the square of the argument, good to about 1e-7 where they are used.
_ATANH = tuple(2 / power for power in (7, 5, 3, 1))
_SINE, _COSINE = _taylor(9, 7, 5, 3, 1), _taylor(8, 6, 4, 2, 0)


@inline
def scramble(counter: np.uint64) -> np.uint64:
    """The random bits that belong to a counter."""
    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def chance_of(counter: np.uint64) -> float:
    """The number in [0, 1) that belongs to a counter."""
    return float(scramble(counter) >> np.uint64(11)) * 2.0**-53


@inline
def uniform(stream: Array, low: float, high: float) -> float:
    """Draw from [low, high). A stream is a uint64 array that holds one counter."""
    stream[0] += STRIDE
    return low + (high - low) * chance_of(stream[0])


@inline
def below(stream: Array, count: int) -> int:
    """Draw from range(count)."""
    return int(uniform(stream, 0.0, 1.0) * count)


@inline
def window_key(noise_seed: np.uint64, step: int, agent: int, layer: int) -> np.uint64:
    """What one window's noise is drawn from. No two windows of an episode share it."""
    return scramble(noise_seed + np.uint64((step + 1) << 16 | agent << 2 | layer) * STRIDE)


@inline
def link_key(noise_seed: np.uint64, step: int, one: int, other: int) -> np.uint64:
    """What one link's failure at one step is drawn from."""
    return scramble(~noise_seed) + np.uint64(step << 32 | one << 16 | other) * STRIDE


@inline
def poisson(rate: float, counter: np.uint64) -> float:
    """A count with this mean, from the numbers after a counter. NaN gives NaN.

    High rates use Hörmann's transformed rejection (1993), with its constants.
    """
    if not rate >= _HIGH_RATE:
        count, term, left = 0.0, math.exp(-rate), chance_of(counter)
        while left >= term > 0:
            count, left, term = count + 1, left - term, term * rate / (count + 1)
        return count if rate == rate else rate
    b = 0.931 + 2.53 * math.sqrt(rate)
    a, hat, sure = 0.02483 * b - 0.059, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)
    while True:
        u, v, counter = chance_of(counter) - 0.5, chance_of(counter + STRIDE), counter + STRIDE + STRIDE
        edge = 0.5 - abs(u)
        count = float(np.floor((2 * a / edge + b) * u + rate + 0.43))
        if edge >= 0.07 and v <= sure:
            return count
        if count >= 0 and (edge >= 0.013 or v <= edge):
            log_chance = count * math.log(rate) - rate - math.lgamma(count + 1)
            if v * hat / (a / (edge * edge) + b) <= math.exp(log_chance):
                return count


@inline
def fill_normals(out: Array, start: int, count: int, key: np.uint64) -> None:
    """Write a key's first standard normal numbers from out.flat[start], in whole blocks of 2 * LANES."""
    for first in range(0, count, 2 * LANES):
        places = lane_numbers() + _WORD(first)
        pair = normals_from(random_words(key, places), random_words(key, places + _WORD(LANES)))
        store(out, start + first, pair[0])
        store(out, start + first + LANES, pair[1])


@inline
def random_words(key: np.uint64, places: Lanes) -> Lanes:
    """Half the key shifts the places, and half is mixed in between two rounds of hashing."""
    words = places * _WORD(0x9E3779B9) + _WORD(key & np.uint64(0xFFFFFFFF))
    words = (words ^ (words >> _WORD(16))) * _WORD(0x85EBCA6B) + _WORD(key >> np.uint64(32))
    words = (words ^ (words >> _WORD(13))) * _WORD(0xC2B2AE35)
    return words ^ (words >> _WORD(16))


@inline
def normals_from(radii: Lanes, angles: Lanes) -> tuple[Lanes, Lanes]:
    """Independent standard normal numbers from random words, by Box and Muller's transform.

    The radius has 39 bits, so the tails are true out to 7 standard deviations.
    """
    fine = multiply_add(as_floats(angles & _WORD(2**_SPARE_BITS - 1)), 2.0**-39, 2.0**-40)
    radius = sqrt(-2.0 * natural_log(multiply_add(as_floats(radii >> _WORD(1)), 2.0**-31, fine)))
    quarter = as_floats(angles) * (math.pi / 4 / 2**31)  # a quarter of the angle keeps the series short
    cosine, sine = _series(quarter * quarter, _COSINE), quarter * _series(quarter * quarter, _SINE)
    for _ in range(2):
        cosine, sine = multiply_add(-2.0 * sine, sine, 1.0), (sine + sine) * cosine
    return radius * cosine, radius * sine


@inline
def natural_log(x: Lanes) -> Lanes:
    """Of float32, from x = 2**exponent * m with m near 1, and the series of atanh."""
    shifted = reinterpret(x) + _WORD(_ONE - _ROOT_HALF)
    exponent = as_floats(shifted >> _WORD(23)) - 127.0
    m = reinterpret((shifted & _WORD(2**23 - 1)) + _ROOT_HALF)
    s = (m - 1.0) / (m + 1.0)
    return multiply_add(exponent, math.log(2), s * _series(s * s, _ATANH))


@inline
def _series(x: Lanes, terms: tuple[float, ...]) -> Lanes:
    """A polynomial, from its highest coefficient down."""
    total = multiply_add(x, terms[0], terms[1])
    for index in range(2, len(terms)):
        total = multiply_add(total, x, terms[index])
    return total
