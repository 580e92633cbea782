"""Tables in Markdown."""

import re

import pandas as pd

from .across import overview
from .standings import BRACKETS, standings_of
from .table import Cell, Table


def markdown_table(table: Table) -> str:
    return _paragraphs(
        f"## {_escaped(table.title)}", f"{table.caption}. {BRACKETS}", _grid(table), notes=table.notes
    )


def overview_table(board: pd.DataFrame) -> str:
    """A leaderboard as one Markdown table of normalised regret: a row a method and a column a task."""
    table = overview(list(standings_of(board)))
    return _paragraphs(_grid(table), f"{table.caption}.", notes=table.notes)


def _paragraphs(*paragraphs: str, notes: list[str]) -> str:
    return "\n\n".join([*paragraphs, *map(_escaped, notes)]) + "\n"


def _grid(table: Table) -> str:
    rows = [
        ["#", "Policy", *map(_escaped, table.headings.values())],
        ["--:", ":--", *["--:"] * len(table.headings)],
        *(
            [row.rank, _escaped(row.label), *(_cell(row.cells[name]) for name in table.headings)]
            for row in table.rows
        ),
    ]
    return "\n".join(f"| {' | '.join(row if table.ranked else row[1:])} |" for row in rows)


def _cell(cell: Cell) -> str:
    return str(cell._replace(value=f"**{cell.value}**") if cell.best else cell)


def _escaped(text: str) -> str:
    """Escape inline markup anywhere, and what would open a list or an indented block at the start."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&#$@]|:(?=\S)|^[-+]", r"\\\g<0>", text.strip())
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)
