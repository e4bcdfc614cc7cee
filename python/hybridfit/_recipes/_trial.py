"""One finished recipe, read back from its table and simulated as it stands."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hybridfit._errors import StudyError
from hybridfit._recipes._goal import Side
from hybridfit._recipes._multistart import FINE_TOLERANCE, Search
from hybridfit._recipes._programme import DOMAIN_MARGIN, Programme, Prospects, prospects_of
from hybridfit._structs import Floats

_BINDS = 5e-4  # a limit this near, as a share of its size
_CERTAIN = 1e-5  # likewise, a deviation that is only the error of the integration


@dataclass(frozen=True)
class Approach:
    """Where a recipe comes nearest to one side of a limit."""

    side: Side
    time: float
    expected: float
    chance: float
    """That a new run keeps the limit there."""
    room: float
    """What is left at the wanted confidence, as a share of the limit's size."""

    @property
    def binds(self) -> bool:
        return self.room < _BINDS


def approaches_of(programme: Programme, times: Floats, prospects: Prospects) -> list[Approach]:
    approaches = []
    for side, size in zip(programme.sides, programme.sizes, strict=True):
        during = slice(-side.at_end, None)
        means, deviations = prospects.means[during, side.term, 0], prospects.deviations[during, side.term, 0]
        gaps = side.sign * (side.bound - means)
        room = np.nan_to_num((gaps - programme.safety * deviations) / size, nan=np.inf)
        at = int(room.argmin())
        is_certain = not deviations[at] > _CERTAIN * size
        chance = float(room[at] > -_BINDS) if is_certain else NormalDist().cdf(gaps[at] / deviations[at])
        approaches.append(Approach(side, float(times[during][at]), float(means[at]), chance, float(room[at])))
    return approaches


class Trial:
    def __init__(self, search: Search, shares: Floats) -> None:
        self._task = task = search.task
        self.values = task.knobs.values(shares)
        self.table = task.sheet(meant := task.knobs.run_with(self.values))
        self.dataset = task.ensemble.reading.read(task.ensemble.process, self.table, None)
        for name in task.goal.vary:
            if not np.array_equal(self.dataset.runs[0].columns[name], meant.columns[name], equal_nan=True):
                raise StudyError(
                    f"vary.{name}: the model would not read the recipe's '{name}' as it is meant. If a bound "
                    "is among [data] false_value of the study, move the bound a little."
                )
        self.times = search.fine_times
        prospects = prospects_of(task, task.exact, self.dataset.runs[0], self.times, FINE_TOLERANCE)
        self.means, self.deviations = prospects.means[..., 0], prospects.deviations[..., 0]
        self.approaches = approaches_of(search.programme, self.times, prospects)
        on_rows = np.isin(self.times, task.knobs.rows)
        self._excess = np.where(on_rows[:, None], prospects.excess[..., 0], -1)

    def domain_edge(self) -> float | None:
        """The time at which the recipe touches the edge of the domain, or passes it most."""
        excess = self._excess.max(axis=1)
        return float(self.times[excess.argmax()]) if excess.max() > -2 * DOMAIN_MARGIN else None

    def require_goal(self, slack: float, *, in_domain: bool) -> None:
        """This is the best that the search has found, so if it falls short, the goal cannot be met."""
        worst = min(self.approaches, key=lambda each: each.room, default=None)
        if in_domain and self._excess.max() > max(0, -worst.room if worst else 0):
            raise StudyError(self._outside_domain())
        if worst and worst.room < -slack:
            raise StudyError(self._beyond(worst, in_domain and self.domain_edge() is not None))
        if in_domain and self._excess.max() > 0:
            raise StudyError(self._outside_domain())

    def _outside_domain(self) -> str:
        found = self._task.exact.predict(self.dataset.runs, threads=1).warnings
        cause = next((each.partition("' ")[2] for each in found if "leaves the domain" in each), "leaves it.")
        return (
            "The goal cannot be met: no recipe within the ranges under [vary] "
            f"{'keeps the limits and ' * bool(self.approaches)}stays in the model's domain. The nearest "
            f"{cause} Change the run or the ranges, or use suggest for experiments that widen the domain."
        )

    def _beyond(self, worst: Approach, at_edge: bool) -> str:
        side = worst.side
        others = [str(each.side) for each in self.approaches if each.side.term != side.term and each.binds]
        found = f"In the nearest, {side.expression} is {worst.expected:.4g} at time {worst.time:.4g}"
        if side.sign * (side.bound - worst.expected) > 0:
            wanted = f" with a chance of {100 * self._task.goal.confidence:g} %"
            advice = (
                f", and the chance is {100 * worst.chance:.0f} %. Lower the confidence, or ease the limit."
            )
        else:
            wanted, advice = "", ". Ease the limit, or widen the ranges."
        if worst.time == self.times[0]:
            advice += " That is the run's start."
        return (
            f"The goal cannot be met: no recipe within the ranges under [vary] keeps {side}{wanted}"
            f"{' together with ' * bool(others)}{' and '.join(others)}. {found}{advice}"
            + " The domain also stands in the way, so experiments from suggest may help."
            * at_edge
        )
