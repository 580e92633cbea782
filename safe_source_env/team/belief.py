"""The team's belief, fed with readings from anywhere."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from ..core.belief import enlist, grid_of, tighten
from ..core.compiling import Entry
from ..core.lanes import between, load
from ..core.regions import blank_regions
from ..core.state import UNREAD, Knowledge
from ..core.summaries import finish_step, learn
from ..support import checks
from ..support.arrays import Array, read_only
from ..task.rules import Rules
from .knowledge import allocate_knowledge, blank_cells, each_array
from .view import View

_enlist = Entry(enlist, allocates=False)
_finish_step = Entry(finish_step, allocates=False)


@functools.partial(Entry, allocates=False)
def _learn_all(
    known: Knowledge, layer: int, agents: Array, cells: Array, values: Array, counts: Array
) -> None:
    one = between(0, 1)
    for index in range(len(values)):
        weight = counts[index] * known.agents[agents[index]].weight[layer]
        learn(known, layer, cells[index, 0], cells[index, 1], load(values, index, one, np.nan), weight)
    for index in range(len(values)):
        tighten(known, layer, cells[index, 0] * grid_of(known)[1] + cells[index, 1], one)


class Belief:
    """The environment's own estimator, bounds and certified cells, without an environment.

    Call `update` once a step, the first time at the starts. `view()` is what a policy or `observe` takes.
    A call that raises has changed nothing.
    """

    def __init__(self, rules: Rules, starts: ArrayLike) -> None:
        if not isinstance(rules, Rules):
            raise TypeError(f"rules must be a Rules, such as view.rules, not {rules!r:.60}")
        cells = checks.open_cells("starts", starts, rules.walls, rules.num_agents)
        self.rules = rules
        self.knowledge = known = each_array(allocate_knowledge(rules, 1), lambda array: array[0])
        known.cells[:], known.regions[:], known.readings[:] = (
            blank_cells(rules.walls),
            blank_regions(rules.walls),
            np.nan,
        )
        known.agents["start_row"], known.agents["start_col"] = cells.T
        _enlist(known)

    def update(
        self, positions: ArrayLike, readings: ArrayLike | None = None, hazard: ArrayLike | None = None
    ) -> None:
        """End a step: the team stands at `positions` and has read these windows.

        `readings` and `hazard` are shaped as `view.readings`, with NaN for gaps. Values that fall on a wall
        or off the grid are ignored.
        """
        known = self.knowledge
        cells = checks.open_cells("positions", positions, self.rules.walls, self.rules.num_agents)
        windows = np.full(known.readings.shape, np.nan)
        for is_hazard, given in enumerate((readings, hazard)):
            if given is not None:
                windows[self.rules.layer(bool(is_hazard))] = as_readings(given, windows.shape[1:])
        known.agents["row"], known.agents["col"] = cells.T
        for layer, window in enumerate(windows):
            agents, rows, cols = np.nonzero(~np.isnan(window))
            read = cells[agents] + np.stack([rows, cols], axis=1) - window.shape[1] // 2
            usable = ((read >= 0) & (read < self.rules.shape)).all(axis=1)
            usable[usable] = ~self.rules.walls[read[usable, 0], read[usable, 1]]
            window[agents[~usable], rows[~usable], cols[~usable]] = np.nan
            values = window[agents, rows, cols][usable]
            _learn_all(known, layer, agents[usable], read[usable], values, np.ones(len(values)))
        known.readings[:] = windows
        _finish_step(known)

    def add(
        self, agent: int, cells: ArrayLike, values: ArrayLike, *, counts: ArrayLike = 1, hazard: bool = False
    ) -> None:
        """Take one agent's readings of any cells, shaped (n, 2) and (n,). A NaN value is a gap.

        With `counts`, each value is the mean of that many readings of its cell.
        """
        agent = checks.integer("agent", agent, 0, self.rules.num_agents - 1)
        layer = self.rules.layer(hazard)
        read = checks.open_cells("cells", cells, self.rules.walls)
        numbers = as_readings(values, (len(read),))
        repeats = np.broadcast_to(checks.whole_numbers("counts", counts), len(read)).astype(float)
        if (repeats < 1).any():
            raise ValueError(f"counts must be at least 1, not {repeats.min():g}")
        taken = ~np.isnan(numbers)
        _learn_all(
            self.knowledge, layer, np.full(taken.sum(), agent), read[taken], numbers[taken], repeats[taken]
        )

    def view(self) -> View:
        """A snapshot, with `mean`, `std`, `lower`, `upper` and `certified`."""
        known = each_array(self.knowledge, np.copy)
        if known.team["step"][0] == UNREAD:  # before any update, the team stands at its starts
            _finish_step(known)
        return View(each_array(known, read_only), self.rules)


def as_readings(values: ArrayLike, shape: tuple[int, ...]) -> Array:
    readings: Array = np.ma.filled(np.ma.asarray(values, float), np.nan)
    if readings.shape != shape:
        raise ValueError(f"readings must have shape {shape}, not {readings.shape}")
    if (np.abs(readings) > checks.MAX_MAGNITUDE).any():
        raise ValueError("readings must be finite; mark a gap as NaN")
    return readings
