"""The tables of `results.sqlite`, and connections to it.

A run is one policy on one task. Untyped columns hold each value exactly as given.
"""

import itertools
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..support.storage import can_lock
from .manifest import MANIFEST, Manifest
from .scores import SCORES

DATABASE = "results.sqlite"

_RUNS = "runs (run INTEGER PRIMARY KEY, policy, scenario, settings, UNIQUE (policy, scenario, settings))"
_TABLES = [
    _RUNS,
    "episodes (run, episode, seed, error, package_version, curve, PRIMARY KEY (run, episode))",  # and scores
    "curve_steps (run PRIMARY KEY, steps)",
    "policy_files (policy, name, digest, PRIMARY KEY (policy, name))",
    "not_applicable (policy, scenario, settings, reason, fingerprint, UNIQUE (policy, scenario, settings))",
    "training_logs (policy PRIMARY KEY, scenario, columns)",
]


def create(folder: Path) -> None:
    """For a folder's sole writer, before the manifest lets readers in."""
    with closing(_open(folder, "nolock=1")) as database:
        add_tables(database)


def add_tables(database: sqlite3.Connection) -> None:
    for table in _TABLES:
        database.execute(f"CREATE TABLE IF NOT EXISTS {table}")


def clear_stale_lock(folder: Path) -> None:
    """For a folder's sole writer. Without the system's locks, a killed process leaves SQLite's own behind."""
    with suppress(FileNotFoundError):
        (folder / f"{DATABASE}.lock").rmdir()


@contextmanager
def connect(folder: Path, manifest: Manifest) -> Iterator[sqlite3.Connection]:
    """A connection whose changes are committed together, or not at all."""
    if not (folder / DATABASE).is_file():
        raise ValueError(f"{folder} has lost {DATABASE}, which holds its results")
    try:
        with closing(_open(folder, _locking(folder))) as database, database:
            if not columns_of(database, "runs"):
                _migrate_format_1(database, manifest)
            yield database
    except sqlite3.DatabaseError as error:
        raise ValueError(f"cannot use {folder / DATABASE}: {error}") from error


def columns_of(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")}


def add_new_scores(database: sqlite3.Connection) -> None:
    """The rows that are already there have none of them."""
    present = columns_of(database, "episodes")
    for name in SCORES:
        if name not in present:
            database.execute(f"ALTER TABLE episodes ADD COLUMN [{name}]")


def _open(folder: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{(folder / DATABASE).absolute().as_uri()}?{options}", timeout=60, uri=True)


def _locking(folder: Path) -> str:
    with (folder / MANIFEST).open("rb") as probe:  # closing the database's own file would drop its locks
        if can_lock(probe):
            return ""
    return "vfs=unix-dotfile" if os.access(folder, os.W_OK) else "mode=ro&nolock=1"


def _migrate_format_1(database: sqlite3.Connection, manifest: Manifest) -> None:
    """Format 1 numbered the runs by their place in the manifest. They are named in memory, not on disk."""
    database.executescript(f"PRAGMA temp_store = MEMORY; CREATE TEMP TABLE {_RUNS}")
    runs = enumerate(itertools.product(manifest.tasks, manifest.policies))
    names = [(run, policy, task.scenario, task.settings) for run, (task, policy) in runs]
    database.executemany("INSERT INTO runs VALUES (?, ?, ?, ?)", names)
    database.commit()
