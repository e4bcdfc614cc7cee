"""Plugins that a script registers, sound and broken, inside a training."""

import re
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from simulated import FED_BATCH, QUICK, fed_batch, fed_batch_error, fed_batch_samples, predict, train

import hybridfit as hf
from hybridfit.plugins import Activation, Clustering, Interpolator, Scaler, register, unregister

PERCENTS = np.arange(0, 101, 20)


@contextmanager
def trained_with(plugin):
    tables = (
        FED_BATCH
        | {
            Activation: {"network": FED_BATCH["network"] | {"activation": "Mine"}},
            Scaler: {"network": FED_BATCH["network"] | {"scaler": "Mine"}},
            Interpolator: {"inputs": FED_BATCH["inputs"] | {"V": "Mine"}},
            Clustering: {"clustering": {"algorithm": "Mine"}},
        }[type(plugin)]
    )
    register(plugin)
    try:
        yield train(fed_batch_samples(), training=QUICK, **tables).model
    finally:
        unregister("Mine")


def fail(*arguments):
    raise RuntimeError("out of order")


@pytest.mark.parametrize(
    "plugin",
    [
        Activation("Mine", lambda x: x / np.sqrt(1 + x**2)),
        Scaler("Mine", lambda values: lambda x: np.arcsinh(x / values.mean())),
        Scaler("Mine", lambda values: lambda x: np.interp(x, np.percentile(values, PERCENTS), PERCENTS / 50)),
        Clustering("Mine", lambda points, settings, seed: (points[::10], np.ones(len(points[::10])))),
    ],
)
def test_a_model_outlives_the_plugin_that_trained_it(plugin, tmp_path):
    with trained_with(plugin) as model:
        assert fed_batch_error(model) < 0.15
        model.save(tmp_path / "model.json")
        expected = predict(model, fed_batch(4, 1))
    pd.testing.assert_frame_equal(
        predict(hf.load(tmp_path / "model.json"), fed_batch(4, 1)), expected, check_exact=True
    )


def test_a_scaler_that_cannot_take_new_data_is_named(registered, growth_runs):
    registered(Scaler("Logarithm", lambda values: lambda x: np.log(x / values.mean())))
    network = {"inputs": ["X", "T"], "outputs": ["mu"], "scaler": ["ZScore", "Logarithm"]}
    tables = {"inputs": {"T": "Const", "U": "Linear"}, "states": {"X": "mu * X"}}
    tables["network"] = network | {"inputs": ["X", "T + U"]}
    model = train(growth_runs.assign(U=0.0), training=QUICK, **tables).model
    blame = r"scaler 'Logarithm' gives no finite number for the value {} of the network input 'T \+ U'"

    def run(temperatures=33.0, ramp=0.0):
        return pd.DataFrame({"time": [0.0, 1, 2], "X": 0.5, "T": temperatures, "U": ramp})

    with pytest.raises(hf.DataError, match="cannot start. The " + blame.format(-5)):
        model.predict(run(-5.0))
    for frame, what, value in [
        (run([33, -4, 33]), "diverges at time 1,", -4),
        (run(ramp=[0, 0, -66]), "diverges at time 1.5,", r"(0|-\S+)"),
        (run([33, 33, -3]), "some rows have no rates", -3),
    ]:
        with pytest.warns(hf.HybridFitWarning) as caught:
            model.predict(frame)
        assert re.search(f"{what}.*{blame.format(value)}", " ".join(str(each.message) for each in caught))

    reactor = model.simulator(time=0, states={"X": 0.5}, inputs={"T": -2, "U": 0})
    with pytest.raises(hf.TrainingError, match=blame.format(-2)):
        reactor.advance_to(1)


def test_a_scaler_is_named_when_a_state_leaves_its_range(registered, growth_runs):
    registered(Scaler("Root", lambda values: lambda x: np.sqrt(12 - x)))
    network = {"inputs": ["X"], "outputs": ["mu"], "scaler": "Root"}
    tables = {"inputs": {"F": "Const"}, "network": network, "states": {"X": "mu * X + F"}}
    model = train(growth_runs[growth_runs["T"] < 33].assign(F=0.0), training=QUICK, **tables).model
    with pytest.warns(
        hf.HybridFitWarning, match="scaler 'Root'.* 12 of the network input 'X'|domain"
    ) as caught:
        model.predict(pd.DataFrame({"time": [0.0, 9], "X": 1.0, "F": 50.0}))
    assert any("scaler 'Root'" in str(each.message) for each in caught)


def test_a_model_needs_its_interpolator():
    with trained_with(
        Interpolator("Mine", lambda times, values: lambda t: np.interp(t, times, values))
    ) as model:
        assert fed_batch_error(model) < 0.15
    with pytest.raises(hf.PluginError, match="Mine"):
        predict(model, fed_batch(4, 1))


@pytest.mark.parametrize(
    "plugin",
    [
        Activation("Mine", fail),
        Activation("Mine", np.log),
        Scaler("Mine", fail),
        Scaler("Mine", lambda values: lambda x: np.log(x - values.mean())),
        Scaler("Mine", lambda values: values),
        Interpolator("Mine", fail),
        Interpolator("Mine", lambda times, values: lambda t: t * np.nan),
        Interpolator("Mine", lambda times, values: lambda t: np.ones((2, 3))),
        Clustering("Mine", fail),
        Clustering("Mine", lambda points, settings, seed: (points[:2, :1], np.ones(3))),
        Clustering("Mine", lambda points, settings, seed: (points[:2] * np.nan, np.ones(2))),
    ],
)
def test_a_broken_plugin_is_reported_by_name(plugin):
    with pytest.raises(hf.PluginError, match="Mine"), trained_with(plugin):
        pass
