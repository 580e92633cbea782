"""Writing files so that a crash or a second writer loses nothing."""

import errno
import fnmatch
import os
import secrets
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

LOCK = "writer.lock"
_LEASE = "writer.lease"
_LEASE_SECONDS = 30.0
_PARTIAL = ".partial"


@contextmanager
def sole_writer(folder: Path, job: str) -> Iterator[None]:
    """Keep other jobs out of a folder, and clear away the half-written files of any that was killed."""
    if not (folder / LOCK).exists():  # to open and close it would release a lock that this process holds
        (folder / LOCK).touch()
    with tempfile.TemporaryFile(dir=folder, suffix=_PARTIAL) as probe:
        hold = _lock if can_lock(probe) else _lease
    with hold(folder, ValueError(f"another {job} is writing to {folder}")):
        for leftover in folder.glob(f"*.{'[0-9a-f]' * 16}{_PARTIAL}"):
            leftover.unlink()
        yield


def can_lock(file: IO[bytes]) -> bool:
    """Whether a file lies on a file system with locks. Some mounts of Lustre and NFS have none."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return error.errno in (errno.EACCES, errno.EAGAIN)  # someone holds one
    return True


@contextmanager
def _lock(folder: Path, refusal: Exception) -> Iterator[None]:
    """SQLite's lock is portable, dies with its process and, unlike flock, stays out of forked workers."""
    with closing(sqlite3.connect(folder / LOCK, timeout=0, check_same_thread=False)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise refusal from error
            raise OSError(f"cannot lock {folder}: {error}") from error
        yield


@contextmanager
def _lease(folder: Path, refusal: Exception) -> Iterator[None]:
    """A file that its holder keeps fresh, so that a job killed on another machine loses it in time."""
    import filelock

    try:
        lease = filelock.SoftFileLease(folder / _LEASE, lease_duration=_LEASE_SECONDS, thread_local=False)
        held = lease.acquire(timeout=1.5 * _LEASE_SECONDS)
    except filelock.Timeout as error:
        raise refusal from error
    with held:
        yield


def require_unused(folder: Path, job: str, description: str, *made_earlier: str) -> None:
    """Refuse all but a new or empty folder, or one that a job left before writing its `description`."""
    if folder.is_file():
        raise ValueError(f"{folder} is a file; a {job} needs a folder")
    names = {entry.name for entry in folder.iterdir()} if folder.exists() else set()
    left_by_a_job = {LOCK, _LEASE, *made_earlier, *fnmatch.filter(names, f"*{_PARTIAL}")}
    if names and not (LOCK in names and names <= left_by_a_job):
        raise ValueError(f"{folder} is not empty and has no {description}; use a new or empty folder")


@contextmanager
def replacing(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` only once it is whole. Without an encoding it takes bytes.

    Each caller writes a file of its own, so of several at once the last to finish wins.
    """
    partial = path.with_name(f"{path.name[:50]}.{secrets.token_hex(8)}{_PARTIAL}")
    try:
        with partial.open("x", encoding=encoding, newline="") if encoding else partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
