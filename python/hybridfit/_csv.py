"""Tables for spreadsheets: text stays text, and numbers keep every digit."""

import codecs
import re
from typing import BinaryIO

import numpy as np
import pandas as pd
from pydantic_core import to_json

from hybridfit._files import StrPath, replacing

_ROWS_AT_ONCE = 20_000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
# Spreadsheets in many countries split at semicolons, which would let a formula start inside a name.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def save_csv(table: pd.DataFrame, file: StrPath) -> None:
    texts = [*table.columns, *pd.unique(table.select_dtypes(["object", "string"]).to_numpy().ravel())]
    with replacing(file) as stream:
        if not all(str(text).isascii() for text in texts):
            stream.write(codecs.BOM_UTF8)  # without it Excel assumes the system's code page
        write_csv(table, stream)


def write_csv(table: pd.DataFrame, stream: BinaryIO) -> None:
    stream.write((",".join(_text_cell(str(name)) for name in table.columns) + "\n").encode())
    for first in range(0, len(table), _ROWS_AT_ONCE):
        columns = [_cells(column) for _, column in table.iloc[first : first + _ROWS_AT_ONCE].items()]
        stream.write(("\n".join(map(",".join, zip(*columns, strict=True))) + "\n").encode())


def _cells(column: pd.Series) -> list[str]:
    if column.dtype.kind == "f":
        # The shortest digits that read back exactly, several times as fast as DataFrame.to_csv.
        numbers = to_json(column.tolist()).decode()[1:-1]
        return numbers.replace("NaN", "").replace("Infinity", "inf").split(",")
    codes, distinct = pd.factorize(column)
    cells = np.array([*map(_text_cell, distinct.astype(str)), ""], dtype=object)
    return list(cells[codes])  # the code of a missing value is -1


def _text_cell(text: str) -> str:
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
