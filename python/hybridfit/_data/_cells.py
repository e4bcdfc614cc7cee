"""Cells to numbers: decimal and thousands marks, and the spellings of a missing value."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridfit._data._dataset import Floats, Mask

Cells = NDArray[Any]

MISSING = frozenset(
    {"", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "/", "na", "n/a", "n.a.", "n.a", "<na>"}
    | {"nan", "-nan", "nat", "n.m.", "n.b.", "k.a.", "null", "none", "missing"}
)
NOT_DETECTED = frozenset({"nd", "n.d.", "n.d", "n. d.", "n/d", "n.n.", "not detected"})
"""These also stand for "not determined"."""
_BELOW_LIMIT = re.compile(
    r"(<=?|≤|below|under) ?(l?lo[dq]|[mi]?dl|ql|bg|nw?g|(detection )?limit)|b\.?(lq|ql|lo[dq]|ld|d\.?l)\.?",
    re.IGNORECASE,
)
_BOUND = re.compile(r"(?:(<=?|≤)|>=?|≥) ?(.+)")
NO_RESULT = frozenset({"#n/a", "#nv", "#div/0!"})
"""What a sound formula gives where nothing was measured."""
UNCLEAR_HOURS = "#day 59 or 60"
MATLAB_OBJECT = "#MATLAB"
_FAULTS = {
    re.compile(r"#([A-Z][A-Z/0_]+[!?]|N/A|NV|#+)$|Err:\d+$", re.IGNORECASE): (
        "which is a spreadsheet's error. Mend the formula, or write the value."
    ),
    re.compile("=[^=]|=$"): (
        "a formula with no saved value. Recalculate the workbook in a spreadsheet program, and save it."
    ),
    re.compile(UNCLEAR_HOURS): "as this format cannot tell them apart. Format the cells as [h]:mm.",
    re.compile(MATLAB_OBJECT): "which only MATLAB can read. Save it as numbers or text, as with hours(t).",
}

_TYPOGRAPHY = str.maketrans(
    "\N{MINUS SIGN}\N{EN DASH}\N{FULLWIDTH FULL STOP}\N{RIGHT SINGLE QUOTATION MARK}", "--.'"
)
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f]")
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d?\d?([{other} '])\d{{3}}(?:\1\d{{3}})*)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
# Most cells are plain and read one way only, which spares them the forms above.
_PLAIN = re.compile(r"-?(?![1-9]\d?\d?[.,]\d{3}$)\d+(?:([.,])\d+)?").fullmatch


def text_of(cell: object) -> str:
    """A cell as it looks on screen, without stray spaces; a workbook's 7.0 is "7"."""
    if isinstance(cell, str):
        if not cell.isascii():
            cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
        return " ".join(cell.split())
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell)


def are_of_type(cells: Cells, kind: type) -> Mask:
    return np.fromiter(map(isinstance, cells, repeat(kind)), np.bool_, len(cells))


def are_filled(cells: Cells) -> Mask:
    filled: Mask = pd.notna(cells)
    if cells.dtype.kind == "O":
        filled[filled] = cells[filled] != ""
    return filled


def is_missing(cell: object) -> bool:
    return text_of(cell).casefold() in MISSING


def fault_of(cell: object) -> str | None:
    """For a cell that stands in for a value that was lost: what it is, and what to do."""
    text = cell.strip() if isinstance(cell, str) else ""
    return next((advice for form, advice in _FAULTS.items() if form.match(text)), None)


def bound_of(text: str) -> tuple[int, str] | None:
    """For a text such as "<0.3", the side on which the truth lies, and the number."""
    match = _BOUND.fullmatch(text)
    return (-1 if match[1] else 1, match[2]) if match and is_number(match[2]) else None


def is_below_limit(text: str) -> bool:
    return bool(_BELOW_LIMIT.fullmatch(text))


def is_word(cell: object) -> bool:
    """Whether a cell is text that could not stand in a column of numbers."""
    if not (text := text_of(cell)):
        return False
    is_result = is_number(cell) or bound_of(text) or is_below_limit(text) or text.casefold() in NOT_DETECTED
    return not (is_result or is_missing(cell) or fault_of(cell))


def readings(cell: object) -> tuple[float, float]:
    """A cell's value if the decimal mark is a point, and if it is a comma; NaN where it has none."""
    if not isinstance(cell, str):
        value = float(cell) if isinstance(cell, Real | Decimal | np.bool_) else math.nan
        return value, value
    if plain := _PLAIN(cell):
        value, mark = float(cell.replace(",", ".")), plain[1]
        return math.nan if mark == "," else value, math.nan if mark == "." else value
    text = text_of(cell).translate(_TYPOGRAPHY)
    text = {"true": "1", "false": "0"}.get(text.lower(), text)
    point, comma = (
        float(text.translate(_TO_PYTHON[mark])) if form.fullmatch(text) else math.nan
        for mark, form in _FORMS.items()
    )
    return point, comma


def is_number(cell: object) -> bool:
    return not all(map(math.isnan, readings(cell)))


def has_number_with(mark: str, cells: Cells) -> bool:
    """Whether some text among the cells is a number that holds the mark."""
    texts = cells[are_of_type(cells, str)] if cells.dtype.kind == "O" else ()
    return any(mark in text.translate(_TYPOGRAPHY) and is_number(text) for text in texts)


@dataclass(frozen=True)
class Numbers:
    """A column read with either decimal mark. Only cells like 1,234 give two different numbers."""

    point: Floats
    comma: Floats

    @classmethod
    def of(cls, cells: Cells) -> "Numbers":
        if cells.dtype.kind in "fiub":
            values = cells.astype(np.float64, copy=False)
            return cls(values, values)
        cells = cells.astype(object, copy=False)
        ready = are_of_type(cells, float)
        codes, distinct = pd.factorize(cells[~ready], use_na_sentinel=False)
        both = np.empty((2, len(cells)))
        both[:, ready] = cells[ready].astype(np.float64)
        both[:, ~ready] = np.fromiter(map(readings, distinct), (np.float64, 2), len(distinct))[codes].T
        return cls(both[0], both[1])

    @property
    def present(self) -> Mask:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> Mask:
        return (self.point < self.comma) | (self.point > self.comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks of the cells that read one way only."""
        if self.point is self.comma:
            return set()
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}

    def read_with(self, mark: str) -> Floats:
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return np.where(np.isnan(first), second, first)


def marks_among(cells: Iterable[object]) -> set[str]:
    """The decimal marks that some loose cells show beyond doubt."""
    texts = [cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)]
    return Numbers.of(np.array(texts, dtype=object)).marks if texts else set()
