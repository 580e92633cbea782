"""Reading the results folder of a sweep.

manifest.json    what its sweeps have asked for
results.sqlite   the record: every episode's scores and regret curve, a transaction per chunk
episodes.csv     a copy of the rows for pandas and spreadsheets
writer.lock      held by the one writer
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .database import columns_of, connect
from .manifest import MANIFEST, Manifest, Task, title_of
from .scores import SCORES
from .training_logs import TrainingLog

OF_RUN = "run = (SELECT run FROM runs WHERE policy = ? AND scenario = ? AND settings = ?)"
_ROWS_AT_ONCE = 10_000  # as Python tuples, rows take several times their room in a frame


def stored_columns() -> dict[str, str]:
    """The dtype of each column that belongs to an episode. A score may be missing."""
    scores = {name: "Int64" if score.dtype is int else "float64" for name, score in SCORES.items()}
    return {"episode": "int64", "seed": "int64", **scores, "error": "str", "package_version": "str"}


def row_columns() -> dict[str, str]:
    return {"policy": "str", "scenario": "str", "settings": "str", **stored_columns()}


class Curves(NamedTuple):
    """Cumulative regret in the episodes of one run that did not fail, in episode order."""

    steps: NDArray[np.int64]  # (points,)
    regret: NDArray[np.float64]  # (episodes, points)


class ResultsFolder:
    """Reads a results folder of any format so far, even while a sweep writes to it. It changes nothing."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = Path(folder)
        if not (self.path / MANIFEST).is_file():
            raise ValueError(f"{self.path} is not a results folder: it has no {MANIFEST}")
        self.manifest = Manifest.read(self.path / MANIFEST)
        self._titles = {task.title for task in self.manifest.tasks}

    def rows(self) -> pd.DataFrame:
        """A row per episode, ordered by task and policy as in the manifest, then by episode."""
        records, columns = self._records(), row_columns()
        batches = iter(lambda: list(islice(records, _ROWS_AT_ONCE)), [])
        frames = [pd.DataFrame(batch, columns=list(columns)).astype(columns) for batch in batches]
        return pd.concat(frames or [pd.DataFrame(columns=list(columns)).astype(columns)], ignore_index=True)

    def curves(self, policy: str, task: Task) -> Curves:
        curves = self.curves_by_episode(policy, task)
        return Curves(curves.columns.to_numpy(np.int64), curves.to_numpy(copy=True))

    def curves_by_episode(self, policy: str, task: Task) -> pd.DataFrame:
        """The same, with a row an episode and a column a step."""
        run = self._run(policy, task)
        with self._database() as database:
            database.execute("BEGIN")
            steps = self._curve_steps(database, run)
            query = f"SELECT episode, curve FROM episodes WHERE {OF_RUN} AND error = '' ORDER BY episode"
            curves = dict(database.execute(query, run))
        regret = np.frombuffer(bytearray().join(curves.values()), "<f8").reshape(len(curves), len(steps))
        return pd.DataFrame(regret, list(curves), steps)

    def pending(self, policy: str, task: Task) -> NDArray[np.int64]:
        """The indices of the episodes that have failed or not yet run, rising, if the policy applies."""
        if self._select(
            "not_applicable", "reason", policy=policy, scenario=task.scenario, settings=task.settings
        ):
            return np.empty(0, np.int64)
        missing = np.ones(self.manifest.episodes, dtype=bool)
        with self._database() as database:
            query = f"SELECT episode FROM episodes WHERE {OF_RUN} AND error = '' AND episode < ?"
            done = database.execute(query, [*self._run(policy, task), len(missing)])
            missing[np.fromiter((episode for (episode,) in done), dtype=np.int64)] = False
        return np.flatnonzero(missing)

    def scored_runs(self) -> set[tuple[str, str]]:
        """Each policy and task's title for which the database has scores."""
        query = """SELECT policy, scenario, settings FROM runs
            WHERE EXISTS (SELECT 1 FROM episodes WHERE episodes.run = +runs.run AND error = '')"""
        with self._database() as database:
            return {(policy, title_of(*task)) for policy, *task in database.execute(query)}

    def files_of(self, policy: str) -> dict[str, str]:
        """The name and digest of each file that a policy drew on for its scores."""
        return dict(self._select("policy_files", "name, digest", policy=policy))

    def not_applicable(self) -> dict[tuple[str, str], str]:
        """For each policy and title of a task that it cannot run on, the reason that it gave."""
        found = self._select("not_applicable", "policy, reason, scenario, settings")
        return {(policy, title_of(*task)): reason for policy, reason, *task in found}

    def training_logs(self) -> dict[str, TrainingLog]:
        found = self._select("training_logs", "policy, scenario, columns")
        return {policy: TrainingLog(scenario, json.loads(columns)) for policy, scenario, columns in found}

    def _select(self, table: str, columns: str, **equal: str) -> list[Any]:
        """From a table that an older folder may lack."""
        condition = " AND ".join(["1", *(f"{name} = :{name}" for name in equal)])
        with self._database() as database:
            if not columns_of(database, table):
                return []
            return database.execute(f"SELECT {columns} FROM {table} WHERE {condition}", equal).fetchall()

    def _run(self, policy: str, task: Task) -> tuple[str, str, str]:
        if policy not in self.manifest.policies or task.title not in self._titles:
            raise ValueError(f"the sweep in {self.path} does not run {policy!r} on {task.title!r}")
        return policy, task.scenario, task.settings

    def _records(self) -> Iterator[tuple[Any, ...]]:
        with self._database() as database:
            present = columns_of(database, "episodes")
            # An older release stored fewer scores, and in format 1 only the manifest names the release.
            absent = dict.fromkeys(stored_columns().keys() - present)
            if "package_version" in absent:
                absent["package_version"] = self.manifest.package_version
            chosen = ", ".join("?" if name in absent else f"[{name}]" for name in stored_columns())
            fillers = [absent[name] for name in stored_columns() if name in absent]
            query = f"SELECT {chosen} FROM episodes WHERE {OF_RUN} ORDER BY episode"
            for task, policy in product(self.manifest.tasks, self.manifest.policies):
                run = self._run(policy, task)
                for stored in database.execute(query, [*fillers, *run]):
                    yield *run, *stored

    def _database(self) -> AbstractContextManager[sqlite3.Connection]:
        return connect(self.path, self.manifest)

    @staticmethod
    def _curve_steps(database: sqlite3.Connection, run: tuple[str, str, str]) -> list[int]:
        found = database.execute(f"SELECT steps FROM curve_steps WHERE {OF_RUN}", run).fetchone()
        return json.loads(found[0]) if found else []
