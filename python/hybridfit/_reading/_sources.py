"""Which files, sheets and frames are read, and what their runs are called if no column says."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hybridfit._errors import DataError, StudyError, suggestion
from hybridfit._reading._cells import text_of
from hybridfit._reading._dataset import Log
from hybridfit._reading._headers import DATE, RUN, TIME, Finder, listing, no_column
from hybridfit._reading._settings import DataSettings, Wanted
from hybridfit._reading._sheets import Frame, Sheet, check_size, open_file
from hybridfit._reading._tables import Layout, Reader, Rows

Item = pd.DataFrame | str | os.PathLike[str]
Data = Item | Sequence[Item] | Mapping[str, Item]


@dataclass
class Source:
    """A file or a DataFrame."""

    content: Path | pd.DataFrame
    label: str
    name: str
    """What its run is called, failing a better name."""
    run: str | None = None
    """The run to which the user gave it."""
    named: bool = False
    """Whether the user chose `name`."""
    test: bool = False

    def sheets(self, settings: DataSettings, finder: Finder) -> list[Sheet]:
        if isinstance(self.content, Path):
            return open_file(self.content, self.label, settings.encoding, finder.rate)
        return [Frame(self.label, self.content)]


@dataclass
class Part:
    """The rows of one sheet, with what its source says about them."""

    rows: Rows
    source: Source
    name: str
    headers: dict[str, str]
    """The header under which each name was found."""


def sources_of(item: Item, folder: Path, name: str = "data", label: str = "the DataFrame") -> list[Source]:
    """A frame, a file, or the files that match a pattern."""
    if isinstance(item, pd.DataFrame):
        return [Source(item, label, name)]
    if not isinstance(item, str | os.PathLike):
        raise DataError(f"Data must be a DataFrame, a path or a list of them, not {type(item).__name__}.")
    pattern = os.path.expanduser(os.fspath(item).replace("\\", "/"))  # noqa: PTH111
    if os.path.isfile(folder / pattern):  # noqa: PTH113
        matches = [pattern]
    else:
        # Instruments write .CSV as often as .csv, and an open workbook leaves a ~$ file beside it.
        any_case = re.sub(r"[A-Za-z](?=\w*$)", lambda c: f"[{c[0].lower()}{c[0].upper()}]", pattern)
        found = glob.glob(any_case, root_dir=folder, recursive=True)  # noqa: PTH207
        matches = [m for m in found if (folder / m).is_file() and not Path(m).name.startswith("~$")]
        matches.sort(key=lambda match: re.sub(r"\d+", lambda digits: digits[0].zfill(12), match))
    if not matches:
        path = folder / pattern
        if os.path.isdir(path):  # noqa: PTH112
            raise DataError(f"{pattern} is a folder. Name its files, as in '{Path(pattern) / '*.csv'}'.")
        neighbours = glob.glob("*", root_dir=path.parent)  # noqa: PTH207
        raise DataError(f"No file matches {path.absolute()}.{suggestion(path.name, neighbours)}")
    return [Source(folder / match, match, text_of(Path(match).stem)) for match in matches]


def _given(data: Data) -> Iterator[Source]:
    if isinstance(data, Mapping):
        for key, item in data.items():
            for source in sources_of(item, Path(), label=f"DataFrame '{key}'"):
                source.name, source.named = text_of(key), True
                yield source
    elif isinstance(data, Sequence) and not isinstance(data, str):
        for number, item in enumerate(data, 1):
            yield from sources_of(item, Path(), f"data{number}", f"DataFrame {number}")
    else:
        yield from sources_of(data, Path())


def list_sources(
    settings: DataSettings, folder: Path, data: Data | None, table: Source | None
) -> list[Source]:
    """Each file once, however many patterns match it, and never the run table."""

    def identity(source: Source) -> object:
        return source.content.resolve() if isinstance(source.content, Path) else id(source)

    def matching(patterns: tuple[str, ...]) -> list[Source]:
        return [source for pattern in patterns for source in sources_of(pattern, folder)]

    sources: dict[object, Source] = {}
    for source in matching(settings.files) if data is None else _given(data):
        sources.setdefault(identity(source), source)
    for source in matching(settings.test_files):
        sources.setdefault(identity(source), source).test = True
    has_files = data is None or any(isinstance(source.content, Path) for source in sources.values())
    for run, patterns in settings.runs.items() if has_files else ():
        for source in matching(patterns):
            source = (sources.setdefault if data is None else sources.get)(identity(source), source)
            if source.run not in (None, text_of(run)):
                raise StudyError(f"[data] runs gives {source.label} to both '{source.run}' and '{run}'.")
            source.run = text_of(run)
    # A workbook that is listed by name may have both the run table and data.
    if table and len(sources) > 1 and table.label not in settings.files:
        sources.pop(identity(table), None)
    if not sources:
        raise DataError("There is no data. Name the files under [data] files, or pass a DataFrame as data.")
    return list(sources.values())


def _time_problem(layout: Layout, settings: DataSettings) -> str | None:
    """Why the sheet has no time column to rely on."""
    label, column = layout.sheet.label, layout.found.get(TIME)
    remedy = "Name the time column with [data] time; a list gives alternatives."
    if column is None:
        return f"{label} has {no_column(settings.time or (0,), layout.headers)} {remedy}"
    header = layout.headers[column]
    if header.casefold() in {text_of(o).casefold() for o in settings.time or () if isinstance(o, str)}:
        return None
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
    sheets: list[Sheet], finder: Finder, settings: DataSettings, log: Log, run_table: str
) -> list[Layout]:
    """The sheets of one source that hold data, and not notes or calculations."""
    layouts = [Layout.of(sheet, finder) for sheet in sheets]
    log.headers += [header for layout in layouts for header in layout.headers if header]
    problems = [_time_problem(layout, settings) for layout in layouts]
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
        if problem and layout.sheet.label == run_table and len(layouts) > 1:
            continue
        if problem and count and 2 * count > most:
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
    run_table: str,
) -> list[Part]:
    """The rows of every sheet that has data. `run_table` is the label of a sheet that has none."""
    finder = Finder(settings, wanted.names)
    parts: list[Part] = []
    sheet_names: list[str] = []
    total = 0
    for source in sources:
        sheets = source.sheets(settings, finder)
        sheet_names += [sheet.name for sheet in sheets]
        layouts = _data_layouts(_chosen_sheets(sheets, settings, log), finder, settings, log, run_table)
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
            rows = Reader(layout, finder, settings, log).rows()
            check_size(total := total + len(rows.times), label)
            if not len(rows.times):
                log.warnings.append(f"Skipped {label}, which has no rows of data.")
                continue
            is_known = layout.sheet.name in known_runs and source.name not in known_runs and not source.named
            by_sheet = layout.sheet.name and (len(layouts) > 1 or settings.sheets or is_known)
            headers = {name: layout.headers[column] for name, column in layout.found.items() if name != DATE}
            parts.append(Part(rows, source, layout.sheet.name if by_sheet else source.name, headers))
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
        idle = [part for part in parts if not part.rows.columns]
        log.warnings += [f"Skipped {p.rows.label}, which has none of the study's columns." for p in idle]
        parts = [part for part in parts if part.rows.columns]
    _make_names_distinct(parts)
    return parts


def _make_names_distinct(parts: list[Part]) -> None:
    """Files and sheets that only happen to share a name are not one run."""
    taken = {name for part in parts for name in (part.source.run, *part.rows.run_names)}
    loose = [part for part in parts if part.source.run is None and not part.rows.run_names]
    counts = Counter(part.name for part in loose)
    for part in loose:
        if counts[part.name] > 1 or part.name in taken:
            part.name = part.rows.label
