"""Workbooks to sheets.

Calamine is fast. But it fills the rectangle around all cells, sees no formulas, and gives one date for the
days 59 and 60. The few workbooks for which that matters are read by openpyxl.
"""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, time, timedelta
from typing import Any
from zipfile import ZipFile

import numpy as np

from hybridfit._data._cells import UNCLEAR_HOURS, Cells, text_of
from hybridfit._data._sheets import HEAD_ROWS, Sheet

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DAY_0, _DAY_0_ON_A_MAC = datetime(1899, 12, 30), datetime(1904, 1, 1)
_LONGEST = timedelta(days=1000)
"""A date so soon after day 0 is a duration, in a format such as h:mm."""
_NO_VALUE = re.compile(rb"f(?:>(?<=[/:]f>)|(?<=[<:]f) [^<>]*/>)\s*(?:</|<(?:\w+:)?v ?(?:/>|></))")
_ZERO_VALUE = re.compile(rb"</f><v>0</v>")
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')


class Worksheet(Sheet):
    """Rows may differ in length, so that a cell far from the others costs nothing."""

    def __init__(self, label: str, name: str, rows: Sequence[Sequence[object]], hidden: bool) -> None:
        self.label, self.name, self.hidden, self.rows = f"{label} sheet '{name}'", text_of(name), hidden, rows
        self.head = [[text_of(cell) for cell in row] for row in rows[:HEAD_ROWS]]

    def body(self, start: int, columns: set[int], verbatim: set[int], mark: str) -> dict[int, Cells]:
        rows = self.rows[start:]
        return {c: np.fromiter((row[c] if c < len(row) else "" for row in rows), object) for c in columns}


def worksheets(content: bytes, label: str) -> list[Sheet]:
    parts = _xml_parts(content)
    uncalculated = bool(_NEVER_CALCULATED.search(parts.get("xl/workbook.xml", b"")))
    if not any(
        _is_sparse(xml) or _NO_VALUE.search(xml) or (uncalculated and _ZERO_VALUE.search(xml))
        for xml in parts.values()
    ):
        sheets = list(_read_quickly(content, label))
        if not (parts and any(UNCLEAR_HOURS in row for sheet in sheets for row in sheet.rows)):
            return [*sheets]
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        return list(_read_carefully(content, label, uncalculated))


def _xml_parts(content: bytes) -> dict[str, bytes]:
    """Empty for other formats than .xlsx."""
    if not content.startswith(SIGNATURES[0]):
        return {}
    with ZipFile(io.BytesIO(content)) as archive:
        names = filter(re.compile(r"xl/(workbook|worksheets/[^/]+)\.xml").fullmatch, archive.namelist())
        return {name: archive.read(name) for name in names}


def _is_sparse(xml: bytes) -> bool:
    """Whether the rectangle around the cells has far more places than the sheet has cells."""
    last_row = re.compile(rb'row r="(\d+)').match(xml, max(xml.rfind(b'row r="'), 0))
    letters = max(_FAR_COLUMN.findall(xml), key=lambda each: (len(each), each), default=b"Z")
    width = sum(26**place * (letter - ord("@")) for place, letter in enumerate(reversed(letters)))
    return last_row is not None and int(last_row[1]) * width > max(len(xml), 1_000_000)


def _read_quickly(content: bytes, label: str) -> Iterator[Worksheet]:
    from python_calamine import CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

    def plain(cell: object) -> object:
        if isinstance(cell, CellError):
            return cell.value
        return _hours_or_date(cell) if isinstance(cell, date) else cell

    with load_workbook(io.BytesIO(content)) as book:
        for sheet in book.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                page = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                rows = [
                    [cell if type(cell) in (float, str) else plain(cell) for cell in row]
                    for row in page.to_python(skip_empty_area=False, preserve_errors=True)
                ]
                yield Worksheet(label, sheet.name, rows, sheet.visible != SheetVisibleEnum.Visible)


def _hours_or_date(cell: date) -> object:
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if moment.date() == date(1900, 2, 28):
        return UNCLEAR_HOURS
    # Spreadsheets count a 29 February 1900, which never was.
    day_0 = _DAY_0_ON_A_MAC if moment.year >= 1904 else _DAY_0 + timedelta(moment < datetime(1900, 3, 1))
    return moment - day_0 if moment - day_0 < _LONGEST else cell


def _read_carefully(content: bytes, label: str, uncalculated: bool) -> Iterator[Worksheet]:
    from openpyxl import load_workbook

    with (
        closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as saved,
        closing(load_workbook(io.BytesIO(content), read_only=True)) as written,
    ):
        day_0, saved.epoch = saved.epoch, _DAY_0_ON_A_MAC  # the calendar without a false leap day
        for page, formulas in zip(saved.worksheets, written.worksheets, strict=True):
            rows = _saved_rows(page, formulas, day_0, uncalculated)
            yield Worksheet(label, page.title, rows, page.sheet_state != "visible")


def _saved_rows(page: Any, formulas: Any, day_0: datetime, uncalculated: bool) -> list[Sequence[object]]:
    """A formula without a saved value comes as its text."""

    def plain(value: object) -> object:
        if not isinstance(value, datetime):
            return "" if value is None else value
        return serial if (serial := value - _DAY_0_ON_A_MAC) < _LONGEST else day_0 + serial

    page.reset_dimensions()
    formulas.reset_dimensions()
    rows: list[Any] = []
    zeros, calculated = [], set()
    for cells, sources in zip(page.rows, formulas.rows, strict=True):
        rows.append([plain(cell.value) for cell in cells] or ())
        for column, (cell, source) in enumerate(zip(cells, sources, strict=True)):
            if source.data_type == "f":
                formula = getattr(source.value, "text", source.value) or "="
                if cell.value is None and cell.data_type != "str":
                    rows[-1][column] = formula
                elif uncalculated and cell.value in (0, time()):
                    zeros.append((rows[-1], column, formula))
                else:
                    calculated.add(column)
    # XlsxWriter saves 0 for each formula, unless it is given the values.
    for row, column, formula in zeros:
        if column not in calculated:
            row[column] = formula
    return rows
