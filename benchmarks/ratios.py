"""`frontier` against SafeSearch and the best rival in a sweep: python benchmarks/ratios.py FOLDER

Each figure is a ratio of mean regret, with a 95% bootstrap interval over the levels that both played.
"""

import sys

import numpy as np
import pandas as pd

from safe_source_env.evaluation.report import read_leaderboard
from safe_source_env.evaluation.statistics import RESAMPLES
from safe_source_env.evaluation.store import ResultsFolder


def resampled_ratios(regrets: pd.DataFrame, other: str, rng: np.random.Generator) -> np.ndarray:
    """The measured ratio, then that of each resample."""
    levels = np.vstack([np.arange(len(regrets)), rng.integers(len(regrets), size=(RESAMPLES, len(regrets)))])
    return regrets["frontier"].to_numpy()[levels].mean(axis=1) / regrets[other].to_numpy()[levels].mean(
        axis=1
    )


def shown(ratios: np.ndarray) -> str:
    return "{:.3f} ({:.2f} to {:.2f})".format(ratios[0], *np.percentile(ratios[1:], [2.5, 97.5]))


def main(folder: str) -> None:
    board, rng, table = read_leaderboard(folder), np.random.default_rng(0), []
    rivals = board[~board.oracle & ~board.breaks_budget & (board.policy != "frontier")]
    print("| Scenario | Against `safesearch` | Against the best rival | That rival |\n|---|--:|--:|---|")
    for scenario, rows in ResultsFolder(folder).rows().groupby("scenario", sort=False):
        regrets = rows.pivot(index="episode", columns="policy", values="regret")
        best = rivals[rivals.scenario == scenario].policy.iloc[0]
        table.append([resampled_ratios(regrets, other, rng) for other in ("safesearch", best)])
        print(f"| `{scenario}` | {' | '.join(map(shown, table[-1]))} | `{best}` |")
    print(f"| Geometric mean | {' | '.join(map(shown, np.exp(np.log(table).mean(axis=0))))} | |")


if __name__ == "__main__":
    main(sys.argv[1])
