"""The run table: a row for each run, with values that hold for all of it."""

import math
from dataclasses import dataclass, field

from hybridfit._data._dataset import Log, ValuesByRun
from hybridfit._data._headers import RUN, TIME, Finder, no_column
from hybridfit._data._labels import Labels
from hybridfit._data._layout import Layout
from hybridfit._data._rows import Reader, Rows
from hybridfit._data._settings import Alternatives, DataSettings, Wanted
from hybridfit._data._sources import Source
from hybridfit._errors import DataError, suggestion


@dataclass
class RunTable:
    labels: list[str] = field(default_factory=list)
    """Those of its files or sheets."""
    names: tuple[str, ...] = ()
    rows: ValuesByRun = field(default_factory=dict)
    """Without the empty cells."""
    groups: Labels = field(default_factory=Labels)

    @property
    def label(self) -> str:
        return " and ".join(self.labels)

    def add(self, rows: Rows, samples: tuple[str, ...]) -> None:
        """Files may bring further runs, or further columns."""
        # Samples belong to a time, so a prediction must never take them from here.
        usable = {name: cells.tolist() for name, cells in rows.columns.items() if name not in samples}
        row_of: dict[str, int] = {}
        for row, code in enumerate(() if rows.run_codes is None else rows.run_codes):
            run = rows.run_names[code]
            if row_of.setdefault(run, row) != row:
                raise DataError(
                    f"{rows.label} rows {rows.numbers[row_of[run]]} and {rows.numbers[row]} are both for run "
                    f"'{run}'. A run table has one row for each run."
                )
            values = self.rows.setdefault(run, {})
            for name, cells in usable.items():
                if not math.isnan(cells[row]) and values.setdefault(name, cells[row]) != cells[row]:
                    raise DataError(
                        f"{rows.label} row {rows.numbers[row]} gives run '{run}' another '{name}' than "
                        f"{self.label} does. Keep one of them."
                    )
        if rows.run_codes is not None:
            self.groups.add_rows(rows.groups, rows.run_codes, rows.run_names, rows.label, rows.numbers)
        self.labels.append(rows.label)
        self.names = tuple(dict.fromkeys((*self.names, *rows.columns)))

    def warn_of_absent(self, runs: list[str], log: Log) -> None:
        if self.names and (absent := [run for run in runs if run not in self.rows]):
            hint = suggestion(absent[0], self.rows.keys() - set(runs))
            log.warnings.append(f"The run table, {self.label}, has no values for run '{absent[0]}'.{hint}")


def read_run_table(sources: list[Source], settings: DataSettings, wanted: Wanted, log: Log) -> RunTable:
    if not sources:
        return RunTable()
    # A position in the data files means nothing here.
    columns = {
        name: (*(o for o in options if isinstance(o, str)), name) if options else ()
        for name, options in settings.columns.items()
    }
    key: Alternatives = (*(option for option in settings.run or () if isinstance(option, str)), "run", 0)
    finder = Finder(
        settings.model_copy(update={"columns": columns, "run": key}), wanted.names, wanted.groups, clock=False
    )
    clock = Finder(settings.model_copy(update={"time": settings.time or ("time",)}), ())
    table = RunTable()
    for source in sources:
        layouts = [Layout.of(sheet, finder) for sheet in source.sheets(settings, finder)]
        layouts = [each for each in layouts if TIME not in clock.locate(each.sheet, each.header)] or layouts
        best = max(layouts, key=lambda each: (len(each.found), not each.sheet.hidden))
        log.headers += filter(None, best.headers)
        if not (best.values or best.groups):
            log.warnings.append(f"The study uses no column of the run table, {source.label}.")
            continue
        is_guessed = best.headers[best.found[RUN]] not in key
        if best.found[RUN] in (*best.values.values(), *(best.groups.values() if is_guessed else ())):
            raise DataError(f"The run table, {source.label}, has {no_column(key[:-1], best.headers)}")
        for each in layouts:
            is_sequel = (each.values or each.groups) and each.headers[each.found[RUN]] == best.headers[
                best.found[RUN]
            ]
            if each is best or (is_sequel and not each.sheet.hidden):
                table.add(Reader(each, finder, settings, wanted, log).rows(), wanted.samples)
    return table
