"""A policy that explores only where a better source could still be, and stops when that no longer pays."""

from typing import NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array
from safe_source_env.support import checks

from ..planning.episodic import Episodic
from . import moving, points, still
from .chart import Chart, blank_chart
from .points import PointConstants
from .trips import Memory, new_memory


class _Memory(NamedTuple):
    team: Memory
    chart: Chart | None  # only where a layer drifts
    by_points: bool


class Frontier(Episodic[_Memory]):
    """Explores where a better source could still be, while that pays. It moves on certified cells alone.

    Keyword arguments replace fields of `Constants`, `RadioConstants`, `MovingConstants` and `PointConstants`.
    """

    keeps_certified = True

    def __init__(self, **constants: float) -> None:
        checks.refuse_unknown_settings(PointConstants, constants)
        self.constants = PointConstants(**constants)

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        chart = blank_chart(view.rules.walls.size) if view.rules.drifts else None
        return _Memory(new_memory(view, self.constants, rng), chart, points.suits(view.rules))

    def choose(self, view: View, memory: _Memory) -> Array:
        team, chart, by_points = memory
        if by_points:
            return points.decide(view.knowledge, team)
        return (
            still.decide(view.knowledge, team)
            if chart is None
            else moving.decide(view.knowledge, team, chart)
        )
