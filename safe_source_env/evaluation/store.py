"""The results folder of a sweep.

    manifest.json    what the sweep is
    results.sqlite   the record: every episode's scores and regret curve, a transaction per chunk
    episodes.csv     a copy of the rows for pandas and spreadsheets; it grows as chunks arrive, and is
                     written afresh, in order, when a writer opens or closes
    writer.lock      held by the one writer

Nothing is read back from the CSV, so saving it from a spreadsheet cannot alter a result.
"""

import csv
import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice, product
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..support.storage import replacing, require_unused, sole_writer
from .manifest import Manifest, Task

MANIFEST, DATABASE, CSV = "manifest.json", "results.sqlite", "episodes.csv"
_SCORES = {
    "regret": "float64",
    "normalized_regret": "float64",
    "violations": "Int64",
    "interventions": "Int64",
    "sources_found": "Int64",
    "sources": "Int64",
    "sources_certified": "Int64",
    "best_value": "float64",
    "steps": "Int64",
}
_STORED = {"episode": "int64", "seed": "int64", **_SCORES, "error": "str"}
COLUMNS = {"policy": "str", "scenario": "str", "settings": "str", **_STORED}
_ROWS_AT_ONCE = 10_000  # as Python tuples, rows take several times their room in a frame

# A run is one policy on one task. Untyped columns hold each value exactly as given.
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS episodes (run, {", ".join(_STORED)}, curve, PRIMARY KEY (run, episode));
    CREATE TABLE IF NOT EXISTS curve_steps (run PRIMARY KEY, steps);
"""
_INSERT = f"INSERT OR IGNORE INTO episodes VALUES (?, {'?, ' * len(_STORED)}?)"

# What a spreadsheet or pandas may take for a formula, number, date, truth value or missing value.
_NOT_PLAIN_TEXT = re.compile(
    r"[\W\d]|(na|n/a|nan|null|none|true|false|inf|infinity)\s*$"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d+$",
    re.IGNORECASE,
)


class Curves(NamedTuple):
    """Cumulative regret in the episodes of one run that did not fail, in episode order."""

    steps: NDArray[np.int64]  # (points,)
    regret: NDArray[np.float64]  # (episodes, points)


class ResultsFolder:
    """Reads a results folder, even while a sweep writes to it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = Path(folder)
        if not (self.path / MANIFEST).is_file():
            raise ValueError(f"{self.path} is not a results folder: it has no {MANIFEST}")
        self.manifest = Manifest.read(self.path / MANIFEST)
        runs = product(self.manifest.tasks, self.manifest.policies)
        self._runs = {(policy, task.scenario, task.settings): run for run, (task, policy) in enumerate(runs)}

    def rows(self) -> pd.DataFrame:
        """A row per episode, ordered by task and policy as in the manifest, then by episode."""
        records = self._records()
        batches = iter(lambda: list(islice(records, _ROWS_AT_ONCE)), [])
        frames = [pd.DataFrame(batch, columns=list(COLUMNS)).astype(COLUMNS) for batch in batches]
        return pd.concat(frames or [pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)], ignore_index=True)

    def curves(self, policy: str, task: Task) -> Curves:
        run = self._run(policy, task)
        with self._database() as database:
            database.execute("BEGIN")
            steps = _curve_steps(database, run)
            query = "SELECT curve FROM episodes WHERE run = ? AND error = '' ORDER BY episode"
            curves = [curve for (curve,) in database.execute(query, [run])]
        regret = np.frombuffer(bytearray().join(curves), "<f8").reshape(len(curves), len(steps))
        return Curves(np.array(steps, dtype=np.int64), regret)

    def pending(self, policy: str, task: Task) -> NDArray[np.int64]:
        """The indices of the episodes that have no row yet, rising. A failed episode has a row."""
        missing = np.ones(self.manifest.episodes, dtype=bool)
        with self._database() as database:
            done = database.execute("SELECT episode FROM episodes WHERE run = ?", [self._run(policy, task)])
            missing[np.fromiter((episode for (episode,) in done), dtype=np.int64)] = False
        return np.flatnonzero(missing)

    def _run(self, policy: str, task: Task) -> int:
        if (key := (policy, task.scenario, task.settings)) not in self._runs:
            raise ValueError(f"the sweep in {self.path} does not run {policy!r} on {task.title!r}")
        return self._runs[key]

    def _records(self) -> Iterator[tuple[Any, ...]]:
        names = list(self._runs)
        query = f"SELECT run, {', '.join(_STORED)} FROM episodes ORDER BY run, episode"
        with self._database() as database:
            for run, *stored in database.execute(query):
                yield *names[run], *stored

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """A connection whose changes are committed together, or not at all."""
        path = self.path / DATABASE
        if not path.is_file():
            raise ValueError(f"{self.path} has lost {DATABASE}, which holds its results")
        try:
            with closing(sqlite3.connect(path, timeout=60)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise ValueError(f"cannot use {path}: {error}") from error


class ResultsWriter(ResultsFolder):
    """Starts a sweep in a new or empty folder, or resumes the same sweep. Use it in a `with` block.

    Any other folder, or one that has a writer, raises ValueError and is left as it was.
    """

    def __init__(self, folder: str | os.PathLike[str], manifest: Manifest) -> None:
        path, description = Path(folder), manifest.to_json()
        _check_folder(path, manifest)
        path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            held.enter_context(sole_writer(path, "sweep"))
            _check_folder(path, manifest)  # another sweep may have come and gone before we had the lock
            if not (path / MANIFEST).exists():
                with closing(sqlite3.connect(path / DATABASE)) as database:
                    database.executescript(_SCHEMA)
                with replacing(path / MANIFEST, "utf-8") as file:
                    file.write(description)
            super().__init__(path)
            self._rewrite_csv()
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
                self._rewrite_csv()

    def append(
        self,
        policy: str,
        task: Task,
        episodes: ArrayLike,
        scores: pd.DataFrame,
        curves: ArrayLike,
        curve_steps: ArrayLike,
    ) -> None:
        """Store a chunk: the episodes' indices, and `evaluate`'s rows and curves for them.

        The chunk is stored whole or not at all. An episode that already has a row keeps it.
        """
        if missing := [name for name in ("seed", *_SCORES) if name not in scores]:
            raise ValueError(f"scores lack the columns {missing}")
        regret, steps = np.asarray(curves, dtype="<f8"), np.asarray(curve_steps)
        if regret.shape != (len(scores), *steps.shape):
            raise ValueError(f"curves must have shape {(len(scores), *steps.shape)}, got {regret.shape}")
        if not (np.isfinite(scores[list(_SCORES)].to_numpy(np.float64)).all() and np.isfinite(regret).all()):
            raise ValueError("scores and curves must be finite; store failed episodes with append_failure")
        typed = scores.astype({"seed": "int64", **_SCORES})
        columns = [typed[name].tolist() for name in ("seed", *_SCORES)]
        records = [(*row, "", curve.tobytes()) for *row, curve in zip(*columns, regret, strict=True)]
        self._store(policy, task, episodes, records, steps.tolist())

    def append_failure(
        self, policy: str, task: Task, episodes: ArrayLike, seeds: ArrayLike, error: str
    ) -> None:
        """Store episodes that failed, with the reason and no scores."""
        if not error:
            raise ValueError("a failed episode needs a non-empty error")
        blank = [None] * len(_SCORES)
        self._store(policy, task, episodes, [(seed, *blank, error, None) for seed in _integers(seeds)], [])

    def _store(
        self,
        policy: str,
        task: Task,
        episodes: ArrayLike,
        records: Sequence[tuple[Any, ...]],
        steps: list[int],
    ) -> None:
        if self._held is None:
            raise ValueError(f"the writer of {self.path} is closed")
        run, indices = self._run(policy, task), _integers(episodes)
        if len(indices) != len(records) or not all(0 <= index < self.manifest.episodes for index in indices):
            raise ValueError(f"each of {len(records)} rows needs an index below {self.manifest.episodes}")
        added = []
        with self._database() as database:
            if steps:
                database.execute("INSERT OR IGNORE INTO curve_steps VALUES (?, ?)", [run, json.dumps(steps)])
                if steps != _curve_steps(database, run):
                    raise ValueError(f"curve_steps differ between chunks of {policy!r} on {task.title!r}")
            for index, (*stored, curve) in zip(indices, records, strict=True):
                if database.execute(_INSERT, [run, index, *stored, curve]).rowcount:
                    added.append((policy, task.scenario, task.settings, index, *stored))
        with (self.path / CSV).open("a", encoding="utf-8", newline="") as file:
            _write_csv(file, added)

    def _rewrite_csv(self) -> None:
        # Spreadsheets need the byte-order mark to read names as UTF-8.
        with replacing(self.path / CSV, "utf-8-sig") as file:
            _write_csv(file, [COLUMNS])
            _write_csv(file, self._records())


def _check_folder(path: Path, manifest: Manifest) -> None:
    if (path / MANIFEST).exists():
        if differences := Manifest.read(path / MANIFEST).differences(manifest):
            raise ValueError(f"{path} holds another sweep ({'; '.join(differences[:3])}); use a new folder")
    else:
        require_unused(path, "sweep", MANIFEST, DATABASE, f"{DATABASE}-journal")


def _write_csv(file: IO[str], records: Iterable[Iterable[Any]]) -> None:
    """Text that could pass for something else gains an apostrophe; removing one leading ' restores any."""
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [f"'{cell}" if isinstance(cell, str) and _NOT_PLAIN_TEXT.match(cell) else cell for cell in record]
        for record in records
    )


def _curve_steps(database: sqlite3.Connection, run: int) -> list[int]:
    found = database.execute("SELECT steps FROM curve_steps WHERE run = ?", [run]).fetchone()
    return json.loads(found[0]) if found else []


def _integers(values: ArrayLike) -> list[int]:
    return [int(value) for value in np.asarray(values, dtype=np.int64)]
