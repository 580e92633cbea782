"""The observation and the move mode that a policy needs, and the task that gives it them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

from ..core.motion import MOTIONS
from ..core.observer import OBSERVERS
from ..support import checks
from ..support.checks import NotApplicableError
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..task.settings import Check, one_of

Needs = dict[str, Any]
Task = TypeVar("Task", Scenario, Rules)

MASKS = "mask_in_observation"
_CHECKS: dict[str, Check] = {"observation": one_of(OBSERVERS), "moves": one_of(MOTIONS), MASKS: checks.flag}


def declared_by(policy: Any) -> Needs:
    """A policy's `needs`, checked."""
    needs = getattr(policy, "needs", {})
    if not isinstance(needs, Mapping):
        raise TypeError(
            f'a policy\'s needs must be a dict, such as {{"observation": "map"}}, not {needs!r:.60}'
        )
    return {name: _CHECKS[checks.choice("need", name, _CHECKS)](name, value) for name, value in needs.items()}


def changes_for(needs: Needs, task: Scenario | Rules) -> Needs:
    """The settings in which a task differs from these needs. None of them alters a level."""
    moves = needs.get("moves", task.moves)
    if (moves == "jump") != (task.moves == "jump"):
        raise NotApplicableError(
            f"it needs moves={moves!r}, and this task has moves={task.moves!r}; "
            "jumping is another task than walking or gliding"
        )
    return {name: value for name, value in needs.items() if name != MASKS and getattr(task, name) != value}


def fitted(task: Task, needs: Needs) -> Task:
    """The same task, observed and driven as a policy needs."""
    changes = changes_for(needs, task)
    return dataclasses.replace(task, **changes) if changes else task


def require_met(needs: Needs, rules: Rules) -> None:
    for name, value in changes_for(needs, rules).items():
        raise NotApplicableError(f"it needs {name}={value!r}, and these rules have {getattr(rules, name)!r}")
