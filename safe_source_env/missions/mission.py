"""Running any policy on real robots: readings in, next cells out."""

import dataclasses
import json
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.state import FIELD, HAZARD
from ..policies.lookup import policy_names
from ..policies.protocol import Policy, prepare
from ..support import checks
from ..support.arrays import Array
from ..support.storage import replacing
from ..task.rules import Rules
from ..team.actions import cells_after, cells_of, fill_actions
from ..team.belief import Belief, as_readings
from ..team.estimates import Source, sources_in
from ..team.view import View, observe_with_masks

FORMAT_VERSION = 1

Readings = Sequence[tuple[ArrayLike, ArrayLike] | None]  # for each agent: (cells, values), or None
_READING = np.dtype([("layer", "i1"), ("agent", "i2"), ("cell", "i2", (2,)), ("value", "f8")])


class _Report(NamedTuple):
    positions: Array
    readings: Array  # _READING


class Mission:
    """A team in the field. It runs the simulator's own belief, and any policy that `evaluate` takes.

    The first step's positions are the starts, which must be known to be safe. With `shield`, an agent
    whose policy picks a cell that is not certified is told to stay.
    """

    def __init__(self, rules: Rules, policy: Any = "frontier", *, seed: int = 0, shield: bool = True) -> None:
        if not isinstance(rules, Rules):
            raise TypeError(f"rules must be a Rules, not {rules!r:.60}")
        self.rules, self.seed = rules, checks.integer("seed", seed, 0)
        self.shield = checks.flag("shield", shield)
        self._name = policy if isinstance(policy, str) else None
        self._policy = prepare(policy, None, rules.num_agents)
        self._reports: list[_Report] = []

    def step(self, positions: ArrayLike, readings: Readings, hazard: Readings | None = None) -> Array:
        """Report where the agents stand and what each has read since the last step. Returns their next cells.

        An agent's readings are its cells, shaped (n, 2), and n values. A NaN value, or None for the agent,
        is a gap. Bad input changes nothing.
        """
        cells = checks.open_cells("positions", positions, self.rules.walls, self.rules.num_agents)
        rows = [self._check(FIELD, readings)]
        if hazard is not None:
            rows.append(self._check(self.rules.layer(hazard=True), hazard))
        return self._take(_Report(cells.copy(), np.concatenate(rows)))

    @property
    def view(self) -> View:
        """The belief, as the policy saw it at the last step."""
        if not self._reports:
            raise RuntimeError("a mission has no belief before its first step()")
        return self._view

    @property
    def certified(self) -> Array:
        """(agents, H, W): where each agent may go."""
        return self.view.certified

    @property
    def sources(self) -> list[Source]:
        """The estimated sources, highest first."""
        return sources_in(self.view)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rules and every reading to a NumPy archive. A crash leaves any older file whole."""
        rules = {field.name: getattr(self.rules, field.name) for field in dataclasses.fields(self.rules)}
        walls = rules.pop("walls")
        header = {"format": FORMAT_VERSION, "policy": self._name, "seed": self.seed, "shield": self.shield}
        with replacing(Path(path)) as file:
            np.savez_compressed(
                file,
                header=json.dumps(header | {"rules": rules}, default=np.ndarray.tolist),
                walls=walls,
                positions=np.array([report.positions for report in self._reports]),
                counts=np.array([len(report.readings) for report in self._reports], int),
                readings=np.concatenate(
                    [np.zeros(0, _READING), *(report.readings for report in self._reports)]
                ),
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str], policy: Any = None) -> "Mission":
        """Resume a saved mission by replaying its readings, which also restores the policy's own state.

        A file can name only a registered policy, so pass any other.
        """
        try:
            with np.load(path) as archive:
                saved = dict(archive)
            header = json.loads(saved["header"].item())
            version = header["format"]
        except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is not a saved mission, or is damaged") from error
        if version != FORMAT_VERSION:
            raise ValueError(f"{path} has format {version}; upgrade safe-source-env to open it")
        if policy is None and header["policy"] not in policy_names():
            raise ValueError(f"{path} was run with a policy that is not registered; pass it as policy=")
        rules = Rules(**header["rules"], walls=saved["walls"])
        mission = cls(
            rules,
            header["policy"] if policy is None else policy,
            seed=header["seed"],
            shield=header["shield"],
        )
        steps = np.split(saved["readings"], np.cumsum(saved["counts"]))[:-1]
        for positions, readings in zip(saved["positions"], steps, strict=True):
            mission._take(_Report(positions, readings))
        return mission

    def _check(self, layer: int, readings: Readings) -> Array:
        if len(readings) != self.rules.num_agents:
            raise ValueError(
                f"readings need an entry for each of {self.rules.num_agents} agents, not {len(readings)}"
            )
        parts = [np.zeros(0, _READING)]
        for agent, entry in enumerate(readings):
            if entry is not None and len(entry) != 2:
                raise ValueError(f"the readings of agent_{agent} must be a pair, (cells, values), or None")
            if entry is not None and np.size(entry[0]) + np.size(entry[1]):
                # A sensor may well report on a wall; such readings are dropped, as gaps are.
                cells = checks.open_cells(
                    f"the cells of agent_{agent}", entry[0], np.broadcast_to(False, self.rules.shape)
                )
                part = np.zeros(len(cells), _READING)
                part["layer"], part["agent"], part["cell"] = layer, agent, cells
                part["value"] = as_readings(entry[1], (len(cells),))
                parts.append(part[~np.isnan(part["value"]) & ~self.rules.walls[cells[:, 0], cells[:, 1]]])
        return np.concatenate(parts)

    def _take(self, report: _Report) -> Array:
        if not self._reports:
            self._belief = Belief(self.rules, report.positions)
        _feed(self._belief, report)
        self._view = self._belief.view()
        self._reports.append(report)
        if len(self._reports) == 1 and isinstance(self._policy, Policy):
            self._policy.reset(self._view, np.random.default_rng(self.seed))
        return self._decide(self._view)

    def _decide(self, view: View) -> Array:
        actions = np.empty(self.rules.num_agents, np.int64)
        if isinstance(self._policy, Policy):
            wanted = self._policy.act(view)
        else:
            wanted = cells_of(view, checks.whole_numbers("actions", self._policy(*observe_with_masks(view))))
        fill_actions(view.knowledge, wanted, actions)
        return cells_after(view, actions, self.shield)


def _feed(belief: Belief, report: _Report) -> None:
    """One reading of each cell round an agent goes in as its window, which policies see; the rest too."""
    windows: Array = np.full(belief.knowledge.readings.shape, np.nan)
    readings = report.readings
    places = readings["cell"] - report.positions[readings["agent"]] + windows.shape[2] // 2
    near = np.flatnonzero(((places >= 0) & (places < windows.shape[2])).all(axis=1))
    flat = np.ravel_multi_index(
        (readings["layer"][near], readings["agent"][near], *places[near].T), windows.shape
    )
    filled, first = np.unique(flat, return_index=True)
    windows.flat[filled] = readings["value"][near[first]]
    others = np.delete(readings, near[first])
    for layer, agent in np.unique(others[["layer", "agent"]]).tolist():
        own = others[(others["layer"] == layer) & (others["agent"] == agent)]
        belief.add(agent, own["cell"], own["value"], hazard=layer == HAZARD)
    belief.update(report.positions, *windows)
