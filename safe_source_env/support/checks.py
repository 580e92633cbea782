"""Checks on the values that users give. Each returns the value in its one stored form."""

import dataclasses
import difflib
import math
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from .arrays import Array, read_only
from .memory import require_memory

MAX_SIDE = 2048
MAX_AGENTS = 1024
MAX_RADIUS = 32
MAX_ENVS = 65_536
MAX_STEPS = 10**6
MAX_MAGNITUDE = 1e100  # keeps every product and sum in the kernels finite

_BYTES_PER_VALUE = 32  # of a field: a scenario's copy, an environment's, and the checks

T = TypeVar("T")


class NotApplicableError(ValueError):
    """A policy cannot run under these rules. The message says why."""


@dataclasses.dataclass(frozen=True)
class Uniform:
    """A range from which each agent's setting is drawn anew for each level."""

    low: float
    high: float


PerAgent = float | tuple[float, ...] | Uniform
PerAgentLike = PerAgent | Sequence[float] | Mapping[str, Sequence[float]] | Array


def _scalar(value: Any) -> Any:
    """The number in an array or tensor of no dimensions."""
    return value.item() if getattr(value, "ndim", None) == 0 and not np.ma.is_masked(value) else value


def number(name: str, value: Any) -> float:
    value = _scalar(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not -MAX_MAGNITUDE <= float(value) <= MAX_MAGNITUDE:
        raise ValueError(f"{name} must be finite and at most {MAX_MAGNITUDE:g} in size, not {value}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if number(name, value) < 1 / MAX_MAGNITUDE:
        raise ValueError(f"{name} must be positive (at least {1 / MAX_MAGNITUDE:g}), not {value}")
    return float(value)


def within(name: str, value: Any, low: float, high: float = math.inf) -> float:
    if not low <= number(name, value) <= high:
        raise ValueError(f"{name} must be {_span(low, high)}, not {value}")
    return float(value)


def integer(name: str, value: Any, low: int, high: float = math.inf) -> int:
    value = _scalar(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be {_span(low, high)}, not {value}")
    return int(value)


def not_negative(name: str, value: Any) -> float:
    return within(name, value, 0)


def _span(low: float, high: float) -> str:
    return f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    if value not in options:
        raise unknown(name, value, options)
    return value


def unknown(kind: str, name: str, known: Iterable[str]) -> ValueError:
    """The error for a name that is not known, with the nearest that is."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return ValueError(f"unknown {kind} {name!r}; {hint}")


def refuse_unknown_settings(cls: Any, names: Iterable[str]) -> None:
    known = [field.name for field in dataclasses.fields(cls)]
    for name in names:
        if name not in known:
            raise unknown("setting", name, known)


def store(frozen: object, **values: Any) -> None:
    """Put checked values into a frozen dataclass."""
    vars(frozen).update(values)


def pair(name: str, value: Any, check: Callable[[str, Any], T]) -> tuple[T, T]:
    if not is_sequence(value):
        raise TypeError(f"{name} must be a pair of numbers, not {value!r}")
    if len(value) != 2:
        raise ValueError(f"{name} must be a pair of numbers, not {value!r}")
    return check(name, value[0]), check(name, value[1])


def interval(name: str, value: Any, check: Callable[[str, Any], float] = number) -> tuple[float, float]:
    low, high = pair(name, value, check)
    if low > high:
        raise ValueError(f"{name} must run from low to high, not from {low} to {high}")
    return low, high


def grid_shape(name: str, value: Any) -> tuple[int, int]:
    return pair(name, value, lambda _, side: integer(f"each side of {name}", side, 1, MAX_SIDE))


def radius(name: str, value: Any) -> int:
    return integer(name, value, 0, MAX_RADIUS)


def not_zero(name: str, value: Any) -> float:
    if number(name, value) == 0:
        raise ValueError(f"{name} must not be 0: above 0 it makes the limit a floor, below 0 a ceiling")
    return float(value)


def probability(name: str, value: Any) -> float:
    if not 0 < number(name, value) < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}")
    return float(value)


def is_sequence(value: Any) -> bool:
    return getattr(value, "ndim", 0) > 0 or (
        isinstance(value, Sequence) and not isinstance(value, str | bytes)
    )


def per_agent(name: str, value: Any, check: Callable[[str, Any], float], num_agents: int | None) -> PerAgent:
    """One value, one for each agent, or a range to draw from."""
    if isinstance(value, Uniform):
        value = {"uniform": (value.low, value.high)}
    if isinstance(value, Mapping):
        if set(value) != {"uniform"}:
            raise ValueError(f'a range for {name} is written {{"uniform": [low, high]}}, not {value!r}')
        return Uniform(*interval(name, value["uniform"], check))
    if not is_sequence(value):
        return check(name, value)
    if num_agents is not None and len(value) != num_agents:
        raise ValueError(
            f"{name} has {len(value)} values for {num_agents} agents; give one value, one for each agent, "
            'or a range such as {"uniform": [2, 19]}'
        )
    return tuple(check(name, item) for item in value)


def bounds_of(setting: Any, num_agents: int) -> Array:
    """The least and greatest value of a per-agent setting, shaped (agents, 2)."""
    ends = [[setting.low, setting.high]] if isinstance(setting, Uniform) else np.reshape(setting, (-1, 1))
    return np.broadcast_to(np.asarray(ends, float), (num_agents, 2))


def as_array(name: str, value: Any) -> Array:
    """From lists, tensors or pandas. What the value marks as missing is masked."""
    if hasattr(value, "detach"):  # a tensor, on any device
        value = value.detach().cpu().tolist()
    try:
        array = np.ma.asarray(value)
    except ValueError as error:
        raise ValueError(
            f"{name} must form a regular array, with equally long rows, not {value!r:.80}"
        ) from error
    if array.dtype.kind == "O":  # such as pandas' nullable types give
        items = [_scalar(item) for item in array.ravel().tolist()]
        missing = [item is None or type(item).__name__ == "NAType" for item in items]
        known = np.array([0 if gap else item for item, gap in zip(items, missing, strict=True)])
        array = np.ma.array(known, mask=missing).reshape(array.shape)
    return array


def real_numbers(name: str, value: Any) -> Array:
    """A float64 array, with NaN where a value is masked or missing."""
    array = as_array(name, value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be numbers, not {value!r:.60}")
    return np.ma.filled(array.astype(float), np.nan)


def grid(name: str, value: Any, *, stack: bool = False) -> Array:
    """A private, read-only float64 copy of a field, or of a `stack` of frames. Masked cells are walls."""
    frames = value if stack and isinstance(value, list | tuple) else ()
    if len(shapes := sorted({frame.shape for frame in frames if getattr(frame, "ndim", 0) == 2})) > 1:
        raise ValueError(f"the frames of {name} must have one shape, not both {shapes[0]} and {shapes[1]}")
    array = value if isinstance(value, np.ndarray) and value.dtype.kind != "O" else as_array(name, value)
    if array.dtype.kind not in "biuf":
        hint = "; read a file with load_field" if array.ndim == 0 else ""
        raise TypeError(f"{name} must be a 2-D array of numbers or a generator, not {value!r:.60}{hint}")
    if array.ndim not in (2, 2 + stack) or not len(array):
        raise ValueError(
            f"{name} must have 2 dimensions{', or 3 for frames' * stack}, not shape {array.shape}"
        )
    grid_shape(name, array.shape[-2:])
    require_memory(_BYTES_PER_VALUE * array.size, f"the {array.size:,} values of {name}")
    cells = np.ascontiguousarray(real_numbers(name, array))
    if (np.abs(cells) > MAX_MAGNITUDE).any():
        raise ValueError(f"{name} holds infinite or enormous values; mark cells without data as NaN")
    if (walls := np.isnan(cells)).all():
        raise ValueError(f"{name} has no cell with data: all are NaN")
    if cells.ndim == 3 and (walls != walls[0]).any():
        frame, *cell = np.argwhere(walls != walls[0])[0].tolist()
        raise ValueError(
            f"walls must be the same in every frame of {name}, but frame {frame} differs at {tuple(cell)}"
        )
    return read_only(cells)


def whole_numbers(name: str, value: Any) -> Array:
    """A C-ordered int64 array with exactly these values. Floats pass if they are whole."""
    if type(value) is np.ndarray and value.dtype.kind == "i":
        return (
            value if value.flags.carray and value.dtype == np.int64 else np.array(value, np.int64, order="C")
        )
    masked = as_array(name, value)
    if np.ma.is_masked(masked):
        raise ValueError(f"{name} must be integers, but some are masked or missing")
    array = np.asarray(masked)
    if array.dtype.kind == "O" and all(isinstance(item, int) for item in array.flat):
        raise ValueError(f"{name} out of range: {value!r:.80}")
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be integers, not {value!r:.80}")
    if array.dtype.kind != "i" and (broken := array != np.round(array)).any():
        raise ValueError(f"{name} must be whole numbers, not {array[broken][0]}")
    if array.dtype.kind != "i" and (huge := np.abs(array.astype(float)) > 2**62).any():
        raise ValueError(f"{name} out of range: {array[huge][0]}")
    return np.array(array, np.int64, order="C")


def open_cells(name: str, value: Any, walls: Array, count: int | None = None) -> Array:
    """(row, col) pairs, shaped (count, 2), that lie on the grid and on no wall."""
    cells = whole_numbers(name, value)
    if cells.ndim != 2 or cells.shape[1] != 2 or count not in (None, len(cells)):
        raise ValueError(f"{name} must be {count or 'some'} (row, col) pairs, not shape {cells.shape}")
    if (outside := ((cells < 0) | (cells >= walls.shape)).any(axis=1)).any():
        cell = tuple(cells[outside][0].tolist())
        raise ValueError(f"{name}: {cell} is outside the {walls.shape[0]} x {walls.shape[1]} grid")
    if (blocked := walls[cells[:, 0], cells[:, 1]]).any():
        raise ValueError(f"{name}: {tuple(cells[blocked][0].tolist())} is a wall")
    return cells
