"""The parameters that benchmarks/tune.py found for each policy and scenario, on tuning seeds."""

import copy
import functools
import json
from importlib import resources
from typing import Any, ClassVar, Self

from safe_source_env import Rules

FORMAT_VERSION = 1
_FOLDER = resources.files("safe_source_baselines") / "tuned"
_BY_WHAT_DRIFTS = {"value": "moving-peaks-v0", "safety": "tide-v0", "both": "moving-ceiling-v0"}


class Tuned:
    """A policy whose parameters, where they are None, come from tuned/<name>.json."""

    name: ClassVar[str]
    _scenario_id: str | None = None

    def tuned_for(self, scenario_id: str) -> Self:
        """A copy whose unset parameters are those tuned for a named scenario."""
        tuned = copy.copy(self)
        tuned._scenario_id = scenario_id
        return tuned

    def parameters(self, rules: Rules) -> dict[str, Any]:
        """The value that each tunable parameter takes under these rules."""
        tuned, given = tuned_settings(self.name, self._scenario_id, rules), vars(self)
        return {key: value if given[key] is None else given[key] for key, value in tuned.items()}


def tuned_settings(policy: str, scenario_id: str | None, rules: Rules) -> dict[str, Any]:
    """Those for the scenario, or else those of the basic scenario that is most like it."""
    by_scenario, kind = _table(policy), kind_of(rules)
    if scenario_id not in by_scenario or by_scenario[scenario_id]["for"] != kind:
        scenario_id = _most_like(kind)
    settings: dict[str, Any] = by_scenario[scenario_id]["settings"]
    return settings


def kind_of(rules: Rules) -> dict[str, str]:
    """What a task must share with a scenario to take its parameters."""
    kind: dict[str, str] = {
        "moves": "jump" if rules.moves == "jump" else "walk",
        "objective": rules.objective,
    }
    if rules.certificates_expire:
        return kind | {"drifts": "both" if rules.drift else "safety"}
    return kind | {"drifts": "value"} if rules.drift else kind


def _most_like(kind: dict[str, str]) -> str:
    if "drifts" in kind:
        return _BY_WHAT_DRIFTS[kind["drifts"]]
    if kind["moves"] == "jump":
        return "paper-v0" if kind["objective"] == "cells" else "peaks-jump-v0"
    return "peaks-v0"


@functools.cache
def _table(policy: str) -> dict[str, Any]:
    stored = json.loads(_FOLDER.joinpath(f"{policy}.json").read_bytes())
    if stored["format"] != FORMAT_VERSION:
        raise ValueError(f"tuned/{policy}.json has format {stored['format']}, not {FORMAT_VERSION}")
    table: dict[str, Any] = stored["scenarios"]
    return table
