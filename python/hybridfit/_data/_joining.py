"""The rows of all sheets, joined into runs on their names and times."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np

from hybridfit._data._clocks import EPOCH, MICROSECONDS, Clock
from hybridfit._data._dataset import Floats, Integers, Log, Mask, Sides
from hybridfit._data._labels import Labels
from hybridfit._data._parts import Part
from hybridfit._data._settings import DataSettings, Wanted
from hybridfit._data._splitting import split_runs
from hybridfit._errors import DataError


@dataclass
class Joined:
    """All runs in one table, sorted by run and time."""

    names: list[str]
    starts: Integers
    times: Floats
    columns: dict[str, Floats]
    has: dict[str, Mask]
    """For each column, the runs whose files have it."""
    origins: list[datetime | None]
    tested: Mask
    sources: tuple[str, ...]
    places: Integers
    runs_of: list[Integers]
    """For each part, its runs."""
    censored: dict[str, Sides] = field(default_factory=dict)
    labels: Labels = field(default_factory=Labels)

    @property
    def sizes(self) -> Integers:
        return np.diff(self.starts, append=len(self.times))


def join(parts: list[Part], settings: DataSettings, wanted: Wanted, log: Log) -> Joined:
    index: dict[str, int] = {}
    runs_of, codes_of = [], []
    for part in parts:
        names, codes = split_runs(part, settings, wanted.samples, log)
        if part.rows.clock is Clock.HOURS and settings.time_unit:
            part.rows.times, part.rows.clock = (
                part.rows.times / MICROSECONDS[settings.time_unit],
                Clock.NUMBER,
            )
        runs_of.append(np.array([index.setdefault(name, len(index)) for name in names]))
        codes_of.append(runs_of[-1][codes])
    names = list(index)
    _refuse_repeated_samples(parts, codes_of, names, wanted.samples)

    codes, times = np.concatenate(codes_of), np.concatenate([part.rows.times for part in parts])
    steps = np.diff(codes)
    is_sorted = ((steps > 0) | (steps == 0) & (np.diff(times) >= 0)).all()
    order = slice(None) if is_sorted else np.lexsort((times, codes))
    starts = np.searchsorted(codes[order], np.arange(len(names)))
    sheet = np.repeat(np.arange(len(parts)), [len(part.rows.times) for part in parts])
    places = np.column_stack([sheet, np.concatenate([part.rows.numbers for part in parts])])[order]
    labels = tuple(part.rows.label for part in parts)
    joined = Joined(
        names, starts, times[order], {}, {}, [], np.zeros(len(names), bool), labels, places, runs_of
    )

    for name in wanted.names:
        holders = [runs for part, runs in zip(parts, runs_of, strict=True) if name in part.rows.columns]
        if holders:
            pieces = [
                part.rows.columns[name]
                if name in part.rows.columns
                else np.full_like(part.rows.times, np.nan)
                for part in parts
            ]
            joined.columns[name] = np.concatenate(pieces)[order]
            joined.has[name] = np.bincount(np.concatenate(holders), minlength=len(names)) > 0
        if any(name in part.rows.censored for part in parts):
            sides = [part.rows.censored.get(name, np.zeros(len(part.rows.times), np.int8)) for part in parts]
            joined.censored[name] = np.concatenate(sides)[order]
    for part, runs in zip(parts, runs_of, strict=True):
        joined.tested[runs] |= part.source.test
    for part, own in zip(parts, codes_of, strict=True):
        joined.labels.add_rows(part.rows.groups, own, names, part.rows.label, part.rows.numbers)
    clocks = _clocks(parts, runs_of, names)
    _check_lookalikes(joined, log)
    _convert_clocks(joined, clocks, settings.time_unit)
    return joined


def _clocks(parts: list[Part], runs_of: list[Integers], names: list[str]) -> list[Clock]:
    """Each run's clock, on which all its files must agree."""
    first: dict[int, Part] = {}
    for part, runs in zip(parts, runs_of, strict=True):
        for run in runs.tolist():
            one, other = first.setdefault(run, part).rows, part.rows
            if one.clock is not other.clock:
                raise DataError(
                    f"Run '{names[run]}' has {one.clock.value} for its time in {one.label}, but "
                    f"{other.clock.value} in {other.label}. Choose columns of one kind with [data] time."
                )
    return [first[run].rows.clock for run in range(len(names))]


def _convert_clocks(joined: Joined, clocks: list[Clock], unit: str | None) -> None:
    """Stamps become the time since their run's first."""
    dated = np.array([clock in (Clock.STAMP, Clock.ZONED) for clock in clocks])
    firsts = joined.times[joined.starts]
    joined.origins = [None] * len(clocks)
    if unit and dated.any():
        elapsed = (joined.times - np.repeat(firsts, joined.sizes)) / MICROSECONDS[unit]
        joined.times = np.where(np.repeat(dated, joined.sizes), elapsed, joined.times)
        for run in np.flatnonzero(dated):
            origin = EPOCH + timedelta(microseconds=firsts[run])
            joined.origins[run] = origin.replace(tzinfo=UTC) if clocks[run] is Clock.ZONED else origin


def _refuse_repeated_samples(
    parts: list[Part], codes_of: list[Integers], names: list[str], samples: tuple[str, ...]
) -> None:
    for name in samples if len(parts) > 1 else ():
        holders: dict[int, Part] = {}
        for part, codes in zip(parts, codes_of, strict=True):
            if name in part.rows.columns:
                for run in np.unique(codes[~np.isnan(part.rows.columns[name])]).tolist():
                    if (other := holders.setdefault(run, part)) is not part:
                        raise DataError(
                            f"{other.rows.label} and {part.rows.label} both hold '{name}' of run "
                            f"'{names[run]}'. If they are different runs, rename one; otherwise keep the "
                            "column in one place only."
                        )


def _check_lookalikes(joined: Joined, log: Log) -> None:
    """Two runs start at the same time, as a rule. Two pieces of one run do not."""
    seen: dict[str, int] = {}
    for run, name in enumerate(joined.names):
        other = seen.setdefault(re.sub(r"^0+|\.0$| ", "", name.casefold()), run)
        if other == run:
            continue
        pair = f"'{joined.names[other]}' and '{name}'"
        if joined.times[joined.starts[other]] != joined.times[joined.starts[run]]:
            raise DataError(f"{pair} may be one run. Spell them alike, or give them clearly different names.")
        log.warnings.append(f"{pair} are read as two runs. If they are one, spell them alike.")
