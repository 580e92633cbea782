"""Settings that were added after a run began. The run had them at their defaults."""

import dataclasses
from dataclasses import MISSING
from typing import Any

from safe_source_env import Scenario

from ..recipe import Recipe


def with_later_settings(stored: Any, current: Recipe | Scenario) -> Any:
    """A stored description of `current`, as this release would have written it."""
    return _filled(stored, _as_stored(current, stored).describe())


def _as_stored(value: Any, stored: Any) -> Any:
    """`value` made anew without the settings that `stored` lacks, since a default may depend on the rest."""
    if not isinstance(stored, dict) or not dataclasses.is_dataclass(type(value)):
        return value
    kept = {
        field.name: _as_stored(getattr(value, field.name), stored.get(field.name))
        for field in dataclasses.fields(value)
        if field.name in stored or field.default is field.default_factory is MISSING
    }
    return type(value)(**kept)


def _filled(stored: Any, defaults: Any) -> Any:
    if not isinstance(stored, dict) or not isinstance(defaults, dict):
        return stored
    return defaults | {name: _filled(value, defaults.get(name)) for name, value in stored.items()}
