"""The view of a part of a team, which any policy can take for a whole one."""

import dataclasses
import math

import numpy as np

from ..core.belief.cells import AT_LEAST, AT_MOST, end_trust, plane_of
from ..core.motion.retreat import find_refuges
from ..core.sensors.windows import window_shape, windows_of
from ..core.state import Knowledge
from ..support.arrays import Array
from ..task.rules import Rules
from .view import Episode, View


class Subteam:
    """Some agents of a team, numbered from 0, for whom some more cells are walls. It is an episode anew."""

    def __init__(self, rules: Rules, agents: Array, obstacles: Array) -> None:
        self.agents, self._obstacles, self._episode = agents, obstacles, Episode()
        walls = rules.walls.copy()
        walls[*obstacles.T] = True
        settings = {name: getattr(rules, name) for name in rules.names_with("per_agent")}
        theirs = {name: values[agents] for name, values in settings.items() if values is not None}
        self._rules = dataclasses.replace(rules, num_agents=len(agents), walls=walls, **theirs)

    def is_of(self, agents: Array, obstacles: Array) -> bool:
        return np.array_equal(agents, self.agents) and np.array_equal(obstacles, self._obstacles)

    def view(self, whole: View) -> View:
        if whole.rules.background != self._rules.background:
            self._rules = dataclasses.replace(self._rules, background=whole.rules.background)
        batch, radius = whole.knowledge.batch, int(self._rules.radii.max())
        blank = np.full((1, len(self._rules.layers), len(self.agents), *window_shape(radius)), math.nan)
        own = {
            "agents": batch["agents"][:, self.agents],
            "gliders": batch["gliders"][:, self.agents] if batch["gliders"].size else batch["gliders"],
            "walls": self._rules.walls[None],
            "readings": blank.astype(batch["readings"].dtype),
        }
        known, rim = Knowledge.of(**{**batch, **own}), int(whole.rules.radii.max()) - radius
        inner = slice(rim, rim + 2 * radius + 1)
        windows_of(known)[:] = windows_of(whole.knowledge)[:, self.agents, inner, inner]
        known.agents["by_row"] = np.argsort(known.agents["row"], kind="stable")
        self._build_walls(known)
        find_refuges(known)
        return View(known.frozen(), self._rules, self._episode)

    def _build_walls(self, known: Knowledge) -> None:
        for layer, plane in np.ndindex(len(known.cells), known.cells.shape[2]):
            plane_of(known, layer, plane)[*self._obstacles.T] = (
                math.nan if plane in (AT_LEAST, AT_MOST) else 0
            )
        for agent in known.agents:  # a start is certified whatever its bounds
            if agent.start_row >= 0 and known.walls[agent.start_row, agent.start_col]:
                end_trust(known, agent)
