"""Keeping workers busy, and telling a worker that was killed from a policy that kills or hangs its worker."""

import collections
import itertools
import logging
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from .chunks import Chunk, NotApplicable, Outcome
from .process import WorkerHungError, WorkerLostError
from .workers import ClusterWorkers, LocalWorkers

_FATAL_EPISODES = 3  # after so many, a policy's other episodes of that task are not run
_POLL_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Dispatcher:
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

    def _give_up(self, chunk: Chunk, hang: WorkerHungError) -> list[Outcome]:
        """One hang is enough, since each costs a worker the whole timeout."""
        _log.warning("Stopped %a on %a: %s", chunk.policy, chunk.task.title, hang)
        self._drop_others(chunk)
        return [Outcome(chunk.episodes, f"a hang in one of the episodes that ran together: {hang}")]

    def _drop_others(self, chunk: Chunk) -> None:
        """Run no more of this policy on this task."""
        self._fatal[chunk.policy, chunk.task.title] = _FATAL_EPISODES
        for future, other in list(self._running.items()):
            if self._is_hopeless(other) and future.cancel():
                del self._running[future]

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
                    outcomes = self._pool.outcomes(future)
                except WorkerLostError as error:
                    return chunk, error
                except WorkerHungError as hang:
                    return chunk, self._give_up(chunk, hang)
                if any(isinstance(outcome.result, NotApplicable) for outcome in outcomes):
                    self._drop_others(chunk)
                return chunk, outcomes
