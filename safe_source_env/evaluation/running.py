"""Running a sweep into a results folder."""

import collections
import contextlib
import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

import numpy as np

from ..support.arrays import Array
from ..support.checks import integer
from ..support.threads import usable_cores
from .chunks import Chunk, Outcome, chunk_size
from .store import ResultsFolder, ResultsWriter
from .sweep import Sweep
from .workers import ClusterWorkers, LocalWorkers, WorkerLostError

MAX_WORKERS = 1024
_FATAL_EPISODES = 3  # after so many, a policy's other episodes of that task are left for a rerun
_POLL_SECONDS = 0.5

Progress = Callable[[int, int], object]  # told the episodes done, and the episodes in all


def run_sweep(
    sweep: Sweep,
    folder: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda done, total: None,
) -> ResultsFolder:
    """Run the episodes that `folder` lacks, storing them as they arrive.

    They run in `workers` processes, by default one a core, or on the Dask cluster at `scheduler`.
    The rows are the same either way, and however often the sweep is stopped and run again.
    """
    if workers is not None and scheduler is not None:
        raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
    count = usable_cores() if workers is None else integer("workers", workers, 1, MAX_WORKERS)
    manifest, scenarios = sweep.plan()
    pool = LocalWorkers(count) if scheduler is None else ClusterWorkers(scheduler)
    with contextlib.closing(pool), ResultsWriter(folder, manifest) as writer:
        runs, total = [], len(scenarios) * len(manifest.policies) * manifest.episodes
        done, home = total, sweep.policy_folder
        for (task, named), policy in itertools.product(scenarios.items(), manifest.policies):
            versions = manifest.fingerprints[policy], manifest.package_version
            pending = writer.pending(policy, task)
            runs.append(
                _cut(Chunk(policy, *versions, home, task, named, sweep.seed, sweep.split, []), pending)
            )
            done -= len(pending)
        progress(done, total)

        # Taking the runs in turn keeps an unfinished sweep even, and compiles different policies at once.
        chunks = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*runs)))
        for chunk, (episodes, result) in _Dispatcher(pool).run(chunks):
            if isinstance(result, str):
                writer.append_failure(chunk.policy, chunk.task, episodes, chunk.seeds(episodes), result)
            else:
                writer.append(
                    chunk.policy, chunk.task, episodes, result.episodes, result.curves, result.curve_steps
                )
            done += len(episodes)
            progress(done, total)
    return ResultsFolder(folder)


def _cut(run: Chunk, pending: Array) -> Iterator[Chunk]:
    """A run's pending episodes, cut where those of an unbroken sweep are."""
    size = chunk_size(run.named.scenario)
    while len(pending):
        count = np.searchsorted(pending, (pending[0] // size + 1) * size)
        yield run.of(pending[:count].tolist())
        pending = pending[count:]


class _Dispatcher:
    """Keeps the workers busy, and tells a worker that was killed from a policy that kills its worker."""

    def __init__(self, pool: LocalWorkers | ClusterWorkers) -> None:
        self._pool, self._size = pool, pool.size()
        self._running: dict[Future[list[Outcome]], Chunk] = {}
        self._fatal: collections.Counter[tuple[str, str]] = collections.Counter()

    def run(self, chunks: Iterator[Chunk]) -> Iterator[tuple[Chunk, Outcome]]:
        wanted = itertools.filterfalse(self._is_hopeless, chunks)
        lost: list[Chunk] = []
        while True:
            if not lost:  # two chunks a worker, so that none waits for the next
                for chunk in itertools.islice(wanted, max(2 * self._size - len(self._running), 0)):
                    self._running[self._pool.submit(chunk)] = chunk
            if self._running:
                chunk, outcomes = self._next_finished()
                if isinstance(outcomes, WorkerLostError):
                    lost.append(chunk)
                else:
                    yield from ((chunk, outcome) for outcome in outcomes)
            elif lost:
                chunk = lost.pop(0)
                yield from ((chunk, outcome) for outcome in self._recover(chunk))
            else:
                return

    def _recover(self, chunk: Chunk) -> Iterator[Outcome]:
        """Run a lost chunk with nothing beside it. Only an episode that kills two more workers has failed."""
        if self._is_hopeless(chunk):
            return
        if not isinstance(outcomes := self._run_alone(chunk), WorkerLostError):
            yield from outcomes
            return
        for single in itertools.filterfalse(self._is_hopeless, (chunk.of([one]) for one in chunk.episodes)):
            if isinstance(outcomes := self._run_alone(single), WorkerLostError):
                outcomes = self._run_alone(single)
            if isinstance(outcomes, WorkerLostError):
                self._fatal[chunk.policy, chunk.task.title] += 1
                outcomes = [Outcome(single.episodes, f"its worker dying at every try ({outcomes})")]
            yield from outcomes

    def _is_hopeless(self, chunk: Chunk) -> bool:
        return self._fatal[chunk.policy, chunk.task.title] >= _FATAL_EPISODES

    def _run_alone(self, chunk: Chunk) -> list[Outcome] | WorkerLostError:
        self._running[self._pool.submit(chunk)] = chunk
        return self._next_finished()[1]

    def _next_finished(self) -> tuple[Chunk, list[Outcome] | WorkerLostError]:
        while True:
            finished, _ = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED)
            self._size = self._pool.size()
            if finished:
                chunk = self._running.pop(future := finished.pop())
                try:
                    return chunk, self._pool.outcomes(future)
                except WorkerLostError as error:
                    return chunk, error
