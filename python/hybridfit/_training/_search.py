"""Grows the network until validation stops improving, then takes the simplest one that is as good."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hybridfit import _core
from hybridfit._errors import LimitError, TrainingError
from hybridfit._results._record import Candidate
from hybridfit._structs import KeptModel, Start
from hybridfit._training._campaign import Campaign
from hybridfit._training._problem import Problem

UNITS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
LAYERS = (1, 2, 3, 4)
ACTIVATIONS = ("Tanh", "SoftPlus")  # a bounded and an unbounded shape; Sigm is a rescaled Tanh
_PATIENCE = 2  # sizes in a row that bring nothing
_LEAST_GAIN = 0.01  # of the error: less is not worth growing for
_RESOLUTION = 0.001  # of sigma: without it, data with no noise would reward growth forever


class Shape(NamedTuple):
    hidden_layers: int
    hidden_units: int
    activation: str

    def __str__(self) -> str:
        return (
            f"{self.hidden_layers} x {self.hidden_units} {self.activation}"
            if self.hidden_layers
            else "linear"
        )

    def keys(self) -> dict[str, Any]:
        """Its entries under [network]."""
        return self._asdict() if self.hidden_layers else {"hidden_layers": 0}


@dataclass(frozen=True)
class Trial:
    shape: Shape
    weights: int
    train_errors: list[float]
    valid_errors: list[float]
    """Of the best model of each boot; infinite where the boot failed."""

    @property
    def error(self) -> float:
        return statistics.fmean(self.valid_errors)

    def standard_error(self, best: "Trial") -> float:
        """Of the gap to the best. Boot by boot, since some runs are harder than others for every network."""
        gaps = [own - other for own, other in zip(self.valid_errors, best.valid_errors, strict=True)]
        if len(gaps) < 2 or not math.isfinite(self.error):
            return 0.0
        return statistics.stdev(gaps) / math.sqrt(len(gaps))


def choose(trials: Iterable[Trial]) -> Trial:
    """The fewest weights within one standard error of the least validation error."""
    trials = list(trials)
    best = min(trials, key=lambda trial: trial.error)
    if not math.isfinite(best.error):
        raise TrainingError("No network gave a finite fit on every boot. Train the study to see why.")
    as_good = (trial for trial in trials if trial.error <= best.error + trial.standard_error(best))
    return min(as_good, key=lambda trial: (trial.weights, trial.error))


class Search:
    def __init__(self, base: Problem, campaign: Campaign) -> None:
        self._base, self._campaign = base, campaign
        self._trials: dict[Shape, Trial] = {}
        # Fixed, as the core might otherwise choose them by the size of each network.
        self.splits = {key: getattr(base.overview.settings, key) for key in ("boots", "ratio")}

    def run(self) -> Shape:
        own = self._base.process.network
        activation = own.activation
        self._error(Shape(0, 0, activation))
        if own.hidden_units and own.hidden_layers != 0:
            self._error(Shape(own.hidden_layers or 1, own.hidden_units, activation))
        best = self._widen(Shape(1, UNITS[0], activation))
        for layers in LAYERS[1:]:
            narrower = max(units for units in UNITS if units <= max(best.hidden_units / 2, 2))
            deeper = self._widen(Shape(layers, narrower, activation))
            if not self._improves(deeper, best):
                break
            best = deeper
        for other in ACTIVATIONS:
            for shape in dict.fromkeys([best, choose(self._trials.values()).shape]):
                if shape.hidden_layers:
                    self._error(shape._replace(activation=other))
        return choose(self._trials.values()).shape

    def problem(self, shape: Shape) -> Problem:
        base = self._base
        process = replace(base.process, network=replace(base.process.network, **shape.keys()))
        return Problem(process, replace(base.settings, **self.splits), base.dataset, base.clustering)

    def table(self) -> list[Candidate]:
        chosen = choose(self._trials.values())
        best = min(self._trials.values(), key=lambda trial: trial.error)
        return [
            Candidate(
                *(trial.shape if trial.shape.hidden_layers else Shape(0, 0, "Lin")),
                weights=trial.weights,
                train_error=statistics.fmean(trial.train_errors),
                valid_error=trial.error,
                standard_error=trial.standard_error(best),
                chosen=trial is chosen,
            )
            for trial in sorted(self._trials.values(), key=lambda trial: trial.weights)
        ]

    def _widen(self, first: Shape) -> Shape:
        best, idle = first, 0
        for units in UNITS[UNITS.index(first.hidden_units) + 1 :]:
            shape = first._replace(hidden_units=units)
            idle = 0 if self._improves(shape, best) else idle + 1
            best = min(best, shape, key=self._error)
            # A layer with fewer units than rates is a bottleneck, and a plateau there says nothing.
            if idle >= _PATIENCE and units >= len(self._base.process.network.outputs):
                break
        return best

    def _improves(self, shape: Shape, best: Shape) -> bool:
        return self._error(shape) < (1 - _LEAST_GAIN) * self._error(best) - _RESOLUTION

    def _error(self, shape: Shape) -> float:
        if shape not in self._trials:
            try:
                problem = self.problem(shape)
            except LimitError:
                return math.inf
            starts = self._campaign.finish(problem, str(shape))
            # One boot at a time, so that a stuck boot counts with its error, not as a failure.
            boots = range(1, len(problem.overview.boots) + 1)
            members = [_member([start for start in starts if start.boot == boot]) for boot in boots]
            train = [each.train_error if each else math.inf for each in members]
            valid = [each.valid_error if each else math.inf for each in members]
            self._trials[shape] = Trial(shape, problem.overview.unknowns, train, valid)
        return self._trials[shape].error


def _member(starts: list[Start]) -> KeptModel | None:
    return next((starts[index].kept[0] for index in _core.select_members(starts).starts), None)
