"""What a team is told about its task."""

import dataclasses
import math
from typing import Any

import numpy as np

from ..core.state import FIELD, HAZARD
from ..support import checks
from ..support.arrays import Array, read_only
from ..support.memory import require_memory
from .sensing import check_sensor
from .settings import COLLISIONS, PROMINENCE, SharedSettings, one_of, setting, step_count, team_size

PRECISIONS: dict[str, Any] = {"single": np.float32, "double": np.float64}
_CLEAR_OF_NOISE = 2.0  # deviations of one reading; the smoothed mean has no false peak this prominent


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Rules(SharedSettings):
    """The public facts of one level. It holds nothing of the field but its walls and nominal size.

    `b`, `radii` and the variances are stored as one value for each agent, and may be given as one for all.
    """

    shape: tuple[int, int] = setting(checks.grid_shape)
    num_agents: int = setting(team_size)
    b: Array = setting(checks.not_zero, per_agent=True)  # a cell is safe for agent i if b[i] * g >= c
    c: float = setting(checks.number)
    radii: Array = setting(checks.radius, per_agent=True)
    variances: Array = setting(checks.positive, None, per_agent=True)  # None with counts
    scale: float = setting(checks.positive)
    background: float = setting(checks.number, None)  # None leaves it to the belief; a view always has one
    walls: Array = None  # type: ignore[assignment]  # (H, W) booleans; default: none
    hazard_variances: Array | None = setting(checks.positive, None, per_agent=True)  # if g is a hazard field
    hazard_scale: float | None = setting(checks.positive, None)
    drift: float = setting(
        checks.not_negative, 0.0
    )  # the most that a cell changes from one frame to the next
    hazard_drift: float = setting(checks.not_negative, 0.0)
    horizon: int = setting(step_count, 800)
    precision: str = setting(one_of(PRECISIONS), "double")  # of the belief; real readings may need it all
    collisions: str = setting(one_of(COLLISIONS), "block")  # real robots collide

    def __post_init__(self) -> None:
        self.check_each()
        for name in self.names_with("per_agent"):
            if isinstance(values := getattr(self, name), checks.Uniform):
                raise TypeError(f"{name} must be the team's real values, not a range")
            if values is not None:
                vars(self)[name] = read_only(np.broadcast_to(values, self.num_agents).copy())
        walls = np.zeros(self.shape, bool) if self.walls is None else checks.as_array("walls", self.walls)
        if walls.shape != self.shape or walls.dtype != bool:
            raise ValueError(
                f"walls must be booleans of shape {self.shape}, not {walls.dtype} of {walls.shape}"
            )
        has_variance = self.variances is not None or self.hazard_variances is not None
        check_sensor(self, self.radii.min(), has_variance, self.drifts)
        if self.sensor == "gaussian" and self.variances is None:
            raise TypeError("give variances, each sensor's noise variance; or sensor='counts'")
        if self.sensor == "gaussian" and (self.hazard_variances is None) != (self.hazard_scale is None):
            raise ValueError("a hazard needs both hazard_variances and hazard_scale")
        if self.hazard_drift and not self.has_hazard:
            raise ValueError(
                "hazard_drift needs a hazard: give hazard_variances and hazard_scale, or use drift"
            )
        clear = min(PROMINENCE * self.scale, _CLEAR_OF_NOISE * math.sqrt(self.layers[FIELD][0].max()))
        checks.store(
            self,
            walls=read_only(np.array(np.ma.filled(walls, True), order="C")),
            min_prominence=clear if self.min_prominence is None else self.min_prominence,
            observation=self.observation or ("map" if self.moves == "jump" else "local"),
        )

    @property
    def has_hazard(self) -> bool:
        return self.hazard_scale is not None

    @property
    def drifts(self) -> bool:
        """May the field or the hazard change? Then the belief ages."""
        return bool(self.drift or self.hazard_drift)

    @property
    def certificates_expire(self) -> bool:
        """May the layer that safety is judged on change? Then agents can be stranded."""
        return bool(self.hazard_drift if self.has_hazard else self.drift)

    @property
    def layers(self) -> list[tuple[Array, float]]:
        """The variances and the scale of the field, and then of the hazard if there is one.

        A counter has those of a rate as high as the scale.
        """
        layers = ((self.variances, self.scale), (self.hazard_variances, self.hazard_scale))
        return [
            (np.full(self.num_agents, scale) if variances is None else variances, scale)
            for variances, scale in layers
            if scale is not None
        ]

    def layer(self, hazard: bool) -> int:
        """Where a belief keeps the hazard's readings, or else the field's."""
        if hazard and not self.has_hazard:
            raise ValueError("these rules have no hazard field; give them hazard_variances and hazard_scale")
        return HAZARD if hazard else FIELD

    def require_team_maps(self, bytes_per_cell: float) -> None:
        """Refuse if a map of the grid for each agent, with cells this large, cannot fit in memory."""
        job = f"the maps of {self.shape} cells for {self.num_agents:,} agents"
        require_memory(bytes_per_cell * self.num_agents * self.walls.size, job)
