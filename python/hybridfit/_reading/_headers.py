"""Which row is the header, and which column holds each name."""

import re
from collections.abc import Iterable

from hybridfit._errors import DataError, suggestion
from hybridfit._reading._cells import is_number, text_of
from hybridfit._reading._settings import Alternatives, DataSettings
from hybridfit._reading._sheets import Frame, Head, Sheet

# No model name has a space, so these share a dictionary with them.
RUN, TIME, DATE = "[data] run", "[data] time", "[data] date"
_NUMBERED = re.compile(r"(.*\S) ?#([1-9]\d*)")
_ROWS_PAST_HEADER = 30


def _title(cell: str) -> str:
    """NumPy and MATLAB put a comment sign before the first header."""
    return re.sub(r"^(# ?|% )(?=\w)", "", text_of(cell))


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def listing(names: Iterable[object], most: int = 12) -> str:
    quoted = [f"'{name}'" for name in names if name != ""]
    return ", ".join(quoted[:most]) + (", ..." if len(quoted) > most else "")


def no_column(options: Alternatives, headers: list[str]) -> str:
    """The end of a message about a column that is not there."""
    sought = " or ".join(map(repr, options))
    first = str(options[0]).casefold()
    with_unit = [header for header in headers if without_unit(header) == first]
    hint = f" Did you mean '{with_unit[0]}'?" if with_unit else suggestion(first, headers)
    return f"no column {sought}.{hint or f' The headers are {listing(headers) or None}.'}"


def without_unit(header: str) -> str:
    return re.sub(r"\s*(\[.*\]|\(.*\))$", "", header).casefold()


class Finder:
    """Looks for names under the headers that the settings give them."""

    def __init__(self, settings: DataSettings, names: Iterable[str], clock: bool = True) -> None:
        self.options = {name: settings.columns.get(name) or (name,) for name in names}
        special = {RUN: settings.run, TIME: settings.time or (0,), DATE: settings.date}
        for key, options in special.items():
            if options and (clock or key == RUN):
                self.options[key] = options
        texts = [text_of(o) for options in self.options.values() for o in options if isinstance(o, str)]
        self._exact = {*texts, *(match[1] for match in map(_NUMBERED.fullmatch, texts) if match)}
        self._known = {text.casefold() for text in self._exact}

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
            if names := len(cells & self._known):
                merit = (names, sum(bool(cell) and not is_number(cell) for cell in row))
                if merit > best:
                    best, position = merit, index
        return best[0], position

    def header(self, sheet: Sheet) -> tuple[list[str], int]:
        """The headers, and the first row below them. A bare matrix has blank headers."""
        names, row = self._best_row(sheet.head)
        if not names and not isinstance(sheet, Frame):
            filled = [(index, cells) for index, cells in enumerate(sheet.head) if any(map(text_of, cells))]
            first = next((i for i, (_, cells) in enumerate(filled) if _is_data(cells)), None)
            if not filled or first == 0:
                return [""] * max(map(len, sheet.head), default=0), 0
            row = max(filled[:first], key=lambda item: sum(map(bool, item[1])))[0]
        cells = sheet.head[row]
        return [*map(_title, cells[:1]), *map(text_of, cells[1:])], row + 1

    def locate(self, sheet: Sheet, headers: list[str], start: int) -> dict[str, int]:
        """The column of each name that the sheet has. Letter case is ignored only where nothing is exact."""
        margin = next((c for c, title in enumerate(headers) if title or _has_cells(sheet.head[start:], c)), 0)
        found: dict[str, int] = {}
        for name, options in self.options.items():
            for option in options:
                if isinstance(option, int):
                    columns = [margin + option] if margin + option < len(headers) else []
                else:
                    columns = self._matches(text_of(option), headers, name)
                if len(columns) > 1:
                    raise _repeated(sheet, start, headers, columns, name)
                if columns:
                    found[name] = columns[0]
                    break
        return found

    def _matches(self, option: str, headers: list[str], name: str) -> list[int]:
        if option in headers:
            return [column for column, header in enumerate(headers) if header == option]
        if numbered := _NUMBERED.fullmatch(option):
            return self._matches(numbered[1], headers, name)[int(numbered[2]) - 1 :][:1]
        # A small t is a clock, never the temperature T.
        taken = self._exact if name == TIME else self._exact | {"t"}
        return [c for c, h in enumerate(headers) if h.casefold() == option.casefold() and h not in taken]


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return 2 * sum(map(is_number, filled)) > len(filled)


def _has_cells(rows: Head, column: int) -> bool:
    return any(column < len(row) and row[column].strip() for row in rows)


def _repeated(sheet: Sheet, start: int, headers: list[str], columns: list[int], name: str) -> DataError:
    above = sheet.head[start - 2] if start > 1 else []
    header = headers[columns[0]]
    choices = []
    for number, column in enumerate(columns, 1):
        group = next((cell for cell in reversed(above[: column + 1]) if cell.strip()), "")
        choices.append(
            f'"{header} #{number}" is column {_letters(column)}' + (group and f", under '{group}'")
        )
    key = name if name in (RUN, TIME, DATE) else f"[data.columns] {name}"
    return DataError(
        f"{sheet.label} has the header '{header}' {len(columns)} times: {'; '.join(choices)}. "
        f'Choose one, as in {key} = "{header} #1".'
    )
