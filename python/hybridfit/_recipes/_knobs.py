"""What a goal varies: each value with its bounds, its cells in the run, and its controls in the core."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from hybridfit import _core
from hybridfit._data import Run
from hybridfit._data._dataset import Integers
from hybridfit._errors import LimitError, StudyError, suggestion
from hybridfit._model._ensemble import Ensemble
from hybridfit._recipes._goal import Goal, Varied
from hybridfit._structs import Event, Floats, names
from hybridfit.plugins import GuardedInterpolator
from hybridfit.plugins._pieces import values_at

MOST_VALUES = 500
_DIGITS = 5  # of a value's range, that a recipe shows
Control = tuple[bool, int, float, float]
"""Whether it is of an event, the index of that or of the input, and from when until when it acts."""


class Kind(Enum):
    START = "a state's first value"
    LEVEL = "a value that holds for a while"
    DOSE = "an amount at one time"


@dataclass(frozen=True)
class Knob:
    name: str
    kind: Kind
    low: float
    high: float
    time: float | None = None
    """None where one value serves the whole run."""
    until: float = math.inf

    def __str__(self) -> str:
        if self.time is None:
            return f"{self.name} at the start" if self.kind is Kind.START else self.name
        return f"{self.name} {'at' if self.kind is Kind.DOSE else 'from'} {self.time:g}"


class Knobs:
    """The optimiser sees each value as a share of the way from its min to its max."""

    def __init__(self, ensemble: Ensemble, run: Run, start: float, goal: Goal) -> None:
        self._ensemble, self._process, self._start, self._end = (
            ensemble,
            ensemble.process,
            start,
            run.times[-1],
        )
        self._inputs, self._events = names(self._process.inputs), names(self._process.events)
        interpolators = ensemble.plugins()["interpolators"]
        self._curves = {each.name: interpolators[each.interpolation] for each in self._process.inputs}
        # An input that is read by straight lines can only step between two rows that lie close together.
        self._ramp = 10.0 ** math.floor(math.log10((self._end - start) / 2000))
        self._given = run

        if (count := sum(len(each.times or [0]) for each in goal.vary.values())) > MOST_VALUES:
            raise LimitError(
                f"The goal varies {count:,} values, and the limit is {MOST_VALUES}. Give fewer times."
            )
        self.all = [knob for name, varied in goal.vary.items() for knob in self._knobs_of(name, varied)]
        self.low: Floats = np.array([knob.low for knob in self.all])
        self.high: Floats = np.array([knob.high for knob in self.all])
        self._blank = self._with_rows(run)
        for name, varied in goal.vary.items():
            self._refuse_fixed_volume(name, varied)
            self._refuse_curves(name)

        # A dose of 0 would not fire, so the run that the core changes has another.
        self._reference: Floats = np.where(np.abs(self.high) >= np.abs(self.low), self.high, self.low)
        controls = [(number, each) for number, knob in enumerate(self.all) for each in self._controls(knob)]
        starts = [number for number, knob in enumerate(self.all) if knob.kind is Kind.START]
        self.controls = [control for _, control in controls]
        self.states = [names(self._process.states).index(self.all[number].name) for number in starts]
        self._owners = owners = np.array([number for number, _ in controls] + starts)
        self._spans = (self.high - self.low)[owners]
        # Takes a number and its derivatives by the core's values to the same by the shares.
        self._chain = np.diag(np.append(1, self.high - self.low))[np.append(0, owners + 1)]
        self._offsets = self.low[owners] - self._reference[owners] * (np.arange(len(owners)) < len(controls))

    @property
    def rows(self) -> Floats:
        """The distinct times of a recipe, from its start."""
        return np.unique(self._blank.times[self._blank.times >= self._start])

    @property
    def switches(self) -> Floats:
        """The times at which a control begins or ends."""
        times = np.array([time for control in self.controls for time in control[2:]], float)
        return np.unique(times[(times > self._start) & (times < self._end)])

    def anchors(self, most: int = 6) -> Integers:
        """Numbers the knobs, such that a name has at most `most` numbers, which neighbours then share.

        Many values of one profile, drawn one by one, would average out to its middle.
        """
        anchors: list[int] = []
        for count in Counter(knob.name for knob in self.all).values():
            first = max(anchors, default=-1) + 1
            anchors += [first + each * min(count, most) // count for each in range(count)]
        return np.array(anchors)

    def reference_run(self) -> Run:
        return self.run_with(self._reference)

    def for_core(self, shares: Floats) -> Floats:
        return np.asarray(self._offsets + self._spans * shares[self._owners])

    def by_shares(self, figures: Floats) -> Floats:
        return np.asarray(figures @ self._chain)

    def values(self, shares: Floats) -> Floats:
        """Rounded, as an operator is to read them."""
        spans = self.high - self.low
        steps = _DIGITS - np.floor(np.log10(np.where(spans > 0, spans, 1))).astype(int)
        rounded = np.array(
            [round(each, digits) for each, digits in zip(self.low + shares * spans, steps, strict=True)]
        )
        return np.select(
            [shares < 1e-6, shares > 1 - 1e-6], [self.low, self.high], rounded.clip(self.low, self.high)
        )

    def shares(self, values: Floats) -> Floats:
        spans = self.high - self.low
        return np.asarray((values - self.low) / np.where(spans > 0, spans, np.inf))

    def values_in(self, run: Run, starts: dict[str, float]) -> Floats:
        """What another run did at the knobs' places, where its states began at `starts`."""

        def value(knob: Knob) -> float:
            if knob.kind is Kind.START:
                return starts[knob.name]
            cells, time = run.columns[knob.name], self._start if knob.time is None else knob.time
            if knob.kind is Kind.DOSE:
                return float(np.nansum(cells[run.times == time]))
            logged = ~np.isnan(cells)
            during = logged & (run.times >= time) & (run.times < knob.until)
            rows = (
                np.flatnonzero(during) if during.any() else np.flatnonzero(logged & (run.times < time))[-1:]
            )
            return float(cells[rows].mean()) if len(rows) else math.nan

        return np.array([value(knob) for knob in self.all])

    def run_with(self, values: Floats) -> Run:
        times = self._blank.times
        columns = {name: cells.copy() for name, cells in self._blank.columns.items()}
        for knob, value in zip(self.all, values, strict=True):
            cells = columns.setdefault(knob.name, np.full(len(times), np.nan))
            if knob.kind is Kind.LEVEL:
                cells[(times >= (-math.inf if knob.time is None else knob.time)) & (times < knob.until)] = (
                    value
                )
            else:
                rows = np.flatnonzero(times == (self._start if knob.time is None else knob.time))
                cells[rows], cells[rows[0]] = np.nan, value
        return replace(self._blank, columns=columns)

    def _knobs_of(self, name: str, varied: Varied) -> list[Knob]:
        is_state = name in names(self._process.states)
        if not (is_state or name in self._inputs or name in self._events):
            known = (*self._inputs, *self._events, *names(self._process.states))
            hint = suggestion(name, known) or f" The model's are {', '.join(dict.fromkeys(known))}."
            raise StudyError(
                f"vary.{name}: '{name}' is not an input, an event or a state of the model.{hint}"
            )
        is_dose = name in self._events or (name in self._inputs and _adds_up(self._curves[name]))
        if name in self._events and not _uses_amount(self._process.events[self._events.index(name)]):
            raise StudyError(
                f"vary.{name}: the event '{name}' does the same whatever its amount, so none is better."
            )
        if varied.times is None:
            if is_dose:
                raise StudyError(f"vary.{name} holds amounts, so it needs times, as in times = [3, 5].")
            return [Knob(name, Kind.START if is_state else Kind.LEVEL, varied.min, varied.max)]
        if is_state or name in self._ensemble.reading.constants:
            what = "a state, of which only the starting value can be varied" if is_state else "a run constant"
            raise StudyError(f"vary.{name} cannot have times, as '{name}' is {what}.")
        times = [self._on_row(name, time) for time in varied.times]
        kind = Kind.DOSE if is_dose else Kind.LEVEL
        spans = zip(times, [*times[1:], math.inf], strict=True)
        return [Knob(name, kind, varied.min, varied.max, time, until) for time, until in spans]

    def _on_row(self, name: str, time: float) -> float:
        """The run's own time, where one differs from this only by rounding."""
        nearest = self._given.times[np.abs(self._given.times - time).argmin()]
        time = float(nearest) if abs(nearest - time) <= 1e-9 * (self._end - self._start) else time
        if not self._start <= time < self._end:
            raise StudyError(
                f"vary.{name}: the time {time:g} is not within the run, which begins at {self._start:g} "
                f"and ends at {self._end:g}. A change at the very end has no effect."
            )
        return time

    def _is_ramped(self, knob: Knob) -> bool:
        is_later = knob.time is not None and knob.time > self._start
        return knob.kind is Kind.LEVEL and is_later and self._curves[knob.name].has_slope

    def _with_rows(self, run: Run) -> Run:
        """With a row wherever a value changes, and without a past run's samples after its start."""
        changes = [knob.time for knob in self.all if knob.time is not None]
        ramped = filter(self._is_ramped, self.all)
        ramps = [(knob.name, knob.time - self._ramp) for knob in ramped if knob.time is not None]
        run = run.with_times(np.setdiff1d([*changes, *(time for _, time in ramps)], run.times))
        for name, cells in run.columns.items():
            if name in self._ensemble.reading.constants:
                cells[:] = np.nanmax(cells)
            elif name not in (*self._inputs, *self._events):
                cells[run.times > self._start] = np.nan
        for name, time in ramps:
            run.columns[name][run.times == time] = self._curve(self._given, name, np.array([time]))[0]
        first = {knob.name for knob in self.all if knob.kind is Kind.START}
        censored = {name: sides * (run.times <= self._start) for name, sides in run.censored.items()}
        return replace(run, censored={name: sides for name, sides in censored.items() if name not in first})

    def _curve(self, run: Run, name: str, times: Floats) -> Floats:
        """An input as the model reads it, or NaN before its log begins."""
        logged = np.flatnonzero(~np.isnan(run.columns[name]))
        knots, rows = np.unique(run.times[logged], return_index=True)
        if not len(knots):
            return np.full(len(times), np.nan)
        pieces = self._curves[name].pieces(knots, run.columns[name][logged[rows]])
        return np.where(times >= knots[0], values_at(pieces, times), np.nan)

    def _controls(self, knob: Knob) -> list[Control]:
        begins = -math.inf if knob.time is None else knob.time
        if knob.kind is Kind.LEVEL:
            # A step halfway up a ramp adds the same to the balances.
            early = self._ramp / 2 * self._curves[knob.name].has_slope
            return [(False, self._inputs.index(knob.name), begins - early, knob.until - early)]
        controls = []
        if knob.name in self._events:
            controls.append((True, self._events.index(knob.name), begins, self._just_after(begins)))
        if knob.name in self._inputs:
            controls.append((False, self._inputs.index(knob.name), begins, math.inf))
        return controls

    def _just_after(self, time: float) -> float:
        """The next time at which anything else may fire."""
        rows = self.rows
        return float(rows[rows > time][0])

    def _refuse_fixed_volume(self, name: str, varied: Varied) -> None:
        core, constants = self._ensemble.core, self._ensemble.reading.constants
        controls = self._controls(next(knob for knob in self.all if knob.name == name))
        for index in _core.volume_inputs(core):
            volume = self._inputs[index]
            if name == volume and any(event.volume == name for event in self._process.events):
                raise StudyError(
                    f"vary.{name}: boluses go into '{name}'. To vary it, make it a state of the study."
                )
            if volume in constants or not varied.feed:
                continue
            if name == volume:
                raise StudyError(
                    f"vary.{name}: '{name}' is a logged volume, and the feeds would not follow it. Make it a "
                    "state of the study, and vary the feeds. If it does not depend on them, add feed = false."
                )
            if any(_core.feeds_into(core, control, index) for control in controls):
                balance = "0" if name in self._events else name
                raise StudyError(
                    f"vary.{name}: '{name}' feeds the volume '{volume}', which is a logged input and would "
                    f'stay as it is. Make it a state of the study, as in [states] {volume} = "{balance}", '
                    f"and train again. If '{name}' does not change '{volume}', add feed = false here."
                )

    def _refuse_curves(self, name: str) -> None:
        """The core varies steps, so the model must read the recipe's cells as steps."""
        if name not in self._inputs:
            return
        if f"der({name})" in self._ensemble.core.signals():
            raise StudyError(
                f"vary.{name}: the equations use der({name}), which a step in '{name}' does not have."
            )
        rows, zigzag = self.rows, np.arange(len(self.all)) % 2 + 1.0
        wide = np.diff(rows) > 2 * self._ramp
        times = np.concatenate([(rows[:-1] + share * np.diff(rows))[wide] for share in (0.01, 0.5)])
        expected = np.zeros(len(times))
        for knob, value in zip(self.all, zigzag, strict=True):
            for is_event, _, begins, ends in self._controls(knob) if knob.name == name else ():
                expected += (not is_event) * value * ((times >= begins) & (times < ends))
        size = np.nanmax(np.abs(self._blank.columns[name]), initial=0) or 1
        moved, still = (self._curve(self.run_with(size * each), name, times) for each in (zigzag, 0 * zigzag))
        if (np.abs((moved - still) / size - expected) > 0.01).any():
            raise StudyError(
                f"vary.{name}: the model reads '{name}' with the {self._curves[name]}, which does not hold "
                "a value from one time to the next. Leave out times, or train with Const or Linear."
            )


def _uses_amount(event: Event) -> bool:
    return bool(event.volume) or any(event.name in _core.names_in(each.expression) for each in event.updates)


def _adds_up(interpolator: GuardedInterpolator) -> bool:
    """Whether the cells are amounts, of which the input is the running total."""
    if interpolator.has_slope:
        return False
    times = np.arange(max(2.0, interpolator.least_values))
    return bool(values_at(interpolator.pieces(times, np.ones(len(times))), times[1:2])[0] == 2)
