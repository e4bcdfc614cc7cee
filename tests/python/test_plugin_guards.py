"""What the guards make of good and bad answers."""

import pickle
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import interpolate

from hybridfit._errors import PluginError
from hybridfit.plugins import (
    Clustering,
    ClusteringSettings,
    GuardedClustering,
    GuardedInterpolator,
    GuardedScaler,
    Interpolator,
    Pieces,
    Scaler,
    default_registry,
    held,
    straight,
)

TIMES = np.array([0.0, 1.0, 2.5, 4.0, 5.0, 7.0, 8.0])
VALUES = np.array([1.0, 3.0, 2.0, 5.0, 4.0, 4.5, 1.0])


def pieces(fit, times=TIMES, values=VALUES):
    return GuardedInterpolator(Interpolator("Mine", fit), "my-package").pieces(times, values)


def as_spline(answer):
    return interpolate.PPoly(answer.coefficients[:-1].T[::-1], answer.starts)


@pytest.mark.parametrize(
    "fit",
    [
        interpolate.CubicSpline,
        interpolate.make_interp_spline,
        lambda t, v: interpolate.make_interp_spline(t, v, k=5),
        lambda t, v: interpolate.PPoly.from_spline(interpolate.make_interp_spline(t, v)),
        lambda t, v: interpolate.BPoly.from_power_basis(interpolate.CubicSpline(t, v)),
        lambda t, v: interpolate.PPoly(np.array([np.diff(v) / np.diff(t), v[:-1]]), t),
        lambda t, v: interpolate.interp1d(t, v, "nearest"),
        lambda t, v: interpolate.interp1d(t, v, "next"),
        lambda t, v: lambda at: 3 + 2 * np.cos(8 * np.pi * at),
        lambda t, v: lambda at: np.sqrt(np.abs(at - 3.3)),
        lambda t, v: lambda at: v.mean(),
    ],
)
def test_any_spline_or_function_is_followed(fit):
    t = np.random.default_rng(0).uniform(0, 8, 2000)
    np.testing.assert_allclose(as_spline(pieces(fit))(t), fit(TIMES, VALUES)(t), rtol=0, atol=1e-8)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.lists(st.tuples(st.floats(1e-3, 1e3), st.integers(-1000, 1000)), min_size=2, max_size=12),
    st.sampled_from([0.0, -50.0, 1.7e9]),
)
def test_a_function_with_straight_segments_keeps_its_kinks_and_gains_no_pieces(points, origin):
    gaps, values = np.array(points).T
    times = origin + np.cumsum(gaps)
    found = pieces(lambda t, v: lambda at: np.interp(at, t, v), times, values)
    np.testing.assert_array_equal(found.starts, times)
    middles = (times[1:] + times[:-1]) / 2
    np.testing.assert_allclose(as_spline(found)(middles), np.interp(middles, times, values), atol=1e-5)


def test_a_held_function_jumps_exactly_at_its_times():
    found = pieces(lambda t, v: interpolate.interp1d(t, v, "previous"))
    np.testing.assert_array_equal(found.coefficients, held(TIMES, VALUES).coefficients)


def test_a_smooth_function_gets_no_kinks():
    spline = as_spline(pieces(lambda t, v: lambda at: np.exp(np.sin(at))))
    joints = spline.x[1:-1]
    np.testing.assert_allclose(spline(np.nextafter(joints, 0), 1), spline(joints, 1), rtol=0, atol=1e-12)


def test_a_plugin_cannot_change_the_data():
    def careless(times, values):
        values *= 2
        return straight(times, values)

    values = VALUES.copy()
    pieces(careless, values=values)
    np.testing.assert_array_equal(values, VALUES)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda t, v: 1 / 0, "ZeroDivisionError"),
        (lambda t, v: sys.exit(3), "SystemExit: 3"),
        (lambda t, v: v, "returned ndarray"),
        (lambda t, v: lambda at: at[:, None], "shape"),
        (lambda t, v: lambda at: at * 1j, "not real"),
        (lambda t, v: lambda at: np.sqrt(at - 1), "NaN at t = 0"),
        (lambda t, v: lambda at: np.random.default_rng(0).random(at.shape), "too rough"),
        (lambda t, v: held(t, v * np.nan), "NaN"),
        (lambda t, v: Pieces(t, np.zeros((len(t), 3))), r"shape \(7, 3\) instead of \(7, 4\)"),
        (lambda t, v: held(t[1:], v[1:]), "first time"),
        (lambda t, v: held(t[:0], v[:0]), "first time"),
        (lambda t, v: held(t[[0, 2, 1, 6]], v[:4]), "ascend"),
        (lambda t, v: Pieces(t, np.ones((len(t), 4))), "constant"),
    ],
)
def test_faulty_interpolators(fit, message):
    with pytest.raises(PluginError, match=f"interpolator 'Mine' from my-package failed: .*{message}"):
        pieces(fit)


@pytest.mark.parametrize(
    ("fit", "message"),
    [(lambda v: v / 2, "instead of a function"), (lambda v: lambda x: np.log(x - 1), "infinity at x = 1")],
)
def test_faulty_scalers(fit, message):
    with pytest.raises(PluginError, match=f"scaler 'Mine' from my-package failed: .*{message}"):
        GuardedScaler(Scaler("Mine", fit), "my-package").expression(VALUES)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "TypeError"),
        (([[0.0]], [1.0]), "centres have the shape"),
        (([[0.0, 0.0]], [1.0, 1.0]), "widths have the shape"),
        (([[0.0, np.nan]], [1.0]), "NaN"),
        (([[0.0, 0.0]], [0.0]), "positive widths"),
        ((np.empty((0, 2)), []), "at least one centre"),
    ],
)
def test_faulty_clusterings(answer, message):
    guarded = GuardedClustering(Clustering("Mine", lambda *_: answer), "my-package")
    with pytest.raises(PluginError, match=f"clustering 'Mine' from my-package failed: .*{message}"):
        guarded.cluster(np.eye(2), ClusteringSettings(), 0)


def test_ctrl_c_is_not_blamed_on_the_plugin():
    def interrupted(times, values):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pieces(interrupted)


def test_standard_plugins_pickle():
    for name, kind, package in default_registry().listing():
        if package == "hybridfit":
            guarded = getattr(default_registry(), kind)(name)
            copy = pickle.loads(pickle.dumps(guarded))
            assert (copy.plugin, copy.package) == (guarded.plugin, package)


def test_lambdas_travel_with_cloudpickle():
    cloudpickle = pytest.importorskip("cloudpickle")
    guarded = GuardedScaler(Scaler("Mine", lambda v: lambda x: x / v.max()), "a script")
    assert pickle.loads(cloudpickle.dumps(guarded)).expression(VALUES) == "x / 5.0"


def test_a_short_pulse_between_two_logged_times_is_followed():
    plugin = Interpolator(
        "Pulse", lambda times, values: lambda t: 1.0 * ((t >= 4) & (t < 4.25)), has_slope=False
    )
    starts, coefficients = GuardedInterpolator(plugin, "a test").pieces([0.0, 24, 48], [0.0, 1, 0])
    assert np.diff(starts) @ coefficients[:-1, 0] == pytest.approx(0.25)
