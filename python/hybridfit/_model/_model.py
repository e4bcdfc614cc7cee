"""A trained model: the core's ensemble, and what is needed to give it a table."""

import json
import math
import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from hybridfit import _core
from hybridfit._data import Data, Run
from hybridfit._errors import ModelError, PluginError, StudyError
from hybridfit._files import StrPath, as_path, reading, write_text
from hybridfit._model._new_data import Reading
from hybridfit._model._prediction import prediction_table
from hybridfit._notices import Progress, progress_bar, warn
from hybridfit._study._process import Process, names
from hybridfit.plugins import GuardedInterpolator, default_registry
from hybridfit.plugins._behaviour import agree, behaviour_of

if TYPE_CHECKING:
    from hybridfit._report._plots import ModelPlots

MODEL = "model.json"
"""The default model of a results folder."""


class Estimate(NamedTuple):
    value: float
    standard_error: float
    """NaN where the data does not determine it."""


class Model:
    """An ensemble that predicts new runs. Get one from a training or from `load`."""

    def __init__(self, core: "_core.Model", reading: Reading | None = None) -> None:
        self._core = core
        self._reading = reading or Reading.model_validate(self._description["reading"] or {})

    def predict(
        self,
        data: Data,
        *,
        run_table: pd.DataFrame | StrPath | None = None,
        threads: int = 0,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """The prediction table for the runs in a DataFrame, a file, or a list of them."""
        if not isinstance(threads, int) or not 0 <= threads < 2**31:
            raise StudyError(f"'threads' should be 0, for all cores, or a number of cores, not {threads!r}.")
        dataset = self._reading.read(self.process, data, run_table)
        warn(dataset.warnings)
        with progress_bar("Predicting", len(dataset.runs), progress) as show:
            prediction = self._predict(dataset.runs, threads, show)
        warn(prediction["warnings"])
        return prediction_table(prediction, dataset, self._reading.data.time_unit, data)

    def save(self, file: StrPath) -> None:
        write_text(file, self.to_json())

    def export_fmu(self, file: StrPath) -> None:
        """Write an FMI 2.0 Co-Simulation FMU for this kind of machine."""
        from hybridfit._model._fmu import write_fmu

        write_fmu(self.to_json(), self._interpolators()["interpolators"], file)

    def to_json(self) -> str:
        """The text of the model file."""
        return self._core.to_json(self._reading.model_dump_json(exclude_defaults=True))

    @property
    def process(self) -> Process:
        """The equations, laid out as in the model file."""
        return dict(self._description["process"])

    @property
    def states(self) -> tuple[str, ...]:
        return names(self.process["states"])

    @property
    def inputs(self) -> tuple[str, ...]:
        """The measured inputs, then the run constants."""
        return names(self.process["inputs"])

    @property
    def outputs(self) -> tuple[str, ...]:
        return names(self.process["outputs"])

    @property
    def events(self) -> tuple[str, ...]:
        return names(self.process["events"])

    @property
    def network_inputs(self) -> tuple[str, ...]:
        return tuple(self.process["network"]["inputs"])

    @property
    def rates(self) -> tuple[str, ...]:
        """The network's outputs."""
        return tuple(self.process["network"]["outputs"])

    @property
    def members(self) -> int:
        return int(self._description["members"])

    @property
    def parameters(self) -> dict[str, Estimate]:
        return {
            each["name"]: Estimate(
                *(math.nan if each[key] is None else each[key] for key in Estimate._fields)
            )
            for each in self._description["parameters"]
        }

    @property
    def plot(self) -> "ModelPlots":
        """Figures of the model, as in `model.plot.rates()` or `model.plot.runs(data)`."""
        from hybridfit._report._plots import ModelPlots

        return ModelPlots(self)

    def _repr_html_(self) -> str:
        from hybridfit._report._html import model_html

        return model_html(self)

    def __repr__(self) -> str:
        return f"<Model of {', '.join(self.outputs)}: {self.members} member{'s' * (self.members != 1)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (self.to_json(),)

    @cached_property
    def _description(self) -> dict[str, Any]:
        return dict(json.loads(self._core.describe()))

    def _predict(
        self, runs: Sequence[Run], threads: int = 0, progress: Progress | None = None
    ) -> "_core.Prediction":
        return self._core.predict(runs, self._interpolators(), threads, progress)

    def _with_members(self, members: Sequence[str], runs: Sequence[Run]) -> "Model":
        return Model(self._core.with_members(members, runs, self._interpolators()), self._reading)

    def _interpolators(self) -> "_core.Plugins":
        found: dict[str, GuardedInterpolator] = {}
        for each in self.process["inputs"]:
            try:
                if (name := each["interpolation"]) not in found:
                    found[name] = self._interpolator(name)
            except PluginError as error:
                source = f"an interpolator from {each['package'] or 'another package'}"
                raise PluginError(f"The model reads '{each['name']}' with {source}. {error}") from None
        return {"interpolators": found}

    def _interpolator(self, name: str) -> GuardedInterpolator:
        plugin, in_training = default_registry().interpolator(name), self._reading.interpolators.get(name)
        if in_training is not None and not agree(in_training, behaviour_of(plugin)):
            raise PluginError(
                f"The {plugin} now gives other curves than in training. "
                "Bring back the one that the model was trained with, or train again."
            )
        return plugin


def load(file: StrPath) -> Model:
    """Read a model file, or the default model of a results folder."""
    path = as_path(file)
    if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises where access is denied)
        path /= MODEL
    if path.suffix.lower() == ".toml":
        raise ModelError(f"{path} is a study, not a model. Train it, and give the {MODEL} that this writes.")
    with reading(path):
        try:
            return _from_json(path.read_text(encoding="utf-8-sig"))
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None


def _from_json(text: str) -> Model:
    return Model(_core.Model(text))
