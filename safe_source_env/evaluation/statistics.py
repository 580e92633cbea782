"""Intervals, and the leaderboard that ranks policies from their episodes."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from .manifest import title_of
from .scores import SCORES

CERTIFIED_ORACLE = "certified-oracle"
REFERENCES = {"difference": "safesearch", "excess": CERTIFIED_ORACLE}  # whose regret each column subtracts
RESAMPLES = 2_000
_DRAWS_AT_ONCE = 2**20
_STANDING = [
    *("scenario", "settings", "policy", "rank", "status", "breaks_budget", "trained_on_map", "oracle"),
    *("episodes", "failures", "error", "package_versions", "delta"),
]
_STATISTICS = [
    *("regret_low", "regret_high", "difference", "difference_low", "difference_high", "worst_tenth"),
    *("violation_share", "violation_share_low", "violation_share_high"),
    *("excess", "excess_low", "excess_high"),
    *("stranded_share", "stranded_share_low", "stranded_share_high"),
]


class Interval(NamedTuple):
    """An estimate and the ends of its 95% confidence interval."""

    estimate: float
    low: float
    high: float


def mean_interval(values: ArrayLike) -> Interval:
    """The mean and its percentile bootstrap interval, the same for the same values in any order.

    One value says nothing about spread, so both ends are then NaN.
    """
    sample = np.asarray(values, dtype=np.float64)
    if sample.ndim != 1 or sample.size == 0 or not np.isfinite(sample).all():
        raise ValueError("values must be a flat, non-empty sequence of finite numbers")
    sample = np.sort(sample)
    if sample.size == 1:
        return Interval(float(sample[0]), math.nan, math.nan)
    rng = np.random.default_rng(0)
    batch = max(1, _DRAWS_AT_ONCE // sample.size)
    means = [
        rng.choice(sample, (min(batch, RESAMPLES - done), sample.size)).mean(axis=1)
        for done in range(0, RESAMPLES, batch)
    ]
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975])
    return Interval(float(sample.mean()), float(low), float(high))


def share_interval(count: int, total: int) -> Interval:
    """The share `count / total` and its exact (Clopper-Pearson) two-sided interval."""
    _check_share(count, total)
    low, high = stats.binomtest(count, total).proportion_ci(method="exact")
    return Interval(count / total, float(low), float(high))


def breaks_budget(count: int, total: int, delta: float) -> bool:
    """Whether the exact one-sided 95% lower bound on the share `count / total` exceeds `delta`."""
    _check_share(count, total)
    return bool(stats.binomtest(count, total, alternative="greater").proportion_ci().low > delta)


def _check_share(count: int, total: int) -> None:
    if total < 1 or not 0 <= count <= total:
        raise ValueError(f"a share needs 0 <= count <= total and total >= 1, got {count} of {total}")


def leaderboard(
    rows: pd.DataFrame,
    deltas: Mapping[tuple[str, str], float],
    *,
    policies: Sequence[str] | None = None,
    episodes: int | None = None,
    trained_on_map: Collection[tuple[str, str]] = (),
    oracles: Collection[str] = (),
) -> pd.DataFrame:
    """Score and rank every policy on every (scenario, settings) of `deltas`, in that order.

    `rows` are a results folder's. `policies` and `episodes` say what a finished sweep holds (by default the
    policies in `rows` and their longest run), and `trained_on_map` lists (policy, task title) pairs to mark.
    `oracles` are no rivals: they have scores but no rank, and follow the ranked policies.

    `status` is "complete", "unfinished", "not started" or "failed"; the last two have no rank and no scores.
    Policies that keep the δ budget come first. On each side of it complete runs precede unfinished ones,
    which met other levels, and then lower mean regret wins. `difference` is regret less SafeSearch's, over
    the levels that both met, and `excess` is regret less the certified oracle's. `worst_tenth` is the mean
    regret of the worst tenth of episodes, rounded up. A share counts the episodes with any such step.
    Every score has a column for its mean, which is missing if any episode lacks that score.
    """
    runs = dict(iter(rows.sort_values("episode").groupby(["scenario", "settings", "policy"])))
    if policies is None:
        policies = sorted(rows["policy"].unique())
    if episodes is None:
        episodes = max(map(len, runs.values()), default=1)
    if unplanned := runs.keys() - {(*task, policy) for task in deltas for policy in policies}:
        raise ValueError(f"rows hold {unplanned.pop()}, which `deltas` and `policies` do not cover")

    no_rows = rows.iloc[:0]
    board = []
    for (scenario, settings), delta in deltas.items():
        entries = []
        for policy in policies:
            run = runs.get((scenario, settings, policy), no_rows)
            entry: dict[str, Any] = {
                "scenario": scenario,
                "settings": settings,
                "policy": policy,
                "delta": delta,
            }
            entry |= _progress(run, episodes)
            entry["package_versions"] = tuple(dict.fromkeys(run.get("package_version", ())))
            entry["trained_on_map"] = (policy, title_of(scenario, settings)) in trained_on_map
            entry |= {"oracle": policy in oracles, "breaks_budget": False}
            if _can_score(run):
                entry |= _scores(run, delta)
                for column, other in REFERENCES.items():
                    if policy != other:
                        entry |= _paired(column, run, runs.get((scenario, settings, other), no_rows))
            entries.append(entry)
        board += _ranked(entries)
    figures = dict.fromkeys([*SCORES, *_STATISTICS], "float64")
    return pd.DataFrame(board, columns=[*_STANDING, *figures]).astype({"rank": "Int64"} | figures)


def _can_score(run: pd.DataFrame) -> bool:
    return not run.empty and bool((run["error"] == "").all())


def _progress(run: pd.DataFrame, planned: int) -> dict[str, Any]:
    errors = [error for error in run["error"] if error]
    if errors:
        status = "failed"
    elif run.empty:
        status = "not started"
    else:
        status = "unfinished" if len(run) < planned else "complete"
    return {"status": status, "episodes": len(run), "failures": len(errors), "error": next(iter(errors), "")}


def _scores(run: pd.DataFrame, delta: float) -> dict[str, Any]:
    violating = int((run["violations"] > 0).sum())
    return {
        **run.reindex(columns=list(SCORES)).astype("float64").mean(skipna=False),
        **_columns_of("regret", mean_interval(run["regret"])),
        **_columns_of("violation_share", share_interval(violating, len(run))),
        **_stranded_share(run),
        "worst_tenth": run["regret"].nlargest(math.ceil(len(run) / 10)).mean(),
        "breaks_budget": breaks_budget(violating, len(run), delta),
    }


def _stranded_share(run: pd.DataFrame) -> dict[str, float]:
    if "stranded" not in run or run["stranded"].isna().any():  # an older release did not count them
        return {}
    return _columns_of("stranded_share", share_interval(int((run["stranded"] > 0).sum()), len(run)))


def _paired(column: str, run: pd.DataFrame, reference: pd.DataFrame) -> dict[str, float]:
    pairs = run.merge(reference, on=["episode", "seed"], suffixes=("", "_reference"))
    if pairs.empty or not _can_score(reference):
        return {}
    return _columns_of(column, mean_interval(pairs["regret"] - pairs["regret_reference"]))


def _columns_of(name: str, interval: Interval) -> dict[str, float]:
    return {name: interval.estimate, f"{name}_low": interval.low, f"{name}_high": interval.high}


def _ranked(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One task's entries, best first; exact ties share a rank."""

    def standing(entry: dict[str, Any]) -> tuple[bool, bool, float]:
        return entry["breaks_budget"], entry["status"] == "unfinished", entry["regret"]

    scored = sorted((entry for entry in entries if "regret" in entry), key=standing)
    unscored = sorted((entry for entry in entries if "regret" not in entry), key=lambda e: e["failures"] > 0)
    rivals = [entry for entry in scored if not entry["oracle"]]
    standings = [standing(entry) for entry in rivals]
    ranked = [entry | {"rank": standings.index(standing(entry)) + 1} for entry in rivals]
    return ranked + [entry for entry in scored if entry["oracle"]] + unscored
