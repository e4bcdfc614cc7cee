"""Files and DataFrames to grids of cells, before any cell has a meaning."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hybridfit._errors import DataError, LimitError
from hybridfit._reading._cells import MISSING, Cells, is_number, text_of
from hybridfit._reading._dataset import Integers

MAX_ROWS = 50_000_000
HEAD_ROWS = 500
"""How far down the header is looked for."""
_ROWS_AT_ONCE = 20_000
"""A word among numbers leaves only its own block of rows as text."""

Head = list[list[str]]
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_EARLY_NUMBER = re.compile(r"\W*(\w+\W+)?\d")
# Before 3.1, pandas drops the last digits of long numbers unless it is asked not to.
_EXACT: dict[str, Any] = (
    {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
)
_MISSING_SPELLINGS = sorted({spell(text) for text in MISSING for spell in (str, str.upper)} | {"NaN"})


def check_size(rows: int, label: str) -> None:
    if rows > MAX_ROWS:
        raise LimitError(
            f"The data passes the limit of {MAX_ROWS:,} rows in {label}. Thin out the logged rows."
        )


class Sheet(ABC):
    """One table of a file: `head` has its first rows as text, and `body` reads whole columns."""

    label: str
    head: Head
    name = ""
    hidden = False
    separator = ""

    @abstractmethod
    def body(self, start: int, columns: set[int], verbatim: set[int], mark: str) -> dict[int, Cells]:
        """The columns from row `start` on. Text outside `verbatim` may come as numbers, read with `mark`."""

    def row_numbers(self, start: int, count: int) -> Integers:
        return np.arange(start + 1, start + 1 + count)


class Grid(Sheet):
    """A worksheet, or a MATLAB matrix."""

    def __init__(self, label: str, name: str, cells: Cells, hidden: bool = False) -> None:
        self.label, self.name, self.hidden, self._cells = label, name, hidden, cells
        self.head = [[text_of(cell) for cell in row] for row in cells[:HEAD_ROWS].tolist()]

    def body(self, start: int, columns: set[int], verbatim: set[int], mark: str) -> dict[int, Cells]:
        return {column: self._cells[start:, column] for column in columns}


class Frame(Sheet):
    """A DataFrame. Its index counts as a column if it has a name or holds times."""

    def __init__(self, label: str, frame: pd.DataFrame, name: str = "") -> None:
        check_size(len(frame), label)
        self.label, self.name, self._index = label, name, frame.index
        self._columns: list[pd.Series[Any] | pd.Index[Any]] = [column for _, column in frame.items()]
        headers = [text_of(key[-1] if isinstance(key, tuple) else key) for key in frame.columns]
        for level, title in enumerate(frame.index.names):
            values = frame.index.get_level_values(level)
            is_clock = values.dtype.kind in "mM"
            if (title is not None or is_clock) and text_of(title) not in headers:
                position = 0 if is_clock else len(headers)
                self._columns.insert(position, values)
                headers.insert(position, text_of(title) or "time")
        self.head = [headers]

    def body(self, start: int, columns: set[int], verbatim: set[int], mark: str) -> dict[int, Cells]:
        return {column: np.asarray(self._columns[column]) for column in columns}

    def row_numbers(self, start: int, count: int) -> Integers:
        labelled = self._index.dtype == np.int64 and self._index.is_unique
        return self._index.to_numpy() if labelled else np.arange(count)


class Text(Sheet):
    """Delimited text. The separator is the one with which `rate` finds most names in a row."""

    def __init__(self, label: str, text: bytes, rate: Callable[[Head], int]) -> None:
        self.label = label
        self._bytes = text.replace(b"\0", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = [line.decode() for line in islice(io.BytesIO(self._bytes), HEAD_ROWS)]
        # Lines with an early number are rarely the header, and rating them all would be slow.
        sample = lines[:20] + [line for line in lines[20:] if not _EARLY_NUMBER.match(line)]

        def merit(separator: str) -> tuple[int, bool, int]:
            head = self._split(sample, separator)
            names = rate(head)
            numbers = sum(is_number(cell) for row in head[:20][-2:] for cell in row)
            return names, names > 0 and separator != " ", numbers

        present = [mark for mark in "\t;,|" if any(mark in line for line in lines)]
        self.separator = max([*present, " "], key=merit)
        self.head = self._split(lines, self.separator)
        self._lines = lines

    def _records(self, lines: Sequence[str], separator: str) -> Any:
        if separator == " ":
            lines = [re.sub(r"^[#%] ", "", " ".join(line.split())) + "\n" for line in lines]
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def _split(self, lines: Sequence[str], separator: str) -> Head:
        try:
            return list(self._records(lines, separator))
        except csv.Error as error:
            raise DataError(f"{self.label} is not a table ({error}). Save it as CSV or .xlsx.") from None

    def body(self, start: int, columns: set[int], verbatim: set[int], mark: str) -> dict[int, Cells]:
        """A column past the last header may be asked for, to find overlong rows."""
        records = self._records(self._lines, self.separator)
        for _ in islice(records, start):
            pass
        offset = sum(len(line.encode()) for line in self._lines[: records.line_num])
        # A line of our own fixes the number of columns, however ragged the rows are.
        titles = self.separator.join(map(str, range(max(columns) + 1))).encode()
        try:
            with pd.read_csv(
                io.BytesIO(b"\n".join([titles, memoryview(self._bytes)[offset:]])),
                sep=r"\s+" if self.separator == " " else self.separator,
                usecols=sorted(columns),
                index_col=False,
                dtype={str(column): object for column in verbatim},
                na_values={str(c): [""] if c in verbatim else _MISSING_SPELLINGS for c in columns},
                keep_default_na=False,
                decimal=mark,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=_ROWS_AT_ONCE,
                **_EXACT,
            ) as reader:
                blocks = list(reader)
        except pd.errors.ParserError as error:
            raise DataError(
                f"{self.label} cannot be read ({str(error).strip()}). Look for a quotation mark that is "
                "never closed, or save the table again as CSV."
            ) from None
        if self._bytes.count(b"\n", offset) > sum(map(len, blocks)):
            self._refuse_swallowed_rows(offset, start)
        return {
            column: np.concatenate([np.asarray(block[str(column)]) for block in blocks]) for column in columns
        }

    def _refuse_swallowed_rows(self, offset: int, start: int) -> None:
        """Two stray quotation marks, such as ditto marks, turn the rows between them into one cell."""
        rows = self._split(self._bytes[offset:].decode().splitlines(keepends=True), self.separator)
        for number, row in enumerate(rows, start + 1):
            for line in (line for cell in row for line in cell.split("\n")[1:]):
                inner = line.split(self.separator)
                if len(inner) >= max(len(row) - 1, 2) and any(map(is_number, inner)):
                    raise DataError(
                        f"{self.label} row {number} opens a quotation mark that swallows the rows below "
                        "it. Remove the mark."
                    )


def open_file(path: Path, label: str, encoding: str | None, rate: Callable[[Head], int]) -> list[Sheet]:
    """The tables of a file. Its content decides the format, since instruments call text files .xls."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_ROWS:
                rows = -HEAD_ROWS
                for chunk in iter(partial(file.read, 1 << 22), b""):
                    rows += chunk.count(b"\n")
                    check_size(rows, label)
                file.seek(0)
            content = file.read()
    except OSError as error:
        raise DataError(f"{label} cannot be opened: {error.strerror}.") from None
    if not content or content.isspace():
        raise DataError(f"{label} is empty. Export it again, or leave it out.")
    is_workbook = content.startswith(_WORKBOOK_SIGNATURES)
    if not is_workbook and path.suffix.lower() != ".mat":
        return [Text(label, _decode(content, encoding), rate)]
    try:
        return list((_worksheets if is_workbook else _matlab_tables)(content, label))
    except Exception as error:  # Both libraries raise many types for a damaged file.
        remedy = "as .xlsx, without a password" if is_workbook else "with save(..., '-v7')"
        raise DataError(f"{label} cannot be read ({error}). Save it again {remedy}.") from None


def _decode(content: bytes, encoding: str | None) -> bytes:
    """The text in UTF-8. Statistical detectors misjudge files of numbers, so the order is fixed."""
    if content.isascii():  # Spares most files the import.
        return content
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", encoding or "cp1252", "latin-1"]).unicode_markup
    return (text or "").encode()


def _worksheets(content: bytes, label: str) -> Iterator[Sheet]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    with load_workbook(io.BytesIO(content)) as book:
        for sheet in book.sheets_metadata:
            if sheet.typ == SheetTypeEnum.WorkSheet:
                page = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                cells = np.array(page.to_python(skip_empty_area=False), dtype=object, ndmin=2)
                hidden = sheet.visible != SheetVisibleEnum.Visible
                yield Grid(f"{label} sheet '{sheet.name}'", text_of(sheet.name), cells, hidden)


def _matlab_tables(content: bytes, label: str) -> Iterator[Sheet]:
    from scipy.io import loadmat

    variables = loadmat(io.BytesIO(content), simplify_cells=True)  # type: ignore[arg-type]
    tables = list(_struct_tables({k: v for k, v in variables.items() if not k.startswith("__")}, label, ""))
    if not tables:
        raise ValueError("it has no vectors, matrices or structs; convert a table with table2struct")
    yield from tables


def _struct_tables(fields: dict[str, Any], label: str, name: str) -> Iterator[Sheet]:
    """Vectors of one length make a table, as does a matrix; structs are searched in turn."""

    def titled(part: str) -> str:
        return f"{label} variable '{part}'" if part else label

    arrays = {k: v for k, v in fields.items() if isinstance(v, np.ndarray) and not v.dtype.names and v.size}
    vectors = {key: value for key, value in arrays.items() if value.ndim == 1}
    scalars = {key: value for key, value in fields.items() if np.isscalar(value)}
    for length in dict.fromkeys(len(value) for value in vectors.values() if value.dtype.kind in "fiub"):
        columns = {key: value for key, value in vectors.items() if len(value) == length}
        yield Frame(titled(name), pd.DataFrame(columns | scalars, index=range(1, length + 1)), name)
    for key, value in fields.items():
        inner = f"{name}.{key}" if name else key
        if isinstance(value, dict):
            yield from _struct_tables(value, label, inner)
        elif isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield from _struct_tables({f"{key}({number})": item}, label, name)
        elif key in arrays and value.ndim == 2:
            titles = [v for v in vectors.values() if v.dtype.kind in "OU" and len(v) == value.shape[1]]
            if titles:
                frame = pd.DataFrame(value, columns=titles[0], index=range(1, len(value) + 1))
                yield Frame(titled(inner), frame, inner)
            else:
                yield Grid(titled(inner), inner, value)
