"""Values that hold for a whole run, from the run table or from a column of the data."""

import numpy as np

from hybridfit._data._dataset import Floats, Log
from hybridfit._data._joining import Joined
from hybridfit._data._run_table import RunTable
from hybridfit._data._settings import Wanted
from hybridfit._errors import DataError


def _ranges(joined: Joined, name: str) -> tuple[Floats, Floats]:
    """A column's least and greatest value in each run."""
    if name not in joined.columns:
        return np.full(len(joined.names), np.nan), np.full(len(joined.names), np.nan)
    column = joined.columns[name]
    return np.fmin.reduceat(column, joined.starts), np.fmax.reduceat(column, joined.starts)


def _tell_of_constant_column(joined: Joined, name: str, log: Log) -> None:
    """A single dose that the study forgot to declare also has one value in each run."""
    filled = ~np.isnan(joined.columns[name])
    at_an_end = filled[joined.starts] | filled[joined.starts + joined.sizes - 1]
    lone = (np.add.reduceat(filled, joined.starts) == 1) & ~at_an_end
    if lone.any():
        raise DataError(
            f"Run '{joined.names[lone.argmax()]}' has '{name}' on just one row, midway. If it acts only "
            "then, list it under [events] or [inputs]. If it holds throughout, write it on the first row."
        )
    log.notes.append(f"The column '{name}' is read as a constant of each run.")


def add_constants(joined: Joined, table: RunTable, wanted: Wanted, log: Log) -> tuple[str, ...]:
    """Fills a column with each run's value, and returns the constants that were found."""
    listed = {
        name: np.array([table.rows.get(run, {}).get(name, np.nan) for run in joined.names])
        for name in table.names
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
        if name in wanted.inputs or name not in wanted.constants:  # An input, or a sigma.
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
            place = f"the run table, {table.label}" if name in listed else "its rows"
            raise DataError(f"Run '{joined.names[run]}' has no value of '{name}'. Add one to {place}.")
        if name not in listed:
            _tell_of_constant_column(joined, name, log)
        joined.columns[name], joined.has[name] = values.repeat(joined.sizes), np.ones(len(values), bool)
        constants.append(name)
    return tuple(constants)
