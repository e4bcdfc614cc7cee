"""A column of cells to numbers, and what each cell that is no number means there."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from hybridfit._errors import DataError
from hybridfit._reading._cells import (
    NO_RESULT,
    NOT_DETECTED,
    Cells,
    Numbers,
    are_filled,
    fault_of,
    is_missing,
    text_of,
)
from hybridfit._reading._dataset import Floats, Log, Mask


class Column:
    """`is_measured` is false for doses and inputs, where an empty cell has a meaning of its own."""

    def __init__(self, cells: Cells, name: str, is_measured: bool, describe: Callable[[int], str]) -> None:
        self._name, self._is_measured, self._describe = name, is_measured, describe
        self.numbers = Numbers.of(cells)
        self._text_rows = np.empty(0, np.intp)
        if cells.dtype.kind not in "fiub":
            gaps = np.flatnonzero(~self.numbers.present)
            self._text_rows = gaps[are_filled(cells[gaps])]
        self._codes, distinct = pd.factorize(cells[self._text_rows].astype(object))
        self._texts = [text_of(cell) for cell in distinct]

    @property
    def has_content(self) -> Mask:
        """The rows with a number, or with a cell that has lost its number."""
        lost = np.array([bool(fault_of(t)) and t.casefold() not in NO_RESULT for t in self._texts], bool)
        content = self.numbers.present
        content[self._text_rows] = lost[self._codes]
        return content

    def values(self, keep: Mask, mark: str, log: Log) -> Floats:
        values = self.numbers.read_with(mark)
        kept = keep[self._text_rows]
        codes, firsts, counts = np.unique(self._codes[kept], return_index=True, return_counts=True)
        for code, row, count in zip(codes, self._text_rows[kept][firsts].tolist(), counts, strict=True):
            self._judge(self._texts[code], row, count, log)
        for row in np.flatnonzero(keep & np.isinf(values))[:1].tolist():
            raise DataError(
                f"{self._describe(row)}, which is not finite. Correct it, or leave the cell empty."
            )
        return values[keep]

    def _judge(self, text: str, row: int, count: int, log: Log) -> None:
        """Passes a text that means "missing". `row` is the first of the `count` that hold it."""
        word = text.casefold()
        if is_missing(text):
            return
        if word in NOT_DETECTED or (word in NO_RESULT and self._is_measured):
            others = f", as do {count - 1} more of its cells" if count > 1 else ""
            advice = ' If it means "not detected", write 0 or half the detection limit.'
            log.warnings.append(
                f"{self._describe(row)}{others}. It is read as missing.{advice * (word in NOT_DETECTED)}"
            )
            return
        limit = " (such as half the detection limit)" if text.startswith("<") else ""
        advice = (
            f"which is not a number. Write a number{limit}, or leave the cell empty if the value is unknown."
        )
        raise DataError(f"{self._describe(row)}, {fault_of(text) or advice}")
