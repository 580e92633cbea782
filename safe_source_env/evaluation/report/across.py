"""The two tables across tasks: each method on each task, and each method's mean."""

from typing import Any

import numpy as np
import pandas as pd

from ..statistics import NOT_APPLICABLE
from .standings import (
    MISSING,
    Line,
    Standings,
    counted,
    difference_heading,
    interval_cell,
    normalised,
    seed_remarks,
    signed,
)
from .table import Cell, Row, Table, key_to

_TASKS_A_PART = 5


def overview(tasks: list[Standings]) -> Table:
    """Normalised regret, a row a method and a column a task.

    Methods that are in trouble on fewer tasks come first, then those with less regret. Oracles come last.
    """

    def order(lines: list[Line]) -> tuple[bool, int, float]:
        regret = sum(line.scores.normalized_regret if line.scored else 1 for line in lines)
        return lines[0].scores.oracle, sum(line.in_trouble for line in lines), regret

    def cell(line: Line) -> Cell:
        value = line.cells["normalized_regret" if line.scored else "regret"].value
        return Cell(value, "", line.marks, line.rank == "1" and not line.in_trouble, line.in_trouble)

    headings = {str(index): standings.title for index, standings in enumerate(tasks)}
    methods = sorted(_by_method(tasks).values(), key=order)
    rows = [
        Row("", lines[0].name, [], dict(zip(headings, map(cell, lines), strict=True)), False)
        for lines in methods
    ]
    parts = [part.tolist() for part in np.array_split(list(headings), -(-len(tasks) // _TASKS_A_PART))]
    key = key_to(flag for lines in methods for line in lines for flag in line.flags)
    caption = ". ".join(["Normalised regret; the first in each ranking is bold", *key])
    return Table("Overview", caption, headings, parts, rows, _reasons(tasks))


def summary_table(summary: pd.DataFrame, tasks: list[Standings]) -> Table:
    """From `summary.summarize`, in its order. A method has every mark that it has on any task."""
    methods, first = _by_method(tasks), summary.iloc[0]
    headings = {
        "all": f"All {counted(len(tasks), 'task')}",
        "shared": counted(first.shared_tasks, "shared task"),
        "difference": difference_heading(first.against),
        "scored": "Tasks scored",
        "over_budget": "Tasks over budget",
    }
    gaps = summary["gaps"].any()
    shown = {
        "shared": 0 < first.shared_tasks < len(tasks),
        "difference": summary["difference"].notna().any(),
        "scored": gaps,
    }
    headings = {column: heading for column, heading in headings.items() if shown.get(column, True)}
    rows = [_summary_row(scores, methods[str(scores.policy)]) for scores in summary.itertuples()]
    remarks = {
        "A method has a mean over all tasks only if it has scores on each": gaps,
        "The shared tasks, on which all with any scores have them, are "
        + "; ".join(_shared_titles(tasks)): shown["shared"],
        "A difference is over the tasks on which both have scores": gaps and shown["difference"],
    }
    fewest = [
        min(scored, key=lambda line: line.scores.seeds)
        for lines in methods.values()
        if (scored := [line for line in lines if line.scored])
    ]
    notes = [remark for remark in remarks if remarks[remark]] + seed_remarks(fewest) + _reasons(tasks)
    columns = list(headings)
    parts = [columns[:2], columns[2:]] if shown["shared"] else [columns]
    return Table("Summary", "Mean normalised regret across tasks", headings, parts, rows, notes)


def _summary_row(scores: Any, lines: list[Line]) -> Row:
    cells = {
        "all": interval_cell(scores, "all", normalised),
        "shared": interval_cell(scores, "shared", normalised),
        "difference": interval_cell(scores, "difference", signed(normalised)),
        "scored": Cell(f"{len(lines) - scores.gaps}/{len(lines)}"),
        "over_budget": Cell(str(scores.over_budget) if scores.gaps < len(lines) else MISSING),
    }
    flags = list(dict.fromkeys(flag for line in lines for flag in line.flags))
    return Row("", lines[0].name, flags, cells, any(line.in_trouble for line in lines))


def _by_method(tasks: list[Standings]) -> dict[str, list[Line]]:
    methods: dict[str, list[Line]] = {}
    for line in (line for standings in tasks for line in standings.lines):
        methods.setdefault(line.method, []).append(line)
    return methods


def _shared_titles(tasks: list[Standings]) -> list[str]:
    scored = {line.method for standings in tasks for line in standings.scored}
    return [standings.title for standings in tasks if len(standings.scored) == len(scored)]


def _reasons(tasks: list[Standings]) -> list[str]:
    """Why methods are not applicable, each reason once."""
    titles: dict[tuple[str, str], list[str]] = {}
    for standings in tasks:
        for line in standings.lines:
            if line.scores.status == NOT_APPLICABLE:
                titles.setdefault((line.name, line.remark), []).append(standings.title)
    return [f"{name} on {'; '.join(where)}: {remark}" for (name, remark), where in titles.items()]
