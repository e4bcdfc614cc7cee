"""The core's model with its plugins and its way to read data: what the package's own code works with."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from hybridfit import _core
from hybridfit._data import Data, Dataset, Run
from hybridfit._errors import DataError, PluginError
from hybridfit._files import StrPath
from hybridfit._model._new_data import Reading
from hybridfit._notices import Progress, warn
from hybridfit._structs import Prediction, Process
from hybridfit.plugins import GuardedInterpolator, default_registry
from hybridfit.plugins._behaviour import agree, behaviour_of


class Ensemble:
    def __init__(self, core: _core.Model, reading: Reading) -> None:
        self.core, self.reading = core, reading
        self.origin: list[Run] | Path | None = None
        """Where its training runs are to be found: here, or perhaps beside this file."""

    @classmethod
    def from_json(cls, text: str) -> Self:
        core = _core.Model(text)
        return cls(core, Reading.model_validate_json(core.reading()))

    def to_json(self) -> str:
        return self.core.to_json(self.reading.model_dump_json(exclude_defaults=True))

    @cached_property
    def process(self) -> Process:
        return self.core.process()

    @cached_property
    def _reader(self) -> Callable[[Data, pd.DataFrame | StrPath | None], Dataset]:
        return self.reading.reader(self.process)

    def read(self, data: Data, run_table: pd.DataFrame | StrPath | None) -> Dataset:
        dataset = self._reader(data, run_table)
        warn(dataset.warnings)
        return dataset

    def predict(self, runs: Sequence[Run], threads: int = 0, progress: Progress | None = None) -> Prediction:
        return self.core.predict(runs, self.plugins(), threads, progress)

    def schedule(
        self, data: Data, run_table: pd.DataFrame | StrPath | None
    ) -> tuple["Ensemble", "_core.Schedule"]:
        """That of one run, with the model of its group."""
        runs = self.read(data, run_table).runs
        if len(runs) != 1:
            raise DataError(f"The data holds {len(runs)} runs, but an export takes one. Give its rows alone.")
        schedule = _core.schedule_of(self.core, runs, self.plugins())
        warn(schedule["warnings"])
        return self.of_run(runs[0]), schedule

    def of_run(self, run: Run) -> "Ensemble":
        """The model of the run's group, or the typical one if training had none such."""
        labels = {"run": run.name} | run.groups
        known = {
            each.column: each.label for each in self.core.groups() if labels.get(each.column) == each.label
        }
        return self.with_core(self.core.for_group(known))

    def forecast(self, runs: Sequence[Run], threads: int = 0, progress: Progress | None = None) -> Prediction:
        return self.core.forecast(runs, self.plugins(), threads, progress)

    def with_members(self, members: Sequence[_core.Member], runs: Sequence[Run]) -> "Ensemble":
        return self.with_core(self.core.with_members(members, runs, self.plugins()))

    def with_core(self, core: _core.Model) -> "Ensemble":
        """Another model from the same training."""
        other = Ensemble(core, self.reading)
        other.origin = self.origin
        return other

    def plugins(self) -> "_core.Plugins":
        """Looked up at each use, as they may have changed."""
        found: dict[str, GuardedInterpolator] = {}
        for each in self.process.inputs:
            try:
                if (name := each.interpolation) not in found:
                    found[name] = self._interpolator(name)
            except PluginError as error:
                source = f"an interpolator from {each.package or 'another package'}"
                raise PluginError(f"The model reads '{each.name}' with {source}. {error}") from None
        return {"interpolators": found}

    def _interpolator(self, name: str) -> GuardedInterpolator:
        plugin, in_training = default_registry().interpolator(name), self.reading.interpolators.get(name)
        if in_training is not None and not agree(in_training, behaviour_of(plugin)):
            raise PluginError(
                f"The {plugin} now gives other curves than in training. "
                "Bring back the one that the model was trained with, or train again."
            )
        return plugin
