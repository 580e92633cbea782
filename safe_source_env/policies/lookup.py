"""Finding a policy by name, and telling whether its code or weights have changed."""

import contextlib
import functools
import hashlib
import importlib
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from ..support.checks import choice, unknown
from ..support.extras import MissingExtraError
from .literals import parse_keywords
from .sb3_files import SavedModel, is_saved_model, statistics_of

POLICIES = "safe_source.policies"  # entry points: a name, and the class of that policy
CHECKPOINTS = "safe_source.checkpoints"  # an entry point: the function that loads a policy from a path
_DATA = (".json", ".npz")


def policy_names() -> list[str]:
    return sorted(_registered())


def load_policy(name: str, folder: Path = Path()) -> Any:
    """The policy with this registered name, at `module:attribute`, or in the checkpoint at this path.

    Parameters for its class may follow, as in "safesearch(rho=3)". Paths and modules are sought in `folder`.
    A .zip file is a Stable-Baselines3 model. Like a module, it can run any code, so load only one you trust.
    """
    with _loading(name):
        source, parameters = _locate(name, folder)
        if isinstance(source, Path) and is_saved_model(source):
            return _load_saved_model(source, folder, **parameters or {})
        if isinstance(source, Path):
            [loader] = entry_points(group=CHECKPOINTS)
            return loader.load()(str(source), **parameters or {})
        found = pkgutil.resolve_name(source)
        return instance_of(found) if parameters is None else found(**parameters)


def fingerprint(name: str, folder: Path = Path()) -> str:
    """A digest of a policy's checkpoint or code, and of any file that a parameter names."""
    with _loading(name):
        source, parameters = _locate(name, folder)
        if isinstance(source, Path) and is_saved_model(source):
            statistics = statistics_of(source, folder, (parameters or {}).get("vecnormalize"))
            return _digest(filter(None, [source, statistics]))
        if isinstance(source, Path):
            files = (source if source.is_dir() else source.parent).iterdir()  # a checkpoint is a folder
            digest = _digest(sorted(file for file in files if file.suffix in _DATA))
        else:
            ends = (
                ":." if source in _registered().values() else ":"
            )  # registered ones ship weights and tunings
            digest = _code_digest(importlib.import_module(re.split(f"[{ends}]", source)[0]))
        return _digest([Path(text) for text in (parameters or {}).values() if isinstance(text, str)], digest)


def module_of(name: str, folder: Path = Path()) -> str | None:
    """The name of a policy's module, without importing it. A checkpoint has none."""
    with _loading(name):
        source, _ = _locate(name, folder)
    return None if isinstance(source, Path) else source.partition(":")[0]


def _load_saved_model(path: Path, folder: Path, /, **parameters: Any) -> SavedModel:
    for name in parameters:
        choice("parameter", name, ("vecnormalize", "deterministic"))
    _import_from(folder)  # the file may name a class of the user's, such as a features extractor
    statistics = statistics_of(path, folder, parameters.pop("vecnormalize", None))
    return SavedModel(path, statistics, **parameters)


def _locate(name: str, folder: Path) -> tuple[Path | str, dict[str, Any] | None]:
    """A checkpoint or a `module:attribute`, and the parameters if there are brackets."""
    registered, parameters = _registered(), None
    if (call := re.fullmatch(r"([^(]+)\((.*)\)", name)) and not (folder / name).exists():
        name, parameters = call[1].strip(), parse_keywords(call[2])
    if name in registered:
        return registered[name], parameters
    if name and (path := folder / Path(name).expanduser()).exists():
        if path.suffix == ".py":
            raise ValueError(f"name the policy in it, as in {path.stem}:MyPolicy")
        return path, parameters
    if ":" not in name:
        if is_saved_model(folder / f"{name}.zip"):
            raise ValueError(f"name a Stable-Baselines3 file in full, as {name}.zip")
        if Path(name).stem != name:
            raise ValueError(f"there is no checkpoint {folder / name}")
        raise unknown("policy", name, registered)
    _import_from(folder)
    return name, parameters


def _import_from(folder: Path) -> None:
    if (home := str(folder.resolve())) not in sys.path:  # a console script does not search the current folder
        sys.path.append(home)


@functools.cache
def _registered() -> dict[str, str]:
    return {entry.name: entry.value for entry in entry_points(group=POLICIES)}


@contextlib.contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except MissingExtraError:
        raise
    except (Exception, SystemExit) as error:  # importing a user's module can raise anything
        kind = "" if isinstance(error, ValueError | OSError | ImportError) else f"{type(error).__name__}: "
        raise ValueError(f"cannot load the policy {name!r}: {kind}{error}") from error


@functools.cache  # a process goes on running the code that it imported, whatever becomes of the file
def _code_digest(module: ModuleType) -> str:
    """Of a module's file, or of a whole package."""
    inside = (file for folder in getattr(module, "__path__", ()) for file in Path(folder).rglob("*"))
    files = sorted(file for file in inside if file.suffix in (".py", *_DATA))
    return _digest(files or [Path(getattr(module, "__file__", None) or "")])


def _digest(files: Iterable[Path], start: str = "") -> str:
    digest = hashlib.sha256(start.encode())
    for path in filter(os.path.isfile, files):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def instance_of(found: Any) -> Any:
    return found() if inspect.isclass(found) else found
