"""Consumption stops when a state runs out, and no mass is made or lost on the way."""

import numpy as np
import pytest
from simulated import (
    COARSE,
    NEGATIVE,
    QUICK,
    UNDETERMINED,
    first_only,
    joined,
    predict,
    run_of,
    simulate,
    train,
)

EARLY, LATE = np.linspace(0, 4, 9), np.linspace(0, 40, 41)
NETWORK = {"inputs": ["X"], "outputs": ["q"], "hidden_layers": 0}


def run_past_depletion(substrate, product="q * X", nonnegative=None, **tables):
    """Trains on runs that stop before S runs out, and predicts one that goes on."""
    runs = [run_of(f"R{x}", time=EARLY, X=x, S=10 - x * EARLY, P=x * EARLY) for x in (1, 1.5, 2)]
    states = {"X": "0", "S": {"rate": substrate, "nonnegative": nonnegative}, "P": product}
    model = train(
        joined(runs), network=NETWORK, states=states, training=QUICK, may_warn=UNDETERMINED, **tables
    ).model
    return predict(model, run_of(time=LATE, X=1.5, S=10.0, P=0.0))


@pytest.mark.parametrize("nonnegative", [None, True])
@pytest.mark.parametrize(
    ("substrate", "product"),
    [
        ("-q * X", "q * X"),
        ("-exp(q) * X", "exp(q) * X"),
        ("-softplus(q) * X / 2", "softplus(q) * X / 2"),
        ("-X / (1 + q**2) * 3", "3 * X / (1 + q**2)"),
        ("q", "-q"),
    ],
)
def test_a_network_stops_consuming_and_the_balance_stays_closed(substrate, product, nonnegative):
    table = run_past_depletion(substrate, product, nonnegative)
    assert table["S"].min() >= 0
    assert table["S"].iloc[-1] < 0.01
    np.testing.assert_allclose(table["S"] + table["P"], 10, rtol=1e-6)
    np.testing.assert_allclose(table["S"][:6], 10 - 1.5 * LATE[:6], atol=0.05)


def test_the_rate_that_is_shown_is_the_one_that_acts():
    table = run_past_depletion("-uptake", "uptake", terms={"uptake": "q * X"})
    assert table["uptake"].iloc[0] == pytest.approx(1.5, rel=0.02)
    assert abs(table["uptake"].iloc[-1]) < 1e-3


def test_false_leaves_the_equation_as_written():
    assert run_past_depletion("-q * X", nonnegative=False)["S"].iloc[-1] == pytest.approx(-50, rel=0.02)


def test_a_state_that_is_negative_in_the_data_may_go_on_falling():
    frame = joined(run_of(f"R{x}", time=EARLY, X=x, y=2 - x * EARLY) for x in (1, 1.5, 2))
    model = train(frame, network=NETWORK, states={"X": "0", "y": "-q * X"}, training=QUICK).model
    np.testing.assert_allclose(predict(model, frame)["y"], frame["y"], atol=0.05)


def test_noise_around_zero_does_not_set_a_concentration_free():
    times, rng = np.linspace(0, 8, 17), np.random.default_rng(0)
    runs = [run_of(f"R{x}", time=times, X=x, S=np.maximum(10 - x * times, 0)) for x in (1, 1.2, 1.5, 2)]
    frame = joined(runs).assign(S=lambda rows: rows["S"] + 0.02 * rng.normal(size=len(rows)))
    assert frame["S"].min() < 0
    model = train(frame, network=NETWORK, states={"X": "0", "S": "-q * X"}, training=QUICK).model
    assert predict(model, run_of(time=LATE, X=1.5, S=10.0))["S"].min() > -0.1


@pytest.mark.parametrize("training", [{}, {"dt": 0.5}])
def test_an_equation_with_no_network_term_stays_as_written(training):
    frame = run_of(time=LATE, S=first_only(10, LATE))
    np.testing.assert_allclose(
        simulate(frame, states={"S": "-1"}, training=training)["S"], 10 - LATE, atol=1e-9
    )


def test_a_known_equation_beside_a_network_stays_as_written():
    frame = joined(run_of(f"R{x}", time=EARLY, X=x * np.exp(0.1 * EARLY), S=5 - EARLY) for x in (1, 2))
    model = train(frame, network=NETWORK, states={"X": "q * X", "S": "-1"}, training=QUICK).model
    np.testing.assert_allclose(
        predict(model, run_of(time=LATE, X=1.0, S=5.0), may_warn=NEGATIVE)["S"], 5 - LATE, atol=1e-9
    )


@pytest.mark.parametrize("training", [{}, {"dt": 0.3}, {"integrator": "implicit"}])
@pytest.mark.parametrize("uptake", ["r", "k * X"])
def test_true_holds_a_known_consumption_at_zero_and_makes_no_mass(training, uptake):
    states = {"X": "0", "S": {"rate": f"-{uptake}", "nonnegative": True}, "P": uptake}
    tables = {
        "parameters": {"k": 0.5},
        "terms": {"r": "k * X"} if uptake == "r" else {},
        "training": training,
    }
    table = simulate(run_of(time=LATE, X=2.0, S=10.0, P=0.0), may_warn=COARSE, states=states, **tables)
    assert table["S"].min() >= 0
    np.testing.assert_allclose(table["S"][:9], 10 - LATE[:9])
    np.testing.assert_allclose(table["S"] + table["P"], 10, rtol=1e-6)


def test_an_empty_state_is_consumed_as_fast_as_it_is_fed():
    states = {"S": {"rate": "0.3 - r", "nonnegative": True}, "P": "r", "X": "0"}
    table = simulate(run_of(time=LATE, S=1.0, P=0.0, X=1.0), terms={"r": "2 * X"}, states=states)
    assert table["S"][2:].between(0, 0.02).all()
    np.testing.assert_allclose(table["S"] + table["P"], 1 + 0.3 * LATE, rtol=1e-6)


@pytest.mark.parametrize("power", ["sqrt(S)", "S**0.5"])
def test_a_root_of_a_state_that_runs_out(power):
    table = simulate(run_of(time=LATE, S=4.0), states={"S": f"-{power}"})
    np.testing.assert_allclose(table["S"], np.maximum(2 - LATE / 2, 0) ** 2, atol=1e-4)


def test_runs_at_a_small_share_of_the_largest_are_still_fitted():
    runs = [
        run_of(f"R{size}", time=EARLY, S=size * np.exp(-0.5 * EARLY)) for size in (0.1, 1, 3, 10, 30, 100)
    ]
    tables = {"states": {"S": "-exp(q)"}, "outputs": {"S": {"sigma": "0.02 * value"}}}
    model = train(joined(runs), network=NETWORK | {"inputs": ["log(S)"]}, **tables).model
    np.testing.assert_allclose(predict(model, joined(runs))["S"], joined(runs)["S"], rtol=0.05)


@pytest.mark.parametrize(
    "named",
    [
        {"constants": {"m": 0.2}},
        {"parameters": {"m": {"start": 0.2, "min": 0.1}}},
        {"terms": {"m": "0.1 * X"}},
    ],
    ids=str,
)
def test_a_named_maintenance_beside_a_learnt_uptake_stops_too(named):
    table = run_past_depletion("-(q + m) * X", "(q + m) * X", **named)
    assert table["S"].min() > -0.01
    np.testing.assert_allclose(table["S"] + table["P"], 10, rtol=1e-6)


def test_an_unmeasured_state_that_starts_at_zero_may_have_either_sign():
    frame = joined(run_of(f"R{size}", time=EARLY, x=5 + size * np.cos(EARLY)) for size in (1, 2, 3))
    network = {"inputs": ["x"], "outputs": ["a"], "hidden_layers": 0}
    result = train(frame, network=network, states={"x": "v", "v": "a"}, initial={"v": 0})
    np.testing.assert_allclose(predict(result.model, frame)["x"], frame["x"], atol=0.05)
