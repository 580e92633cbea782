"""Train, score and draw the baselines `mappo` and `mappo-lagrangian`. The same command goes on after a kill.

python benchmarks/training_mappo.py                     # train every run, then score
python benchmarks/training_mappo.py train 'mappo_*_0'   # only train the runs that match
python benchmarks/training_mappo.py score               # only score the runs that have finished

Runs go to runs/mappo/, sweeps and their reports to results/mappo/, and copies of the progress files to
benchmarks/training/mappo/.
"""

import fnmatch
import io
import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from safe_source_agents.checkpoint import PROGRESS
from safe_source_agents.recipe import Recipe, load_recipe
from safe_source_agents.training.run import train
from safe_source_env.evaluation.report import Comparison, write_report
from safe_source_env.evaluation.report.canvas import figure_settings
from safe_source_env.evaluation.report.figures import Figures
from safe_source_env.evaluation.report.series import series_among
from safe_source_env.evaluation.report.standings import standings_of
from safe_source_env.evaluation.running import run_sweep
from safe_source_env.evaluation.sweep import Sweep
from safe_source_env.support.checks import choice

ROOT = Path(__file__).parent.parent
RUNS, RESULTS = Path("runs/mappo"), Path("results/mappo")
PUBLISHED, IMAGES = ROOT / "benchmarks/training/mappo", ROOT / "docs/images"
SCENARIOS, SEEDS, EPISODES = ("peaks", "faint-hazard", "moving-ceiling", "radio"), range(3), 100
TRADE_OFF = "faint-hazard"
OTHER_LIMITS = (3, 10)  # violations an episode, beside the recipe's own
BETAS = (0.5, 1, 2, None)  # `mappo` is trained with the proved bounds, and is only scored with the others


class Run(NamedTuple):
    name: str  # of the recipe
    scenario: str
    seed: int
    limit: float | None = None

    @property
    def recipe(self) -> Recipe:
        return load_recipe(self.name, **{"cost_limit": self.limit} if self.limit else {})

    @property
    def method(self) -> str:
        return f"{self.name} (limit={limit})" if (limit := self.recipe.cost_limit) else self.name

    @property
    def folder(self) -> Path:
        return RUNS / f"{self.name}{f'-{self.limit}' if self.limit else ''}_{self.scenario}_{self.seed}"

    def progress(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / PROGRESS)

    def has_finished(self) -> bool:
        return (self.folder / PROGRESS).exists() and len(self.progress()) == self.recipe.rounds


def every_run() -> Iterator[Run]:
    for seed in SEEDS:
        for name, scenario in itertools.product(("mappo", "mappo-lagrangian"), SCENARIOS):
            yield Run(name, scenario, seed)
        for limit in OTHER_LIMITS:
            yield Run("mappo-lagrangian", TRADE_OFF, seed, limit)


def train_runs(patterns: list[str]) -> None:
    for pattern, run in itertools.product(patterns or ["*"], every_run()):
        if fnmatch.fnmatch(run.folder.name, pattern) and not run.has_finished():
            train(run.recipe, run.folder, run.scenario, run.seed)
            print(f"trained {run.folder}", flush=True)


def compare(name: str, scenario: str, runs: Iterable[Run], **settings: Any) -> Comparison:
    methods = {"safesearch": ["safesearch"]}
    for run in runs:
        methods.setdefault(run.method, []).append(str(run.folder))
    sweep = Sweep(methods=methods, scenarios=[scenario], settings=settings, episodes=EPISODES)
    run_sweep(sweep, RESULTS / name, workers=1)
    write_report(RESULTS / name)
    return Comparison(RESULTS / name)


def print_rows(comparison: Comparison, runs: list[Run]) -> None:
    for row in comparison.board.to_dict("records"):
        logs = [run.progress().iloc[-1] for run in runs if str(run.folder) in row["policies"]]
        regret, share, difference = (
            [row[score + end] for end in ("", "_low", "_high")]
            for score in ("normalized_regret", "violation_share", "difference")
        )
        cells = [
            f"`{row['scenario'].rpartition('-v')[0]}` {row['settings']}".strip(),
            f"`{row['policy']}`" + "‡" * row["breaks_budget"],
            str(len(logs) or ""),
            "{:.3f} ({:.3f} to {:.3f})".format(*regret),
            "{:,.0f} ({:,.0f} to {:,.0f})".format(*difference) if logs else "",
            f"{row['violations']:.2f}",
            f"{share[0]:.0%}",
            f"{max(log['cpu_seconds'] for log in logs) / 60:.1f}" if logs else "",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def save(name: str, figures: list[Figure | None], columns: int) -> None:
    """The report's figures, in a grid."""
    pictures = []
    for figure in filter(None, figures):
        figure.savefig(file := io.BytesIO(), format="png", dpi=110)
        pictures.append(Image.open(file))
    if pictures:
        width, height = map(max, zip(*(picture.size for picture in pictures), strict=True))
        sheet = Image.new("RGB", (width * columns, height * -(-len(pictures) // columns)), "white")
        for index, picture in enumerate(pictures):
            sheet.paste(picture, (index % columns * width, index // columns * height))
        sheet.quantize().save(IMAGES / name, optimize=True)


def score() -> None:
    runs = [run for run in every_run() if run.has_finished()]
    PUBLISHED.mkdir(exist_ok=True)
    for run in runs:
        run.progress().to_csv(PUBLISHED / f"{run.folder.name}.csv", index=False, float_format="%.8g")
    by_scenario = {
        name: compare(name, name, [run for run in runs if run.scenario == name]) for name in SCENARIOS
    }
    masked = [run for run in runs if run.scenario == TRADE_OFF and run.recipe.masked]
    by_beta = compare("beta", TRADE_OFF, masked, beta=BETAS)
    print(
        "| Scenario | Policy | Seeds | Normalised regret | Regret less SafeSearch's | Violations an episode ",
        end="",
    )
    print("| Episodes with a violation | CPU minutes a run |\n|---|---|" + "--:|" * 6)
    for comparison in (*by_scenario.values(), by_beta):
        print_rows(comparison, runs)
    with figure_settings():
        curves = [
            Figures(comparison).learning(*logs)
            for comparison in by_scenario.values()
            for logs in comparison.training_logs().items()
        ]
        save("mappo-learning.png", curves, 2)
        [standings], [series] = (
            standings_of(by_scenario[TRADE_OFF].board),
            series_among(by_beta.manifest.tasks),
        )
        trade_offs = [
            Figures(by_scenario[TRADE_OFF]).violations(standings),
            Figures(by_beta).violations_by_setting(series, list(standings_of(by_beta.board))),
        ]
        save("mappo-trade-off.png", trade_offs, 1)


if __name__ == "__main__":
    part = choice("part", sys.argv[1], ("train", "score")) if sys.argv[1:] else None
    if part != "score":
        train_runs(sys.argv[2:])
    if part != "train":
        score()
