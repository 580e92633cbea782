"""All that a policy may know."""

import functools
import math
from typing import Any, NoReturn

import numpy as np

from ..core.belief.ageing import BIAS
from ..core.belief.cells import MEAN, WEIGHT, plane_of
from ..core.belief.maps import fill_bound, fill_certified
from ..core.jit.compiling import phase
from ..core.sensors.windows import windows_of
from ..core.state import FIELD, HAZARD, NOBODY, Knowledge
from ..support.arrays import Array, read_only
from ..task.rules import Rules

_fill_bound = phase(fill_bound)


@phase
def _fill_certified(known: Knowledge, out: Array) -> None:
    for index in range(len(out)):
        fill_certified(known, known.agents[index], out[index])


class Estimate:
    """The belief about one field at one step. Maps are (H, W), read-only, and made when first asked for."""

    knowledge: Knowledge  # for compiled policies, through `kernels`; valid only until the next step
    _layer = FIELD

    def __init__(self, knowledge: Knowledge, layer: int) -> None:
        vars(self).update(knowledge=knowledge, _layer=layer)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a view is read-only, so {name} cannot be set")

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name in ("knowledge", "rules", "episode", "_layer")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, knowledge=state["knowledge"].frozen())

    @functools.cached_property
    def mean(self) -> Array:
        """The precision-weighted mean of each cell's readings (6b); the background while it has none."""
        unseen = self.knowledge.team["background"] if self._layer == FIELD else 0.0
        return read_only(np.where(self._plane(WEIGHT) > 0, self._plane(MEAN), unseen))

    @functools.cached_property
    def std(self) -> Array:
        """The standard deviation of that mean (6a); infinite while a cell has no reading."""
        noise, weight = self.knowledge.team["noise"][self._layer], self._plane(WEIGHT)
        if self.knowledge.team["counts"]:  # the rate is estimated, as if from at least one count
            noise = np.sqrt(np.maximum(self._plane(MEAN), 1 / np.maximum(weight, 1)))
        with np.errstate(divide="ignore"):
            return read_only(noise / np.sqrt(weight))

    @functools.cached_property
    def bias(self) -> Array:
        """The most that the field can have moved from what `mean` estimates; 0 if it does not drift."""
        drifts = self.knowledge.team["drift"][self._layer] > 0
        return read_only(np.where(self._plane(WEIGHT) > 0, self._plane(BIAS) if drifts else 0.0, 0.0))

    @functools.cached_property
    def lower(self) -> Array:
        """The current lower bound, the paper's D-LCB (9). With radio or a slope, the best so far."""
        return self._bound(-1.0)

    @functools.cached_property
    def upper(self) -> Array:
        """The current upper bound, its D-UCB (9)."""
        return self._bound(1.0)

    @functools.cached_property
    def readings(self) -> Array:
        """The latest readings: (agents, side, side), centred on each agent, NaN where there is none."""
        return read_only(windows_of(self.knowledge)[self._layer].astype(float))

    def _plane(self, plane: int) -> Array:
        return plane_of(self.knowledge, self._layer, plane).astype(float)

    def _bound(self, side: float) -> Array:
        bound = np.empty(self.knowledge.walls.shape)
        _fill_bound(self.knowledge, self._layer, side, bound.reshape(-1))
        return read_only(bound)


class Episode:
    """The views of one episode share one of these, so a policy can file its memory under it."""


class View(Estimate):
    """What the team, or under radio one agent, knows at one step: a belief, and more. It never changes."""

    rules: Rules
    episode: Episode

    def __init__(self, knowledge: Knowledge, rules: Rules, episode: Episode) -> None:
        attributes = self.__dict__
        attributes["knowledge"], attributes["rules"], attributes["episode"] = knowledge, rules, episode

    @property
    def step(self) -> int:
        """How many decisions the team has made."""
        return int(self.knowledge.batch["team"]["step"][0])  # quicker than a field of one record

    @property
    def agent(self) -> int | None:
        """Whose view this is, under radio. None if the team shares it."""
        owner = int(self.knowledge.team["owner"])
        return None if owner == NOBODY else owner

    @functools.cached_property
    def heard(self) -> Array:
        """(agents,): the step at which each agent was last heard of. All know the starts."""
        return read_only(self.knowledge.agents["heard"].clip(0, self.step).astype(np.int64))

    @functools.cached_property
    def positions(self) -> Array:
        """(agents, 2): each agent's row and column, when it was last heard of."""
        agents = self.knowledge.agents
        return read_only(np.array([agents["row"], agents["col"]], order="F").T)

    @functools.cached_property
    def certified(self) -> Array:
        """(agents, H, W): each agent's safe region (18)."""
        self.rules.require_team_maps(1)
        certified = np.empty((self.rules.num_agents, math.prod(self.rules.shape)), bool)
        _fill_certified(self.knowledge, certified)
        return read_only(certified.reshape(-1, *self.rules.shape))

    @functools.cached_property
    def refuges(self) -> Array:
        """(agents, 2): the cell that each agent may always take. It is its own, if that is certified."""
        agents = self.knowledge.agents
        return read_only(self.positions + np.array([agents["refuge_down"], agents["refuge_across"]]).T)

    @functools.cached_property
    def stranded(self) -> Array:
        """(agents,): who has no certified move, so that its refuge is a step of the retreat."""
        return read_only(self.knowledge.agents["stranded"].copy())

    @functools.cached_property
    def hazard(self) -> Estimate | None:
        """The belief about the hazard field, if there is one."""
        return Estimate(self.knowledge.copy().frozen(), HAZARD) if self.rules.has_hazard else None

    def detach(self) -> None:
        """Take a private copy of the owner's arrays. The owner calls this before it changes them."""
        vars(self)["knowledge"] = self.knowledge.copy().frozen()
