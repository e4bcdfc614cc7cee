"""The standard scalers and activations, as the core evaluates them, against the manual's formulas."""

import numpy as np
import pytest

from hybridfit import _core
from hybridfit.plugins import default_registry

FORMULAS = {
    "None": lambda x, v: x,
    "ZScore": lambda x, v: (x - v.mean()) / np.sqrt(np.mean((v - v.mean()) ** 2)),
    "Max": lambda x, v: x / max(v),
    "AbsMax": lambda x, v: x / abs(max(v)),
    "MeanMinMax": lambda x, v: (x - v.mean()) / (max(v) - min(v)),
    "MinMax": lambda x, v: (x - min(v)) / (max(v) - min(v)),
    "FeatureScalingTahn": lambda x, v: -1 + 2 * (x - min(v)) / (max(v) - min(v)),
    "FeatureScalingSigm": lambda x, v: (x - min(v)) / (max(v) - min(v)),
}


def scaled(name, values, x):
    return _core.evaluate(default_registry().scaler(name).expression(values), np.asarray(x, float))[0]


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("values", [[0.1, 2 / 3, 7.0], [-9.0, -2.5, -1.0], [-9.0, 2.0], [1e-15, 4e-15]])
def test_scaler_formulas(name, values):
    values = np.array(values)
    x = np.linspace(-2, 2, 9) * values.max()
    np.testing.assert_allclose(scaled(name, values, x), FORMULAS[name](x, values), rtol=1e-14, atol=1e-15)


@pytest.mark.parametrize("name", sorted(set(FORMULAS) - {"None"}))
@pytest.mark.parametrize("values", [[37.0] * 3, [0.1] * 7, [0.3, 0.1 + 0.2], [0.0, 0.0], [-4.0]])
def test_constant_inputs_are_not_magnified(name, values):
    assert np.ptp(scaled(name, values, values)) < 1e-14
    assert np.abs(scaled(name, values, np.multiply(values, 1.01))).max() < 1.02


@pytest.mark.parametrize("name", ["Max", "AbsMax"])
def test_a_maximum_of_zero(name):
    assert scaled(name, [-5.0, 0.0], [-5.0, 0.0]).tolist() == [-1.0, 0.0]


def test_the_corrected_spelling_is_an_alias():
    assert default_registry().scaler("featurescalingtanh").name == "FeatureScalingTahn"


@pytest.mark.parametrize(
    ("name", "expression", "truth"),
    [
        ("Lin", "x", lambda x: x),
        ("Sigm", "sigmoid(x)", lambda x: 1 / (1 + np.exp(-x))),
        ("Tanh", "tanh(x)", lambda x: np.sinh(x) / np.cosh(x)),
        ("ReLU", "max(x, 0.0)", lambda x: (x + abs(x)) / 2),
        ("SoftPlus", "softplus(x)", lambda x: np.log(1 + np.exp(x))),
    ],
)
def test_activations_are_single_operations_of_the_core(name, expression, truth):
    x = np.linspace(-5, 5, 21)
    assert default_registry().activation(name).expression() == expression
    np.testing.assert_allclose(_core.evaluate(expression, x)[0], truth(x), rtol=1e-12, atol=1e-15)
