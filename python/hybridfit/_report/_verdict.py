"""How good the model is and what went wrong, in plain words."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hybridfit._report._fit import Fit
from hybridfit._results._grades import (
    LEAST_SKILL,
    NO_BETTER,
    POORLY,
    TEST,
    TRAINING,
    VALIDATION,
    WELL,
    Grades,
    diverged,
    listed,
)
from hybridfit._results._result import Result
from hybridfit._structs import Floats

_MUCH_WORSE = {2: 0.9, 4: 0.99}  # a ratio of errors, and the R² below which it is a cause for concern
_STRAY = 3  # times the median error of runs
_NEGLIGIBLE = 0.1  # an error, in standard deviations, that no ratio makes a cause for concern
_LEAST_COVERAGE = 0.8
_TROUBLES = ("member", "stop")  # the topics of decisions that tell of something gone wrong


class Verdict:
    def __init__(self, result: Result, fit: Fit) -> None:
        self._result, self._fit = result, fit
        self.scores = fit.scores
        self.grades = Grades(fit.scores, result.model.outputs, stretches=result.grades.stretches)

    @property
    def tone(self) -> str:
        """A network can fit anything, so its fit alone is never good enough."""
        grades = set(self.grades.of_output.values())
        if grades & {POORLY, NO_BETTER}:
            return "poor"
        return (
            "good" if grades == {WELL} and (self.grades.held_out or not self._result.model.rates) else "fair"
        )

    @property
    def compared_roles(self) -> list[str]:
        """Those to set against the mean curve. A lone run has no other runs to give one."""
        several = TRAINING in self.scores and self.runs(TRAINING) > 1
        return [role for role in self.grades.held_out or self.scores if several or role == TEST]

    @property
    def findings(self) -> list[str]:
        checks = self._gaps, self._lost_to_the_curve, self._stray_runs, self._narrow_bands
        troubles = [each.text for each in self._result.record.decisions if each.topic in _TROUBLES]
        return [text for check in checks for text in check()] + troubles + self._result.warnings

    def runs(self, role: str) -> int:
        return len(
            np.unique(np.concatenate([compared.runs for compared in self._fit.comparisons[role].values()]))
        )

    def _gaps(self) -> Iterator[str]:
        for role, by_output in self.scores.items():
            if any(map(diverged, by_output.values())):
                names = self._names(np.isinf(self._fit.run_errors(role)))
                yield f"The prediction diverges on {role} runs" + (f": {names}." if names else ".")
        parts = self.grades.parts(VALIDATION)
        if outputs := self._much_worse(VALIDATION, TRAINING):
            yield (
                f"Overfitting: the error of {outputs} is more than twice as large on validation {parts} as "
                f"on training {parts}. More runs, fewer network inputs or a smaller network may help."
            )
        reference = VALIDATION if VALIDATION in self.scores else TRAINING
        if outputs := self._much_worse(TEST, reference):
            yield (
                f"The error of {outputs} is more than twice as large on test runs as on {reference} "
                f"{parts}. See how the test runs differ from the others."
            )

    def _lost_to_the_curve(self) -> Iterator[str]:
        """Where the headline does not already say so."""
        passed = [output for output, grade in self.grades.of_output.items() if grade != NO_BETTER]
        if TEST in self.scores and (
            outputs := listed([output for output in passed if self.scores[TEST][output].skill < LEAST_SKILL])
        ):
            yield f"On the test runs alone, the model predicts {outputs} {NO_BETTER}."
        for role in self.grades.held_out[:1]:
            if outputs := listed(
                [output for output in passed if self.scores[role][output].end_skill < LEAST_SKILL]
            ):
                yield f"At the end of {role} runs, the model predicts {outputs} {NO_BETTER}."

    def _much_worse(self, role: str, reference: str) -> str:
        outputs = []
        for output, score in self.scores.get(role, {}).items():
            other = self.scores.get(reference, {}).get(output)
            if other and any(
                score.clean_rmse > ratio * other.clean_rmse and score.clean_r2 < limit
                for ratio, limit in _MUCH_WORSE.items()
            ):
                outputs.append(output)
        return listed(outputs)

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
            yield f"The band of {listed(missed)} holds under 80 % of the test samples. The aim is 95 %."

    def _names(self, chosen: NDArray[np.bool_]) -> str:
        return listed([f"'{self._fit.runs[each].name}'" for each in np.flatnonzero(chosen)])


def _stand_out(errors: Floats) -> NDArray[np.bool_]:
    finite = np.isfinite(errors)
    typical = float(np.median(errors[finite])) if finite.any() else 0
    return finite & (errors > max(_STRAY * typical, _NEGLIGIBLE))
