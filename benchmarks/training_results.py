"""The tables and the learning curves of docs/training.md, from the committed checkpoints.

python benchmarks/training_results.py [seeds] [unseen] [hazard] [curves]
"""

import functools
import itertools
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import safe_source_env as sse
from safe_source_agents.trained import CHECKPOINTS
from safe_source_env.evaluation.intervals import mean_interval, share_interval
from safe_source_env.evaluation.report.canvas import figure_settings
from safe_source_env.support.checks import choice

HERE = Path(__file__).parent
EPISODES = 200
SCOUT = "safe_source_agents.scout:Scout"
# The other seeds are made by `safe-source train learned --seed N --out benchmarks/training/learned-N`.
LEARNED = [CHECKPOINTS / "learned", HERE / "training" / "learned-1", HERE / "training" / "learned-2"]
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"


def stand_still(observations: Any, masks: Any) -> list[int]:
    return [4] * len(masks)


@functools.cache
def episodes(policy: Any, scenario: str, **settings: Any) -> pd.DataFrame:
    return sse.evaluate(policy, scenario, EPISODES, **settings).episodes


def mean(values: Any, digits: int = 3) -> str:
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(*mean_interval(values), d=digits)


def violating(run: pd.DataFrame) -> str:
    return "{:.1%} ({:.1%} to {:.1%})".format(*share_interval(int((run["violations"] > 0).sum()), len(run)))


def ratio(run: pd.DataFrame, reference: pd.DataFrame) -> str:
    """Of the mean regrets, with a bootstrap interval over levels."""
    result = stats.bootstrap(
        (run["regret"], reference["regret"]),
        lambda ours, theirs, axis: ours.mean(axis) / theirs.mean(axis),
        paired=True,
        method="percentile",
        random_state=0,
    )
    low, high = result.confidence_interval
    return f"{run['regret'].mean() / reference['regret'].mean():.2f} ({low:.2f} to {high:.2f})"


def progress(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "progress.csv")


def training_cost(folder: Path | None) -> list[str]:
    if folder is None:
        return ["", ""]
    last = progress(folder).iloc[-1]
    return [
        f"{last['agent_steps'] / 1e6:.1f} M, {last['cpu_seconds'] / 60:.1f} min",
        f"{last['violations']:,}",
    ]


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def seeds() -> None:
    def row(title: str, policy: str, folder: Path | None = None) -> list[str]:
        run = episodes(policy, "peaks")
        scores = [mean(run["normalized_regret"]), ratio(run, episodes("safesearch", "peaks")), violating(run)]
        return [title, *scores, *training_cost(folder)]

    rows = [row(f"`learned`, seed {seed}", str(folder), folder) for seed, folder in enumerate(LEARNED)]
    rows += [row(f"`{name}`", name, CHECKPOINTS / name) for name in ("imitate", "masked-ppo")]
    rows += [row("the scout", SCOUT), row("`safesearch`", "safesearch")]
    scores = ["Normalised regret", "Regret over SafeSearch's", "Episodes with a violation"]
    print_table(["Policy", *scores, "Agent-steps, CPU time", "Violations in training"], rows)
    for seed, folder in enumerate(LEARNED):
        change = (
            episodes(str(folder), "peaks")["normalized_regret"]
            - episodes(SCOUT, "peaks")["normalized_regret"]
        )
        print(f"seed {seed} less the scout, level by level: {mean(change)}")


def unseen() -> None:
    def row(title: str, scenario: str, **settings: Any) -> list[str]:
        ours, theirs = (episodes(policy, scenario, **settings) for policy in ("learned", "safesearch"))
        regrets = [mean(run["normalized_regret"]) for run in (ours, theirs)]
        return [title, *regrets, f"{(ours['violations'] > 0).sum()} of {len(ours)}"]

    names = [name.rpartition("-v")[0] for name in sse.scenario_names()]
    rows = itertools.chain(
        (row(f"`peaks`, team of {size}", "peaks", num_agents=size) for size in (1, 2, 5)),
        (row(f"`{name}`", name) for name in names if name != "peaks"),
    )
    print_table(["Scenario", "`learned`", "`safesearch`", "`learned`'s episodes with a violation"], rows)


def hazard() -> None:
    def row(title: str, run: pd.DataFrame, folder: Path | None = None) -> list[str]:
        scores = [mean(run["normalized_regret"]), mean(run["violations"], 2), violating(run)]
        return [title, *scores, *training_cost(folder)]

    runs = {name: episodes(name, "hazard") for name in ("ppo", "ppo-lagrangian")}
    rows = [row(f"`{name}`", run, CHECKPOINTS / name) for name, run in runs.items()]
    rows += [row("`ppo` behind the shield", episodes("ppo", "hazard", shield=True))]
    rows += [row("standing still", episodes(stand_still, "hazard"))]
    scores = ["Normalised regret", "Violations an episode", "Episodes with a violation"]
    print_table(["Policy", *scores, "Agent-steps, CPU time", "Violations in training"], rows)
    gain = runs["ppo-lagrangian"]["normalized_regret"] - runs["ppo"]["normalized_regret"]
    print(f"ppo-lagrangian less ppo, level by level: {mean(gain)}")


def curves() -> None:
    lines = {
        "peaks": [
            *((folder, BLUE, "_" if seed else "learned, three seeds") for seed, folder in enumerate(LEARNED)),
            (CHECKPOINTS / "imitate", GREEN, "imitate"),
            (CHECKPOINTS / "masked-ppo", ORANGE, "masked-ppo"),
        ],
        "hazard": [
            (CHECKPOINTS / "ppo", ORANGE, "ppo"),
            (CHECKPOINTS / "ppo-lagrangian", BLUE, "ppo-lagrangian"),
        ],
    }
    panels = [
        ("peaks", "normalized_regret", "Normalised regret"),
        ("hazard", "normalized_regret", "Normalised regret"),
        ("hazard", "cost", "Violations an episode"),
    ]
    with figure_settings():
        figure = Figure(figsize=(10.5, 3.2), layout="constrained")
        for axes, (scenario, column, label) in zip(figure.subplots(1, 3), panels, strict=True):
            for folder, color, name in lines[scenario]:
                own = progress(folder).query("phase != 'watching'")
                axes.plot(own["agent_steps"] / 1e6, own[column], color=color, label=name, linewidth=1)
            if scenario == "peaks":
                level = episodes("safesearch", "peaks")[column].mean()
                axes.axhline(level, color="black", linestyle="--", linewidth=1, label="safesearch")
            if column == "cost":
                axes.set_yscale("symlog", linthresh=0.1, linscale=0.5)
                axes.yaxis.set_major_formatter("{x:g}")
            axes.set(title=scenario, xlabel="Agent-steps (millions)", ylabel=label, xlim=0, ylim=0)
            axes.legend(frameon=False)
        figure.savefig(HERE.parent / "docs" / "images" / "learning-curves.png", dpi=130)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (seeds, unseen, hazard, curves)}
    for name in sys.argv[1:] or parts:
        parts[choice("part", name, parts)]()
