"""A table as plain text, which every output format sets in its own way."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Cell(NamedTuple):
    value: str
    interval: str = ""
    marks: str = ""
    best: bool = False
    in_trouble: bool = False

    def __str__(self) -> str:
        return f"{self.value}{self.marks} {self.interval}".rstrip()


class Flag(NamedTuple):
    """Something that a reader must know about a method's scores."""

    mark: str
    meaning: str


BREAKS_BUDGET = Flag("‡", "breaks the δ budget")
TRAINED_ON_MAP = Flag("†", "trained on this map")
ORACLE = Flag("¶", "sees the true field: a yardstick, not a rival")
UNFINISHED = Flag("§", "unfinished")


def key_to(flags: Iterable[Flag]) -> list[str]:
    return [" ".join(flag) for flag in sorted(set(flags))]


@dataclass(frozen=True)
class Row:
    """One method."""

    rank: str  # empty in a table without ranks
    name: str
    flags: list[Flag]
    cells: dict[str, Cell]  # by column
    in_trouble: bool

    @property
    def marks(self) -> str:
        return "".join(flag.mark for flag in self.flags)

    @property
    def label(self) -> str:
        return f"{self.name} {self.marks}".rstrip()


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    headings: dict[str, str]  # by column
    parts: list[list[str]]  # the columns, in groups that each fit the width of a page
    rows: list[Row]
    remarks: list[str]

    @property
    def ranked(self) -> bool:
        return any(row.rank for row in self.rows)

    @property
    def with_interval(self) -> list[str]:
        return [column for column in self.headings if any(row.cells[column].interval for row in self.rows)]

    @property
    def notes(self) -> list[str]:
        """The key to the marks beside the names, then the remarks."""
        return key_to(flag for row in self.rows for flag in row.flags) + self.remarks
