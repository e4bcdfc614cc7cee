"""Which rows of a sheet belong to which run."""

import numpy as np

from hybridfit._data._clocks import MICROSECONDS, Clock
from hybridfit._data._dataset import Floats, Integers, Log
from hybridfit._data._parts import Part
from hybridfit._data._rows import Rows
from hybridfit._data._settings import DataSettings
from hybridfit._errors import DataError

_EARLY = 0.25
"""A clock that falls back into this first share of a run has started again."""


def _restarts(times: Floats) -> Integers | None:
    """The rows at which the clock starts again, or None if it also goes back in other ways."""
    steps = np.diff(times)
    newest_first = np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0)
    breaks = np.flatnonzero(steps > 0 if newest_first else steps < 0) + 1
    starts = np.append(0, breaks)
    low, high = np.minimum.reduceat(times, starts), np.maximum.reduceat(times, starts)
    early = np.abs(np.diff(low)) <= _EARLY * np.maximum((high - low)[1:], (high - low)[:-1])
    before = high[1:] > high[:-1] if newest_first else low[1:] < low[:-1]
    long = np.diff(starts, append=len(times)) > 2
    clean = (high > low).all() and (early | before & long[1:] & long[:-1]).all()
    return breaks if clean or not len(breaks) else None


def _split_by_clock(rows: Rows, name: str, is_one_run: bool, log: Log) -> tuple[list[str], Integers]:
    codes = np.zeros(len(rows.times), dtype=np.intp)
    breaks = _restarts(rows.times)
    if breaks is None:
        times = rows.times
        falls = np.flatnonzero(np.diff(times) < 0) + 1
        # Rows entered late, or shuffled, are harmless as long as they cannot be another run's.
        late = np.count_nonzero(times < np.maximum.accumulate(times))
        stray = late == len(falls) or 4 * len(falls) >= len(times)
        if not is_one_run and not (stray and len(np.unique(times)) == len(times)):
            raise DataError(
                f"{rows.label} row {rows.numbers[falls[0]]}: the time goes back, but not as if a new run "
                "began. Sort the rows by time, or name the runs in a column and set [data] run."
            )
        log.notes.append(f"{rows.label}: the rows were sorted by time.")
    if breaks is None or not len(breaks):
        return [name], codes
    log.notes.append(
        f"{rows.label}: {len(breaks) + 1} runs, as the clock restarts (row {rows.numbers[breaks[0]]})."
    )
    codes[breaks] = 1
    return [f"{name}-{number + 1}" for number in range(len(breaks) + 1)], codes.cumsum()


def _check_named_runs(rows: Rows, names: list[str], codes: Integers, samples: tuple[str, ...]) -> None:
    """Rows of a named run may come in any order, but a second series of samples suggests a wrong name."""
    order = np.argsort(codes, kind="stable")
    sorted_codes, sizes = codes[order], np.bincount(codes)
    falls = (np.diff(rows.times[order]) < 0) & (np.diff(sorted_codes) == 0)
    counts, ends = np.bincount(sorted_codes[1:][falls], minlength=len(names)), sizes.cumsum()
    for code in np.flatnonzero((counts > 0) & (4 * counts <= sizes)):
        members = order[ends[code] - sizes[code] : ends[code]]
        breaks = _restarts(rows.times[members])
        if breaks is None or not len(breaks):
            continue
        sampled = (~np.isnan(rows.columns[name][members]) for name in samples if name in rows.columns)
        if rows.names_filled_in or any(np.logical_or.reduceat(s, [0, *breaks]).sum() > 1 for s in sampled):
            place = f"{rows.label} row {rows.numbers[members[breaks[0]]]}"
            message = f"{place}: the clock of run '{names[code]}' starts again."
            if rows.names_filled_in:
                raise DataError(f"{message} Write the run's name on every row.")
            raise DataError(
                f"{message} If the rows are another run, rename it. If they are replicates, set [data] "
                "replicates = true."
            )


def _check_midnight(rows: Rows, codes: Integers) -> None:
    """A time of day falls back at midnight, which must pass neither for a new run nor for disorder."""
    if rows.clock is not Clock.HOURS or rows.times.max() >= MICROSECONDS["d"]:
        return
    order = np.argsort(codes, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        times = rows.times[members]
        falls = np.flatnonzero(np.diff(times) < 0) + 1
        is_stopwatch = 0 in (times[0], times[-1]) and times.max() < 18 * MICROSECONDS["h"]
        if len(falls) and not is_stopwatch:
            raise DataError(
                f"{rows.label} row {rows.numbers[members[falls[0]]]}: the time of day goes back, as at "
                "midnight. Name the column of dates with [data] date, or write the time as a number."
            )


def split_runs(
    part: Part, settings: DataSettings, samples: tuple[str, ...], log: Log
) -> tuple[list[str], Integers]:
    """The names of a sheet's runs, and for each row its index among them."""
    rows, group = part.rows, part.source.run
    names = rows.run_names
    codes = np.zeros(len(rows.times), dtype=np.intp) if rows.run_codes is None else rows.run_codes
    _check_midnight(rows, codes)
    if group is not None:
        if len(names) > 1:
            raise DataError(
                f"[data] runs gives {rows.label} to run '{group}', but it holds the runs '{names[0]}' and "
                f"'{names[1]}'. List it under [data] files instead."
            )
        names = [group]
    if not names:
        return _split_by_clock(rows, part.name, bool(settings.run), log)
    _check_named_runs(rows, names, codes, () if settings.replicates else samples)
    return names, codes
