"""The options that change a scenario, shared by `run` and `bench`."""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..evaluation.methods import split_outside_brackets
from ..fields.files.options import Options
from ..policies.literals import parse_values

POLICY_HELP = (
    "A name, `module:attribute`, a checkpoint or a model's .zip, with any parameters: `'safesearch(rho=3)'`."
)
SCENARIO_HELP = "A name or a TOML file."

Methods = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=POLICY,...",
        help="A display name for a policy, or one row for the seeds of a method: `'Ours=runs/a,runs/b'` or "
        "`'Ours=runs/*'`. Repeatable.",
    ),
]
Against = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Pair differences with this method; safesearch if not given."),
]


def given_methods(assignments: list[str] | None) -> dict[str, list[str]]:
    """The policies of each method, from a command's `--method` options."""
    methods: dict[str, list[str]] = {}
    for assignment in assignments or ():
        name, *rest = split_outside_brackets(assignment, "=")
        policies = [policy.strip() for policy in split_outside_brackets("=".join(rest), ",")]
        if not (name.strip() and all(policies)):
            raise ValueError(f"--method takes NAME=POLICY or NAME=POLICY,POLICY,..., not {assignment!r}")
        methods.setdefault(name.strip(), []).extend(policies)
    return methods


def _field_option(help: str, *flags: str, **options: Any) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel="Your own field", show_default=False, **options)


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
) -> None:
    """Only its signature is used."""


def _file_option(option: dataclasses.Field[Any]) -> inspect.Parameter:
    """One of `load_field`'s options, as Typer wants it declared."""
    about, flag = option.metadata, f"--{option.name}"
    annotation: Any
    if option.default is False:
        annotation = Annotated[bool | None, _field_option(about["help"], flag)]
    else:
        annotation = Annotated[str | None, _field_option(about["help"], flag, metavar=about["form"])]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _parsed(option: dataclasses.Field[Any], typed: str | bool) -> Any:
    try:
        return option.metadata["parse"](typed) if isinstance(typed, str) else typed
    except ValueError as error:
        raise ValueError(f"--{option.name} takes {option.metadata['form']}, not {typed!r}") from error


def with_scenario_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options above in place of a command's last parameter, which collects them."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    shared = inspect.signature(_scenario_options).parameters.values()
    of_file = map(_file_option, dataclasses.fields(Options))
    vars(command)["__signature__"] = signature.replace(parameters=[*own, *shared, *of_file])
    return command


def given_settings(given: dict[str, Any]) -> dict[str, list[Any]]:
    """The values of each setting, from a command's `--set` and `--field` options."""
    settings: dict[str, list[Any]] = {}
    options = {
        option.name: _parsed(option, given[option.name])
        for option in dataclasses.fields(Options)
        if given[option.name] is not None
    }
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
