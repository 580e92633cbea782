"""The settings of a task."""

import dataclasses
import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.state import OBSERVATIONS, REWARDS
from ..fields.generators import Generator, Moats, Peaks, as_field
from ..support import checks
from ..support.arrays import Array, read_only
from ..support.checks import PerAgentLike, Uniform

MOVES = ("walk", "jump")
OBJECTIVES = ("sources", "cells")
GENERATED_SCALE = 100.0
PROMINENCE = 0.05  # of scale, unless min_prominence is given

_GENERATED_DEFAULTS = {"b": Uniform(2.0, 19.0), "c": 30.0, "noise_variance": 25.0}
# Settings in a field's own units, which never carry over to a user's field.
_IN_FIELD_UNITS = ("hazard", "scale", "background", "min_prominence", "starts", *_GENERATED_DEFAULTS)


@dataclasses.dataclass(frozen=True, eq=False)
class Hazard:
    """A second field on which safety is judged. Its `scale` defaults as the first field's does."""

    field: Array | Generator
    noise_variance: PerAgentLike
    scale: float | None = None

    def __post_init__(self) -> None:
        field = as_field("the hazard's field", self.field)
        scale = _natural_units(field)[1] if self.scale is None else self.scale
        variance = checks.per_agent("the hazard's noise_variance", self.noise_variance, checks.positive, None)
        checks.store(self, field=field, noise_variance=variance, scale=checks.positive("its scale", scale))


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Scenario:
    """A task, as plain validated data; docs/task.md defines each setting.

    A per-agent setting is one value, one for each agent, or a range: {"uniform": [2, 19]}.
    With an array as `field`, `b`, `c` and `noise_variance` must be given.
    """

    field: Array | Generator = dataclasses.field(default_factory=Peaks)
    hazard: Hazard | None = None
    scale: float | None = None  # default: 100 for a generator, an array's range
    background: float | None = None  # default: 0 for a generator, an array's minimum
    num_agents: int = 3
    sensor_radius: PerAgentLike = 2
    noise_variance: PerAgentLike | None = None  # default for a generator: 25
    noise_correlation: float = 0.0  # the part of a reading's variance that its window shares
    b: PerAgentLike | None = None  # default for a generator: uniform in [2, 19]
    c: float | None = None  # default for a generator: 30
    delta: float = 0.05
    beta: float | None = None  # a fixed β, for ablations; it gives up the safety promise
    starts: tuple[tuple[int, int], ...] | None = None
    moves: str = "walk"
    objective: str = "sources"
    min_prominence: float | None = None  # None is 5% of scale
    reward: str = "team"
    observation: str | None = None  # None is "local" when walking and "map" when jumping
    shield: bool = False
    max_cycles: int = 800

    def __new__(cls, **given: Any) -> "Scenario":
        checks.refuse_unknown_settings(cls, given)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        count = checks.integer("num_agents", self.num_agents, 1, checks.MAX_AGENTS)
        checks.store(self, field=as_field("field", self.field), hazard=_as_hazard(self.hazard))
        self._check_layers(count)
        self._fill_defaults()
        checks.store(
            self,
            scale=checks.positive("scale", self.scale),
            background=checks.number("background", self.background),
            num_agents=count,
            sensor_radius=checks.per_agent("sensor_radius", self.sensor_radius, checks.radius, count),
            noise_variance=checks.per_agent("noise_variance", self.noise_variance, checks.positive, count),
            noise_correlation=checks.within("noise_correlation", self.noise_correlation, 0, 1),
            b=checks.per_agent("b", self.b, checks.slope, count),
            c=checks.number("c", self.c),
            delta=checks.probability("delta", self.delta),
            moves=checks.choice("moves", self.moves, MOVES),
            objective=checks.choice("objective", self.objective, OBJECTIVES),
            reward=checks.choice("reward", self.reward, REWARDS),
            shield=checks.flag("shield", self.shield),
            max_cycles=checks.integer("max_cycles", self.max_cycles, 1, checks.MAX_STEPS),
        )
        if self.beta is not None:
            checks.store(self, beta=checks.within("beta", self.beta, 0))
        if self.min_prominence is not None:
            checks.store(self, min_prominence=checks.within("min_prominence", self.min_prominence, 0))
        if self.observation is not None:
            checks.choice("observation", self.observation, OBSERVATIONS)
        if self.starts is not None:
            starts = checks.open_cells("starts", self.starts, self.walls, count)
            checks.store(self, starts=tuple(map(tuple, starts.tolist())))
        self._check_safety_is_possible()

    def replace(self, **changes: Any) -> "Scenario":
        """A copy with some settings changed. A user's field or hazard inherits nothing in other units."""
        checks.refuse_unknown_settings(self, changes)
        if "field" in changes:
            changes["field"] = as_field("field", changes["field"])
            if isinstance(changes["field"], np.ndarray) or isinstance(self.field, np.ndarray):
                changes = dict.fromkeys(_IN_FIELD_UNITS) | changes
        if "hazard" in changes:
            hazard = changes["hazard"] = _as_hazard(changes["hazard"])
            if (hazard is None) != (self.hazard is None) or (hazard and isinstance(hazard.field, np.ndarray)):
                changes = {"b": None, "c": None} | changes
        return dataclasses.replace(self, **changes) if changes else self

    def describe(self) -> dict[str, Any]:
        """The settings as JSON, with a digest in place of each array."""
        return {field.name: _plain(getattr(self, field.name)) for field in dataclasses.fields(self)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scenario) and self.describe() == other.describe()

    def __hash__(self) -> int:
        return hash(repr(self.describe()))

    @property
    def layers(self) -> tuple[Array | Generator, ...]:
        """The field, then the hazard's if there is one. Safety is judged on the last."""
        return (self.field, self.hazard.field) if self.hazard else (self.field,)

    @property
    def is_generated(self) -> bool:
        """Does each level have a new field or hazard?"""
        return not all(isinstance(layer, np.ndarray) for layer in self.layers)

    @property
    def shape(self) -> tuple[int, int]:
        assert not isinstance(self.field, Moats)
        return self.field.shape[0], self.field.shape[1]

    @functools.cached_property
    def walls(self) -> Array:
        """The cells without data in the field or the hazard."""
        walls = np.zeros(self.shape, bool)
        for layer in self.layers:
            if isinstance(layer, np.ndarray):
                walls |= np.isnan(layer)
        return read_only(walls)

    def _check_layers(self, num_agents: int) -> None:
        if isinstance(self.field, Moats):
            raise ValueError("Moats follow the contours of a field, so they can only be a hazard")
        if self.hazard:
            name = "the hazard's noise_variance"
            checks.per_agent(name, self.hazard.noise_variance, checks.positive, num_agents)
            if not isinstance(self.hazard.field, Moats) and self.hazard.field.shape != self.shape:
                raise ValueError(
                    f"the hazard has shape {self.hazard.field.shape}, but the field {self.shape}"
                )

    def _fill_defaults(self) -> None:
        is_users = isinstance(self.field, np.ndarray)
        needed = ("b", "c", "noise_variance") if is_users else ("b", "c") if self.hazard else ()
        if missing := [name for name in needed if getattr(self, name) is None]:
            raise ValueError(
                f"give {', '.join(missing)} in the units of your {'field' if is_users else 'hazard'}: a cell "
                "is safe if b * reading >= c, and another scenario's limit or noise must not apply to it"
            )
        background, scale = _natural_units(self.field)
        defaults = _GENERATED_DEFAULTS | {"background": background, "scale": scale}
        checks.store(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})

    def _check_safety_is_possible(self) -> None:
        """Refuse at once what could never give a level, for any b that an agent may draw."""
        b, guard = checks.bounds_of(self.b, self.num_agents), self.layers[-1]
        if (b[:, 0] * b[:, 1] < 0).any():
            raise ValueError(f"the range of b must not include 0, as {self.b} does")
        values = guard[~self.walls] if isinstance(guard, np.ndarray) else np.array(guard.value_range)
        if not values.size:
            raise ValueError("no cell has data in both the field and the hazard")
        low, high = values.min(), values.max()
        if (hopeless := np.maximum(b * low, b * high) < self.c).any():
            agent, end = np.argwhere(hopeless)[0]
            raise ValueError(
                f"no cell is safe for agent_{agent}: it needs {b[agent, end]:g} * reading >= {self.c:g}, "
                f"and readings run from {low:g} to {high:g}"
            )
        if self.starts and isinstance(guard, np.ndarray):
            for agent, start in enumerate(self.starts):
                if (b[agent] * guard[start] < self.c).any():
                    raise ValueError(
                        f"the start {start} of agent_{agent} is unsafe: it reads {guard[start]:g}, "
                        f"and b * reading must be at least {self.c:g}"
                    )


def _natural_units(field: Array | Generator) -> tuple[float, float]:
    """The default background and scale."""
    if not isinstance(field, np.ndarray):
        return 0.0, GENERATED_SCALE
    low, high = float(np.nanmin(field)), float(np.nanmax(field))
    return low, high - low or 1.0


def _as_hazard(value: Any) -> Hazard | None:
    if value is None or isinstance(value, Hazard):
        return value
    if not isinstance(value, Mapping):
        raise TypeError("hazard must be a Hazard, or a dict with its field, noise_variance and scale")
    checks.refuse_unknown_settings(Hazard, value)
    if missing := {"field", "noise_variance"} - set(value):
        raise ValueError(f"the hazard needs its own {' and '.join(sorted(missing))}")
    return Hazard(**value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"shape": list(value.shape), "sha256": hashlib.sha256(value.tobytes()).hexdigest()}
    if isinstance(value, Uniform):
        return {"uniform": [value.low, value.high]}
    if isinstance(value, Hazard | Generator):
        kind = {} if isinstance(value, Hazard) else {"generator": type(value).__name__.lower()}
        return kind | {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
