"""Where a sheet keeps the names that were sought."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hybridfit._data._cells import Cells, are_filled, is_number, is_word, readings, text_of
from hybridfit._data._clocks import Clock, kind_of, unit_named
from hybridfit._data._headers import DATE, GROUP, RUN, TIME, Finder, Header
from hybridfit._data._sheets import Sheet
from hybridfit._data._text import Text


@dataclass
class Layout:
    """In a long table, each variable counts as a further column."""

    sheet: Sheet
    header: Header
    found: dict[str, int]
    width: int
    """The number of columns that the sheet itself has headers for."""
    long: list[int] = field(default_factory=list)
    """A long table's columns of names and of values."""

    @classmethod
    def of(cls, sheet: Sheet, finder: Finder) -> "Layout":
        header = finder.header(sheet)
        if isinstance(sheet, Text) and _has_row_names(sheet, header, finder.locate(sheet, header)):
            header = Header.of(sheet, ["", *header.titles], header.start)
            header.margin = 1
        width, long = len(header.titles), finder.long_columns(header)
        if long:
            names = dict.fromkeys(map(text_of, pd.unique(sheet.column(header.start, long[0]))))
            header.append(["", *(name for name in names if name and name not in header.titles)])
        return cls(sheet, header, finder.locate(sheet, header), width, long)

    @property
    def headers(self) -> list[str]:
        return self.header.titles

    @property
    def values(self) -> dict[str, int]:
        found = {name: column for name, column in self.found.items() if not name.startswith(GROUP)}
        return {name: column for name, column in found.items() if name not in (RUN, TIME, DATE)}

    @property
    def groups(self) -> dict[str, int]:
        """The columns of labels."""
        return {name.removeprefix(GROUP): c for name, c in self.found.items() if name.startswith(GROUP)}

    @property
    def unread(self) -> dict[str, int]:
        """The headers that no name was found under."""
        used = {*self.found.values(), *self.long}
        return {title: column for column, title in enumerate(self.headers) if title and column not in used}

    @property
    def time_unit(self) -> str | None:
        """The unit that the time's header names, or the cell below it."""
        column = self.found[TIME]
        last_word = re.findall(r"[^\W\d_]+", self.headers[column])[-1:]
        return next(filter(None, map(unit_named, [self.header.below[column], *last_word])), None)

    def captions(self, finder: Finder) -> dict[str, str]:
        """What must be the same in all files: a column's unit, or the group that "#2" has picked."""
        captions = {}
        has_units = any(map(unit_named, self.header.below))
        for name, column in self.values.items():
            below = self.header.below[column]
            if finder.is_numbered(name) and self.header.above[column]:
                captions[name] = self.header.above[column]
            elif is_word(below) and (has_units or re.search(r"[/\[(]", below)):
                captions[name] = below.strip("[]()")
        return captions

    def cells(self, column: int) -> Cells:
        """All of a column below the header, as it was written."""
        if column < self.width:
            return self.sheet.column(self.header.start, column)
        return self.spread(self.cells(self.long[0]), self.cells(self.long[1]), [column])[column]

    def has_numbers(self, column: int) -> bool:
        cells = self.cells(column)
        return any(map(is_number, cells[are_filled(cells)]))

    def spread(self, names: Cells, values: Cells, columns: list[int]) -> dict[int, Cells]:
        """Gives each variable of a long table the values of its own rows."""
        codes, distinct = pd.factorize(names, use_na_sentinel=False)
        titles = np.array([text_of(name) for name in distinct])
        return {c: np.where((titles == self.headers[c])[codes], values, np.nan) for c in columns}


def _has_row_names(sheet: Text, header: Header, found: dict[str, int]) -> bool:
    """R names or numbers its rows in a first column, for which it writes no header."""
    rows = [row for row in sheet.head[header.start :] if row]
    if len(rows) < 2 or TIME not in found or any(len(row) != len(header.titles) + 1 for row in rows):
        return False
    if not any(row[-1] for row in rows) or len({row[0] for row in rows}) < len(rows):
        return False
    # Rows with one cell too many at their end look much the same, so there has to be a further sign.
    line = sheet.lines[header.start]
    is_quoted_number = re.match(r'"\d+"', line) and line.count('"') < 2 * len(rows[0])
    repeats_runs = RUN in found and found[RUN] == 0 and len({row[1] for row in rows}) < len(rows)
    is_start = [0 in readings(c) or kind_of(c) in (Clock.HOURS, Clock.STAMP) for c in rows[0][found[TIME] :]]
    return bool(is_quoted_number) or repeats_runs or is_start[:2] == [False, True]
