"""DataFrames and Excel workbooks, which are read by the same rules as text tables."""

import re
import warnings
import zipfile
from pathlib import Path

import pandas as pd

from ...support.memory import require_memory
from .cells import Rows, Sheet, require_small
from .columns import axis_columns
from .damage import blaming_the_file
from .numerals import spell
from .options import Options, choose
from .survey import Survey
from .tables import header_and_body, holds_data, read_table

BYTES_PER_CELL = 200  # as text, with the copies that parsing makes
NAMELESS = re.compile(r"Unnamed: \d+")  # what pandas calls a column whose header was empty


def read_frame(frame: pd.DataFrame, options: Options) -> Survey:
    """The field in a DataFrame. Its index and column labels count only where they are named as x or y."""
    options.forbid("sheet", kind="a DataFrame")
    if frame.empty:
        raise ValueError("it is empty")
    require_memory(frame.size * BYTES_PER_CELL, f"its {frame.size:,} cells")

    def is_axis(name: object) -> bool:
        asked = name is not None and name in (options.x, options.y)
        return asked or any(axis_columns([str(name)], axis) for axis in "xy")

    if is_axis(frame.columns.name) and is_axis(frame.index.name):  # a pivot table
        frame = frame.melt(ignore_index=False)
    labels = frame.index
    if any(is_axis(name) and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header = tuple("" if NAMELESS.fullmatch(name) else name for name in (str(name).strip() for name in frame))
    body = _spelled(frame, options)
    return read_table(Sheet(body, place=lambda row: f"row {labels[row - 1]}"), header, body, options)


def read_workbook(path: Path, options: Options) -> Survey:
    """The field in a workbook's only sheet of numbers, or in the one that `options.sheet` names."""
    with blaming_the_file("an Excel workbook"), zipfile.ZipFile(path) as archive:
        unpacked_size = sum(member.file_size for member in archive.infolist())
    require_small(unpacked_size)
    with blaming_the_file("an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and charts
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
        )
    tables = {name: _spelled(cells, options) for name, cells in sheets.items()}
    names = list(tables)
    if options.sheet is None:
        names = [name for name in names if holds_data(tables[name])] or names
    sheet = Sheet(tables[names[choose(names, options.sheet, "sheet", "sheet")]], place="row {}".format)
    return read_table(sheet, *header_and_body(sheet.rows), options)


def _spelled(frame: pd.DataFrame, options: Options) -> Rows:
    cells = frame.astype(object).to_numpy(na_value="nan")
    return {row: tuple(spell(cell, options.decimal) for cell in line) for row, line in enumerate(cells, 1)}
