"""Running any policy on real robots: readings in, next cells out."""

import os
import threading
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..fields.grid import Grid
from ..policies.lookup import policy_names
from ..policies.protocol import prepare
from ..support import checks
from ..support.arrays import Array
from ..task.rules import Rules
from ..team.estimates import Source, sources_in
from ..team.view import View
from . import archive, geotiff
from .alarms import Alarm
from .guidance import Guidance
from .reports import RECOVERED, RETIRED, SERVING, Positions, Readings, Report, rechecked, report_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Progress(NamedTuple):
    """What has happened. Something happens when this is replaced, which nothing can interrupt."""

    duties: Array
    steps: int = 0
    alarms: int = 0
    alarm_kinds: frozenset[str] = frozenset()
    view: View | None = None


class Mission:
    """A team in the field. It runs the simulator's own belief, and any policy that `evaluate` takes.

    The first step's positions are the starts, which must be known to be safe. With `shield`, an agent
    whose policy picks a cell that is not certified is told to stay, or to retreat to certified ground.
    """

    def __init__(self, rules: Rules, policy: Any = "frontier", *, seed: int = 0, shield: bool = True) -> None:
        if not isinstance(rules, Rules):
            raise TypeError(f"rules must be a Rules, not {rules!r:.60}")
        if rules.has_radio:
            raise ValueError(
                "a mission keeps one belief, from all the reports that reach it, so it cannot follow a "
                "radio_range; leave that out, and give None as the position of a robot that is out of touch"
            )
        self._rules, self._seed = rules, checks.integer("seed", seed, 0)
        self._shield = checks.flag("shield", shield)
        self._name = policy if isinstance(policy, str) else None
        self._policy = prepare(policy, None, rules.num_agents)
        self._reports: list[Report] = []  # these two may hold one step more than has happened
        self._alarms: list[Alarm] = []
        self._progress = _Progress(np.full(rules.num_agents, SERVING, np.int8))
        self._guidance: Guidance | None = None
        self._stepping = threading.Lock()

    rules = property(lambda self: self._rules)
    seed = property(lambda self: self._seed)
    shield = property(lambda self: self._shield)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_stepping": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _stepping=threading.Lock())

    def step(self, positions: Positions, readings: Readings, hazard: Readings | None = None) -> Array:
        """Report where the agents stand and what each has read since the last step. Returns their next cells.

        An agent's readings are its cells, shaped (n, 2), n values and, if they differ from the declared
        one, their variances. A NaN value, or None for the agent, is a gap. An agent whose position is None
        was not heard, and is told to stay. A step that raises, for any reason, has not happened.
        """
        with self._stepping:
            report = report_of(self._rules, positions, readings, hazard, self._progress.duties)
            return self._take(report, logged=True)

    def retire(self, agent: int, *, recovered: bool = False) -> None:
        """Take a robot out for good, so that the others share out its work.

        It keeps its place in every list, and is told to stay. If collisions are blocked, the others keep
        off its cell until it is retired as `recovered`.
        """
        agent = checks.integer("agent", agent, 0, self._rules.num_agents - 1)
        duty = RECOVERED if checks.flag("recovered", recovered) else RETIRED
        with self._stepping:
            duties = self._progress.duties.copy()
            duties[agent] = max(duties[agent], duty)
            self._progress = self._progress._replace(duties=duties)

    @property
    def retired(self) -> list[int]:
        agents: list[int] = np.flatnonzero(self._progress.duties != SERVING).tolist()
        return agents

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
        return self._alarms[: self._progress.alarms]

    def draw(self, grid: Grid | None = None) -> "Figure":
        """A picture of the mean, the certified cells and the robots; with a grid, in its coordinates."""
        from ..rendering.chart import draw_chart

        view = self.view
        reports = self._reports[: view.step + 1]
        tracks = np.array([np.where(report.heard[:, None], report.positions, np.nan) for report in reports])
        return draw_chart(view, tracks, self.retired, None if grid is None else self._fitting(grid))

    def export(self, path: str | os.PathLike[str], grid: Grid) -> None:
        """Write the mean and the certified map as the bands of a GeoTIFF. It needs the `geo` extra."""
        geotiff.write(path, geotiff.bands_of(self.view), self._fitting(grid))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules and every reading, from any thread. A crash leaves any older file whole."""
        progress = self._progress
        reports = self._reports[: progress.steps]
        archive.write(
            path, archive.Saved(self._rules, self._name, self._seed, self._shield, reports, progress.duties)
        )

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
        try:
            reports = [rechecked(saved.rules, report) for report in saved.reports]
        except ValueError as error:
            raise ValueError(f"{path} is damaged: {error}") from error
        for report in reports:
            mission._take(report, logged=False)
        mission._progress = mission._progress._replace(duties=saved.duties)
        return mission

    def _take(self, report: Report, *, logged: bool) -> Array:
        _, steps, count, kinds, _ = self._progress
        guidance, self._guidance = self._guidance, None
        if guidance is None:  # at the first step, and after one that failed half way
            guidance = self._replayed(self._reports[:steps], self._reports[0] if steps else report)
        view, alarms, cells = guidance.take(report)
        for alarm in alarms:
            if logged and alarm.kind not in kinds:
                alarm.log()
            kinds |= {alarm.kind}
        self._reports[steps:], self._alarms[count:] = [report], alarms
        self._progress = _Progress(report.duties, steps + 1, count + len(alarms), kinds, view)
        self._guidance = guidance
        return cells

    def _replayed(self, reports: list[Report], first: Report) -> Guidance:
        if not first.heard.all():
            raise ValueError(
                f"the first step needs every robot's start, but agent_{first.heard.argmin()} has None"
            )
        guidance = Guidance(self._rules, first.positions, self._policy, self._seed, self._shield)
        for report in reports:
            guidance.take(report)
        return guidance

    def _fitting(self, grid: Grid) -> Grid:
        if not isinstance(grid, Grid):
            raise TypeError(f"grid must be a Grid, which places the cells on a map, not {grid!r:.60}")
        if grid.shape != self._rules.shape:
            raise ValueError(f"the grid has shape {grid.shape}, but the mission has {self._rules.shape}")
        return grid
