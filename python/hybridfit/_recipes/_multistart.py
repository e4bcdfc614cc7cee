"""The search for the best shares: screening, several rough starts, and then the best of them made exact."""

import numpy as np

from hybridfit._errors import StudyError
from hybridfit._recipes._programme import MARGIN, Figure, Programme, Prospects
from hybridfit._recipes._solver import Solution, Start, judge
from hybridfit._recipes._task import Task
from hybridfit._structs import Floats

_SCREENED, _STARTS = 16, 3
_ROUGH_TIMES, _FINE_TIMES, _MOST_ROWS = 25, 120, 2000
ROUGH_TOLERANCE, FINE_TOLERANCE = 1e-2, 1e-4  # of the integration
ROUGH, _EXACT = 3e-3, 1e-5  # of the optimum, as shares of how much the objective and the limits can change
_MOST_REFINEMENTS, _MOST_RESTARTS = 6, 3


class Search:
    def __init__(self, task: Task, *, in_domain: bool) -> None:
        self.task, self.programme = task, Programme(task, in_domain=in_domain)
        rows = task.knobs.rows
        between = np.linspace(rows[0], rows[-1], _FINE_TIMES + 1)
        switches = np.concatenate([rows[:1], task.knobs.switches, rows[-1:]])
        self.fine_times = np.unique(
            np.concatenate(
                [
                    thinned(rows, _MOST_ROWS),
                    between,
                    switches,
                    (switches[1:] + switches[:-1]) / 2,
                    self._after_events(),
                ]
            )
        )
        self._rough_times = thinned(rows if len(rows) > 8 else np.union1d(rows, between[::10]), _ROUGH_TIMES)
        self.programme.watch(self._rough_times, ROUGH_TOLERANCE)
        self._screened = [self.programme.at(each) for each in self._points()]
        self.unit = self._measure()

    def objective(self, prospects: Prospects) -> Floats:
        """More is better, and it changes by about 1 within the bounds."""
        return np.asarray(self.task.goal.sign * prospects.means[-1, 0] / self.unit)

    def doubt(self, prospects: Prospects, covariance: Floats | None = None) -> Floats:
        """The standard deviation of what the model does not know about the objective, in the same unit."""
        doubts = prospects.doubts / self.unit
        weights = doubts[:, 0] if covariance is None else covariance @ doubts[:, 0]
        return np.asarray(weights @ doubts / np.sqrt(max(float(weights @ doubts[:, 0]), 1e-24)))

    def roughly(self, merit: Figure, starts: int = _STARTS) -> Solution:
        """The best end of starts from the most promising points. While none is feasible, more follow."""
        programme, ends = self.programme, list[Solution]()
        programme.watch(self._rough_times, ROUGH_TOLERANCE)
        judged = [judge(programme, merit, each) for each in self._screened]
        judged = [each for each in judged if np.isfinite(each.merit)]
        judged.sort(key=lambda each: (each.is_held, 2 * each.violation - each.merit))
        for first in judged[: 2 * _STARTS]:
            start = Start(programme, merit, first.shares, ROUGH, ROUGH, ends)
            if len(ends) >= starts and start.approach().is_feasible(ROUGH):
                start = Start(programme, merit, start.best.shares, ROUGH, ROUGH)
            ends.append(start.climb() if len(ends) < starts or start.best.is_feasible(ROUGH) else start.best)
            if len(ends) >= starts and any(each.is_feasible(ROUGH) for each in ends):
                break
        return min(ends, key=lambda each: each.rank(ROUGH))

    def exactly(self, merit: Figure, found: Solution, accuracy: float = _EXACT) -> Solution:
        """Goes on until the limits hold at the fine times, of which the solver sees those that matter."""
        times, found = self._rough_times, self.finely(merit, found.shares)
        for _ in range(_MOST_REFINEMENTS):
            times = np.union1d(times, self.programme.tight_times(found.shares))
            self.programme.watch(times, FINE_TOLERANCE)
            start = Start(self.programme, merit, found.shares, accuracy, MARGIN / 2)
            end = start.climb(restarts=_MOST_RESTARTS)
            found = self.finely(merit, end.shares)
            if found.is_feasible(MARGIN):
                break
        return found

    def finely(self, merit: Figure, shares: Floats) -> Solution:
        self.programme.watch(self.fine_times, FINE_TOLERANCE)
        return judge(self.programme, merit, self.programme.at(shares))

    def _after_events(self) -> Floats:
        """A row shows the states before its events, and a limit must also hold after them."""
        rows, run = self.task.knobs.rows, self.task.knobs.reference_run()
        fires = (run.times >= rows[0]) & (run.times < rows[-1])
        amounts = [run.columns[each.name] for each in self.task.ensemble.process.events]
        fires &= np.nan_to_num(amounts).any(axis=0)
        after: Floats = thinned(run.times[fires], _MOST_ROWS) + 1e-7 * (rows[-1] - rows[0])
        return np.asarray(after[after < rows[-1]])

    def _points(self) -> Floats:
        """The given run, and a Latin hypercube."""
        knobs, rng = self.task.knobs, np.random.default_rng(0)
        anchors = knobs.anchors()
        levels = np.tile((np.arange(_SCREENED) + 0.5) / _SCREENED, (anchors.max() + 1, 1))
        given = np.nan_to_num(knobs.shares(self.task.values_in(self.task.given)), nan=0.5).clip(0, 1)
        return np.vstack([given, rng.permuted(levels, axis=1)[anchors].T])

    def _measure(self) -> float:
        """Gives each limit its size, and returns how much the objective changes."""
        means = np.array([each.means[..., 0] for each in self._screened])
        if not len(ends := means[np.isfinite(means[:, -1, 0]), -1, 0]):
            raise StudyError(
                f"'{self.task.goal.objective}' has no value at the end of any recipe that was tried: the "
                "simulation diverges, or the expression is undefined there. Narrow the ranges under [vary]."
            )
        for number, side in enumerate(self.programme.sides):
            values = np.abs(means[:, -side.at_end :, side.term])
            if not len(values := values[np.isfinite(values)]):
                raise StudyError(f"The limited expression '{side.expression}' is undefined in this run.")
            self.programme.sizes[number] = abs(side.bound) or values.mean() or 1
        # The better half, as the worst recipes may be worse by orders of magnitude.
        middle, best = np.quantile(self.task.goal.sign * ends, [0.5, 1])
        return float(max(2 * (best - middle), 1e-6 * abs(best)) or np.ptp(ends) or 1)


def thinned(times: Floats, most: int) -> Floats:
    return times[np.linspace(0, len(times) - 1, min(len(times), most)).round().astype(np.intp)]
