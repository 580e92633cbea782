"""A policy that explores only where a better source could still be, and stops when that no longer pays."""

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array
from safe_source_env.support import checks

from ..planning.episodic import Episodic
from . import moving, still
from .chart import Chart, blank_chart
from .constants import MovingConstants
from .trips import Memory, new_memory

_Memory = tuple[Memory, Chart | None]  # there is a chart only where a layer drifts


class Frontier(Episodic[_Memory]):
    """Explores where a better source could still be, while that pays. It moves on certified cells alone.

    Keyword arguments replace fields of `Constants` and `MovingConstants`.
    """

    keeps_certified = True

    def __init__(self, **constants: float) -> None:
        checks.refuse_unknown_settings(MovingConstants, constants)
        self.constants = MovingConstants(**constants)

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        rules = view.rules
        return new_memory(rules, self.constants, rng), blank_chart(rules.walls.size) if rules.drifts else None

    def choose(self, view: View, memory: _Memory) -> Array:
        team, chart = memory
        return (
            still.decide(view.knowledge, team)
            if chart is None
            else moving.decide(view.knowledge, team, chart)
        )
