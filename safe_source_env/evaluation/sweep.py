"""A sweep as data: policies x scenarios x settings x levels."""

import contextlib
import dataclasses
import glob
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..policies.lookup import fingerprint
from ..policies.protocol import prepare
from ..simulation.engine import Engine
from ..support import checks
from ..task.catalog import DEFAULT
from ..task.scenario import Scenario
from ..task.seeds import SPLITS
from .chunks import load_followed
from .files import NamedScenario, find_scenario, read_toml, with_fields_loaded
from .manifest import Manifest, Task
from .methods import GivenMethods, checked_methods
from .process import Worker, WorkerHungError, WorkerLostError, heartbeat
from .training_logs import find_training_log

MAX_EPISODES = 10**7
MAX_TASKS = 10_000
MAX_TIMEOUT = 10**6
_FILE_KEYS = (
    "policies",
    "methods",
    "against",
    "scenarios",
    "episodes",
    "seed",
    "split",
    "timeout",
    "set",
    "vary",
)


class Plan(NamedTuple):
    """A sweep with every name and file resolved."""

    manifest: Manifest
    scenarios: dict[Task, NamedScenario]
    training_logs: dict[str, Path]  # by policy


class _Traits(NamedTuple):
    """What a manifest needs to know of a policy."""

    fingerprint: str
    is_oracle: bool
    trained_on: dict[str, set[str]]  # the digests of its maps, by the scenario that it is tuned for
    training_log: Path | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sweep:
    """Every policy on every scenario under every combination of `settings`, on the same levels."""

    policies: Sequence[str] = ()  # as `load_policy` takes them
    methods: GivenMethods = dataclasses.field(default_factory=dict)  # a display name, and its policy or seeds
    against: str | None = None  # the method that the report's differences subtract, if not SafeSearch
    scenarios: Sequence[str] = (DEFAULT,)  # names or TOML files
    settings: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)  # the values to try
    episodes: int = 100
    seed: int = 0
    split: str = "test"
    timeout: float = 300.0  # the seconds that a policy may take to load, or to make one step
    folder: Path = Path()  # where the files of scenarios and fields are sought
    policy_folder: Path = Path()  # and where checkpoints and modules are

    def __post_init__(self) -> None:
        methods = checked_methods(self.methods, self._checkpoints_matching)
        if isinstance(self.policies, list | tuple):
            seeds = [policy for policies in methods.values() for policy in policies]
            checks.store(
                self, policies=[*self.policies, *(p for p in dict.fromkeys(seeds) if p not in self.policies)]
            )
        if not isinstance(self.against, str | None):
            raise TypeError(f"against must name a method, not {self.against!r:.60}")
        for name, values in [
            ("policies", self.policies),
            ("scenarios", self.scenarios),
            *self.settings.items(),
        ]:
            if not isinstance(values, list | tuple | range):
                raise TypeError(f"{name} must be a list, not {values!r:.60}")
            if not values:
                raise ValueError(f"{name} needs at least one value")
        for name in (*self.policies, *self.scenarios):
            if not isinstance(name, str):
                raise TypeError(f"a sweep takes policies and scenarios by name, not {name!r:.60}")
        checks.refuse_unknown_settings(Scenario, self.settings)
        if (tasks := len(self.scenarios) * math.prod(map(len, self.settings.values()))) > MAX_TASKS:
            raise ValueError(f"scenarios and settings combine in {tasks:,} ways; the limit is {MAX_TASKS:,}")
        checks.store(
            self,
            methods=methods,
            episodes=checks.integer("episodes", self.episodes, 1, MAX_EPISODES),
            seed=checks.integer("seed", self.seed, 0),
            split=checks.choice("split", self.split, SPLITS),
            timeout=checks.within("timeout", self.timeout, 1, MAX_TIMEOUT),
            folder=Path(self.folder),
            policy_folder=Path(self.policy_folder).resolve(),
        )

    def _checkpoints_matching(self, pattern: str) -> list[str]:
        return glob.glob(str(Path(pattern).expanduser()), root_dir=self.policy_folder)  # noqa: PTH207

    def plan(self, worker: Worker | None = None) -> Plan:
        """Load every scenario, and every policy in a worker. Refuse any that cannot be. No episode runs."""
        if worker is None:
            with contextlib.closing(Worker(self.timeout)) as worker:
                return self.plan(worker)
        tasks = self.tasks()
        teams = {named.base: named.scenario.num_agents for _, named in tasks}
        traits = {name: self._inspect(name, teams, worker) for name in self.policies}
        manifest = Manifest(
            list(self.policies),
            [task for task, _ in tasks],
            self.episodes,
            self.seed,
            self.split,
            trained_on_map=[
                (name, task.title)
                for name, (task, named) in itertools.product(self.policies, tasks)
                if map_digests(task.details) & traits[name].trained_on[named.base]
            ],
            oracles=[name for name in self.policies if traits[name].is_oracle],
            fingerprints={name: traits[name].fingerprint for name in self.policies},
            methods=self.methods,
            against=self.against,
        )
        logs = {name: log for name in self.policies if (log := traits[name].training_log)}
        return Plan(manifest, dict(tasks), logs)

    def _inspect(self, name: str, teams: Mapping[str, int], worker: Worker) -> _Traits:
        try:
            return worker.call(_traits_of, name, self.policy_folder, teams)
        except WorkerHungError as error:
            raise ValueError(f"cannot load the policy {name!r}: {error}") from error
        except WorkerLostError as error:
            raise ValueError(f"cannot load the policy {name!r}: its worker died with {error}") from error

    def tasks(self) -> list[tuple[Task, NamedScenario]]:
        """Each scenario under each combination of settings."""
        choices = [
            [(f"{name}={_label(value)}", with_fields_loaded({name: value}, self.folder)) for value in values]
            for name, values in self.settings.items()
        ]
        bases = [find_scenario(name, self.folder) for name in self.scenarios]
        tasks = []
        for base, combination in itertools.product(bases, itertools.product(*choices)):
            changes = {name: value for _, change in combination for name, value in change.items()}
            scenario = base.scenario.replace(**changes)
            Engine(scenario, 1, observed=False)  # refuses what does not fit in memory
            label = ", ".join(label for label, _ in combination)
            task = Task(base.name, label, scenario.delta, scenario.describe() | {"base": base.base})
            tasks.append((task, base._replace(scenario=scenario)))
        return tasks


def read_sweep(path: Path) -> Sweep:
    """The sweep in a TOML file, as docs/benchmarking.md describes it."""
    with read_toml(path) as content:
        for key in content:
            checks.choice("key", key, _FILE_KEYS)
        if not content.keys() & {"policies", "methods"}:
            raise ValueError('a sweep needs policies, as in policies = ["safesearch"], above any [table]')
        fixed, varied = content.pop("set", {}), content.pop("vary", {})
        if not isinstance(fixed, dict) or not isinstance(varied, dict):
            raise ValueError("[set] and [vary] must be tables of settings")
        if both := fixed.keys() & varied.keys():
            raise ValueError(f"{min(both)} is in both [set] and [vary]")
        values = {name: [value] for name, value in fixed.items()} | varied
        values = {name: _with_none(choices) for name, choices in values.items()}
        return Sweep(**content, settings=values, folder=path.parent, policy_folder=path.parent)


def _with_none(choices: Any) -> Any:
    """TOML has no null, so it is written "none", as on the command line."""
    return (
        [None if choice == "none" else choice for choice in choices] if isinstance(choices, list) else choices
    )


def _traits_of(name: str, folder: Path, teams: Mapping[str, int]) -> _Traits:
    """`teams` holds a number of agents for each scenario's id."""
    loaded = load_followed(name, folder)
    variants = {base: _variant(loaded, base, num_agents) for base, num_agents in teams.items()}
    return _Traits(
        fingerprint(name, folder),
        any(hasattr(policy, "reveal") for policy in variants.values()),
        {base: set(getattr(policy, "trained_on", None) or ()) for base, policy in variants.items()},
        find_training_log(name, loaded, folder),
    )


def _variant(policy: Any, scenario_id: str, num_agents: int) -> Any:
    """The policy that will run on a scenario. Raises TypeError if it is no policy."""
    heartbeat()
    if hasattr(policy, "tuned_for"):
        try:
            policy = policy.tuned_for(scenario_id)
        except Exception:  # it fails on this scenario alone, and its rows will say so
            return policy
    prepare(policy, None, num_agents)
    return policy


def map_digests(details: Mapping[str, Any]) -> set[str]:
    """Of a scenario's fixed field and hazard, or of the maps that they are cropped from."""
    layers = [details["field"], (details["hazard"] or {}).get("field", {})]
    return {layer.get("source", layer).get("sha256") for layer in layers} - {None}


def _label(value: Any) -> str:
    if isinstance(value, Mapping) and "file" in value:
        options = [f"{name}={_label(item)}" for name, item in value.items() if name != "file"]
        return " ".join([Path(str(value["file"])).name, *options])
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_short_repr)


def _short_repr(value: Any) -> str:
    return f"{value!r:.60}"
