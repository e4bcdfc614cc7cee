"""How a model reads new data: the `reading` object of model.json."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import Field

from hybridfit._data import Data, Dataset, DataSettings, Precedent, Run, Wanted, read_runs
from hybridfit._errors import DataError
from hybridfit._schema import Table
from hybridfit._structs import Process
from hybridfit._study._wanted import wanted_by

if TYPE_CHECKING:
    from hybridfit._study._tables import StudyTables


class Reading(Table):
    data: DataSettings = Field(default_factory=DataSettings)
    constants: tuple[str, ...] = ()
    """The inputs of the process that are run constants."""
    run_table: dict[str, dict[str, float]] = Field(default={})
    """The run table of the training, by run and name."""
    run_labels: dict[str, dict[str, str]] = Field(default={})
    """Its labels under the columns that group runs."""
    optional_events: tuple[str, ...] = ()
    limits: dict[str, float] = Field(default={})
    precedent: Precedent = Field(default_factory=Precedent)
    interpolators: dict[str, tuple[float, ...]] = Field(default={})
    """How each interpolator behaved in training, to notice another one under its name."""

    @classmethod
    def after(cls, tables: "StudyTables", dataset: Dataset) -> Self:
        sampled = tuple(name for name in tables.states if any(name in run.columns for run in dataset.runs))
        return cls(
            data=tables.data.for_new_data(*dataset.time_headers),
            constants=dataset.constants,
            run_table=dataset.run_table,
            run_labels=dataset.run_labels,
            optional_events=tables.optional_events,
            limits=tables.limits,
            precedent=Precedent(dataset.headers, sampled, dataset.captions),
        )

    def read(self, process: Process, data: Data, run_table: Any) -> Dataset:
        return self.reader(process)(data, run_table)

    def reader(self, process: Process) -> Callable[[Data, Any], Dataset]:
        """Takes data and a run table. What depends on the model alone is worked out once."""
        wanted = wanted_by(
            process,
            training=False,
            constants=self.constants,
            optional_events=self.optional_events,
            limits=self.limits,
        )
        listed = {name: None for row in self.run_table.values() for name in row if name in wanted.inputs}
        needed = (*self.constants, *(name for name in listed if name in wanted.required))
        wanted = replace(wanted, dispensable=(*wanted.dispensable, *listed), precedent=self.precedent)
        return partial(self._read, wanted, needed)

    def _read(self, wanted: Wanted, needed: tuple[str, ...], data: Data, run_table: Any) -> Dataset:
        dataset = read_runs(
            self.data, wanted, folder=Path(), data=data, run_table=run_table, known_runs=self.run_table
        )
        for run in dataset.runs:
            self._complete(run, needed)
        return dataset

    def _complete(self, run: Run, needed: tuple[str, ...]) -> None:
        """What the new data says comes before what the model remembers."""
        for name, value in self.run_table.get(run.name, {}).items():
            if name not in run.columns or np.isnan(run.columns[name]).all():
                run.columns[name] = np.full(len(run.times), value)
        for column, label in self.run_labels.get(run.name, {}).items():
            run.groups.setdefault(column, label)
        for name in needed:
            if name not in run.columns:
                raise DataError(
                    f"Run '{run.name}' has no value of '{name}'. Add a column '{name}' to the data, or "
                    "give a run table with --run-table (in Python, run_table=)."
                )
