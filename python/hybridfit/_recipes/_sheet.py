"""A run as a table under the headers of its own file, which the model reads back as it is."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hybridfit._data import Dataset, DataSettings, Run
from hybridfit._data._headers import DATE, GROUP, RUN, TIME
from hybridfit._model._prediction import given_runs, given_times


def sheet_of(run: Run, dataset: Dataset, settings: DataSettings) -> pd.DataFrame:
    """`run` stands for the one run of the dataset. Columns that the model does not read are copied."""
    rows = np.zeros(len(run.times), np.intp)
    times = given_times(dataset, rows, run.times, settings.time_unit)
    is_renamed = run.name != dataset.runs[0].name
    cells: dict[str, Any] = {
        RUN: run.name if is_renamed else given_runs(dataset)[rows],
        TIME: times,
        **run.columns,
    }
    cells |= {GROUP + column: label for column, label in run.groups.items()}
    if isinstance(times, pd.DatetimeIndex):
        cells[DATE] = times.date
    for name, sides in run.censored.items():
        if sides.any():
            pairs = zip(sides.tolist(), run.columns[name].tolist(), strict=True)
            cells[name] = [f"{'<' if side < 0 else '>'}{value!r}" if side else value for side, value in pairs]
    options = {RUN: settings.run or (), TIME: settings.time or (0,), DATE: settings.date or ()}
    for name in cells.keys() - options.keys():
        options[name] = settings.columns.get(own := name.removeprefix(GROUP), (own,))

    table: dict[str, Any] = {}
    placed = set()
    for source, layout in enumerate(run.layouts):
        for column, title in enumerate(layout.headers):
            found = [name for name, each in layout.found.items() if each == column and name in cells]
            if found and found[0] not in placed:
                table[_header(found[0], options[found[0]], title, layout.headers)] = cells[found[0]]
                placed.update(found)
            elif (
                not found
                and not layout.long
                and (copied := _copied(run, source, column)).notna().any() | bool(title)
            ):
                is_taken = not title or title in table or layout.headers.count(title) > 1
                table[f"{title} (column {column + 1})".strip() if is_taken else title] = copied
    for name in cells:
        if name not in placed and (
            is_renamed if name == RUN else name != DATE and np.any(pd.notna(cells[name]))
        ):
            table[_header(name, options[name], "", [])] = cells[name]
    return pd.DataFrame(table)


def for_csv(table: pd.DataFrame, settings: DataSettings) -> pd.DataFrame:
    """A model that expects decimal commas would read 1.234 as 1234, but not 1.2340."""
    if settings.decimal != ",":
        return table
    write = partial(np.format_float_positional, min_digits=4)
    numbers = table.select_dtypes("float")
    return table.assign(
        **{str(name): cells.map(write, na_action="ignore") for name, cells in numbers.items()}
    )


def _header(name: str, options: tuple[str | int, ...], title: str, titles: list[str]) -> str:
    """The file's own title, unless it needs a second header row or its neighbours to be found."""
    texts = [each for each in options if isinstance(each, str)]
    is_enough = title.casefold() in map(str.casefold, texts) or len(texts) < len(options)
    if title and is_enough and titles.count(title) == 1:
        return title
    return texts[0] if texts else name.removeprefix(GROUP).removeprefix("[data] ")


def _copied(run: Run, source: int, column: int) -> "pd.Series[Any]":
    assert run.places is not None
    layout = run.layouts[source]
    cells = layout.cells(column)
    by_number = pd.Series(cells, index=layout.sheet.row_numbers(layout.header.start, len(cells)))
    copied = by_number.reindex(run.places[:, 1]).reset_index(drop=True)
    return copied.where((run.places[:, 0] == source) & (copied != ""))
