"""One task's leaderboard, worded and rounded once for every output format."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..manifest import Task
from ..statistics import CERTIFIED_ORACLE, NOT_APPLICABLE, SAFESEARCH
from .table import BREAKS_BUDGET, ORACLE, TRAINED_ON_MAP, UNFINISHED, Cell, Row, Table

MISSING = "–"
BRACKETS = "Brackets hold 95% intervals."
_HEADINGS = {
    "regret": "Mean regret",
    "normalized_regret": "Normalised",
    "difference": "Difference",
    "excess": "Excess",
    "worst_tenth": "Worst tenth",
    "violations": "Violations",
    "violation_share": "Episodes with any",
    "stranded_share": "Episodes stranded",
    "sources_found": "Sources found",
}
_REGRET_COLUMNS = ("regret", "normalized_regret", "difference", "excess")
_GLOSSES = {
    "excess": f"Excess is regret less that of {CERTIFIED_ORACLE} on the same levels",
    "stranded_share": "An agent is stranded when it has no certified move",
}
_LONGEST_ERROR = 300


@dataclass(frozen=True)
class Line(Row):
    """One method on one task."""

    remark: str  # why it has no scores, or how far it has got
    scores: Any  # the leaderboard's row, by attribute

    @property
    def method(self) -> str:
        return str(self.scores.policy)

    @property
    def scored(self) -> bool:
        return not math.isnan(self.scores.regret)


@dataclass(frozen=True)
class Standings:
    """Every method on one task, best first."""

    task: Task
    lines: list[Line]

    @property
    def title(self) -> str:
        return printable(self.task.title)

    @property
    def scored(self) -> list[Line]:
        return [line for line in self.lines if line.scored]

    @property
    def table(self) -> Table:
        columns = self._columns()
        headings = _HEADINGS | {"difference": difference_heading(self.lines[0].scores.against)}
        return Table(
            self.title,
            self._caption(),
            {column: headings[column] for column in columns},
            in_parts(columns),
            list(self.lines),
            [_GLOSSES[column] for column in columns if column in _GLOSSES] + self._remarks(),
        )

    def _caption(self) -> str:
        counts = {line.scores.episodes for line in self.lines if line.scores.status != NOT_APPLICABLE}
        episodes = max((line.scores.episodes for line in self.scored), default=max(counts, default=0))
        qualifier = "Up to " if len(counts) > 1 else ""
        return f"{qualifier}{counted(episodes, 'episode')} per policy, δ = {self.task.delta:g}"

    def _columns(self) -> list[str]:
        """All but a difference that no method has, and stranding if there was none."""
        shown = {
            column: any(line.cells[column].value != MISSING for line in self.lines)
            for column in ("difference", "excess")
        }
        shown["stranded_share"] = any(line.scores.stranded_share > 0 for line in self.lines)
        return [column for column in _HEADINGS if shown.get(column, True)]

    def _remarks(self) -> list[str]:
        remarks = seed_remarks(self.lines) + [
            f"{line.name}: {line.remark}" for line in self.lines if line.remark
        ]
        versions = sorted({version for line in self.lines for version in line.scores.package_versions})
        if len(versions) > 1:
            remarks.append(f"Run with safe-source-env {' and '.join(versions)}, which play the same episodes")
        return remarks


def standings_of(board: pd.DataFrame) -> Iterator[Standings]:
    for _, entries in board.groupby(["scenario", "settings"], sort=False):
        lines = [_line(scores) for scores in entries.itertuples()]
        first = lines[0].scores
        yield Standings(Task(first.scenario, first.settings, first.delta), lines)


def in_parts(columns: list[str]) -> list[list[str]]:
    """Those about regret, which are wide, at most three together; then the others."""
    regret = [column for column in columns if column in _REGRET_COLUMNS]
    return [*([regret] if len(regret) <= 3 else [regret[:2], regret[2:]]), columns[len(regret) :]]


def difference_heading(against: str) -> str:
    return f"Difference from {'SafeSearch' if against == SAFESEARCH else printable(against)}"


def seed_remarks(lines: list[Line]) -> list[str]:
    """Which of these lines stand for several training seeds, and for how many."""
    names: dict[int, list[str]] = {}
    for line in lines:
        if line.scored and len(line.scores.policies) > 1:
            names.setdefault(line.scores.seeds, []).append(line.name)
    return [
        f"Over {counted(seeds, 'training seed')} as well as levels: {'; '.join(names[seeds])}"
        for seeds in sorted(names)
    ]


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out so that no format acts on them."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda match: ascii(match[0])[1:-1], text)


def number(value: float) -> str:
    """Whole from 100 up, else three significant digits: a user's field may be in any units."""
    if value == 0:
        return "0"
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:#.3g}"


def percent(share: float) -> str:
    """Only none reads as 0% and only all as 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    digits = max(1, -math.floor(math.log10(100 * min(share, 1 - share))))
    return f"{share:.{digits}%}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def normalised(value: float) -> str:
    return f"{value:.3f}"


def signed(show: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: ("+" if value > 0 else "") + show(value)


def interval_cell(scores: Any, column: str, show: Callable[[float], str]) -> Cell:
    value, low, high = (getattr(scores, column + end) for end in ("", "_low", "_high"))
    interval = "" if math.isnan(low) else f"[{show(low)}, {show(high)}]"
    return Cell(MISSING if math.isnan(value) else show(value), interval)


def _line(scores: Any) -> Line:
    applies = {
        ORACLE: scores.oracle,
        TRAINED_ON_MAP: scores.trained_on_map,
        BREAKS_BUDGET: scores.breaks_budget,
        UNFINISHED: scores.status == "unfinished",
    }
    flags = [flag for flag in applies if applies[flag]]
    if math.isnan(scores.regret):
        rank, cells = MISSING, dict.fromkeys(_HEADINGS, Cell(MISSING)) | {"regret": Cell(scores.status)}
    else:
        rank, cells = MISSING if scores.oracle else str(scores.rank), _cells(scores)
    in_trouble = bool(scores.breaks_budget or scores.failures)
    return Line(rank, printable(scores.policy), flags, cells, in_trouble, _remark(scores), scores)


def _remark(scores: Any) -> str:
    error = printable(scores.error[:_LONGEST_ERROR]) + ("..." if len(scores.error) > _LONGEST_ERROR else "")
    return {
        "failed": f"failed in {scores.failures:,} of {scores.episodes:,} episodes, first with {error}",
        "unfinished": f"episodes run so far: {scores.episodes:,}"
        + (f", by {scores.seeds} of its {len(scores.policies)} seeds" if len(scores.policies) > 1 else ""),
        NOT_APPLICABLE: f"{NOT_APPLICABLE}: {error}",
    }.get(scores.status, "")


def _cells(scores: Any) -> dict[str, Cell]:
    return {
        "regret": interval_cell(scores, "regret", number),
        "normalized_regret": interval_cell(scores, "normalized_regret", normalised),
        "difference": interval_cell(scores, "difference", signed(number)),
        "excess": interval_cell(scores, "excess", signed(number)),
        "worst_tenth": Cell(number(scores.worst_tenth)),
        "violations": Cell(number(scores.violations)),
        "violation_share": interval_cell(scores, "violation_share", percent),
        "stranded_share": interval_cell(scores, "stranded_share", percent),
        "sources_found": Cell(f"{scores.sources_found:.2f}/{scores.sources:.4g}"),
    }
