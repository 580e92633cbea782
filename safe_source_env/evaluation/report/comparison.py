"""A results folder, read by method."""

import fnmatch
import functools
import os
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...support.arrays import Array
from ..intervals import curve_margin, student_margin
from ..manifest import Task, title_of
from ..methods import GivenMethods, checked_methods
from ..statistics import leaderboard
from ..store import ResultsFolder
from ..summary import summarize
from ..training_logs import TrainingLog


class Band(NamedTuple):
    """A mean curve, and half the width of its 95% interval at each point."""

    steps: Array
    mean: Array
    margin: Array


class Comparison:
    """What a report shows. `methods` and `against` add to those that the folder keeps, and are not stored."""

    def __init__(
        self, folder: str | os.PathLike[str], methods: GivenMethods | None = None, against: str | None = None
    ) -> None:
        self.results = ResultsFolder(folder)
        stored = self.results.manifest
        matching = functools.partial(fnmatch.filter, stored.policies)
        self.manifest = stored.named(checked_methods(methods or {}, matching), against)
        self.methods = self.manifest.every_method()
        self.rows, self.not_applicable = self.results.rows(), self.results.not_applicable()
        self.board = leaderboard(
            self.rows,
            {(task.scenario, task.settings): task.delta for task in stored.tasks},
            policies=stored.policies,
            methods=self.methods,
            against=self.manifest.against,
            episodes=stored.episodes,
            trained_on_map=stored.trained_on_map,
            oracles=stored.oracles,
            not_applicable=self.not_applicable,
        )

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """Across the tasks, as `summary.summarize` describes it."""
        return summarize(self.board, self.rows)

    def failed_policies(self) -> list[str]:
        failed = self.rows.loc[self.rows["error"] != "", ["policy", "scenario", "settings"]].drop_duplicates()
        runs = [(policy, title_of(*task)) for policy, *task in failed.itertuples(index=False)]
        return list(
            dict.fromkeys(policy for policy, title in runs if (policy, title) not in self.not_applicable)
        )

    def progress(self) -> tuple[int, int]:
        """The episodes that have run, and those of a finished sweep."""
        tasks, counts = (
            self.manifest.tasks,
            self.rows.value_counts(["policy", "scenario", "settings"]).to_dict(),
        )
        runs = [
            counts.get((policy, task.scenario, task.settings), 0)
            for task in tasks
            for policy in self.manifest.policies
            if (policy, task.title) not in self.not_applicable
        ]
        return sum(runs), len(runs) * self.manifest.episodes

    def regret_band(self, method: str, task: Task) -> Band:
        """For a method with scores on the task, over the levels that all its seeds have met."""
        runs = [self.results.curves_by_episode(policy, task) for policy in self.methods[method]]
        runs = [run for run in runs if not run.empty]
        levels = functools.reduce(pd.Index.intersection, (run.index for run in runs))
        curves = np.stack([run.loc[levels] for run in runs], axis=1)
        return Band(runs[0].columns.to_numpy(), curves.mean(axis=(0, 1)), curve_margin(curves))

    def training_logs(self) -> dict[str, dict[str, list[TrainingLog]]]:
        """By the scenario trained on, then by method: a log for each seed that has one."""
        stored = self.results.training_logs()
        logs: dict[str, dict[str, list[TrainingLog]]] = {}
        for method, policies in self.methods.items():
            for log in filter(None, map(stored.get, policies)):
                logs.setdefault(log.scenario, {}).setdefault(method, []).append(log)
        return logs


def learning_band(logs: list[TrainingLog], column: str) -> Band:
    """Over the seeds that logged `column`, for the steps that they all cover."""
    seeds = [(log.columns["agent_steps"], log.columns[column]) for log in logs if column in log.columns]
    steps = np.unique([step for own, _ in seeds for step in own])
    steps = steps[(max(own[0] for own, _ in seeds) <= steps) & (steps <= min(own[-1] for own, _ in seeds))]
    values = np.array([np.interp(steps, *seed) for seed in seeds])
    return Band(steps, values.mean(axis=0), student_margin(values))


def read_leaderboard(
    folder: str | os.PathLike[str], methods: GivenMethods | None = None, against: str | None = None
) -> pd.DataFrame:
    """The leaderboard of a results folder, as `statistics.leaderboard` describes it."""
    return Comparison(folder, methods, against).board
