"""Noticing that a team cannot certify a way out, and saying why.

A robot's *pocket* is the certified ground that it can reach, if that is small, and its *rim* the open cells
round it. A cell of the pocket is a way out until it has been stood on, or the rim beside it has been read.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.state import UNREAD
from ..support.arrays import Array
from ..task.rules import Rules
from ..team.view import Estimate, View
from .alarms import STUCK, Alarm

PATIENCE = 25  # steps without new ground; four times as many while more readings promise a proof
_CHECK_STEPS = 5
_LARGEST_POCKET = 25  # cells
_LARGE_SHARE = 0.1  # of the field's size: a proof that needs more margin than this is to blame, not the start
_BLOCK = np.ones((3, 3), bool)


class _Pocket(NamedTuple):
    cells: Array  # (H, W) booleans
    rim: Array


class Watch:
    """Raises one alarm for each spell in which every robot that is heard is shut in a pocket."""

    def __init__(self, rules: Rules, starts: Array) -> None:
        self._starts = starts
        self._stood, self._read = np.full((2, *rules.shape), UNREAD, np.int32)  # the last step of each
        self._patience = min(PATIENCE, max(rules.horizon // 2, _CHECK_STEPS))
        self._ground = np.zeros(rules.shape, bool)  # of this spell
        self._since, self._raised = 0, False

    def alarms(self, view: View, readings: Array, robots: Array) -> list[Alarm]:
        """Call this at every step, with its READINGs and a mask of the robots that can move."""
        step, guarding = view.step, readings[readings["layer"] == len(view.rules.layers) - 1]
        self._stood[*view.positions[robots].T] = self._read[guarding["row"], guarding["col"]] = step
        if step % _CHECK_STEPS:
            return []
        pockets = self._pockets(view, np.flatnonzero(robots))
        ground = np.any([pocket.cells & view.certified[agent] for agent, pocket in pockets.items()], axis=0)
        if not pockets or (ground & ~self._ground).any():
            self._ground = (self._ground | ground) & bool(pockets)
            self._since, self._raised = step, False
        if self._raised or step - self._since < self._patience:
            return []
        proofs = {
            agent: _Proof(view, agent, pocket, self._lately(view, self._read))
            for agent, pocket in pockets.items()
        }
        if step - self._since < 4 * self._patience and any(proof.is_near for proof in proofs.values()):
            return []
        self._raised, agent = True, min(proofs)
        cause = f"no way out has been certified for {step - self._since} steps; {proofs[agent].obstacle}"
        return [Alarm(step, STUCK, agent, tuple(view.positions[agent].tolist()), cause)]

    def _pockets(self, view: View, agents: Array) -> dict[int, _Pocket]:
        """Every agent's, or none if any of them is free."""
        pockets = {}
        for agent in agents.tolist():
            pocket = _pocket_of(view, agent)
            if pocket is None or self._has_way_out(view, pocket) or self._has_settled(view, agent):
                return {}
            pockets[agent] = pocket
        return pockets

    def _has_way_out(self, view: View, pocket: _Pocket) -> bool:
        untried = pocket.cells & ~self._lately(view, self._stood)
        return bool((_grown(untried) & pocket.rim & ~self._lately(view, self._read)).any())

    def _has_settled(self, view: View, agent: int) -> bool:
        """Has it climbed to better ground, and rested there until the way back expired?"""
        here, start = view.positions[agent], self._starts[agent]
        has_climbed = np.abs(here - start).max() > 1 and view.mean[*here] > view.mean[*start]
        return bool(view.rules.certificates_expire and has_climbed and view.certified[agent, *here])

    def _lately(self, view: View, steps: Array) -> Array:
        """Where certificates expire, what was done long ago is worth doing again."""
        return steps >= (max(view.step - self._patience, 0) if view.rules.certificates_expire else 0)


def _pocket_of(view: View, agent: int) -> _Pocket | None:
    from scipy import ndimage

    rules, here = view.rules, tuple(view.positions[agent])
    cells = view.certified[agent].copy()
    cells[here] = True
    if rules.moves != "jump":
        labels, _ = ndimage.label(cells, _BLOCK)
        cells = labels == labels[here]
    if cells.sum() > min(_LARGEST_POCKET, (~rules.walls).sum() // 2):
        return None
    rim = _grown(cells) & ~cells & ~rules.walls
    return _Pocket(cells, rim) if rim.any() else None


def _grown(cells: Array) -> Array:
    from scipy import ndimage

    grown: Array = ndimage.maximum_filter(cells, 3)
    return grown


class _Proof:
    """The most hopeful proof of a cell of the rim: the margin that it has, and what eats that up."""

    def __init__(self, view: View, agent: int, pocket: _Pocket, read: Array) -> None:
        rules, self.is_near = view.rules, False
        guard: Estimate = view.hazard or view
        sign, limit = math.copysign(1, rules.b[agent]), rules.c / rules.b[agent]
        read = read & np.isfinite(guard.std)
        witnesses = read & (pocket.rim | (pocket.cells & _grown(pocket.rim) & rules.has_slope))
        if not witnesses.any():
            self.obstacle = _NO_SLOPE if (read & pocket.cells).any() else _NO_READINGS[rules.has_hazard]
            return
        if (sign * ((guard.upper if sign > 0 else guard.lower)[witnesses] - limit) < 0).all():
            self.obstacle = "all that it reads round it is unsafe, so check the start and the limit (b and c)"
            return
        means, bias = guard.mean[witnesses], guard.bias[witnesses]
        bounds = (guard.lower if sign > 0 else guard.upper)[witnesses]
        rises = ((rules.slope or 0) + np.abs(means) * math.expm1(rules.log_slope or 0)) * pocket.cells[
            witnesses
        ]
        margins, noises = sign * (means - limit), (sign * (means - bounds) - bias).clip(0)
        best = np.argmax(margins - rises - bias - noises)
        needs = {"noise": noises[best], "slope": rises[best], "drift": bias[best]}
        self.is_near = margins[best] > sum(needs.values()) - needs["noise"] / 2
        size = min(rules.layers[-1][1], abs(limit) or math.inf)
        worst = max(needs, key=needs.__getitem__)
        blame = (
            _TOO_MUCH[worst]
            if needs[worst] > _LARGE_SHARE * size
            else "it started, or has come, too near the limit"
        )
        listing = ", ".join(f"{need:.3g} for {name}" for name, need in needs.items() if need)
        self.obstacle = (
            f"{blame}: the readings clear the limit by {margins[best]:.3g}, and a step needs {listing}"
        )


_NO_SLOPE = (
    "each robot reads only its own cell, which says nothing of the next unless Rules has a slope or log_slope"
)
_NO_READINGS = {
    False: "there are no readings of the cells round it",
    True: "there are no readings of the hazard round it; pass them to step() as hazard=",
}
_TOO_MUCH = {
    "noise": "the sensor is too noisy",
    "slope": "the declared slope is too steep for cells of this size",
    "drift": "the declared drift is too large for the time between readings",
}
