"""Tells plugins apart by their answers to fixed probes, since another function can take a name.

Model files store these answers, so the probes of interpolators must never change.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from hybridfit.plugins._answers import sample
from hybridfit.plugins._guards import FAILURES, GuardedActivation, GuardedInterpolator, GuardedScaler
from hybridfit.plugins._kinds import Array, Function, Pieces
from hybridfit.plugins._pieces import values_at

Behaviour = tuple[float, ...]

# Far above the rounding of another machine, and the error of a curve's cubics.
_TOLERANCE = 1e-6
_LOG_LENGTH = 7


def behaviour_of(guarded: GuardedInterpolator | GuardedScaler | GuardedActivation) -> Behaviour:
    match guarded:
        case GuardedInterpolator():
            flags = (float(guarded.has_slope), float(guarded.zero_before))
            return flags + _answers([partial(_course, guarded, *log) for log in probe_logs(guarded)])
        case GuardedScaler():
            return _answers([partial(_scaling, guarded, values) for _, values in _logs(40)])
        case GuardedActivation():
            inputs = [reach * (2 * _scattered(24) - 1) for reach in (1, 6, 30, 1000)]
            return _answers([partial(sample, guarded.plugin.function, x, "x") for x in inputs])


def agree(first: Sequence[float], second: Sequence[float]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=_TOLERANCE, atol=_TOLERANCE)


def probe_logs(guarded: GuardedInterpolator) -> Iterator[tuple[Array, Array]]:
    """Times and values, as many as the interpolator takes."""
    count = max(_LOG_LENGTH, guarded.least_values)
    return _logs(min(count, guarded.plugin.most_values or count))


def along(pieces: Pieces, times: Array, values: Array) -> Array:
    """A curve in units of its log's values, in three rows: at the times, then early and late after each."""
    gaps = np.diff(times, append=times[-1])
    places = times + np.array([[0.0], [0.13], [0.71]]) * gaps
    return np.asarray(values_at(pieces, places.ravel()).reshape(places.shape) / np.abs(values).max())


def _logs(count: int) -> Iterator[tuple[Array, Array]]:
    """Of unlike sizes, as a plugin may hold a delay or a limit in the units of its own data."""
    shares = _scattered(count)
    times = np.cumsum(0.5 + shares[::-1])
    yield times, np.cumsum(shares) / count  # rising, and below 1
    yield 20 * times, 5 + 60 * shares
    yield 1e-3 * times, 1e-3 * (0.1 + shares)
    yield 1e4 * times, 1e5 * (shares - 0.4)


def _scattered(count: int) -> Array:
    """Between 0 and 1, with no period. A random generator's numbers may change with NumPy's version."""
    return np.asarray(np.arange(1, count + 1) * 0.6180339887 % 1, np.float64)


def _course(guarded: GuardedInterpolator, times: Array, values: Array) -> Array:
    return along(guarded.pieces(times, values), times, values).ravel()


def _scaling(guarded: GuardedScaler, values: Array) -> Array:
    skewed = values * _scattered(len(values)) ** 2  # so that the mean, the median and the mid-range differ
    function: Function = guarded.plugin.fit(skewed.copy())
    return sample(function, skewed, "x")


def _answers(probes: list[Callable[[], Array]]) -> Behaviour:
    """Each answer follows its length. A probe that is refused, or answered by chance, has none."""
    numbers: list[float] = []
    for probe in probes:
        try:
            with np.errstate(all="ignore"):
                answer, again = probe().tolist(), probe().tolist()
        except FAILURES:
            answer = again = []
        numbers += [float(len(answer)), *answer] if agree(answer, again) else [0.0]
    return tuple(numbers)
