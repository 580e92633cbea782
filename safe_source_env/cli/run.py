"""`safe-source run`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from ..policies.lookup import load_policy
from ..policies.protocol import prepare
from ..simulation.engine import Engine
from ..simulation.truth import truth_of
from ..support.checks import NotApplicableError
from ..task.catalog import DEFAULT
from ..task.seeds import level_seed
from . import options


@options.with_scenario_options
def run(
    policy: Annotated[str, typer.Option(help=options.POLICY_HELP)] = "safesearch",
    scenario: Annotated[str, typer.Option(help=options.SCENARIO_HELP)] = DEFAULT,
    seed: Annotated[int, typer.Option(help="The level. A sweep's `seed` column replays that episode.")] = 0,
    gif: Annotated[Path | None, typer.Option(help="Record the episode in this file.")] = None,
    **scenario_options: Any,
) -> None:
    """Run one episode and print its scores."""
    # Imported here, as in the other commands, so that --help need not wait for pandas and matplotlib.
    from ..evaluation.chunks import describe_failure
    from ..evaluation.episodes import run_episodes, stops_moves
    from ..evaluation.report.standings import number, printable
    from ..evaluation.sweep import Sweep

    given, level = options.given_settings(scenario_options), level_seed(seed)
    for name, values in given.items():
        if len(values) > 1:
            raise ValueError(f"run takes one value of {name}; write one for each agent as {name}={values}")
    if gif and (gif.suffix.lower() != ".gif" or gif.is_dir() or not gif.parent.is_dir()):
        raise ValueError(f"--gif needs a file that ends in .gif, in a folder that exists, not {gif}")
    [(task, named)] = Sweep(policies=[policy], scenarios=[scenario], settings=given).tasks()
    prepared = prepare(load_policy(policy), named.base, named.scenario.num_agents)
    watch, save = _recording(gif) if gif else (None, lambda: None)
    with Console(stderr=True).status("Running (the first run also compiles)"):
        Engine(named.scenario, 1, observed=False).reset([level])  # a level's faults are not the policy's
        try:
            results = run_episodes(prepared, named.scenario, [level], watch)
        except NotApplicableError as error:
            raise ValueError(f"{policy} is not applicable to {task.title}: {error}") from error
        except Exception as error:
            raise ValueError(f"{policy} failed with {describe_failure(error)}") from error
        save()

    [scores] = results.episodes.to_dict("records")
    drifts = any(layer.drift for layer in (named.scenario, named.scenario.hazard) if layer)
    stops = stops_moves(named.scenario)
    lines = {
        "regret": f"{number(scores['regret'])} ({scores['normalized_regret']:.3f} normalised)",
        "violations": f"{scores['violations']:,}",
        **({"interventions": f"{scores['interventions']:,}"} if stops else {}),
        **({"stranded steps": f"{scores['stranded']:,}"} if drifts else {}),
        "sources found": f"{scores['sources_found']} of {scores['sources']}",
        **({"recorded in": printable(str(gif))} if gif else {}),
    }
    console = Console(soft_wrap=True)
    console.print(
        Text(printable(f"{policy} on {task.title}, level {seed}, {scores['steps']:,} steps"), "bold")
    )
    for name, text in lines.items():
        console.print(Text(f"{name:<15}{text}"))


def _recording(gif: Path) -> tuple[Callable[[Engine], None], Callable[[], None]]:
    """A function that keeps a step, and one that saves those kept."""
    from ..rendering import Recorder
    from ..rendering.scene import views_of

    recorder = Recorder()
    return (
        lambda engine: recorder.add(views_of(engine, 0), truth_of(engine, 0), engine.links(0)),
        lambda: recorder.save(gif),
    )
