"""Running a policy on levels, and scoring each episode."""

import copy
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.scoring import EPISODE_REGRET, INTERVENED
from ..policies.needs import fitted
from ..policies.protocol import BatchPolicy, Policy, needs_of, prepare, start
from ..simulation.engine import Engine
from ..simulation.truth import truth_of
from ..support.arrays import Array
from ..support.checks import integer
from ..task.catalog import DEFAULT, get_scenario, versioned_name
from ..task.scenario import Scenario
from ..task.seeds import episode_seeds, policy_rng
from ..team.actions import team_cells
from .scores import episode_row

CURVE_POINTS = 40
_BATCH = 256
_BATCH_CELLS = 2 * 10**7  # agents times cells of all its environments, which bounds a batch's memory

Watcher = Callable[[Engine], None]


@dataclasses.dataclass(frozen=True, eq=False)
class Results:
    episodes: pd.DataFrame  # a row an episode
    curves: Array  # (episodes, points): the regret so far, after each of
    curve_steps: Array  # these numbers of steps


def evaluate(
    policy: Any,
    scenario: str | Scenario = DEFAULT,
    episodes: int = 100,
    seed: int = 0,
    *,
    split: str = "test",
    **settings: Any,
) -> Results:
    """Score a policy on `episodes` levels of a scenario, with any settings changed.

    The policy is a name or file, a `Policy`, a model with `predict`, or a function of (observations, masks).
    The same `seed` and `split` ("test", "tune" or "train") give every policy the same levels.
    """
    task = get_scenario(scenario, **settings)
    seeds = episode_seeds(seed, range(integer("episodes", episodes, 1)), split, task.levels)
    scenario_id = versioned_name(scenario) if isinstance(scenario, str) else None
    return run_episodes(prepare(policy, scenario_id, task.num_agents), task, seeds)


def run_episodes(
    policy: Any, scenario: Scenario, seeds: Sequence[int], watch: Watcher | None = None
) -> Results:
    """Score a policy on these levels. `watch` sees the engine after each reset and step."""
    policy = prepare(policy, None, scenario.num_agents)
    scenario = fitted(scenario, needs_of(policy, scenario))
    horizon = scenario.max_cycles
    steps = np.unique(np.ceil(np.linspace(0, horizon, CURVE_POINTS + 1)[1:]).astype(np.int64))
    by_view = isinstance(policy, Policy)
    size = (
        1
        if by_view
        else min(max(_BATCH_CELLS // (scenario.num_agents * math.prod(scenario.shape)), 1), _BATCH)
    )
    rows, curves, engine = [], np.empty((len(seeds), len(steps))), None
    for first in range(0, len(seeds), size):
        levels = seeds[first : first + size]
        if engine is None or engine.num_envs != len(levels):
            engine = Engine(scenario, len(levels), observed=not by_view)
        play = (
            (_play_apart if scenario.has_radio else _play_by_view)(policy, engine, levels[0])
            if isinstance(policy, Policy)
            else _play_batch(policy, engine, levels)
        )
        interventions = _record(play, engine, steps, curves[first : first + size], watch)
        rows += [episode_row(engine, env, int(interventions[env])) for env in range(len(levels))]
    return Results(pd.DataFrame(rows), curves, steps)


def _play_by_view(policy: Policy, engine: Engine, level: int) -> Iterator[Array]:
    """Yields the scores after the reset and after each step."""
    *_, scores = engine.reset([level])
    start(policy, engine.view(0), policy_rng(level), lambda: truth_of(engine, 0))
    actions = np.zeros(engine.team_shape, np.int64)
    moves = actions[0]
    while True:
        yield scores
        engine.actions_for(0, policy.act(engine.view(0)), moves)
        engine.advance(actions, scores)


def _play_apart(policy: Policy, engine: Engine, level: int) -> Iterator[Array]:
    """Under radio each agent runs a copy of the policy on its own view, and takes its own row."""
    *_, scores = engine.reset([level])
    copies, truth = [copy.deepcopy(policy) for _ in range(engine.rules.num_agents)], truth_of(engine, 0)
    for agent, own in enumerate(copies):
        start(own, engine.view(0, agent), policy_rng(level), lambda: truth)
    actions, cells = np.zeros(engine.team_shape, np.int64), np.empty((len(copies), 2), np.int64)
    while True:
        yield scores
        for agent, own in enumerate(copies):
            cells[agent] = team_cells(own.act(engine.view(0, agent)), len(copies))[agent]
        engine.actions_for(0, cells, actions[0])
        engine.advance(actions, scores)


def _play_batch(policy: BatchPolicy, engine: Engine, levels: Sequence[int]) -> Iterator[Array]:
    observations, masks, scores = engine.reset(levels)
    start(
        policy,
        engine.view(0, 0),
        policy_rng(levels[0]),
        mask_in_observation=engine.scenario.mask_in_observation,
    )
    agents = math.prod(engine.team_shape)
    while True:
        yield scores
        actions = policy(observations.reshape(agents, *engine.observation_shape), masks.reshape(agents, -1))
        observations, masks, scores = engine.advance(engine.check_actions(actions, (agents,)))


def stops_moves(scenario: Scenario) -> bool:
    """Can an episode have interventions?"""
    return scenario.shield or scenario.collisions == "block"


def _record(
    play: Iterator[Array], engine: Engine, steps: Array, curves: Array, watch: Watcher | None
) -> Array:
    """Play to the horizon and fill in `curves`. Returns each team's interventions."""
    interventions, stops = np.zeros(engine.num_envs), stops_moves(engine.scenario)
    for point, count in enumerate(np.diff(steps, prepend=-1)):
        for scores in itertools.islice(play, count):
            if stops:
                interventions += scores[INTERVENED].sum(axis=1)
            if watch:
                watch(engine)
        curves[:, point] = scores[EPISODE_REGRET, :, 0]
    return interventions
