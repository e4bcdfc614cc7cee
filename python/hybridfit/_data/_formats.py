"""Files of each format to sheets."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd
from pandas.io.common import get_handle, infer_compression  # type: ignore[import-not-found]

from hybridfit._data._matlab import matlab_tables
from hybridfit._data._sheets import MAX_ROWS, Frame, Head, Sheet
from hybridfit._data._text import Text
from hybridfit._data._workbooks import SIGNATURES, worksheets
from hybridfit._errors import DataError, HybridFitError

_PARQUET = (".parquet", ".pq")


def unpacked(path: Path) -> Path:
    """The name without the extension of its compression."""
    return path.with_suffix("") if infer_compression(path, "infer") else path


@contextmanager
def _blaming(label: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (HybridFitError, MemoryError):
        raise
    except PermissionError as error:
        raise DataError(f"{label} cannot be opened: {error.strerror}.") from None
    except Exception as error:  # The libraries raise many types for a damaged file.
        raise DataError(f"{label} cannot be read ({error}). Save it again {remedy}.") from None


@contextmanager
def _opened(path: Path, label: str) -> Iterator[IO[bytes]]:
    with (
        _blaming(label, "as one table, in the format that its extension names"),
        get_handle(path, "rb", compression="infer", is_text=False) as handles,
    ):
        yield handles.handle


def count_rows(path: Path, label: str) -> int:
    """The lines below the first, without holding the file in memory. Counting stops past the limit."""
    with _opened(path, label) as file:
        if unpacked(path).suffix.lower() in _PARQUET:
            from pyarrow.parquet import read_metadata

            return int(read_metadata(file).num_rows)
        rows, line_end = -1, b""
        for chunk in iter(partial(file.read, 1 << 22), b""):
            line_end = line_end or (b"\n" if b"\n" in chunk else b"\r")
            if (rows := rows + chunk.count(line_end)) > MAX_ROWS:
                break
        return rows


def open_file(path: Path, label: str, encoding: str | None, rate: Callable[[Head], int]) -> list[Sheet]:
    """The tables of a file. A workbook is known by its content, since instruments call text files .xls."""
    with _opened(path, label) as file:
        content = file.read()
    if not content or content.isspace():
        raise DataError(f"{label} is empty. Export it again, or leave it out.")
    suffix = unpacked(path).suffix.lower()
    if content.startswith(SIGNATURES):
        with _blaming(label, "as .xlsx, without a password"):
            return worksheets(content, label)
    if suffix == ".mat":
        with _blaming(label, "with save(..., '-v7')"):
            return matlab_tables(content, label, rate)
    if suffix in _PARQUET:
        with _blaming(label, "as Parquet"):
            return [Frame(label, pd.read_parquet(io.BytesIO(content)))]
    return [Text(label, _decode(content, encoding), rate)]


def _decode(content: bytes, encoding: str | None) -> bytes:
    """The text in UTF-8. Statistical detectors misjudge files of numbers, so the order is fixed."""
    if content.isascii():  # Spares most files the import.
        return content
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", encoding or "cp1252", "latin-1"]).unicode_markup
    return (text or "").encode()
