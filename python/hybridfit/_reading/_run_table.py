"""The run table: a row for each run, with values that hold for all of it."""

import math
from dataclasses import dataclass, field

from hybridfit._errors import DataError, suggestion
from hybridfit._reading._dataset import Log, ValuesByRun
from hybridfit._reading._headers import RUN, TIME, Finder, no_column
from hybridfit._reading._settings import Alternatives, DataSettings, Wanted
from hybridfit._reading._sources import Source
from hybridfit._reading._tables import Layout, Reader


@dataclass
class RunTable:
    label: str = ""
    """That of its file or sheet."""
    names: tuple[str, ...] = ()
    rows: ValuesByRun = field(default_factory=dict)
    """Without the empty cells."""

    def warn_of_absent(self, runs: list[str], log: Log) -> None:
        if self.names and (absent := [run for run in runs if run not in self.rows]):
            hint = suggestion(absent[0], self.rows.keys() - set(runs))
            log.warnings.append(f"The run table, {self.label}, has no values for run '{absent[0]}'.{hint}")


def read_run_table(table: Source, settings: DataSettings, wanted: Wanted, log: Log) -> RunTable:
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
        return RunTable()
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
    # Samples belong to a time, so a prediction must never take them from here.
    usable = {name: cells.tolist() for name, cells in rows.columns.items() if name not in wanted.samples}
    values = {
        run: {name: cells[row] for name, cells in usable.items() if not math.isnan(cells[row])}
        for run, row in row_of.items()
    }
    return RunTable(rows.label, tuple(rows.columns), values)
