"""What expressions mean, and what a mistake in one is told."""

import numpy as np
import pytest
from scipy.special import erf, expit
from simulated import run_of, simulate, train

import hybridfit as hf

X = np.array([-800, -2, -0.5, 0, 0.5, 1, 3, 800])
MEANINGS = {
    "-x**2": -(X**2),
    "2^-tanh(x)": 2 ** -np.tanh(X),
    "2**3**2 + x": 512 + X,
    "x**3 + x**0": X**3 + 1,
    "10 - x - 3": 7 - X,
    "x / 4 / 2 * 3": X * 3 / 8,
    "1e-3 * x + .5 + 2. - -1E+2": 1e-3 * X + 102.5,
    "exp(-abs(x))": np.exp(-abs(X)),
    "log(1 + x**2) + ln(2) + log10(2 + abs(x))": np.log(2 + 2 * X**2) + np.log10(2 + abs(X)),
    "sqrt(x**2)": abs(X),
    "(x**2)**0.5": abs(X),
    "sin(x) + 2 * cos(x)": np.sin(X) + 2 * np.cos(X),
    "tan(x) + 2 * atan(x) + 3 * erf(x)": np.tan(X) + 2 * np.arctan(X) + 3 * erf(X),
    "sinh(x / 2) + 2 * cosh(x / 2)": np.sinh(X / 2) + 2 * np.cosh(X / 2),
    "expm1(1e-12 * x)": np.expm1(1e-12 * X),
    "log1p(1e-12 * x)": np.log1p(1e-12 * X),
    "sigmoid(x)": expit(X),
    "softplus(x)": np.logaddexp(0, X),
    "min(x, 1) + max(x, 0, -x / 2)": np.minimum(X, 1) + np.maximum(X, -X / 2),
    "where(x < 1, 1, 0) + where(x <= 1, 2, 0)": (X < 1) + 2 * (X <= 1),
    "where(x > 0, 1, 0) + where(x >= 0, 2, 0)": (X > 0) + 2 * (X >= 0),
    "where(x > 0, log(x), 0)": np.log(np.where(X > 0, X, 1)),
    "x * t": X * np.arange(len(X)),
}


@pytest.mark.parametrize("expression", MEANINGS)
def test_an_expression_means_what_it_does_in_numpy(expression):
    frame = run_of(time=range(len(X)), x=X, y=0.0)
    table = simulate(frame, inputs={"x": "Const"}, terms={"value": expression}, states={"y": "0"})
    np.testing.assert_allclose(table["value"], MEANINGS[expression], rtol=1e-12, atol=1e-300)


def test_terms_may_come_in_any_order():
    table = simulate(
        run_of(time=[0, 1], y=0.0), terms={"a": "2 * b", "c": 3, "b": "c + 1"}, states={"y": "a"}
    )
    assert table["y"][1] == pytest.approx(8)


NETWORK = {"inputs": ["Glc"], "outputs": ["mu"]}


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"states": {"Glc": "mu * glc"}}, r"'glc'.*Did you mean 'Glc'"),
        ({"states": {"Glc": "mu * Glcc"}}, r"'Glcc'.*Did you mean 'Glc'"),
        ({"states": {"Glc": "mu * nothing"}}, r"'nothing'"),
        ({"states": {"Glc": "mu * (Glc"}}, r"states\.Glc.*expected '\)'"),
        ({"states": {"Glc": "mu * Glc)"}}, r"states\.Glc.*'\)'"),
        ({"states": {"Glc": "mu *"}}, r"states\.Glc.*at the end"),
        ({"states": {"Glc": "2 mu"}}, r"states\.Glc.*operator"),
        ({"states": {"Glc": "0,5 * mu"}}, r"states\.Glc.*,5"),
        ({"states": {"Glc": "1e999 * mu"}}, r"states\.Glc.*finite"),
        ({"states": {"Glc": "Exp(mu)"}}, r"'Exp'.*Did you mean 'exp'"),
        ({"states": {"Glc": "min(mu)"}}, r"states\.Glc.*another argument"),
        ({"states": {"Glc": "exp(mu, 2)"}}, r"states\.Glc.*'\)'"),
        ({"states": {"Glc": "where(mu, 1, 2)"}}, r"states\.Glc.*comparison"),
        ({"states": {"Glc": "der(Glc) * mu"}}, r"der\(\).*\[inputs\].*'Glc'"),
        ({"states": {"Glc": "__import__('os')"}}, r"no function '__import__'"),
        ({"states": {"Glc": "mu / 0"}}, r"states\.Glc.*not finite"),
        ({"states": {"Glc": "mu * time"}}, r"'time'.*\bt\b"),
        ({"states": {"Glc": "mu * logged"}}, r"'logged'.*\[inputs\]"),
        ({"terms": {"a": "b", "b": "a + 1"}}, r"circle.*'a', 'b'"),
        ({"terms": {"Glc": "1"}}, r"'Glc' is used twice"),
        ({"constants": {"t": 1}}, r"'t' is used twice"),
        ({"parameters": {"k": {"start": 2, "max": 1}}}, r"parameters\.k.*between"),
        ({"network": NETWORK | {"inputs": ["mu"]}}, r"network\.inputs.*network's outputs"),
        ({"network": NETWORK | {"scaler": ["Max", "Max"]}}, r"network\.scaler.*2 entries"),
        ({"network": NETWORK | {"activation": "Tahn"}}, r"'Tahn'.*'Tanh'"),
        ({"network": NETWORK | {"hidden_units": 0}}, r"hidden_units"),
        ({"outputs": {"logged": {}}}, r"outputs\.logged.*needs a value"),
        ({"events": {"logged": {"Glk": "1"}}}, r"events\.logged.*'Glk'.*'Glc'"),
        ({"events": {"logged": {"volume": "V"}}}, r"events\.logged\.volume.*'V'"),
        ({"training": {"ratio": 1.5}}, r"training\.ratio"),
        ({"training": {"dt": 0}}, r"training\.dt"),
        ({"training": {"boots": 0}}, r"training\.boots"),
        ({"network": None, "states": {"Glc": "-Glc"}}, r"nothing to fit"),
    ],
)
def test_a_mistake_is_named(tables, message):
    frame = run_of(time=[0, 1, 2], Glc=[3, 2, 1.0], logged=[1, 2, 3.0])
    with pytest.raises(hf.HybridFitError, match=message):
        train(frame, **{"network": NETWORK, "states": {"Glc": "mu"}} | tables)
