"""The cells of a table, and how a text file is split into them."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .numerals import is_number, parse_numbers
from .survey import Floats

MAX_BYTES = 128 * 2**20
DELIMITERS = ";\t| ,"  # in order of preference: a comma may be a decimal mark

Row = tuple[str, ...]
Rows = dict[int, Row]  # by line number


@dataclass(frozen=True)
class Sheet:
    """A table's rows, without blank lines."""

    rows: Rows
    delimiter: str = ","
    place: Callable[[int], str] = "line {}".format  # what a message calls a row

    def numbers(self, rows: Rows, columns: list[int], decimal: str | None) -> Floats:
        """The numbers in `columns` of `rows`, NaN where a cell is empty or says that data is missing."""
        cells = [row[at] if at < len(row) else "" for row in rows.values() for at in columns]
        return parse_numbers(cells, len(columns), self.delimiter, decimal, self.places(rows))

    def places(self, rows: Rows) -> Callable[[int], str]:
        """What a message calls the first, second and later of `rows`."""
        return lambda at: self.place(list(rows)[at])


def require_small(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"it is over the limit of {MAX_BYTES >> 20} MiB for tables; save it as .npy or GeoTIFF"
        )


def read_sheet(path: Path) -> Sheet:
    """Split a file at the delimiter that sets the most numbers apart."""
    require_small(path.stat().st_size)
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError("it is not UTF-8 text; save it as CSV in UTF-8")
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip(" \x1a")}
    sample = {number: lines[number][:2000] for number in list(lines)[:: len(lines) // 100 + 1]}

    def numbers_set_apart(delimiter: str) -> int:
        cells = [cell for row in _split(sample, delimiter).values() for cell in row]
        return sum(map(is_number, cells)) - cells.count(",")  # spaces around commas are only padding

    try:
        delimiter = max(DELIMITERS, key=numbers_set_apart)
        rows = _split(lines, delimiter)
    except csv.Error as error:
        raise ValueError(f"it has an unclosed quote or is not a table ({error})") from error
    return Sheet(rows, delimiter)


def _split(lines: dict[int, str], delimiter: str) -> Rows:
    numbers = list(lines)
    reader = csv.reader(
        (line.strip(" ") for line in lines.values()), delimiter=delimiter, skipinitialspace=True
    )
    rows = {}
    for row in reader:  # a quoted cell may span lines
        rows[numbers[reader.line_num - 1]] = tuple(map(str.strip, row))
    return rows
