"""One sheet to its data rows: numbers, times and run names, without titles, units and footers."""

import re
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from hybridfit._data._cells import (
    Cells,
    Numbers,
    are_filled,
    fault_of,
    has_number_with,
    marks_among,
    text_of,
)
from hybridfit._data._clocks import (
    MICROSECONDS,
    Clock,
    as_date_numbers,
    clock_of,
    kind_of,
    read_clock,
    unit_named,
)
from hybridfit._data._dataset import Floats, Integers, Log, Mask, Sides
from hybridfit._data._headers import DATE, GROUP, RUN, TIME, Finder
from hybridfit._data._labels import labels_of
from hybridfit._data._layout import Layout
from hybridfit._data._settings import DataSettings, Wanted
from hybridfit._data._sheets import Frame
from hybridfit._data._text import Text
from hybridfit._data._values import Column
from hybridfit._data._widths import check_widths
from hybridfit._data._workbooks import Worksheet
from hybridfit._errors import DataError

_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum(me)?|gesamt|mean|average|avg|mittelwert|moyenne|median|sd|st(d|d? ?dev)"
    r"|min(imum)?|max(imum)?|count)\W*",
    re.IGNORECASE,
).fullmatch


@dataclass
class Rows:
    """The data rows of one sheet."""

    label: str
    numbers: Integers
    columns: dict[str, Floats]
    times: Floats = field(default_factory=lambda: np.empty(0))
    """Plain numbers as they are; other clocks in microseconds."""
    clock: Clock = Clock.NUMBER
    run_names: list[str] = field(default_factory=list)
    run_codes: Integers | None = None
    """For each row, its index in `run_names`."""
    names_filled_in: bool = False
    censored: dict[str, Sides] = field(default_factory=dict)
    groups: dict[str, pd.Categorical] = field(default_factory=dict)
    """The labels under each column that groups runs."""


class Reader:
    """Reads the rows of one sheet. Without a time column, it reads them as a run table."""

    def __init__(
        self, layout: Layout, finder: Finder, settings: DataSettings, wanted: Wanted, log: Log
    ) -> None:
        self._wanted = wanted
        self._layout, self._finder, self._settings, self._log = layout, finder, settings, log
        self._label, self._found = layout.sheet.label, layout.found
        self._start = self._first_data_row()
        self._marks = marks_among(cell for row in layout.sheet.head[self._start :][:20] for cell in row)
        self._cells = self._read_cells()
        if layout.long:
            variables = [column for column in self._found.values() if column > layout.width]
            self._cells |= layout.spread(self._cells[layout.long[0]], self._cells[layout.long[1]], variables)
        count = len(next(iter(self._cells.values())))
        self._numbers = layout.sheet.row_numbers(self._start, count)

    def rows(self) -> Rows:
        time = self._found.get(TIME)
        clock = Clock.NUMBER if time is None else clock_of(self._cells[time])
        numeric = set(self._layout.values.values())
        plain_time = {time} if time is not None and clock is Clock.NUMBER else set()
        parsed = {column: self._column(column) for column in sorted(numeric | plain_time)}
        has_values = np.zeros(len(self._numbers), dtype=bool)
        for column in numeric:
            has_values |= parsed[column].has_content

        if time is None:
            labelled = [are_filled(self._cells[column]) for column in self._layout.groups.values()]
            times, timed = np.zeros(len(has_values)), np.logical_or.reduce([has_values, *labelled])
        elif plain_time:
            # A time of 0 is real, even where 0 stands for a missing measurement.
            times = parsed[time].numbers.read_with(".")
            timed = ~np.isnan(times) & (~self._is_false(times) | (times == 0))
        else:
            times, clock = self._read_clock(time, clock)
            timed = ~np.isnan(times)
        keep = self._data_rows(timed, has_values)
        check_widths(self._layout, self._start, self._cells, keep)

        marks = set().union(*(each.numbers.marks for each in parsed.values()))
        values = {
            column: each.values(keep, self._decimal_mark(column, each.numbers, keep, marks), self._log)
            for column, each in parsed.items()
        }
        rows = Rows(self._label, self._numbers[keep], {}, clock=clock)
        rows.times = values[time] if time is not None and plain_time else times[keep]
        for name, column in self._layout.values.items():
            rows.columns[name] = np.where(self._is_false(values[column]), np.nan, values[column])
            if parsed[column].sides.any():
                rows.censored[name] = parsed[column].sides[keep] * ~np.isnan(rows.columns[name])
        for name, column in self._layout.groups.items():
            rows.groups[name] = labels_of(self._cells[column], keep, partial(self._describe, column))
        if time is not None and keep.any():
            self._check_unit(rows, time, int(keep.argmax()))
            self._refuse_half_stamps(rows, time)
        if RUN in self._found and keep.any():
            self._name_runs(rows, keep)
        return rows

    def _column(self, column: int) -> Column:
        names = [name for name, each in self._found.items() if each == column and not name.startswith(GROUP)]
        is_measured = TIME in self._found and all(name in self._wanted.measured for name in names)
        limit = next((self._wanted.limits[name] for name in names if name in self._wanted.limits), None)
        return Column(self._cells[column], names[0], is_measured, limit, partial(self._describe, column))

    def _describe(self, column: int, row: int) -> str:
        headers = self._layout.headers
        title = f"'{headers[column]}'" if column < len(headers) and headers[column] else column
        cell = text_of(self._cells[column][row])
        content = f"holds '{cell[:60]}'" if cell else "has no value"
        return f"{self._label} row {self._numbers[row]}, column {title} {content}"

    def _first_data_row(self) -> int:
        """Passes over rows of units, which would turn whole columns into text."""
        head, header_end = self._layout.sheet.head, self._layout.header.start
        used = [column for name, column in self._found.items() if name != RUN and not name.startswith(GROUP)]
        time = self._found.get(TIME)

        def filled(row: list[str]) -> int:
            return sum(column < len(row) and kind_of(row[column]) is not None for column in set(used))

        above = [row for row in head[: max(header_end - 1, 0)] if filled(row) == len(set(used)) > 1]
        if len(above) > 1:
            raise DataError(
                f"{self._label} has rows of data above the header in row {header_end}. "
                "Give each table a file or a sheet of its own."
            )
        if any(map(any, head[: max(header_end - 1, 0)])):
            self._log.notes.append(f"{self._label}: the header is row {header_end}; rows above are skipped.")
        start = header_end
        if time is None and not used:  # a run table of labels alone has no units
            return start
        for row in head[header_end:]:
            is_units = time is not None and any(map(unit_named, row[time:][:1]))  # "1" is a unit, too
            has_fault = any(fault_of(cell) for column in used for cell in row[column:][:1])
            if not is_units and (
                filled(row) or has_fault or (RUN in self._found and sum(map(bool, row)) == 1)
            ):
                break
            start += 1
        if any(map(any, head[header_end:start])):
            self._log.notes.append(f"{self._label}: skipped the text below the header, up to row {start}.")
        return start

    def _read_cells(self) -> dict[int, Cells]:
        sheet, width, long = self._layout.sheet, self._layout.width, self._layout.long
        columns = {column for column in (*self._found.values(), *long) if column < width}
        numeric = columns - {
            self._found.get(RUN),
            self._found.get(DATE),
            *long[:1],
            *self._layout.groups.values(),
        }
        if not isinstance(sheet, Frame):
            columns.add(0)
        if not isinstance(sheet, Text):
            return sheet.body(self._start, columns, set(), ".")
        columns |= {width - 1, width} if sheet.separator == " " else {width}
        time, first_row = self._found.get(TIME, width), sheet.head[self._start : self._start + 1]
        if any(kind_of(cell) in (Clock.HOURS, Clock.STAMP) for row in first_row for cell in row[time:][:1]):
            numeric.discard(time)
        # The parser's own numbers are fast, and right if the first rows and all the rest agree on the mark.
        marks = self._marks | set(self._settings.decimal or "")
        marks = marks or ({"."} if sheet.separator != ";" else set())
        if len(marks) == 1 and sheet.separator not in marks:
            cells = sheet.body(self._start, columns, columns - numeric, min(marks))
            # Between spaces, only the text tells a last cell of NaN from a row that is too short.
            may_be_short = sheet.separator == " " and pd.isna(cells[width - 1]).any()
            other = "," if "." in marks else "."
            if not may_be_short and not any(has_number_with(other, cells[column]) for column in numeric):
                return cells
        return sheet.body(self._start, columns, columns, ".")

    def _is_false(self, values: Floats) -> Mask:
        false = np.zeros(len(values), dtype=bool)
        for code in self._settings.false_value:
            false |= np.abs(values - code) <= 1e-7 * abs(code)  # It may have been through float32.
        return false

    def _read_clock(self, column: int, clock: Clock) -> tuple[Floats, Clock]:
        def read(column: int, clock: Clock) -> tuple[Floats, Clock]:
            cells = self._cells[column]
            return read_clock(cells, clock, self._settings.day_first, lambda row: self._describe(column, row))

        times, clock = read(column, clock)
        if clock is not Clock.HOURS or DATE not in self._found:
            return times, clock
        column = self._found[DATE]
        days, clock = read(column, Clock.STAMP)
        if (undated := np.isnan(days) & ~np.isnan(times)).any():
            raise DataError(f"{self._describe(column, int(undated.argmax()))}. Give every row its date.")
        return days - days % MICROSECONDS["d"] + times, clock

    def _data_rows(self, timed: Mask, has_values: Mask) -> Mask:
        """Leaves out blank rows, comments and totals. Other values without a time are a mistake."""
        key = self._found.get(TIME, self._found.get(RUN, 0))
        label_columns = {0, key, self._found.get(RUN, key)} & self._cells.keys()
        labels = [self._cells[column] for column in label_columns if self._cells[column].dtype.kind == "O"]

        def summary_labels(row: int) -> list[Cells]:
            return [cells for cells in labels if _SUMMARY(text_of(cells[row]))]

        keep, totals = timed.copy(), []
        for row in map(int, np.flatnonzero(timed)[:0:-1]):
            # A total has a number for its time, too. A run called "Max" has more rows than one.
            if not any(list(cells).count(cells[row]) == 1 for cells in summary_labels(row)):
                break
            keep[row] = False
            totals.append(row)
        for row in np.flatnonzero(has_values & ~timed).tolist():
            if not summary_labels(row):
                advice = "but the row has numbers. Give it a time, or delete the row."
                raise DataError(f"{self._describe(key, row)}, {fault_of(self._cells[key][row]) or advice}")
            totals.append(row)
        if totals:
            self._log.warnings.append(f"{self._label}: skipped the totals in {self._row_list(totals)}.")

        # Formulas are often filled down further than the data goes.
        comments, last = [], np.flatnonzero(timed).max() if timed.any() else len(timed)
        used = sorted(set(self._found.values()))
        rest = np.flatnonzero(~timed & ~has_values)
        if len(rest):
            rest = rest[np.any([are_filled(self._cells[column][rest]) for column in used], axis=0)]
        for row in rest.tolist():
            texts = {column: text_of(self._cells[column][row]) for column in used}
            names = {column: text for column, text in texts.items() if self._finder.knows(text)}
            headers = self._layout.headers
            if len(names) > 1 and any(t.casefold() != headers[c].casefold() for c, t in names.items()):
                raise DataError(
                    f"{self._label} row {self._numbers[row]} starts another table, with other columns. "
                    "Give each table a file or a sheet of its own."
                )
            if (fault := fault_of(texts.get(key))) and row < last:
                raise DataError(f"{self._describe(key, row)}, {fault}")
            if any(texts.values()):
                comments.append(row)
        if comments:
            self._log.notes.append(f"{self._label}: skipped {self._row_list(comments)}, without numbers.")
        return keep

    def _row_list(self, rows: list[int]) -> str:
        numbers = [str(number) for number in self._numbers[sorted(rows)[:5]]]
        more = f" and {len(rows) - 5} more" if len(rows) > 5 else ""
        return f"row{'s' * (len(rows) > 1)} {', '.join(numbers)}{more}"

    def _decimal_mark(self, column: int, numbers: Numbers, keep: Mask, marks_nearby: set[str]) -> str:
        """The mark with which to read cells like 1.234, judged by the cells that read one way only."""
        doubtful = np.flatnonzero(keep & numbers.ambiguous)
        if not len(doubtful):
            return "."
        separator, stated = self._layout.sheet.separator, self._settings.decimal
        written = {"," if "," in cell else "." for cell in self._cells[column][doubtful]}
        if len(written) == 1 and written == (numbers.marks or marks_nearby):
            return min(written)
        if stated:
            return stated
        # One mistyped cell must not multiply a column by 1000, so all the evidence has to agree.
        marks = marks_nearby | self._marks | ({"."} if separator == "," else set())
        if separator == "," and not marks_nearby and "," in written:
            marks = set()
        if len(marks) == 1 or (not marks and written == {"."} and separator != ";"):
            return min(marks, default=".")
        row = int(doubtful[0])
        raise DataError(
            f"{self._describe(column, row)}, which may be {numbers.point[row]:g} or {numbers.comma[row]:g}. "
            'Name the decimal mark: [data] decimal = "." or ",".'
        )

    def _check_unit(self, rows: Rows, column: int, row: int) -> None:
        unit = self._settings.time_unit
        if rows.clock is not Clock.NUMBER and unit is None:
            raise DataError(
                f"{self._describe(column, row)}. Name the unit of time in your equations, as in "
                '[data] time_unit = "h" (or "s", "min", "d").'
            )
        if rows.clock is not Clock.NUMBER:
            return
        if dates := as_date_numbers(rows.times):
            looks = f"{self._describe(column, row)}, which looks like {dates[0]} number for a date"
            if unit:  # Even in the right unit, `t` would not count from the run's start.
                raise DataError(
                    f"{looks}. Write the column as dates, or remove [data] time_unit if the numbers are in "
                    f"'{unit}' already."
                )
            self._log.notes.append(f"{looks}. It is used as it is, so the unit of time is '{dates[1]}'.")
        if unit and self._layout.time_unit not in (None, unit):
            raise DataError(
                f"{self._label} gives its time in '{self._layout.time_unit}', but [data] time_unit is "
                f"'{unit}', and plain numbers are not converted. Convert them, or correct time_unit."
            )

    def _refuse_half_stamps(self, rows: Rows, column: int) -> None:
        """Where the date and the time of day have a column each, neither is the clock by itself."""
        day, headers = MICROSECONDS["d"], self._layout.headers
        if rows.clock is Clock.HOURS and 0 < rows.times.min() <= rows.times.max() < day:
            lacking = Clock.STAMP
        elif rows.clock is Clock.STAMP and not (rows.times % day).any() and DATE not in self._found:
            lacking = Clock.HOURS
        else:
            return
        others = set(range(self._layout.width)) - set(self._found.values())
        for other, cells in (
            self._layout.sheet.body(self._start, others, others, ".").items() if others else ()
        ):
            if clock_of(cells) is lacking:
                date, time = (other, column) if lacking is Clock.STAMP else (column, other)
                raise DataError(
                    f"{self._label} has the date and the time of day in two columns. Name both: "
                    f'[data] date = "{headers[date]}" and time = "{headers[time]}".'
                )

    def _is_lost(self, run: str) -> bool:
        """Outside a workbook, a name such as "=A1" is only a name."""
        return bool(fault_of(run)) and (run[0] != "=" or isinstance(self._layout.sheet, Worksheet))

    def _name_runs(self, rows: Rows, keep: Mask) -> None:
        column = self._found[RUN]
        codes, cells = pd.factorize(self._cells[column], use_na_sentinel=False)
        merged, names = pd.factorize(np.array([text_of(cell) or None for cell in cells], dtype=object))
        codes = merged[codes]
        for code in (code for code, name in enumerate(names) if self._is_lost(name)):
            for row in np.flatnonzero(keep & (codes == code))[:1].tolist():
                raise DataError(f"{self._describe(column, row)}, {fault_of(names[code])}")
        if (blank := keep & (codes < 0)).any():
            # A name may stand on a row of its own, if the first one does.
            named = (codes >= 0) & (keep | blank[keep.argmax()])
            above = np.maximum.accumulate(np.where(named, np.arange(len(codes)), -1))
            written = codes[named]
            once_each = len(written) == len(set(written))
            below = pd.Series(np.where(named, codes, np.nan)).bfill().to_numpy()
            unclear = blank & ((above < 0) | (not once_each) & (codes[above] != below))
            if unclear.any():
                raise DataError(f"{self._describe(column, int(unclear.argmax()))}. Name the row's run.")
            codes, rows.names_filled_in = codes[above], True
            self._log.notes.append(f"{self._label}: rows without a run name belong to the run above.")
        rows.run_codes, used = pd.factorize(codes[keep])
        rows.run_names = list(names[used])
