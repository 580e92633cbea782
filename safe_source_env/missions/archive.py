"""A saved mission: a NumPy archive of its rules and every report, with no pickle."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import Array
from ..support.storage import replacing
from ..task.rules import Rules

FORMAT_VERSION = 2  # the rules of format 1 have no `precision`, and always a background
SAVED_READING = np.dtype([("layer", "i1"), ("agent", "i2"), ("cell", "i2", (2,)), ("value", "f8")])


class Report(NamedTuple):
    """What the robots told the mission in one step."""

    positions: Array
    readings: Array  # SAVED_READING


class Saved(NamedTuple):
    rules: Rules
    policy: str | None
    seed: int
    shield: bool
    reports: list[Report]


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    rules = {field.name: getattr(saved.rules, field.name) for field in dataclasses.fields(saved.rules)}
    walls, reports = rules.pop("walls"), saved.reports
    header = {"format": FORMAT_VERSION, "policy": saved.policy, "seed": saved.seed, "shield": saved.shield}
    with replacing(Path(path)) as file:
        np.savez_compressed(
            file,
            header=json.dumps(header | {"rules": rules}, default=np.ndarray.tolist),
            walls=walls,
            positions=np.array([report.positions for report in reports]),
            counts=np.array([len(report.readings) for report in reports], int),
            readings=np.concatenate([np.zeros(0, SAVED_READING), *(report.readings for report in reports)]),
        )


def read(path: str | os.PathLike[str]) -> Saved:
    with Path(path).open("rb") as file:
        try:
            arrays = dict(np.load(file))
            header = json.loads(arrays["header"].item())
            if header["format"] <= FORMAT_VERSION:
                return _saved(header, arrays)
        except Exception as error:  # each layer of a damaged archive fails in its own way
            raise ValueError(f"{path} is not a saved mission, or is damaged: {error}") from error
    raise ValueError(f"{path} has format {header['format']}; upgrade safe-source-env to open it")


def _saved(header: dict[str, Any], arrays: dict[str, Array]) -> Saved:
    steps = np.split(arrays["readings"].astype(SAVED_READING), np.cumsum(arrays["counts"]))[:-1]
    reports = [Report(*step) for step in zip(arrays["positions"], steps, strict=True)]
    rules = Rules(**header["rules"], walls=arrays["walls"])
    return Saved(rules, header["policy"], header["seed"], header["shield"], reports)
