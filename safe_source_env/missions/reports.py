"""What the robots tell a mission in one step, checked and put into one form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.state import FIELD, NOBODY
from ..support import checks
from ..support.arrays import Array
from ..task.rules import Rules
from ..team.belief import as_readings, as_variances

SERVING, RETIRED, RECOVERED = DUTIES = range(3)  # a retired robot is in the way until it is recovered
REPORTED = np.dtype(
    [("layer", "i1"), ("agent", "i2"), ("cell", "i2", (2,)), ("value", "f8"), ("variance", "f8")]
)

Positions = ArrayLike | Sequence[ArrayLike | None]
Readings = Sequence[tuple[ArrayLike, ArrayLike] | tuple[ArrayLike, ArrayLike, ArrayLike] | None]


class Report(NamedTuple):
    positions: Array  # (agents, 2); NOBODY for a robot that was not heard
    readings: Array  # REPORTED; a variance of NaN is the sensor's declared one
    duties: Array  # (agents,)

    @property
    def heard(self) -> Array:
        heard: Array = self.positions[:, 0] != NOBODY
        return heard


def report_of(
    rules: Rules, positions: Positions, readings: Readings, hazard: Readings | None, duties: Array
) -> Report:
    cells, layers = _positions(rules, positions), _layer(rules, FIELD, readings)
    if hazard is not None:
        layers += _layer(rules, rules.layer(hazard=True), hazard)
    listed = np.concatenate([np.zeros(0, REPORTED), *layers], dtype=REPORTED)
    # A sensor may well report on a wall; such readings are dropped, as gaps are.
    return Report(cells, listed[~np.isnan(listed["value"]) & ~rules.walls[*listed["cell"].T]], duties)


def rechecked(rules: Rules, report: Report) -> Report:
    """A report from a file. Kernels check no bounds, and a file may have been edited."""
    readings, own = report.readings, ~np.isnan(report.readings["variance"])
    checks.open_cells("cells", readings["cell"], rules.walls)
    if np.isnan(as_readings(rules, readings["value"], readings.shape)).any():
        raise ValueError("a reading is missing")
    if own.any():
        as_variances(rules, readings["variance"][own], readings["value"][own])
    np.ravel_multi_index((readings["layer"], readings["agent"]), (len(rules.layers), rules.num_agents))
    positions = [None if (cell == NOBODY).all() else cell for cell in report.positions]
    return report._replace(positions=_positions(rules, positions))


def _positions(rules: Rules, given: Any) -> Array:
    is_list = isinstance(given, Sequence) or (isinstance(given, np.ndarray) and given.shape == (given.size,))
    if not (is_list and any(position is None for position in given)):
        return checks.open_cells("positions", given, rules.walls, rules.num_agents).copy()
    if len(given) != rules.num_agents:
        raise ValueError(f"positions need an entry for each of {rules.num_agents} agents, not {len(given)}")
    cells = np.full((rules.num_agents, 2), NOBODY)
    for agent, position in enumerate(given):
        if position is not None:
            name = f"the position of agent_{agent}"
            cells[agent] = checks.open_cells(name, checks.as_array(name, position)[None], rules.walls, 1)
    return cells


def _layer(rules: Rules, layer: int, readings: Readings) -> list[Array]:
    if len(readings) != rules.num_agents:
        raise ValueError(f"readings need an entry for each of {rules.num_agents} agents, not {len(readings)}")
    return [_entry(rules, layer, agent, entry) for agent, entry in enumerate(readings) if entry is not None]


def _entry(rules: Rules, layer: int, agent: int, entry: Sequence[Any]) -> Array:
    name = f"the readings of agent_{agent}"
    if len(entry) not in (2, 3):
        raise ValueError(f"{name} must be (cells, values), (cells, values, variances) or None")
    cells, values, variances = _plain(name, entry[0]), _plain(name, entry[1]), (*entry, None)[2]
    if not cells.size + values.size:
        return np.zeros(0, REPORTED)
    cells = checks.open_cells(f"the cells of agent_{agent}", cells, np.broadcast_to(False, rules.shape))
    listed = np.zeros(len(cells), REPORTED)
    listed["layer"], listed["agent"], listed["cell"] = layer, agent, cells
    listed["value"] = as_readings(rules, values, (len(cells),))
    listed["variance"] = as_variances(rules, variances, listed["value"])
    return listed


def _plain(name: str, value: Any) -> Array:
    """An array with no mask unless it needs one, since masks make every check slow."""
    array = value if type(value) is np.ndarray and value.dtype != object else checks.as_array(name, value)
    return array if np.ma.is_masked(array) else np.asarray(array)
