"""Tables for spreadsheets: text stays text, and numbers keep every digit."""

import codecs
import re
from itertools import groupby
from typing import BinaryIO

import numpy as np
import orjson
import pandas as pd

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
        columns = [column for _, column in table.iloc[first : first + _ROWS_AT_ONCE].items()]
        parts: list[list[bytes]] = []
        for are_numbers, group in groupby(columns, _fits_json):
            neighbours = list(group)
            parts += [_number_rows(neighbours)] if are_numbers else map(_text_cells, neighbours)
        stream.write(b"\n".join(map(b",".join, zip(*parts, strict=True))) + b"\n")


def _fits_json(column: pd.Series) -> bool:
    return column.dtype == np.float64 and not np.isinf(column.to_numpy()).any()


def _number_rows(columns: list[pd.Series]) -> list[bytes]:
    """The shortest digits that read back exactly, many times as fast as DataFrame.to_csv."""
    values = np.column_stack(columns)
    rows = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    return (rows.replace(b"null", b"") if np.isnan(values).any() else rows).split(b"],[")


def _text_cells(column: pd.Series) -> list[bytes]:
    codes, distinct = pd.factorize(column)
    texts = distinct.astype(str)
    cells = [text.encode() for text in (texts if column.dtype.kind == "f" else map(_text_cell, texts))]
    return list(np.array([*cells, b""], dtype=object)[codes])  # the code of a missing value is -1


def _text_cell(text: str) -> str:
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
