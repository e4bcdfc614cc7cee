"""What a model predicts for runs, run by run, beside their samples."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hybridfit._data import Dataset, Run
from hybridfit._errors import DataError, TrainingError
from hybridfit._model._prediction import score
from hybridfit._results._starts import best_of_each_boot

if TYPE_CHECKING:
    from hybridfit import Model, Result

Floats = NDArray[np.float64]
TRAINING, VALIDATION, TEST, NEW = "training", "validation", "test", "new"


@dataclass(frozen=True, eq=False)
class Track:
    """The prediction of one run."""

    run: Run
    role: str
    times: Floats
    columns: dict[str, Floats]
    network_inputs: Floats
    in_domain: NDArray[np.bool_] | None
    held_out: dict[str, Floats] = field(default_factory=dict)
    """The mean of the members that did not train on this run."""

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """For each row of the run, the nearest predicted one."""
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, self.run.times)

    def sampled(self, output: str) -> NDArray[np.intp]:
        """The rows of the run that hold a sample."""
        return np.flatnonzero(np.isfinite(self.run.columns.get(output, np.empty(0))))


class Pairs(NamedTuple):
    """One output's samples and what was predicted for them."""

    tracks: Floats  # positions in Forecast.tracks
    times: Floats
    measured: Floats
    predicted: Floats
    low: Floats
    high: Floats

    @property
    def residuals(self) -> Floats:
        return self.measured - self.predicted


class Forecast:
    def __init__(
        self, model: "Model", dataset: Dataset, members: Sequence[str] | None = None, threads: int = 0
    ) -> None:
        """With `members`, the dataset is the one that they were trained on."""
        self.model, self.dataset, self._threads = model, dataset, threads
        self._is_training = members is not None
        self._members = [
            (model._with_members([member], []), set(unseen))
            for member in members or ()
            if (unseen := json.loads(member)["unseen_runs"])
        ]
        self.tracks = self._follow(dataset.runs)

    @classmethod
    def of(cls, result: "Result") -> Self:
        members = [kept["member"] for kept in best_of_each_boot(result.starts).values()]
        threads = result.study.get("training", {}).get("threads", 0)
        return cls(result.model, result.dataset, members, threads)

    @cached_property
    def pairs(self) -> dict[str, dict[str, Pairs]]:
        """By role, then output. A role without samples is left out."""
        found = {
            role: {output: self._pairs(role, output) for output in self.model.outputs}
            for role in (TRAINING, VALIDATION, TEST, NEW)
        }
        return {role: each for role, each in found.items() if any(len(p.times) for p in each.values())}

    @cached_property
    def scores(self) -> dict[str, dict[str, dict[str, float | None]]]:
        return {
            role: {output: score(pairs.measured, pairs.predicted) for output, pairs in each.items()}
            for role, each in self.pairs.items()
        }

    def run_errors(self, role: str) -> Floats:
        """Each run's RMS residual, in standard deviations of each output's samples. NaN where it has none."""
        squares, counts = np.zeros((2, len(self.tracks)))
        reference = next(iter(self.pairs.values()))
        for output, pairs in self.pairs[role].items():
            if len(samples := reference[output].measured) and (spread := np.std(samples)) > 0:
                misses = np.nan_to_num(pairs.residuals / spread, nan=np.inf, posinf=np.inf, neginf=np.inf)
                with np.errstate(over="ignore"):
                    np.add.at(squares, pairs.tracks.astype(int), misses**2)
                np.add.at(counts, pairs.tracks.astype(int), 1)
        return np.asarray(np.sqrt(squares / np.where(counts > 0, counts, np.nan)))

    def smooth(self, tracks: Sequence[Track], points: int) -> list[Track]:
        """The same runs, predicted also between their rows and just after their events."""
        if not self.model.states:  # the rows of a static model may have nothing between them
            return list(tracks)
        sparse = [track for track in tracks if self._needs_rows(track, points)]
        filled = {each.run.name: each for each in self._follow([self._filled(t, points) for t in sparse])}
        return [filled.get(track.run.name, track) for track in tracks]

    def label(self, name: str) -> str:
        """The column's header, which often holds the unit."""
        header = next(iter(self.model._reading.data.columns.get(name, ())), name)
        return header if isinstance(header, str) else name

    @property
    def time_label(self) -> str:
        unit = self.model._reading.data.time_unit
        stamped = unit and any(run.origin for run in self.dataset.runs)
        return f"time [{unit}]" if stamped else self.dataset.time_column

    def _needs_rows(self, track: Track, points: int) -> bool:
        """A log with no long gap is smooth as it is, and its jumps are steep enough."""
        times = track.times
        return len(times) > 1 and bool(np.diff(times).max() > (times[-1] - times[0]) / (4 * points))

    def _filled(self, track: Track, points: int) -> Run:
        run, first, last = track.run, track.times[0], track.times[-1]
        events = [run.columns[name] for name in self.model.events if name in run.columns]
        after = [run.times[np.nan_to_num(amounts) != 0] + 1e-6 * (last - first) for amounts in events]
        extra = np.concatenate([np.linspace(first, last, points)[1:-1], *after])
        times = np.concatenate([run.times, extra[extra < last]])
        order, blank = np.argsort(times, kind="stable"), np.full(len(times) - len(run.times), np.nan)
        columns = {name: np.concatenate([cells, blank])[order] for name, cells in run.columns.items()}
        censored = {name: np.pad(sides, (0, len(blank)))[order] for name, sides in run.censored.items()}
        return replace(run, times=times[order], columns=columns, places=None, censored=censored)

    def _follow(self, runs: Sequence[Run]) -> list[Track]:
        if not self._is_training:
            return self._predict(self.model, runs, NEW)
        tests = []
        with suppress(DataError, TrainingError):  # the training has already warned of it
            tests = self._predict(self.model, [run for run in runs if run.test], TEST)
        tracks = self._predict(self.model, [run for run in runs if not run.test], TRAINING)
        votes: dict[str, list[Floats]] = {}
        for member, unseen in self._members:
            with suppress(DataError):  # a member that cannot even start has no vote
                for track in self._predict(member, [run for run in runs if run.name in unseen], VALIDATION):
                    outputs = np.array([track.columns[name] for name in self.model.outputs])
                    votes.setdefault(track.run.name, []).append(outputs)
        for track in tracks:
            if cast := votes.get(track.run.name):
                finite = [vote for vote in cast if np.isfinite(vote).all()]
                track.held_out.update(zip(self.model.outputs, np.mean(finite or cast, axis=0), strict=True))
        return tests + tracks

    def _predict(self, model: "Model", runs: Sequence[Run], role: str) -> list[Track]:
        if not runs:
            return []
        prediction = model._predict(runs, self._threads)
        names = [output + side for output in model.outputs for side in ("", "_lo", "_hi")]
        inside = prediction["in_domain"]
        return [
            Track(
                run,
                role,
                prediction["times"][first:end],
                {name: prediction["columns"][name][first:end] for name in names},
                prediction["network_inputs"][first:end],
                None if inside is None else inside[first:end],
            )
            for run, (first, end) in zip(runs, pairwise(np.cumsum([0, *prediction["rows"]])), strict=True)
        ]

    def _pairs(self, role: str, output: str) -> Pairs:
        parts = [np.empty((len(Pairs._fields), 0))]
        for number, track in enumerate(self.tracks):
            if not (track.held_out if role == VALIDATION else track.role == role):
                continue
            used = track.sampled(output)
            if self.model.states or len(track.times) > 1:
                used = used[track.rows[used] > 0]  # as in summary.json: a run's start is given, not predicted
            if len(used):
                means = track.held_out if role == VALIDATION else track.columns
                curves = means[output], track.columns[output + "_lo"], track.columns[output + "_hi"]
                samples = np.full(len(used), number), track.run.times[used], track.run.columns[output][used]
                parts.append(np.array([*samples, *(curve[track.rows[used]] for curve in curves)]))
        return Pairs(*np.concatenate(parts, axis=1))
