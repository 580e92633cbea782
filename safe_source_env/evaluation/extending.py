"""Whether a sweep's rows may join those that a folder holds."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..policies.reads import changed_files
from ..support.later_settings import with_later_settings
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
            before = old_tasks[task.title].details
            if task in scenarios:
                before = with_later_settings(before, scenarios[task])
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
