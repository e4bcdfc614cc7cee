"""The report's figures as methods of results and models. They are plotly Figures."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import pandas as pd

from hybridfit._data import Data
from hybridfit._errors import DataError, StudyError, suggestion
from hybridfit._files import StrPath
from hybridfit._model._model import Model
from hybridfit._notices import warn
from hybridfit._report import _fit_figures, _run_figures, _training_figures
from hybridfit._report._fit import Fit, PredictedRun
from hybridfit._report._grid import Figure
from hybridfit._report._rate_figures import Slices
from hybridfit._results._result import Result

if TYPE_CHECKING:
    from plotly import graph_objects as go


Names = str | Iterable[str] | None
_MOST_PANELS = 60  # when the user names none


class ResultPlots:
    def __init__(self, result: Result) -> None:
        self._result = result

    def runs(self, runs: Names = None, outputs: Names = None) -> "go.Figure":
        """Samples against the prediction and its band. By default the first runs, with their inputs."""
        return _runs(Fit.of(self._result), runs, outputs)

    def parity(self) -> "go.Figure":
        """Predicted against measured."""
        return shown(_fit_figures.parity(Fit.of(self._result)))

    def residuals(self) -> "go.Figure":
        """Measured minus predicted, against time."""
        return shown(_fit_figures.residuals(Fit.of(self._result)))

    def run_errors(self) -> "go.Figure":
        """The error of each run, over all outputs."""
        return shown(_fit_figures.run_errors(Fit.of(self._result)))

    def rates(self, rates: Names = None, *, at: Mapping[str, float] | None = None) -> "go.Figure":
        """Each rate against each network input. The other inputs are held `at` given or typical values."""
        return _rates(self._result.model, Fit.of(self._result).predicted, rates, at)

    def learning(self) -> "go.Figure":
        """Each start's errors against the iteration."""
        return shown(_training_figures.learning(self._result))

    def models(self) -> "go.Figure":
        """The kept models' validation errors against their training errors."""
        return shown(_training_figures.kept_models(self._result))

    def search(self) -> "go.Figure":
        """The errors against the size of the network."""
        if not self._result.record.candidates:
            raise StudyError("This result is of one network. Use study.search() to compare sizes.")
        return shown(_training_figures.search(self._result))


class ModelPlots:
    """`data` and `run_table` are those of `Model.predict`."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def runs(
        self,
        data: Data,
        runs: Names = None,
        outputs: Names = None,
        *,
        run_table: pd.DataFrame | StrPath | None = None,
    ) -> "go.Figure":
        """The prediction and its band, with any samples. By default the first runs."""
        return _runs(self._fit(data, run_table), runs, outputs)

    def forecast(
        self,
        data: Data,
        runs: Names = None,
        outputs: Names = None,
        *,
        run_table: pd.DataFrame | StrPath | None = None,
    ) -> "go.Figure":
        """The same for the forecast, which uses those samples."""
        return _runs(
            Fit(self._model, self._model.ensemble.read(data, run_table), forecasts=True), runs, outputs
        )

    def parity(self, data: Data, *, run_table: pd.DataFrame | StrPath | None = None) -> "go.Figure":
        """Predicted against measured."""
        return shown(_fit_figures.parity(self._compared(data, run_table)))

    def residuals(self, data: Data, *, run_table: pd.DataFrame | StrPath | None = None) -> "go.Figure":
        """Measured minus predicted, against time."""
        return shown(_fit_figures.residuals(self._compared(data, run_table)))

    def rates(
        self,
        rates: Names = None,
        *,
        at: Mapping[str, float] | None = None,
        data: Data | None = None,
        run_table: pd.DataFrame | StrPath | None = None,
    ) -> "go.Figure":
        """Each rate against each network input, over the domain or over the runs in `data`."""
        predicted = None if data is None else self._fit(data, run_table).predicted
        return _rates(self._model, predicted, rates, at)

    def _fit(self, data: Data, run_table: Any) -> Fit:
        return Fit(self._model, self._model.ensemble.read(data, run_table))

    def _compared(self, data: Data, run_table: Any) -> Fit:
        fit = self._fit(data, run_table)
        if not fit.comparisons:
            raise DataError(
                "The data has no samples after the first row of a run. Use plot.runs() for planned runs."
            )
        return fit


def _runs(fit: Fit, runs: Names, outputs: Names) -> "go.Figure":
    predicted = {each.run.name: each for each in fit.predicted}
    columns = _chosen("output", outputs, fit.model.outputs, len(fit.model.outputs))
    names = _chosen("run", runs, list(predicted), _MOST_PANELS // len(columns))
    panels = _run_figures.run_panels(
        fit, [predicted[name] for name in names], columns, with_inputs=outputs is None
    )
    return shown(_fit_figures.side_by_side(panels))


def _rates(
    model: Model, predicted: Sequence[PredictedRun] | None, rates: Names, at: Mapping[str, float] | None
) -> "go.Figure":
    if not model.rates or not model.network_inputs:
        raise StudyError("The model has no network, and so no learned rates. See model.parameters.")
    names = _chosen("rate", rates, model.rates, _MOST_PANELS // len(model.network_inputs))
    for name, value in (at or {}).items():
        _chosen("network input", name, model.network_inputs, 1)
        if not isinstance(value, Real) or not math.isfinite(value):
            raise StudyError(f"`at` should hold a number for '{name}', not {value!r}.")
    panels = Slices(model, predicted, at or {}).panels()
    return shown(_fit_figures.side_by_side([panels[name] for name in names]))


def _chosen(kind: str, given: Names, known: Sequence[str], most: int) -> list[str]:
    if given is None:
        if len(known) > (most := max(most, 1)):
            warn([f"The figure shows {most} of the {len(known)} {kind}s. Name others with `{kind}s=`."])
        return list(known[:most])
    several = isinstance(given, Iterable) and not isinstance(given, str)
    names = list(map(str, given)) if several else [str(given)]
    if not names:
        raise StudyError(f"Name at least one {kind}.")
    for name in names:
        if name not in known:
            raise StudyError(f"There is no {kind} '{name}'.{suggestion(name, known)}")
    return names


def shown(figure: Figure) -> "go.Figure":
    from plotly import graph_objects as go

    return go.Figure(figure["data"], figure["layout"] | {"template": "none"})
