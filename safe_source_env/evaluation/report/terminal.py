"""Tables for a terminal of 80 columns or more. Only names wrap; nothing is cut off."""

import pandas as pd
import rich.table
from rich import box
from rich.text import Text

from ..statistics import SAFESEARCH
from .across import summary_table
from .standings import Standings, in_parts, standings_of
from .table import Table

_HEADINGS = {
    "regret": "Mean regret\n[95% interval]",
    "normalized_regret": "Norm.\nregret",
    "difference": "Difference\n[95% interval]",
    "excess": "Excess\n[95% interval]",
    "violations": "Viola-\ntions",
    "violation_share": "Episodes\nwith any",
    "stranded_share": "Episodes\nstranded",
    "sources_found": "Sources\nfound",
    "scored": "Tasks\nscored",
    "over_budget": "Over\nbudget",
}
_MOST_COLUMNS = 5
_VALUE_ALONE = ("normalized_regret", "violation_share", "stranded_share")


def terminal_tables(board: pd.DataFrame, summary: pd.DataFrame | None = None) -> list[rich.table.Table]:
    """A table for each task, in parts if it has more columns than usual. Then the summary of several."""
    tasks = list(standings_of(board))
    tables = [part for standings in tasks for part in _task_tables(standings)]
    if summary is not None and len(tasks) > 1:
        table = summary_table(summary, tasks)
        tables += _set(table, table.parts)
    return tables


def _task_tables(standings: Standings) -> list[rich.table.Table]:
    """The difference takes room, so it is shown only if the user chose whom from."""
    table, chosen = standings.table, standings.lines[0].scores.against.lower() != SAFESEARCH
    columns = [
        column for column in table.headings if column in _HEADINGS and (chosen or column != "difference")
    ]
    return _set(table, [columns] if len(columns) <= _MOST_COLUMNS else in_parts(columns))


def _set(table: Table, parts: list[list[str]]) -> list[rich.table.Table]:
    tables = [_part(table, columns) for columns in parts]
    gloss = [f"{table.headings['difference']}, level by level" for part in parts if "difference" in part]
    tables[0].title = Text.assemble((table.title, "bold"), f"  {table.caption}")
    tables[-1].caption = Text("\n".join([*gloss, *table.notes]))
    return tables


def _part(table: Table, columns: list[str]) -> rich.table.Table:
    part = rich.table.Table(
        title_justify="left", caption_justify="left", box=box.SIMPLE_HEAD, show_edge=False, padding=0
    )
    if table.ranked:
        part.add_column("#", justify="right", no_wrap=True)
    part.add_column("Policy", overflow="fold")
    for column in columns:
        part.add_column(Text(_HEADINGS.get(column, table.headings[column])), justify="right", no_wrap=True)
    for row in table.rows:
        figures = [
            row.cells[column].value if column in _VALUE_ALONE else str(row.cells[column])
            for column in columns
        ]
        texts = [*[row.rank] * table.ranked, row.label, *figures]
        part.add_row(*map(Text, texts), style="red" if row.in_trouble else None)
    return part
