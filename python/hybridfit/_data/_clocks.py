"""Time columns that hold date-time stamps or hh:mm:ss."""

import math
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd

from hybridfit._data._cells import Cells, are_filled, are_of_type, is_number, text_of
from hybridfit._data._dataset import Floats
from hybridfit._errors import DataError

# Stamps are kept in whole microseconds, which a float holds exactly.
MICROSECONDS = {"s": 1e6, "min": 60e6, "h": 3600e6, "d": 86400e6}
EPOCH = datetime(1970, 1, 1)

_HOURS = re.compile(
    r"(?:(\d+)(?: days?,? |\.))?(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([AP])\.?M\.?)?"
    r" ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_PLAIN_STAMP = re.compile(r"([-./\d]{8,10})[ T]([\d:.]+)").fullmatch
_DAY = re.compile(r"(\d{4}|\d\d?)([-./]) ?(\d\d?)\2 ?(\d{4}|\d\d?)")
_DAY_IN_WORDS = re.compile(r"(?:[A-Za-z]+,? )?(?:\d\d?\W+[A-Za-z]{3,}|[A-Za-z]{3,}\W+\d\d?)\W+(?:\d\d){1,2}")


_UNITS = {
    "ms": "ms",
    "s": "s|secs?|seconds?|sek(unden)?",
    "min": "mins?|minute[sn]?",
    "h": "h|hrs?|hours?|std|stunden",
    "d": "d|days?|tage?",
}
_UNIT = re.compile("|".join(f"(?P<{unit}>{spellings})" for unit, spellings in _UNITS.items())).fullmatch
_DATE_NUMBERS = (  # who writes them, their unit, their value in 1970, and how many make a day
    ("a spreadsheet's", "d", 25569, 1),
    ("MATLAB's", "d", 719529, 1),
    ("an astronomer's", "d", 2440587.5, 1),
    ("Unix's", "s", 0, 86400),
    ("Unix's", "ms", 0, 86400e3),
)


def unit_named(text: str) -> str | None:
    """The unit of time that a cell such as "[h]" or "Days" names."""
    match = _UNIT(text.strip("[]() .").casefold())
    return match.lastgroup if match else None


def as_date_numbers(times: Floats) -> tuple[str, str] | None:
    """Whose numbers for dates these look like, and their unit: ten years at most, from 1980 to 2099."""
    earliest, latest = times.min(), times.max()
    for owner, unit, in_1970, per_day in _DATE_NUMBERS:
        first, last = (earliest - in_1970) / per_day, (latest - in_1970) / per_day
        if 3652 < first <= last < min(47482, first + 3650):
            return owner, unit
    return None


class Clock(Enum):
    NUMBER = "plain numbers"
    HOURS = "times like 12:30:00"
    STAMP = "dates"
    ZONED = "dates with a time zone"


def _parts(cell: object) -> tuple[str, str]:
    """The date and the time of day, as text."""
    if isinstance(cell, str) and (plain := _PLAIN_STAMP(cell)):
        return plain[1], plain[2]
    if isinstance(cell, timedelta):
        seconds = cell.total_seconds()
        return "", f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}:{seconds % 60:09.6f}"
    text = text_of(cell)
    colon = text.find(":")
    if colon < 0:
        return text, ""
    if (colon < 8 or "day " in text or "days" in text) and _HOURS.fullmatch(text):
        return "", text
    return text[: colon - 2].rstrip(" T,_-"), text[colon - 2 :].lstrip(" T_")


def kind_of(cell: object) -> Clock | None:
    """The clock that a cell could belong to."""
    if is_number(cell):
        return Clock.NUMBER
    day, hours = _parts(cell)
    if _DAY.fullmatch(day) or _DAY_IN_WORDS.fullmatch(day):
        return Clock.STAMP
    return Clock.HOURS if not day and _HOURS.fullmatch(hours) else None


def clock_of(cells: Cells) -> Clock:
    """The clock of most cells in a column."""
    if cells.dtype.kind != "O":
        return {"M": Clock.STAMP, "m": Clock.HOURS}.get(cells.dtype.kind, Clock.NUMBER)
    filled = cells[are_filled(cells)]
    # A few cells may choose, since `Reader` refuses each row of numbers that the chosen clock cannot read.
    kinds = [kind for kind in map(kind_of, filled[:: len(filled) // 20 + 1]) if kind]
    kinds = kinds or list(filter(None, map(kind_of, pd.unique(filled))))
    return max(dict.fromkeys(kinds), key=kinds.count, default=Clock.NUMBER)


def _hours(text: str) -> tuple[float, bool]:
    """Microseconds since midnight (in UTC, given a zone), and whether there was a zone."""
    match = _HOURS.fullmatch(text)
    if not match:
        return math.nan, False
    days, hours, minutes, seconds, half, zone = match.groups("")
    hour = int(hours) % 12 + 12 * (half.upper() == "P") if half else int(hours)
    minute = (int(days or 0) * 24 + hour) * 60 + int(minutes)
    if zone.startswith(("+", "-")):
        minute -= int(zone[:3]) * 60 + int(zone[0] + (zone[3:].lstrip(":") or "0"))
    return round((minute * 60 + float(seconds.replace(",", ".") or 0)) * 1e6), bool(zone)


def _midnight(text: str, day_first: bool) -> float:
    try:
        if match := _DAY.fullmatch(text):
            first, second, third = int(match[1]), int(match[3]), int(match[4])
            year = third + 2000 * (third < 100)
            if len(match[1]) == 4:
                day = datetime(first, second, third)
            else:
                day = datetime(year, second, first) if day_first else datetime(year, first, second)
        elif _DAY_IN_WORDS.fullmatch(text):
            day = pd.to_datetime(text, dayfirst=text[0].isdigit()).to_pydatetime()
        else:
            return math.nan
    except ValueError:
        return math.nan
    return (day - EPOCH) / timedelta(microseconds=1)


def _is_day_first(days: Any, stated: bool | None, cell_with: Callable[[str], str]) -> bool:
    """Settles the order of day and month for a whole column."""
    matches = [match for match in map(_DAY.fullmatch, days) if match and len(match[1]) < 4]
    firsts, lasts = {match[1] for match in matches}, {match[4] for match in matches}
    if len(lasts) > 1 and len(firsts) < len(lasts) and all(len(last) < 4 for last in lasts):
        raise DataError(f"{cell_with(matches[0][0])}, whose year is unclear. Write years with four digits.")
    proofs = {int(m[1]) > 12: m[0] for m in matches if max(int(m[1]), int(m[3])) > 12}
    if len(proofs) == 2:
        raise DataError(
            f"{cell_with(proofs[False])}, but '{proofs[True]}' in the same column has the day first. "
            "Write all dates one way."
        )
    if proofs:
        return True in proofs
    # Dates with points are written day first wherever they are in use.
    doubtful = [match[0] for match in matches if int(match[1]) != int(match[3]) and match[2] != "."]
    if doubtful and stated is None:
        raise DataError(
            f"{cell_with(doubtful[0])}, which reads both as day/month and as month/day. "
            "Set [data] day_first = true or false."
        )
    return stated is not False


def _refuse_swapped_dates(cells: Cells, describe: Callable[[int], str]) -> None:
    """A spreadsheet of another country swaps day and month where it can, and leaves the rest as text."""
    dates = [cell for cell in cells[are_of_type(cells, date)] if pd.notna(cell)]
    if dates and all(day.day <= 12 for day in dates) and any(day.day != day.month for day in dates):
        for row, cell in enumerate(cells):
            if isinstance(cell, str) and (match := _DAY.match(cell.strip())) and len(match[1]) < 4:
                raise DataError(
                    f"{describe(row)} as text, among real dates whose day and month the spreadsheet may "
                    "have swapped. Check the dates, and store them all one way."
                )


def read_clock(
    cells: Cells, clock: Clock, day_first: bool | None, describe: Callable[[int], str]
) -> tuple[Floats, Clock]:
    """Microseconds since 1970, or since 0:00; NaN for a cell that is not such a time."""
    if cells.dtype.kind in "mM":
        counts = cells.astype(cells.dtype.str[1:3] + "[us]").astype(np.int64)
        return np.where(np.isnat(cells), np.nan, counts), clock
    _refuse_swapped_dates(cells, describe)
    days, hours = np.fromiter(map(_parts, cells), np.dtype((object, 2)), len(cells)).T
    hour_codes, distinct = pd.factorize(hours)
    since_midnight, zoned = np.array([_hours(text) for text in distinct], dtype=float)[hour_codes].T
    if clock is Clock.HOURS:
        return np.where(days == "", since_midnight, np.nan), clock
    day_codes, distinct = pd.factorize(days)
    order = _is_day_first(distinct, day_first, lambda day: describe(int(np.argmax(days == day))))
    stamps = np.array([_midnight(day, order) for day in distinct])[day_codes]
    stamps += np.where(hours == "", 0.0, since_midnight)
    stamps[since_midnight > 2 * MICROSECONDS["d"]] = np.nan  # No time of day, in any zone.
    if not zoned.any():
        return stamps, clock
    if (local := ~np.isnan(stamps) & (zoned == 0)).any():
        raise DataError(f"{describe(int(local.argmax()))}, without the time zone that others have. Add it.")
    return stamps, Clock.ZONED
