"""The unit of a sweep's work: some episodes of one policy on one task, as a worker runs them."""

import dataclasses
import functools
import threading
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Self

from ..policies.lookup import fingerprint, load_policy
from ..policies.protocol import prepare
from ..simulation.engine import Engine
from ..task.scenario import Scenario
from ..task.seeds import episode_seeds
from .episodes import Results, run_episodes
from .files import NamedScenario
from .manifest import Task

_AGENT_STEPS = 60_000  # in a chunk: enough to dwarf the cost of sending and storing it
_MOST_EPISODES = 500
_LONGEST_ERROR = 1000
_PACKAGE = Path(__file__).parents[1]

_turn = threading.Lock()  # a Dask worker has threads, and a policy may keep state in its module


class Outcome(NamedTuple):
    episodes: list[int]
    result: Results | str  # the scores, or why these episodes failed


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
        return episode_seeds(self.seed, episodes, self.split)


def chunk_size(scenario: Scenario) -> int:
    """It depends on the task alone, so any workers, in any order, run the same batches."""
    return min(max(_AGENT_STEPS // (scenario.max_cycles * scenario.num_agents), 1), _MOST_EPISODES)


def run_chunk(chunk: Chunk) -> list[Outcome]:
    """Run a new instance of the policy. What it raises is an outcome; any other trouble is raised."""
    with _turn:
        policy, scenario = _load(chunk), chunk.named.scenario
        try:
            prepared = prepare(policy, chunk.named.base, scenario.num_agents)
        except Exception as error:
            return [Outcome(chunk.episodes, describe_failure(error))]
        try:
            return [Outcome(chunk.episodes, run_episodes(prepared, scenario, chunk.seeds(chunk.episodes)))]
        except (Exception, SystemExit) as error:
            failure = describe_failure(error)
        outcomes = _run_one_by_one(chunk)
        if any(isinstance(result, str) for _, result in outcomes):
            return outcomes
        return [Outcome(chunk.episodes, f"{failure}; these episodes ran together, and none fails alone")]


def _run_one_by_one(chunk: Chunk) -> list[Outcome]:
    scenario, outcomes = chunk.named.scenario, []
    policy = prepare(_load(chunk), chunk.named.base, scenario.num_agents)
    for episode, seed in zip(chunk.episodes, chunk.seeds(chunk.episodes), strict=True):
        try:
            outcomes.append(Outcome([episode], run_episodes(policy, scenario, [seed])))
        except (Exception, SystemExit) as error:
            Engine(scenario, 1, observed=False).reset([seed])  # raises if the level is to blame
            outcomes.append(Outcome([episode], describe_failure(error)))
    return outcomes


def _load(chunk: Chunk) -> object:
    if (installed := _installed_version()) != chunk.package_version:
        raise ValueError(f"a worker has safe-source-env {installed}, and the sweep {chunk.package_version}")
    policy = load_policy(chunk.policy, chunk.folder)
    if fingerprint(chunk.policy, chunk.folder) != chunk.fingerprint:
        raise ValueError(
            f"a worker has another version of the policy {chunk.policy!r}: its file changed during the "
            "sweep, or the cluster needs a restart"
        )
    return policy


@functools.cache
def _installed_version() -> str:
    return version("safe-source-env")


def describe_failure(error: BaseException) -> str:
    """An error's kind and message, and the line of the policy's own file that it came from."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    own = [frame for frame in outside if frame.filename == outside[0].filename]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error)[:_LONGEST_ERROR]}{where}"
