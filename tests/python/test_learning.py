"""Networks learn the true rates, whatever the settings and the units."""

import numpy as np
import pytest
from simulated import (
    FED_BATCH,
    POOR_FIT,
    QUICK,
    fed_batch,
    fed_batch_error,
    fed_batch_samples,
    joined,
    noisy,
    nrmse,
    predict,
    run_of,
    train,
    train_fed_batch,
)
from test_jacobian import ACTIVATIONS, SCALERS

SENSIBLE = 0.15  # of the spread of the samples; the noise is 0.03, and their mean scores 1


@pytest.fixture(scope="module")
def default_error():
    return fed_batch_error(train_fed_batch().model)


def test_the_defaults_give_a_good_model(default_error):
    assert default_error < 0.06


@pytest.mark.parametrize(
    "network",
    [
        *({"activation": name} for name in ACTIVATIONS if name != "Lin"),
        *({"output_activation": name} for name in ACTIVATIONS),
        *({"scaler": name} for name in SCALERS),
        {"hidden_layers": 2},
        {"inputs": ["S / (6 + S)", "T"], "activation": "Lin"},
        {"inputs": ["S / (6 + S)", "T"], "hidden_layers": 0},
    ],
    ids=str,
)
def test_each_network_trains(network):
    assert fed_batch_error(train_fed_batch(network=network, **QUICK).model) < SENSIBLE


@pytest.mark.parametrize(
    "training",
    [
        {"learning": "differential"},
        {"learning": "differential", "auto_transition": True},
        {"error_evaluation": "interpolated"},
        {"integrator": "implicit"},
        {"integrator": "rk4", "dt": 0.25},
    ],
    ids=str,
)
def test_each_way_of_learning_trains(training):
    frame = fed_batch_samples().copy()
    frame.loc[(frame.index % 11) % 3 == 2, "P"] = np.nan
    assert fed_batch_error(train_fed_batch(frame, **QUICK, **training).model) < SENSIBLE


def test_auto_transition_carries_the_weights_over():
    settings = {"learning": "differential", "boots": 1, "starts": 1, "iterations": 12, "patience": 0}
    both = train_fed_batch(auto_transition=True, **settings)
    assert both.iterations == 24
    handed_over = nrmse(train_fed_batch(**settings).model, fed_batch_samples(), "XSP")
    assert both.curves["train_error"].iloc[-12] < 1.2 * handed_over


@pytest.mark.parametrize("scaler", SCALERS)
def test_constant_inputs_do_no_harm(scaler):
    frame = fed_batch_samples().assign(zero=0.0, pH=7.1)
    network = {"inputs": ["S", "T", "zero", "pH"], "scaler": scaler}
    model = train_fed_batch(frame, network, **QUICK).model
    assert nrmse(model, fed_batch(4, 1).assign(zero=0.0, pH=7.1), "XSP") < SENSIBLE


@pytest.mark.parametrize(
    "factors",
    [
        {"time": 3600, "F": 1 / 3600},
        {"time": 1 / 24, "F": 24},
        {"X": 1e9},
        {"P": 1e-6},
        {"X": 1e-5, "P": 1e5},
    ],
    ids=str,
)
def test_units_do_not_matter(factors, default_error):
    def converted(frame):
        return frame.assign(**{name: frame[name] * factor for name, factor in factors.items()})

    model = train_fed_batch(converted(fed_batch_samples())).model
    assert nrmse(model, converted(fed_batch(4, 1)), "XSP") < 1.2 * default_error


def test_a_substrate_limited_fed_batch():
    result = train_fed_batch(fed_batch_samples(affinity=0.05, hours=30.0), boots=3)
    truth = fed_batch(4, 1, affinity=0.05, hours=30.0)
    assert nrmse(result.model, truth, "XSP") < SENSIBLE
    assert predict(result.model, truth)["S"].min() >= 0


def test_a_yield_is_fitted_with_the_weights():
    tables = FED_BATCH | {"parameters": {"Y": {"start": 0.9, "min": 0, "max": 1}}}
    tables["network"] = FED_BATCH["network"] | {"outputs": ["mu", "qP"]}
    tables["states"] = FED_BATCH["states"] | {"S": "-mu / Y * X + D * (100 - S)"}
    estimate = train(fed_batch_samples(), **tables).model.parameters["Y"]
    assert 0 < estimate.standard_error < 0.02
    assert abs(estimate.value - 0.5) < 4 * estimate.standard_error


def decays(temperatures, rate_at, times):
    return joined(run_of(f"R{T}", time=times, T=T, y=5 * np.exp(-rate_at(T) * times)) for T in temperatures)


@pytest.mark.parametrize("rate", ["exp(r)", "softplus(r)", "10**r", "r**2", "1 / r"])
@pytest.mark.parametrize("size", [1e-6, 1, 1e4])
def test_a_rate_inside_a_function_finds_its_size(rate, size):
    def runs(temperatures):
        return decays(temperatures, lambda T: size * (0.2 + 0.02 * T), np.linspace(0, 6 / size, 8))

    network = {"inputs": ["T"], "outputs": ["r"], "hidden_units": 2}
    model = train(
        runs(range(0, 16, 2)), network=network, states={"y": f"-({rate}) * y"}, training=QUICK
    ).model
    assert nrmse(model, runs([3, 7, 11]), "y") < 0.03


def test_a_rate_that_spans_orders_of_magnitude():
    def runs(temperatures):
        return decays(temperatures, lambda T: 1e-4 * 10 ** (T / 4), np.append(0, np.logspace(-1, 4.5, 12)))

    model = train(
        runs(range(0, 17, 2)), network={"inputs": ["T"], "outputs": ["r"]}, states={"y": "-exp(r) * y"}
    ).model
    assert nrmse(model, runs([3, 7, 13]), "y") < 0.05


@pytest.mark.parametrize("learning", ["sensitivity", "differential"])
def test_a_static_network(learning):
    def runs(seed):
        a, b = np.random.default_rng(seed).uniform(-1, 1, (2, 120))
        return run_of(
            np.repeat([*"ABCDEF"], 20), time=[*range(20)] * 6, a=a, b=b, y=1e3 * (np.sin(2 * a) + a * b)
        )

    tables = {"inputs": {"a": "Const", "b": "Const"}, "network": {"inputs": ["a", "b"], "outputs": ["y"]}}
    model = train(
        noisy(runs(0).eval("y = y + 3e3"), "y", 0.02), training=QUICK | {"learning": learning}, **tables
    ).model
    assert nrmse(model, runs(1).eval("y = y + 3e3"), "y") < 0.05


def test_a_fit_no_better_than_the_mean_says_so():
    frame = decays(range(4), lambda T: -0.2, np.arange(6.0))
    tables = {"network": {"inputs": ["T"], "outputs": ["r"]}, "training": QUICK}
    for rate, hopeless in (("-exp(r) * y", True), ("exp(r) * y", False)):
        warnings = train(frame, may_warn=POOR_FIT, states={"y": rate}, **tables).warnings
        assert any(POOR_FIT in each for each in warnings) == hopeless


def test_one_run_alone_varies_an_input():
    frame = fed_batch_samples().assign(pH=np.repeat([7, 7.5, 7.002, 7.003, 7.004, 7.005, 7.006, 7.007], 11))
    model = train_fed_batch(frame, {"inputs": ["S", "T", "pH"]}).model
    assert nrmse(model, fed_batch(4, 1).assign(pH=7.4), "XSP") < SENSIBLE


def test_differential_learning_skips_points_where_an_input_is_not_finite():
    times = np.arange(8.0)
    frame = joined(run_of(f"R{k}", time=times, y=np.maximum(k - times, 0)) for k in (4, 5, 6))
    network = {"inputs": ["log(y)"], "outputs": ["r"], "hidden_units": 1}
    result = train(frame, network=network, states={"y": "r"}, training={"learning": "differential"})
    assert result.models["train_error"].max() < 0.05
