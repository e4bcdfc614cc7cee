"""The labels by which runs are grouped, such as their clones: from a column of the data or the run table."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from hybridfit._data._cells import Cells, fault_of, is_missing, text_of
from hybridfit._data._dataset import Integers, LabelsByRun, Log, Mask
from hybridfit._errors import DataError


def label_of(cell: object) -> str | None:
    """A label is text, even if it looks like a number. 2 and 2.0 are one, as a workbook cannot tell."""
    text = re.sub(r"^(-?\d+)[.,]00?$", r"\1", text_of(cell))
    text = re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", text)
    return None if is_missing(text) and text.casefold() != "none" else text


def labels_of(cells: Cells, keep: Mask, describe: Callable[[int], str]) -> pd.Categorical:
    codes, distinct = pd.factorize(cells[keep], use_na_sentinel=False)
    for code, cell in enumerate(distinct):
        if (fault := fault_of(cell)) and not cell.startswith("="):
            raise DataError(f"{describe(int(np.flatnonzero(keep)[(codes == code).argmax()]))}, {fault}")
    return pd.Categorical([label_of(cell) for cell in distinct])[codes]


class Labels:
    """Gathers each run's labels, which must be the same wherever they are written."""

    def __init__(self) -> None:
        self.by_run: LabelsByRun = {}
        self._places: dict[tuple[str, str], str] = {}

    def add(self, run: str, column: str, label: str, place: str) -> None:
        first = self._places.setdefault((run, column), place)
        if (other := self.by_run.setdefault(run, {}).setdefault(column, label)) != label:
            raise DataError(
                f"Run '{run}' has the {column} '{other}' in {first}, but '{label}' in {place}. A run belongs "
                "to one group. Correct one of them, or give the rows to two runs."
            )

    def add_rows(
        self, groups: dict[str, pd.Categorical], runs: Integers, names: list[str], sheet: str, rows: Integers
    ) -> None:
        """`runs` holds each row's index in `names`, and `rows` its number in the sheet."""
        for column, labels in groups.items():
            pairs = pd.DataFrame({"run": runs, "label": labels}).dropna().drop_duplicates()
            for row, run, label in pairs.itertuples():
                self.add(names[run], column, label, f"{sheet} row {rows[row]}")

    def add_listed(self, table: "Labels") -> None:
        for (run, column), place in table._places.items():
            self.add(run, column, table.by_run[run][column], place)

    def warn_of_lookalikes(self, log: Log) -> None:
        seen: dict[tuple[str, str], str] = {}
        for column, label in dict.fromkeys(
            each for labels in self.by_run.values() for each in labels.items()
        ):
            key = re.sub(r"^0+(?=\d)|[ _-](?=\D)|(?<=[^\W\d])[ _-]", "", label.casefold())
            if (other := seen.setdefault((column, key), label)) != label:
                log.warnings.append(
                    f"'{other}' and '{label}' are read as two groups under '{column}'. If they are one, "
                    "spell them alike."
                )
