"""The log of a policy's training, which a results folder copies so that its report needs no checkpoint."""

import contextlib
import json
import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

_PROGRESS, _CARD = "progress.csv", "policy.json"
_NEEDED = ["agent_steps", "normalized_regret"]
_MOST_POINTS = 200

_log = logging.getLogger(__name__)


class TrainingLog(NamedTuple):
    scenario: str  # that it was trained on; empty if the log does not say
    columns: dict[str, list[float]]  # agent_steps, rising, normalized_regret and perhaps cost


def find_training_log(name: str, policy: object, folder: Path) -> Path | None:
    """The file that a policy names as its `training_log`, or else the progress.csv of its checkpoint."""
    if named := getattr(policy, "training_log", None):
        return Path(named)
    with contextlib.suppress(OSError):  # a name with parameters may be too long for a path
        checkpoint = folder / Path(name).expanduser()
        path = (checkpoint.parent if checkpoint.is_file() else checkpoint) / _PROGRESS
        if path.is_file():
            return path
    return None


def read_training_log(path: Path) -> TrainingLog | None:
    """None, with a warning, if it cannot be read: the policy's scores do not depend on it."""
    try:
        return TrainingLog(_scenario_in(path.with_name(_CARD)), _columns_in(path))
    except (OSError, ValueError) as error:
        _log.warning("No learning curve from %s: %s", path, error)
        return None


def _columns_in(path: Path) -> dict[str, list[float]]:
    rounds = pd.read_csv(path, encoding_errors="replace").rename(columns=str.strip)
    if missing := [name for name in _NEEDED if name not in rounds]:
        raise ValueError(f"it has no column {missing[0]}")
    if "phase" in rounds:
        rounds = rounds[rounds["phase"] != "watching"]  # the teacher played those rounds
    rounds = rounds.filter([*_NEEDED, "cost"]).astype("float64").dropna(axis=1, how="all")
    rounds = rounds.replace([np.inf, -np.inf], np.nan).dropna()
    if rounds.empty or not set(_NEEDED) <= set(rounds):
        raise ValueError("it has no round that the policy played")
    means = rounds.sort_values("agent_steps").groupby(np.arange(len(rounds)) * _MOST_POINTS // len(rounds))
    return {str(name): column.tolist() for name, column in means.mean().items()}


def _scenario_in(card: Path) -> str:
    content = json.loads(card.read_bytes()) if card.is_file() else None
    return str(content.get("scenario") or "") if isinstance(content, dict) else ""
