"""Grids of cells, before any cell has a meaning."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from hybridfit._data._cells import Cells, text_of
from hybridfit._data._dataset import Integers
from hybridfit._errors import LimitError

MAX_ROWS = 50_000_000
HEAD_ROWS = 500
"""How far down the header is looked for."""

Head = list[list[str]]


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

    def column(self, start: int, column: int) -> Cells:
        """One column as it was written."""
        return self.body(start, {column}, {column}, ".")[column]

    def row_numbers(self, start: int, count: int) -> Integers:
        return np.arange(start + 1, start + 1 + count)


class Grid(Sheet):
    """A matrix without headers."""

    def __init__(self, label: str, name: str, cells: Cells) -> None:
        self.label, self.name, self._cells = label, name, cells
        self.head = [[text_of(cell) for cell in row] for row in cells[:HEAD_ROWS].tolist()]

    def body(self, start: int, columns: set[int], verbatim: set[int], mark: str) -> dict[int, Cells]:
        return {column: self._cells[start:, column] for column in columns}


class Frame(Sheet):
    """A DataFrame. Its index counts as a column if it has a name or holds times."""

    def __init__(self, label: str, frame: pd.DataFrame, name: str = "") -> None:
        check_size(len(frame), label)
        self.label, self.name, self._index = label, name, frame.index
        self._columns: list[pd.Series[Any] | pd.Index[Any]] = [column for _, column in frame.items()]
        keys: list[Any] = frame.columns.tolist()
        headers = [text_of(key[-1] or key[0] if isinstance(key, tuple) else key) for key in keys]
        self.groups = [text_of(key[-2]) if isinstance(key, tuple) and key[1:] else "" for key in keys]
        for level, title in enumerate(frame.index.names):
            values = frame.index.get_level_values(level)
            is_clock = values.dtype.kind in "mM"
            if (title is not None or is_clock) and text_of(title) not in headers:
                position = 0 if is_clock else len(headers)
                self._columns.insert(position, values)
                headers.insert(position, text_of(title) or "time")
                self.groups.insert(position, "")
        self.head = [headers]

    def body(self, start: int, columns: set[int], verbatim: set[int], mark: str) -> dict[int, Cells]:
        return {column: self._columns[column].to_numpy() for column in columns}

    def row_numbers(self, start: int, count: int) -> Integers:
        labelled = self._index.dtype == np.int64 and self._index.is_unique
        return self._index.to_numpy() if labelled else np.arange(count)
