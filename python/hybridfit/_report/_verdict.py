"""How good the model is and what went wrong, in plain words."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hybridfit._report._fit import TEST, TRAINING, VALIDATION, Fit
from hybridfit._results._result import Result
from hybridfit._structs import Floats, Score

_GRADES = {"well": 0.9, "roughly": 0.5, "poorly": -np.inf}  # the least R² of each
_MUCH_WORSE = {2: 0.9, 4: 0.99}  # a ratio of errors, and the R² below which it is a cause for concern
_STRAY = 3  # times the median error of runs
_NEGLIGIBLE = 0.1  # an error, in standard deviations, that no ratio makes a cause for concern
_LEAST_COVERAGE = 0.8
_TROUBLES = ("member", "stop")  # the topics of decisions that tell of something gone wrong


class Verdict:
    def __init__(self, result: Result, fit: Fit) -> None:
        self._result, self._fit = result, fit
        self.scores = fit.scores
        self._unseen = [role for role in (VALIDATION, TEST) if role in self.scores]
        graded = {output: self._grade(output) for output in result.model.outputs}
        self.grades = {output: grade for output, grade in graded.items() if grade}
        """By the worse of validation and test runs; by the training runs only if there are neither."""

    @property
    def tone(self) -> str:
        grades = set(self.grades.values())
        return "poor" if "poorly" in grades else "good" if grades == {"well"} and self._unseen else "fair"

    @property
    def headline(self) -> str:
        if not self.grades:
            return "The samples are too few, or too alike, to judge the model."
        clauses = []
        for grade in _GRADES:
            if outputs := [output for output, each in self.grades.items() if each == grade]:
                every = "all " * (len(outputs) == len(self._result.model.outputs))
                names = f"{every}{len(outputs)} outputs" if len(outputs) > 5 else _listed(outputs)
                clauses.append(f"{names} {grade}")
        if self._unseen:
            return f"On runs that it did not train on, the model predicts {'; '.join(clauses)}."
        return f"The model fits {'; '.join(clauses)}. No run was held out, so its predictions are untested."

    @property
    def findings(self) -> list[str]:
        checks = self._gaps, self._stray_runs, self._narrow_bands
        troubles = [each.text for each in self._result.record.decisions if each.topic in _TROUBLES]
        return [text for check in checks for text in check()] + troubles + self._result.warnings

    def runs(self, role: str) -> int:
        return len(
            np.unique(np.concatenate([compared.runs for compared in self._fit.comparisons[role].values()]))
        )

    @staticmethod
    def grade_of(score: Score) -> str:
        """Empty where the samples do not tell."""
        if math.isnan(score.r2):
            return "poorly" if diverged(score) else ""
        return next(grade for grade, least in _GRADES.items() if score.r2 >= least)

    def _grade(self, output: str) -> str:
        grades = {self.grade_of(self.scores[role][output]) for role in self._unseen or self.scores}
        return next((grade for grade in reversed(_GRADES) if grade in grades), "")

    def _gaps(self) -> Iterator[str]:
        for role, by_output in self.scores.items():
            if any(map(diverged, by_output.values())):
                names = self._names(np.isinf(self._fit.run_errors(role)))
                yield f"The prediction diverges on {role} runs" + (f": {names}." if names else ".")
        if outputs := self._much_worse(VALIDATION, TRAINING):
            yield (
                f"Overfitting: the error of {outputs} is more than twice as large on validation runs as on "
                "training runs. More runs, fewer network inputs or a smaller network may help."
            )
        reference = VALIDATION if VALIDATION in self.scores else TRAINING
        if outputs := self._much_worse(TEST, reference):
            yield (
                f"The error of {outputs} is more than twice as large on test runs as on {reference} runs. "
                "See how the test runs differ from the others."
            )

    def _much_worse(self, role: str, reference: str) -> str:
        outputs = []
        for output, score in self.scores.get(role, {}).items():
            other = self.scores.get(reference, {}).get(output)
            if other and any(
                score.rmse > ratio * other.rmse and score.r2 < limit for ratio, limit in _MUCH_WORSE.items()
            ):
                outputs.append(output)
        return _listed(outputs)

    def _stray_runs(self) -> Iterator[str]:
        if TRAINING not in self.scores:
            return
        if names := self._names(_stand_out(self._fit.run_errors(TRAINING))):
            yield (
                f"The error in {names} is more than three times that of the typical training run. "
                "Look for a slip in the data, or for a cause that the model lacks."
            )

    def _narrow_bands(self) -> Iterator[str]:
        missed = [
            output
            for output, score in self.scores.get(TEST, {}).items()
            if score.samples >= 10 and score.in_band < _LEAST_COVERAGE
        ]
        if missed:
            yield f"The band of {_listed(missed)} holds under 80 % of the test samples. The aim is 95 %."

    def _names(self, chosen: NDArray[np.bool_]) -> str:
        return _listed([f"'{self._fit.runs[each].name}'" for each in np.flatnonzero(chosen)])


def diverged(score: Score) -> bool:
    return bool(score.samples) and math.isnan(score.rmse)


def _stand_out(errors: Floats) -> NDArray[np.bool_]:
    finite = np.isfinite(errors)
    typical = float(np.median(errors[finite])) if finite.any() else 0
    return finite & (errors > max(_STRAY * typical, _NEGLIGIBLE))


def _listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
