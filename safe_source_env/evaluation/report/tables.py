"""Standings as Markdown, LaTeX and terminal tables, each with its own way to keep names as text."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from .standings import HEADINGS, Line, Standings, standings_of

_BRACKETS = "Brackets hold 95% intervals."
_TERMINAL_HEADINGS = {
    "regret": "Mean regret\n[95% interval]",
    "normalized_regret": "Norm.\nregret",
    "excess": "Excess\n[95% interval]",
    "violations": "Viola-\ntions",
    "violation_share": "Episodes\nwith any",
    "stranded_share": "Episodes\nstranded",
    "sources_found": "Sources\nfound",
}
_MOST_TERMINAL_COLUMNS = 5
_REGRET_COLUMNS = ("regret", "normalized_regret", "difference", "excess")
_GREEK = "αβγδεζηθικλμνξπρστυφχψω"
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*'`"}
    | {letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$" for letter in _GREEK}
    | {
        "λ": r"$\lambda$",  # Unicode spells it "lamda"
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "-": "-{}",
        "–": "--",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        "§": r"\S{}",
        "¶": r"\P{}",
    }
)


def terminal_tables(board: pd.DataFrame) -> list[Table]:
    """A leaderboard for 80 columns or more. Only names wrap; nothing is cut off.

    A task has one table, or two if it has more columns than usual.
    """
    tables = []
    for standings in standings_of(board):
        columns = [column for column in _TERMINAL_HEADINGS if column in standings.columns]
        groups = _in_two_parts(columns) if len(columns) > _MOST_TERMINAL_COLUMNS else [columns]
        parts = [_terminal_table(standings, group) for group in groups]
        parts[0].title = Text.assemble((standings.title, "bold"), f"  {standings.summary}")
        parts[-1].caption = Text("\n".join(standings.notes))
        tables += parts
    return tables


def _terminal_table(standings: Standings, columns: list[str]) -> Table:
    table = Table(
        title_justify="left", caption_justify="left", box=box.SIMPLE_HEAD, show_edge=False, padding=0
    )
    table.add_column("#", justify="right", no_wrap=True)
    table.add_column("Policy", overflow="fold")
    for column in columns:
        table.add_column(Text(_TERMINAL_HEADINGS[column]), justify="right", no_wrap=True)
    for line in standings.lines:
        figures = [
            str(line.cells[column]) if column in _REGRET_COLUMNS else line.cells[column].value
            for column in columns
        ]
        table.add_row(*map(Text, [line.rank, line.label, *figures]), style="red" if line.in_trouble else None)
    return table


def _in_two_parts(columns: list[str]) -> list[list[str]]:
    """Those about regret, then the others."""
    regret = [column for column in columns if column in _REGRET_COLUMNS]
    return [regret, [column for column in columns if column not in regret]]


def markdown_table(standings: Standings) -> str:
    columns = standings.columns
    rows = [
        ["#", "Policy", *(HEADINGS[column] for column in columns)],
        ["--:", ":--", *["--:"] * len(columns)],
    ]
    rows += [
        [line.rank, _markdown(line.label), *(str(line.cells[column]) for column in columns)]
        for line in standings.lines
    ]
    paragraphs = [
        f"## {_markdown(standings.title)}",
        f"{standings.summary}. {_BRACKETS}",
        _markdown_rows(rows),
        *map(_markdown, standings.notes),
    ]
    return "\n\n".join(paragraphs) + "\n"


def overview_table(board: pd.DataFrame) -> str:
    """A leaderboard as one Markdown table of normalised regret: a row a policy and a column a task.

    Policies that are in trouble on fewer tasks come first, then those with less regret. Oracles come last.
    """
    tasks = list(standings_of(board))
    by_policy: dict[str, list[Line]] = {}
    for line in (line for standings in tasks for line in standings.lines):
        by_policy.setdefault(line.name, []).append(line)

    def order(name: str) -> tuple[bool, int, float]:
        lines = by_policy[name]
        regret = sum(line.scores.normalized_regret if line.scored else 1 for line in lines)
        return lines[0].scores.oracle, sum(line.in_trouble for line in lines), regret

    def cell(line: Line) -> str:
        return ("**{}**{}" if line.rank == "1" and not line.in_trouble else "{}{}").format(
            line.overview, line.marks
        )

    rows = [["Policy", *(_markdown(standings.title) for standings in tasks)], [":--", *["--:"] * len(tasks)]]
    rows += [[_markdown(name), *map(cell, by_policy[name])] for name in sorted(by_policy, key=order)]
    flags = sorted({flag for lines in by_policy.values() for line in lines for flag in line.flags})
    key = ["Normalised regret; the first in each ranking is bold", *map(" ".join, flags)]
    return f"{_markdown_rows(rows)}\n\n{'. '.join(key)}.\n"


def _markdown_rows(rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _markdown(text: str) -> str:
    """Escape inline markup anywhere, and what would open a list or an indented block at the start."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&#$@]|:(?=\S)|^[-+]", r"\\\g<0>", text.strip())
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def latex_table(standings: Standings) -> str:
    """A float to `\\input`, in two parts so that it fits a page's width. It needs booktabs and graphicx."""
    regret, others = _in_two_parts(standings.columns)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}[htbp]",
        r"\centering\scriptsize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_latex(f'{standings.title}. {standings.summary}. {_BRACKETS}')}}}\smallskip",
        *_latex_tabular(standings, regret),
        *_latex_tabular(standings, others),
        *(rf"{_latex(note)}\par" for note in standings.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_tabular(standings: Standings, columns: list[str]) -> list[str]:
    def row(rank: str, name: str, cells: Iterable[object]) -> str:
        figures = [_latex(str(cell)).replace("-{}", "$-$") for cell in cells]
        return " & ".join([_latex(rank), _latex(name), *figures]) + r" \\"

    return [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{rl{'r' * len(columns)}}}",
        r"\toprule",
        row("#", "Policy", (HEADINGS[column] for column in columns)),
        r"\midrule",
        *(row(line.rank, line.label, (line.cells[column] for column in columns)) for line in standings.lines),
        r"\bottomrule",
        r"\end{tabular}}\par\medskip",
    ]


def _latex(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)
