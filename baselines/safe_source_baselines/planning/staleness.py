"""Planning with a belief that ages: old ground is unknown again, and certificates expire.

Each kernel takes an `Ageing`, or None where nothing drifts. Numba then compiles only its static branch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from safe_source_env import Rules, View
from safe_source_env.kernels import (
    Array,
    Knowledge,
    Record,
    biases_of,
    fill_certified,
    kernel,
    safety_layer,
    team_of,
    undecided_of,
)
from safe_source_env.support import checks

from .escape import deadlines_of, keep_ways_out
from .routes import fill_delays
from .tuning import Tuned


class Ageing(NamedTuple):
    reserve: float  # in drifts: the margin of the cells that an agent must be able to get back to
    stale: float  # in units of scale: a cell with this much bias counts as unseen


class TunedForDrift(Tuned):
    """A tuned policy with the parameters that count only where something drifts.

    It explores anew every `period` steps. `Ageing` explains the other two.
    """

    def __init__(self, period: int | None, stale: float | None, reserve: float | None) -> None:
        self.period = None if period is None else checks.integer("period", period, 1)
        self.stale = None if stale is None else checks.positive("stale", stale)
        self.reserve = None if reserve is None else checks.within("reserve", reserve, 0)


def ageing_for(rules: Rules, parameters: Mapping[str, Any]) -> Ageing | None:
    return Ageing(float(parameters["reserve"]), float(parameters["stale"])) if rules.drifts else None


def renewal_times(rules: Rules, parameters: Mapping[str, Any]) -> range:
    """The decisions at which exploring begins anew. A static task has none."""
    return range(parameters["period"], rules.horizon, parameters["period"]) if rules.drifts else range(0)


def with_ways_out(view: View, cells: Array, ageing: Ageing | None) -> Array:
    """The team's next cells, each replaced if its agent could not get back from it in time."""
    return cells if ageing is None else keep_ways_out(view, cells, ageing.reserve)


@kernel
def fill_usable(known: Knowledge, agent: Record, reserve: float | None, usable: Array) -> None:
    """Mark the agent's certified cells; with a `reserve`, only those that have a way out."""
    if reserve is None:
        fill_certified(known, agent, usable)
    else:
        for cell, deadline in enumerate(deadlines_of(known, agent, reserve)):
            usable[cell] = deadline >= 0


@kernel
def fill_usable_delays(known: Knowledge, agent: Record, ageing: Ageing | None, delays: Array) -> None:
    """An agent's delays when it keeps to those cells."""
    usable = np.empty(len(delays), np.bool_)
    if ageing is None:
        fill_certified(known, agent, usable)
    else:
        fill_usable(known, agent, ageing.reserve, usable)
    fill_delays(known, agent, usable, delays)


@kernel
def count_stale(known: Knowledge, agent: Record, ageing: Ageing | None, unseen: float, wanted: Array) -> None:
    """Make each stale cell that may be safe as much `wanted` as an `unseen` one."""
    if ageing is not None:
        certified, undecided = np.empty(len(wanted), np.bool_), undecided_of(known, agent)
        fill_certified(known, agent, certified)
        for layer in range(safety_layer(known) + 1):
            too_much = ageing.stale * team_of(known).scale[layer]
            for cell, bias in enumerate(biases_of(known, layer)):
                if bias >= too_much and (certified[cell] or undecided[cell]):
                    wanted[cell] = unseen
