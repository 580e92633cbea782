"""The leaderboard as plain text, worded and rounded once for every output format."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from ..manifest import Task
from ..statistics import CERTIFIED_ORACLE, REFERENCES, leaderboard
from ..store import ResultsFolder

HEADINGS = {
    "regret": "Mean regret",
    "normalized_regret": "Normalised",
    "difference": "Difference from SafeSearch",
    "excess": "Excess",
    "worst_tenth": "Worst tenth",
    "violations": "Violations",
    "violation_share": "Episodes with any",
    "stranded_share": "Episodes stranded",
    "sources_found": "Sources found",
}
WITH_INTERVAL = ("regret", "difference", "excess", "violation_share", "stranded_share")
_GLOSSES = {
    "excess": f"Excess is regret less that of {CERTIFIED_ORACLE} on the same levels",
    "stranded_share": "An agent is stranded when it has no certified move",
}
MISSING = "–"
_LONGEST_ERROR = 300


class Cell(NamedTuple):
    value: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.value} {self.interval}".rstrip()


class Flag(NamedTuple):
    """Something that a reader must know about a policy's scores."""

    mark: str
    meaning: str


BREAKS_BUDGET = Flag("‡", "breaks the δ budget")
TRAINED_ON_MAP = Flag("†", "trained on this map")
ORACLE = Flag("¶", "sees the true field: a yardstick, not a rival")
UNFINISHED = Flag("§", "unfinished")


@dataclass(frozen=True)
class Line:
    """One policy on one task."""

    rank: str
    policy: str
    flags: list[Flag]
    cells: dict[str, Cell]  # by the keys of HEADINGS
    remark: str  # why it failed, or how far it has got
    scores: Any  # the leaderboard's row, by attribute

    @property
    def scored(self) -> bool:
        return not math.isnan(self.scores.regret)

    @property
    def in_trouble(self) -> bool:
        return bool(self.scores.breaks_budget or self.scores.failures)

    @property
    def name(self) -> str:
        return printable(self.policy)

    @property
    def marks(self) -> str:
        return "".join(flag.mark for flag in self.flags)

    @property
    def overview(self) -> str:
        return self.cells["normalized_regret" if self.scored else "regret"].value

    @property
    def label(self) -> str:
        return f"{self.name} {self.marks}".rstrip()


@dataclass(frozen=True)
class Standings:
    """Every policy on one task, best first."""

    task: Task
    lines: list[Line]

    @property
    def title(self) -> str:
        return printable(self.task.title)

    @property
    def summary(self) -> str:
        episodes = max(line.scores.episodes for line in self.lines)
        qualifier = "" if all(line.scores.episodes == episodes for line in self.lines) else "Up to "
        plural = "" if episodes == 1 else "s"
        return f"{qualifier}{episodes:,} episode{plural} per policy, δ = {self.task.delta:g}"

    @property
    def columns(self) -> list[str]:
        """The keys of HEADINGS, less a difference that no policy has, and stranding if there was none."""
        shown = {
            column: any(line.cells[column].value != MISSING for line in self.lines) for column in REFERENCES
        }
        shown["stranded_share"] = any(line.scores.stranded_share > 0 for line in self.lines)
        return [column for column in HEADINGS if shown.get(column, True)]

    @property
    def remarks(self) -> list[str]:
        remarks = [f"{line.name}: {line.remark}" for line in self.lines if line.remark]
        versions = sorted({version for line in self.lines for version in line.scores.package_versions})
        if len(versions) > 1:
            remarks.append(f"Run with safe-source-env {' and '.join(versions)}, which play the same episodes")
        return remarks

    @property
    def notes(self) -> list[str]:
        """The key to the marks and rarer columns in use, then the remarks."""
        flags = sorted({flag for line in self.lines for flag in line.flags})
        glosses = [_GLOSSES[column] for column in self.columns if column in _GLOSSES]
        return [f"{flag.mark} {flag.meaning}" for flag in flags] + glosses + self.remarks


def read_leaderboard(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """The leaderboard of a results folder, as `statistics.leaderboard` describes it."""
    results = ResultsFolder(folder)
    manifest = results.manifest
    return leaderboard(
        results.rows(),
        {(task.scenario, task.settings): task.delta for task in manifest.tasks},
        policies=manifest.policies,
        episodes=manifest.episodes,
        trained_on_map=manifest.trained_on_map,
        oracles=manifest.oracles,
    )


def standings_of(board: pd.DataFrame) -> Iterator[Standings]:
    for _, entries in board.groupby(["scenario", "settings"], sort=False):
        lines = [_line(scores) for scores in entries.itertuples()]
        first = lines[0].scores
        yield Standings(Task(first.scenario, first.settings, first.delta), lines)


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


def _line(scores: Any) -> Line:
    applies = {
        ORACLE: scores.oracle,
        TRAINED_ON_MAP: scores.trained_on_map,
        BREAKS_BUDGET: scores.breaks_budget,
        UNFINISHED: scores.status == "unfinished",
    }
    flags = [flag for flag in applies if applies[flag]]
    if math.isnan(scores.regret):
        cells = dict.fromkeys(HEADINGS, Cell(MISSING)) | {"regret": Cell(scores.status)}
        return Line(MISSING, scores.policy, flags, cells, _remark(scores), scores)
    rank = MISSING if scores.oracle else str(scores.rank)
    return Line(rank, scores.policy, flags, _cells(scores), _remark(scores), scores)


def _remark(scores: Any) -> str:
    if scores.status == "failed":
        error = scores.error[:_LONGEST_ERROR] + ("..." if len(scores.error) > _LONGEST_ERROR else "")
        return f"failed in {scores.failures:,} of {scores.episodes:,} episodes, first with {printable(error)}"
    return f"episodes run so far: {scores.episodes:,}" if scores.status == "unfinished" else ""


def _cells(scores: Any) -> dict[str, Cell]:
    def signed(value: float) -> str:
        return ("+" if value > 0 else "") + number(value)

    cells = {
        "normalized_regret": Cell(f"{scores.normalized_regret:.3f}"),
        "worst_tenth": Cell(number(scores.worst_tenth)),
        "violations": Cell(number(scores.violations)),
        "sources_found": Cell(f"{scores.sources_found:.2f}/{scores.sources:.4g}"),
    }
    for column in WITH_INTERVAL:
        show = signed if column in REFERENCES else percent if column.endswith("_share") else number
        value, low, high = (getattr(scores, column + end) for end in ("", "_low", "_high"))
        interval = "" if math.isnan(low) else f"[{show(low)}, {show(high)}]"
        cells[column] = Cell(MISSING if math.isnan(value) else show(value), interval)
    return cells
