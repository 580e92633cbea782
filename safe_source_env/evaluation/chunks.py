"""The unit of a sweep's work: some episodes of one policy on one task, as a worker runs them."""

import dataclasses
import functools
import traceback
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self

from ..policies.lookup import fingerprint, load_policy, module_of
from ..policies.protocol import prepare
from ..policies.reads import files_behind, follow
from ..simulation.engine import Engine
from ..support.checks import NotApplicableError
from ..task.scenario import Scenario
from ..task.seeds import episode_seeds
from .blame import place_in_policy
from .episodes import Results, run_episodes
from .files import NamedScenario
from .manifest import Task
from .process import heartbeat, unwatched

_AGENT_STEPS = 60_000  # in a chunk: enough to dwarf the cost of sending and storing it
_MOST_EPISODES = 500
_LONGEST_ERROR = 1000


class NotApplicable(NamedTuple):
    """The policy cannot run on this task."""

    reason: str


class Outcome(NamedTuple):
    episodes: list[int]
    result: Results | NotApplicable | str  # the scores, or why these episodes failed
    files: Mapping[str, str] = {}  # what the policy has drawn on so far, as `files_behind` gives it


@dataclasses.dataclass(frozen=True)
class Chunk:
    """It holds the whole scenario, so a worker needs neither its registration nor its files."""

    policy: str
    fingerprint: str
    package_version: str
    folder: Path
    task: Task
    named: NamedScenario
    seed: int
    split: str
    episodes: list[int]

    def of(self, episodes: list[int]) -> Self:
        return dataclasses.replace(self, episodes=episodes)

    def seeds(self, episodes: list[int]) -> list[int]:
        return episode_seeds(self.seed, episodes, self.split, self.named.scenario.levels)


def chunk_size(scenario: Scenario) -> int:
    """It depends on the task alone, so any workers, in any order, run the same batches."""
    return min(max(_AGENT_STEPS // (scenario.max_cycles * scenario.num_agents), 1), _MOST_EPISODES)


def run_chunk(chunk: Chunk) -> list[Outcome]:
    """Run a new instance of the policy. What it raises is an outcome; any other trouble is raised."""
    _compile_simulator()
    outcomes = _run_together(chunk)
    if _any_failed(outcomes):
        outcomes = _run_one_by_one(chunk)
        if not _any_failed(outcomes):  # the trouble has passed, or else it lies in running them together
            outcomes = _run_together(chunk, "; these episodes ran together, and none fails alone")
    files = files_behind(module) if (module := module_of(chunk.policy, chunk.folder)) else {}
    return [outcome._replace(files=files) for outcome in outcomes]


@functools.cache
def _compile_simulator() -> None:
    """So that the wait for it is not taken for a policy's hang."""
    with unwatched():
        run_episodes(lambda observations, masks: masks.argmax(axis=1), Scenario(max_cycles=1), [0])


def _any_failed(outcomes: list[Outcome]) -> bool:
    return any(isinstance(outcome.result, str) for outcome in outcomes)


def _run_together(chunk: Chunk, remark: str = "") -> list[Outcome]:
    result = _attempt(_load(chunk), chunk)
    return [Outcome(chunk.episodes, result + remark if isinstance(result, str) else result)]


def _run_one_by_one(chunk: Chunk) -> list[Outcome]:
    policy, outcomes = _load(chunk), []
    for episode, seed in zip(chunk.episodes, chunk.seeds(chunk.episodes), strict=True):
        if isinstance(result := _attempt(policy, chunk.of([episode])), str):
            Engine(chunk.named.scenario, 1, observed=False).reset([seed])  # raises if the level is to blame
        outcomes.append(Outcome([episode], result))
    return outcomes


def _attempt(policy: object, chunk: Chunk) -> Results | NotApplicable | str:
    heartbeat()
    try:
        prepared = prepare(policy, chunk.named.base, chunk.named.scenario.num_agents)
        return run_episodes(prepared, chunk.named.scenario, chunk.seeds(chunk.episodes), heartbeat)
    except NotApplicableError as error:
        return NotApplicable(str(error)[:_LONGEST_ERROR] or "no reason given")
    except (Exception, SystemExit) as error:
        return describe_failure(error)


def load_followed(name: str, folder: Path) -> Any:
    """`load_policy` for a worker, which notes every file that the policy reads."""
    if module := module_of(name, folder):
        follow(module)
    return load_policy(name, folder)


def _load(chunk: Chunk) -> object:
    if (installed := _installed_version()) != chunk.package_version:
        raise ValueError(f"a worker has safe-source-env {installed}, and the sweep {chunk.package_version}")
    policy = load_followed(chunk.policy, chunk.folder)
    if fingerprint(chunk.policy, chunk.folder) != chunk.fingerprint:
        raise ValueError(
            f"a worker has another version of the policy {chunk.policy!r}: its files changed during the "
            "sweep, or differ on the cluster"
        )
    return policy


@functools.cache
def _installed_version() -> str:
    return version("safe-source-env")


def describe_failure(error: BaseException) -> str:
    """An error's kind and message, and the line of the policy's own file that it came from."""
    calls = [(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    return f"{type(error).__name__}: {str(error)[:_LONGEST_ERROR]}{place_in_policy(calls)}"
