"""Piecewise cubics, the one form in which the core takes an interpolator's answer."""

import sys
from typing import Any

import numpy as np

from hybridfit.plugins._answers import finite_array
from hybridfit.plugins._kinds import Array, Pieces, UnusableAnswer
from hybridfit.plugins._refine import approximate, cubics_at


def held(times: Array, values: Array) -> Pieces:
    """Each value holds from its time up to the next."""
    coefficients = np.zeros((len(times), 4))
    coefficients[:, 0] = values
    return Pieces(times, coefficients)


def straight(times: Array, values: Array) -> Pieces:
    """Straight segments from each point to the next."""
    pieces = held(times, values)
    pieces.coefficients[:-1, 1] = (values[1:] - values[:-1]) / (times[1:] - times[:-1])
    return pieces


def values_at(pieces: Pieces, times: Array) -> Array:
    """The curve at times from its first start on."""
    index = np.searchsorted(pieces.starts, times, side="right") - 1
    return cubics_at(times - pieces.starts[index], pieces.coefficients[index])


def as_pieces(curve: Any, times: Array, values: Array) -> Pieces:
    """Checked pieces from whatever an interpolator's `fit` returned."""
    if isinstance(curve, tuple) and len(curve) == 2:
        starts, coefficients = curve
    elif _is_cubic_spline(curve, times):
        starts, coefficients = _ending_on(values, _from_spline(curve))
    elif callable(curve):
        starts, coefficients = _ending_on(values, approximate(curve, times, values))
    else:
        raise UnusableAnswer(
            f"it returned {type(curve).__name__}, not a spline, a function of time or Pieces"
        )

    starts = finite_array(starts, (np.size(starts),), "starts")
    coefficients = finite_array(coefficients, (len(starts), 4), "coefficients")
    if not len(starts) or starts[0] != times[0] or starts[-1] != times[-1]:
        raise UnusableAnswer("its first piece must start at the first time, and its last at the last time")
    if np.count_nonzero(starts[1:] <= starts[:-1]):
        raise UnusableAnswer("the starts of its pieces must ascend strictly")
    if any(coefficients[-1].tolist()[1:]):
        raise UnusableAnswer("its last piece must be the constant that holds after the last time")
    return Pieces(starts, coefficients)


def _is_cubic_spline(curve: Any, times: Array) -> bool:
    # Whoever made a PPoly has imported SciPy already; nobody else should wait for that import.
    interpolate = sys.modules.get("scipy.interpolate")
    return bool(
        interpolate is not None
        and isinstance(curve, interpolate.PPoly)
        and curve.c.ndim == 2
        and len(curve.c) <= 4
        and (curve.x[0], curve.x[-1]) == (times[0], times[-1])
        and np.all(curve.x[1:] > curve.x[:-1])
    )


def _from_spline(spline: Any) -> Pieces:
    coefficients = np.zeros((len(spline.x), 4), dtype=spline.c.dtype)
    coefficients[:-1, : len(spline.c)] = spline.c[::-1].T
    coefficients[-1, 0] = spline(spline.x[-1], extrapolate=True)
    return Pieces(spline.x, coefficients)


def _ending_on(values: Array, pieces: Pieces) -> Pieces:
    """Hold the last value itself, not a rounded copy: a feed that ends at 0 must not run on at -1e-17."""
    if abs(pieces.coefficients[-1, 0] - values[-1]) <= 1e-12 * np.abs(values).max():
        pieces.coefficients[-1, 0] = values[-1]
    return pieces
