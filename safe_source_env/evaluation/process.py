"""A process that runs users' code, which may crash or hang without harm to its parent.

Unlike a `ProcessPoolExecutor`'s workers, these fail singly, stop at once, end with a parent that is killed,
and need no `__main__` guard in the caller's script.
"""

import contextlib
import faulthandler
import os
import pickle
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

from .blame import place_in_policy

T = TypeVar("T")

# Whatever a worker prints goes to stderr, since its answers travel on stdout.
_WORKER = f"import os; out = os.dup(1); os.dup2(2, 1); from {__name__} import serve; serve(out, {{}})"
# A second process kills the worker and its children once the parent speaks or has gone. A thread of the
# worker could not, while a compiled loop holds the GIL.
_GUARD = "import os; os.read(0, 1); getattr(os, 'killpg', os.kill)({}, 9)"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_STARTS = 3


class WorkerLostError(Exception):
    """The process died. Its work may or may not be the cause."""


class WorkerHungError(Exception):
    """The process went too long without a heartbeat, and was stopped."""


class Worker:
    """Its process starts when first needed, and is replaced when it dies."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._process: Any = None
        self._guard: Any = None
        self._calling, self._changing, self._closed = threading.Lock(), threading.Lock(), False

    def call(self, function: Callable[..., T], *args: object) -> T:
        """The function must call `heartbeat`, or return, at least once every `timeout` seconds."""
        with self._calling:
            request, process = pickle.dumps((function, args)), self._process or self._start()
            try:
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                if process.stdout.peek(1).startswith(b"T"):  # "Timeout", where a pickle should be
                    raise self._hung(process.stdout.read().decode(errors="replace"))
                answer: T | Exception = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                raise WorkerLostError(f"exit code {self._discard()}") from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        """Any thread may do this, also during a call."""
        with self._changing:
            self._closed = True
        self._kill()
        with self._calling:
            if self._process:
                self._discard()

    def _start(self) -> Any:
        environment = {**_ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        for _ in range(_STARTS):
            with self._changing:
                if self._closed:
                    raise WorkerLostError("the sweep has stopped")
                self._process = _python("-P", "-c", _WORKER.format(self._timeout), env=environment)
                self._guard = _python(
                    "-IS", "-c", _GUARD.format(self._process.pid), stderr=subprocess.DEVNULL
                )
            if self._process.stdout.read(1):
                return self._process
            code = self._discard()
        raise ChildProcessError(f"a worker process died {_STARTS} times as it started, with exit code {code}")

    def _hung(self, stacks: str) -> WorkerHungError:
        self._discard()
        main_thread = stacks.rpartition("\nThread ")[2]  # listed last, from its innermost call outwards
        calls = [(file, int(line)) for file, line in re.findall(r'File "(.*)", line (\d+)', main_thread)]
        return WorkerHungError(f"no progress for {self._timeout:g} s{place_in_policy(calls[::-1])}")

    def _kill(self) -> None:
        with self._changing:
            if guard := self._guard:
                self._guard = None
                guard.communicate(b"!")
                self._process.kill()  # someone may have killed the guard

    def _discard(self) -> int:
        self._kill()
        process, self._process = self._process, None
        with contextlib.suppress(OSError), process:  # closes its pipes
            pass
        return int(process.wait())


def _python(*args: str, **options: Any) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C goes to the parent alone."""
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, *args], stdin=pipe, stdout=pipe, start_new_session=True, **options
    )


class _Watchdog:
    """Ends this process if it hangs, and writes its stacks to `out`. faulthandler needs no GIL for that."""

    def __init__(self, out: int, timeout: float) -> None:
        self._out, self._timeout, self._rest = out, timeout, min(timeout / 10, 1)
        self._due = 0.0

    def feed(self) -> None:
        if (now := time.monotonic()) >= self._due:  # each call starts a thread, so most are skipped
            self._due = now + self._rest
            faulthandler.dump_traceback_later(self._timeout + self._rest, file=self._out, exit=True)

    def stop(self) -> None:
        self._due = 0.0
        faulthandler.cancel_dump_traceback_later()


_watchdog: _Watchdog | None = None


def heartbeat(*_: object) -> None:
    """Say that this worker's job is getting on."""
    if _watchdog:
        _watchdog.feed()


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """For work that is not the user's, and may take as long as it needs."""
    if _watchdog:
        _watchdog.stop()
    try:
        yield
    finally:
        heartbeat()


def serve(out: int, timeout: float) -> NoReturn:
    """A worker's life: say that it is ready, then answer each call that arrives on stdin."""
    global _watchdog
    _watchdog = _Watchdog(out, timeout)
    requests, answers, nowhere = (
        os.fdopen(os.dup(0), "rb"),
        os.fdopen(out, "wb"),
        os.open(os.devnull, os.O_RDWR),
    )
    os.dup2(nowhere, 0)
    if hasattr(
        os, "register_at_fork"
    ):  # a policy's child that held the pipe open would hide this one's death
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, out))
    answers.write(b"!")
    with contextlib.suppress(EOFError, BrokenPipeError):  # the parent has gone
        while True:
            answers.flush()
            request = pickle.load(requests)
            _watchdog.feed()
            answer = _answer(request)
            _watchdog.stop()
            sys.stdout.flush()
            pickle.dump(answer, answers)
    os._exit(0)


def _answer(request: bytes) -> object:
    try:
        function, args = pickle.loads(request)
        return function(*args)
    except Exception as error:
        return error
