"""What a picture shows of a team at one step."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.belief.maps import fill_certified
from ..core.jit.compiling import phase
from ..core.state import Knowledge
from ..simulation.engine import Engine
from ..support.arrays import Array
from ..support.checks import integer
from ..team.view import View

Views = View | Sequence[View]  # the team's, one agent's, or under radio each agent's in order


@phase
def _fill_certified(known: Knowledge, index: int, out: Array) -> None:
    fill_certified(known, known.agents[index], out)


def views_of(engine: Engine, env: int) -> list[View]:
    return [engine.view(env, agent) for agent in range(engine.rules.num_agents)]


class Scene:
    """What the agents know between them or, with `agent`, what that one knows."""

    def __init__(self, views: Views, agent: int | None = None, links: ArrayLike = ()) -> None:
        first = views if isinstance(views, View) else views[0]
        self.rules, self.step, count = first.rules, first.step, first.rules.num_agents
        if isinstance(views, View):
            agent, views = views.agent if agent is None else agent, [views] * count
        elif [view.agent for view in views] not in (list(range(count)), [None] * count):
            raise ValueError(f"give one view, or that of each of the {count} agents in order")
        self.agent = None if agent is None else integer("agent", agent, 0, count - 1)
        self.views, self._links = views, np.asarray(links, int).reshape(-1, 2)
        self.subjects = list(range(count)) if self.agent is None else [self.agent]

        told = list(enumerate(views if self.agent is None else [views[self.agent]] * count))
        self.positions = np.array([view.positions[index] for index, view in told])
        self.in_touch = np.array([view.heard[index] == self.step for index, view in told])
        self.stranded = self.in_touch & [view.stranded[index] for index, view in told]
        self.links = self._links[self.in_touch[self._links].all(axis=1)]

    def known_to(self, agent: int | None) -> "Scene":
        return self if agent is None else Scene(self.views, agent, self._links)

    def certified(self, agent: int) -> Array:
        """(H, W): where an agent may go, by its own belief."""
        cells = np.empty(self.rules.shape, bool)
        _fill_certified(self.views[agent].knowledge, agent, cells.reshape(-1))
        return cells

    def explored(self) -> Array:
        views = {self.views[agent] for agent in self.subjects}
        cells: Array = np.any([np.isfinite(view.std) for view in views], axis=0)
        return cells
