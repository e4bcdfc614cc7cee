"""The way from files to runs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hybridfit._data._cells import text_of
from hybridfit._data._constants import add_constants
from hybridfit._data._dataset import Dataset, Log, Run
from hybridfit._data._headers import RUN, TIME, listing, no_column
from hybridfit._data._joining import Joined, join
from hybridfit._data._parts import read_parts
from hybridfit._data._presence import Presence, warn_of_zeros
from hybridfit._data._run_table import RunTable, read_run_table
from hybridfit._data._settings import DataSettings, Wanted
from hybridfit._data._sources import Data, Item, Source, list_sources, sources_of
from hybridfit._errors import DataError, StudyError, suggestion


def read_runs(
    settings: DataSettings,
    wanted: Wanted,
    *,
    folder: Path,
    data: Data | None = None,
    run_table: Item | Sequence[Item] | None = None,
    known_runs: Iterable[str] = (),
) -> Dataset:
    """Reads the runs that `settings` describes, with paths relative to `folder`.

    `data` and `run_table` replace the files of the settings; their paths are relative to the working
    directory. The runs share no memory with a DataFrame that was passed in. A lone sheet gives its name
    to its run if that name, and not its file's, is in the run table or among `known_runs`.
    """
    for name in settings.columns if wanted.strict else ():
        if name not in wanted.names + wanted.groups:
            raise StudyError(f"[data] columns: the study reads no '{name}'.{suggestion(name, wanted.names)}")
    log = Log()
    tables = _run_tables(settings, folder, run_table)
    sources = list_sources(settings, folder, data, tables)
    table = read_run_table(tables, settings, wanted, log)
    parts = read_parts(sources, settings, wanted, log, {*known_runs, *table.rows}, table.labels)
    joined = join(parts, settings, wanted, log)
    table.warn_of_absent(joined.names, log)
    constants = add_constants(joined, table, wanted, log)
    log.headers = list(dict.fromkeys(log.headers))
    _add_labels(joined, table, settings, wanted, log)
    presence = Presence(joined, parts, settings, wanted)
    presence.check(log)
    if wanted.strict:
        warn_of_zeros(joined, parts, wanted, log)
    _mark_test_runs(joined, settings)
    log.fold(set(joined.sources))
    run_column = next((part.headers[RUN] for part in parts if part.headers.get(RUN)), "run")
    runs = _cut(joined)
    if len(runs) == 1 and not wanted.strict:
        runs = [replace(runs[0], layouts=tuple(part.layout for part in parts))]
    dataset = Dataset(
        runs,
        run_column=run_column,
        time_column=parts[0].headers[TIME] or "time",
        constants=constants,
        headers=tuple(log.headers),
        notes=log.notes,
        warnings=log.warnings,
        run_table=table.rows,
        run_labels=table.groups.by_run,
        time_headers=tuple(dict.fromkeys(filter(None, (part.headers[TIME] for part in parts)))),
        captions=presence.captions(),
        run_dtype=_integer_type(data, run_column) if len(sources) == 1 else "",
    )
    dataset.add_empty_columns(wanted.events)
    return dataset


def _add_labels(joined: Joined, table: RunTable, settings: DataSettings, wanted: Wanted, log: Log) -> None:
    """A run that is left without a label is refused by the core, unless a model remembers one."""
    joined.labels.add_listed(table.groups)
    joined.labels.warn_of_lookalikes(log)
    for name in wanted.groups if wanted.strict else ():
        if not any(name in labels for labels in joined.labels.by_run.values()):
            absence = no_column(settings.columns.get(name) or (name,), log.headers)
            raise DataError(f'The study has per = "{name}", but the data has no labels there, or {absence}')


def _integer_type(data: Data | None, header: str) -> str:
    column = data.get(header) if isinstance(data, pd.DataFrame) else None
    return str(column.dtype) if isinstance(column, pd.Series) and column.dtype.kind in "iu" else ""


def _run_tables(settings: DataSettings, folder: Path, given: Item | Sequence[Item] | None) -> list[Source]:
    if given is None:
        return [source for pattern in settings.run_table for source in sources_of(pattern, folder)]
    items = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    return [source for item in items for source in sources_of(item, Path(), label="the run_table DataFrame")]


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
        censored = {column: sides[rows] for column, sides in joined.censored.items() if sides[rows].any()}
        places = joined.places[rows]
        groups = dict(joined.labels.by_run.get(name, {}))
        runs.append(
            Run(name, joined.times[rows], own, test, origin, joined.sources, places, censored, groups)
        )
    return runs
