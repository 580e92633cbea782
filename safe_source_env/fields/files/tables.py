"""Tables that hold a grid, or one reading a row."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from .cells import Row, Rows, Sheet, read_sheet
from .columns import axis_columns, is_longitude, is_numbered, point_columns, stems, unit_columns
from .layers import read_stack
from .layouts import MAX_POINT_COLUMNS, could_be_points, unclear_layout
from .numerals import is_missing, is_number, is_text
from .options import Options
from .points import read_points
from .shrinking import target_shape
from .survey import Floats, Survey

SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


def read_text(path: Path, options: Options) -> Survey:
    """The field in a delimited text file."""
    options.forbid("sheet", kind="a text file")
    sheet = read_sheet(path)
    header, body = header_and_body(sheet.rows)
    named_for_points = path.suffix.lower() == ".xyz" and 3 <= _width(body) <= MAX_POINT_COLUMNS
    if named_for_points and options.layout is None and _layout(header, body, options) == "grid":
        raise unclear_layout(_width(body))
    return read_table(sheet, header, body, _with_declared_marker(sheet, options))


def _with_declared_marker(sheet: Sheet, options: Options) -> Options:
    """A grid that a GIS exported as text names its marker in the lines above it."""
    for line, row in islice(sheet.rows.items(), 10):
        name, *rest = " ".join(row).split() or [""]
        if name.lower() == "nodata_value" and rest:
            marker = sheet.numbers({line: tuple(rest)}, [0], options.decimal).item()
            return replace(options, nodata=[*options.markers, marker])
    return options


def read_table(sheet: Sheet, header: Row, body: Rows, options: Options) -> Survey:
    """The field in the rows `body` of a sheet, whose columns are named by `header` unless it is empty."""
    options.forbid("level", kind="a table")
    if _layout(header, body, options) == "points":
        return _read_points(sheet, header, body, options)
    options.forbid("value", kind="a table that holds a grid")
    return _read_grid(sheet, header, body, options)


def holds_data(rows: Rows) -> bool:
    return any(_is_data(row) and any(map(is_number, row)) and not _is_note(row) for row in rows.values())


def header_and_body(rows: Rows) -> tuple[Row, Rows]:
    """The column names (empty if there are none) and the data, without titles, notes and empty margins."""
    kept = [line for line, row in rows.items() if not _is_note(row)]
    start = next((line for line in kept if _is_data(rows[line])), None)
    if start is None:
        raise ValueError("it holds no rows of two or more numbers")
    header = _header([row for line, row in rows.items() if line < start], rows[start])
    body = {line: rows[line] for line in kept if line >= start}
    if header and set(rows[start]) <= {"", "-"}:  # a row of units, for columns that have none
        del body[start]
    while body and not any(body[next(reversed(body))]):
        body.popitem()
    if not body:
        raise ValueError("it holds a header and no data")
    return header, body


def _header(above: list[Row], first: Row) -> Row:
    """Of the rows `above` the data's `first`, the last that names x and y, or else the last that fits it."""
    above = [row[1:] if row[0] == "#" else (row[0].lstrip("# "), *row[1:]) for row in reversed(above)]
    for row in above:
        if all(axis_columns(row, axis) for axis in "xy") and sum(map(bool, row)) >= 3:
            return row
    for row in above:
        if max(2, sum(map(bool, first)) - 1) <= sum(map(bool, row)) <= len(first):
            lacks_corner = len(row) == len(first) - 1 and first[-1] and len(stems(row)) == 1
            return ("", *row) if lacks_corner else row  # R leaves the column of row names out
    return ()


def _is_note(row: Row) -> bool:
    """Whether a row is a comment, a spreadsheet's totals, or a lone remark such as a title."""
    first = row[0]
    if first.partition(" ")[0] == "#" or first.lower().rstrip(":") in SUMMARIES:
        return True
    return (not any(row[1:]) or (first.startswith("#") and not _is_data(row))) and is_text(first)


def _is_data(row: Row) -> bool:
    """Whether a row is readings, even with a typing error or columns of text, and not a title or header."""
    numbers, texts = sum(map(is_number, row)), sum(map(is_text, row))
    if not texts:
        return len(row) > 1 and any(row)
    return numbers >= 2 or (is_number(row[0]) and texts == 1)


def _layout(header: Row, body: Rows, options: Options) -> str:
    """What the options or the column names say. A grid's numbers may still raise a doubt."""
    if options.layout is not None:
        return options.layout
    names = [name for name in header if name]
    if (options.value, options.x, options.y) != (None, None, None):
        return "points"
    if names[:3] != ["A", "B", "C"] and all(axis_columns(header, axis) for axis in "xy"):
        return "points"
    width = _width(body)
    if width >= 3 and not (is_numbered(names) or (width > 3 and is_numbered(names[1:]))):
        raise unclear_layout(width)
    if width == 3 and len(body) >= 3:
        raise unclear_layout(width)
    return "grid"


def _width(body: Rows) -> int:
    return len({at for row in islice(body.values(), 100) for at, cell in enumerate(row) if cell})


def _read_points(sheet: Sheet, header: Row, body: Rows, options: Options) -> Survey:
    body = {line: row for line, row in body.items() if not all(map(is_missing, row)) and row != header}
    used = sorted({at for row in body.values() for at, cell in enumerate(row) if cell})
    if not used:
        raise ValueError("it holds no points")
    if header and used[-1] >= len(header):
        line = next(line for line, row in body.items() if any(row[len(header) :]))
        raise ValueError(f"{sheet.place(line)} has more cells than the header, which has {len(header)}")
    if not header:
        _require_equal_rows(sheet, body, used[-1] + 1)
    names = header or ("",) * (used[-1] + 1)
    columns = [at for at, name in enumerate(names) if name] if header else used

    def holds_numbers(column: int) -> bool:
        return any(is_number(row[column]) for row in body.values() if column < len(row))

    x, y, value = point_columns(names, columns, options, holds_numbers)
    for column in unit_columns(names, value):
        _require_one_unit(sheet, body, column)
    east, north, stored = sheet.numbers(body, [x, y, value], options.decimal).T
    return read_points(east, north, stored, options, place=sheet.places(body), degrees=is_longitude(names[x]))


def _require_one_unit(sheet: Sheet, body: Rows, column: int) -> None:
    units = {line: row[column] for line, row in body.items() if column < len(row) and is_text(row[column])}
    first = next(iter(units.values()), "")
    for line, unit in units.items():
        if unit.casefold() != first.casefold():
            raise ValueError(
                f"its readings are in several units: {first!r}, then {unit!r} on {sheet.place(line)}; "
                "keep one unit's rows, for example in a DataFrame, and load those"
            )


def _read_grid(sheet: Sheet, header: Row, body: Rows, options: Options) -> Survey:
    for line, row in body.items():
        if not any(row):  # dropping it could take a wall away, and keeping it could add one
            raise ValueError(
                f"{sheet.place(line)} is a row of empty cells inside the grid; "
                "delete it, or write nan in its cells if it is missing data"
            )
    used = sorted({at for row in (header, *body.values()) for at, cell in enumerate(row) if cell})
    _require_equal_rows(sheet, body, used[-1] + 1)
    columns = list(range(used[0], used[-1] + 1))
    first, *others = body.values()
    row_labels = [row[columns[0]] for row in body.values()]
    if first[: len(columns)] == ("", *_counting(len(columns) - 1)) and row_labels[1:] == _counting(
        len(others)
    ):
        body, columns = dict(list(body.items())[1:]), columns[1:]  # as pandas writes a frame
    elif all(map(is_text, row_labels)) or (any(header) and _labels_rows(header, columns[0])):
        labels, *columns = columns
        if header and options.layout is None:
            _require_north_first(sheet, header, body, labels, options)
    if len(columns) > MAX_POINT_COLUMNS:
        target_shape((len(body), len(columns)), options)  # refuse before converting
    values = sheet.numbers(body, columns, options.decimal)
    if options.layout is None and could_be_points(values):
        raise unclear_layout(len(columns))
    if options.layout is None and not header and _begins_with_labels(values):
        raise ValueError(
            f"{sheet.place(next(iter(body)))} looks like column numbers or coordinates; "
            'delete the labels, or pass layout="grid" if they are readings'
        )
    return read_stack(values[None], options)


def _require_north_first(sheet: Sheet, header: Row, body: Rows, labels: int, options: Options) -> None:
    """A grid's row labels, where their name makes them coordinates, must not say that it lies another way."""
    misturned = labels in axis_columns(header, "x")
    if labels in axis_columns(header, "y"):
        north = sheet.numbers(body, [labels], options.decimal).ravel()
        misturned = north[0] < north[-1]
    if misturned:
        raise ValueError(
            f"its row labels {header[labels]!r} say that the first row is not northmost; "
            'put the north row first, or pass layout="grid" to read it as it stands'
        )


def _require_equal_rows(sheet: Sheet, body: Rows, width: int) -> None:
    for line, row in body.items():
        if len(row) < width:
            raise ValueError(f"{sheet.place(line)} has {len(row)} cells, and others have {width}")


def _counting(count: int) -> list[str]:
    return [str(number) for number in range(count)]


def _labels_rows(header: Row, column: int) -> bool:
    """Whether a grid's first column is set apart from numbered ones, as in `,V1,V2` and `row,c1,c2`."""
    first, *others = header[column:] or ("",)
    return not first or (len(others) > 1 and len(stems(others)) == 1 and stems([first]) != stems(others))


def _begins_with_labels(values: Floats) -> bool:
    """Whether the first row counts its columns, or is an axis beside an empty corner, unlike the second."""
    if len(values) < 2 or values.shape[1] < 4:
        return False
    first, second = np.diff(values[:2, 1:])
    even = first[0] != 0 and np.allclose(first, first[0], rtol=0.05, atol=0)
    counts = values[0, 0] in (0, 1) and np.all(np.diff(values[0]) == 1)
    return bool((counts or (even and np.isnan(values[0, 0]))) and not np.allclose(second, second[0]))
