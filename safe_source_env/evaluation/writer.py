"""Writing a sweep's rows into a results folder."""

import json
import logging
import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..policies.reads import changed_files
from ..support.storage import replacing, require_unused, sole_writer
from ..task.scenario import Scenario
from .database import DATABASE, add_new_scores, add_tables, clear_stale_lock, create
from .extending import conflicts
from .manifest import MANIFEST, Manifest, Task
from .scores import SCORES
from .spreadsheet import Spreadsheet
from .store import OF_RUN, ResultsFolder, row_columns, stored_columns
from .training_logs import TrainingLog

_log = logging.getLogger(__name__)


class ResultsWriter(ResultsFolder):
    """Starts a results folder, or adds to one whose rows are comparable. Use it in a `with` block.

    Any other folder, or one that has a writer, raises ValueError and is left as it was. `scenarios` tell
    the defaults of settings that the folder does not know, and `policy_folder` where the policies are.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        manifest: Manifest,
        scenarios: Mapping[Task, Scenario] | None = None,
        policy_folder: Path = Path(),
    ) -> None:
        path = Path(folder)
        if not _holds_results(path):  # refuses a foreign folder before the lock is put in it
            manifest.named({}, manifest.against)  # and an unknown method before the folder is made
        path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            held.enter_context(sole_writer(path, "sweep"))
            clear_stale_lock(path)
            if _holds_results(path):  # another sweep may have come and gone before we had the lock
                stored = ResultsFolder(path)
                if reasons := list(islice(conflicts(stored, manifest, scenarios or {}, policy_folder), 3)):
                    raise ValueError(f"{path} holds another sweep ({'; '.join(reasons)}); use a new folder")
                joined = stored.manifest.joined(manifest)
            else:
                create(path)
                joined = manifest.named({}, manifest.against)
            with replacing(path / MANIFEST, "utf-8") as file:
                file.write(joined.to_json())
            super().__init__(path)
            self._prepare_database(manifest.policies, policy_folder)
            self._package_version = manifest.package_version
            self._spreadsheet = Spreadsheet(path, row_columns())
            self._spreadsheet.rewrite(self._records())
            self._held: ExitStack | None = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.close()
        elif self._held:  # Ctrl-C must not wait for a large CSV; the next writer puts it in order
            self._held.close()
            self._held = None

    def close(self) -> None:
        """Put the CSV in order and release the folder."""
        held, self._held = self._held, None
        if held:
            with held:
                self._spreadsheet.rewrite(self._records())
            if trouble := self._spreadsheet.trouble:
                advice = "The results are stored, and the same command brings it up to date"
                _log.warning("Cannot write %s: %s. %s.", self._spreadsheet.path, trouble.strerror, advice)

    def append(
        self,
        policy: str,
        task: Task,
        episodes: ArrayLike,
        scores: pd.DataFrame,
        curves: ArrayLike,
        curve_steps: ArrayLike,
        files: Mapping[str, str] | None = None,
    ) -> None:
        """Store a chunk: the episodes' indices, `evaluate`'s rows and curves, and the policy's files.

        The chunk is stored whole or not at all. An episode that already has scores keeps them.
        """
        dtypes = {name: dtype for name, dtype in stored_columns().items() if name in ("seed", *SCORES)}
        if missing := [name for name in dtypes if name not in scores]:
            raise ValueError(f"scores lack the columns {missing}")
        regret, steps = np.asarray(curves, dtype="<f8"), np.asarray(curve_steps)
        if regret.shape != (len(scores), *steps.shape):
            raise ValueError(f"curves must have shape {(len(scores), *steps.shape)}, got {regret.shape}")
        if not (np.isfinite(scores[list(SCORES)].to_numpy(np.float64)).all() and np.isfinite(regret).all()):
            raise ValueError("scores and curves must be finite; store failed episodes with append_failure")
        columns = [column.tolist() for _, column in scores[list(dtypes)].astype(dtypes).items()]
        records = [(*row, "", curve.tobytes()) for *row, curve in zip(*columns, regret, strict=True)]
        self._store(self._run(policy, task), episodes, records, steps.tolist(), files or {})

    def append_failure(
        self, policy: str, task: Task, episodes: ArrayLike, seeds: ArrayLike, error: str
    ) -> None:
        """Store episodes that failed, with the reason and no scores."""
        if not error:
            raise ValueError("a failed episode needs a non-empty error")
        records = [(seed, *[None] * len(SCORES), error, None) for seed in _integers(seeds)]
        self._store(self._run(policy, task), episodes, records, [], {})

    def mark_not_applicable(
        self, policy: str, task: Task, reason: str, files: Mapping[str, str] | None = None
    ) -> None:
        """Store that a policy cannot run on a task. It is not tried there again unless it changes."""
        record = *self._run(policy, task), reason, self.manifest.fingerprints.get(policy)
        with self._database() as database:
            _record_files(database, policy, files or {})
            database.execute("INSERT OR IGNORE INTO not_applicable VALUES (?, ?, ?, ?, ?)", record)

    def keep_training_log(self, policy: str, log: TrainingLog) -> None:
        record = policy, log.scenario, json.dumps(log.columns)
        with self._database() as database:
            database.execute("INSERT OR REPLACE INTO training_logs VALUES (?, ?, ?)", record)

    def _prepare_database(self, policies: Sequence[str], policy_folder: Path) -> None:
        """A policy without scores may have been mended, so its failures are dropped.

        So is all else that is known of it, if it has changed.
        """
        unscored = set(policies) - {policy for policy, _ in self.scored_runs()}
        changed = [[policy] for policy in unscored if self._has_changed(policy, policy_folder)]
        forget = "DELETE FROM episodes WHERE run IN (SELECT run FROM runs WHERE policy = ?)"
        with self._database() as database:
            add_tables(database)
            add_new_scores(database)
            database.executemany(forget, [[policy] for policy in unscored])
            for table in "not_applicable", "policy_files", "training_logs":
                database.executemany(f"DELETE FROM {table} WHERE policy = ?", changed)

    def _has_changed(self, policy: str, policy_folder: Path) -> bool:
        """Since it was found not to apply. True if it never was."""
        before = set(self._select("not_applicable", "fingerprint", policy=policy))
        now = {(self.manifest.fingerprints.get(policy),)}
        return before != now or bool(changed_files(self.files_of(policy), policy_folder))

    def _store(
        self,
        run: tuple[str, str, str],
        episodes: ArrayLike,
        records: Sequence[tuple[Any, ...]],
        steps: list[int],
        files: Mapping[str, str],
    ) -> None:
        if self._held is None:
            raise ValueError(f"the writer of {self.path} is closed")
        indices, added = _integers(episodes), []
        if len(indices) != len(records) or not all(0 <= index < self.manifest.episodes for index in indices):
            raise ValueError(f"each of {len(records)} rows needs an index below {self.manifest.episodes}")
        names = ["run", *stored_columns(), "curve"]
        insert = (
            f"INSERT OR IGNORE INTO episodes ([{'], ['.join(names)}]) VALUES (?{', ?' * (len(names) - 1)})"
        )
        forget_failure = "DELETE FROM episodes WHERE run = ? AND episode = ? AND error != ''"
        with self._database() as database:
            database.execute("INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?, ?)", run)
            [(number,)] = database.execute(f"SELECT run FROM runs WHERE {OF_RUN}", run)
            _record_files(database, run[0], files)
            if steps:
                database.execute(
                    "INSERT OR IGNORE INTO curve_steps VALUES (?, ?)", [number, json.dumps(steps)]
                )
                if steps != self._curve_steps(database, run):
                    raise ValueError(f"curve_steps differ between chunks of {run}")
            for index, (*values, curve) in zip(indices, records, strict=True):
                row = index, *values, self._package_version
                retried = database.execute(forget_failure, [number, index]).rowcount
                if database.execute(insert, [number, *row, curve]).rowcount and not retried:
                    added.append((*run, *row))  # a retried episode has a line already, which `close` mends
        self._spreadsheet.append(added)


def _holds_results(path: Path) -> bool:
    """False for a new folder. Raises ValueError for one that holds anything else."""
    if (path / MANIFEST).exists():
        Manifest.read(path / MANIFEST)
        return True
    require_unused(path, "sweep", MANIFEST, DATABASE, f"{DATABASE}-journal")
    return False


def _record_files(database: sqlite3.Connection, policy: str, files: Mapping[str, str]) -> None:
    for name, digest in files.items():
        database.execute("INSERT OR IGNORE INTO policy_files VALUES (?, ?, ?)", [policy, name, digest])
        query = "SELECT digest FROM policy_files WHERE policy = ? AND name = ?"
        if database.execute(query, [policy, name]).fetchone() != (digest,):
            raise ValueError(
                f"a worker has another version of the policy {policy!r}: {name} changed during the sweep"
            )


def _integers(values: ArrayLike) -> list[int]:
    return [int(value) for value in np.asarray(values, dtype=np.int64)]
