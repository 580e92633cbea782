"""Whether a sweep's rows may join those that a folder holds."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..policies.reads import changed_files
from ..task.scenario import Scenario
from .manifest import Manifest, Task, differences_between
from .store import ResultsFolder


def conflicts(
    stored: ResultsFolder, new: Manifest, scenarios: Mapping[Task, Scenario], policy_folder: Path
) -> Iterator[str]:
    """Each reason why the new rows could not be compared with the stored ones."""
    old = stored.manifest
    if old.simulation_version != new.simulation_version:
        yield f"safe-source-env {old.package_version} ran it, and this release plays other episodes"
        return
    yield from differences_between("seed", old.seed, new.seed)
    yield from differences_between("split", old.split, new.split)

    scored = stored.scored_runs()
    old_tasks, scored_tasks = {task.title: task for task in old.tasks}, {title for _, title in scored}
    for task in new.tasks:
        if task.title in old_tasks:
            before = _completed(old_tasks[task.title].details, scenarios.get(task))
            changes = differences_between("", before, json.loads(json.dumps(task.details)))
            yield from (f"in {task.title}, {change}" for change in changes)
        elif task.title in scored_tasks:
            yield f"its manifest no longer describes the rows of {task.title}"

    for policy in sorted({policy for policy, _ in scored} & set(new.policies)):
        if policy not in old.policies:
            yield f"its manifest no longer describes the rows of {policy!r}"
        elif files := changed_files(stored.files_of(policy), policy_folder):
            yield f"the policy {policy!r} has changed: {files[0]} differs"
        elif old.fingerprints.get(policy) != new.fingerprints.get(policy):
            yield f"the policy {policy!r} has changed: its code or weights differ"


def _completed(stored: Mapping[str, Any], scenario: Scenario | None) -> Any:
    """A task's stored settings, and the default of each that was added to the package since."""
    if scenario is None:
        return stored
    try:
        return _overlaid(_defaulted(scenario, scenario.describe(), stored).describe(), stored)
    except (ValueError, TypeError):  # the scenario needs a setting that the stored one lacks, so they differ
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
