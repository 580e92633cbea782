"""What a team is told about its task."""

import dataclasses
from typing import Any

import numpy as np

from ..core.state import FIELD, HAZARD, OBSERVATIONS
from ..support import checks
from ..support.arrays import Array, read_only
from ..support.memory import require_memory
from .scenario import MOVES, OBJECTIVES, PROMINENCE


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Rules:
    """The public facts of one level. It holds nothing of the field but its walls and nominal size.

    `b`, `radii` and the variances are stored as one value for each agent, and may be given as one for all.
    """

    shape: tuple[int, int]
    num_agents: int
    b: Array  # a cell is safe for agent i if b[i] * g >= c
    c: float
    radii: Array
    variances: Array
    scale: float
    background: float = 0.0
    walls: Array = None  # type: ignore[assignment]  # (H, W) booleans; default: none
    hazard_variances: Array | None = None  # given if g is a hazard field, not the field itself
    hazard_scale: float | None = None
    noise_correlation: float = 0.0
    delta: float = 0.05
    beta: float | None = None
    moves: str = "walk"
    objective: str = "sources"
    min_prominence: float = None  # type: ignore[assignment]  # default: 5% of scale
    observation: str = None  # type: ignore[assignment]  # default: "local" walking, "map" jumping
    horizon: int = 800

    def __post_init__(self) -> None:
        shape = checks.grid_shape("shape", self.shape)
        checks.store(self, num_agents=checks.integer("num_agents", self.num_agents, 1, checks.MAX_AGENTS))
        walls = np.zeros(shape, bool) if self.walls is None else np.array(self.walls, order="C")
        if walls.shape != shape or walls.dtype != bool:
            raise ValueError(f"walls must be booleans of shape {shape}, not {walls.dtype} of {walls.shape}")
        scale = checks.positive("scale", self.scale)
        prominence = PROMINENCE * scale if self.min_prominence is None else self.min_prominence
        observation = self.observation or ("map" if self.moves == "jump" else "local")
        checks.store(
            self,
            shape=shape,
            walls=read_only(walls),
            b=self._for_each_agent("b", checks.slope),
            c=checks.number("c", self.c),
            radii=self._for_each_agent("radii", checks.radius),
            variances=self._for_each_agent("variances", checks.positive),
            scale=scale,
            background=checks.number("background", self.background),
            noise_correlation=checks.within("noise_correlation", self.noise_correlation, 0, 1),
            delta=checks.probability("delta", self.delta),
            beta=None if self.beta is None else checks.within("beta", self.beta, 0),
            moves=checks.choice("moves", self.moves, MOVES),
            objective=checks.choice("objective", self.objective, OBJECTIVES),
            min_prominence=checks.within("min_prominence", prominence, 0),
            observation=checks.choice("observation", observation, OBSERVATIONS),
            horizon=checks.integer("horizon", self.horizon, 1, checks.MAX_STEPS),
        )
        if (self.hazard_variances is None) != (self.hazard_scale is None):
            raise ValueError("a hazard needs both hazard_variances and hazard_scale")
        if self.hazard_variances is not None:
            checks.store(
                self,
                hazard_variances=self._for_each_agent("hazard_variances", checks.positive),
                hazard_scale=checks.positive("hazard_scale", self.hazard_scale),
            )

    @property
    def has_hazard(self) -> bool:
        return self.hazard_variances is not None

    def layer(self, hazard: bool) -> int:
        """Where a belief keeps the hazard's readings, or else the field's."""
        if hazard and not self.has_hazard:
            raise ValueError("these rules have no hazard field; give them hazard_variances and hazard_scale")
        return HAZARD if hazard else FIELD

    def require_team_maps(self, bytes_per_cell: float) -> None:
        """Refuse if a map of the grid for each agent, with cells this large, cannot fit in memory."""
        job = f"the maps of {self.shape} cells for {self.num_agents:,} agents"
        require_memory(bytes_per_cell * self.num_agents * self.walls.size, job)

    def _for_each_agent(self, name: str, check: Any) -> Array:
        values = checks.per_agent(name, getattr(self, name), check, self.num_agents)
        if isinstance(values, checks.Uniform):
            raise TypeError(f"{name} must be the team's real values, not a range")
        return read_only(np.broadcast_to(values, self.num_agents).copy())
