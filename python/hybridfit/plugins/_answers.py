"""Checks on the numbers that plugins return."""

import numpy as np

from hybridfit.plugins._kinds import Array, Function, UnusableAnswer


def finite_array(answer: object, shape: tuple[int, ...], what: str) -> Array:
    """The answer as contiguous float64, if it is finite and has the shape."""
    array = _real_array(answer, shape, what)
    if np.count_nonzero(np.isfinite(array)) != array.size:  # Twice as fast as all() on short columns.
        raise UnusableAnswer(f"its {what} hold NaN or infinity")
    return array


def sample(function: Function, points: Array, variable: str) -> Array:
    """A plugin's function at the points, if it gives one finite number for each."""
    with np.errstate(all="ignore"):  # np.where also computes the branch that it drops.
        answer = function(points.copy())
    if np.isscalar(answer):
        answer = np.full(points.shape, answer)
    values = _real_array(answer, points.shape, "values")
    finite = np.isfinite(values)
    if not finite.all():
        first = finite.argmin()
        found = "NaN" if np.isnan(values[first]) else "infinity"
        raise UnusableAnswer(f"it gives {found} at {variable} = {points[first]:g}")
    return values


def _real_array(answer: object, shape: tuple[int, ...], what: str) -> Array:
    array = np.asarray(answer)
    if array.dtype.kind not in "fiub":
        raise UnusableAnswer(f"its {what} are not real numbers")
    if array.shape != shape:
        raise UnusableAnswer(f"its {what} have the shape {array.shape} instead of {shape}")
    return np.ascontiguousarray(array, np.float64)
