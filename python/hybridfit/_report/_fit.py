"""How a model fits some runs: the core's predictions run by run, and its comparisons with their samples."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hybridfit._data import Dataset, Run
from hybridfit._errors import DataError, TrainingError
from hybridfit._model._model import Model
from hybridfit._results._grades import TEST, TRAINING, VALIDATION
from hybridfit._results._result import Result
from hybridfit._structs import Assessment, Comparison, Floats, Outlier, Prediction, Score

NEW = "new"


@dataclass(frozen=True, eq=False)
class PredictedRun:
    run: Run
    role: str
    times: Floats
    columns: dict[str, Floats]
    network_inputs: Floats
    in_domain: NDArray[np.bool_] | None
    held_out: dict[str, Floats] = field(default_factory=dict)
    """The mean of the members that did not train on this run. Only `Fit.smooth` gives it."""


class Fit:
    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        *,
        is_new: bool = True,
        threads: int = 0,
        forecasts: bool = False,
    ) -> None:
        """Unless it `is_new`, the dataset is the one that the model was trained on."""
        self.model, self.dataset, self._ensemble = model, dataset, model.ensemble
        self._is_new, self._threads = is_new, threads
        self._follow_runs = self._ensemble.forecast if forecasts else self._ensemble.predict
        self.runs = sorted(dataset.runs, key=lambda run: not run.test)
        """Test runs first. A comparison's `runs` are positions here."""

    @classmethod
    def of(cls, result: Result) -> Self:
        threads = result.study.get("training", {}).get("threads", 0)
        return cls(result.model, result.dataset, is_new=False, threads=threads)

    @cached_property
    def predicted(self) -> list[PredictedRun]:
        """Without the test runs, if they cannot be predicted."""
        return self._follow(self.runs)

    @cached_property
    def comparisons(self) -> dict[str, dict[str, Comparison]]:
        """By role, then output. A role without samples is left out."""
        found = self._assessment
        roles = {TRAINING: found.training, VALIDATION: found.validation, TEST: found.test}
        return {
            role: {each.output: each for each in outputs}
            for role, outputs in ({NEW: found.training} if self._is_new else roles).items()
            if any(each.score.samples for each in outputs)
        }

    @cached_property
    def scores(self) -> dict[str, dict[str, Score]]:
        return {
            role: {output: each.score for output, each in outputs.items()}
            for role, outputs in self.comparisons.items()
        }

    def outlier_rows(self, run: Run, output: str) -> NDArray[np.bool_]:
        rows = np.zeros(len(run.times), np.bool_)
        for each in self._outliers.get((run.name, output), ()):
            rows |= (run.times == each.time) & (run.columns[output] == each.value)
        return rows

    def run_errors(self, role: str) -> Floats:
        """Each run's RMS residual without outliers, in standard deviations of the samples, or NaN."""
        squares, counts = np.zeros((2, len(self.runs)))
        reference = next(iter(self.comparisons.values()))
        for output, compared in self.comparisons[role].items():
            samples = np.delete(reference[output].measured, reference[output].outliers)
            if len(samples) and (spread := np.std(samples)) > 0:
                runs = np.delete(compared.runs, compared.outliers)
                misses = np.delete(compared.residuals, compared.outliers)
                misses = np.nan_to_num(misses / spread, nan=np.inf, posinf=np.inf, neginf=np.inf)
                with np.errstate(over="ignore"):
                    np.add.at(squares, runs, misses**2)
                np.add.at(counts, runs, 1)
        return np.asarray(np.sqrt(squares / np.where(counts > 0, counts, np.nan)))

    def smooth(self, chosen: Sequence[PredictedRun], points: int) -> list[PredictedRun]:
        """The same runs to be drawn: also between their rows, just after their events, and as held out."""
        # The rows of a static model may have nothing between them.
        sparse = [each for each in chosen if self.model.states and self._needs_rows(each, points)]
        filled = {each.run.name: each for each in self._follow([self._filled(one, points) for one in sparse])}
        drawn = [filled.get(each.run.name, each) for each in chosen]
        held_out = self._held_out([each.run for each in drawn if each.role == TRAINING])
        return [replace(each, held_out=held_out.get(each.run.name, {})) for each in drawn]

    def label(self, name: str) -> str:
        return self._ensemble.reading.data.header_of(name)

    @property
    def time_label(self) -> str:
        unit = self._ensemble.reading.data.time_unit
        stamped = unit and any(run.origin for run in self.dataset.runs)
        return f"time [{unit}]" if stamped else self.dataset.time_column

    @cached_property
    def _assessment(self) -> Assessment:
        return self._ensemble.core.assess(self.runs, self._ensemble.plugins(), self._threads)

    @cached_property
    def _outliers(self) -> dict[tuple[str, str], list[Outlier]]:
        found: dict[tuple[str, str], list[Outlier]] = {}
        for each in self._assessment.outliers:
            found.setdefault((each.run, each.output), []).append(each)
        return found

    def _needs_rows(self, predicted: PredictedRun, points: int) -> bool:
        """A log with no long gap is smooth as it is, and its jumps are steep enough."""
        times = predicted.times
        return len(times) > 1 and bool(np.diff(times).max() > (times[-1] - times[0]) / (4 * points))

    def _filled(self, predicted: PredictedRun, points: int) -> Run:
        run, first, last = predicted.run, predicted.times[0], predicted.times[-1]
        events = [run.columns[name] for name in self.model.events if name in run.columns]
        after = [run.times[np.nan_to_num(amounts) != 0] + 1e-6 * (last - first) for amounts in events]
        extra = np.concatenate([np.linspace(first, last, points)[1:-1], *after])
        return run.with_times(extra[extra < last])

    def _follow(self, runs: Sequence[Run]) -> list[PredictedRun]:
        if self._is_new:
            return self._predict(runs, NEW)
        tests = []
        with suppress(DataError, TrainingError):  # the training has already warned of it
            tests = self._predict([run for run in runs if run.test], TEST)
        return tests + self._predict([run for run in runs if not run.test], TRAINING)

    def _predict(self, runs: Sequence[Run], role: str) -> list[PredictedRun]:
        return self._split(self._follow_runs(runs, self._threads), runs, role) if runs else []

    def _held_out(self, runs: Sequence[Run]) -> dict[str, dict[str, Floats]]:
        if not runs or VALIDATION not in self.comparisons:
            return {}
        prediction = self._ensemble.core.predict_held_out(runs, self._ensemble.plugins(), self._threads)
        return {
            each.run.name: each.columns
            for each in self._split(prediction, runs, VALIDATION)
            if any(np.isfinite(column).any() for column in each.columns.values())
        }

    def _split(self, prediction: Prediction, runs: Sequence[Run], role: str) -> list[PredictedRun]:
        names = [output + side for output in self.model.outputs for side in ("", "_lo", "_hi")]
        return [
            PredictedRun(
                run,
                role,
                prediction.times[first:end],
                {name: prediction.columns[name][first:end] for name in names},
                prediction.network_inputs[first:end],
                None if prediction.in_domain is None else prediction.in_domain[first:end],
            )
            for run, (first, end) in zip(runs, pairwise(np.cumsum([0, *prediction.rows])), strict=True)
        ]
