"""The checker passes sound plugins and finds the faults that only show on some data."""

import numpy as np
import pytest
from scipy import special, stats

from hybridfit._errors import PluginError
from hybridfit.plugins import Activation, Clustering, Interpolator, Scaler, check, held, straight
from hybridfit_standard import hybridfit_plugins


def remembering(calls):
    def function(x):
        calls.append(None)
        return x * len(calls)

    return function


@pytest.mark.parametrize("plugin", hybridfit_plugins(), ids=lambda plugin: plugin.name)
def test_standard_plugins_pass(plugin):
    check(plugin, through_data=plugin.name != "Sum")


def box_cox(x, power):
    return (x**power - 1) / power if power else np.log(x)


def yeo_johnson(x, power):
    return np.where(x >= 0, box_cox(1 + x, power), -box_cox(1 - x, 2 - power))


@pytest.mark.parametrize("power", [None, -1, 0, 0.5, 2], ids=str)
@pytest.mark.parametrize(
    ("transform", "likeliest"),
    [(box_cox, stats.boxcox), (special.boxcox, stats.boxcox), (yeo_johnson, stats.yeojohnson)],
)
def test_power_transforms_pass_though_their_terms_cancel(transform, likeliest, power):
    def fit(values):
        chosen = power if power is not None else likeliest(values)[1] if np.ptp(values) else 1.0
        with np.errstate(all="ignore"):
            transformed = transform(values, chosen)
        return lambda x: (transform(x, chosen) - transformed.mean()) / (transformed.std() or 1.0)

    check(Scaler("Mine", fit))


def test_a_quantile_scaler_passes():
    shares = np.linspace(0, 1, 101)
    check(Scaler("Mine", lambda values: lambda x: np.interp(x, np.quantile(values, shares), shares)))


def test_the_options_are_checked_with_the_plugin():
    plugin = Activation("Mine", lambda x, shift=31: np.log(x + shift))
    check(plugin)
    with pytest.raises(PluginError, match=r"'Mine\(shift=2\)' fails"):
        check(plugin, options={"shift": 2})


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (Interpolator("Mine", lambda t, v: straight(t, v + 0.01)), "where the data has"),
        (Interpolator("Mine", held), "declare has_slope=False"),
        (Interpolator("Mine", lambda t, v: straight(t, v + 0 * v[2])), "least_values allows: IndexError"),
        (Scaler("Mine", lambda v: lambda x: x / np.ptp(v)), "a constant input: .*infinity"),
        (Activation("Mine", lambda x: np.where(x < -30, -1, 1) * np.sqrt(abs(x + 30))), "slope at x = -30"),
        (Activation("Mine", lambda x: np.where(x == 0, 1, np.expm1(x) / x)), "differences give 0.5"),
        (Activation("Mine", remembering([])), "but its trace"),
        (Clustering("Mine", lambda p, o, s: (p[:1], [p.std(axis=0).max()])), "duplicate|single point"),
        (Clustering("Mine", lambda p, o, s: (p[:1], 1 + np.random.default_rng().random(1))), "from a seed"),
    ],
)
def test_faults_are_found(plugin, message):
    with pytest.raises(PluginError, match=f"'Mine' fails with .*({message})"):
        check(plugin)


def test_a_bare_function_is_not_a_plugin():
    with pytest.raises(PluginError, match="Wrap it in"):
        check(np.tanh)
