"""Settings that were added after a run or a sweep was stored. It had them at their defaults."""

import dataclasses
from typing import Any


def with_later_settings(stored: Any, current: Any) -> Any:
    """A stored description of `current`, a dataclass with `describe()`, as this release would write it."""
    try:
        return _overlaid(_defaulted(current, current.describe(), stored).describe(), stored)
    except (ValueError, TypeError):  # `current` needs a setting that the stored one lacks, so they differ
        return stored


def _defaulted(settings: Any, described: Any, stored: Any) -> Any:
    """Built again without the settings that `stored` lacks, since a default may follow from the others."""
    if not (dataclasses.is_dataclass(settings) and isinstance(described, dict) and isinstance(stored, dict)):
        return settings
    added = described.keys() - stored.keys()
    names = [field.name for field in dataclasses.fields(settings) if field.init and field.name not in added]
    build: Any = type(settings)
    return build(
        **{name: _defaulted(getattr(settings, name), described.get(name), stored.get(name)) for name in names}
    )


def _overlaid(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _overlaid(under.get(key), value) for key, value in over.items()}
