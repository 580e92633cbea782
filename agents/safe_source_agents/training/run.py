"""A training run and its folder.

policy.json    what is trained, and on what
weights.npz    the network after the latest round
progress.csv   a row a round
resume.npz     all that the next round needs
"""

import contextlib
import csv
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from safe_source_env import Scenario
from safe_source_env.evaluation.files import find_scenario
from safe_source_env.evaluation.manifest import differences_between
from safe_source_env.support.checks import integer
from safe_source_env.support.extras import require
from safe_source_env.support.later_settings import with_later_settings
from safe_source_env.support.storage import replacing, require_unused, sole_writer

from .. import checkpoint, layout
from ..network import NetworkPolicy
from ..recipe import Recipe
from .learner import Learner

RESUME = "resume.npz"

Row = dict[str, Any]


def train(
    recipe: Recipe,
    out: str | Path,
    scenario: str | Scenario | None = None,
    seed: int = 0,
    *,
    device: str = "cpu",
    tensorboard: bool = False,
    watch: Callable[[Row], None] = lambda row: None,
    **settings: Any,
) -> NetworkPolicy:
    """Train into the folder `out`, or go on with the same run there.

    The scenario is a name, a TOML file or a `Scenario`, with any `settings` changed; by default the recipe's.
    Any `device` but "cpu" is one of torch's. `watch` sees each new round's row of progress.csv.
    """
    folder, seed, scenario = Path(out), integer("seed", seed, 0), scenario or recipe.scenario
    if fixed := settings.keys() & {"moves", "observation", "reward"}:
        raise ValueError(
            f"{min(fixed)} cannot be set: training walks, with the local observation and the recipe's reward"
        )
    _, scenario_id, task = (
        (None, None, scenario) if isinstance(scenario, Scenario) else find_scenario(scenario)
    )
    # Jumping allows every walking move, so what is learned walking runs in both modes.
    task = task.replace(**settings, moves="walk", observation=layout.KIND, reward=recipe.reward)
    card = checkpoint.describe_run(recipe, scenario_id, task, seed)
    _check_folder(folder, card, recipe, task)
    if tensorboard:
        require("tensorboard", "train")
    learner = Learner(recipe, scenario_id, task, seed, device)
    folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder, "training run"):
        _check_folder(folder, card, recipe, task)  # another run may have ended before we had the lock
        with replacing(folder / checkpoint.CARD, "utf-8") as file:
            print(json.dumps(card, indent=2), file=file)
        history = _resume(folder, learner)
        with _charts(folder, history) if tensorboard else contextlib.nullcontext(lambda row: None) as chart:
            while len(history) < recipe.rounds:
                history.append(_next_row(learner, history))
                _save(folder, learner, history)
                chart(history[-1])
                watch(history[-1])
    return checkpoint.load_policy(folder)


def _check_folder(folder: Path, card: dict[str, Any], recipe: Recipe, scenario: Scenario) -> None:
    if (folder / checkpoint.CARD).exists():
        stored = checkpoint.read_card(folder)
        stored["recipe"] = with_later_settings(stored.get("recipe"), recipe)
        stored["settings"] = with_later_settings(stored.get("settings"), scenario)
        changes = list(differences_between("", stored, card))
        if changes and (folder / RESUME).exists():  # a run that failed in its first round may be replaced
            raise ValueError(f"{folder} holds another run ({'; '.join(changes[:3])}); choose a new folder")
        if (folder / checkpoint.WEIGHTS).exists() and not (folder / RESUME).exists():
            raise ValueError(f"{folder} holds weights but no {RESUME} to go on from; choose a new folder")
    else:
        require_unused(folder, "training run", checkpoint.CARD)


def _next_row(learner: Learner, history: list[Row]) -> Row:
    began, before = time.process_time(), history[-1] if history else {"cpu_seconds": 0, "violations": 0}
    scores = learner.play_round(len(history))
    return {
        "round": len(history) + 1,
        "agent_steps": (len(history) + 1) * learner.rollouts.size,
        "cpu_seconds": round(before["cpu_seconds"] + time.process_time() - began, 2),
        **scores,
        "violations": before["violations"] + round(scores["cost"] * learner.rollouts.batch.num_envs),
    }


def _resume(folder: Path, learner: Learner) -> list[Row]:
    if not (folder / RESUME).exists():
        return []
    arrays = checkpoint.read_arrays(folder / RESUME)
    try:
        history: list[Row] = json.loads(arrays["history"].item())
        learner.restore(arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{folder / RESUME} does not belong to this run: {error!r}") from error
    _save(folder, learner, history)  # a kill may have come between the files
    return history


def _save(folder: Path, learner: Learner, history: list[Row]) -> None:
    checkpoint.write_arrays(folder / RESUME, learner.state() | {"history": json.dumps(history).encode()})
    checkpoint.write_weights(folder, learner.actor())
    with replacing(folder / checkpoint.PROGRESS, "utf-8") as file:
        # A run that an earlier release began may have gained columns.
        writer = csv.DictWriter(file, list(history[0] | history[-1]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(history)


@contextlib.contextmanager
def _charts(folder: Path, history: list[Row]) -> Iterator[Callable[[Row], None]]:
    """A function that logs a row to TensorBoard. The log starts over, with the rounds so far."""
    with require("torch.utils.tensorboard", "train").SummaryWriter(
        folder / "tensorboard", purge_step=0
    ) as log:

        def chart(row: Row) -> None:
            for name in row.keys() - {"round", "agent_steps", "phase"}:
                log.add_scalar(name, row[name], row["agent_steps"])
            log.flush()

        for row in history:
            chart(row)
        yield chart
