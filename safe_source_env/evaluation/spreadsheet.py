"""`episodes.csv`: a copy of a folder's rows. It is never read back, so editing it alters no result."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from ..support.storage import replacing

CSV = "episodes.csv"

# What a spreadsheet or pandas may take for a formula, number, date, truth value or missing value.
_NOT_PLAIN_TEXT = re.compile(
    r"[\W\d]|(na|n/a|nan|null|none|true|false|inf|infinity)\s*$"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d+$",
    re.IGNORECASE,
)

Records = Iterable[Sequence[Any]]


class Spreadsheet:
    """Trouble with the file, such as Excel holding it open, is noted and never raised."""

    def __init__(self, folder: Path, columns: Iterable[str]) -> None:
        self.path, self._columns = folder / CSV, list(columns)
        self.trouble: OSError | None = None  # why it is out of date

    def rewrite(self, records: Records) -> None:
        self.trouble = None
        try:
            with replacing(self.path, "utf-8-sig") as file:  # spreadsheets need the mark to read UTF-8
                csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerow(self._columns)
                self._write(file, records)
        except OSError as error:
            self.trouble = error

    def append(self, records: Records) -> None:
        if not self.trouble:
            try:
                with self.path.open("a", encoding="utf-8", newline="") as file:
                    self._write(file, records)
            except OSError as error:
                self.trouble = error

    def _write(self, file: IO[str], records: Records) -> None:
        rows = (map(_cell, self._columns, record) for record in records)
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)


def _cell(column: str, value: Any) -> Any:
    """Text that could pass for something else gains an apostrophe; removing one leading ' restores any."""
    if (
        column == "seed"
    ):  # a spreadsheet keeps 15 digits of a number; this is text to it, and a number to `int`
        return f"{value:_}"
    return f"'{value}" if isinstance(value, str) and _NOT_PLAIN_TEXT.match(value) else value
