"""Columns that are absent, or that mean something else in one file. Neither may pass for a zero."""

import json
from itertools import compress

import numpy as np
import pandas as pd

from hybridfit._data._cells import is_missing, is_number, text_of
from hybridfit._data._dataset import Log, Mask
from hybridfit._data._headers import RUN, TIME, listing, no_column, without_unit
from hybridfit._data._joining import Joined
from hybridfit._data._parts import Part
from hybridfit._data._settings import Alternatives, DataSettings, Precedent, Wanted
from hybridfit._errors import DataError, suggestion


class Presence:
    def __init__(self, joined: Joined, parts: list[Part], settings: DataSettings, wanted: Wanted) -> None:
        self._joined, self._parts, self._settings, self._wanted = joined, parts, settings, wanted
        self._precedent = wanted.precedent or Precedent()

    def check(self, log: Log) -> None:
        for part, runs in zip(self._parts, self._joined.runs_of, strict=True):
            if self._settings.run and RUN not in part.headers and not (part.source.run or part.source.named):
                self._require_one_run(part, len(runs))
        for name in self._wanted.names:
            if self._settings.columns.get(name) != () or name in self._wanted.required:
                self._check_name(name, log)
        for name in self._wanted.in_every_run if len(self._parts) > 1 else ():
            self._refuse_sequels_without(name)

    def captions(self) -> dict[str, str]:
        """The units and groups of the columns, on which all files must agree."""
        seen = {name: (caption, "the training data") for name, caption in self._precedent.captions.items()}
        for part in self._parts:
            for name, caption in part.captions.items():
                other, place = seen.setdefault(name, (caption, part.rows.label))
                if other.casefold().replace(" ", "") != caption.casefold().replace(" ", ""):
                    subject = "The time" if name == TIME else f"'{name}'"
                    raise DataError(
                        f"{subject} is headed '{caption}' in {part.rows.label}, but '{other}' in {place}. "
                        "Convert or move the column. If both mean the same, spell them alike."
                    )
        return {name: caption for name, (caption, _) in seen.items()}

    def _require_one_run(self, part: Part, runs: int) -> None:
        """New data may do without the run column, unless it looks like several runs."""
        novel = [c for title, c in part.layout.unread.items() if title not in self._precedent.headers]
        if runs > 1 or any(_could_name_runs(part, column) for column in novel if column < part.layout.width):
            raise DataError(
                f"{part.rows.label} may hold several runs, but has "
                f"{no_column(self._settings.run or (), part.layout.headers)} Add that column."
            )

    def _check_name(self, name: str, log: Log) -> None:
        wanted = self._wanted
        has = self._joined.has.get(name, np.zeros(len(self._joined.names), bool))
        spellings = {part.headers.get(name, name) for part in self._parts} - {name}
        if spellings and name not in self._settings.columns:
            log.notes.append(f"'{name}' is read from the column {listing(sorted(spellings))}.")
        if has.all():
            return
        is_named = wanted.strict and name in self._settings.columns and name not in wanted.dispensable
        if name in wanted.in_every_run or (not has.any() and (name in wanted.required or is_named)):
            raise self._absence(name, has)
        is_sampled_elsewhere = name in wanted.measured and wanted.strict and bool(has.any())
        self._refuse_stand_ins(name, has, is_sampled_elsewhere or name in self._precedent.sampled)
        if is_sampled_elsewhere:
            absent = listing(compress(self._joined.names, ~has))
            log.notes.append(f"There is no column for '{name}' in the runs {absent}.")

    def _options(self, name: str) -> Alternatives:
        return self._settings.columns.get(name) or (name,)

    def _parts_of(self, runs: Mask) -> list[Part]:
        return [part for part, own in zip(self._parts, self._joined.runs_of, strict=True) if runs[own].any()]

    def _remedy(self, name: str, has: Mask) -> str:
        if self._wanted.precedent:
            return "If it has another header there, rename that."
        headers = json.dumps([*self._options(name), "HEADER"] if has.any() else "HEADER", ensure_ascii=False)
        return f"To read it from another column, write [data] columns = {{ {name} = {headers} }}."

    def _absence(self, name: str, has: Mask) -> DataError:
        run, remedy = int(has.argmin()), self._remedy(name, has)
        parts = self._parts_of(np.arange(len(has)) == run)
        files = listing(dict.fromkeys(part.source.label for part in parts), 3).replace("'", "")
        headers = list(dict.fromkeys(title for part in parts for title in part.layout.headers))
        taken = {title for part in parts for title in part.headers.values()}
        subject = f"Run '{self._joined.names[run]}'" if has.any() else "The data"
        if name in self._wanted.events:
            remedy += (
                f" If it never fires, add an empty column, or train with [events.{name}] optional = true."
            )
        return DataError(f"{subject} ({files}) has {no_column(self._options(name), headers, taken)} {remedy}")

    def _refuse_stand_ins(self, name: str, has: Mask, is_expected: bool) -> None:
        """A column may be absent only if no column of numbers that is not read could be the one."""
        options, trained_with = self._options(name), self._precedent.headers
        stems = {without_unit(str(each)) for each in (name, *options)} - {"t"}
        familiar = {*trained_with, *(title for part in self._parts_of(has) for title in part.layout.headers)}
        for part in self._parts_of(~has):
            for title, column in part.layout.unread.items():
                is_misspelt = name in self._wanted.dispensable and len(name) > 3 and suggestion(name, [title])
                is_suspect = (without_unit(title) in stems and title not in trained_with) or (
                    (is_expected or is_misspelt) and title not in familiar
                )
                if is_suspect and part.layout.has_numbers(column):
                    is_nowhere = not has.any() and not self._wanted.precedent
                    otherwise = (
                        f"write {name} = [] there" if is_nowhere else f"add an empty column '{options[0]}'"
                    )
                    raise DataError(
                        f"{part.rows.label} has no column '{options[0]}', but has '{title}', which is not "
                        f"read. {self._remedy(name, has)} Otherwise {otherwise}."
                    )

    def _refuse_sequels_without(self, name: str) -> None:
        """A file that takes up a run's log where another leaves off must log the same."""
        joined, parts = self._joined, self._parts
        holds = np.array([name in part.rows.columns for part in parts])
        for start, size, run in zip(joined.starts, joined.sizes, joined.names, strict=True):
            sheets, times = joined.places[start : start + size, 0], joined.times[start : start + size]
            covered = times[holds[sheets]]
            if len(covered) in (0, size):
                continue
            logged = {
                each for sheet in np.unique(sheets[holds[sheets]]) for each in parts[sheet].rows.columns
            }
            for sheet in np.unique(sheets[~holds[sheets]]):
                own, part = times[sheets == sheet], parts[sheet]
                is_outside = own[0] >= covered[-1] > covered[0] or own[-1] <= covered[0] < covered[-1]
                if is_outside and logged.intersection(part.rows.columns, self._wanted.inputs):
                    raise DataError(
                        f"{part.rows.label} continues the log of run '{run}', but has "
                        f"{no_column(self._options(name), part.layout.headers)} Add it, even if it is empty."
                    )


def _could_name_runs(part: Part, column: int) -> bool:
    """Whether a column sorts the rows into groups that either follow each other or share their times."""
    cells = pd.Series([text_of(cell) for cell in part.layout.cells(column) if not is_missing(cell)])
    names = cells.unique()
    if len(names) < 2 or not all(name.isdecimal() or not is_number(name) for name in names):
        return False
    repeats_times = len(np.unique(part.rows.times)) < len(part.rows.times)
    return 2 * len(names) <= len(cells) and (repeats_times or (cells != cells.shift()).sum() == len(names))


def warn_of_zeros(joined: Joined, parts: list[Part], wanted: Wanted, log: Log) -> None:
    """Some programs export 0 for what was never measured."""
    for name in wanted.measured + wanted.inputs:
        if not any(name in part.rows.columns for part in parts):
            continue
        column = joined.columns[name]
        zeros, counts = (np.add.reduceat(rows, joined.starts) for rows in (column == 0, ~np.isnan(column)))
        flat = (zeros == counts) & (counts > 1)
        # A feed is often off for a whole run, and then it is also off at times in the others.
        is_usual = name in wanted.inputs and (zeros[~flat].any() or flat.sum() > 1)
        if flat.any() and (counts > zeros).sum() >= flat.sum() and not is_usual:
            runs = listing(compress(joined.names, flat))
            log.warnings.append(
                f"'{name}' is 0 in every row of run {runs}, unlike in the other runs. If it was not measured "
                "there, empty those cells."
            )
