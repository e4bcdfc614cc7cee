"""What reading gives: runs of clean numeric columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from hybridfit._data._layout import Layout

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Sides = NDArray[np.int8]
ValuesByRun = dict[str, dict[str, float]]
LabelsByRun = dict[str, dict[str, str]]


@dataclass(frozen=True, eq=False)
class Run:
    """One experiment. Times ascend and may repeat; NaN marks a missing value."""

    name: str
    times: Floats
    columns: dict[str, Floats]
    test: bool = False
    origin: datetime | None = None
    """The moment of time 0, where the clock was one of date-time stamps."""
    sources: tuple[str, ...] = field(default=(), repr=False)
    places: Integers | None = field(default=None, repr=False)
    """For each row, its index in `sources` and its row number there."""
    censored: dict[str, Sides] = field(default_factory=dict)
    """For each column with bounds: -1 where the truth is below the number, 1 where it is above, or 0."""
    groups: dict[str, str] = field(default_factory=dict)
    """The run's label under each column that groups runs, such as its clone."""
    layouts: "tuple[Layout, ...]" = field(default=(), repr=False)
    """Of the `sources`, so that a recipe can be laid out like them. Only a lone new run keeps them."""

    def with_times(self, extra: Floats) -> "Run":
        """A copy with an empty row at each of these times."""
        times = np.concatenate([self.times, extra])
        order = np.argsort(times, kind="stable")

        def padded(cells: NDArray[Any], blank: float) -> NDArray[Any]:
            return np.concatenate([cells, np.full((len(extra), *cells.shape[1:]), blank, cells.dtype)])[order]

        return replace(
            self,
            times=times[order],
            columns={name: padded(cells, np.nan) for name, cells in self.columns.items()},
            censored={name: padded(sides, 0) for name, sides in self.censored.items()},
            places=None if self.places is None else padded(self.places, -1),
        )

    def describe_row(self, row: int) -> str:
        """Where the user finds a row, such as "runs.csv row 17"."""
        if self.places is None:
            return f"row {row + 1}"
        source, number = self.places[row]
        return f"{self.sources[source]} row {number}"


@dataclass(frozen=True, eq=False)
class Dataset:
    """The runs, in the order in which the files first mention them."""

    runs: list[Run]
    run_column: str = "run"
    time_column: str = "time"
    constants: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    """What was skipped or assumed."""
    warnings: list[str] = field(default_factory=list)
    """What the user must be told."""
    run_table: ValuesByRun = field(default_factory=dict)
    """Every row of the run table, also those of runs that are not in the data."""
    run_labels: LabelsByRun = field(default_factory=dict)
    """Likewise its labels under the columns that group runs."""
    time_headers: tuple[str, ...] = ()
    captions: dict[str, str] = field(default_factory=dict)
    """For each name, what its header says of its meaning, such as a unit."""
    added: dict[str, list[str]] = field(default_factory=dict)
    """For each run, the empty columns that its files do not have."""
    run_dtype: str = ""
    """The type of integer by which a lone DataFrame numbered its runs."""

    def add_empty_columns(self, names: Iterable[str]) -> None:
        """The core takes a run without an event's column for a mistake."""
        for name in names:
            for run in self.runs:
                if name not in run.columns:
                    run.columns[name] = np.full(len(run.times), np.nan)
                    self.added.setdefault(run.name, []).append(name)


@dataclass
class Log:
    """What reading has met so far."""

    headers: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fold(self, labels: set[str]) -> None:
        """Says once what holds for many files or sheets, which would otherwise bury the rest."""
        for messages in (self.notes, self.warnings):
            places: dict[str, list[str]] = {}
            for message in messages:
                label, _, text = message.partition(": ")
                if label in labels:
                    places.setdefault(text, []).append(label)
                else:
                    places[message] = []
            messages[:] = [f"{_briefly(each)}: {text}" if each else text for text, each in places.items()]


def _briefly(labels: list[str]) -> str:
    return " and ".join(labels) if len(labels) < 3 else f"{labels[0]} and {len(labels) - 1} more"
