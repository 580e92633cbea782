"""The team's belief, fed with readings from anywhere."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.belief.cells import AT_LEAST, AT_MOST, MEAN, WEIGHT, plane_of
from ..core.belief.peaks import HEIGHT
from ..core.belief.regions import regions_of
from ..core.belief.reported import READING, forget
from ..core.belief.spreading import spread_cells
from ..core.belief.summaries import summarise
from ..core.jit.compiling import phase
from ..core.motion.retreat import find_refuges
from ..core.sensors.windows import windows_of
from ..core.state import FIELD, UNREAD, Knowledge
from ..support import checks
from ..support.arrays import Array
from ..task.rules import Rules
from .knowledge import allocate_beliefs, begin_at
from .parts import parts_of
from .precision import SINGLE_RANGE
from .view import Episode, View
from .weights import Allowances, weighed


@phase
def _stand_at(known: Knowledge, positions: Array, step: int) -> None:
    for index, agent in enumerate(known.agents):
        agent.row, agent.col = positions[index, 0], positions[index, 1]
    known.team.step = step
    summarise(known)


@phase
def _forget_each(known: Knowledge, readings: Array) -> None:
    for reading in readings:
        forget(known, reading)


class Belief:
    """The environment's own estimator, bounds and certified cells, without an environment.

    Call `update` once a step, the first time at the starts. `view()` is what a policy or `observe` takes.
    Real readings may break the rules' assumptions, so a certificate that later ones disprove is withdrawn.
    A call that raises has changed nothing.
    """

    def __init__(self, rules: Rules, starts: ArrayLike) -> None:
        if not isinstance(rules, Rules):
            raise TypeError(f"rules must be a Rules, such as view.rules, not {rules!r:.60}")
        cells = checks.open_cells("starts", starts, rules.walls, rules.num_agents)
        if rules.has_radio:  # this is one belief, however its readings come
            rules = dataclasses.replace(rules, radio_range=None, radio_loss=0.0)
        self._finds_background = rules.background is None
        self.rules = dataclasses.replace(rules, background=0.0) if self._finds_background else rules
        self._episode = Episode()
        self.knowledge = known = allocate_beliefs(self.rules, 1)
        begin_at(known, rules, cells)
        self._allowances = Allowances(known)

    def update(
        self, positions: ArrayLike, readings: ArrayLike | None = None, hazard: ArrayLike | None = None
    ) -> None:
        """End a step: the team stands at `positions` and has read these windows.

        `readings` and `hazard` are shaped as `view.readings`, with NaN for gaps. Values that fall on a wall
        or off the grid are ignored.
        """
        rules = self.rules
        cells = checks.open_cells("positions", positions, rules.walls, rules.num_agents)
        windows = np.full(windows_of(self.knowledge).shape, np.nan)
        for is_hazard, given in enumerate((readings, hazard)):
            if given is not None:
                windows[rules.layer(bool(is_hazard))] = as_readings(rules, given, windows.shape[1:])
        layers, agents, *places = np.nonzero(~np.isnan(windows))
        read = cells[agents] + np.transpose(places) - int(rules.radii.max())
        usable = ((read >= 0) & (read < rules.shape)).all(axis=1)
        usable[usable] = ~rules.walls[read[usable, 0], read[usable, 1]]
        values = windows[layers, agents, *places]
        self.end_step(cells, self.listed(layers, agents, read, values)[usable])

    def add(
        self,
        agent: int,
        cells: ArrayLike,
        values: ArrayLike,
        *,
        counts: ArrayLike = 1,
        variances: ArrayLike | None = None,
        hazard: bool = False,
    ) -> None:
        """Take one agent's readings of any cells, shaped (n, 2) and (n,). A NaN value is a gap.

        With `counts`, each value is the mean of that many readings of its cell. `variances` replace the
        sensor's declared one, and must not be computed from the values.
        """
        agent = checks.integer("agent", agent, 0, self.rules.num_agents - 1)
        read = checks.open_cells("cells", cells, self.rules.walls)
        repeats = np.broadcast_to(checks.whole_numbers("counts", counts), len(read))
        if (repeats < 1).any():
            raise ValueError(f"counts must be at least 1, not {repeats.min()}")
        readings = self.listed(
            self.rules.layer(hazard), agent, read, as_readings(self.rules, values, (len(read),), repeats)
        )
        readings["weight"] *= repeats
        own = as_variances(self.rules, variances, readings["value"]) / repeats
        readings = weighed(self.knowledge, readings, own)
        self.learn(
            readings[~np.isnan(readings["value"])], self._most_repeats(readings) * repeats.max(initial=1)
        )
        find_refuges(self.knowledge)

    def view(self) -> View:
        """A snapshot, with `mean`, `std`, `lower`, `upper` and `certified`."""
        known = self.knowledge.copy()
        if known.team["step"] == UNREAD:  # before any update, the team stands at its starts
            _stand_at(known, self.live_view().positions.copy(), 0)
        return View(known.frozen(), self.rules, self._episode)

    # The rest takes checked input, from the methods above, a mission or a policy.

    def listed(self, layers: Any, agents: Any, cells: Array, values: Array) -> Array:
        """Readings as READINGs."""
        readings = np.zeros(len(values), READING)
        readings["layer"], readings["agent"], readings["value"] = layers, agents, values
        readings["row"], readings["col"] = cells.T
        readings["weight"] = self.knowledge.agents["weight"][agents, layers]
        return readings

    def end_step(self, positions: Array, readings: Array) -> None:
        """Learn from a step's READINGs. The first of each cell round an agent makes its window."""
        known, windows = self.knowledge, windows_of(self.knowledge)
        self.learn_step(readings)
        self.stand_at(positions, known.team["step"] + 1)
        places = cells_read(readings) - positions[readings["agent"]] + windows.shape[2] // 2
        near = np.flatnonzero(((places >= 0) & (places < windows.shape[2])).all(axis=1))
        slots = np.ravel_multi_index(
            (readings["layer"][near], readings["agent"][near], *places[near].T), windows.shape
        )
        slots, firsts = np.unique(slots, return_index=True)
        windows[:] = np.nan
        windows[np.unravel_index(slots, windows.shape)] = readings["value"][near[firsts]]

    def stand_at(self, positions: Array, step: int) -> None:
        """End a step, once its readings are in. Steps may be skipped, or ended again."""
        self.advance_to(step)
        _stand_at(self.knowledge, positions.copy(), step)
        find_refuges(self.knowledge)

    def advance_to(self, step: int) -> None:
        """Age the bounds, and nothing else."""
        known, age = self.knowledge, parts_of(self.rules).belief.age
        while age and known.team["step"] < step:
            known.team["step"] += 1
            age(known)

    def live_view(self) -> View:
        """A view that copies nothing, and so is valid only until the belief changes."""
        return View(self.knowledge, self.rules, self._episode)

    def forget(self, readings: Array) -> None:
        """Drop all that is known of the cells of these READINGs, and any trust in them as starts."""
        if len(readings):
            _forget_each(self.knowledge, readings)
            self._redraw_regions()

    def learn(self, readings: Array, repeats: int) -> None:
        """Take READINGs that arrive together. No cell has more than `repeats` of them."""
        self.knowledge.team["most_readings"] += repeats
        self._allowances.cover(self.knowledge, readings, repeats)
        parts_of(self.rules).belief.learner.cells(self.knowledge, readings)
        if self.rules.has_slope:
            guarding = readings[readings["layer"] == len(self.rules.layers) - 1]
            self.spread_from(cells_read(guarding))
        if self._finds_background:
            self._lower_background(readings[readings["layer"] == FIELD])

    def learn_step(self, readings: Array) -> None:
        self.learn(
            readings, max(self._most_repeats(readings), self.rules.num_agents)
        )  # as the simulator counts

    def best_bounds(self) -> tuple[Array, Array]:
        """Maps of the lower and upper bounds that safety is judged on, on the belief's own memory."""
        guard = len(self.rules.layers) - 1
        return plane_of(self.knowledge, guard, AT_LEAST), plane_of(self.knowledge, guard, AT_MOST)

    def spread_from(self, cells: Array) -> None:
        spread_cells(self.knowledge, np.array(cells, np.int64, order="C"))

    def respread(self, lowers: Array, uppers: Array) -> None:
        """Replace the best bounds with these maps, and spread them."""
        at_least, at_most = self.best_bounds()
        at_least[:], at_most[:] = lowers, uppers
        self.spread_from(np.argwhere(np.isfinite(lowers) | np.isfinite(uppers)))

    def screen(self, readings: Array, tolerances: Array) -> Array:
        """Take READINGs one by one, and mark those that contradict their cell's record, which is dropped."""
        contradicts = np.zeros(len(readings), bool)
        self._allowances.cover(self.knowledge, readings, len(readings))
        parts_of(self.rules).belief.learner.screen(self.knowledge, readings, tolerances, contradicts)
        return contradicts

    def _most_repeats(self, readings: Array) -> int:
        cells = np.ravel_multi_index(
            (readings["layer"], readings["row"], readings["col"]), (2, *self.rules.shape)
        )
        return int(np.unique(cells, return_counts=True)[1].max(initial=0))

    def _lower_background(self, readings: Array) -> None:
        """Values count from 0 until a cell is proved to lie below it, and then from the lowest mean."""
        known, cells, before = self.knowledge, (readings["row"], readings["col"]), self.rules.background
        if before < 0 or (plane_of(known, FIELD, AT_MOST)[cells] < 0).any():
            lowest = known.team["background"] = float(plane_of(known, FIELD, MEAN)[cells].min(initial=before))
            if lowest < before:
                self.rules = dataclasses.replace(self.rules, background=lowest)
                known.peaks[HEIGHT, known.peaks[HEIGHT] > 0] += (before - lowest) / self.rules.scale
                self._redraw_regions()

    def _redraw_regions(self) -> None:
        seen = plane_of(self.knowledge, FIELD, WEIGHT) > 0
        heights = (plane_of(self.knowledge, FIELD, MEAN) - self.rules.background) / self.rules.scale
        self.knowledge.regions[:] = regions_of(~seen & ~self.rules.walls, seen * heights.clip(0, 1))


def cells_read(readings: Array) -> Array:
    """(n, 2), of READINGs."""
    return np.column_stack([readings["row"], readings["col"]])


def as_readings(rules: Rules, values: ArrayLike, shape: tuple[int, ...], repeats: Array | int = 1) -> Array:
    """Each value may be the mean of some `repeats`."""
    is_plain = type(values) is np.ndarray and values.dtype.kind in "iuf"
    readings = np.array(values, float) if is_plain else checks.real_numbers("readings", values)
    if readings.shape != shape:
        raise ValueError(f"readings must have shape {shape}, not {readings.shape}")
    most = SINGLE_RANGE if rules.precision == "single" else checks.MAX_MAGNITUDE
    if (np.abs(readings) > most).any():
        raise ValueError(f"readings must be finite and at most {most:g} in size; mark a gap as NaN")
    if rules.sensor == "counts":
        totals = readings * repeats
        for value in readings[(totals < 0) | (np.abs(totals - totals.round()) > 1e-12 * np.abs(totals))][:1]:
            raise ValueError(f"counts must be whole and not negative, not {value}; report counts, not a rate")
    return readings


def as_variances(rules: Rules, given: ArrayLike | None, values: Array) -> Array:
    """One for each of these readings, from one for all or for each. NaN leaves it to the rules."""
    if given is None:
        return np.full(values.shape, np.nan)
    if rules.sensor == "counts":
        raise ValueError("a count's variance is its rate, so give no variances with sensor='counts'")
    variances = checks.real_numbers("variances", given)
    if variances.shape not in ((), values.shape):
        raise ValueError(f"variances must be one number or have shape {values.shape}, not {variances.shape}")
    variances = np.where(np.isnan(values), np.nan, variances)
    usable = (variances >= 1 / checks.MAX_MAGNITUDE) & (variances <= checks.MAX_MAGNITUDE)
    for variance in variances[~usable & ~np.isnan(values)][:1]:
        checks.positive("a reading's variance", variance)
    return variances
