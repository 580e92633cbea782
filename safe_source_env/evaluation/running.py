"""Running a sweep into a results folder."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..support import checks
from ..support.arrays import Array
from ..support.threads import usable_cores
from .chunks import Chunk, NotApplicable, Outcome, chunk_size
from .dispatch import Dispatcher
from .extending import spelled_as_in
from .manifest import MANIFEST
from .process import Worker
from .store import ResultsFolder
from .sweep import Sweep
from .training_logs import read_training_log
from .workers import ClusterWorkers, LocalWorkers
from .writer import ResultsWriter

MAX_WORKERS = 1024

T = TypeVar("T")
Progress = Callable[[int, int], object]  # told the episodes done, and the episodes in all


def run_sweep(
    sweep: Sweep,
    folder: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda done, total: None,
) -> ResultsFolder:
    """Run the sweep's episodes for which `folder` has no scores, storing them as they arrive.

    They run in `workers` processes, by default one a core, or on the Dask cluster at `scheduler`.
    The rows are the same either way, and however often the sweep is stopped and run again.
    """
    if workers is not None and scheduler is not None:
        raise ValueError("give workers or a scheduler, not both: a cluster has its own workers")
    count = usable_cores() if workers is None else checks.integer("workers", workers, 1, MAX_WORKERS)
    if (Path(folder) / MANIFEST).is_file():
        sweep = spelled_as_in(ResultsFolder(folder).manifest, sweep)
    with ExitStack() as stack:
        first = stack.enter_context(closing(Worker(sweep.timeout)))
        pool = (
            LocalWorkers(count, sweep.timeout, first)
            if scheduler is None
            else ClusterWorkers(scheduler, sweep.timeout)
        )
        stack.callback(pool.close)
        manifest, named_scenarios, training_logs = sweep.plan(first)
        scenarios = {task: named.scenario for task, named in named_scenarios.items()}
        writer = stack.enter_context(ResultsWriter(folder, manifest, scenarios, sweep.policy_folder))
        for policy, path in training_logs.items():
            if log := read_training_log(path):
                writer.keep_training_log(policy, log)

        runs, total = [], len(scenarios) * len(manifest.policies) * manifest.episodes
        done, home, left = total, sweep.policy_folder, {}
        for (task, named), policy in _to_and_fro(named_scenarios.items(), manifest.policies):
            versions = manifest.fingerprints[policy], manifest.package_version
            pending = writer.pending(policy, task)
            pending = pending[pending < sweep.episodes]
            runs.append(
                _cut(Chunk(policy, *versions, home, task, named, sweep.seed, sweep.split, []), pending)
            )
            left[policy, task] = len(pending)
            done -= len(pending)
        progress(done, total)

        # Taking the runs in turn keeps an unfinished sweep even, and compiles different policies at once.
        chunks = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*runs)))
        for chunk, outcome in Dispatcher(pool).run(chunks):
            _store(writer, chunk, outcome)
            run = chunk.policy, chunk.task
            settled = (
                left[run]
                if isinstance(outcome.result, NotApplicable)
                else min(len(outcome.episodes), left[run])
            )
            left[run] -= settled
            done += settled
            progress(done, total)
    return ResultsFolder(folder)


def _to_and_fro(tasks: Iterable[T], policies: Sequence[str]) -> Iterator[tuple[T, str]]:
    """The first policy comes round again as late as can be, so that a second worker finds it compiled."""
    for number, task in enumerate(tasks):
        yield from ((task, policy) for policy in policies[:: -1 if number % 2 else 1])


def _cut(run: Chunk, pending: Array) -> Iterator[Chunk]:
    """A run's pending episodes, cut where those of an unbroken sweep are."""
    size = chunk_size(run.named.scenario)
    while len(pending):
        count = np.searchsorted(pending, (pending[0] // size + 1) * size)
        yield run.of(pending[:count].tolist())
        pending = pending[count:]


def _store(writer: ResultsWriter, chunk: Chunk, outcome: Outcome) -> None:
    episodes, result, files = outcome
    if isinstance(result, NotApplicable):
        writer.mark_not_applicable(chunk.policy, chunk.task, result.reason, files)
    elif isinstance(result, str):
        writer.append_failure(chunk.policy, chunk.task, episodes, chunk.seeds(episodes), result)
    else:
        scores = result.episodes, result.curves, result.curve_steps
        writer.append(chunk.policy, chunk.task, episodes, *scores, files=files)
