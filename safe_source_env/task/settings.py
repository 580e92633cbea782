"""The settings that a scenario and a team's rules share. Each is declared once, with its check."""

import dataclasses
import functools
from collections.abc import Callable, Collection
from typing import Any

from ..core.motion import MOTIONS
from ..core.observer import OBSERVERS
from ..support import checks

OBJECTIVES = ("sources", "cells")
SENSORS = ("gaussian", "counts")
COLLISIONS = ("allow", "block")
PROMINENCE = 0.05  # of scale

Check = Callable[[str, Any], Any]


def setting(
    check: Check, default: Any = dataclasses.MISSING, *, per_agent: bool = False, in_field_units: bool = False
) -> Any:
    """A dataclass field. A setting `in_field_units` never carries over to a user's field."""
    facts = {"check": check, "per_agent": per_agent, "in_field_units": in_field_units}
    return dataclasses.field(default=default, metadata=facts)


def one_of(options: Collection[str]) -> Check:
    return functools.partial(checks.choice, options=options)


def from_to(low: float, high: float, check: Any = checks.within) -> Check:
    return functools.partial(check, low=low, high=high)


team_size = from_to(1, checks.MAX_AGENTS, checks.integer)
step_count = from_to(1, checks.MAX_STEPS, checks.integer)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class SharedSettings:
    """docs/task.md defines each. A default of None is filled in from the others."""

    num_agents: int = setting(team_size, 3)
    noise_correlation: float = setting(from_to(0, 1), 0.0)
    delta: float = setting(checks.probability, 0.05)
    beta: float | None = setting(checks.not_negative, None)  # a fixed β gives up the safety promise
    moves: str = setting(one_of(MOTIONS), "walk")
    objective: str = setting(one_of(OBJECTIVES), "sources")
    min_prominence: float = setting(checks.not_negative, None, in_field_units=True)
    observation: str = setting(one_of(OBSERVERS), None)
    frame_steps: int = setting(step_count, 1)  # from one frame of a moving field to the next
    sensor: str = setting(one_of(SENSORS), "gaussian")
    slope: float | None = setting(checks.positive, None)  # of g, in its units a cell
    log_slope: float | None = setting(from_to(1e-6, 10), None)
    radio_range: float | None = setting(checks.not_negative, None)  # None: the team shares one belief
    radio_loss: float = setting(from_to(0, 1), 0.0)
    collisions: str = setting(one_of(COLLISIONS), "allow")

    def __new__(cls, **given: Any) -> Any:
        checks.refuse_unknown_settings(cls, given)
        return super().__new__(cls)

    @property
    def has_slope(self) -> bool:
        return self.slope is not None or self.log_slope is not None

    @property
    def has_radio(self) -> bool:
        """Has each agent a belief of its own?"""
        return self.radio_range is not None

    def check_each(self) -> None:
        """Put each setting into its one stored form."""
        for field in dataclasses.fields(self):
            value, check = getattr(self, field.name), field.metadata.get("check")
            if check is None or value is field.default is None:
                continue
            if field.metadata["per_agent"]:
                vars(self)[field.name] = checks.per_agent(field.name, value, check, self.num_agents)
            else:
                vars(self)[field.name] = check(field.name, value)
        if self.radio_loss and not self.has_radio:
            raise ValueError("radio_loss needs a radio_range; without one the team shares a belief")

    @classmethod
    def names_with(cls, fact: str) -> list[str]:
        return [field.name for field in dataclasses.fields(cls) if field.metadata.get(fact)]
