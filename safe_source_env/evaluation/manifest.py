"""The description of a sweep that a results folder keeps in `manifest.json`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from ..support.checks import unknown
from .methods import Methods, every_method, joined_methods, split_outside_brackets

MANIFEST = "manifest.json"
FORMAT = "safe-source-results"
FORMAT_VERSION = 2
# Raise it whenever a seed comes to give another episode, or a stored score another meaning: new noise
# draws, say. Releases that share it may write to one folder.
SIMULATION_VERSION = 2


@dataclass(frozen=True)
class Task:
    """A scenario under one choice of settings."""

    scenario: str
    settings: str  # a short label such as "num_agents=5", or empty
    delta: float
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)  # every setting, as JSON

    @property
    def title(self) -> str:
        return title_of(self.scenario, self.settings)

    @property
    def setting_labels(self) -> dict[str, str]:
        """Each part of `settings`, by its setting's name."""
        parts = filter(None, map(str.strip, split_outside_brackets(self.settings, ",")))
        return {part.partition("=")[0]: part for part in parts}


def title_of(scenario: str, settings: str) -> str:
    return f"{scenario} ({settings})" if settings else scenario


@dataclass(frozen=True)
class Manifest:
    """Everything that decides a sweep's rows. A folder's manifest joins those of all its sweeps."""

    policies: Sequence[str]
    tasks: Sequence[Task]
    episodes: int  # of each policy on each task
    seed: int  # from which the episodes' seeds derive
    split: str = "test"
    trained_on_map: Sequence[tuple[str, str]] = ()  # (policy, the task's title)
    oracles: Sequence[str] = ()  # the policies that are told the truth
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # of each policy's code or checkpoint
    package_version: str = field(default_factory=lambda: version("safe-source-env"))  # the last to write
    simulation_version: int = SIMULATION_VERSION
    methods: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the policies under each display name
    against: str | None = None  # whose regret the report's differences subtract, if not SafeSearch's

    def __post_init__(self) -> None:
        for kind, names in ("policies", self.policies), ("tasks", [task.title for task in self.tasks]):
            if not names or not all(names) or len(set(names)) < len(names):
                raise ValueError(f"a sweep needs {kind} with distinct, non-empty names, got {list(names)}")
        if self.episodes < 1:
            raise ValueError(f"a sweep needs at least one episode, got {self.episodes}")
        self.every_method()

    def every_method(self) -> Methods:
        return every_method(self.policies, self.methods)

    def named(self, methods: Mapping[str, Sequence[str]], against: str | None) -> Self:
        """With more display names. `against` is kept as one of its policies, so it outlasts a renaming."""
        renamed = replace(self, methods=joined_methods(self.methods, methods))
        if against is None:
            return renamed
        if against in (known := renamed.every_method()):
            against = known[against][0]
        elif against not in self.policies:
            raise unknown("method", against, known)
        return replace(renamed, against=against)

    def to_json(self) -> str:
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(content, indent=2, allow_nan=False) + "\n"

    @classmethod
    def read(cls, path: Path) -> Self:
        """Load a manifest, refusing another program's file or a newer format."""
        try:
            content = json.loads(path.read_bytes())
        except ValueError as error:
            raise ValueError(f"{path} is not valid JSON: {error}") from error
        if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
            raise ValueError(f"{path} is not the manifest of a safe-source results folder")
        if (found := content.pop("format_version", None)) not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"{path} has format version {found}, and this release reads up to {FORMAT_VERSION}; "
                "upgrade safe-source-env"
            )
        try:
            if found == 1:
                content = _migrate_format_1(content)
            content["tasks"] = [Task(**task) for task in content["tasks"]]
            content["trained_on_map"] = [tuple(pair) for pair in content["trained_on_map"]]
            content["oracles"] = tuple(content["oracles"])
            return cls(**content)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is damaged: {error!r}") from error

    def joined(self, new: Self) -> Self:
        """This manifest with the policies, names, tasks and episodes of `new`, which has the last word."""
        tasks = {task.title: task for task in (*self.tasks, *new.tasks)}
        titles = {task.title for task in new.tasks}
        trained = [
            (name, title)
            for name, title in self.trained_on_map
            if name not in new.policies or title not in titles
        ]
        return replace(
            new,
            policies=list(dict.fromkeys([*self.policies, *new.policies])),
            tasks=list(tasks.values()),
            episodes=max(self.episodes, new.episodes),
            trained_on_map=[*trained, *new.trained_on_map],
            oracles=list(dict.fromkeys([*self.oracles, *new.oracles])),
            fingerprints={**self.fingerprints, **new.fingerprints},
            methods=joined_methods(self.methods, new.methods),
            against=self.against,
        ).named({}, new.against)


def _migrate_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Its rows know their policy by its place in a list. If that is edited, the fingerprints still tell."""
    keys_were_sorted = list(content) == sorted(content)
    if not keys_were_sorted and set(content["policies"]) <= set(content["fingerprints"]):
        content = content | {"policies": list(content["fingerprints"])}
    return content | {"simulation_version": 1}


def differences_between(path: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences_between(f"{path}.{key}" if path else key, old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences_between(f"{path}[{index}]", *pair)
    elif old != new:
        yield f"{path} was {old!r:.100}, now {new!r:.100}"
