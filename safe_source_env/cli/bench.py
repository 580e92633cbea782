"""`safe-source bench` and `safe-source report`."""

import contextlib
import dataclasses
import shlex
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import progress
from rich.console import Console
from rich.text import Text

from . import options

if TYPE_CHECKING:
    from ..evaluation.report import Comparison

POLICIES = ("frontier", "learned", "safesearch", "safesearch-plus", "climber", "random", "oracle")
SCENARIOS = ("paper", "peaks")


@options.with_scenario_options
def bench(
    file: Annotated[Path | None, typer.Argument(help="A sweep in TOML. Options override it.")] = None,
    policy: Annotated[list[str] | None, typer.Option(help=f"{options.POLICY_HELP} Repeatable.")] = None,
    method: options.Methods = None,
    against: options.Against = None,
    scenario: Annotated[list[str] | None, typer.Option(help=f"{options.SCENARIO_HELP} Repeatable.")] = None,
    episodes: Annotated[
        int | None, typer.Option(help="For each policy on each task; 100 if not given.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Picks the levels; 0 if not given.")] = None,
    split: Annotated[str | None, typer.Option(metavar="test|tune|train", help="The pool of levels.")] = None,
    out: Annotated[Path | None, typer.Option(help="Keep the results in this folder, or add to it.")] = None,
    report: Annotated[bool, typer.Option("--report", help="Also write the report, in `--out`.")] = False,
    workers: Annotated[int | None, typer.Option(help="Local processes; one a core if not given.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Stop a policy whose step takes so many seconds; 300 if not given.")
    ] = None,
    **scenario_options: Any,
) -> None:
    """Rank policies on the same levels. With no options: the main baselines on paper and peaks."""
    from ..evaluation.extending import spelled_as_in
    from ..evaluation.report import Comparison, write_comparison
    from ..evaluation.running import run_sweep
    from ..evaluation.sweep import Sweep, read_sweep

    if report and not out:
        raise ValueError("--report writes into the results folder, so it needs --out")
    given = options.given_settings(scenario_options)
    if file:
        sweep = read_sweep(file)
    else:  # the two default scenarios differ in their field, so a user's takes the place of both
        sweep = (
            Sweep(policies=POLICIES) if "field" in given else Sweep(policies=POLICIES, scenarios=SCENARIOS)
        )
    changes: dict[str, Any] = {
        "against": against,
        "scenarios": [_from_here(name) for name in scenario or ()] or None,
        "settings": {**sweep.settings, **given},
        "episodes": episodes,
        "seed": seed,
        "split": split,
        "timeout": timeout,
    }
    if policy or method:
        changes |= {
            "policies": policy or [],
            "methods": options.given_methods(method),
            "policy_folder": Path(),
        }
    sweep = dataclasses.replace(
        sweep, **{key: change for key, change in changes.items() if change is not None}
    )

    with contextlib.nullcontext(out) if out else tempfile.TemporaryDirectory(prefix="safe-source-") as folder:
        with _progress_bar(out) as show:
            run_sweep(sweep, folder, workers=workers, scheduler=scheduler, progress=show)
        comparison = Comparison(folder)
    _print_leaderboard(comparison)
    asked = spelled_as_in(comparison.manifest, sweep).policies
    failed = [name for name in comparison.failed_policies() if name in asked]
    if report:
        _say_where(write_comparison(comparison))
    elif out:
        _say(f"For tables and figures, run: safe-source report {shlex.quote(str(out))}")
    if failed:
        raise ValueError(f"some episodes of {', '.join(failed)} failed; `safe-source run --seed` replays one")


def report(
    folder: Annotated[Path, typer.Argument(help="The `--out` folder of a sweep.")],
    method: options.Methods = None,
    against: options.Against = None,
) -> None:
    """Write a sweep's web page, Markdown and LaTeX tables and figures, and print its leaderboard."""
    from ..evaluation.report import Comparison, write_comparison

    comparison = Comparison(folder, options.given_methods(method), against)
    page = write_comparison(comparison)
    _print_leaderboard(comparison)
    _say_where(page)


def _from_here(scenario: str) -> str:
    """A file that an option names is sought in the current folder, not beside the sweep's file."""
    return str(Path(scenario).expanduser().absolute()) if scenario.lower().endswith(".toml") else scenario


@contextlib.contextmanager
def _progress_bar(out: Path | None) -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )
    task = bar.add_task("Starting", total=None)

    def show(done: int, total: int) -> None:
        description = "Episodes" if done else "Starting (the first run compiles)"
        bar.update(task, description=description, completed=done, total=total)

    try:
        with bar:
            yield show
    except KeyboardInterrupt:
        console.print("Stopped. The same command resumes." if out else "Stopped.")
        raise


def _print_leaderboard(comparison: "Comparison") -> None:
    from ..evaluation.report import terminal_tables

    console = Console()
    for table in terminal_tables(comparison.board, comparison.summary):
        console.print(table, "")


def _say_where(page: Path) -> None:
    _say(f"Wrote {page}, with tables and figures beside it.")


def _say(line: str) -> None:
    Console(soft_wrap=True).print(Text(line))
