"""Writing files so that a crash or a second writer loses nothing."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

LOCK = "writer.lock"
_PARTIAL = ".partial"


@contextmanager
def sole_writer(folder: Path, job: str) -> Iterator[None]:
    """SQLite's lock is portable, dies with its process and, unlike flock, stays out of forked workers."""
    with closing(sqlite3.connect(folder / LOCK, timeout=0, check_same_thread=False)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise ValueError(f"another {job} is writing to {folder} ({error})") from error
        yield


def require_unused(folder: Path, job: str, description: str, *made_earlier: str) -> None:
    """Refuse all but a new or empty folder, or one that a job left before writing its `description`."""
    if folder.is_file():
        raise ValueError(f"{folder} is a file; a {job} needs a folder")
    names = {entry.name for entry in folder.iterdir()} if folder.exists() else set()
    if names and not (LOCK in names and names <= {LOCK, f"{description}{_PARTIAL}", *made_earlier}):
        raise ValueError(f"{folder} is not empty and has no {description}; use a new or empty folder")


@contextmanager
def replacing(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only once it is whole. Without an encoding it takes bytes."""
    partial = path.with_name(path.name + _PARTIAL)
    try:
        with partial.open("w", encoding=encoding, newline="") if encoding else partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
