"""Assembling the commands, and turning errors into one line."""

import io
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NoReturn

import typer

from ..support.extras import MissingExtraError
from .bench import bench, report
from .listing import list_names
from .run import run

COMMANDS = "safe_source.commands"  # entry points: a name, and the function of that command
PROGRAM = "safe-source"
_INTERRUPTED = 130
_UsageError: Any = typer.BadParameter.__base__  # typer exports only this subclass


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit: with 0, with 1 after an error, or with 2 if the command is misspelt."""
    args = sys.argv[1:] if args is None else args
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every encoding has δ, or a user's names
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(_app()(args or ["--help"], prog_name=PROGRAM, standalone_mode=False) or 0)
    except _UsageError as error:
        _fail(error.format_message(), 2)
    except (ValueError, TypeError, OSError, MissingExtraError) as error:
        _fail(str(error), 1)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(_INTERRUPTED)


def _fail(message: str, code: int) -> NoReturn:
    line = "".join(char if char.isprintable() else " " for char in message)
    print(f"error: {line}", file=sys.stderr)
    sys.exit(code)


def _typer(**options: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown", **options
    )


def _app() -> typer.Typer:
    app = _typer(help="A benchmark for safe multi-agent source seeking. Start with `safe-source bench`.")
    own: dict[str, Callable[..., None]] = {"list": list_names, "run": run, "bench": bench, "report": report}
    for name, command in own.items():
        app.command(name)(command)
    for entry in entry_points(group=COMMANDS):
        if entry.name not in own:
            app.command(
                entry.name,
                help=f"From {entry.module.partition('.')[0]}; see `{PROGRAM} {entry.name} --help`.",
                add_help_option=False,
                context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
            )(_forwarder(entry))
    return app


def _forwarder(entry: EntryPoint) -> Callable[[typer.Context], None]:
    """A command that imports the real one only when it is called, and hands it the arguments."""

    def forward(context: typer.Context) -> None:
        app = _typer()
        try:
            app.command()(entry.load())
        except MissingExtraError:
            raise
        except Exception as error:
            raise ValueError(f"cannot load the command {entry.name} from {entry.value}: {error}") from error
        code = app(context.args, prog_name=f"{PROGRAM} {entry.name}", standalone_mode=False)
        raise typer.Exit(code if isinstance(code, int) else 0)

    return forward
