"""Which sheets of the sources hold data, and their rows."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from hybridfit._data._cells import are_filled, text_of
from hybridfit._data._clocks import Clock, kind_of
from hybridfit._data._dataset import Log
from hybridfit._data._headers import DATE, RUN, TIME, Finder, listing, no_column
from hybridfit._data._layout import Layout
from hybridfit._data._long import gathered
from hybridfit._data._rows import Reader, Rows
from hybridfit._data._settings import DataSettings, Wanted
from hybridfit._data._sheets import Sheet, check_size
from hybridfit._data._sources import Source
from hybridfit._errors import DataError


@dataclass
class Part:
    """The rows of one sheet, with what its source says about them."""

    rows: Rows
    source: Source
    name: str
    layout: Layout
    captions: dict[str, str]

    @cached_property
    def headers(self) -> dict[str, str]:
        """The header under which each name was found."""
        return {name: self.layout.headers[c] for name, c in self.layout.found.items() if name != DATE}

    @property
    def named_runs(self) -> list[str]:
        """The runs that a column or the study gives these rows to."""
        return self.rows.run_names if self.source.run is None else [self.source.run]


def _is_named_time(layout: Layout, settings: DataSettings) -> bool:
    """Whether the time was found by its header, and not by its position."""
    names = tuple(option for option in settings.time or () if isinstance(option, str))
    finder = Finder(DataSettings(time=names), ())
    return bool(names) and finder.locate(layout.sheet, layout.header).get(TIME) == layout.found[TIME]


def _looks_timed(layout: Layout) -> bool:
    """Whether a sheet has numbers for the study, beside a first column that could be their time."""
    column = min(layout.unread.values(), default=None)
    if column is None or not any(map(layout.has_numbers, layout.values.values())):
        return False
    cells = layout.cells(column)
    return sum(kind_of(cell) is not None for cell in cells[are_filled(cells)]) > 1


def _time_problem(layout: Layout, settings: DataSettings, wanted: Wanted) -> str | None:
    """Why the sheet has no time column to rely on."""
    label, column = layout.sheet.label, layout.found.get(TIME)
    remedy = "Name the time column with [data] time; a list gives alternatives."
    if column is not None and _is_named_time(layout, settings):
        return None
    names = tuple(option for option in settings.time or () if isinstance(option, str))
    if wanted.precedent and names and (column is None or layout.headers[column]):
        return (
            f"{label} has no column '{names[0]}', only {listing(layout.headers) or None}. The model was "
            "trained with that time column. Give the time under the same header, and in the same unit."
        )
    if column is None:
        return f"{label} has {no_column(settings.time or (0,), layout.headers)} {remedy}"
    header = layout.headers[column]
    is_shared = any(c == column for name, c in layout.found.items() if name != TIME)
    is_clock = re.match(r"(t|time)(\W|$)", header, re.IGNORECASE) and header != "T"
    has_rival = any(re.fullmatch(r"t|(?i:time ?([\[(].*)?)", other) for other in layout.headers)
    is_unnamed = not header and any(layout.headers)
    is_chosen = settings.time and isinstance(settings.time[0], int)
    if not is_clock and (is_shared or (not is_chosen and (has_rival or is_unnamed))):
        dates = " Dates in a column of their own go under [data] date." if "dat" in header.casefold() else ""
        return f"{label}: column {column}, '{header}', does not look like the time. {remedy}{dates}"
    return None


def _data_layouts(
    sheets: list[Sheet],
    finder: Finder,
    settings: DataSettings,
    wanted: Wanted,
    log: Log,
    run_tables: list[str],
) -> list[Layout]:
    """The sheets of one source that hold data, and not notes or calculations."""
    layouts = [Layout.of(sheet, finder) for sheet in sheets]
    log.headers += [header for layout in layouts for header in layout.headers if header]
    problems = [_time_problem(layout, settings, wanted) for layout in layouts]
    counts = [len(set(layout.values.values()) - {layout.found.get(TIME)}) for layout in layouts]
    most = max(counts, default=0)
    if not most:
        # With nothing to measure, a prediction needs only times.
        counts = [
            int(problem is None and any(layout.headers))
            for layout, problem in zip(layouts, problems, strict=True)
        ]
        counts = counts if any(counts) else [1] * len(layouts)
    chosen = []
    for layout, problem, count in zip(layouts, problems, counts, strict=True):
        if problem and layout.sheet.label in run_tables and len(layouts) > 1:
            continue
        if problem and count and (2 * count > most or _looks_timed(layout)):
            hint = " Or choose sheets with [data] sheets." if len(layouts) > 1 else ""
            raise DataError(problem + hint)
        if problem and count:
            log.warnings.append(f"Skipped {layout.sheet.label}, which has no time column.")
        elif count:
            chosen.append(layout)
        else:
            looks_like_data = any(finder.knows(header) for header in layout.headers if not problem)
            messages = log.warnings if looks_like_data and settings.time else log.notes
            messages.append(f"Skipped {layout.sheet.label}, which has none of the study's columns.")
    return chosen


def _chosen_sheets(sheets: list[Sheet], settings: DataSettings, log: Log) -> list[Sheet]:
    names = {text_of(name).casefold() for name in settings.sheets}
    if names:
        return [sheet for sheet in sheets if not sheet.name or sheet.name.casefold() in names]
    for sheet in sheets:
        if sheet.hidden:
            log.warnings.append(
                f"Skipped {sheet.label}, which is hidden. Name it in [data] sheets to read it."
            )
    return [sheet for sheet in sheets if not sheet.hidden]


def read_parts(
    sources: list[Source],
    settings: DataSettings,
    wanted: Wanted,
    log: Log,
    known_runs: set[str],
    run_tables: list[str],
) -> list[Part]:
    """The rows of every sheet that has data. `run_tables` are the labels of sheets that have none."""
    finder = Finder(settings, wanted.names, wanted.groups)
    parts: list[Part] = []
    sheet_names: list[str] = []
    total = 0
    for source in sources:
        check_size(total := total + source.count_rows(), source.label)
    total = 0
    for source in sources:
        sheets = source.sheets(settings, finder)
        sheet_names += [sheet.name for sheet in sheets]
        layouts = _data_layouts(
            _chosen_sheets(sheets, settings, log), finder, settings, wanted, log, run_tables
        )
        before = len(parts)
        for layout in layouts:
            label = layout.sheet.label
            if (
                settings.run
                and wanted.strict
                and RUN not in layout.found
                and not (source.run or source.named)
            ):
                raise DataError(
                    f"{label} has {no_column(settings.run, layout.headers)} Correct [data] run, or give the "
                    "file to a run under [data] runs."
                )
            rows = Reader(layout, finder, settings, wanted, log).rows()
            check_size(total := total + len(rows.times), label)
            if not len(rows.times):
                log.warnings.append(f"Skipped {label}, which has no rows of data.")
                continue
            if layout.long:
                rows = gathered(rows, layout, settings.replicates)
            is_known = layout.sheet.name in known_runs and source.name not in known_runs and not source.named
            by_sheet = layout.sheet.name and (len(layouts) > 1 or settings.sheets or is_known)
            captions = layout.captions(finder)
            if rows.clock is Clock.NUMBER and layout.time_unit:
                captions[TIME] = layout.time_unit
            parts.append(Part(rows, source, layout.sheet.name if by_sheet else source.name, layout, captions))
        if layouts and len(parts) == before:
            raise DataError(f"{source.label} has no rows with a time and numbers. Fill it, or leave it out.")
        if not layouts:
            log.warnings.append(f"Skipped {source.label}, of which no sheet is chosen.")
    for name in settings.sheets if any(sheet_names) else ():
        if text_of(name).casefold() not in map(str.casefold, sheet_names):
            raise DataError(f"[data] sheets: no sheet is called '{name}'; there are {listing(sheet_names)}.")
    if not parts:
        raise DataError("No sheet has any data. Choose the sheets with [data] sheets.")
    if wanted.strict and any(part.rows.columns for part in parts):
        parts = _without_idle(parts, log)
    _refuse_other_time_headers(parts, settings)
    _make_names_distinct(parts)
    return parts


def _without_idle(parts: list[Part], log: Log) -> list[Part]:
    """A file with none of the study's columns may be another instrument's, but never a whole run."""
    busy = [part for part in parts if part.rows.columns]
    runs = {name for part in busy for name in part.named_runs}
    for part in parts:
        if part.rows.columns:
            continue
        if not (part.named_runs and runs.issuperset(part.named_runs)):
            raise DataError(
                f"{part.rows.label} has none of the study's columns, only "
                f"{listing(part.layout.headers) or None}. Name them under [data] columns, or leave it out."
            )
        log.warnings.append(f"Skipped {part.rows.label}, which has none of the study's columns.")
    return busy


def _refuse_other_time_headers(parts: list[Part], settings: DataSettings) -> None:
    """Columns that only share their position may count in other units."""
    counted = [part for part in parts if part.rows.clock is Clock.NUMBER and part.headers[TIME]]
    examples = {part.headers[TIME].casefold(): part for part in counted}.values()
    if len(examples) > 1 and not all(_is_named_time(part.layout, settings) for part in examples):
        one, other, *_ = examples
        raise DataError(
            f"The time is '{one.headers[TIME]}' in {one.rows.label}, but '{other.headers[TIME]}' in "
            f"{other.rows.label}. If they have the same unit, list both headers under [data] time."
        )


def _make_names_distinct(parts: list[Part]) -> None:
    """Files and sheets that only happen to share a name are not one run."""
    taken = {name for part in parts for name in (part.source.run, *part.rows.run_names)}
    loose = [part for part in parts if part.source.run is None and not part.rows.run_names]
    counts = Counter(part.name for part in loose)
    for part in loose:
        if counts[part.name] > 1 or part.name in taken:
            part.name = part.rows.label
