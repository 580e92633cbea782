"""The numbers that a table's cells spell, whatever their decimal and thousands marks.

The cells are joined into one text, so that each question is one search and not one for every cell.
"""

import re
from collections.abc import Callable

import numpy as np

from .survey import Floats

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "-", "--", "inf", "+inf", "-inf"}
    | {"infinity", "+infinity", "-infinity"}
)
_NUMBER = re.compile(r"[-+−]?[.,]?\d+([.,'\u00a0\u202f]\d{3})*([.,]\d+|\.)?([eE][-+]?\d+)?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+"  # thousands, set apart by one of the given marks
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_EDGE = "\0"  # stands before and after each cell; no text file holds it


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, whatever its decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_text(cell: str) -> bool:
    """Whether a cell is neither a number nor a sign of missing data."""
    return not is_number(cell) and not is_missing(cell)


def spell(cell: object, decimal: str | None) -> str:
    """A workbook's or DataFrame's cell as text, in which a number keeps its value whatever stands near it."""
    if isinstance(cell, bool | np.bool_):
        return str(int(cell))
    text = str(cell).strip()
    if not isinstance(cell, float):
        return text
    if text[-4:-3] == "." and "e" not in text:
        text += "0"  # three decimal places could be taken for thousands
    return text.removesuffix(".0").replace(".", decimal or ".")


def parse_numbers(
    cells: list[str], width: int, delimiter: str, decimal: str | None, place_of: Callable[[int], str]
) -> Floats:
    """Cells in reading order as rows of `width` numbers, NaN where data is missing."""
    text = _EDGE.join(["", *("nan" if is_missing(cell) else cell for cell in cells), ""])
    text = text.replace("−", "-")

    def quote(index: int) -> str:
        return f"{cells[index][:40]!r} on {place_of(index // width)}"

    decimal = decimal or _decimal_mark(text)
    if decimal is None and (unclear := _first_unclear(text, width, delimiter)) is not None:
        raise ValueError(
            f'{quote(unclear)} may have a decimal mark or a thousands mark; pass decimal="." or decimal=","'
        )
    decimal = decimal or ("," if "," in text else ".")
    marks, fraction = ("." if decimal == "," else ",") + "' \u00a0\u202f", rf"[{decimal}]\d*"
    plain = rf"[-+]?(?:\d+(?:{fraction})?|[{decimal}]\d+){_EXPONENT}"
    valid = rf"{plain}|nan|{_GROUPED.format(marks)}(?:{fraction})?"
    if (wrong := _first(text, rf"(?!(?:{valid}){_EDGE}|\Z)")) is not None:
        raise ValueError(f"{quote(wrong)} is not a number with decimal mark {decimal!r}")
    text = text.translate(str.maketrans(decimal, ".", marks))
    return np.array(text.split(_EDGE)[1:-1], np.float64).reshape(-1, width)


def _first(text: str, pattern: str) -> int | None:
    """The index of the first cell that begins with `pattern`."""
    match = re.search(_EDGE + pattern, text)
    return None if match is None else text.count(_EDGE, 0, match.start())


def _decimal_mark(text: str) -> str | None:
    """The mark that some cell can only be using for decimals, if there is one."""
    for mark in filter(text.__contains__, ".,"):
        ends_in_fraction = rf"[^{mark}{_EDGE}]*[{mark}]\d*{_EXPONENT}{_EDGE}"
        if _first(text, f"(?!{_GROUPED.format(mark)}{_EDGE}){ends_in_fraction}") is not None:
            return mark
    return None


def _first_unclear(text: str, width: int, delimiter: str) -> int | None:
    """Of cells like 1,234 and 1.234, the first whose mark is not the delimiter's usual decimal mark."""
    mark = "." if delimiter == ";" else ","
    if mark not in text:
        return None
    cells = text.split(_EDGE)[1:-1]
    marked = np.reshape([mark in cell for cell in cells], (-1, width))
    if mark == "." and "," not in text:
        # Thousands marks would leave small numbers bare, and three decimal places would not.
        marked &= (~marked & np.reshape([cell != "nan" for cell in cells], (-1, width))).any(axis=0)
    return int(marked.argmax()) if marked.any() else None
