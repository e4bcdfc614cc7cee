"""Values that hold for a whole run, from the run table or from a column of the data."""

import math

import numpy as np

from hybridfit._errors import DataError, suggestion
from hybridfit._reading._dataset import Floats, Log, RunTable
from hybridfit._reading._headers import RUN, TIME, Finder, no_column
from hybridfit._reading._joining import Joined
from hybridfit._reading._settings import Alternatives, DataSettings, Wanted
from hybridfit._reading._sources import Source
from hybridfit._reading._tables import Layout, Reader


def read_run_table(
    table: Source, runs: list[str], settings: DataSettings, wanted: Wanted, log: Log
) -> RunTable:
    """Every row, with NaN for an empty cell. The user is told if one of `runs` has none."""
    # A position in the data files means nothing here.
    columns = {
        name: (*(o for o in options if isinstance(o, str)), name)
        for name, options in settings.columns.items()
    }
    key: Alternatives = (*(option for option in settings.run or () if isinstance(option, str)), "run", 0)
    finder = Finder(settings.model_copy(update={"columns": columns, "run": key}), wanted.names, clock=False)
    layouts = [Layout.of(sheet, finder) for sheet in table.sheets(settings, finder)]
    clock = Finder(settings.model_copy(update={"time": settings.time or ("time",)}), ())
    layouts = [
        each for each in layouts if TIME not in clock.locate(each.sheet, each.headers, each.start)
    ] or layouts
    layout = max(layouts, key=lambda each: len(each.found))
    log.headers += filter(None, layout.headers)
    if not layout.values:
        log.warnings.append(f"The study uses no column of the run table, {table.label}.")
        return {}
    if layout.found[RUN] in layout.values.values():
        raise DataError(f"The run table, {table.label}, has {no_column(key[:-1], layout.headers)}")
    rows = Reader(layout, finder, settings, log).rows()
    row_of: dict[str, int] = {}
    for row, code in enumerate(() if rows.run_codes is None else rows.run_codes):
        name = rows.run_names[code]
        if row_of.setdefault(name, row) != row:
            raise DataError(
                f"{rows.label} rows {rows.numbers[row_of[name]]} and {rows.numbers[row]} are both for run "
                f"'{name}'. A run table has one row for each run."
            )
    absent = [run for run in runs if run not in row_of]
    if absent:
        hint = suggestion(absent[0], row_of.keys() - set(runs))
        log.warnings.append(f"The run table, {table.label}, has no values for run '{absent[0]}'.{hint}")
    return {
        run: {name: float(values[row]) for name, values in rows.columns.items()}
        for run, row in row_of.items()
    }


def worth_keeping(table: RunTable, wanted: Wanted) -> RunTable:
    """The values that a later prediction can use."""
    names = set(wanted.names) - set(wanted.samples)
    return {
        run: {name: value for name, value in row.items() if name in names and not math.isnan(value)}
        for run, row in table.items()
    }


def _ranges(joined: Joined, name: str) -> tuple[Floats, Floats]:
    """A column's least and greatest value in each run."""
    if name not in joined.columns:
        return np.full(len(joined.names), np.nan), np.full(len(joined.names), np.nan)
    column = joined.columns[name]
    return np.fmin.reduceat(column, joined.starts), np.fmax.reduceat(column, joined.starts)


def add_constants(joined: Joined, table: RunTable, label: str, wanted: Wanted) -> tuple[str, ...]:
    """Fills a column with each run's value, and returns the constants that were found."""
    listed = {
        name: np.array([table[run][name] if run in table else np.nan for run in joined.names])
        for name in next(iter(table.values()), ())
    }
    constants = []
    for name in wanted.names:
        if name not in listed and name not in wanted.constants:
            continue
        if name in wanted.samples:
            if name not in joined.columns and name in listed:
                raise DataError(
                    f"The run table has a column '{name}', which is no constant. For a starting value, call "
                    f'the column {name}_0 and write [initial] {name} = "{name}_0".'
                )
            continue
        low, high = _ranges(joined, name)
        values = listed.get(name, np.full(len(low), np.nan))
        unlisted = np.isnan(values)
        if name in wanted.inputs or name not in wanted.constants:
            for run in np.flatnonzero((low < values) | (high > values))[:1]:
                raise DataError(
                    f"Run '{joined.names[run]}' has '{name}' both in the run table and, with other values, "
                    "in its data. Remove or rename one of them."
                )
            logged = joined.columns.get(name, np.nan)
            joined.columns[name] = np.where(
                np.repeat(unlisted, joined.sizes), logged, values.repeat(joined.sizes)
            )
            joined.has[name] = joined.has.get(name, ~unlisted) | ~unlisted
            continue
        for run in np.flatnonzero(unlisted & (low < high))[:1]:
            raise DataError(
                f"'{name}' changes within run '{joined.names[run]}', from {low[run]:g} to {high[run]:g}, so "
                f'it is no constant. List it under [inputs], as in {name} = "Linear".'
            )
        values = np.where(unlisted, low, values)
        if name not in listed and name not in joined.columns:
            continue
        for run in np.flatnonzero(np.isnan(values))[:1]:
            place = f"the run table, {label}" if name in listed else "its rows"
            raise DataError(f"Run '{joined.names[run]}' has no value of '{name}'. Add one to {place}.")
        joined.columns[name], joined.has[name] = values.repeat(joined.sizes), np.ones(len(values), bool)
        constants.append(name)
    return tuple(constants)
