"""Which row is the header, and which column holds each name."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import accumulate

from hybridfit._data._cells import is_number, is_word, text_of
from hybridfit._data._clocks import kind_of, unit_named
from hybridfit._data._settings import Alternatives, DataSettings
from hybridfit._data._sheets import Frame, Head, Sheet
from hybridfit._errors import DataError, suggestion

# No model name has a space, so these share a dictionary with them.
RUN, TIME, DATE = "[data] run", "[data] time", "[data] date"
GROUP = "per "
"""Stands before the name of a column of labels, which may also be read as numbers."""
_NUMBERED = re.compile(r"(.*\S) ?#([1-9]\d*)")
_ROWS_PAST_HEADER = 30
_BETWEEN_ROWS = " / "


def _title(cell: str) -> str:
    """NumPy and MATLAB put a comment sign before the first header."""
    return re.sub(r"^(# ?|% )(?=\w)", "", text_of(cell))


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def listing(names: Iterable[object], most: int = 12) -> str:
    quoted = [f"'{name}'" for name in names if name != ""]
    return ", ".join(quoted[:most]) + (", ..." if len(quoted) > most else "")


def no_column(options: Alternatives, headers: list[str], taken: Container[str] = ()) -> str:
    """The end of a message about a column that is not there. No header among `taken` is suggested."""
    spare = [header for header in headers if header not in taken]
    sought = " or ".join(map(repr, options))
    first = str(options[0]).casefold()
    with_unit = [header for header in spare if without_unit(header) == first]
    hint = f" Did you mean '{with_unit[0]}'?" if with_unit else suggestion(first, spare)
    return f"no column {sought}.{hint or f' The headers are {listing(headers) or None}.'}"


def without_unit(header: str) -> str:
    return re.sub(r"\s*(\[.*\]|\(.*\))$", "", header).casefold()


@dataclass
class Header:
    """The header row, with the rows of text next to it. The three lists are equally long."""

    titles: list[str]
    start: int
    """The first row below the titles."""
    above: list[str]
    """The group that each column is in."""
    below: list[str]
    """Units, or the second part of each title."""
    margin: int = 0
    """The columns at the left that positions do not count, although they have cells."""

    @classmethod
    def of(cls, sheet: Sheet, titles: list[str], start: int) -> "Header":
        def row(index: int) -> list[str]:
            cells = sheet.head[index] if start and 0 <= index < len(sheet.head) else []
            return [*map(text_of, cells), *[""] * len(titles)][: len(titles)]

        above = sheet.groups if isinstance(sheet, Frame) else list(accumulate(row(start - 2), _or_left))
        if not any(below := row(start)):
            return cls(titles, start, above, below)
        has_units = any(map(unit_named, below)) and all(cell == "1" or not kind_of(cell) for cell in below)
        if not has_units and (any(map(kind_of, below)) or sum(map(is_word, below)) < 2 - ("" in below[:1])):
            below = [""] * len(titles)
        # A title that is merged across columns stands in the first of them.
        merged = zip(titles, accumulate(titles, _or_left), below, strict=True)
        return cls([left if is_word(under) else title for title, left, under in merged], start, above, below)

    def append(self, titles: list[str]) -> None:
        self.titles += titles
        self.above += [""] * len(titles)
        self.below += [""] * len(titles)

    def full_titles(self, column: int) -> list[str]:
        """The names of a column by two rows, as in "Pump / Value"."""
        pairs = (self.titles[column], self.below[column]), (self.above[column], self.titles[column])
        return [_BETWEEN_ROWS.join(pair) for pair in pairs if all(pair)]


def _or_left(left: str, cell: str) -> str:
    return cell or left


class Finder:
    """Looks for names under the headers that the settings give them."""

    def __init__(
        self, settings: DataSettings, names: Iterable[str], groups: Iterable[str] = (), clock: bool = True
    ) -> None:
        self.options = {name: settings.columns.get(name, (name,)) for name in names}
        self.options |= {GROUP + name: settings.columns.get(name, (name,)) for name in groups}
        special = {RUN: settings.run, TIME: settings.time or (0,), DATE: settings.date}
        for key, options in special.items():
            if options and (clock or key == RUN):
                self.options[key] = options
        texts = [text_of(o) for options in self.options.values() for o in options if isinstance(o, str)]
        self._exact = {*texts, *(match[1] for match in map(_NUMBERED.fullmatch, texts) if match)}
        self._known = {part.casefold() for text in self._exact for part in (text, *text.split(_BETWEEN_ROWS))}
        self._long = [text_of(settings.variable).casefold(), text_of(settings.value).casefold()]

    def knows(self, cell: object) -> bool:
        return _title(text_of(cell)).casefold() in self._known

    def rate(self, head: Head) -> int:
        """The most names that one row holds."""
        return self._best_row(head)[0]

    def _best_row(self, head: Head) -> tuple[int, int]:
        best, position = (0, 0), 0
        for index, row in enumerate(head):
            if best[0] > 1 and index > position + _ROWS_PAST_HEADER:
                break
            cells = {text_of(cell).casefold() for cell in row} | {_title(c).casefold() for c in row[:1]}
            if names := len(cells & self._known) + 2 * cells.issuperset(self._long):
                merit = (names, sum(bool(cell) and not is_number(cell) for cell in row))
                if merit > best:
                    best, position = merit, index
        return best[0], position

    def header(self, sheet: Sheet) -> Header:
        """A bare matrix has blank titles."""
        names, row = self._best_row(sheet.head)
        if not names and not isinstance(sheet, Frame):
            filled = [(index, cells) for index, cells in enumerate(sheet.head) if any(map(text_of, cells))]
            first = next((i for i, (_, cells) in enumerate(filled) if _is_data(cells)), None)
            if not filled or first == 0:
                return Header.of(sheet, [""] * max(map(len, sheet.head), default=0), 0)
            row = max(filled[:first], key=lambda item: sum(map(bool, item[1])))[0]
        cells = sheet.head[row]
        header = Header.of(sheet, [*map(_title, cells[:1]), *map(text_of, cells[1:])], row + 1)
        for column, cell in enumerate(sheet.head[row - 1][: len(cells)] if row else ()):
            if not header.titles[column] and self.knows(cell):  # It is merged across both rows.
                header.titles[column] = text_of(cell)
        return header

    def long_columns(self, header: Header) -> list[int]:
        """The columns of names and of values, if the table has a row for each value."""
        titles = [title.casefold() for title in header.titles]
        is_long = all(title in titles and title not in self._known for title in self._long)
        return [titles.index(title) for title in self._long] if is_long else []

    def locate(self, sheet: Sheet, header: Header) -> dict[str, int]:
        """The column of each name that the sheet has. Letter case is ignored only where nothing is exact."""
        rows = sheet.head[header.start :]
        margin = next((c for c, title in enumerate(header.titles) if title or _has_cells(rows, c)), 0)
        margin += header.margin
        found: dict[str, int] = {}
        for name, options in self.options.items():
            for option in options:
                if isinstance(option, int):
                    columns = [margin + option] if margin + option < len(header.titles) else []
                else:
                    columns = self._matches(text_of(option), header, name)
                if len(columns) > 1:
                    raise _repeated(sheet, header, columns, name)
                if columns:
                    found[name] = columns[0]
                    break
        return found

    def is_numbered(self, name: str) -> bool:
        return any(_NUMBERED.fullmatch(str(option)) for option in self.options[name])

    def _matches(self, option: str, header: Header, name: str) -> list[int]:
        titles = header.titles
        if option in titles:
            return [column for column, title in enumerate(titles) if title == option]
        if numbered := _NUMBERED.fullmatch(option):
            columns = self._matches(numbered[1], header, name)
            has_better_names = len({header.below[column] for column in columns}) == len(columns) > 1
            return columns if has_better_names else columns[int(numbered[2]) - 1 :][:1]
        # A small t is a clock, and no temperature, unless the clock has another header.
        clocks = {text_of(each).casefold() for each in self.options.get(TIME, ())} - {"t"}
        has_clock = any(title.casefold() in clocks for title in titles)
        taken = self._exact if name == TIME or has_clock else self._exact | {"t"}
        return [
            column
            for column, title in enumerate(titles)
            if (title.casefold() == option.casefold() and title not in taken)
            or (
                _BETWEEN_ROWS in option and option.casefold() in map(str.casefold, header.full_titles(column))
            )
        ]


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return 2 * sum(map(is_number, filled)) > len(filled)


def _has_cells(rows: Head, column: int) -> bool:
    return any(column < len(row) and row[column].strip() for row in rows)


def _repeated(sheet: Sheet, header: Header, columns: list[int], name: str) -> DataError:
    title = header.titles[columns[0]]
    choices = [f"{title} #{number}" for number in range(1, len(columns) + 1)]
    for full_titles in zip(*map(header.full_titles, columns), strict=False):
        if len(set(full_titles)) == len(columns):
            choices = list(full_titles)
            break
    places = (f'"{choice}" is column {_letters(c)}' for choice, c in zip(choices, columns, strict=True))
    key = name if name in (RUN, TIME, DATE) else f"[data.columns] {name.removeprefix(GROUP)}"
    return DataError(
        f"{sheet.label} has the header '{title}' {len(columns)} times: {'; '.join(places)}. "
        f'Choose one, as in {key} = "{choices[0]}".'
    )
