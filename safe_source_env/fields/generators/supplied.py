"""Fields that Python supplies for each level: from a user's function, or from a list."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium.vector.utils import CloudpickleWrapper
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import ArrayLike

from ...core.jit.compiling import phase
from ...core.jit.scalars import item
from ...core.randomness import STRIDE, scramble
from ...support import checks
from ...support.arrays import Array, read_only
from .base import Generator
from .crops import paint_given

_RETURNED = "what the generator returned"
_ROUNDING = 1e-6  # of a value: a stack may have been computed in float32


class Limits(NamedTuple):
    """What the team is told of a layer, and so what each of its fields must keep to."""

    drift: float
    size: float = checks.MAX_MAGNITUDE


class Supplied(Generator):
    """Its painter copies the frame that is on the canvas. Walls may differ between levels."""

    @property
    def examples(self) -> tuple[Array, ...]:
        """The fields and stacks that are known before any level is drawn."""
        raise NotImplementedError

    def draw(self, key: int, limits: Limits) -> Array:
        """The float64 frames for a key, shaped (frames, H, W), which nobody will change."""
        raise NotImplementedError

    @functools.cached_property
    def value_range(self) -> tuple[float, float]:
        return min(map(np.nanmin, self.examples)), max(map(np.nanmax, self.examples))

    @functools.cached_property
    def moves(self) -> bool:
        return any(example.ndim == 3 for example in self.examples)

    @property
    def grid(self) -> tuple[int, int]:
        return self.examples[0].shape[-2], self.examples[0].shape[-1]

    def brush(self) -> Array:
        return np.zeros(1, [("unused", "i8")])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


@dataclasses.dataclass(frozen=True, eq=False)
class Pool(Supplied, name="pool", paint=paint_given):
    """Each level takes one of these fields, or stacks of frames. They have one shape."""

    fields: Iterable[ArrayLike]

    def __post_init__(self) -> None:
        if not isinstance(self.fields, Iterable) or isinstance(self.fields, str):
            raise TypeError(f"a pool takes a list of fields, not {self.fields!r:.60}")
        named = ((f"field {index} of the pool", field) for index, field in enumerate(self.fields))
        fields = tuple(checks.grid(name, field, stack=True) for name, field in named)
        if not fields:
            raise ValueError("a pool needs at least one field")
        if len(shapes := sorted({field.shape[-2:] for field in fields})) > 1:
            raise ValueError(
                f"the fields of a pool must have one shape, not both {shapes[0]} and {shapes[1]}"
            )
        checks.store(self, fields=fields)

    @property
    def examples(self) -> tuple[Array, ...]:
        fields: Any = self.fields
        return fields  # type: ignore[no-any-return]

    def draw(self, key: int, limits: Limits) -> Array:
        return _as_frames(self.examples[_Key(key).generate_state(1, np.uint64).item() % len(self.examples)])


@dataclasses.dataclass(frozen=True, eq=False)
class Function(Supplied, name="function", paint=paint_given):
    """`function(rng)` returns a field, or a stack of frames. It is called once now, for a `sample`.

    That tells the grid, whether it moves, and the size of its values. Later levels may have other values.
    """

    function: Callable[[np.random.Generator], ArrayLike]
    sample: Array = dataclasses.field(init=False, repr=False)

    def __post_init__(self) -> None:
        checks.store(self, sample=checks.grid(_RETURNED, self.function(np.random.default_rng(0)), stack=True))

    @property
    def examples(self) -> tuple[Array, ...]:
        return (self.sample,)

    def draw(self, key: int, limits: Limits) -> Array:
        bits = np.random.PCG64(_Key(key))  # type: ignore[arg-type]
        return self.checked(self.function(np.random.Generator(bits)), limits)

    def checked(self, field: Any, limits: Limits) -> Array:
        """A private copy, as frames. The slow checks run only on what is unusual, or to name a fault."""
        is_plain = (
            type(field) is np.ndarray and field.dtype.kind in "iuf" and field.ndim in (2, 3) and len(field)
        )
        copy = np.array(field if is_plain else checks.grid(_RETURNED, field, stack=True), float, order="C")
        if (frames := _as_frames(copy)).shape[1:] != self.grid:
            raise ValueError(f"{_RETURNED} has shape {copy.shape}, but its first field had {self.grid} cells")
        if len(frames) > 1 and not self.moves:
            raise ValueError(
                f"{_RETURNED} is a stack of frames, but its first field was not; always return one"
            )
        if _breaks(frames, *limits):
            checks.grid(_RETURNED, copy, stack=True)
            if (size := np.nanmax(np.abs(frames))) > limits.size:
                raise ValueError(f"{_RETURNED} holds {size:g}, far beyond its scale and its first field")
            raise ValueError(
                f"drift is {limits.drift!r}, but in {_RETURNED} a cell changes by "
                f"{float(np.nanmax(np.abs(np.diff(frames, axis=0))))!r} from one frame to the next"
            )
        return frames

    def __getstate__(self) -> dict[str, Any]:
        """So that a lambda, or a function of a notebook, reaches another process."""
        return {"function": CloudpickleWrapper(self.function), "sample": self.sample}  # type: ignore[arg-type]

    def __setstate__(self, state: dict[str, Any]) -> None:
        checks.store(self, function=state["function"].fn, sample=read_only(state["sample"]))


class _Key(ISpawnableSeedSequence):
    """Seeds a bit generator in a fraction of the time that a SeedSequence takes."""

    def __init__(self, key: int) -> None:
        self._key = key

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Array:
        words = np.empty(n_words, np.uint64)
        _fill_words(np.uint64(self._key), words)
        return words.astype(dtype, copy=False)

    def spawn(self, n_children: int) -> list[Any]:
        return self._sequence.spawn(n_children)

    @functools.cached_property
    def _sequence(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self._key)


def _as_frames(field: Array) -> Array:
    return field if field.ndim == 3 else field[None]


@phase
def _fill_words(key: np.uint64, words: Array) -> None:
    """Unrelated to what the level's own stream draws from that key."""
    for index in range(len(words)):
        words[index] = scramble(scramble(key) + np.uint64(index) * STRIDE)


@phase
def _breaks(frames: Array, drift: float, size: float) -> bool:
    """Is there no open cell, a value that is too large, a change that is too fast, or a wall that moves?"""
    area, open_cells, faults = frames[0].size, 0, 0
    for cell in range(frames.size):
        open_cells += item(frames, cell) == item(frames, cell)
        faults += abs(item(frames, cell)) > size
    for cell in range(area, frames.size):
        value, last = item(frames, cell), item(frames, cell - area)
        faults += abs(value - last) > drift + _ROUNDING * (drift + abs(value))
        faults += (value == value) != (last == last)
    return faults > 0 or open_cells == 0
