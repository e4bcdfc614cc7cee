"""How good a model is, from its scores alone. Every figure here leaves the outliers out."""

import math
from collections.abc import Iterable, Mapping, Sequence

from hybridfit._structs import Score

TRAINING, VALIDATION, TEST = "training", "validation", "test"
WELL, ROUGHLY, POORLY, NO_BETTER = "well", "roughly", "poorly", "no better than the mean curve"
_GRADES = WELL, ROUGHLY, POORLY, NO_BETTER
LEAST_SKILL = 0.1
"""With less, a model is no better than the mean curve."""
_LEAST_SKILL = {WELL: 0.5, ROUGHLY: LEAST_SKILL, NO_BETTER: -math.inf}
_LEAST_R2 = {WELL: 0.9, ROUGHLY: 0.5, POORLY: -math.inf}


class Grades:
    def __init__(
        self, scores: Mapping[str, Mapping[str, Score]], outputs: Sequence[str], *, stretches: bool
    ) -> None:
        """`scores` are by role, then output. With `stretches`, validation is on parts of the runs."""
        self.stretches = stretches
        self._outputs = outputs
        self.scores = {
            role: by_output
            for role, by_output in scores.items()
            if any(score.samples for score in by_output.values())
        }
        self.held_out = [role for role in (VALIDATION, TEST) if role in self.scores]
        self.skill = {
            output: _joint_skill(self.scores[role][output] for role in self.held_out) for output in outputs
        }
        """On validation and test runs together, as a few test runs may lie on the mean curve by design."""
        self.of_output = {output: grade for output in outputs if (grade := self._grade(output))}

    @property
    def headline(self) -> str:
        if not self.of_output:
            return "The samples are too few, or too alike, to judge the model."
        clauses = []
        for grade in _GRADES:
            if outputs := [output for output, each in self.of_output.items() if each == grade]:
                every = "all " * (len(outputs) == len(self._outputs))
                names = f"{every}{len(outputs)} outputs" if len(outputs) > 5 else listed(outputs)
                clauses.append(f"{names} {grade}")
        if self.held_out:
            parts = " and ".join(dict.fromkeys(map(self.parts, self.held_out)))
            untested = " Whole new runs are untested." if parts == "stretches" else ""
            return f"On {parts} that it did not train on, the model predicts {'; '.join(clauses)}.{untested}"
        return (
            f"The model fits {'; '.join(clauses)}. "
            "No run was held out, so only the fit is judged and predictions are untested."
        )

    def parts(self, role: str) -> str:
        return "stretches" if self.stretches and role != TEST else "runs"

    def _grade(self, output: str) -> str:
        """The worst that skill and R² give, as a model may beat the mean curve and still be far off."""
        grades = {grade_of_r2(self.scores[role][output]) for role in self.held_out or self.scores}
        grades.add(grade_of_skill(self.skill[output]))
        return next((grade for grade in reversed(_GRADES) if grade in grades), "")


def grade_of_skill(skill: float) -> str:
    """Empty where it is not defined."""
    return next((grade for grade, least in _LEAST_SKILL.items() if skill >= least), "")


def grade_of_r2(score: Score) -> str:
    """Empty where the samples do not tell."""
    if math.isnan(score.clean_r2):
        return POORLY if diverged(score) else ""
    return next(grade for grade, least in _LEAST_R2.items() if score.clean_r2 >= least)


def diverged(score: Score) -> bool:
    return bool(score.samples) and math.isnan(score.rmse)


def curve_rmse(rmse: float, skill: float) -> float:
    """The mean curve's error, from the model's error and skill."""
    return rmse / math.sqrt(1 - skill) if skill < 1 else math.nan


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _joint_skill(scores: Iterable[Score]) -> float:
    sampled = [(score.samples - score.outliers, score) for score in scores if score.samples > score.outliers]
    if any(diverged(score) for _, score in sampled):
        return math.nan
    defined = [(count, score) for count, score in sampled if not math.isnan(score.skill)]
    inexact = [(count, score) for count, score in defined if score.skill < 1]
    if not inexact:
        return 1.0 if defined else math.nan
    model = sum(count * score.clean_rmse**2 for count, score in inexact)
    return 1 - model / sum(count * curve_rmse(score.clean_rmse, score.skill) ** 2 for count, score in inexact)
