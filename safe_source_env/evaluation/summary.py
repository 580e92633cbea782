"""Each method's normalised regret over all the tasks of a sweep."""

import functools
import operator
from collections.abc import Iterable, Mapping

import pandas as pd

from .intervals import method_interval
from .statistics import by_level_and_seed, paired_columns

_FIGURES = [name + end for name in ("all", "shared", "difference") for end in ("", "_low", "_high")]

_Scores = Mapping[tuple[str, str], pd.DataFrame]  # by task, from `by_level_and_seed`


def summarize(board: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A row a method, from a leaderboard and its episodes. No gap is filled in, and none flatters a mean.

    `all` is the mean over every task, and is missing unless the method has scores on each. `shared` is that
    over the `shared_tasks` on which every method with any scores has them. `difference` is from the method
    `against`, over the `paired_tasks` on which both have scores. Tasks weigh alike, and are not resampled.
    Oracles come last. The others are in order of fewest gaps, fewest tasks over budget, then least regret.
    """
    scores = _scores_by_method(board, rows)
    scored = [tasks for tasks in scores.values() if tasks]
    shared = set.intersection(*map(set, scored)) if scored else set()
    against, summary = board["against"].iloc[0], []
    for name, entries in board.groupby("policy", sort=False):
        own, reference = scores[str(name)], scores.get(against, {})
        paired = own.keys() & reference.keys() if name != against else set()
        row = {
            "policy": name,
            "against": against,
            "oracle": entries["oracle"].any(),
            "gaps": len(entries) - len(own),
            "over_budget": entries["breaks_budget"].sum(),
            "shared_tasks": len(shared),
            "paired_tasks": len(paired),
        }
        for column, tasks in ("all", set() if row["gaps"] else own), ("shared", shared if own else set()):
            if tasks and not (means := _mean_over(tasks, own)).empty:
                row |= method_interval(means.to_numpy()).columns(column)
        if paired:
            row |= paired_columns("difference", _mean_over(paired, own), _mean_over(paired, reference))
        summary.append(dict.fromkeys(_FIGURES, float("nan")) | row)
    return pd.DataFrame(summary).sort_values(
        ["oracle", "gaps", "over_budget", "all", "shared"], ignore_index=True
    )


def _scores_by_method(board: pd.DataFrame, rows: pd.DataFrame) -> dict[str, _Scores]:
    runs = dict(iter(rows.groupby(["scenario", "settings", "policy"])))
    scores: dict[str, dict[tuple[str, str], pd.DataFrame]] = {name: {} for name in board["policy"]}
    for entry in board.dropna(subset="regret").to_dict("records"):
        task = entry["scenario"], entry["settings"]
        run = pd.concat(runs[key] for policy in entry["policies"] if (key := (*task, policy)) in runs)
        scores[entry["policy"]][task] = by_level_and_seed(run, "normalized_regret")
    return dict(scores)


def _mean_over(tasks: Iterable[tuple[str, str]], scores: _Scores) -> pd.DataFrame:
    """For the levels and seeds that every task has. Tasks share both, so their errors are not independent."""
    parts = [scores[task] for task in sorted(tasks)]
    total: pd.DataFrame = functools.reduce(operator.add, parts)
    return total.dropna(axis=1, how="all").dropna() / len(parts)
