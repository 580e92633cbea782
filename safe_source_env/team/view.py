"""All that a policy may know."""

import functools
import math
from typing import Any, NoReturn

import numpy as np

from ..core.belief import fill_bound, fill_certified
from ..core.compiling import Entry
from ..core.moves import WALK_ACTIONS
from ..core.observation import observation_shape, observe_team
from ..core.state import FIELD, HAZARD, MEAN, OBSERVATIONS, WEIGHT, Knowledge
from ..support.arrays import Array, read_only
from ..support.checks import choice
from ..task.rules import Rules
from .knowledge import frozen_copy

_fill_bound = Entry(fill_bound, allocates=False)
_observe_team = Entry(observe_team, allocates=False)


@Entry
def _fill_certified(known: Knowledge, out: Array) -> None:
    for index, agent in enumerate(known.agents):
        fill_certified(known, agent, out[index])


class Estimate:
    """The belief about one field at one step. Maps are (H, W), read-only, and made when first asked for."""

    knowledge: Knowledge  # the raw arrays, for compiled policies; valid only until the next step
    _layer = FIELD

    def __init__(self, knowledge: Knowledge, layer: int) -> None:
        vars(self).update(knowledge=knowledge, _layer=layer)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a view is read-only, so {name} cannot be set")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name in ("knowledge", "rules", "_layer")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, knowledge=frozen_copy(state["knowledge"]))

    @functools.cached_property
    def mean(self) -> Array:
        """The precision-weighted mean of each cell's readings (6b); the background while it has none."""
        cells, team = self.knowledge.cells[self._layer], self.knowledge.team[0]
        unseen = team["background"] if self._layer == FIELD else 0.0
        return read_only(np.where(cells[WEIGHT] > 0, cells[MEAN], unseen))

    @functools.cached_property
    def std(self) -> Array:
        """The standard deviation of that mean (6a); infinite while a cell has no reading."""
        noise = self.knowledge.team[0]["noise"][self._layer]
        with np.errstate(divide="ignore"):
            return read_only(noise / np.sqrt(self.knowledge.cells[self._layer, WEIGHT]))

    @functools.cached_property
    def lower(self) -> Array:
        """D-LCB (9)."""
        return self._bound(-1.0)

    @functools.cached_property
    def upper(self) -> Array:
        """D-UCB (9)."""
        return self._bound(1.0)

    @functools.cached_property
    def readings(self) -> Array:
        """The latest readings: (agents, side, side), centred on each agent, NaN where there is none."""
        return read_only(self.knowledge.readings[self._layer].copy())

    def _bound(self, side: float) -> Array:
        bound = np.empty(self.knowledge.cells.shape[2:])
        _fill_bound(self.knowledge, self._layer, side, bound)
        return read_only(bound)


class View(Estimate):
    """What the team knows at one step: its belief about the field, and the rest below. It never changes."""

    rules: Rules

    def __init__(self, knowledge: Knowledge, rules: Rules) -> None:
        attributes = self.__dict__
        attributes["knowledge"], attributes["rules"] = knowledge, rules

    @property
    def step(self) -> int:
        """How many decisions the team has made."""
        return int(self.knowledge.team["step"][0])

    @functools.cached_property
    def positions(self) -> Array:
        """(agents, 2): each agent's row and column."""
        return read_only(np.stack([self.knowledge.agents["row"], self.knowledge.agents["col"]], axis=1))

    @functools.cached_property
    def certified(self) -> Array:
        """(agents, H, W): each agent's safe region (18)."""
        self.rules.require_team_maps(1)
        certified = np.empty((self.rules.num_agents, math.prod(self.rules.shape)), bool)
        _fill_certified(self.knowledge, certified)
        return read_only(certified.reshape(-1, *self.rules.shape))

    @functools.cached_property
    def hazard(self) -> Estimate | None:
        """The belief about the hazard field, if there is one."""
        return Estimate(frozen_copy(self.knowledge), HAZARD) if self.rules.has_hazard else None

    def detach(self) -> None:
        """Take a private copy of the owner's arrays. The owner calls this before it changes them."""
        vars(self)["knowledge"] = frozen_copy(self.knowledge)


def action_count(rules: Rules) -> int:
    return math.prod(rules.shape) if rules.moves == "jump" else WALK_ACTIONS


def observe_with_masks(view: View, observation: str | None = None) -> tuple[Array, Array]:
    """The team's observations and action masks, each with a leading axis of agents."""
    rules = view.rules
    kind = choice("observation", observation or rules.observation, OBSERVATIONS)
    observations = np.empty((rules.num_agents, *observation_shape(kind, rules.shape)), np.float32)
    masks = np.empty((rules.num_agents, action_count(rules)), np.int8)
    _observe_team(view.knowledge, OBSERVATIONS.index(kind), observations.reshape(len(masks), -1), masks)
    return observations, masks


def observe(view: View, observation: str | None = None) -> Array:
    """The observations that an environment would give for this view, one row an agent."""
    return observe_with_masks(view, observation)[0]
