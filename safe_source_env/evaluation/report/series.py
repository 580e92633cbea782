"""Finding what differs in one number: tasks in a setting, and methods in a parameter."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..manifest import Task, title_of
from ..methods import split_outside_brackets

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


class Series(NamedTuple):
    """Tasks that differ in one numeric setting alone."""

    title: str  # what they have in common
    setting: str
    positions: dict[float | None, int]  # for each value, rising with None last, its task's place in the sweep


class Family(NamedTuple):
    """Methods whose names differ in one number alone, such as `ppo (limit=1)` and `ppo (limit=5)`."""

    name: str
    members: dict[str, str]  # for each method, in rising order, that number as its name has it


def series_among(tasks: Sequence[Task]) -> list[Series]:
    settings = dict.fromkeys(setting for task in tasks for setting in task.setting_labels)
    groups: dict[tuple[str, str, str], dict[float | None, int]] = {}
    for setting in settings:
        for position, task in enumerate(tasks):
            others = dict(task.details)
            if _is_number(value := others.pop(setting, "")):
                key = setting, task.scenario, json.dumps(others, sort_keys=True)
                groups.setdefault(key, {}).setdefault(value, position)
    found = []
    for (setting, scenario, _), positions in groups.items():
        if len(positions) > 1:
            labels = tasks[min(positions.values())].setting_labels
            title = title_of(scenario, ", ".join(labels[name] for name in labels if name != setting))
            rising = sorted(positions, key=lambda value: (value is None, value))
            found.append(Series(title, setting, {value: positions[value] for value in rising}))
    return found


def families_among(methods: Iterable[str]) -> list[Family]:
    """Each method is in one family at most: the largest that it could join."""
    groups: dict[str, dict[str, str]] = {}
    for method in methods:
        if call := re.fullmatch(r"(.*?)\((.*)\)", method):
            parts = [part.strip() for part in split_outside_brackets(call[2], ",")]
            for index, part in enumerate(parts):
                parameter, _, value = (word.strip() for word in part.partition("="))
                if _NUMBER.fullmatch(value):
                    varied = ", ".join([*parts[:index], f"{parameter}=…", *parts[index + 1 :]])
                    groups.setdefault(f"{call[1]}({varied})", {})[method] = value
    families: list[Family] = []
    for name, group in sorted(groups.items(), key=lambda item: -len(item[1])):
        free = [method for method in group if not any(method in family.members for family in families)]
        if len(free) > 1:
            free.sort(key=lambda method: float(group[method]))
            families.append(Family(name, {method: group[method] for method in free}))
    return families


def _is_number(value: Any) -> bool:
    return value is None or (isinstance(value, int | float) and not isinstance(value, bool))
