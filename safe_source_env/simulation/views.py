"""The views of a batch's beliefs. One copies nothing, unless it is still held when its belief changes."""

import dataclasses
import weakref

from ..core.state import FIELD, HAZARD, Knowledge
from ..support.arrays import Array
from ..task.rules import Rules
from ..team.view import Episode, View


class Views:
    """A *member* is a belief's index in the batch."""

    def __init__(self, beliefs: Knowledge, rules: Rules) -> None:
        self._beliefs, self._rules = beliefs, rules
        self._sources: dict[int, tuple[Knowledge, Rules, Episode]] = {}
        self.held: dict[int, weakref.ref[View]] = {}

    def of(self, member: int) -> View:
        view = self.held[member]() if member in self.held else None
        if view is None:
            view = View(*(self._sources.get(member) or self._source(member)))
            self.held[member] = weakref.ref(view)
        return view

    def release(self) -> None:
        """Call this before the beliefs change."""
        for reference in self.held.values():
            if (view := reference()) is not None:
                view.detach()
        self.held.clear()

    def end_episodes(self, ended: Array) -> None:
        """Call this before these members get new levels."""
        self.release()
        self._sources = {member: source for member, source in self._sources.items() if not ended[member]}

    def _source(self, member: int) -> tuple[Knowledge, Rules, Episode]:
        """Read-only access to a belief, and the rules of its level."""
        known, rules = self._beliefs[member].frozen(), self._rules
        variances = known.agents["variance"]
        rules = dataclasses.replace(
            rules,
            walls=known.walls,
            b=known.agents["b"],
            radii=known.agents["radius"],
            variances=None if rules.variances is None else variances[:, FIELD],
            hazard_variances=None if rules.hazard_variances is None else variances[:, HAZARD],
        )
        return self._sources.setdefault(member, (known, rules, Episode()))
