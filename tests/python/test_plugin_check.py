"""The checker passes sound plugins and finds the faults that only show on some data."""

import numpy as np
import pytest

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


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (Interpolator("Mine", lambda t, v: straight(t, v + 0.01)), "where the data has"),
        (Interpolator("Mine", held), "declare has_slope=False"),
        (Interpolator("Mine", lambda t, v: straight(t, v + 0 * v[2])), "least_values allows: IndexError"),
        (Scaler("Mine", lambda v: lambda x: x / np.ptp(v)), "a constant input: .*infinity"),
        (Activation("Mine", lambda x: np.where(x < -30, -1, 1) * np.sqrt(abs(x + 30))), "slope at x = -30"),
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
