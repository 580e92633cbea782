"""Where chunks run: in processes on this machine, or on a Dask cluster."""

import logging
import queue
import threading
import uuid
from concurrent.futures import Future, ThreadPoolExecutor

from ..support.extras import require
from .chunks import Chunk, Outcome, run_chunk
from .process import Worker, WorkerLostError

_IDLE_SECONDS = 30  # after which a cluster's process ends, since its sweep may have been killed

_log = logging.getLogger(__name__)


class LocalWorkers:
    """`count` processes on this machine. `first` is one of them, which may have started already."""

    def __init__(self, count: int, timeout: float, first: Worker) -> None:
        self._workers = [*(Worker(timeout) for _ in range(count - 1)), first]
        self._threads = ThreadPoolExecutor(count)  # each waits for one process
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        for worker in self._workers[-2:-1]:  # it starts while the first plans the sweep
            self._threads.submit(worker.call, int)

    def size(self) -> int:
        return len(self._workers)

    def submit(self, chunk: Chunk) -> Future[list[Outcome]]:
        return self._threads.submit(self._run, chunk)

    def outcomes(self, future: Future[list[Outcome]]) -> list[Outcome]:
        return future.result()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._threads.shutdown(cancel_futures=True)

    def _run(self, chunk: Chunk) -> list[Outcome]:
        worker = self._idle.get()
        try:
            return worker.call(run_chunk, chunk)
        finally:
            self._idle.put(worker)


class ClusterWorkers:
    """The workers of the Dask scheduler at an address, however long they are queued.

    Each of their threads hands its chunks to a process of its own. So a policy that hangs or crashes
    leaves the cluster whole, and every sweep imports its policies afresh.
    """

    def __init__(self, address: str, timeout: float) -> None:
        if not address:
            raise ValueError("the scheduler's address is empty")
        self._dask, self._address = require("distributed", "cluster"), address
        self._client = self._dask.Client(address, set_as_default=False)
        self._executor = self._client.get_executor(pure=False)
        self._sweep, self._timeout, self._staffed = uuid.uuid4(), timeout, True

    def size(self) -> int:
        """How many chunks to keep running now."""
        if self._client.status != "running":
            raise ConnectionError(f"lost the scheduler at {self._address}")
        threads: int = sum(self._client.nthreads().values())
        if self._staffed and not threads:
            _log.warning("Waiting for workers to join the scheduler at %s", self._address)
        self._staffed = threads > 0
        return max(threads, 1)

    def submit(self, chunk: Chunk) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = self._executor.submit(_run_hosted, chunk, self._sweep, self._timeout)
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


# On a Dask worker: the process that waits for each sweep and thread. Whoever pops one owns it.
_waiting: dict[tuple[uuid.UUID, int], tuple[Worker, threading.Timer]] = {}


def _run_hosted(chunk: Chunk, sweep: uuid.UUID, timeout: float) -> list[Outcome]:
    key = sweep, threading.get_ident()
    worker = _claim(key) or Worker(timeout)
    try:
        return worker.call(run_chunk, chunk)
    finally:
        dismissal = threading.Timer(_IDLE_SECONDS, _dismiss, [key])
        dismissal.daemon = True
        _waiting[key] = worker, dismissal
        dismissal.start()


def _claim(key: tuple[uuid.UUID, int]) -> Worker | None:
    worker, dismissal = _waiting.pop(key, (None, None))
    if dismissal:
        dismissal.cancel()
    return worker


def _dismiss(key: tuple[uuid.UUID, int]) -> None:
    if worker := _claim(key):
        worker.close()
