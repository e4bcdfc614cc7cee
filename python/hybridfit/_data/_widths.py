"""Rows of a text file that have more or fewer cells than its header."""

import numpy as np
import pandas as pd

from hybridfit._data._cells import Cells, Numbers, is_word, text_of
from hybridfit._data._dataset import Mask
from hybridfit._data._layout import Layout
from hybridfit._data._text import Text
from hybridfit._errors import DataError


def check_widths(layout: Layout, start: int, cells: dict[int, Cells], keep: Mask) -> None:
    """In text, a cell too many or too few moves values under the wrong header."""
    sheet, width = layout.sheet, layout.width
    if not isinstance(sheet, Text):
        return
    extra = cells[width]
    rows = [r for r in np.flatnonzero(keep & pd.notna(extra)) if text_of(extra[r])[:1] not in ("", "#")]
    if rows and not (all(map(is_word, extra[rows])) and _are_remarks(layout, start, rows, keep)):
        row = next((row for row in rows if not is_word(extra[row])), rows[0])
        raise DataError(
            f"{sheet.label} row {start + 1 + row} has more cells than the {width} headers. Add "
            "the missing header, or put quotation marks around a cell that holds the separator."
        )
    if sheet.separator == " ":
        for row in np.flatnonzero(keep & pd.isna(cells[width - 1]))[:1]:
            raise DataError(
                f"{sheet.label} row {start + 1 + row} has fewer cells than the {width} headers. With "
                "spaces between columns, write NA for a missing value, and headers without spaces."
            )


def _are_remarks(layout: Layout, start: int, rows: list[np.intp], keep: Mask) -> bool:
    """Whether the words past the last header of these rows cannot have been pushed there."""
    width = layout.width
    numeric = {*layout.values.values(), *layout.long[1:]}
    if width - 1 in numeric:
        return True
    last = layout.sheet.column(start, width - 1)
    if width - 2 in numeric and all(map(is_word, last[rows])):  # a remark that holds the separator
        return True
    usual = np.delete(last, rows)[np.delete(keep, rows)]
    return bool(Numbers.of(usual).present.any()) and not any(map(is_word, pd.unique(usual)))
