"""Scenarios in TOML files, and settings that name a field's file."""

import contextlib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..fields.files.options import OPTION_NAMES
from ..support.checks import choice
from ..task.catalog import DEFAULT, get_scenario, versioned_name
from ..task.scenario import Scenario

_FIELD_OPTIONS = ["file", *OPTION_NAMES]


class NamedScenario(NamedTuple):
    name: str
    base: str  # the id of the registered scenario that it is or starts from, which policies are tuned for
    scenario: Scenario


@contextlib.contextmanager
def read_toml(path: Path) -> Iterator[dict[str, Any]]:
    """A file's content. An error in reading or using it names the file."""
    try:
        yield tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from error
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path}: {error}") from error


def find_scenario(name: str, folder: Path = Path()) -> NamedScenario:
    """The scenario with this registered name, or in this TOML file."""
    if not name.lower().endswith(".toml"):
        return NamedScenario(versioned_name(name), versioned_name(name), get_scenario(name))
    path = folder / Path(name).expanduser()
    with read_toml(path) as content:
        if not content:
            raise ValueError("it holds no settings")
        title, base = content.pop("name", path.name), content.pop("base", DEFAULT)
        if not (isinstance(title, str) and isinstance(base, str) and title):
            raise ValueError("name and base must be text, in quotes")
        scenario = get_scenario(base).replace(**with_fields_loaded(content, path.parent))
        return NamedScenario(title, versioned_name(base), scenario)


def with_fields_loaded(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Settings with an array wherever a field is a path, or a table of `file` and `load_field`'s options."""
    loaded = dict(settings)
    for name, value in settings.items():
        if name in ("field", "source") and isinstance(value, str):
            loaded[name] = _load(folder, value)
        elif name in ("field", "source") and isinstance(value, Mapping) and "file" in value:
            options = {choice(f"option of {name}", key, _FIELD_OPTIONS): value[key] for key in value}
            loaded[name] = _load(folder, options.pop("file"), **options)
        elif name in ("field", "hazard") and isinstance(value, Mapping):
            loaded[name] = with_fields_loaded(value, folder)
    return loaded


def _load(folder: Path, file: object, **options: Any) -> Any:
    from ..fields.files.loading import load_field  # which a sweep's workers need not wait for

    return load_field(folder / Path(str(file)).expanduser(), **options)
