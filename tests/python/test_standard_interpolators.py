"""The standard interpolators against the manual's tables, SciPy and closed forms."""

import numpy as np
import pytest
from scipy import interpolate

from hybridfit._errors import LimitError, PluginError
from hybridfit.plugins import default_registry

TIMES = np.array([0.0, 1.0, 2.5, 3.0, 5.0, 8.0, 9.0, 12.0])
VALUES = np.array([1.0, 3.0, 2.0, 2.2, 6.0, 5.5, 0.3, 0.0])
LEAST = {"Common": 1, "Const": 0, "Cubic": 2, "CubicRobust": 2, "Hermite": 2, "Linear": 2}
LEAST |= {"Neville": 1, "Step": 1, "Sum": 0}


def curve(name, times, values):
    starts, coefficients = default_registry().interpolator(name).pieces(times, values)
    return interpolate.PPoly(coefficients.T[::-1], np.append(starts, starts[-1] + 1))


def blend_of_local_cubics(t):
    """Floater and Hormann's definition, which shares no step with the barycentric form."""
    windows = [slice(i, i + 4) for i in range(len(TIMES) - 3)]
    weights = [(-1) ** w.start / np.prod(t[:, None] - TIMES[w], axis=1) for w in windows]
    cubics = [np.polynomial.Polynomial.fit(TIMES[w], VALUES[w], 3)(t) for w in windows]
    return np.sum(np.multiply(weights, cubics), axis=0) / np.sum(weights, axis=0)


@pytest.mark.parametrize(
    ("name", "after"),
    [
        ("Const", [5.5, 5.6, 5.6, 5.6, 7.0, 7.2, 8.4, 8.4, 9.0, 9.0]),
        ("Step", [5.5, 5.6, 5.6, 5.6, 7.0, 7.2, 8.4, 8.4, 9.0, 9.0]),
        ("Sum", [5.5, 11.1, 11.1, 11.1, 18.1, 25.3, 33.7, 33.7, 42.7, 42.7]),
    ],
)
def test_tables_of_the_manual(name, after):
    filled = curve(name, [1, 2, 5, 6, 7, 9], [5.5, 5.6, 7.0, 7.2, 8.4, 9.0])
    np.testing.assert_allclose(filled(np.arange(1, 11)), after, rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("Common", blend_of_local_cubics),
        ("Cubic", interpolate.make_interp_spline(TIMES, VALUES, bc_type="natural")),
        ("CubicRobust", interpolate.make_interp_spline(TIMES, VALUES, bc_type="natural")),
        ("Hermite", interpolate.PchipInterpolator(TIMES, VALUES)),
        ("Linear", lambda t: np.interp(t, TIMES, VALUES)),
        ("Neville", np.polynomial.Polynomial.fit(TIMES, VALUES, len(TIMES) - 1)),
    ],
)
@pytest.mark.parametrize(("origin", "unit"), [(0.0, 1.0), (0.0, 2.0**-20), (1.7e9, 3600.0)])
def test_values_and_slopes_on_any_clock(name, truth, origin, unit):
    fitted = curve(name, origin + unit * TIMES, VALUES)
    t = np.arange(1, 12 * 256, 2) / 256
    np.testing.assert_allclose(fitted(origin + unit * t), truth(t), rtol=0, atol=2e-8)
    slopes = (truth(t + 1e-6) - truth(t - 1e-6)) / 2e-6
    np.testing.assert_allclose(unit * fitted(origin + unit * t, 1), slopes, rtol=0, atol=2e-5)


@pytest.mark.parametrize(("name", "least"), LEAST.items())
def test_declared_properties(name, least):
    interpolator = default_registry().interpolator(name)
    assert interpolator.least_values == least
    assert interpolator.has_slope == (name not in ("Const", "Step", "Sum"))
    assert interpolator.zero_before == (name in ("Step", "Sum"))
    enough = max(least, 1)
    assert curve(name, TIMES[:enough], VALUES[:enough])(0.0) == VALUES[0]
    with pytest.raises(PluginError, match=f"'{name}'.*needs {enough} or more"):
        interpolator.pieces(TIMES[: enough - 1], VALUES[: enough - 1])


@pytest.mark.parametrize("name", sorted(set(LEAST) - {"Sum"}))
def test_the_last_value_is_held_exactly(name):
    assert curve(name, TIMES, VALUES)([12.0, 1000.0]).tolist() == [0.0, 0.0]


@pytest.mark.parametrize("name", sorted(set(LEAST) - {"Common", "Neville"}))
def test_long_columns_give_one_piece_for_each_value(name):
    times = np.arange(200_000.0)
    starts, _ = default_registry().interpolator(name).pieces(times, np.sin(times))
    np.testing.assert_array_equal(starts, times)


@pytest.mark.parametrize(("name", "most"), [("Common", 1000), ("Neville", 200)])
def test_global_methods_work_up_to_their_limit_and_refuse_more(name, most):
    times = np.arange(most + 1.0)
    values = 37 + np.sin(times / 100)
    np.testing.assert_allclose(curve(name, times[:-1], values[:-1])(times[:-1]), values[:-1], rtol=1e-12)
    with pytest.raises(LimitError, match=f"'{name}'.*at most {most} values"):
        curve(name, times, values)


def test_common_on_a_burst_of_values_is_followed_until_rounding_swamps_it():
    burst = np.arange(30) / 60
    values = np.random.default_rng(0).random(33)
    times = np.append(burst, [4, 8, 12])
    t = np.linspace(0, 0.45, 100)
    truth = interpolate.FloaterHormannInterpolator(times, values, d=3)(t)
    np.testing.assert_allclose(curve("Common", times, values)(t), truth, atol=1e-3)
    with pytest.raises(PluginError, match=r"'Common'.*use Linear or Hermite"):
        curve("Common", np.append(burst, [24, 72, 300]), values)
