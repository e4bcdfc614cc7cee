"""One start of SciPy's SLSQP on a programme."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from hybridfit._recipes._programme import HUGE, Figure, Programme, Prospects
from hybridfit._structs import Floats

_FIRST_STEP = 0.3  # of a range, for a value that has its share in the merit's change
_SAME = 0.1  # a start this near to another's end would end there too
_MOST_SHORT_STEPS, _MOST_LEASHES = 10, 5


@dataclass(frozen=True)
class Solution:
    shares: Floats
    merit: float
    violation: float
    """The largest, as a share of its limit's size."""
    is_held: bool

    def rank(self, slack: float) -> tuple[bool, float, float]:
        """The better one is less."""
        return self.is_held, max(self.violation - slack, 0), -self.merit

    def is_feasible(self, slack: float) -> bool:
        return self.violation <= slack and not self.is_held


def judge(programme: Programme, merit: Figure, prospects: Prospects) -> Solution:
    shares, value = prospects.shares[:, 0], merit(prospects)[0]
    if not np.isfinite(value):
        return Solution(shares, -np.inf, np.inf, is_held=True)
    return Solution(shares, value, -programme.room(prospects).min(initial=0), programme.is_held(prospects))


class _Enough(Exception):
    """The start has stalled, or has come to where another has ended."""


class Start:
    """Keeps the best point on its way. `merit` is in units of about how much it can change.

    `accuracy` is that of the merit, and `slack` is by how much a limit may be passed.
    """

    def __init__(
        self,
        programme: Programme,
        merit: Figure,
        shares: Floats,
        accuracy: float,
        slack: float,
        ends: Sequence[Solution] = (),
    ) -> None:
        self._programme, self._merit, self._accuracy, self._ends = programme, merit, accuracy, ends
        self._slack = slack
        self.best = self._last = judge(programme, merit, programme.at(shares))

    def climb(self, restarts: int = 0) -> Solution:
        """SLSQP also stops where its guess at the curvature has gone wrong, which a restart mends."""
        for _ in range(1 + restarts):
            before = self._last.merit
            self._solve(self._merit)
            if self._last.merit < before + 10 * self._accuracy:
                break
        if self._is_stranded(last := self._last):
            # At a kink, such as where a substrate runs out, SLSQP may stall just outside a limit.
            self._ends = ()
            self._solve(lambda prospects: -squared_distance(prospects.shares, last.shares))
        # It may also have leapt a gap in the domain, with no way back. Shorter leashes find the near edge.
        beyond = self._last
        for _ in range(_MOST_LEASHES):
            if not (self._is_stranded(beyond) and self.best.is_feasible(self._slack)):
                break
            self._last, leash = self.best, np.abs(beyond.shares - self.best.shares).max() / 2
            first = self.best.shares
            self._solve(self._merit, leash)
            if self._last.violation > self._slack:
                beyond = self._last
            elif np.abs(self._last.shares - first).max() < 0.99 * leash:
                break
        return self.best

    def _is_stranded(self, end: Solution) -> bool:
        """Whether a point is outside the limits, and promises more than any that was found inside."""
        is_better = end.merit > self.best.merit + self._accuracy or self.best.violation > self._slack
        return end.violation > self._slack and is_better

    def approach(self) -> Solution:
        """Ignores the merit, and makes the violations as small as they can be."""

        def cost(shares: Floats) -> tuple[float, Floats]:
            if not np.isfinite(self._visit(shares).merit):
                return HUGE, np.zeros(len(shares))
            room = self._programme.room(self._programme.at(shares, sloped=True))
            broken = np.minimum(room[:, 0], 0) / size
            return float(broken @ broken / 2), broken @ room[:, 1:] / size

        size = max(self.best.violation, self._slack)
        minimize(
            cost, self.best.shares, jac=True, method="L-BFGS-B", bounds=Bounds(0, 1), options={"maxfun": 40}
        )
        return self.best

    def _visit(self, shares: Floats) -> Solution:
        found = judge(self._programme, self._merit, self._programme.at(shares))
        self.best = min(self.best, found, key=lambda each: each.rank(self._slack))
        return found

    def _solve(self, merit: Figure, leash: float = 1) -> None:
        programme, first, short_steps = self._programme, self._last, 0.0
        # SLSQP's first step is the gradient itself, whose entries shrink as the values grow in number.
        weight = _FIRST_STEP * len(first.shares)
        level = merit(programme.at(first.shares))[0]

        def cost(shares: Floats) -> float:
            nonlocal short_steps
            found = self._visit(shares)
            if (short_steps := short_steps + 1) > _MOST_SHORT_STEPS:
                raise _Enough
            if not np.isfinite(found.merit) or found.is_held > self._last.is_held:
                return HUGE
            return float(weight * (level - merit(programme.at(shares))[0]))

        def gradient(shares: Floats) -> Floats:
            nonlocal short_steps
            short_steps, self._last = max(short_steps - 1.5, 0), self._visit(shares)
            if any(
                np.abs(shares - end.shares).max() < _SAME and end.is_feasible(self._slack)
                for end in self._ends
            ):
                self._last = self.best
                raise _Enough
            slopes = merit(programme.at(shares, sloped=True))[1:]
            return np.asarray(np.nan_to_num(-weight * slopes, posinf=0, neginf=0))

        tolerance = self._accuracy * weight
        stretch = tolerance / self._slack  # SLSQP has one tolerance for the cost and the limits
        limits: Any = {
            "type": "ineq",
            "fun": lambda shares: stretch * programme.room(programme.at(shares))[:, 0],
            "jac": lambda shares: stretch * programme.room(programme.at(shares, sloped=True))[:, 1:],
        }
        with suppress(_Enough):
            end = minimize(
                cost,
                first.shares,
                jac=gradient,
                method="SLSQP",
                bounds=Bounds(np.maximum(first.shares - leash, 0), np.minimum(first.shares + leash, 1)),
                constraints=limits,
                options={"ftol": tolerance, "maxiter": 60 + len(first.shares)},
            )
            if np.isfinite((found := self._visit(end.x.clip(0, 1))).merit):
                self._last = found


def squared_distance(shares: Floats, other: Floats) -> Floats:
    """The mean square of the gaps between two recipes' shares, of which the first is a figure."""
    gaps = shares[:, 0] - other
    return np.append(gaps @ gaps, 2 * gaps @ shares[:, 1:]) / max(len(gaps), 1)
