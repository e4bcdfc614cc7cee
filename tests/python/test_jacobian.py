"""The exact Jacobian against central differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import NAN, first_only, inspection_of, joined, run_of

ACTIVATIONS = ["Lin", "Sigm", "Tanh", "ReLU", "SoftPlus"]
SCALERS = [
    *("None", "ZScore", "Max", "AbsMax", "MeanMinMax", "MinMax"),
    *("FeatureScalingTahn", "FeatureScalingSigm"),
]
FUNCTIONS = [
    *(f"{name}(k * A + r)" for name in ("exp", "abs", "sin", "cos", "tanh", "sigmoid", "softplus")),
    *(f"{name}(1 + k * A**2 + r**2)" for name in ("log", "ln", "log10", "log1p", "sqrt")),
    *(f"{name}(sin(k * A + r))" for name in ("atan", "erf", "tan", "sinh", "cosh", "expm1")),
    *("(1 + A**2) ** (k + r)", "2 ^ (r - k)", "(k + r) ** 3", "(1 + r**2) ** -1.5", "r / (k + A**2)"),
    *("min(r, k * A)", "max(r, k - A, -1)", "where(t < 1.3, r * A, k)", "where(u > 1, -r, k * B)"),
    *("der(u) * k * r", "t * r * k", "where(A > -5, r * k, log(-A))"),
]
EVENTS = {
    "general": {"A": "A + k * dose * B", "B": "B * exp(-0.1 * A * dose)"},
    "with a rate": {"B": "B + dose * tanh(r)"},
    "bolus into a state": {"volume": "V", "feed": {"A": "3 * k"}},
    "bolus into an input": {"volume": "u", "feed": {"B": "2 + c"}, "keep": ["V"]},
}


def random_runs(count, seed, missing=0.0):
    """Runs of unequal length on their own clocks. The samples need not follow any equation."""
    rng, runs = np.random.default_rng(seed), []
    for number in range(count):
        rows = rng.integers(4, 8)
        times = rng.uniform(0, 1) + np.cumsum(rng.uniform(0.2, 0.6, rows))
        columns = {name: rng.uniform(1, 1.5, rows) for name in ("A", "B", "V", "y")}
        for values in columns.values():
            values[2:][rng.random(rows - 2) < missing] = NAN
        dose = rng.uniform(0.05, 0.2, rows) * (rng.random(rows) < 0.4)
        inputs = {name: rng.uniform(0.5, 1.5, rows) for name in ("u", "held")}
        runs.append(run_of(f"R{number}", time=times, dose=dose, **inputs, **columns))
    return joined(runs)


def model(function="r * k", network=None, **tables):
    return {
        "inputs": {"u": "Hermite", "held": "Const"},
        "parameters": {"k": {"start": 0.4, "min": 0}, "c": -0.3},
        "network": {"inputs": ["A", "c * B + u"], "outputs": ["r", "q"], "hidden_units": 2} | (network or {}),
        "terms": {"flow": f"0.2 * ({function})"},
        "states": {"A": "flow - 0.2 * A", "B": "0.3 * q * B + c * held * (B - A)", "V": "0.1 * held"},
        "outputs": {"A": {}, "B": {"sigma": "0.2 + 0.1 * value"}, "y": "k * A * B / V + q"},
        "training": {"dt": 0.25},
    } | tables


def assert_exact(frame, tables, seed=0, blocks=()):
    inspection = inspection_of(frame, seed, blocks, 2, data={"start": "first"}, **tables)
    residuals, jacobian = inspection.linearise()
    assert np.isfinite(residuals).all()
    assert np.abs(jacobian).max() > 0
    for column, shift in zip(jacobian.T, 1e-6 * np.eye(jacobian.shape[1]), strict=True):
        differences = (inspection.linearise(shift)[0] - inspection.linearise(-shift)[0]) / 2e-6
        np.testing.assert_allclose(column, differences, rtol=0, atol=1e-6 * max(np.abs(column).max(), 1))
    return jacobian


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_function(function):
    assert_exact(random_runs(2, 0), model(function))


@pytest.mark.parametrize("layer", ["activation", "output_activation"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation(layer, activation):
    assert_exact(random_runs(2, 1), model(network={layer: activation, "hidden_layers": 2}))


@pytest.mark.parametrize("scaler", SCALERS)
def test_each_scaler(scaler):
    assert_exact(random_runs(2, 2), model(network={"scaler": scaler}))


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(
    function=st.sampled_from(FUNCTIONS),
    network=st.fixed_dictionaries(
        {
            "hidden_layers": st.integers(0, 2),
            "hidden_units": st.integers(1, 3),
            "activation": st.sampled_from(ACTIVATIONS),
            "output_activation": st.sampled_from(ACTIVATIONS),
            "scaler": st.lists(st.sampled_from(SCALERS), min_size=2, max_size=2),
        }
    ),
    event=st.sampled_from([None, *EVENTS]),
    start=st.sampled_from(["sampled", "fitted", "fitted and unmeasured", "from a parameter"]),
    integrator=st.sampled_from(["rk4", "implicit"]),
    evaluation=st.sampled_from(["original", "interpolated"]),
    runs=st.sampled_from([1, 3, 8, 11]),
    seed=st.integers(0, 1000),
)
def test_random_models(function, network, event, start, integrator, evaluation, runs, seed):
    frame = random_runs(runs, seed, missing=0.3)
    tables = model(function, network, events={"dose": EVENTS[event]} if event else {})
    tables["training"] |= {"integrator": integrator, "error_evaluation": evaluation}
    if start == "fitted":
        tables["initial"] = {"A": {"fit": True}, "B": {"fit": True}}
    elif start != "sampled":
        frame = frame.drop(columns="V")
        tables["initial"] = {"V": "1 + k * A + u" if start == "from a parameter" else {"fit": True}}
    assert_exact(frame, tables, seed)


@pytest.mark.parametrize("event", [None, *EVENTS])
@pytest.mark.parametrize("layers", [0, 1, 2])
def test_differential_learning(event, layers):
    tables = model(
        "tanh(k * A + r) + der(u)", {"hidden_layers": layers}, training={"learning": "differential"}
    )
    assert_exact(
        random_runs(10, 3, missing=0.2), tables | {"events": {"dose": EVENTS[event]} if event else {}}
    )


@pytest.mark.parametrize("learning", ["sensitivity", "differential"])
def test_a_static_network(learning):
    network = {"inputs": ["u", "held"], "outputs": ["A", "q"], "hidden_units": 3}
    tables = model(network=network, states={}, terms={}, outputs={"A": {}, "y": "k * exp(q) + c"})
    assert_exact(random_runs(9, 4, missing=0.3), tables | {"training": {"learning": learning}})


def test_a_study_with_no_network():
    states = {"A": "-k * A * B", "B": "c * B + u", "V": "0"}
    tables = model(states=states, terms={}, outputs={}, initial={"B": {"fit": True}})
    jacobian = assert_exact(random_runs(9, 5), tables | {"network": None})
    assert jacobian.shape[1] == 2 + 9


@pytest.mark.parametrize("nonnegative", [None, True])
@pytest.mark.parametrize("integrator", ["rk4", "implicit"])
def test_consumption_that_fades(nonnegative, integrator):
    times = np.linspace(0, 4, 17)
    left = np.maximum(2 - times, 0)
    tables = {
        "parameters": {"Y": 0.5},
        "network": {"inputs": ["S", "P"], "outputs": ["q"], "hidden_units": 2},
        "states": {"S": {"rate": "-q + 0.2", "nonnegative": nonnegative}, "P": "Y * q"},
        "training": {"dt": 0.01, "integrator": integrator},
    }
    assert_exact(run_of(time=times, S=left, P=0.5 * (2 - left) + 0.1 * times), tables)


def test_steps_chosen_automatically_on_a_stiff_run():
    times = np.linspace(0, 2, 5)
    tables = {
        "parameters": {"fast": {"start": 1e3, "min": 0}, "slow": {"start": 1, "min": 0}},
        "states": {"A": "-fast * (A - B)", "B": "fast * (A - B) - slow * B**2"},
    }
    inspection = inspection_of(run_of(time=times, A=np.exp(-times), B=first_only(0.5, times)), **tables)
    for column, shift in zip(inspection.linearise()[1].T, 1e-3 * np.eye(2), strict=True):
        differences = (inspection.linearise(shift)[0] - inspection.linearise(-shift)[0]) / 2e-3
        np.testing.assert_allclose(column, differences, atol=1e-5)


def test_missing_cells_change_neither_residuals_nor_jacobian():
    clean = random_runs(3, 6)
    clean.loc[clean["run"] == "R1", "y"] = NAN
    blanks = clean.assign(A=NAN, B="NaN", V=NAN, y=-1000.0, dose=NAN)
    messy = joined([clean.fillna({"y": -1000.0}), blanks]).sort_values(["run", "time"], kind="stable")
    expected = inspection_of(clean, **model()).linearise()
    found = inspection_of(messy, data={"false_value": -1000}, **model()).linearise()
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert len(found[0]) == 3 * (len(clean) - 3) + clean["y"].count()
