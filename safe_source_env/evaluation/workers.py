"""Where chunks run: in processes on this machine, or on a Dask cluster."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NoReturn

from ..support.extras import require
from .chunks import Chunk, Outcome, run_chunk

# Whatever a worker prints goes to stderr, since its answers travel on stdout.
_WORKER = f"import os; out = os.dup(1); os.dup2(2, 1); from {__name__} import serve; serve(out)"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_STARTS = 3
_PATIENCE = 120  # seconds for which a cluster may have no worker


class WorkerLostError(Exception):
    """The process that ran a chunk died. The chunk may or may not be the cause."""


class LocalWorkers:
    """Processes that start when first needed, and are replaced when they die.

    Unlike a `ProcessPoolExecutor`'s, they fail singly, stop at once, end with a parent that is killed,
    and need no `__main__` guard in the caller's script.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._threads = ThreadPoolExecutor(count)  # each talks to one process
        self._processes: dict[int, Any] = {}  # by thread
        self._starting, self._closed = threading.Lock(), False

    def size(self) -> int:
        return self._count

    def submit(self, chunk: Chunk) -> Future[list[Outcome]]:
        return self._threads.submit(self._run, chunk)

    def outcomes(self, future: Future[list[Outcome]]) -> list[Outcome]:
        return future.result()

    def close(self) -> None:
        with self._starting:
            self._closed = True
            for process in list(self._processes.values()):
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for thread in list(self._processes):
            self._discard(thread)

    def _run(self, chunk: Chunk) -> list[Outcome]:
        process = self._processes.get(threading.get_ident()) or self._start()
        try:
            pickle.dump(chunk, process.stdin)
            process.stdin.flush()
            answer: list[Outcome] | Exception = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise WorkerLostError(f"exit code {self._discard(threading.get_ident())}") from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _start(self) -> Any:
        environment = {**_ONE_THREAD, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        for _ in range(_STARTS):
            with self._starting:
                if self._closed:
                    raise WorkerLostError("the sweep has stopped")
                process = self._processes[threading.get_ident()] = subprocess.Popen(
                    [sys.executable, "-P", "-c", _WORKER],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=environment,
                    start_new_session=True,  # Ctrl-C goes to the parent alone
                )
            if process.stdout and process.stdout.read(1):
                return process
            code = self._discard(threading.get_ident())
        raise ChildProcessError(f"a worker process died {_STARTS} times as it started, with exit code {code}")

    def _discard(self, thread: int) -> int:
        with contextlib.suppress(OSError), self._processes.pop(thread) as process:
            process.kill()
        return int(process.wait())


def serve(out: int) -> NoReturn:
    """A local worker's life: say that it is ready, then answer each chunk that arrives on stdin."""
    chunks: queue.SimpleQueue[Chunk] = queue.SimpleQueue()
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(out, "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def listen() -> None:
        try:
            while True:
                chunks.put(pickle.load(requests))
        finally:  # the parent has gone
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    answer: list[Outcome] | Exception
    answers.write(b"!")
    while True:
        answers.flush()
        try:
            answer = run_chunk(chunks.get())
        except Exception as error:
            answer = error
        sys.stdout.flush()
        pickle.dump(answer, answers)


class ClusterWorkers:
    """The workers of the Dask scheduler at an address."""

    def __init__(self, address: str) -> None:
        if not address:
            raise ValueError("the scheduler's address is empty")
        self._dask, self._address = require("distributed", "cluster"), address
        self._client = self._dask.Client(address, set_as_default=False)
        self._executor = self._client.get_executor(pure=False)
        self._last_staffed = time.monotonic()

    def size(self) -> int:
        """How many workers there are now. Raises ConnectionError if there have long been none."""
        if self._client.status != "running":
            raise ConnectionError(f"lost the scheduler at {self._address}")
        if count := len(self._client.nthreads()):
            self._last_staffed = time.monotonic()
        elif time.monotonic() - self._last_staffed > _PATIENCE:
            raise ConnectionError(f"the scheduler at {self._address} has had no worker for {_PATIENCE} s")
        return max(count, 1)

    def submit(self, chunk: Chunk) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = self._executor.submit(run_chunk, chunk)
        return future

    def outcomes(self, future: Future[list[Outcome]]) -> list[Outcome]:
        if future.cancelled():
            raise ConnectionError(f"the scheduler at {self._address} has dropped the sweep's work")
        try:
            return future.result()
        except self._dask.KilledWorker as error:
            raise WorkerLostError("on the cluster") from error

    def close(self) -> None:
        self._client.close()  # the scheduler then drops what is left of this client's work
