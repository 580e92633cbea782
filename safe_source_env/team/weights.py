"""Readings that bring their own variances. docs/robots.md says why the bounds stay valid.

A weight is the noisiest declared sensor's variance over a reading's. The kernels take any, but their
allowances are made for the declared sensors, which weigh 1 or more.
"""

import math

import numpy as np

from ..core.belief.ageing import MOST_GAIN
from ..core.state import Knowledge
from ..support.arrays import Array

# By the size of a real. A lighter reading is left out, and a heavier one counts for less than it could.
_RANGES = {4: (2.0**-10, 2.0**46), 8: (2.0**-40, 2.0**104)}
_LIGHT_READINGS = 16  # whose rounding every bound's allowance has room for


def weighed(known: Knowledge, readings: Array, variances: Array) -> Array:
    """The READINGs that count, weighed by their variances. NaN stands for the sensor's declared one."""
    lightest, heaviest = _RANGES[known.cells.itemsize]
    weights = known.agents["variance"].max(axis=0)[readings["layer"]] / variances
    readings = readings.copy()
    readings["weight"] = np.where(np.isnan(weights), readings["weight"], np.minimum(weights, heaviest))
    kept: Array = readings[~(weights < lightest)]
    return kept


class Allowances:
    """Widens a belief's allowances to fit the weights that it has met."""

    def __init__(self, known: Knowledge) -> None:
        self._rounding, self._light_readings = float(known.team["rounding"]), 0
        self._lightest, self._excess, self._spare_readings = 1.0, 1.0, 0

    def cover(self, known: Knowledge, readings: Array, repeats: int) -> None:
        """Call this before READINGs are absorbed. No cell has more than `repeats` of them."""
        team, weights = known.team, readings["weight"]
        if light := int((weights < 1).sum()):
            self._lightest = min(self._lightest, float(weights.min()))
            self._light_readings += min(light, repeats)
            noisier = self._lightest**-0.5
            team["rounding"] = (
                self._rounding * noisier * min(noisier, 1 + self._light_readings / _LIGHT_READINGS)
            )
        # An ageing β covers the range of variances that some number of readings could span.
        heaviest_declared = known.agents["weight"].max(axis=0)[readings["layer"]]
        self._excess = float((weights / heaviest_declared).max(initial=self._excess))
        spare = math.ceil(math.log(self._excess / self._lightest, (1 - MOST_GAIN) ** -2))
        team["most_readings"] += spare - self._spare_readings
        self._spare_readings = spare
