"""The options that change a scenario, shared by `run` and `bench`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..fields.files.options import OPTION_NAMES
from ..policies.literals import parse_values

POLICY_HELP = "A name, `module:attribute` or a checkpoint, with any parameters: `'safesearch(rho=3)'`."
SCENARIO_HELP = "A name or a TOML file."


def _field_option(help: str, **options: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Your own field", show_default=False, **options)


def _scenario_options(
    *,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change a setting; repeatable. `b=[2,5,9]` is one for each agent; "
            "`b=2,5` makes bench try both.",
        ),
    ] = None,
    field: Annotated[
        Path | None, _field_option("A field's file. Also `--set` b, c and noise_variance, in its units.")
    ] = None,
    value: Annotated[str | None, _field_option("Its column, band, variable or array.")] = None,
    shape: Annotated[
        str | None, _field_option("The grid to shrink or interpolate it to.", metavar="ROWS,COLS")
    ] = None,
    keep: Annotated[
        str | None, _field_option("The dangerous side, which survives shrinking.", metavar="min|max")
    ] = None,
    nodata: Annotated[float | None, _field_option("The number that marks missing data.")] = None,
    layout: Annotated[str | None, _field_option("What a CSV file holds.", metavar="grid|points")] = None,
    x: Annotated[str | None, _field_option("The CSV column that grows eastwards.")] = None,
    y: Annotated[str | None, _field_option("The CSV column that grows northwards.")] = None,
    decimal: Annotated[str | None, _field_option("A CSV file's decimal mark.", metavar=".|,")] = None,
) -> None:
    """Only its signature is used."""


def with_scenario_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options above in place of a command's last parameter, which collects them."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    shared = inspect.signature(_scenario_options).parameters.values()
    vars(command)["__signature__"] = signature.replace(parameters=[*own, *shared])
    return command


def given_settings(given: dict[str, Any]) -> dict[str, list[Any]]:
    """The values of each setting, from a command's `--set` and `--field` options."""
    settings: dict[str, list[Any]] = {}
    options = {name: given[name] for name in OPTION_NAMES if given[name] is not None}
    if "shape" in options:
        options["shape"] = parse_values(options["shape"].replace("x", ","))
    if file := given["field"]:
        settings["field"] = [{"file": Path(file).expanduser().absolute(), **options}]
    elif options:
        raise ValueError(f"--{next(iter(options))} describes a field's file, so it needs --field")
    for assignment in given["settings"] or ():
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not text:
            raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}")
        if name in settings:
            raise ValueError(f"{name} is set twice")
        settings[name] = parse_values(text)
    return settings
