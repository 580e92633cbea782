"""What generators share. Distances are in cells."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from ...support import checks
from ...support.arrays import Array, Record, record

TOP = 100.0  # the nominal size of generated values

# (brush, canvas, stream, fields, layer, frame): paints fields[layer], and returns False if it finds no room.
# Each frame of a level is painted from the same state of the stream.
Paint = Callable[[Record, Array, Array, Array, int, int], bool]

GENERATORS: dict[str, type["Generator"]] = {}


@dataclasses.dataclass(frozen=True, eq=False)
class Generator:
    """A subclass is a frozen dataclass of settings, with its `name` and `paint` entry as class keywords."""

    name: ClassVar[str]
    paint: ClassVar[Paint]

    def __init_subclass__(cls, *, name: str = "", paint: Paint | None = None) -> None:
        if paint:  # or else it is only a base of others
            cls.name, cls.paint, GENERATORS[name] = name, staticmethod(paint), cls

    @property
    def value_range(self) -> tuple[float, float]:
        """No level has a value outside it."""
        return 0.0, TOP

    @property
    def drift(self) -> float:
        """The usual limit on a cell's change from one frame to the next; 0 if it does not move."""
        return 0.0

    @property
    def moves(self) -> bool:
        return self.drift > 0

    @property
    def grid(self) -> tuple[int, int] | None:
        """Its shape; None if it follows the field, and so can only be a hazard."""
        return getattr(self, "shape", None)

    @property
    def canvas(self) -> Array:
        """An array that `paint` copies from."""
        return np.zeros((1, 1))

    def brush(self) -> Array:
        """The numbers among the settings, as the one record that `paint` gets."""
        values = {name: np.array(value) for name, value in vars(self).items()}
        numbers = {
            name: value for name, value in values.items() if value.ndim < 2 and value.dtype.kind in "bif"
        }
        dtype = record(*((name, value.dtype, value.shape) for name, value in sorted(numbers.items())))
        return np.array([tuple(numbers[name] for name in dtype.names or ())], dtype)


def as_field(name: str, value: Any) -> Array | Generator:
    """A generator, also from a function or a dict like {"generator": "peaks", "count": 4}; or an array."""
    if isinstance(value, Generator):
        return value
    if isinstance(value, type):
        raise TypeError(f"{name} is the class {value.__name__}; give an instance, as in {value.__name__}()")
    if callable(value):
        value = {"generator": "function", "function": value}
    if not isinstance(value, Mapping):
        return checks.grid(name, value, stack=True)
    options = dict(value)
    cls = GENERATORS[checks.choice("generator", options.pop("generator", "peaks"), GENERATORS)]
    checks.refuse_unknown_settings(cls, options)
    return cls(**options)
