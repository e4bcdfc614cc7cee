"""The next experiments: each is the most hopeful run, given what those before it will have taught."""

import zlib
from dataclasses import replace
from itertools import count as counting
from numbers import Integral

import numpy as np
import pandas as pd

from hybridfit._errors import LimitError, StudyError
from hybridfit._notices import warn
from hybridfit._recipes._multistart import ROUGH, Search
from hybridfit._recipes._programme import Prospects
from hybridfit._recipes._solver import Solution, squared_distance
from hybridfit._recipes._task import Task
from hybridfit._recipes._trial import Trial
from hybridfit._structs import Floats

MOST_RUNS = 100
_HOPE = 1.0  # standard deviations of what the model does not know
_TILT = 1.5  # standard deviations of a new run's objective, over the range of one value
_SAFETY = 0.5  # of a recipe's margin, as the model must learn where a limit is reached
_APART = 0.2  # the root mean square of the gaps between two runs' values, as shares of their ranges
_LEAST_APART = 0.005


def suggest(task: Task, count: int) -> pd.DataFrame:
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise StudyError(f"'count' should be a whole number from 1 on, not {count!r}.")
    if count > MOST_RUNS:
        raise LimitError(f"{count:,} runs were asked for, and the limit is {MOST_RUNS}.")
    batch = _Batch(task, count)
    runs = [task.knobs.run_with(task.knobs.values(batch.add())) for _ in range(count)]
    taken = {task.given.run.name, *(run.name for run in task.training_runs or ())}
    names = (name for number in counting(1) if (name := f"next{number}") not in taken)
    return pd.concat([task.sheet(replace(run, name=next(names))) for run in runs], ignore_index=True)


class _Batch:
    def __init__(self, task: Task, count: int) -> None:
        self._search, self._chosen = Search(task, in_domain=False), list[Floats]()
        self._search.programme.further = self._distances
        self._search.programme.safety *= _SAFETY
        self._free = task.knobs.high > task.knobs.low
        self._apart = min(_APART, 0.5 * count ** (-1 / max(self._free.sum(), 1)))
        self._unknown: Floats | None = None
        """The covariance of the doubts' weights. Before any run is chosen, they are independent."""
        self._tilts = self._draw_tilts(task, count)

    def add(self) -> Floats:
        """The shares of one more run. Where the limits leave little room, the runs move closer together."""
        found = self._best()
        programme = self._search.programme
        if not self._chosen and not found.is_feasible(ROUGH) and programme.safety > 0:
            programme.safety = 0
            if (found := self._best()).is_feasible(ROUGH):
                warn(["No run keeps the limits with a margin, so each of these may well pass one."])
        if not self._chosen and not found.is_feasible(ROUGH):
            Trial(self._search, found.shares).require_goal(0, in_domain=False)
        while not found.is_feasible(ROUGH):
            self._apart /= 2
            if self._apart < _LEAST_APART:
                raise StudyError(
                    f"Only {len(self._chosen)} clearly different runs were found that keep the limits. Ask "
                    "for fewer, or widen the ranges under [vary]."
                )
            found = self._best()
        self._learn_from(self._search.programme.at(found.shares))
        self._chosen.append(found.shares)
        return found.shares

    def _best(self) -> Solution:
        found = self._search.roughly(self._hope, starts=2)
        return self._search.exactly(self._hope, found, ROUGH) if found.is_feasible(ROUGH) else found

    def _hope(self, prospects: Prospects) -> Floats:
        tilt = self._tilts[len(self._chosen)] @ prospects.shares
        return np.asarray(
            self._search.objective(prospects) + _HOPE * self._search.doubt(prospects, self._unknown) + tilt
        )

    def _draw_tilts(self, task: Task, count: int) -> Floats:
        """For each run, a slope by each share that is added to the objective.

        All members may share a belief in an effect that is no larger than the scatter between runs. A value
        with so weak an effect is pushed up in some runs and down in others, and so the belief is tested.
        """
        search = self._search
        best = search.programme.at(search.roughly(search.objective, starts=1).shares)
        anchors = task.knobs.anchors()
        # The next round has another model, and so other combinations.
        rng = np.random.default_rng(zlib.crc32(task.ensemble.to_json().encode()))
        levels = rng.permuted(
            np.tile(np.linspace(-1, 1, count) * (count > 1), (anchors.max() + 1, 1)), axis=1
        )
        slopes = _TILT * best.deviations[-1, 0, 0] / search.unit * levels / np.bincount(anchors)[:, None]
        return np.asarray(slopes[anchors].T)

    def _learn_from(self, prospects: Prospects) -> None:
        """A Kalman update, as how much a run will teach does not depend on how it turns out."""
        doubts, whole = prospects.doubts[:, 0], prospects.deviations[-1, 0, 0] ** 2
        if not whole > 0:
            return
        unknown = np.eye(len(doubts)) if self._unknown is None else self._unknown
        by_chance, gain = max(whole - doubts @ doubts, 0.01 * whole), unknown @ doubts
        self._unknown = unknown - np.outer(gain, gain) / (doubts @ gain + by_chance)

    def _distances(self, prospects: Prospects) -> Floats:
        shares = prospects.shares[self._free]
        room = np.reshape(
            [squared_distance(shares, each[self._free]) for each in self._chosen], (-1, shares.shape[1])
        )
        return np.asarray(room / self._apart**2 - np.eye(1, room.shape[1]))
