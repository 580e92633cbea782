"""A policy that explores only where a better source could still be, and stops when that no longer pays."""

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array
from safe_source_env.support import checks

from ..planning.episodic import Episodic
from . import moving, points, still
from .chart import Chart, blank_chart
from .points import PointConstants
from .trips import Memory, new_memory

_Memory = tuple[Memory, Chart | None]  # there is a chart only where a layer drifts


class Frontier(Episodic[_Memory]):
    """Explores where a better source could still be, while that pays. It moves on certified cells alone.

    Keyword arguments replace fields of `Constants`, `RadioConstants`, `MovingConstants` and `PointConstants`.
    """

    keeps_certified = True

    def __init__(self, **constants: float) -> None:
        checks.refuse_unknown_settings(PointConstants, constants)
        self.constants = PointConstants(**constants)

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        rules = view.rules
        return new_memory(view, self.constants, rng), blank_chart(rules.walls.size) if rules.drifts else None

    def choose(self, view: View, memory: _Memory) -> Array:
        team, chart = memory
        if points.suits(view.rules):
            return points.decide(view.knowledge, team)
        return (
            still.decide(view.knowledge, team)
            if chart is None
            else moving.decide(view.knowledge, team, chart)
        )
