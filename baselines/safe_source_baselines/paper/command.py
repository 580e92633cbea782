"""`safe-source reproduce`."""

import functools
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from safe_source_env.evaluation.report.canvas import figure_settings
from safe_source_env.support import checks

from . import experiments, figures
from .claims import Claim, Runs, judge

_FIGURES = ("figure-2", "figure-3", "figure-4", "theorem-1")
_TABLES = ("maps", "regret", "trials", "claims")
FILES = (
    *(f"{name}.{kind}" for name in _FIGURES for kind in ("png", "pdf")),
    *(f"{name}.csv" for name in _TABLES),
)
_COLUMNS = ["claim", "measured", "verdict"]
_DPI = 110
_MOST_TRIALS = 100_000


def reproduce(
    out: Annotated[Path, typer.Option(help="The folder for the figures and their data.")] = Path(
        "reproduction"
    ),
    trials: Annotated[int, typer.Option(help="Episodes of each setting. The paper has 10.")] = 200,
    growth_steps: Annotated[int, typer.Option(help="The length of the run that tests Theorem 1.")] = 100_000,
    seed: Annotated[int, typer.Option(help="Picks the test levels.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier reproduction.")] = False,
) -> None:
    """Redraw the paper's figures, and test each of its claims."""
    planned = experiments.plan(
        checks.integer("trials", trials, 2, _MOST_TRIALS),
        checks.integer("growth_steps", growth_steps, 1000, checks.MAX_STEPS),
    )
    checks.integer("seed", seed, 0)
    out = Path(out).expanduser()
    if not overwrite and (taken := [name for name in FILES if (out / name).exists()]):
        raise ValueError(f"{out / taken[0]} exists; choose another --out, or pass --overwrite")
    out.mkdir(parents=True, exist_ok=True)

    runs, errors = {}, Console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task("", total=sum(experiment.trials for experiment in planned.values()))
        for name, experiment in planned.items():
            progress.update(task, description=name)
            runs[name] = experiments.run(experiment, seed, functools.partial(progress.advance, task))
    claims = judge(runs)
    _write(out, runs, claims, seed)

    console = Console()
    console.print(Text(f"The figures and their data are in {out}"), soft_wrap=True)
    console.print(_table(claims, trials))


def _write(out: Path, runs: Runs, claims: list[Claim], seed: int) -> None:
    views, truth = experiments.snapshots(seed)
    tables = [
        figures.maps_table(views, truth),
        _by_experiment(
            {name: run.regret.melt(value_name="regret", ignore_index=False) for name, run in runs.items()}
        ),
        _by_experiment({name: run.trials.rename_axis("trial") for name, run in runs.items()}),
        pd.DataFrame([(claim.claim, claim.measured, claim.verdict) for claim in claims], columns=_COLUMNS),
    ]
    for name, table in zip(_TABLES, tables, strict=True):
        table.to_csv(out / f"{name}.csv", index=False)
    with figure_settings():
        drawn = [
            figures.seeking(views, truth),
            figures.bounds(views[experiments.HORIZON], truth),
            figures.comparisons(runs),
            figures.growth(runs[experiments.GROWTH].regret),
        ]
        for name, figure in zip(_FIGURES, drawn, strict=True):
            figure.savefig(out / f"{name}.png", dpi=_DPI)
            figure.savefig(out / f"{name}.pdf")


def _by_experiment(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["experiment"]).reset_index()


def _table(claims: list[Claim], trials: int) -> Table:
    title = f"The paper's claims: {trials:,} trials a setting, 95% intervals in brackets"
    table = Table(*_COLUMNS, title=title, show_lines=True)
    table.columns[-1].no_wrap = True
    for claim in claims:
        table.add_row(
            claim.claim, Text(claim.measured), Text(claim.verdict, "green" if claim.holds else "red")
        )
    return table
