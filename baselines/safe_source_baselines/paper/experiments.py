"""The paper's simulations (section 5), run on the test levels of the `paper` scenario."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage

from safe_source_env import Policy, Truth, View, get_scenario
from safe_source_env.evaluation.episodes import run_episodes
from safe_source_env.kernels import NEAR_BEST
from safe_source_env.simulation.engine import Engine
from safe_source_env.simulation.truth import truth_of
from safe_source_env.support.arrays import Array
from safe_source_env.task.seeds import episode_seeds

from ..central_step import CentralStep
from ..plug_in import PlugIn
from ..safesearch import SafeSearch

SCENARIO = "paper-v0"
HORIZON = 800
SNAPSHOT_STEPS = (10, 50, 400, HORIZON)
TARGETS = 3  # the field's highest peaks; the other three are decoys
_CURVE_POINTS = 81

BASE, GROWTH = "SafeSearch", "SafeSearch, long run"
PLUG_IN, CENTRAL_STEP = "The plug-in step (8) alone", "The search step (13) alone"
# The runs that each panel of Figure 4 compares.
BY_AGENTS = {"I = 5": "5 agents", "I = 10": "10 agents", "I = 15": "15 agents"}
BY_RADIUS = {"r = 1": "r = 1", "r = 2": BASE, "r = 3": "r = 3"}
BY_RHO = {"ρ = 2": BASE, "ρ = 2.2": "ρ = 2.2", "ρ = 2.4": "ρ = 2.4"}


@dataclasses.dataclass(frozen=True)
class Experiment:
    policy: Policy
    trials: int
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """The trials of one experiment.

    `trials` has the columns of `evaluate`, and:
    - `located_at`: the step by which all three targets had been located, or the horizon if they never were;
    - `located`, `certified`: whether all three were located, and their tops certified for some agent;
    - `stuck`: whether a target was never located, and the second half of the episode sensed no new cell.
    """

    trials: pd.DataFrame
    regret: pd.DataFrame  # cumulative: a row a step, a column a trial


def plan(trials: int, growth_steps: int) -> dict[str, Experiment]:
    """Every experiment by name. The long run has a twentieth of the trials, and at least two."""
    printed = SafeSearch(rho=2)
    return {
        BASE: Experiment(printed, trials),
        **{f"{count} agents": Experiment(printed, trials, {"num_agents": count}) for count in (5, 10, 15)},
        **{f"r = {radius}": Experiment(printed, trials, {"sensor_radius": radius}) for radius in (1, 3)},
        **{f"ρ = {rho}": Experiment(SafeSearch(rho=rho), trials) for rho in (2.2, 2.4)},
        PLUG_IN: Experiment(PlugIn(), trials),
        CENTRAL_STEP: Experiment(CentralStep(), trials),
        GROWTH: Experiment(printed, max(trials // 20, 2), {"max_cycles": growth_steps}),
    }


def run(experiment: Experiment, seed: int, finished_trial: Callable[[], object] = lambda: None) -> Run:
    scenario = get_scenario(SCENARIO, **experiment.settings)
    horizon = scenario.max_cycles
    spaced = (
        np.linspace(0, horizon, _CURVE_POINTS)
        if horizon <= HORIZON
        else np.geomspace(1, horizon, _CURVE_POINTS)
    )
    steps = np.unique(spaced.round().astype(int))
    log = _Log(horizon, scenario.num_agents, finished_trial)
    results = run_episodes(experiment.policy, scenario, episode_seeds(seed, range(experiment.trials)), log)
    regret = pd.DataFrame(np.transpose([curve[steps] for curve in log.curves]), pd.Index(steps, name="step"))
    return Run(results.episodes.join(pd.DataFrame(log.outcomes)), regret.rename_axis(columns="trial"))


def snapshots(seed: int) -> tuple[dict[int, View], Truth]:
    """The first trial of the base experiment at SNAPSHOT_STEPS, for Figures 2 and 3."""
    views: dict[int, View] = {}
    truths: list[Truth] = []

    def keep(engine: Engine) -> None:
        if (view := engine.view(0)).step in SNAPSHOT_STEPS:
            views[view.step] = view
            truths.append(truth_of(engine, 0))

    run_episodes(SafeSearch(rho=2), get_scenario(SCENARIO), episode_seeds(seed, [0]), keep)
    return views, truths[0]


def target_tops(field: Array, scale: float) -> list[Array]:
    """For each target, a map of the cells near its top. The three are equally high."""
    patches, _ = ndimage.label(field >= field.max() - NEAR_BEST * scale)
    return [patches == patch for patch in range(1, TARGETS + 1)]


class _Log:
    """Watches an engine step by step, and keeps each trial's regret and outcome."""

    def __init__(self, horizon: int, agents: int, finished_trial: Callable[[], object]) -> None:
        self.curves: list[Array] = []
        self.outcomes: list[dict[str, int]] = []
        self._rows, self._cols = np.empty((2, horizon + 1, agents), np.int64)
        self._regret = np.empty(horizon + 1)
        self._step, self._horizon, self._finished_trial = 0, horizon, finished_trial

    def __call__(self, engine: Engine) -> None:
        step, view = self._step, engine.view(0)
        self._rows[step], self._cols[step] = view.positions.T
        self._regret[step] = engine.worlds.game["episode_regret"]
        if step == self._horizon // 2:
            self._seen_halfway = _cells_seen(view)
        if step == self._horizon:
            self.curves.append(self._regret.copy())
            self.outcomes.append(self._outcome(engine))
            self._finished_trial()
        self._step = (step + 1) % (self._horizon + 1)

    def _outcome(self, engine: Engine) -> dict[str, int]:
        truth, view = truth_of(engine, 0), engine.view(0)
        tops = np.array(target_tops(truth.field, view.rules.scale))
        safely = truth.safe[np.arange(view.rules.num_agents), self._rows, self._cols]
        held = (tops[:, self._rows, self._cols] & safely).any(axis=2)  # (targets, steps)
        summits = np.where(tops, truth.field, -np.inf).reshape(TARGETS, -1).argmax(axis=1)
        located = bool(held.any(axis=1).all())
        return {
            "located": located,
            "located_at": int(held.argmax(axis=1).max()) if located else self._horizon,
            "certified": bool(view.certified.any(axis=0).flat[summits].all()),
            "stuck": not located and _cells_seen(view) == self._seen_halfway,
        }


def _cells_seen(view: View) -> int:
    return int(np.isfinite(view.std).sum())
