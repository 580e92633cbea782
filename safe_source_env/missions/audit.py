"""Finding readings that cannot agree with what was read before. docs/robots.md has the argument."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from ..core.belief.reported import READING, left_open
from ..support.arrays import Array
from ..team.belief import Belief, cells_read
from ..team.envelopes import LOWER, UPPER, Envelope

FALSE_ALARMS = 0.1  # of δ: half for the records' bounds, and half for single readings
_WITH_RECORD = "the reading and the cell's record cannot both be right under the rules, so both are dropped"
_WITH_SLOPE = "the reading breaks the declared slope, so it is dropped with the records that it contradicts"


class Findings(NamedTuple):
    contradictions: dict[str, Array]  # READINGs, by their cause
    sound: Array  # the READINGs that still stand


class Auditor:
    """Keeps a second record of each cell, with wider bounds than those that certify."""

    def __init__(self, belief: Belief) -> None:
        self._belief, self._delta, self._count = belief, FALSE_ALARMS / 2 * belief.rules.delta, 0
        self._record = _cell_by_cell(belief, delta=self._delta, beta=None)

    def screen(self, readings: Array) -> Findings:
        """Judge a step's READINGs before the belief takes them, and make it forget what they contradict."""
        numbers = self._count + 1.0 + np.arange(len(readings))
        tolerances = np.sqrt(2 * np.log(2 * numbers * (numbers + 1) / self._delta))  # in deviations
        self._count += len(readings)
        findings = self._judge(readings, tolerances, self._record.screen(readings, tolerances))
        self._record.advance_to(self._coming_step)
        return findings

    @property
    def _coming_step(self) -> int:
        return int(self._belief.knowledge.team["step"]) + 1

    def _judge(self, readings: Array, tolerances: Array, contradicts: Array) -> Findings:
        """A contradiction drops itself and all earlier readings of its cell."""
        dropped = np.zeros(len(readings), bool)
        for index in np.flatnonzero(contradicts):
            cells = readings[["layer", "row", "col"]][: index + 1]
            dropped[: index + 1] |= cells == cells[index]
        self._belief.forget(readings[contradicts])
        return Findings({_WITH_RECORD: readings[contradicts]}, readings[~dropped])


class SlopeAuditor(Auditor):
    """Also holds the records against each other. A belief's bounds do not say which record they came from."""

    def __init__(self, belief: Belief) -> None:
        super().__init__(belief)
        self._guard = len(belief.rules.layers) - 1
        self._unspread = _cell_by_cell(belief)  # from which the belief's bounds can be spread anew
        self._lower, self._upper = Envelope(belief.rules, LOWER), Envelope(belief.rules, UPPER)

    def screen(self, readings: Array) -> Findings:
        findings = super().screen(readings)
        for part in (self._unspread, self._lower, self._upper):
            part.advance_to(self._coming_step)
        return findings

    def _judge(self, readings: Array, tolerances: Array, contradicts: Array) -> Findings:
        findings = super()._judge(readings, tolerances, contradicts)
        self._unspread.forget(findings.contradictions[_WITH_RECORD])
        self._unspread.learn_step(findings.sound)
        sound, guarding = findings.sound, findings.sound["layer"] == self._guard
        cells, (lowers, uppers) = cells_read(sound[guarding]), self._record.best_bounds()
        self._lower.extend(cells, lowers[*cells.T])
        self._upper.extend(cells, uppers[*cells.T])
        refuted = contradicts & (readings["layer"] == self._guard)
        if not (refuted.any() or (self._lower.bounds > self._upper.bounds).any()):
            return findings

        too_high, too_low = self._at_odds(readings[refuted], tolerances[refuted])
        blamed = _blamed(cells_read(readings[readings["layer"] == self._guard]), too_high, too_low)
        culprits = sound[guarding & blamed[sound["row"], sound["col"]]]
        doubted = np.concatenate([cells_read(readings[refuted]), cells_read(culprits)])
        dropped = too_high | too_low | self._vouching_for(doubted)
        self._drop(dropped)
        kept = ~(guarding & dropped[sound["row"], sound["col"]])
        return Findings(findings.contradictions | {_WITH_SLOPE: culprits}, sound[kept])

    def _at_odds(self, refuted: Array, tolerances: Array) -> tuple[Array, Array]:
        """Maps of the cells that are too high for another's record, and too low. Refuted READINGs count."""
        lowers, uppers = (bounds.copy() for bounds in self._record.best_bounds())
        for reading, tolerance in zip(refuted, tolerances, strict=True):
            cell = reading.row, reading.col
            lowers[cell], uppers[cell] = left_open(self._record.knowledge, reading, tolerance)
        rules = self._belief.rules
        highest = Envelope(rules, UPPER, until=np.nanmax(lowers)).restart(uppers).bounds
        lowest = Envelope(rules, LOWER, until=np.nanmin(uppers)).restart(lowers).bounds
        return lowers > highest, uppers < lowest

    def _vouching_for(self, cells: Array) -> Array:
        """A map of the records whose bounds would certify any of these cells, for any agent."""
        rules, vouching = self._belief.rules, np.zeros(self._belief.rules.shape, bool)
        for side, bounds in zip((LOWER, UPPER), self._unspread.best_bounds(), strict=True):
            if len(limits := (rules.c / np.abs(rules.b))[side * rules.b > 0]):
                needed = Envelope(rules, -side, until=side * np.nanmax(side * bounds))
                needed.extend(cells, side * limits.min())
                vouching |= side * bounds >= side * needed.bounds
        return vouching

    def _drop(self, cells: Array) -> None:
        """Forget a map of cells, and spread the bounds anew from the records that are left."""
        listed = np.zeros(cells.sum(), READING)
        listed["layer"], (listed["row"], listed["col"]) = self._guard, np.nonzero(cells)
        for belief in (self._record, self._unspread, self._belief):
            belief.forget(listed)
        for envelope, bounds in zip((self._lower, self._upper), self._record.best_bounds(), strict=True):
            envelope.restart(bounds)
        self._belief.respread(*self._unspread.best_bounds())


def auditor_of(belief: Belief) -> Auditor:
    return SlopeAuditor(belief) if belief.rules.has_slope else Auditor(belief)


def _cell_by_cell(belief: Belief, **changes: Any) -> Belief:
    """A new belief with the same starts, in which no bound spreads."""
    flat: dict[str, Any] = {"slope": None, "log_slope": None, "radii": 1, "background": 0.0}
    rules = dataclasses.replace(belief.rules, **flat, **changes)
    return Belief(rules, belief.live_view().positions)


def _blamed(read: Array, *sides: Array) -> Array:
    """Of two maps of cells that are at odds, the smaller among those that hold a cell which was just read."""
    sizes = [side.sum() if side[*read.T].any() else np.inf for side in sides]
    blamed: Array = np.any(
        [side for side, size in zip(sides, sizes, strict=True) if size == min(sizes)], axis=0
    )
    return blamed
