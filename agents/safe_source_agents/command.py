"""`safe-source train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import progress
from rich.console import Console

from safe_source_env import Scenario
from safe_source_env.cli.options import SCENARIO_HELP
from safe_source_env.evaluation.files import with_fields_loaded
from safe_source_env.policies.literals import parse_keywords
from safe_source_env.support.checks import refuse_unknown_settings

from .recipe import load_recipe, recipe_names


def train(
    recipe: Annotated[str, typer.Argument(help=f"One of {', '.join(recipe_names())}, or a TOML file.")],
    scenario: Annotated[str | None, typer.Option(help=f"{SCENARIO_HELP} By default the recipe's.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed trains the same weights.")] = 0,
    out: Annotated[Path | None, typer.Option(help="The run's folder. By default runs/RECIPE-SEED.")] = None,
    teacher: Annotated[str | None, typer.Option(help="The policy to imitate, as bench names it.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the scenario; repeatable."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAME=VALUE", help="Change a setting of the recipe; repeatable."),
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, or a device of torch's, such as cuda or mps.")] = "cpu",
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Also log to TensorBoard.")] = False,
) -> None:
    """Train one network for the whole team. The same command goes on with an interrupted run."""
    plan = load_recipe(recipe, **_parse(changes) | ({"teacher": teacher} if teacher else {}))
    folder = out or Path("runs", f"{Path(recipe).stem}-{seed}")
    given = with_fields_loaded(_parse(settings), Path())
    refuse_unknown_settings(Scenario, given)
    from .training import run

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=plan.rounds)

        def show(row: run.Row) -> None:
            bar.update(task, completed=row["round"])
            console.print(
                f"round {row['round']} of {plan.rounds} ({row['phase']}): normalised regret "
                f"{row['normalized_regret']:.3f}, {row['cost']:.2f} violations an episode"
            )

        run.train(plan, folder, scenario, seed, device=device, tensorboard=tensorboard, watch=show, **given)
    print(f"Trained. Score it with: safe-source bench --policy {shlex.quote(str(folder.absolute()))}")


def _parse(assignments: list[str] | None) -> dict[str, Any]:
    return parse_keywords(", ".join(assignments or ()))
