"""Parameters are searched over their bounds, and states are seen through any output that determines them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares
from simulated import PLAIN, joined, noisy, nrmse, predict, run_of, simulate, solved, study_of, told, train

import hybridfit as hf

TIMES = np.linspace(0, 3, 40)
WAVE = {"states": {"y": "w * cos(w * t) - y"}, "initial": {"y": 0}}


def wave(w):
    return w * (np.cos(w * TIMES) + w * np.sin(w * TIMES) - np.exp(-TIMES)) / (1 + w**2)


@settings(derandomize=True, deadline=None, max_examples=6, database=None)
@given(guess=st.floats(-2, 1.3), seed=st.integers(0, 100))
def test_the_best_fit_is_found_from_any_guess(guess, seed):
    frame = noisy(run_of(time=TIMES, z=2 + wave(4)), "z", 0.05, seed)
    best = least_squares(lambda w: 2 + wave(w[0]) - frame["z"], [4]).x[0]
    parameters = {"w": {"start": 10**guess, "min": 0.01, "max": 20}}
    result = train(frame, **WAVE, outputs={"z": "2 + y"}, parameters=parameters, training=PLAIN)
    assert result.model.parameters["w"].value == pytest.approx(best, rel=1e-3)
    assert result.summary["starts_at_best"] >= 5


def test_a_best_fit_that_one_start_alone_finds_is_warned_of():
    frame = noisy(run_of(time=TIMES, z=2 + wave(4)), "z", 0.05)
    parameters = {"w": {"start": 15, "min": 0.01, "max": 20}}
    result, warnings = told(
        study_of(frame, **WAVE, outputs={"z": "2 + y"}, parameters=parameters).train, starts=3
    )
    assert result.model.parameters["w"].value == pytest.approx(4, rel=0.02)
    assert result.summary["starts_at_best"] == 1
    assert "Only one of 3 starts found the best fit" in warnings


@pytest.mark.parametrize(("fast", "slow"), [("a", "b"), ("b", "a")])
def test_of_equal_fits_the_one_near_the_guess_is_chosen(fast, slow):
    frame = noisy(run_of(time=TIMES, z=np.exp(-5 * TIMES) + np.exp(-0.5 * TIMES)), "z", 0.01)
    tables = {
        "states": {"x": "-a * x", "y": "-b * y"},
        "initial": {"x": 1, "y": 1},
        "outputs": {"z": "x + y"},
    }
    found = train(frame, **tables, parameters={fast: 3, slow: 1}).model.parameters
    assert (found[fast].value, found[slow].value) == pytest.approx((5, 0.5), rel=0.05)


def test_signed_parameters_and_hidden_initial_values_are_searched():
    frame = run_of(time=TIMES, y=2 + np.sin(-2 + 3 * TIMES))
    tables = {
        "states": {"angle": "w"},
        "outputs": {"y": "2 + sin(angle)"},
        "parameters": {"w": {"start": 0, "min": -1, "max": 8}},
        "initial": {"angle": {"start": -0.3, "fit": True}},
    }
    assert train(frame, **tables).model.parameters["w"].value == pytest.approx(3, rel=1e-4)


READINGS = {
    "X": lambda X, V: X,
    "X / 0.37": lambda X, V: X / 0.37,
    "log10(X)": lambda X, V: np.log10(X),
    "3 - X * V": lambda X, V: 3 - X * V,
    "X / (2 + X)": lambda X, V: X / (2 + X),
    "V / sqrt(X)": lambda X, V: V / np.sqrt(X),
    "X^1.5 + t": lambda X, V: X**1.5 + TIMES,
    "2^X": lambda X, V: 2**X,
    "tanh(X / 9)": lambda X, V: np.tanh(X / 9),
    "X + 2 * X * V": lambda X, V: X + 2 * X * V,
}


@pytest.mark.parametrize("expression", READINGS)
def test_an_output_that_determines_a_state_gives_its_start_and_its_slopes(expression):
    volume = 1 + TIMES / 2
    frame = run_of(time=TIMES, V=volume, seen=READINGS[expression](1.7 * np.exp(0.4 * TIMES), volume))
    tables = {"inputs": {"V": "Linear"}, "states": {"X": "k * X"}, "outputs": {"seen": expression}}
    model = train(
        frame, **tables, parameters={"k": 1}, training={"learning": "differential", "starts": 1}
    ).model
    assert model.parameters["k"].value == pytest.approx(0.4, rel=1e-3)
    assert predict(model, frame)["X"][0] == pytest.approx(1.7)


def test_a_total_determines_the_part_that_is_not_measured():
    frame = run_of(time=TIMES, A=3 * np.exp(-TIMES), total=3 * np.exp(-TIMES) + 2)
    table = simulate(frame, states={"A": "-A", "B": "0"}, outputs={"total": "A + B"})
    np.testing.assert_allclose(table["B"], 2)


def test_initial_goes_before_a_reading_and_an_ambiguous_output_gives_none():
    frame = run_of(time=TIMES, seen=4.0)
    assert simulate(frame, states={"X": "0"}, outputs={"seen": "2 * X"}, initial={"X": 3})["X"][0] == 3
    with pytest.raises(hf.DataError, match="'X' is missing"):
        simulate(frame, states={"X": "0"}, outputs={"seen": "X^2"})


@pytest.mark.parametrize("speed", [40, 3e4])
def test_a_fast_equilibrium_beside_the_network_does_not_mislead(speed):
    def runs(starts):
        for start in starts:
            times = np.arange(9.0)
            (total,) = solved(lambda t, y: -0.5 * y / (3 + y), [start], times)
            yield run_of(f"R{start}", time=times, A=0.75 * total, B=0.25 * total, C=start - total)

    states = {"A": f"{speed} * (3 * B - A)", "B": f"{speed} * (A - 3 * B) - r", "C": "r"}
    samples = noisy(joined(runs([2, 4, 6, 8, 12])), "ABC", 0.01)
    model = train(samples, network={"inputs": ["B"], "outputs": ["r"]}, states=states).model
    assert nrmse(model, joined(runs([3, 10])), "ABC") < 0.02
