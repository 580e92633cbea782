"""A policy inspired by the SafeMaC of Prajapat, Turchetta, Zeilinger and Krause (2022)."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env import Rules, View
from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Entry,
    Knowledge,
    Record,
    agents_of,
    cell_of,
    grid_of,
    inline,
    is_wall,
    kernel,
    refuge_of,
    safety_layer,
    team_of,
    weights_of,
)
from safe_source_env.support import checks
from safe_source_env.team.estimates import estimate_sources

from .planning.episodic import Episodic
from .planning.exploring import best_reachable
from .planning.gaussian_process import AMPLITUDE, GaussianProcess
from .planning.logarithms import LOG_SCALE, is_logarithmic, log_estimate, undo_logarithm
from .planning.matching import label_count, match_sources
from .planning.probing import has_point_sensor
from .planning.routes import UNREACHABLE, fill_delays, fill_distances, lay_route, new_stream, team_maps
from .planning.staleness import fill_usable
from .planning.tuning import Tuned

REFIT_STEPS = {"walk": 4, "glide": 4, "jump": 2}
POINT_REFIT_STEPS = 2  # a point sensor soon walks out of what it has proved
PRIOR_HEIGHT = 0.3  # the field's prior mean, in units of scale above the background
VALUE_KERNEL = (6.0, 0.02)  # the length and roughness of the model that goals are chosen by
LOG_VALUE_KERNEL = (4.0, 0.01)  # the same for a field's logarithm
_VALUE, _CONSTRAINT = 0, 1
_UNKNOWN = 0.5 * AMPLITUDE  # above this deviation a cell's source cannot be told
_DISC = 12  # the side of the squares of unknown ground that each count as one source
_EXPANDING_STEPS = 2.0  # what a step over unproved ground costs, in steps over proved ground
_SPENT = 8.0  # readings of one cell, after which a point sensor learns more from its neighbours


class _Plans(NamedTuple):
    posterior: Array  # (2, 2, H * W) the mean and standard deviation of each model
    unknown: Array  # (H * W,) where the value's model cannot tell sources apart
    routes: Array  # (agents, H * W) the cell after each cell on the way; NOBODY off the way
    stream: Array
    beta: float
    optimism: float
    accuracy: float
    reserve: float | None  # in drifts; None where certificates never expire


class _Memory(NamedTuple):
    models: tuple[GaussianProcess, GaussianProcess]  # of the value, and of the constraint
    plans: _Plans
    forgetting: tuple[float, float]  # by model: the deviation that a unit of bias adds to a mean


class SafeMaC(Tuned, Episodic[_Memory]):
    """Chooses goals among cells that may be safe, and expands the cells that it trusts toward them.

    It is inspired by "Near-optimal multi-agent learning for safe coverage control" (NeurIPS 2022), and is
    not that algorithm: docs/rivals.md lists the differences. It has one Gaussian process for value and one
    for the constraint (`length` in cells, `roughness` in units of scale). It trusts the second, so it leaves
    the certified cells and does not carry the safety promise.

    An agent's pessimistic set is what is safe by `beta` deviations, or certified; its optimistic set is
    what may be safe by a margin of `accuracy` * scale (GoOSE's ε). On a lattice, coverage is the scenario's
    objective: goals are the cells of distinct sources (or distinct cells) with the highest mean plus
    `optimism` deviations, shared out by the length of the way. An agent whose goal is not yet
    pessimistically safe reads from the safe cell that lies nearest to it along the optimistic set.
    Unset parameters take their tuned values.

    Where a layer drifts its model forgets: a cell's bias counts as noise, in the value's model times
    `forgetting`. Both safe sets then need `reserve` more drifts of margin. A layer with a `log_slope` is
    modelled by its logarithm.
    """

    name = "safemac"

    def __init__(
        self,
        beta: float | None = None,
        optimism: float | None = None,
        length: float | None = None,
        roughness: float | None = None,
        accuracy: float | None = None,
        *,
        forgetting: float | None = None,
        reserve: float | None = None,
    ) -> None:
        self.beta = None if beta is None else checks.positive("beta", beta)
        self.optimism = None if optimism is None else checks.within("optimism", optimism, 0)
        self.length = None if length is None else checks.positive("length", length)
        self.roughness = None if roughness is None else checks.within("roughness", roughness, 0)
        self.accuracy = None if accuracy is None else checks.positive("accuracy", accuracy)
        self.forgetting = None if forgetting is None else checks.positive("forgetting", forgetting)
        self.reserve = None if reserve is None else checks.within("reserve", reserve, 0)

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        rules, tuned = view.rules, self.parameters(view.rules)
        kernels = VALUE_KERNEL, (tuned["length"], tuned["roughness"])
        if is_logarithmic(rules):
            kernels = LOG_VALUE_KERNEL, kernels[_CONSTRAINT]
        models = (
            GaussianProcess(rules.shape, *_prior(rules, False), *kernels[_VALUE]),
            GaussianProcess(rules.shape, *_prior(rules, rules.has_hazard), *kernels[_CONSTRAINT]),
        )
        expiring = rules.certificates_expire
        plans = _Plans(
            np.empty((len(models), 2, rules.walls.size)),
            np.empty(rules.walls.size, bool),
            team_maps(rules, 1, scratch=6)[0],
            new_stream(rng),
            float(tuned["beta"]),
            float(tuned["optimism"]),
            float(tuned["accuracy"]),
            float(tuned["reserve"]) if expiring else None,
        )
        memory = _Memory(models, plans, (tuned["forgetting"] if rules.drift else 0.0, float(expiring)))
        _refit(view, memory)
        return memory

    def choose(self, view: View, memory: _Memory) -> Array:
        period = POINT_REFIT_STEPS if has_point_sensor(view.rules) else REFIT_STEPS[view.rules.moves]
        news = view.step % period == 0 and _refit(view, memory)
        return _decide(view.knowledge, memory.plans, news)


def _prior(rules: Rules, hazard: bool) -> tuple[float, float, float]:
    """A model's prior mean, its scale and the variance of one reading."""
    variances, scale = rules.layers[rules.layer(hazard)]
    # A hazard has no stated background, so its prior is undecided: at the limit.
    mean = float(np.mean(rules.c / rules.b)) if hazard else rules.background + PRIOR_HEIGHT * scale
    if is_logarithmic(rules, hazard):
        return math.log(mean if mean > 0 else PRIOR_HEIGHT * scale), LOG_SCALE, variances.max() / scale**2
    return mean, scale, variances.max()


def _refit(view: View, memory: _Memory) -> bool:
    """Show both models the belief. Returns whether either has changed."""
    rules, plans, news = view.rules, memory.plans, False
    for index, (hazard, deviations) in enumerate(((False, plans.optimism), (rules.has_hazard, plans.beta))):
        model, forgetting = memory.models[index], memory.forgetting[index]
        if forgetting or has_point_sensor(rules):
            model.expire(view.positions)  # there the means move while the tile's weight holds steady
        news |= model.update(*_evidence(view, hazard, forgetting))
        if is_logarithmic(rules, hazard):
            undo_logarithm(model.posterior.reshape(2, -1), max(deviations, 1e-3), plans.posterior[index])
        else:
            plans.posterior[index] = model.posterior.reshape(2, -1)
    scale = LOG_SCALE if is_logarithmic(rules) else rules.scale
    plans.unknown[:] = memory.models[_VALUE].posterior[1].ravel() > _UNKNOWN * scale
    return news


def _evidence(view: View, hazard: bool, forgetting: float) -> tuple[Array, Array]:
    """Each cell's mean and its deviation, in a model's units."""
    estimate = (hazard and view.hazard) or view
    if is_logarithmic(view.rules, hazard):
        mean, std = log_estimate(view.knowledge, view.rules.layer(hazard))
        unit = np.maximum(estimate.mean, estimate.std) if forgetting else 1.0
    else:
        mean, std, unit = estimate.mean, estimate.std, 1.0
    return mean, np.sqrt(std**2 + (forgetting * estimate.bias / unit) ** 2) if forgetting else std


@Entry
def _decide(known: Knowledge, plans: _Plans, replan: bool) -> Array:
    for index, agent in enumerate(agents_of(known)):
        replan |= plans.routes[index, cell_of(known, agent)] == NOBODY
    if replan:
        _plan(known, plans)
    cells = np.empty((len(agents_of(known)), 2), np.int64)
    for index, agent in enumerate(agents_of(known)):
        cells[index, 0], cells[index, 1] = divmod(
            plans.routes[index, cell_of(known, agent)], grid_of(known)[1]
        )
    return cells


@kernel
def _plan(known: Knowledge, plans: _Plans) -> None:
    (count, size), cols = plans.routes.shape, grid_of(known)[1]
    pessimistic, optimistic = np.empty((count, size), np.bool_), np.empty((count, size), np.bool_)
    hoped, delays = np.empty((count, size), np.int32), np.empty(size, np.int32)
    for index, agent in enumerate(agents_of(known)):
        _fill_safe_sets(known, plans, agent, pessimistic[index], optimistic[index])
        fill_distances(optimistic[index], cols, cell_of(known, agent), hoped[index])
        if team_of(known).jumps:
            for cell in range(size):
                hoped[index, cell] = 0 if pessimistic[index, cell] else hoped[index, cell]
    goals = match_sources(known, _upper(known, plans), _coverage_labels(known, plans), hoped, plans.stream)
    for index, agent in enumerate(agents_of(known)):
        fill_delays(known, agent, pessimistic[index], delays)
        if team_of(known).drift[safety_layer(known)] > 0 and not pessimistic[index, cell_of(known, agent)]:
            delays[cell_of(known, agent)] = UNREACHABLE
        goal = cell_of(known, agent) if goals[index] == NOBODY else goals[index]
        if delays[goal] == UNREACHABLE:
            goal = _expander(known, agent, optimistic[index], goal, delays, plans.stream)
        plans.routes[index] = NOBODY
        if goal == NOBODY:
            plans.routes[index, cell_of(known, agent)] = refuge_of(known, agent)
        else:
            lay_route(known, agent, delays, plans.posterior[_VALUE, 0], goal, plans.routes[index])


@kernel
def _fill_safe_sets(
    known: Knowledge, plans: _Plans, agent: Record, pessimistic: Array, optimistic: Array
) -> None:
    guard, team = safety_layer(known), team_of(known)
    mean, std = plans.posterior[_CONSTRAINT, 0], plans.posterior[_CONSTRAINT, 1]
    side, limit, accuracy = math.copysign(1.0, agent.b), team.c / agent.b, plans.accuracy * team.scale[guard]
    fill_usable(known, agent, plans.reserve, pessimistic)
    spare = _spare_margin(known, plans.reserve)
    for cell in range(len(mean)):
        margin, doubt, passable = (
            side * (mean[cell] - limit) - spare,
            plans.beta * std[cell],
            not is_wall(known, cell),
        )
        pessimistic[cell] |= passable & (margin >= doubt)
        optimistic[cell] = pessimistic[cell] | (passable & (margin + doubt >= accuracy))
    optimistic[cell_of(known, agent)] = True


@inline
def _spare_margin(known: Knowledge, reserve: float | None) -> float:
    if reserve is None:
        return 0.0
    return float(reserve * team_of(known).drift[safety_layer(known)])


@kernel
def _upper(known: Knowledge, plans: _Plans) -> Array:
    """The optimistic value of each cell. Under a ceiling on the field itself, nothing above it can be had."""
    most = -math.inf
    for agent in agents_of(known):
        most = max(
            most, team_of(known).c / agent.b if agent.b < 0 and safety_layer(known) == FIELD else math.inf
        )
    upper = np.empty(plans.routes.shape[1])
    for cell in range(len(upper)):
        upper[cell] = min(
            plans.posterior[_VALUE, 0, cell] + plans.optimism * plans.posterior[_VALUE, 1, cell], most
        )
    return upper


@kernel
def _coverage_labels(known: Knowledge, plans: _Plans) -> Array:
    """Cells with one label cover the same thing: a source, a cell, or a square of unknown ground."""
    (rows, cols), team = grid_of(known), team_of(known)
    mean = plans.posterior[_VALUE, 0].copy()
    for cell in range(len(mean)):
        if is_wall(known, cell) or plans.unknown[cell]:
            mean[cell] = math.nan
    labels = estimate_sources(known, mean) if team.by_source else np.arange(len(mean)).astype(np.int32)
    first, across = label_count(labels), cols // _DISC + 1
    for row in range(rows):
        for col in range(cols):
            if math.isnan(mean[row * cols + col]):
                labels[row * cols + col] = first + row // _DISC * across + col // _DISC
    return labels


@kernel
def _expander(
    known: Knowledge, agent: Record, optimistic: Array, goal: int, delays: Array, stream: Array
) -> int:
    """The pessimistically safe cell from which the optimistic way to the goal is cheapest."""
    onward, scores = np.empty(len(delays), np.int32), np.empty(len(delays))
    fill_distances(optimistic, grid_of(known)[1], goal, onward)
    for cell in range(len(delays)):
        steps = len(delays) if onward[cell] == UNREACHABLE else onward[cell]
        scores[cell] = -_EXPANDING_STEPS * steps - delays[cell]
    if agent.radius == 0:
        for cell, weight in enumerate(weights_of(known, safety_layer(known))):
            scores[cell] -= 2 * _EXPANDING_STEPS * min(weight / _SPENT, 1.0)
    return best_reachable(scores, delays, stream)
