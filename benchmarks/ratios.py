"""`frontier` against its rivals and the certified oracle: python benchmarks/ratios.py FOLDER [FOLDER ...]

Each figure is a ratio of means, with a 95% bootstrap interval over the levels that all its policies played.
The folders' rows are joined. Where two hold the same episode, the later folder's counts.
"""

import sys
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from safe_source_env.evaluation.intervals import RESAMPLES
from safe_source_env.evaluation.manifest import Task
from safe_source_env.evaluation.report.standings import MISSING, percent
from safe_source_env.evaluation.statistics import CERTIFIED_ORACLE, leaderboard
from safe_source_env.evaluation.store import ResultsFolder

CERTIFIED_RIVALS = (
    *("safe-lucb", "formation-gradient", "safesearch-plus", "central-step", "climber"),
    *("learned", "imitate", "masked-ppo"),
)
UNKNOWN = np.full(1 + RESAMPLES, np.nan)


class Contest(NamedTuple):
    """The policies that have scores on one task."""

    task: Task
    regrets: pd.DataFrame  # a row a level, a column a policy
    board: pd.DataFrame  # by policy, best first

    @property
    def drifts(self) -> bool:
        details = self.task.details
        return bool(details.get("drift") or (details["hazard"] or {}).get("drift"))

    @property
    def rivals(self) -> list[str]:
        """Those that keep the δ budget, best first."""
        board = self.board.drop("frontier")
        return list(board.index[~board.oracle & ~board.breaks_budget])

    def ratios(self, other: str | None, rng: np.random.Generator, *, excess: bool = False) -> np.ndarray:
        """`frontier`'s regret or excess over another's: as measured, then in each resample."""
        needed = ["frontier", other, *([CERTIFIED_ORACLE] if excess else [])]
        regrets = self.regrets.reindex(columns=needed).dropna().to_numpy()
        if not (count := len(regrets)):
            return UNKNOWN
        levels = np.vstack([np.arange(count), rng.integers(count, size=(RESAMPLES, count))])
        means = regrets[levels].mean(axis=1)
        floor = means[:, 2] if excess else 0
        return np.asarray((means[:, 0] - floor) / (means[:, 1] - floor))


def read_contests(paths: Iterable[str]) -> list[Contest]:
    folders = [ResultsFolder(path) for path in paths]
    rows = pd.concat(folder.rows() for folder in folders)
    rows = rows.drop_duplicates(["scenario", "settings", "policy", "episode", "seed"], keep="last")
    oracles = {name for folder in folders for name in folder.manifest.oracles}
    contests = []
    for task in {task.title: task for folder in folders for task in folder.manifest.tasks}.values():
        played = rows[(rows.scenario == task.scenario) & (rows.settings == task.settings)]
        # Folders may differ in their number of episodes, so no run counts as unfinished.
        board = leaderboard(played, {(task.scenario, task.settings): task.delta}, episodes=1, oracles=oracles)
        board = board.dropna(subset="regret").set_index("policy")
        if "frontier" in board.index:
            regrets = played.pivot(index=["episode", "seed"], columns="policy", values="regret")
            contests.append(Contest(task, regrets[board.index], board))
    return contests


def shown(ratios: np.ndarray) -> str:
    if np.isnan(ratios[0]):
        return MISSING
    return "{:.3f} ({:.2f} to {:.2f})".format(ratios[0], *np.percentile(ratios[1:], [2.5, 97.5]))


def named(name: str | None) -> str:
    return f"`{name}`" if name else MISSING


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def print_regret_ratios(contests: list[Contest], rng: np.random.Generator) -> None:
    print_row("Scenario", "Against `safesearch`", "Against the best rival", "That rival")
    print("|---|--:|--:|---|")
    table = []
    for contest in contests:
        best = next(iter(contest.rivals), None)
        table.append([contest.ratios(other, rng) for other in ("safesearch", best)])
        print_row(named(contest.task.title), *map(shown, table[-1]), named(best))
    print_row("Geometric mean", *map(shown, np.exp(np.log(table).mean(axis=0))), "")


def print_excess_ratios(contests: list[Contest], rng: np.random.Generator) -> None:
    against = ["Against `safesearch`", "Against `safemac`", "Against the best certified rival"]
    print_row("Scenario", *against, "That rival", "Episodes stranded")
    print("|---|--:|--:|--:|---|--:|")
    for contest in contests:
        best = next((name for name in contest.rivals if name in CERTIFIED_RIVALS), None)
        ratios = [contest.ratios(other, rng, excess=True) for other in ("safesearch", "safemac", best)]
        shares = contest.board.loc[
            "frontier", ["stranded_share", "stranded_share_low", "stranded_share_high"]
        ]
        stranded = "{} ({} to {})".format(*map(percent, shares))
        print_row(named(contest.task.title), *map(shown, ratios), named(best), stranded)


def print_oracle_ratios(contests: list[Contest], rng: np.random.Generator) -> None:
    print_row("Scenario", f"Against `{CERTIFIED_ORACLE}`")
    print("|---|--:|")
    for contest in contests:
        print_row(named(contest.task.title), shown(contest.ratios(CERTIFIED_ORACLE, rng)))


def main(folders: list[str]) -> None:
    contests, rng = read_contests(folders), np.random.default_rng(0)
    if not contests:
        sys.exit("frontier has no scores in these folders")
    for title, print_table, chosen in (
        ("Regret on static scenarios", print_regret_ratios, [each for each in contests if not each.drifts]),
        ("Excess over the certified oracle", print_excess_ratios, contests),
        ("Regret over the certified oracle's", print_oracle_ratios, contests),
    ):
        if chosen:
            print(f"{title}\n")
            print_table(chosen, rng)
            print()


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
