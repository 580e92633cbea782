"""Running any policy on real robots: readings in, next cells out."""

import os
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.state import FIELD
from ..policies.lookup import policy_names
from ..policies.protocol import prepare
from ..support import checks
from ..support.arrays import Array
from ..task.rules import Rules
from ..team.belief import as_readings
from ..team.estimates import Source, sources_in
from ..team.view import View
from . import archive
from .alarms import Alarm
from .archive import SAVED_READING, Report
from .guidance import Guidance

Readings = Sequence[tuple[ArrayLike, ArrayLike] | None]  # for each agent: (cells, values), or None


class _Progress(NamedTuple):
    """The steps that have happened. A step happens when this is replaced, which nothing can interrupt."""

    steps: int
    view: View | None
    alarm_kinds: frozenset[str]


class Mission:
    """A team in the field. It runs the simulator's own belief, and any policy that `evaluate` takes.

    The first step's positions are the starts, which must be known to be safe. With `shield`, an agent
    whose policy picks a cell that is not certified is told to stay, or to retreat to certified ground.
    """

    def __init__(self, rules: Rules, policy: Any = "frontier", *, seed: int = 0, shield: bool = True) -> None:
        if not isinstance(rules, Rules):
            raise TypeError(f"rules must be a Rules, not {rules!r:.60}")
        self._rules, self._seed = rules, checks.integer("seed", seed, 0)
        self._shield = checks.flag("shield", shield)
        self._name = policy if isinstance(policy, str) else None
        self._policy = prepare(policy, None, rules.num_agents)
        self._log: list[tuple[Report, list[Alarm]]] = []  # it may hold one step more than has happened
        self._progress = _Progress(0, None, frozenset())
        self._guidance: Guidance | None = None
        self._stepping = threading.Lock()

    rules = property(lambda self: self._rules)
    seed = property(lambda self: self._seed)
    shield = property(lambda self: self._shield)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_stepping": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _stepping=threading.Lock())

    def step(self, positions: ArrayLike, readings: Readings, hazard: Readings | None = None) -> Array:
        """Report where the agents stand and what each has read since the last step. Returns their next cells.

        An agent's readings are its cells, shaped (n, 2), and n values. A NaN value, or None for the agent,
        is a gap. A step that raises, for any reason, has not happened.
        """
        report = self._checked(positions, readings, hazard)
        with self._stepping:
            return self._take(report, logged=True)

    @property
    def view(self) -> View:
        """The belief, as the policy saw it at the last step."""
        if (view := self._progress.view) is None:
            raise RuntimeError("a mission has no belief before its first step()")
        return view

    @property
    def certified(self) -> Array:
        """(agents, H, W): where each agent may go."""
        return self.view.certified

    @property
    def sources(self) -> list[Source]:
        """The estimated sources, highest first."""
        return sources_in(self.view)

    @property
    def alarms(self) -> list[Alarm]:
        """What has gone wrong, in order."""
        return [alarm for _, alarms in self._history() for alarm in alarms]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules and every reading, from any thread. A crash leaves any older file whole."""
        reports = [report for report, _ in self._history()]
        archive.write(path, archive.Saved(self._rules, self._name, self._seed, self._shield, reports))

    @classmethod
    def load(cls, path: str | os.PathLike[str], policy: Any = None) -> "Mission":
        """Resume a saved mission by replaying its readings, which also restores the policy's own state.

        A file can name only a registered policy, so pass any other.
        """
        saved = archive.read(path)
        if policy is None and saved.policy not in policy_names():
            raise ValueError(f"{path} was run with a policy that is not registered; pass it as policy=")
        mission = cls(
            saved.rules, saved.policy if policy is None else policy, seed=saved.seed, shield=saved.shield
        )
        for report in saved.reports:
            mission._take(mission._rechecked(report, path), logged=False)
        return mission

    def _history(self) -> list[tuple[Report, list[Alarm]]]:
        return self._log[: self._progress.steps]

    def _take(self, report: Report, *, logged: bool) -> Array:
        steps, _, kinds = self._progress
        guidance, self._guidance = self._guidance, None
        if guidance is None:  # at the first step, and after one that failed half way
            reports = [past for past, _ in self._history()]
            guidance = Guidance(
                self._rules, [*reports, report][0].positions, self._policy, self._seed, self._shield
            )
            for past in reports:
                guidance.take(past)
        view, alarms, cells = guidance.take(report)
        for alarm in alarms:
            if logged and alarm.kind not in kinds:
                alarm.log()
            kinds |= {alarm.kind}
        self._log[steps:] = [(report, alarms)]
        self._progress, self._guidance = _Progress(steps + 1, view, kinds), guidance
        return cells

    def _checked(self, positions: ArrayLike, readings: Readings, hazard: Readings | None) -> Report:
        cells = checks.open_cells("positions", positions, self._rules.walls, self._rules.num_agents)
        rows = [self._checked_layer(FIELD, readings)]
        if hazard is not None:
            rows.append(self._checked_layer(self._rules.layer(hazard=True), hazard))
        return Report(cells.copy(), np.concatenate(rows))

    def _checked_layer(self, layer: int, readings: Readings) -> Array:
        rules = self._rules
        if len(readings) != rules.num_agents:
            raise ValueError(
                f"readings need an entry for each of {rules.num_agents} agents, not {len(readings)}"
            )
        parts = [np.zeros(0, SAVED_READING)]
        for agent, entry in enumerate(readings):
            if entry is None:
                continue
            if len(entry) != 2:
                raise ValueError(f"the readings of agent_{agent} must be a pair, (cells, values), or None")
            cells, values = (checks.as_array(f"the readings of agent_{agent}", part) for part in entry)
            if cells.size + values.size:
                # A sensor may well report on a wall; such readings are dropped, as gaps are.
                cells = checks.open_cells(
                    f"the cells of agent_{agent}", cells, np.broadcast_to(False, rules.shape)
                )
                part = np.zeros(len(cells), SAVED_READING)
                part["layer"], part["agent"], part["cell"] = layer, agent, cells
                part["value"] = as_readings(rules, values, (len(cells),))
                parts.append(part[~np.isnan(part["value"]) & ~rules.walls[cells[:, 0], cells[:, 1]]])
        return np.concatenate(parts)

    def _rechecked(self, report: Report, path: object) -> Report:
        """Kernels check no bounds, and a file may have been edited."""
        rules, readings = self._rules, report.readings
        try:
            checks.open_cells("cells", readings["cell"], rules.walls)
            as_readings(rules, readings["value"], readings.shape)
            np.ravel_multi_index(
                (readings["layer"], readings["agent"]), (len(rules.layers), rules.num_agents)
            )
            return Report(
                checks.open_cells("positions", report.positions, rules.walls, rules.num_agents), readings
            )
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from error
