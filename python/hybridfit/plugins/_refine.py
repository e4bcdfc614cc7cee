"""Approximates any function of time by cubics, from its values alone."""

import numpy as np

from hybridfit.plugins._answers import sample
from hybridfit.plugins._kinds import Array, Function, Pieces, UnusableAnswer

# Shares of the range. Smoothing the joints can triple the error, which then stays near 1e-9. The looser
# ones are for a function whose own rounding noise is larger, such as a rational on very uneven times.
TOLERANCES = (3e-10, 1e-7, 1e-4)
# A cubic goes through the first four places (Chebyshev-Lobatto) and is tested at the rest. These are
# lopsided, so that a wave with a whole number of periods in the piece does not pass for a constant.
PLACES = np.array([0.0, 0.25, 0.75, 1.0, 0.09, 0.5, 0.89])[:, np.newaxis]
# A short pulse can lie between all places of its piece, so the whole log is also tested at these shares.
SCOUTS = (np.arange(2000) + 0.382) / 2000
MOST_PARTS = 16
# So few floats lie in a narrower piece that its places would coincide: a jump has been located.
NARROWEST_TICKS = 64


def approximate(function: Function, times: Array, values: Array) -> Pieces:
    """Cubics that follow the function as closely as its rounding noise allows."""
    for tolerance in TOLERANCES:
        if pieces := _refine(function, times, values, tolerance):
            return pieces
    raise UnusableAnswer(
        "its curve is too rough or noisy to follow with cubics; use Linear or Hermite for this column"
    )


def cubics_at(offsets: Array, coefficients: Array) -> Array:
    """Each row of coefficients at its own offset."""
    return np.asarray(np.polynomial.polynomial.polyval(offsets, coefficients.T, tensor=False), np.float64)


def _refine(function: Function, times: Array, values: Array, tolerance: float) -> Pieces | None:
    """Split the intervals between the times until a cubic matches in each, unless that takes too many."""
    last = sample(function, times[-1:], "t")
    starts, ends = times[:-1], times[1:]
    tick = np.spacing(np.abs(times).max())  # The finest step that this clock can show throughout.
    middle = (values.max() + values.min()) / 2
    scales = np.full(len(starts), np.ptp(values))
    budget = min(50_000 + 2000 * len(times), 2_000_000 + 4 * len(times))
    finished = [np.array([[times[-1], np.inf, last[0], 0.0, 0.0, 0.0]])]
    scouts = times[0] + SCOUTS * np.ptp(times)
    sighted = sample(function, scouts, "t")

    while len(starts):
        offsets, samples, narrow = _sample_pieces(function, starts, ends, tick)
        # Where the curve swings beyond the data, its rounding noise grows with it.
        scales = np.maximum(scales, np.abs(samples - middle).max(axis=0))
        tolerances = tolerance * scales + 64 * np.spacing(np.abs(samples).max(axis=0))
        cubics, errors = _fit_cubics(offsets, samples)
        owners = np.searchsorted(starts, scouts, side="right") - 1
        inside = (owners >= 0) & (scouts < ends[owners])
        scouts, sighted, owners = scouts[inside], sighted[inside], owners[inside]
        np.maximum.at(errors, owners, np.abs(cubics_at(scouts - starts[owners], cubics.T[owners]) - sighted))
        cubics[1:, narrow] = 0.0
        good = narrow | (errors <= tolerances)
        finished.append(np.column_stack([starts, tolerances, cubics.T])[good])

        # The error of a cubic falls with the fourth power of its width.
        parts = np.ceil(1.1 * (errors[~good] / tolerances[~good]) ** 0.25).clip(2, MOST_PARTS).astype(np.intp)
        budget -= int(parts.sum())
        if budget < 0:
            return None
        starts, ends = _split(starts[~good], ends[~good], parts)
        scales = np.repeat(scales[~good], parts)

    rows = np.concatenate(finished)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    pieces = Pieces(rows[:, 0], rows[:, 2:])
    _smooth_joints(pieces, tolerances=rows[:, 1])
    return pieces


def _sample_pieces(
    function: Function, starts: Array, ends: Array, tick: float
) -> tuple[Array, Array, np.ndarray]:
    # Stop just short of the end, where a held value has jumped already.
    points = np.maximum(starts, np.minimum(starts + PLACES * (ends - starts), ends - tick))
    samples = sample(function, points.ravel(), "t").reshape(points.shape)
    narrow = ends - starts <= NARROWEST_TICKS * tick
    # The offsets are those after rounding, which matters on a clock such as Unix time.
    return np.where(narrow, PLACES, points - starts), samples, narrow


def _fit_cubics(offsets: Array, samples: Array) -> tuple[Array, Array]:
    """Coefficients by divided differences, and each cubic's largest miss at the test places."""
    differences = samples[:4].copy()
    for order in (1, 2, 3):
        spans = offsets[order:4] - offsets[: 4 - order]
        differences[order:] = (differences[order:] - differences[order - 1 : -1]) / spans
    value, first, second, third = differences
    a, b = offsets[1:3]
    cubics = np.array([value, first - a * (second - b * third), second - (a + b) * third, third])
    fitted = np.polynomial.polynomial.polyval(offsets[4:], cubics, tensor=False)
    return cubics, np.abs(fitted - samples[4:]).max(axis=0)


def _split(starts: Array, ends: Array, parts: np.ndarray) -> tuple[Array, Array]:
    after_last = np.cumsum(parts)
    position = np.arange(parts.sum()) - np.repeat(after_last - parts, parts)
    new_starts = np.repeat(starts, parts) + position * np.repeat((ends - starts) / parts, parts)
    new_ends = np.roll(new_starts, -1)
    new_ends[after_last - 1] = ends
    return new_starts, new_ends


def _smooth_joints(pieces: Pieces, tolerances: Array) -> None:
    """Remove the kinks that only the approximation made, or the integrator would stop at each of them."""
    widths = np.diff(pieces.starts)
    value, slope, square, cube = pieces.coefficients[:-1].T
    end_slope = slope + widths * (2 * square + 3 * widths * cube)
    kinks = slope[1:] - end_slope[:-1]
    share = widths[1:] / (widths[1:] + widths[:-1])
    slight = np.abs(kinks) * widths[:-1] * share <= 20 * np.minimum(tolerances[:-2], tolerances[1:-1])
    kinks[~slight] = 0.0

    # Both pieces turn to meet, the shorter one more; their end values stay.
    at_start, at_end = np.zeros((2, len(value)))
    at_start[1:] = -kinks * (1 - share)
    at_end[:-1] = kinks * share
    slope += at_start
    square -= (2 * at_start + at_end) / widths
    cube += (at_start + at_end) / widths / widths
