"""The way from files to runs."""

from collections.abc import Iterable
from pathlib import Path

from hybridfit._errors import DataError, StudyError, suggestion
from hybridfit._reading._cells import text_of
from hybridfit._reading._constants import add_constants
from hybridfit._reading._dataset import Dataset, Log, Run
from hybridfit._reading._headers import RUN, TIME, listing, no_column, without_unit
from hybridfit._reading._joining import Joined, join
from hybridfit._reading._run_table import RunTable, read_run_table
from hybridfit._reading._settings import DataSettings, Wanted
from hybridfit._reading._sources import Data, Item, Part, Source, list_sources, read_parts, sources_of


def read_runs(
    settings: DataSettings,
    wanted: Wanted,
    *,
    folder: Path,
    data: Data | None = None,
    run_table: Item | None = None,
    known_runs: Iterable[str] = (),
) -> Dataset:
    """Reads the runs that `settings` describes, with paths relative to `folder`.

    `data` and `run_table` replace the files of the settings; their paths are relative to the working
    directory. The runs share no memory with a DataFrame that was passed in. A lone sheet gives its name
    to its run if that name, and not its file's, is in the run table or among `known_runs`.
    """
    for name in settings.columns if wanted.strict else ():
        if name not in wanted.names:
            raise StudyError(f"[data] columns: the study reads no '{name}'.{suggestion(name, wanted.names)}")
    log = Log()
    table_source = _run_table(settings, folder, run_table)
    sources = list_sources(settings, folder, data, table_source)
    table = read_run_table(table_source, settings, wanted, log) if table_source else RunTable()
    parts = read_parts(sources, settings, wanted, log, {*known_runs, *table.rows}, table.label)
    joined = join(parts, settings, wanted, log)
    table.warn_of_absent(joined.names, log)
    constants = add_constants(joined, table, wanted, log)
    headers = list(dict.fromkeys(log.headers))
    _check_columns(joined, parts, headers, settings, wanted, log)
    _mark_test_runs(joined, settings)
    run_column = next((part.headers[RUN] for part in parts if part.headers.get(RUN)), "run")
    time_column = parts[0].headers[TIME] or "time"
    log.fold(set(joined.sources))
    return Dataset(
        _cut(joined), run_column, time_column, constants, tuple(headers), log.notes, log.warnings, table.rows
    )


def _run_table(settings: DataSettings, folder: Path, given: Item | None) -> Source | None:
    item = settings.run_table if given is None else given
    if item is None:
        return None
    table, *others = sources_of(item, folder if given is None else Path(), label="the run_table DataFrame")
    if others:
        raise DataError(
            f"The run table must be one file, but {table.label} and {others[0].label} both match."
        )
    return table


def _check_columns(
    joined: Joined, parts: list[Part], headers: list[str], settings: DataSettings, wanted: Wanted, log: Log
) -> None:
    used = {header for part in parts for header in part.headers.values()}
    spare = [header for header in headers if header not in used]
    for name in wanted.names:
        if name in joined.columns:
            others = {part.headers.get(name, name) for part in parts} - {name}
            if others and name not in settings.columns:
                log.notes.append(f"'{name}' is read from the column {listing(sorted(others))}.")
        elif name in wanted.required or (wanted.strict and name in settings.columns):
            files = listing(dict.fromkeys(part.source.label for part in parts), 3).replace("'", "")
            problem = no_column(settings.columns.get(name) or (name,), spare or headers)
            raise DataError(
                f"The data ({files}) has {problem} "
                f'To read it from another column, write [data] columns = {{ {name} = "HEADER" }}.'
            )
        if name not in settings.columns and not (name in joined.has and joined.has[name].all()):
            log.warnings += [
                f"The column '{header}' is not read. If it holds '{name}', say so under [data] columns."
                for header in spare
                if without_unit(header) == name.casefold() != header.casefold()
            ]


def _mark_test_runs(joined: Joined, settings: DataSettings) -> None:
    for name in map(text_of, settings.test_runs):
        if name not in joined.names:
            hint = suggestion(name, joined.names) or f" The runs are {listing(joined.names)}."
            raise DataError(f"[data] test_runs: there is no run '{name}'.{hint}")
        joined.tested[joined.names.index(name)] = True


def _cut(joined: Joined) -> list[Run]:
    """Each run is a slice of the joined table."""
    bounds = [*joined.starts.tolist(), len(joined.times)]
    columns = [(name, values, joined.has[name].tolist()) for name, values in joined.columns.items()]
    runs = []
    for run, name in enumerate(joined.names):
        rows = slice(bounds[run], bounds[run + 1])
        own = {column: values[rows] for column, values, has in columns if has[run]}
        test, origin = bool(joined.tested[run]), joined.origins[run]
        runs.append(Run(name, joined.times[rows], own, test, origin, joined.sources, joined.places[rows]))
    return runs
