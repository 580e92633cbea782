"""CSV files that hold a grid, or one reading a row."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .cells import Row, Rows, Sheet, read_sheet
from .numerals import is_number, is_text
from .options import Floats, Options, choose, mark_missing
from .points import grid_points
from .shrinking import fit_grid, target_shape

UNIT = r"([\s_(\[].*)?"  # as in "x (m)" and "lat_deg"
LONGITUDE = re.compile(rf"(lon|long|lng|longitude){UNIT}", re.IGNORECASE)
AXIS_NAMES = {
    "x": re.compile(rf"(utm_?)?(x|east|easting){UNIT}|{LONGITUDE.pattern}", re.IGNORECASE),
    "y": re.compile(rf"(utm_?)?(y|north|northing|lat|latitude){UNIT}", re.IGNORECASE),
}
SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


def read_table(path: Path, options: Options) -> Floats:
    """The field in a delimited text file."""
    sheet = read_sheet(path)
    header, body = _header_and_body(sheet.rows)
    if (options.layout or _layout(header, body, options)) == "points":
        return _read_points(sheet, header, body, options)
    if (options.value, options.x, options.y) != (None, None, None):
        raise ValueError("value=, x= and y= name columns of points, and do not apply to a grid")
    return _read_grid(sheet, header, body, options)


def _header_and_body(rows: Rows) -> tuple[Row, Rows]:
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
        if all(_axis_columns(row, axis) for axis in "xy") and sum(map(bool, row)) >= 3:
            return row
    for row in above:
        if max(2, sum(map(bool, first)) - 1) <= sum(map(bool, row)) <= len(first):
            lacks_corner = len(row) == len(first) - 1 and first[-1] and len(_stems(row)) == 1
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


def _stems(names: Iterable[str]) -> set[str]:
    """Column names without their digits: a grid's, such as V1, V2 and V3, share one stem."""
    return {re.sub(r"\d+", "", name) for name in names if name}


def _axis_columns(header: Row, axis: str) -> list[int]:
    """The columns whose name says that they hold `axis`; y_1 beside y_2 is a grid's label instead."""
    return [
        at for at, name in enumerate(header) if AXIS_NAMES[axis].fullmatch(name) and not name[-1].isdigit()
    ]


def _layout(header: Row, body: Rows, options: Options) -> str:
    names = [name for name in header if name]
    lettered = names[:3] == ["A", "B", "C"]
    if (options.value, options.x, options.y) != (None, None, None):
        return "points"
    if not lettered and all(_axis_columns(header, axis) for axis in "xy"):
        return "points"
    numbered = lettered or len(_stems(names[1:])) <= 1
    width = len({at for row in list(body.values())[:100] for at, cell in enumerate(row) if cell})
    if width == 3 or (width > 3 and not numbered):
        raise ValueError(
            f'its {width} columns could be a grid or x, y, value rows; pass layout="grid" or layout="points"'
        )
    return "grid"


def _read_points(sheet: Sheet, header: Row, body: Rows, options: Options) -> Floats:
    body = {line: row for line, row in body.items() if any(row) and row != header}
    used = sorted({at for row in body.values() for at, cell in enumerate(row) if cell})
    if header and used[-1] >= len(header):
        line = next(line for line, row in body.items() if any(row[len(header) :]))
        raise ValueError(f"line {line} has more cells than the header, which has {len(header)}")
    if not header:
        _require_equal_rows(body, used[-1] + 1)
    names = header or ("",) * (used[-1] + 1)
    columns = [at for at, name in enumerate(names) if name or (not header and at in used)]
    if len(columns) < 3:
        raise ValueError(f"points need three columns, x, y and a value, and it has {len(columns)}")
    x, y, value = _point_columns(names, columns, body, options)
    numbers = sheet.numbers(body, [x, y, value], options.decimal)
    unplaced = ~np.isfinite(numbers[:, :2]).all(axis=1)
    if unplaced.any():
        raise ValueError(f"line {list(body)[unplaced.argmax()]} lacks its x or y")
    east, north, values = numbers[:, 0], numbers[:, 1], mark_missing(numbers[:, 2], options.nodata)
    if np.isnan(values).all():
        raise ValueError("its value column has no data")
    if LONGITUDE.fullmatch(names[x]) and np.abs(north).max() <= 90:
        east = min(east, east % 360, key=np.ptp)  # a survey may cross the date line
        east = east * np.cos(np.radians(north.mean()))  # degrees of longitude are the shorter ones
    return grid_points(east, north, values, options)


def _point_columns(names: Row, columns: list[int], body: Rows, options: Options) -> tuple[int, int, int]:
    """Which of `columns` hold x, y and the value: as asked, by their names, or else in that order."""
    found = {}
    for role, wanted in ("x", options.x), ("y", options.y), ("value", options.value):
        if wanted is not None:
            found[role] = choose(names, wanted, "column", role)
    for axis in "xy":
        matches = [at for at in _axis_columns(names, axis) if at not in found.values()]
        if axis not in found and len(matches) == 1:
            found[axis] = matches[0]
    rest = [at for at in columns if at not in found.values()]
    if "x" not in found and "y" not in found and (len(columns) == 3 or not any(names)):
        found["x"], found["y"], *rest = rest
    if "x" not in found or "y" not in found:
        raise ValueError(f"pass x= and y= to say which of its columns {list(names[:20])} hold east and north")
    if "value" not in found:
        rest = [
            at for at in rest if any(is_number(row[at]) for row in body.values() if at < len(row))
        ] or rest
        labels = [names[at] or str(at + 1) for at in rest]
        found["value"] = rest[choose(labels, None, "value column")]
    if len(set(found.values())) < 3:
        raise ValueError("x, y and value must be three different columns")
    return found["x"], found["y"], found["value"]


def _read_grid(sheet: Sheet, header: Row, body: Rows, options: Options) -> Floats:
    for line, row in body.items():
        if not any(row):  # dropping it could take a wall away, and keeping it could add one
            raise ValueError(
                f"line {line} is a row of empty cells inside the grid; "
                "delete it, or write nan in its cells if it is missing data"
            )
    used = sorted({at for row in (header, *body.values()) for at, cell in enumerate(row) if cell})
    _require_equal_rows(body, used[-1] + 1)
    columns = list(range(used[0], used[-1] + 1))
    first, *others = body.values()
    row_labels = [row[columns[0]] for row in body.values()]
    if first[: len(columns)] == ("", *_counting(len(columns) - 1)) and row_labels[1:] == _counting(
        len(others)
    ):
        body, columns = dict(list(body.items())[1:]), columns[1:]  # as pandas writes a frame
    elif all(map(is_text, row_labels)) or (any(header) and _labels_rows(header, columns[0])):
        columns = columns[1:]
    shape = len(body), len(columns)
    target_shape(shape, options)  # refuse before converting
    values = mark_missing(sheet.numbers(body, columns, options.decimal), options.nodata)
    if options.layout is None and not header and _begins_with_labels(values):
        raise ValueError(
            f"line {next(iter(body))} looks like column numbers or coordinates; "
            'delete the labels, or pass layout="grid" if they are readings'
        )
    return fit_grid(lambda rows, columns: values[rows, columns], shape, options)


def _require_equal_rows(body: Rows, width: int) -> None:
    for line, row in body.items():
        if len(row) < width:
            raise ValueError(f"line {line} has {len(row)} cells, and other lines have {width}")


def _counting(count: int) -> list[str]:
    return [str(number) for number in range(count)]


def _labels_rows(header: Row, column: int) -> bool:
    """Whether a grid's first column is set apart from numbered ones, as in `,V1,V2` and `row,c1,c2`."""
    first, *others = header[column:] or ("",)
    return not first or (len(others) > 1 and len(_stems(others)) == 1 and _stems([first]) != _stems(others))


def _begins_with_labels(values: Floats) -> bool:
    """Whether the first row counts its columns, or is an axis beside an empty corner, unlike the second."""
    if len(values) < 2 or values.shape[1] < 4:
        return False
    first, second = np.diff(values[:2, 1:])
    even = first[0] != 0 and np.allclose(first, first[0], rtol=0.05, atol=0)
    counts = values[0, 0] in (0, 1) and np.all(np.diff(values[0]) == 1)
    return bool((counts or (even and np.isnan(values[0, 0]))) and not np.allclose(second, second[0]))
