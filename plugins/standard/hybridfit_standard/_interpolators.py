"""The interpolations of measured columns. SciPy is slow to import, so only those that need it do so."""

import numpy as np

from hybridfit.plugins import Array, Function, Interpolator, Pieces, held, straight


def running_total(times: Array, values: Array) -> Pieces:
    return held(times, np.cumsum(values))


def natural_spline(times: Array, values: Array) -> Function:
    from scipy.interpolate import CubicSpline

    return CubicSpline(times, values, bc_type="natural")


def shape_preserving(times: Array, values: Array) -> Function:
    from scipy.interpolate import PchipInterpolator

    return PchipInterpolator(times, values)


def floater_hormann(times: Array, values: Array) -> Function:
    from scipy.interpolate import FloaterHormannInterpolator

    # Without the offset, rounding noise would grow with the size of the values instead of their range.
    offset = values[0]
    rational = FloaterHormannInterpolator(times, values - offset, d=min(3, len(times) - 1))

    def curve(t: Array) -> Array:
        # SciPy builds a matrix of every t against every time; blocks keep it in the cache.
        blocks = np.array_split(t, 1 + len(t) * len(times) // 100_000)
        return np.asarray(offset + np.concatenate([rational(block) for block in blocks]))

    return curve


def polynomial(times: Array, values: Array) -> Function:
    """Neville's polynomial in Newton's form, which rounds once when built and is then a smooth curve."""
    order = _leja_order(times)
    nodes, coefficients = times[order], values[order]
    unit = np.ptp(times) / 4  # Products of distances in this unit neither overflow nor vanish.
    for k in range(1, len(nodes)):
        coefficients[k:] = (coefficients[k:] - coefficients[k - 1]) / ((nodes[k:] - nodes[k - 1]) / unit)

    def curve(t: Array) -> Array:
        total = np.full(t.shape, coefficients[-1])
        for node, coefficient in zip(nodes[-2::-1], coefficients[-2::-1], strict=True):
            total = total * ((t - node) / unit) + coefficient
        return total

    return curve


def _leja_order(times: Array) -> list[int]:
    """Each time is the farthest from all before it, which keeps Newton's form stable."""
    order = [0]
    remoteness = np.zeros(len(times))
    with np.errstate(divide="ignore"):  # log(0) rules out the times already taken.
        while len(order) < len(times):
            remoteness += np.log(np.abs(times - times[order[-1]]))
            order.append(int(remoteness.argmax()))
    return order


INTERPOLATORS = [
    Interpolator("Common", floater_hormann, least_values=1, most_values=1000),
    Interpolator("Const", held, least_values=0, has_slope=False),
    Interpolator("Cubic", natural_spline),
    Interpolator("CubicRobust", natural_spline),
    Interpolator("Hermite", shape_preserving),
    Interpolator("Linear", straight),
    Interpolator("Neville", polynomial, least_values=1, most_values=200),
    Interpolator("Step", held, least_values=1, has_slope=False, zero_before=True),
    Interpolator("Sum", running_total, least_values=0, has_slope=False, zero_before=True),
]
