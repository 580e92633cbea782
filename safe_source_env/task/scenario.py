"""The settings of a task."""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.scoring import REWARDS
from ..fields.generators import Generator, Peaks, as_field
from ..fields.generators.base import TOP
from ..fields.generators.supplied import Function, Limits, Pool, Supplied
from ..support import checks
from ..support.arrays import Array, read_only
from ..support.checks import PerAgentLike, Uniform
from .seeds import level_set
from .sensing import check_rates, check_sensor, check_slope
from .settings import SharedSettings, one_of, setting, step_count

_GENERATED_DEFAULTS = {"b": Uniform(2.0, 19.0), "c": 30.0, "noise_variance": 25.0}
_SLOPES = {"slope": None, "log_slope": None}
_OF_GUARD = ("b", "c", *_SLOPES)  # the settings that describe the layer on which safety is judged


@dataclasses.dataclass(frozen=True, eq=False)
class Hazard:
    """A second field on which safety is judged. Its `scale` and `drift` default as the first field's do."""

    field: Array | Generator
    noise_variance: PerAgentLike | None = None  # None with counts
    scale: float | None = None
    drift: float | None = None

    def __post_init__(self) -> None:
        field = as_field("the hazard's field", self.field)
        if isinstance(field, Function) and self.scale is None:
            raise ValueError("give the hazard's scale, the nominal size of what its function returns")
        scale = _natural_units(field)[1] if self.scale is None else self.scale
        variance = self.noise_variance
        if variance is not None:
            variance = checks.per_agent("the hazard's noise_variance", variance, checks.positive, None)
        checks.store(
            self,
            field=field,
            noise_variance=variance,
            scale=checks.positive("its scale", scale),
            drift=_drift_of("the hazard's", field, self.drift),
        )


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Scenario(SharedSettings):
    """A task, as plain validated data; docs/task.md defines each setting.

    A per-agent setting is one value, one for each agent, or a range: {"uniform": [2, 19]}.
    With a `field` of your own, `b`, `c` and `noise_variance` must be given; with a function, `scale` too.
    """

    field: Array | Generator = dataclasses.field(default_factory=Peaks)
    hazard: Hazard | None = None
    scale: float = setting(checks.positive, None, in_field_units=True)  # default: 100, or an array's range
    background: float = setting(checks.number, None, in_field_units=True)  # default: 0, or its minimum
    drift: float = setting(checks.not_negative, None, in_field_units=True)  # default: the field's own
    sensor_radius: PerAgentLike = setting(checks.radius, 2, per_agent=True)
    noise_variance: PerAgentLike = setting(checks.positive, None, per_agent=True, in_field_units=True)
    b: PerAgentLike = setting(checks.not_zero, None, per_agent=True)
    c: float = setting(checks.number, None)
    starts: tuple[tuple[int, int], ...] | None = None
    reward: str = setting(one_of(REWARDS), "team")
    shield: bool = setting(checks.flag, False)
    max_cycles: int = setting(step_count, 800)
    levels: int | tuple[int, ...] | None = setting(level_set, None)  # from which unseeded resets draw
    mask_in_observation: bool = setting(checks.flag, False)

    def __post_init__(self) -> None:
        checks.store(self, field=as_field("field", self.field), hazard=_as_hazard(self.hazard))
        self._fill_defaults()
        self.check_each()
        checks.store(self, drift=_drift_of("the field's", self.field, self.drift))
        self._check_layers()
        self._check_sensor()
        if self.starts is not None:
            starts = checks.open_cells("starts", self.starts, self.walls, self.num_agents)
            checks.store(self, starts=tuple(map(tuple, starts.tolist())))
        self._check_room()
        self._check_safety_is_possible()

    def replace(self, **changes: Any) -> "Scenario":
        """A copy with some settings changed. A user's field or hazard inherits nothing in other units."""
        checks.refuse_unknown_settings(self, changes)
        if changes.get("sensor", self.sensor) != self.sensor:
            changes = {"noise_variance": None} | changes
        if changes.keys() & _SLOPES.keys():
            changes = _SLOPES | changes
        if changes.get("radio_range", 0) is None:
            changes = {"radio_loss": 0.0} | changes
        if "field" in changes:
            changes = {"drift": None} | changes | {"field": as_field("field", changes["field"])}
            if _is_users(changes["field"]) or _is_users(self.field):
                changes = dict.fromkeys(self._lost_with_the_field("hazard" in changes)) | changes
        if "hazard" in changes:
            hazard = changes["hazard"] = _as_hazard(changes["hazard"])
            if (hazard is None) != (self.hazard is None) or (hazard and _is_users(hazard.field)):
                changes = dict.fromkeys(_OF_GUARD) | changes
        return dataclasses.replace(self, **changes) if changes else self

    def _lost_with_the_field(self, new_hazard: bool) -> list[str]:
        """What a field in other units does not inherit. A hazard stays, and so does the limit on it."""
        if self.hazard and _shape_of(self.hazard.field) is None and not new_hazard:
            raise ValueError(
                "this scenario's hazard follows the values of its own field, so it cannot guard another; "
                "give a new hazard, or hazard=None for none"
            )
        return ["starts", *self.names_with("in_field_units"), *(() if self.hazard else _OF_GUARD)]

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
    def is_supplied(self) -> bool:
        """Does Python give each level its field or hazard?"""
        return any(isinstance(layer, Supplied) for layer in self.layers)

    @property
    def is_moving(self) -> bool:
        return any(map(moves, self.layers))

    @property
    def shape(self) -> tuple[int, int]:
        if (shape := _shape_of(self.field)) is None:
            raise ValueError(
                f"{type(self.field).__name__} follow the contours of a field, so they can only be a hazard"
            )
        return shape

    @property
    def value_ranges(self) -> list[tuple[float, float]]:
        """For each layer, the least and the greatest value that an open cell may have."""
        if self.walls.all():
            raise ValueError("no cell has data in both the field and the hazard")
        return [
            layer.value_range
            if isinstance(layer, Generator)
            else (layer[..., ~self.walls].min(), layer[..., ~self.walls].max())
            for layer in self.layers
        ]

    @functools.cached_property
    def walls(self) -> Array:
        """The cells without data in the field or the hazard. A supplied level may have more."""
        walls = np.zeros(self.shape, bool)
        for layer in self.layers:
            if isinstance(layer, np.ndarray):
                walls |= np.isnan(first_frame(layer))
        return read_only(walls)

    def _check_layers(self) -> None:
        if self.hazard:
            name = "the hazard's noise_variance"
            if self.hazard.noise_variance is not None:
                checks.per_agent(name, self.hazard.noise_variance, checks.positive, self.num_agents)
            elif self.sensor == "gaussian":
                raise ValueError("the hazard needs its own noise_variance")
            if (shape := _shape_of(self.hazard.field)) not in (None, self.shape):
                raise ValueError(f"the hazard has shape {shape}, but the field {self.shape}")

    def _check_sensor(self) -> None:
        hazard, radii = self.hazard, checks.bounds_of(self.sensor_radius, self.num_agents)
        has_variance = self.noise_variance is not None or bool(hazard and hazard.noise_variance is not None)
        check_sensor(self, radii.min(), has_variance, bool(self.drift or (hazard and hazard.drift)))
        for low, high in self.value_ranges if self.sensor == "counts" else ():
            check_rates(low, high)
        if self.has_slope and isinstance(guard := self.layers[-1], np.ndarray):
            check_slope(self, guard, self.walls)

    def _check_room(self) -> None:
        if self.collisions == "block" and (room := int((~self.walls).sum())) < self.num_agents:
            raise ValueError(f"collisions are blocked, and {self.num_agents} agents have only {room} cells")
        if self.collisions == "block" and self.starts and len(set(self.starts)) < self.num_agents:
            raise ValueError("collisions are blocked, so no two starts may be the same cell")

    def _fill_defaults(self) -> None:
        unused = {"noise_variance"} if self.sensor == "counts" else set()
        is_users = _is_users(self.field)
        needed = ["b", "c", "noise_variance"] if is_users else ["b", "c"] if self.hazard else []
        if isinstance(self.field, Function):  # a background of 0 would leave a negative field worthless
            needed += ["scale", "background"] if self.field.value_range[1] < 0 else ["scale"]
        if missing := [name for name in needed if getattr(self, name) is None and name not in unused]:
            raise ValueError(
                f"give {', '.join(missing)} in the units of your {'field' if is_users else 'hazard'}: a cell "
                "is safe if b * reading >= c, and another scenario's limit or noise must not apply to it"
            )
        background, scale = _natural_units(self.field)
        defaults = _GENERATED_DEFAULTS | {"background": background, "scale": scale}
        lacking = [name for name in defaults if getattr(self, name) is None and name not in unused]
        checks.store(self, **{name: defaults[name] for name in lacking})

    def _check_safety_is_possible(self) -> None:
        """Refuse at once what could never give a level, for any b that an agent may draw."""
        b, guard = checks.bounds_of(self.b, self.num_agents), self.layers[-1]
        if (b[:, 0] * b[:, 1] < 0).any():
            raise ValueError(f"the range of b must not include 0, as {self.b} does")
        if isinstance(guard, Function):  # its sample says nothing of the other levels
            return
        low, high = self.value_ranges[-1]
        if (hopeless := np.maximum(b * low, b * high) < self.c).any():
            agent, end = np.argwhere(hopeless)[0]
            raise ValueError(
                f"no cell is safe for agent_{agent}: it needs {b[agent, end]:g} * reading >= {self.c:g}, "
                f"and readings run from {low:g} to {high:g}"
            )
        if self.starts and isinstance(guard, np.ndarray):
            for agent, start in enumerate(self.starts):
                if (b[agent] * (reading := first_frame(guard)[start]) < self.c).any():
                    raise ValueError(
                        f"the start {start} of agent_{agent} is unsafe: it reads {reading:g}, "
                        f"and b * reading must be at least {self.c:g}"
                    )


def _is_users(layer: Array | Generator) -> bool:
    return isinstance(layer, np.ndarray | Supplied)


def first_frame(layer: Array) -> Array:
    return layer if layer.ndim == 2 else layer[0]


def moves(layer: Array | Generator) -> bool:
    return layer.moves if isinstance(layer, Generator) else layer.ndim == 3


def _drift_of(whose: str, layer: Array | Generator, given: float | None) -> float:
    """One of our generators keeps to any limit. A stack must keep to it already."""
    drift = None if given is None else checks.not_negative(f"{whose} drift", given)
    if isinstance(layer, Pool):
        return max(_drift_of(whose, field, drift) for field in layer.examples)
    if isinstance(layer, Function) and layer.moves:
        if drift is None:
            raise ValueError(f"give {whose} drift, the most that a cell changes from one frame to the next")
        layer.checked(layer.sample, Limits(drift))
    if isinstance(layer, Generator):
        return layer.drift if drift is None else drift
    frames = itertools.pairwise(layer if moves(layer) else ())
    changes = [float(np.nanmax(np.abs(later - earlier))) for earlier, later in frames]
    largest = max(changes, default=0.0)
    if drift is not None and drift < largest:
        raise ValueError(
            f"{whose} drift is {drift!r}, but a cell changes by {largest!r} "
            f"after frame {changes.index(largest)}; give at least that, or leave it out"
        )
    return largest if drift is None else drift


def _shape_of(layer: Array | Generator) -> tuple[int, int] | None:
    return layer.grid if isinstance(layer, Generator) else (layer.shape[-2], layer.shape[-1])


def _natural_units(field: Array | Generator) -> tuple[float, float]:
    """The default background and scale."""
    if not isinstance(field, np.ndarray | Pool):
        return 0.0, TOP
    low, high = map(
        float, field.value_range if isinstance(field, Pool) else (np.nanmin(field), np.nanmax(field))
    )
    return low, high - low or 1.0


def _as_hazard(value: Any) -> Hazard | None:
    if value is None or isinstance(value, Hazard):
        return value
    if not isinstance(value, Mapping):
        raise TypeError("hazard must be a Hazard, or a dict with its field, noise_variance and scale")
    checks.refuse_unknown_settings(Hazard, value)
    if "field" not in value:
        raise ValueError("the hazard needs its own field")
    return Hazard(**value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"shape": list(value.shape), "sha256": hashlib.sha256(value.tobytes()).hexdigest()}
    if isinstance(value, Uniform):
        return {"uniform": [value.low, value.high]}
    if isinstance(value, Hazard | Generator):
        kind = {} if isinstance(value, Hazard) else {"generator": value.name}
        return kind | {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if callable(value):  # with its sample, this tells functions apart
        named = value if hasattr(value, "__qualname__") else type(value)
        return f"{named.__module__}.{named.__qualname__}"
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
