"""Tracing: the expression must compute what the function computes, or the author is told what to change."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from hybridfit import _core
from hybridfit._errors import PluginError
from hybridfit.plugins import Activation, GuardedActivation
from hybridfit.plugins._trace import trace

X = np.linspace(-3, 3, 25)
ANYWHERE = "exp exp2 expm1 square sin cos tan sinh cosh tanh arctan arcsinh sign abs fabs negative positive"
ON_UNIT_INTERVAL = [np.log, np.log2, np.log10, np.log1p, np.sqrt, np.reciprocal, np.arctanh, special.logit]


def in_place(x):
    y = x * 2
    y += 1
    return y


def doubling(x):
    for _ in range(60):
        x = x + np.sin(x)
    return x


def traced(function):
    return GuardedActivation(Activation("Mine", function), "my-package").expression()


@pytest.mark.parametrize(
    "function",
    [
        *(getattr(np, name) for name in ANYWHERE.split()),
        *(lambda x, inner=inner: inner(0.5 + np.sin(x) / 3) for inner in ON_UNIT_INTERVAL),
        special.erf,
        special.ndtr,
        special.expit,
        special.log_expit,
        in_place,
        lambda x: 1 - (x - (2 - x)) / (3 / (1 + x * x)) / -7,
        lambda x: -(x**2) + (-x) ** 2 - -x * np.float32(0.1) + np.array(1e-7) * x,
        lambda x: (2 ** np.sin(x)) ** 3 + 2 ** (np.sin(x) ** 3) + (1 + x * x) ** -0.5,
        lambda x: np.where(x > 0, x, np.expm1(x)),
        lambda x: np.where((x >= -1) & (x <= 1) | ~(x != 2), x, 5),
        lambda x: x * (x > 0) + (x == 0) + np.where(x, 1, 2) + (np.float64(1) < x),
        lambda x: np.clip(x, -1, 2) + np.clip(x, None, 1) + x.clip(min=0) + np.clip(x, 0.5, np.inf),
        lambda x: np.clip(1.0, x, x + 2),
        lambda x: np.logaddexp(x, -x) + np.logaddexp(x, 0) + np.hypot(x, 2) + np.heaviside(x, 0.5),
        lambda x: np.minimum(x, np.ones_like(x)) + np.maximum(np.zeros_like(x), x),
        lambda x: special.boxcox(1 + x * x, 0.3) + special.boxcox(1 + x * x, 0),
        lambda x: special.boxcox(1 + x * x, 1e-12) + special.boxcox1p(x * x, -2) + special.boxcox1p(x * x, 0),
        lambda x: np.interp(2 * x, xp=[-1, 0, 4], fp=[3, -1, 5], left=7, right=-7),
    ],
)
def test_the_trace_equals_the_function(function):
    np.testing.assert_allclose(_core.evaluate(traced(function), X)[0], function(X), rtol=1e-12, atol=1e-14)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-8, 8), st.floats(-5, 5)), min_size=1, max_size=20))
def test_interp_is_traced_with_ties_and_beyond_its_ends(points):
    places, heights = np.array(sorted(points)).T
    x = np.arange(-10, 10, 0.25)
    expression = trace(lambda x: np.interp(x, places, heights))
    np.testing.assert_allclose(_core.evaluate(expression, x)[0], np.interp(x, places, heights), atol=1e-13)
    assert np.isnan(_core.evaluate(expression, np.array([np.nan]))[0][0])


def test_interp_takes_its_most_points_with_every_digit():
    places, heights = np.sort(np.random.default_rng(0).uniform(-2e-7, -1e-7, (2, 150)))
    heights = -1e-9 * heights[::-1] - 1e-15
    middles = (places[1:] + places[:-1]) / 2
    values, slopes = _core.evaluate(trace(lambda x: np.interp(x, places, heights)), middles)
    np.testing.assert_allclose(values, np.interp(middles, places, heights), rtol=1e-11)
    np.testing.assert_allclose(slopes, np.diff(heights) / np.diff(places), rtol=1e-12)


def test_a_third_party_tanh_is_the_native_one():
    assert traced(lambda x: np.tanh(x)) == "tanh(x)"


def test_numbers_keep_every_digit():
    assert traced(lambda x: x * np.float64(1 / 3)) == "x * 0.3333333333333333"


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x > 0 else 0, r"np\.where"),
        (lambda x: max(x, 0), r"np\.maximum"),
        (lambda x: math.exp(x), r"np\.exp\(x\) instead of math\.exp"),
        (lambda x: np.asarray(x), "leave out np.array"),
        (lambda x: x - x.mean(), "x.mean cannot be traced"),
        (lambda x: x / np.sum(x), "sum cannot be traced"),
        (lambda x: x[0], "indexing cannot be traced"),
        (lambda x: np.exp(x, where=True), "keyword where"),
        (special.gamma, "gamma cannot be traced; use .*tanh"),
        (lambda x: x * np.ones(3), r"shape \(3,\)"),
        (lambda x: x + np.nan, "nan, which is not finite"),
        (lambda x: None, "NoneType"),
        (lambda x: 1.0, "does not depend on x"),
        (np.log, "NaN at x = -30"),
        (lambda x: np.interp(x, [1, 0], [0, 1]), "ascending"),
        (lambda x: np.interp(x, [0, 1], [0]), "one value for each"),
        (lambda x: np.interp(x, [0, 1], [0, 1], period=2), "no period"),
        (lambda x: np.interp(x, np.arange(1000), np.arange(1000)), "150 points at most, not 1000"),
        (doubling, "longer than 19000"),
    ],
)
def test_what_cannot_be_traced_is_explained(function, message):
    with pytest.raises(PluginError, match=f"activation 'Mine' from my-package failed: .*{message}"):
        traced(function)
