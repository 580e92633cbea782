"""SafeMaC, after Prajapat, Turchetta, Zeilinger and Krause (2022)."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.core.belief import cell_of, fill_certified, grid_of
from safe_source_env.core.compiling import Entry, kernel
from safe_source_env.core.state import AT_LEAST, FIELD, MEAN, NOBODY, WEIGHT, Knowledge
from safe_source_env.support import checks
from safe_source_env.support.arrays import Array, Record
from safe_source_env.team.estimates import estimate_sources

from .planning.exploring import best_reachable
from .planning.gaussian_process import AMPLITUDE, GaussianProcess
from .planning.matching import match_sources
from .planning.routes import (
    UNREACHABLE,
    fill_delays,
    fill_distances,
    lay_route,
    new_stream,
    require_same_task,
    team_maps,
)
from .tuning import Tuned

REFIT_STEPS = {"walk": 4, "jump": 2}
PRIOR_LEVEL = 0.3  # the field's prior mean, in units of scale above the background
VALUE_KERNEL = (6.0, 0.02)  # the length and roughness of the model that goals are chosen by
_VALUE, _CONSTRAINT = 0, 1
_UNKNOWN = 0.5 * AMPLITUDE  # above this deviation a cell's source cannot be told
_DISC = 12  # the side of the squares of unknown ground that each count as one source
_EXPANDING_STEPS = 2.0  # what a step over unproved ground costs, in steps over proved ground


class _Mind(NamedTuple):
    posterior: Array  # (2, 2, H * W) the mean and standard deviation of each model
    routes: Array  # (agents, H * W) the cell after each cell on the way; NOBODY off the way
    stream: Array
    beta: float
    optimism: float
    accuracy: float


class SafeMaC(Tuned):
    """SafeMaC: goals by upper bound in the optimistic safe set, and GoOSE's expansion toward them.

    From "Near-optimal multi-agent learning for safe coverage control" (NeurIPS 2022), written from its
    abstract and from memory of it. It has one Gaussian process for value and one for the constraint
    (`length` in cells, `roughness` in units of scale). It trusts the second, so it leaves the certified
    cells and does not carry the safety promise.

    An agent's pessimistic set is what is safe by `beta` deviations, or certified; its optimistic set is
    what may be safe by a margin of `accuracy` * scale (GoOSE's ε). On a lattice, coverage is the scenario's
    objective: goals are the cells of distinct sources (or distinct cells) with the highest mean plus
    `optimism` deviations, shared out by the length of the way. An agent whose goal is not yet
    pessimistically safe reads from the safe cell that lies nearest to it along the optimistic set.
    Unset parameters take their tuned values.
    """

    name = "safemac"

    def __init__(
        self,
        beta: float | None = None,
        optimism: float | None = None,
        length: float | None = None,
        roughness: float | None = None,
        accuracy: float | None = None,
    ) -> None:
        self.beta = None if beta is None else checks.positive("beta", beta)
        self.optimism = None if optimism is None else checks.within("optimism", optimism, 0)
        self.length = None if length is None else checks.positive("length", length)
        self.roughness = None if roughness is None else checks.within("roughness", roughness, 0)
        self.accuracy = None if accuracy is None else checks.positive("accuracy", accuracy)

    def reset(self, view: View, rng: np.random.Generator) -> None:
        rules, tuned, team = view.rules, self.parameters(view.rules), view.knowledge.team[0]
        prior, guard = rules.background + PRIOR_LEVEL * rules.scale, len(view.knowledge.cells) - 1
        # A hazard has no stated background, so its prior is undecided: at the limit.
        guard_prior = float(np.mean(rules.c / rules.b)) if rules.has_hazard else prior
        self._models = [
            (layer, GaussianProcess(rules.shape, mean, team["scale"][layer], team["noise"][layer], *kernel))
            for layer, mean, kernel in (
                (FIELD, prior, VALUE_KERNEL),
                (guard, guard_prior, (tuned["length"], tuned["roughness"])),
            )
        ]
        self._mind = _Mind(
            np.empty((len(self._models), 2, rules.walls.size)),
            team_maps(rules, 1, scratch=6)[0],
            new_stream(rng),
            float(tuned["beta"]),
            float(tuned["optimism"]),
            float(tuned["accuracy"]),
        )
        self._refit(view)

    def act(self, view: View) -> Array:
        news = view.step % REFIT_STEPS[view.rules.moves] == 0 and self._refit(view)
        return _decide(view.knowledge, self._mind, news)

    def _refit(self, view: View) -> bool:
        news = False
        for (layer, model), out in zip(self._models, self._mind.posterior, strict=True):
            news |= model.update(view.knowledge.cells[layer, MEAN], view.knowledge.cells[layer, WEIGHT])
            out.reshape(2, *view.rules.shape)[:] = model.posterior
        return news


@Entry
def _decide(known: Knowledge, mind: _Mind, replan: bool) -> Array:
    require_same_task(known, mind.routes)
    for index, agent in enumerate(known.agents):
        replan |= mind.routes[index, cell_of(known, agent)] == NOBODY
    if replan:
        _plan(known, mind)
    cells = np.empty((len(known.agents), 2), np.int64)
    for index, agent in enumerate(known.agents):
        cells[index, 0], cells[index, 1] = divmod(
            mind.routes[index, cell_of(known, agent)], grid_of(known)[1]
        )
    return cells


@kernel
def _plan(known: Knowledge, mind: _Mind) -> None:
    (count, size), width = mind.routes.shape, grid_of(known)[1]
    pessimistic, optimistic = np.empty((count, size), np.bool_), np.empty((count, size), np.bool_)
    hoped, delays = np.empty((count, size), np.int32), np.empty(size, np.int32)
    for index, agent in enumerate(known.agents):
        _fill_safe_sets(known, mind, agent, pessimistic[index], optimistic[index])
        fill_distances(optimistic[index], width, cell_of(known, agent), hoped[index])
        if known.team[0].jumps:
            for cell in range(size):
                hoped[index, cell] = 0 if pessimistic[index, cell] else hoped[index, cell]
    goals = match_sources(known, _upper(known, mind), _coverage_labels(known, mind), hoped, mind.stream)
    for index, agent in enumerate(known.agents):
        fill_delays(known, agent, pessimistic[index], delays)
        goal = cell_of(known, agent) if goals[index] == NOBODY else goals[index]
        if delays[goal] == UNREACHABLE:
            goal = _expander(optimistic[index], width, goal, delays, mind.stream)
        mind.routes[index] = NOBODY
        lay_route(known, agent, delays, mind.posterior[_VALUE, 0], goal, mind.routes[index])


@kernel
def _fill_safe_sets(
    known: Knowledge, mind: _Mind, agent: Record, pessimistic: Array, optimistic: Array
) -> None:
    guard, team = len(known.cells) - 1, known.team[0]
    mean, std = mind.posterior[_CONSTRAINT, 0], mind.posterior[_CONSTRAINT, 1]
    side, limit, accuracy = math.copysign(1.0, agent.b), team.c / agent.b, mind.accuracy * team.scale[guard]
    proofs = known.cells[guard, AT_LEAST].reshape(-1)
    fill_certified(known, agent, pessimistic)
    for cell in range(len(mean)):
        margin, doubt, is_open = (
            side * (mean[cell] - limit),
            mind.beta * std[cell],
            not math.isnan(proofs[cell]),
        )
        pessimistic[cell] |= is_open & (margin >= doubt)
        optimistic[cell] = pessimistic[cell] | (is_open & (margin + doubt >= accuracy))
    optimistic[cell_of(known, agent)] = True


@kernel
def _upper(known: Knowledge, mind: _Mind) -> Array:
    """The optimistic value of each cell. Under a ceiling on the field itself, nothing above it can be had."""
    most = -math.inf
    for agent in known.agents:
        most = max(most, known.team[0].c / agent.b if agent.b < 0 and len(known.cells) == 1 else math.inf)
    upper = np.empty(mind.routes.shape[1])
    for cell in range(len(upper)):
        upper[cell] = min(
            mind.posterior[_VALUE, 0, cell] + mind.optimism * mind.posterior[_VALUE, 1, cell], most
        )
    return upper


@kernel
def _coverage_labels(known: Knowledge, mind: _Mind) -> Array:
    """Cells with one label cover the same thing: a source, a cell, or a square of unknown ground."""
    (height, width), team, std = grid_of(known), known.team[0], mind.posterior[_VALUE, 1]
    mean, proofs = mind.posterior[_VALUE, 0].copy(), known.cells[FIELD, AT_LEAST].reshape(-1)
    for cell in range(len(mean)):
        if math.isnan(proofs[cell]) or std[cell] > _UNKNOWN * team.scale[FIELD]:
            mean[cell] = math.nan
    labels = estimate_sources(known, mean) if team.by_source else np.arange(len(mean)).astype(np.int32)
    first, across = labels.max() + 1, width // _DISC + 1
    for row in range(height):
        for col in range(width):
            if math.isnan(mean[row * width + col]):
                labels[row * width + col] = first + row // _DISC * across + col // _DISC
    return labels


@kernel
def _expander(optimistic: Array, width: int, goal: int, delays: Array, stream: Array) -> int:
    """The pessimistically safe cell from which the optimistic way to the goal is cheapest."""
    onward, scores = np.empty(len(delays), np.int32), np.empty(len(delays))
    fill_distances(optimistic, width, goal, onward)
    for cell in range(len(delays)):
        steps = len(delays) if onward[cell] == UNREACHABLE else onward[cell]
        scores[cell] = -_EXPANDING_STEPS * steps - delays[cell]
    return best_reachable(scores, delays, stream)
