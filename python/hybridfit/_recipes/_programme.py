"""A task as a nonlinear programme: what the model expects at any shares, and the room that is left there.

Every figure is an array whose last axis holds a number and then, if asked for, its derivatives by the shares.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from hybridfit import _core
from hybridfit._data._dataset import Integers, Run
from hybridfit._model._ensemble import Ensemble
from hybridfit._recipes._task import Task
from hybridfit._structs import Floats

MARGIN = 2e-5
"""By which a limit is aimed short, as a share of its size, so that rounding does not break it."""
DOMAIN_MARGIN = 1e-3
HUGE = 1e6
_HELD = 2  # the last way to leave the domain
_NEAR = 0.05


@dataclass(frozen=True)
class Prospects:
    means: Floats
    """By time and term."""
    deviations: Floats
    excess: Floats
    """By time and by the three ways to leave the domain. It is above 0 outside."""
    doubts: Floats
    """Independent parts of what the model does not know about the objective."""
    shares: Floats

    @classmethod
    def of(cls, arrays: Sequence[Floats], times: int, shares: Floats) -> Self:
        means, deviations, excess = (each.reshape(times, -1, each.shape[1]) for each in arrays[:3])
        return cls(means, deviations, excess, arrays[3], shares)


def prospects_of(task: Task, ensemble: Ensemble, run: Run, times: Floats, tolerance: float) -> Prospects:
    """Of a run as it stands, by one of the task's models."""
    outlook = _core.Outlook(ensemble.core, len(task.goal.terms), run, ensemble.plugins(), [], [])
    outlook.watch(times.tolist(), tolerance)
    return Prospects.of(outlook.evaluate(np.empty(0)), len(times), np.empty((0, 1)))


Figure = Callable[[Prospects], Floats]


class Programme:
    def __init__(self, task: Task, *, in_domain: bool) -> None:
        self.sides, self._in_domain = task.goal.sides, in_domain
        self.safety = NormalDist().inv_cdf(task.goal.confidence)
        """The standard deviations between the prediction and a limit."""
        self.sizes = np.ones(len(self.sides))
        self.further: Figure | None = None
        """More figures that must not be negative."""
        self._knobs = knobs = task.knobs
        run, plugins = knobs.reference_run(), task.ensemble.plugins()
        self._outlook = _core.Outlook(
            task.exact.core, len(task.goal.terms), run, plugins, knobs.controls, knobs.states
        )
        self._plain: Prospects | None = None
        self._sloped: Prospects | None = None

    def watch(self, times: Floats, tolerance: float) -> None:
        """The limits hold at these times, and the domain at those that are rows of the recipe."""
        rows = self._knobs.rows
        self.times = np.unique(np.concatenate([rows[[0, -1]], self._knobs.switches, times]))
        self._outlook.watch(self.times.tolist(), tolerance)
        self._plain = self._sloped = None
        self._on_rows = np.flatnonzero(np.isin(self.times, rows) & self._in_domain)
        every = np.arange(len(self.times))
        places = [(number, time) for number, side in enumerate(self.sides) for time in every[-side.at_end :]]
        self._side, self._time = np.array(places, np.intp).reshape(-1, 2).T
        by_side = [(each.term, each.sign, each.bound, each.width) for each in self.sides]
        terms, self._signs, self._bounds, self._widths = np.reshape(by_side, (-1, 4))[self._side].T
        self._term = terms.astype(np.intp)

    def at(self, shares: Floats, *, sloped: bool = False) -> Prospects:
        if self._plain is None or not np.array_equal(shares, self._plain.shares[:, 0]):
            arrays = self._outlook.evaluate(self._knobs.for_core(shares))
            self._plain, self._sloped = Prospects.of(arrays, len(self.times), shares[:, None].copy()), None
        if not sloped:
            return self._plain
        if self._sloped is None:
            identity = np.column_stack([shares, np.eye(len(shares))])
            by_shares = [self._knobs.by_shares(each) for each in self._outlook.differentiate()]
            self._sloped = Prospects.of(by_shares, len(self.times), identity)
        return self._sloped

    def room(self, prospects: Prospects) -> Floats:
        """What is left of each limit at each of its times, then of the domain. None may be negative."""
        place, sizes = (self._time, self._term), self.sizes[self._side]
        limits = -self._signs[:, None] * prospects.means[place] - self.safety * prospects.deviations[place]
        limits[:, 0] += self._signs * self._bounds
        limits /= sizes[:, None]
        # The solver needs some width between the two sides of a limit, even where min is max.
        margins = np.minimum(MARGIN, self._widths / sizes / 2 - 4 * MARGIN)
        # What rests on its limit, as a product at 0 does, needs no margin. A ratio of 0 / 0 breaks none.
        limits[:, 0] -= margins * (np.abs(limits[:, 0]) > 1e-12)
        limits[np.isnan(limits[:, 0]), 0] = HUGE

        domain = -prospects.excess[self._on_rows]
        domain[..., 0] -= DOMAIN_MARGIN
        # Once a state is held, it has no slope that could lead back, and would only derail the solver.
        domain[prospects.excess[self._on_rows, _HELD, 0] > 0, _HELD] = np.eye(1, limits.shape[1])
        further = [self.further(prospects)] if self.further else []
        room = np.concatenate([limits, domain.reshape(-1, limits.shape[1]), *further])
        return np.asarray(np.nan_to_num(room, nan=0, posinf=HUGE, neginf=-HUGE))

    def is_held(self, prospects: Prospects) -> bool:
        """Whether the recipe leaves the domain in the one way that `room` does not show."""
        return bool((prospects.excess[self._on_rows, _HELD, 0] > 0).any())

    def places(self) -> tuple[Integers, Integers]:
        """For each figure of `room`: the position of its limit, or a negative number; and of its time."""
        sides = np.concatenate([self._side, np.tile([-1, -2, -3], len(self._on_rows))])
        return sides, np.concatenate([self._time, self._on_rows.repeat(3)])

    def tight_times(self, shares: Floats) -> Floats:
        """Around each peak that comes near a limit or the domain's edge, so that the peak may move."""
        sides, times = self.places()
        room, chosen = self.room(self.at(shares))[: len(sides), 0], []
        for side in np.unique(sides):
            left, when = room[sides == side], self.times[times[sides == side]]
            padded = np.pad(left, 1, constant_values=np.inf)
            peaks = np.flatnonzero((left < padded[:-2]) & (left <= padded[2:]) & (left < _NEAR))
            peaks = peaks[np.argsort(left[peaks])[: 3 + len(shares)]]
            chosen.append(when[np.clip(peaks[:, None] + [-1, 0, 1], 0, len(when) - 1)].ravel())
        return np.concatenate([[], *chosen])
