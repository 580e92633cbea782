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
from .reports import DUTIES, REPORTED, SERVING, Report

FORMAT_VERSION = 2


class Saved(NamedTuple):
    rules: Rules
    policy: str | None
    seed: int
    shield: bool
    reports: list[Report]
    duties: Array  # for the next step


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
            duties=np.array([*(report.duties for report in reports), saved.duties]),
            counts=np.array([len(report.readings) for report in reports], int),
            readings=np.concatenate([np.zeros(0, REPORTED), *(report.readings for report in reports)]),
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
    if header["format"] == 1:
        header, arrays = _upgraded(header, arrays)
    rules, duties = Rules(**header["rules"], walls=arrays["walls"]), arrays["duties"]
    if duties.shape[1:] != (rules.num_agents,) or not np.isin(duties, DUTIES).all():
        raise ValueError("its record of retired robots is not valid")
    steps = np.split(arrays["readings"].astype(REPORTED), np.cumsum(arrays["counts"]))[:-1]
    reports = [Report(*step) for step in zip(arrays["positions"], steps, duties[:-1], strict=True)]
    return Saved(rules, header["policy"], header["seed"], header["shield"], reports, duties[-1])


def _upgraded(header: dict[str, Any], arrays: dict[str, Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    """In format 1 robots could share a cell, none retired, and no reading had its own variance."""
    old, readings = arrays["readings"], np.zeros(len(arrays["readings"]), REPORTED)
    readings[["layer", "agent", "cell", "value"]], readings["variance"] = old, np.nan
    duties = np.full((len(arrays["counts"]) + 1, header["rules"]["num_agents"]), SERVING)
    return header | {"rules": header["rules"] | {"collisions": "allow"}}, arrays | {
        "readings": readings,
        "duties": duties,
    }
