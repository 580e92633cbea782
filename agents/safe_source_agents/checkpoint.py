"""A checkpoint is a folder with policy.json and weights.npz. Nothing in it is ever unpickled."""

import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from safe_source_env import Scenario
from safe_source_env.evaluation.sweep import map_digests
from safe_source_env.kernels import WALK_ACTIONS
from safe_source_env.support.arrays import Array
from safe_source_env.support.storage import replacing

from . import layout
from .network import NetworkPolicy
from .recipe import Recipe

CARD, WEIGHTS, PROGRESS = "policy.json", "weights.npz", "progress.csv"
FORMAT = "safe-source-policy"
PLAIN, WITH_MEMORY = 1, 2  # the format's versions; only a memory needs the second


def describe_run(recipe: Recipe, scenario_id: str | None, scenario: Scenario, seed: int) -> dict[str, Any]:
    """The content of policy.json."""
    settings = scenario.describe()
    return {
        "format": FORMAT,
        "format_version": WITH_MEMORY if recipe.memory else PLAIN,
        **layout.LAYOUTS,
        "recipe": recipe.describe(),
        "seed": seed,
        "scenario": scenario_id,
        "settings": settings,
        "trained_on": sorted(map_digests(settings)),
    }


def read_card(folder: Path) -> dict[str, Any]:
    """A checkpoint's policy.json, if this release can use the checkpoint."""
    path = folder / CARD
    try:
        card = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ValueError(f"{folder} is not a checkpoint: cannot read its {CARD}: {error}") from error
    if not isinstance(card, dict) or card.get("format") != FORMAT:
        raise ValueError(f"{path} was not written by safe-source train")
    if card.get("format_version") not in (PLAIN, WITH_MEMORY):
        raise ValueError(
            f"{path} has format version {card.get('format_version')}, "
            f"and this release reads {PLAIN} and {WITH_MEMORY}"
        )
    for name, ours in layout.LAYOUTS.items():
        if json.dumps(card.get(name)) != json.dumps(ours):  # the order of the parts matters
            raise ValueError(
                f"{folder} was trained with the {name} layout {card.get(name)}, but this release has {ours}; "
                "train it again"
            )
    return card


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write an .npz file, whole or not at all."""
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot read {path}: {error}") from error


def write_weights(folder: Path, policy: NetworkPolicy) -> None:
    arrays = {"knees": policy.knees, "gains": policy.gains}
    for prefix, layers in (("", policy.layers), ("gate_", policy.gates)):
        for index, (weights, biases) in enumerate(layers):
            arrays |= {f"{prefix}weights_{index}": weights, f"{prefix}biases_{index}": biases}
    write_arrays(folder / WEIGHTS, arrays)


def _layers_in(arrays: Mapping[str, Array], prefix: str, count: int) -> list[tuple[Array, Array]]:
    return [(arrays[f"{prefix}weights_{index}"], arrays[f"{prefix}biases_{index}"]) for index in range(count)]


def load_policy(path: str | os.PathLike[str]) -> NetworkPolicy:
    """The policy in a checkpoint, given its folder, its policy.json or its weights.npz."""
    folder = Path(path).parent if Path(path).name in (CARD, WEIGHTS) else Path(path)
    if folder.is_file():
        raise ValueError(f"{path} is not a checkpoint, which is a folder that safe-source train wrote")
    card, arrays = read_card(folder), read_arrays(folder / WEIGHTS)
    try:
        recipe, maps = card["recipe"], tuple(card["trained_on"])
        layers = _layers_in(arrays, "", len(recipe["widths"]) + 1)
        gates = _layers_in(arrays, "gate_", 2) if card["format_version"] == WITH_MEMORY else []
        log = folder / PROGRESS if (folder / PROGRESS).is_file() else None
        policy = NetworkPolicy(arrays["knees"], arrays["gains"], layers, recipe["masked"], maps, gates, log)
        logits = policy.logits(np.ones((1, layout.SIZE), np.float32))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{folder} is damaged: its {WEIGHTS} and {CARD} do not fit: {error!r}") from error
    if logits.shape != (1, WALK_ACTIONS) or not np.isfinite(logits).all():
        raise ValueError(f"{folder} is damaged: its network does not give {WALK_ACTIONS} finite outputs")
    return policy
