"""Delimited text to a grid of cells."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from hybridfit._data._cells import MISSING, Cells, is_number
from hybridfit._data._sheets import HEAD_ROWS, Head, Sheet
from hybridfit._errors import DataError

_ROWS_AT_ONCE = 20_000
"""A word among numbers leaves only its own block of rows as text."""
_EARLY_NUMBER = re.compile(r"\W*(\w+\W+)?\d")
# Before 3.1, pandas drops the last digits of long numbers unless it is asked not to.
_EXACT: dict[str, Any] = (
    {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
)
_MISSING_SPELLINGS = sorted({spell(text) for text in MISSING for spell in (str, str.upper)} | {"NaN"})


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
        self.lines = lines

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
        records = self._records(self.lines, self.separator)
        for _ in islice(records, start):
            pass
        offset = sum(len(line.encode()) for line in self.lines[: records.line_num])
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
