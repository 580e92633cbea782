"""Level seeds. Training, tuning and test levels have disjoint ranges, all below 2**53."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core.levels.drawing import SEED_BITS
from ..support.checks import choice, integer, is_sequence

SPLITS = ("train", "tune", "test")
_SPLIT_SIZE = 2**SEED_BITS


def level_seed(seed: Any, name: str = "seed") -> int:
    """A user's seed, as the kernels hold it."""
    seed = integer(name, seed, 0)
    return int(seed) if seed < 2**64 else training_seeds(seed, 1)[0]


def level_set(name: str, levels: Any) -> int | tuple[int, ...]:
    """A number of training levels, or a list of seeds."""
    if isinstance(levels, set | frozenset):
        levels = sorted(levels)
    if not is_sequence(levels):
        return integer(f"{name}, unless it is a list of seeds,", levels, 1, _SPLIT_SIZE)
    if not len(levels):
        raise ValueError(f"{name} must list at least one seed")
    return tuple(level_seed(seed, f"each seed of {name}") for seed in levels)


def training_seeds(seed: int | None, count: int) -> list[int]:
    """Unrelated training levels from one seed; None asks the operating system."""
    words = np.random.SeedSequence(seed).generate_state(count, np.uint64)
    return [int(word) % _SPLIT_SIZE for word in words]


def batch_seeds(seed: Any, count: int) -> list[int]:
    """A first level for each environment of a batch. The first is the level of `seed` itself."""
    return [level_seed(seed), *training_seeds(int(seed), count)[1:]]


def episode_seeds(
    seed: int, episodes: Iterable[int], split: str = "test", levels: int | tuple[int, ...] | None = None
) -> list[int]:
    """The levels of the given episodes of a run. They are distinct, and the same however many are run.

    A scenario's set of `levels` is its training split.
    """
    if split == "train" and levels:
        listed, episodes = range(levels) if isinstance(levels, int) else levels, list(episodes)
        if max(episodes, default=0) >= len(listed):
            raise ValueError(f"there are {len(listed):,} training levels, so run at most that many episodes")
        return [listed[episode] for episode in episodes]
    base = SPLITS.index(choice("split", split, SPLITS)) * _SPLIT_SIZE
    [first] = training_seeds(integer("seed", seed, 0), 1)
    return [base + (first + int(episode)) % _SPLIT_SIZE for episode in episodes]


def policy_rng(level: int) -> np.random.Generator:
    """A policy's generator for a level. Seeding it by a hash hides the level's seed."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(f"policy {level}".encode()).digest()))
