"""Tables with a row for each value, to a row for each time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hybridfit._data._cells import are_filled, text_of
from hybridfit._data._headers import GROUP, RUN
from hybridfit._data._layout import Layout
from hybridfit._data._rows import Rows
from hybridfit._errors import DataError


def gathered(rows: Rows, layout: Layout, allows_replicates: bool) -> Rows:
    """Replicates keep rows of their own, as do values that differ in a further column, such as a sigma."""
    _refuse_other_spellings(layout)
    table = pd.DataFrame(rows.columns, index=pd.RangeIndex(len(rows.times)))
    variables = [name for name, column in layout.values.items() if column > layout.width]
    runs = np.zeros(len(table), np.intp) if rows.run_codes is None else rows.run_codes
    variable = table[variables].notna().to_numpy() @ np.arange(1, len(variables) + 1)
    series = pd.DataFrame({"run": runs, "variable": variable, "time": rows.times})
    replicate = series.groupby(list(series)).cumcount().to_numpy() * (variable > 0)
    returns = (replicate > 0) & (series.groupby(["run", "variable"])["time"].diff() != 0)
    if returns.any() and not allows_replicates:
        raise DataError(
            f"{rows.label} row {rows.numbers[returns.argmax()]} starts a second series of one variable. If "
            "it is another run, name it in the run column; otherwise set [data] replicates = true."
        )
    keys = [runs, rows.times, replicate, *(table[name].to_numpy() for name in table if name not in variables)]
    keys += [sides for name, sides in rows.censored.items() if name not in variables]
    bounds = {f"[side] {name}": np.where(sides, sides, np.nan) for name, sides in rows.censored.items()}
    labels = {GROUP + name: each for name, each in rows.groups.items()}
    wide = table.assign(**bounds, **labels, **{"[row]": table.index}).groupby(keys, dropna=False).first()
    first = wide["[row]"].to_numpy()
    return replace(
        rows,
        numbers=rows.numbers[first],
        times=rows.times[first],
        columns={name: wide[name].to_numpy(copy=True) for name in rows.columns},
        censored={name: wide[f"[side] {name}"].fillna(0).to_numpy(np.int8) for name in rows.censored},
        groups={name: pd.Categorical(wide[GROUP + name]) for name in rows.groups},
        run_codes=None if rows.run_codes is None else runs[first],
    )


def _refuse_other_spellings(layout: Layout) -> None:
    """A variable that some runs call otherwise would pass for one that was not measured or not dosed."""
    names = pd.Series(layout.cells(layout.long[0]))
    names = names.map({name: text_of(name) for name in names.unique()})
    runs = pd.Series(layout.cells(layout.found[RUN]) if RUN in layout.found else np.zeros(len(names)))
    runs_with = runs.where(are_filled(runs.to_numpy())).ffill().groupby(names).unique().map(set)
    read = [layout.headers[column] for column in layout.values.values() if column > layout.width]
    for other, column in layout.unread.items():
        for name in read if column > layout.width else ():
            is_substitute = runs_with[other].isdisjoint(runs_with[name]) and layout.has_numbers(column)
            if is_substitute or other.casefold() == name.casefold():
                raise DataError(
                    f"{layout.sheet.label} has the variable '{other}' where '{name}' is lacking. If they are "
                    f"the same, spell them alike; otherwise give those runs a row of '{name}' with no value."
                )
