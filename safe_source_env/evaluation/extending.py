"""Whether a sweep's rows may join those that a folder holds."""

import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..policies.lookup import policy_names
from ..policies.reads import changed_files
from ..support.later_settings import with_later_settings
from ..task.scenario import Scenario
from .manifest import Manifest, Task, differences_between
from .store import ResultsFolder
from .sweep import Sweep


def spelled_as_in(stored: Manifest, sweep: Sweep) -> Sweep:
    """The sweep with the folder's order of settings and its spelling of paths, which name its rows."""
    registered = policy_names()
    paths = {os.path.normpath(policy): policy for policy in stored.policies if policy not in registered}

    def known(policy: str) -> str:
        is_settled = policy in registered or policy in stored.policies
        return policy if is_settled else paths.get(os.path.normpath(policy), policy)

    orders = (list(task.setting_labels) for task in stored.tasks)
    order = next((names for names in orders if set(names) == set(sweep.settings)), list(sweep.settings))
    return dataclasses.replace(
        sweep,
        policies=list(map(known, sweep.policies)),
        methods={name: list(map(known, policies)) for name, policies in sweep.methods.items()},
        against=sweep.against and known(sweep.against),
        settings={name: sweep.settings[name] for name in order},
    )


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
