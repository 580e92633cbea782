"""The leaderboard, which ranks methods from their episodes."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from .intervals import (
    breaks_budget,
    difference_interval,
    method_interval,
    method_share_interval,
)
from .manifest import title_of
from .methods import every_method
from .scores import SCORES

SAFESEARCH, CERTIFIED_ORACLE = "safesearch", "certified-oracle"
NOT_APPLICABLE = "not applicable"
_LEVEL = ["episode", "seed"]
_STANDING = [
    *("scenario", "settings", "policy", "rank", "status", "breaks_budget", "trained_on_map", "oracle"),
    *("episodes", "failures", "error", "package_versions", "delta", "policies", "seeds", "against"),
]
_MEANS = ("regret", "normalized_regret", "violations")
_WITH_INTERVAL = (*_MEANS, "difference", "violation_share", "excess", "stranded_share")
_STATISTICS = ["worst_tenth", *(name + end for name in _WITH_INTERVAL for end in ("", "_low", "_high"))]


def leaderboard(
    rows: pd.DataFrame,
    deltas: Mapping[tuple[str, str], float],
    *,
    policies: Sequence[str] | None = None,
    methods: Mapping[str, Sequence[str]] | None = None,
    against: str | None = None,
    episodes: int | None = None,
    trained_on_map: Collection[tuple[str, str]] = (),
    oracles: Collection[str] = (),
    not_applicable: Mapping[tuple[str, str], str] | None = None,
) -> pd.DataFrame:
    """Score and rank every method on every (scenario, settings) of `deltas`, in that order.

    `rows` are a results folder's. `policies` and `episodes` say what a finished sweep holds (by default the
    policies in `rows` and their longest run). Each of `methods` is one entry, with its name under `policy`,
    scored on the levels that all its `seeds` met; any other policy is a method by itself.
    `trained_on_map` lists (policy, task title) pairs to mark, and `not_applicable` gives such pairs a reason.
    `oracles` are no rivals: they have scores but no rank, and follow the ranked methods.

    `status` is "complete", "unfinished", "not started", "not applicable" or "failed"; the last three have no
    rank and no scores. Methods that keep the δ budget come first. On each side of it complete runs precede
    unfinished ones, which met other levels, and then lower mean regret wins. `difference` is regret less that
    of the method with the policy `against` (SafeSearch), over the levels that both met, and `excess` is
    regret less the certified oracle's. `worst_tenth` is the mean regret of the worst tenth of episodes,
    rounded up. A share counts the episodes with any such step. Every score has a column for its mean, which
    is missing if any episode lacks that score.
    """
    runs = dict(iter(rows.sort_values("episode").groupby(["scenario", "settings", "policy"])))
    if policies is None:
        policies = sorted(rows["policy"].unique())
    if episodes is None:
        episodes = max(map(len, runs.values()), default=1)
    if unplanned := runs.keys() - {(*task, policy) for task in deltas for policy in policies}:
        raise ValueError(f"rows hold {unplanned.pop()}, which `deltas` and `policies` do not cover")
    methods, reasons = every_method(policies, methods or {}), not_applicable or {}
    names = {policy: name for name, seeds in methods.items() for policy in seeds}
    references = {
        "difference": names.get(against or SAFESEARCH, ""),
        "excess": names.get(CERTIFIED_ORACLE, ""),
    }

    board = []
    for (scenario, settings), delta in deltas.items():
        title, entries, regrets = title_of(scenario, settings), [], {}
        for name, seeds in methods.items():
            run = pd.concat([runs.get((scenario, settings, policy), rows.iloc[:0]) for policy in seeds])
            reason = next((reasons[policy, title] for policy in seeds if (policy, title) in reasons), "")
            progress, scored = _progress(run, len(seeds), episodes, reason)
            entry: dict[str, Any] = {
                "scenario": scenario,
                "settings": settings,
                "policy": name,
                "policies": tuple(seeds),
                "delta": delta,
                "against": references["difference"],
                "package_versions": tuple(dict.fromkeys(run.get("package_version", ()))),
                "trained_on_map": any((policy, title) in trained_on_map for policy in seeds),
                "oracle": any(policy in oracles for policy in seeds),
                "breaks_budget": False,
                **progress,
            }
            if not scored.empty:
                entry |= _scores(scored, delta)
                regrets[name] = by_level_and_seed(scored, "regret")
            entries.append(entry)
        for entry in entries:
            for column, other in references.items():
                if entry["policy"] != other and {entry["policy"], other} <= regrets.keys():
                    entry |= paired_columns(column, regrets[entry["policy"]], regrets[other])
        board += _ranked(entries)
    figures = dict.fromkeys([*SCORES, *_STATISTICS], "float64")
    return pd.DataFrame(board, columns=[*_STANDING, *figures]).astype({"rank": "Int64"} | figures)


def by_level_and_seed(run: pd.DataFrame, score: str) -> pd.DataFrame:
    """One score of a method on a task: a column a policy, and a row for each level that they all met."""
    return run.pivot(index=_LEVEL, columns="policy", values=score).astype("float64").dropna()


def paired_columns(name: str, scores: pd.DataFrame, others: pd.DataFrame) -> dict[str, float]:
    """The difference between two results of `by_level_and_seed`, if they share a level."""
    scores, others = scores.align(others, join="inner", axis=0)
    return {} if scores.empty else difference_interval(scores.to_numpy(), others.to_numpy()).columns(name)


def _progress(
    run: pd.DataFrame, seeds: int, planned: int, reason: str
) -> tuple[dict[str, Any], pd.DataFrame]:
    """How far a method has got, and the rows to score it on."""
    errors, started = [error for error in run["error"] if error], run["policy"].nunique()
    scored = run.iloc[:0]
    if reason:
        progress = {"status": NOT_APPLICABLE, "episodes": 0, "error": reason}
    elif errors:
        progress = {"status": "failed", "episodes": len(run), "error": errors[0], "failures": len(errors)}
    elif run.empty:
        progress = {"status": "not started", "episodes": 0}
    else:
        scored = run[run.groupby(_LEVEL)["policy"].transform("size") == started]
        status = "unfinished" if len(scored) < seeds * planned else "complete"
        progress = {"status": status, "episodes": len(scored) // started}
    return {"failures": 0, "error": "", "seeds": started, **progress}, scored


def _scores(run: pd.DataFrame, delta: float) -> dict[str, Any]:
    scores = dict(run.reindex(columns=list(SCORES)).astype("float64").mean(skipna=False))
    grids = {name: by_level_and_seed(run, name).to_numpy() for name in _MEANS}
    for name, grid in grids.items():
        scores |= method_interval(grid).columns(name)
    if not math.isnan(scores["stranded"]):  # an older release did not count them
        scores |= method_share_interval(by_level_and_seed(run, "stranded").to_numpy() > 0).columns(
            "stranded_share"
        )
    violated = grids["violations"] > 0
    levels, seeds = violated.shape
    return {
        **scores,
        **method_share_interval(violated).columns("violation_share"),
        "worst_tenth": run["regret"].nlargest(math.ceil(len(run) / 10)).mean(),
        "breaks_budget": breaks_budget(int(violated.sum(axis=0).max()), levels, delta, seeds),
    }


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
