"""The parameters that benchmarks/tune.py found for each policy and scenario, on tuning seeds."""

import copy
import functools
import json
from importlib import resources
from typing import Any, ClassVar, Self

from safe_source_env import Rules

from .probing import has_point_sensor

FORMAT_VERSION = 1
_FOLDER = resources.files("safe_source_baselines") / "tuned"
_WITH_POINT_SENSORS = "radiation-v0"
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
    """Those for the scenario, or else those of the basic scenario that is most like it.

    Those for point sensors lie over the rest, so that a task with drift too has the parameters of both.
    """
    by_scenario, kind = _table(policy), kind_of(rules)
    if scenario_id in by_scenario and by_scenario[scenario_id]["for"] == kind:
        return dict(by_scenario[scenario_id]["settings"])
    settings: dict[str, Any] = by_scenario[_most_like(kind, rules.has_radio)]["settings"]
    return settings | (by_scenario[_WITH_POINT_SENSORS]["settings"] if "sensor" in kind else {})


def kind_of(rules: Rules) -> dict[str, str]:
    """What a task must share with a scenario to take its parameters."""
    kind = {"moves": "jump" if rules.moves == "jump" else "walk", "objective": rules.objective}
    if has_point_sensor(rules):
        kind["sensor"] = "point"
    if rules.certificates_expire:
        return kind | {"drifts": "both" if rules.drift else "safety"}
    return kind | {"drifts": "value"} if rules.drift else kind


def _most_like(kind: dict[str, str], has_radio: bool) -> str:
    if has_radio and kind.get("drifts") == "value":
        return "expedition-v0"
    if "drifts" in kind:
        return _BY_WHAT_DRIFTS[kind["drifts"]]
    if kind["moves"] == "jump":
        return "paper-v0" if kind["objective"] == "cells" else "peaks-jump-v0"
    return "radio-v0" if has_radio else "peaks-v0"


@functools.cache
def _table(policy: str) -> dict[str, Any]:
    stored = json.loads(_FOLDER.joinpath(f"{policy}.json").read_bytes())
    if stored["format"] != FORMAT_VERSION:
        raise ValueError(f"tuned/{policy}.json has format {stored['format']}, not {FORMAT_VERSION}")
    table: dict[str, Any] = stored["scenarios"]
    return table
