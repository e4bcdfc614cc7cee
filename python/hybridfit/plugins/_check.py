"""The checker that plugin authors call from their own tests."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hybridfit._errors import PluginError
from hybridfit.plugins._answers import sample
from hybridfit.plugins._guards import (
    ACTIVATION_INPUTS,
    FAILURES,
    Guarded,
    GuardedActivation,
    GuardedClustering,
    GuardedInterpolator,
    GuardedScaler,
    guard,
    reason,
)
from hybridfit.plugins._kinds import Array, ClusteringSettings, Function, Pieces, Plugin, UnusableAnswer
from hybridfit.plugins._options import Options
from hybridfit.plugins._pieces import values_at
from hybridfit.plugins._refine import cubics_at

# The relative error that some dozen operations may leave.
ROUNDING = 1e-14


def check(plugin: Plugin, *, options: Options | None = None, through_data: bool = True) -> None:
    """Try the plugin on ordinary and awkward data, and raise PluginError at its first fault.

    `options` are those that a study would give it.
    `through_data=False` is for interpolators that smooth or add up their values instead of meeting them.
    """
    if isinstance(plugin, Plugin):
        plugin = plugin.with_options(options or {})
    match guarded := guard(plugin, "the code under test"):
        case GuardedInterpolator():
            _check_interpolator(guarded, through_data)
        case GuardedScaler():
            _check_scaler(guarded)
        case GuardedActivation():
            with _case(guarded, "inputs from -30 to 30"):
                _check_expression(guarded.expression(), guarded.plugin.function, ACTIVATION_INPUTS)
        case GuardedClustering():
            _check_clustering(guarded)


@contextmanager
def _case(guarded: Guarded[Plugin], data: str) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        cause = (isinstance(error, PluginError) and error.__cause__) or error
        raise PluginError(
            f"The {guarded.plugin.kind} '{guarded.name}' fails with {data}: {reason(cause)}"
        ) from cause


def _check_interpolator(guarded: GuardedInterpolator, through_data: bool) -> None:
    random = np.random.default_rng(0)
    least = max(guarded.least_values, 1)
    count = min(least + 7, guarded.plugin.most_values or least + 7)
    times, values = 3 + np.cumsum(random.uniform(0.5, 2, count)), random.uniform(1, 5, count)
    columns = {
        f"{count} unevenly spaced values": (times, values),
        f"{least} value(s), the fewest that least_values allows": (times[:least], values[:least]),
        "equal values": (times, np.full(count, 2.5)),
    }
    for data, column in columns.items():
        with _case(guarded, data):
            pieces = guarded.pieces(*column)
            _check_repeatable(pieces, guarded.pieces(*column))
            if through_data:
                _check_through_data(pieces, *column)
            if guarded.has_slope:
                _check_no_jumps(pieces)


def _check_through_data(pieces: Pieces, times: Array, values: Array) -> None:
    curve = values_at(pieces, times)
    if (worst := _worst_miss(curve, values, 1e-7)) is not None:
        raise UnusableAnswer(
            f"it gives {curve[worst]:g} at t = {times[worst]:g}, where the data has {values[worst]:g}; "
            "if that is meant, check it with through_data=False"
        )


def _check_no_jumps(pieces: Pieces) -> None:
    ends = cubics_at(np.diff(pieces.starts), pieces.coefficients[:-1])
    if (worst := _worst_miss(ends, pieces.coefficients[1:, 0], 1e-6)) is not None:
        raise UnusableAnswer(
            f"it jumps at t = {pieces.starts[worst + 1]:g}, where it has no slope; declare has_slope=False"
        )


def _check_scaler(guarded: GuardedScaler) -> None:
    spread = np.random.default_rng(0).uniform(0.5, 40, 30)
    columns = {
        "positive values": spread,
        "very small values": spread * 1e-9,
        "very large values": spread * 1e9,
        "a constant input": np.full(5, 37.0),
        "a single value": np.array([2.0]),
    }
    for data, values in columns.items():
        with _case(guarded, data):
            _check_expression(guarded.expression(values), guarded.plugin.fit(values.copy()), values)


def _check_expression(expression: str, function: Function, x: Array) -> None:
    from hybridfit import _core

    values, slopes = _core.evaluate(expression, x)
    expected = sample(function, x, "x")
    noise = _rounding_noise(expression, x) + ROUNDING * (1 + np.abs(expected))
    if (worst := _worst_miss(values, expected, 1e-9, 1e-12 + noise)) is not None:
        raise UnusableAnswer(
            f"at x = {x[worst]:g} it gives {expected[worst]:g} on an array, but its trace {expression} gives "
            f"{values[worst]:g}; it must treat each element alone and keep no state"
        )
    if not np.isfinite(slopes).all():
        raise UnusableAnswer(f"its slope at x = {x[np.isfinite(slopes).argmin()]:g} is not finite")

    # At a kink the slope may be that of either side, or anything between them.
    step = 1e-6 * np.where(x == 0, 1.0, np.abs(x))
    sides = [(sample(function, x + side, "x") - expected) / side for side in (-step, step)]
    nearest = np.clip(slopes, np.minimum(*sides), np.maximum(*sides))
    if (worst := _worst_miss(slopes, nearest, 1e-4, noise / step)) is not None:
        raise UnusableAnswer(
            f"its slope at x = {x[worst]:g} is {slopes[worst]:g}, but differences give {nearest[worst]:g}"
        )


def _rounding_noise(expression: str, x: Array) -> Array:
    """How far the values move as each number in the expression is rounded a little differently.

    That is far more than their last digit where terms cancel, as in x ** power - 1 for a small x.
    """
    from hybridfit import _core

    values, noise = _core.evaluate(expression, x)[0], np.zeros(len(x))
    for number in re.finditer(r"\b\d[\d.]*(e[+-]\d+)?", expression):
        nudged = (
            f"{expression[: number.start()]}{float(number[0]) * (1 - ROUNDING)!r}{expression[number.end() :]}"
        )
        noise += np.nan_to_num(np.abs(_core.evaluate(nudged, x)[0] - values), posinf=0.0)
    return noise


def _check_clustering(guarded: GuardedClustering) -> None:
    cloud = np.random.default_rng(0).normal(size=(120, 3))
    defaults = ClusteringSettings(algorithm=guarded.name)
    cases = {
        "120 points": (cloud, defaults),
        "one input": (cloud[:, :1], defaults),
        "a constant input": (cloud * [1, 0, 1], defaults),
        "one cluster": (cloud, defaults.model_copy(update={"clusters": 1})),
        "fewer points than clusters": (cloud[:3], defaults),
        "duplicate points": (np.repeat(cloud[:2], 20, axis=0), defaults),
        "a single point": (cloud[:1], defaults),
    }
    for data, (points, options) in cases.items():
        with _case(guarded, data):
            _check_repeatable(guarded.cluster(points, options, 1), guarded.cluster(points, options, 1))


def _check_repeatable(first: tuple[Array, Array], second: tuple[Array, Array]) -> None:
    if not all(map(np.array_equal, first, second)):
        raise UnusableAnswer("two equal calls give different answers; random numbers must come from a seed")


def _worst_miss(found: Array, expected: Array, tolerance: float, noise: Array | float = 1e-12) -> int | None:
    """The index where `found` is furthest beyond the relative tolerance (NaN counts), if there is one."""
    excess = np.abs(found - expected) - tolerance * np.abs(expected) - noise
    return None if np.all(excess <= 0) else int(np.argmax(excess))
