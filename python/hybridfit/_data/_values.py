"""A column of cells to numbers, and what each cell that is no number means there."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from hybridfit._data._cells import (
    NO_RESULT,
    NOT_DETECTED,
    Cells,
    Numbers,
    are_filled,
    bound_of,
    fault_of,
    is_below_limit,
    is_missing,
    readings,
    text_of,
)
from hybridfit._data._dataset import Floats, Log, Mask, Sides
from hybridfit._errors import DataError


class Column:
    """`is_measured` is false for doses and inputs, where an empty cell has a meaning of its own."""

    def __init__(
        self, cells: Cells, name: str, is_measured: bool, limit: float | None, describe: Callable[[int], str]
    ) -> None:
        self._name, self._is_measured, self._describe = name, is_measured, describe
        self.numbers = Numbers.of(cells)
        self._text_rows = self._codes = np.empty(0, np.intp)
        self._texts: list[str] = []
        if cells.dtype.kind not in "fiub":
            gaps = np.flatnonzero(~self.numbers.present)
            self._text_rows = gaps[are_filled(cells[gaps])]
            self._codes, distinct = pd.factorize(cells[self._text_rows].astype(object))
            self._texts = [text_of(cell) for cell in distinct]
        self.sides: Sides = np.zeros(len(cells), np.int8)
        if is_measured and self._texts:
            self._read_bounds(limit)

    def _read_bounds(self, limit: float | None) -> None:
        """Moves the bounds from the texts to the numbers."""

        def read(text: str) -> tuple[float, float, float]:
            if bound := bound_of(text):
                return bound[0], *readings(bound[1])
            if limit is not None and (is_below_limit(text) or text.casefold() in NOT_DETECTED):
                return -1, limit, limit
            return 0, np.nan, np.nan

        rows = self._text_rows
        sides, point, comma = np.array([read(text) for text in self._texts])[self._codes].T
        self.sides[rows], self.numbers.point[rows], self.numbers.comma[rows] = sides, point, comma
        self._text_rows, self._codes = rows[sides == 0], self._codes[sides == 0]

    @property
    def has_content(self) -> Mask:
        """The rows with a number, or with a cell that stands for one."""
        lost = np.array(
            [
                bool(fault_of(t) or bound_of(t) or is_below_limit(t)) and t.casefold() not in NO_RESULT
                for t in self._texts
            ],
            bool,
        )
        content = self.numbers.present
        content[self._text_rows] = lost[self._codes]
        return content

    def values(self, keep: Mask, mark: str, log: Log) -> Floats:
        values = self.numbers.read_with(mark)
        if self._texts:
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
        name_limit = f"give the detection limit, as in [outputs] {self._name} = {{ limit = 0.1 }}."
        if word in NOT_DETECTED or (word in NO_RESULT and self._is_measured):
            others = f", as do {count - 1} more of its cells" if count > 1 else ""
            message = f"{self._describe(row)}{others}. It is read as missing."
            if word in NOT_DETECTED:
                message += f' If it means "not detected", {name_limit if self._is_measured else "write 0."}'
            log.warnings.append(message)
            return
        if is_below_limit(text) and self._is_measured:
            advice = f"but no number. Write a bound such as <0.1, or {name_limit}"
        elif is_below_limit(text) or bound_of(text):
            advice = "but only a sample of an output or a state may be a bound. Write a number."
        else:
            advice = "which is not a number. Write a number, or leave the cell empty if the value is unknown."
        raise DataError(f"{self._describe(row)}, {fault_of(text) or advice}")
