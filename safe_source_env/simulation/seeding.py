"""A fixed set of levels, and other noise for a level.

Without a set, an environment's `next_seed` is its next level. With one, it is a counter that picks the level
and its noise.
"""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.randomness import STRIDE, scramble
from ..support.arrays import Array


class LevelSet:
    """The seeds below a number, or those listed."""

    def __init__(self, levels: int | tuple[int, ...]) -> None:
        self._seeds = None if isinstance(levels, int) else np.array(levels, np.uint64)
        self._count = np.uint64(levels if isinstance(levels, int) else len(levels))

    @contextlib.contextmanager
    def picking(self, games: Array, chosen: Array, seeded: Sequence[int]) -> Iterator[None]:
        """Levels that are drawn meanwhile come from the set, with fresh noise, unless they are `seeded`."""
        chosen = chosen.copy()
        chosen[list(seeded)] = False
        counters = games["next_seed"][chosen] + STRIDE
        picks = scramble(counters) % self._count
        games["next_seed"][chosen] = picks if self._seeds is None else self._seeds[picks]
        try:
            yield
        finally:
            games["next_seed"][chosen] = counters
        change_noise(games, chosen, counters)


def change_noise(games: Array, chosen: Array, noise_seeds: Array) -> None:
    """For levels that are drawn, but not yet read. Two levels never share noise, whatever the seeds."""
    games["noise_seed"][chosen] = scramble(games["noise_seed"][chosen] + noise_seeds * STRIDE)
