"""Stepping a model from Python, against predict, closed forms and SciPy."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from simulated import mechanistic

import hybridfit as hf

STORED = Path(__file__).parent / "model_v1"
START = {"X": 1.0, "S": 4.0, "P": 0.0}
INPUTS = {"T": 33.0, "fed": 0.0, "der(fed)": 0.01}

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


@pytest.fixture(scope="module")
def model():
    return hf.load(STORED / "model.json")


@pytest.fixture
def reactor(model):
    return model.simulator(time=0, states=START, inputs=INPUTS)


@pytest.mark.parametrize("name", ["usual", "hot"])
def test_stepping_through_a_run_agrees_with_predict(model, name):
    run = pd.read_csv(STORED / "runs.csv").query("run == @name").reset_index(drop=True)
    predicted = model.predict(run)
    run["der(fed)"] = (run["fed"].diff() / run["time"].diff()).shift(-1).fillna(0.0)
    reactor = model.simulator(time=0, states=run.loc[0, list(model.states)], inputs=run.loc[0, list(INPUTS)])
    for index, row in run.iterrows():
        reactor.advance_to(row["time"])
        reactor.set_inputs(row[list(INPUTS)])
        found = {**reactor.states, **reactor.outputs, **reactor.terms, **reactor.rates}
        assert found == pytest.approx(dict(predicted.loc[index, list(found)]), rel=1e-10, abs=1e-12)
        assert (reactor.time, reactor.in_domain) == (row["time"], predicted["in_domain"][index])
        for event, amount in row[list(model.events)].dropna().items():
            reactor.fire(event, amount)


def test_inputs_that_are_not_named_go_on_as_they_were():
    model, k = mechanistic(
        {"u": 0.1, "w": 1.0}, inputs={"u": "Linear", "w": "Const"}, states={"y": "u - k * w * y**2"}
    )
    tank = model.simulator(time=1, states={"y": 2}, inputs={"u": 0, "w": 1})
    tank.set_inputs({"u": 0.5}, slopes={"u": 0.25})
    tank.advance_to(2)
    tank.set_inputs({"w": 3})
    tank.advance_to(4)

    def slope(t, y):
        return 0.5 + 0.25 * (t - 1) - k * (1 if t < 2 else 3) * y**2

    assert tank.states["y"] == pytest.approx(solve_ivp(slope, (1, 4), [2], rtol=1e-10).y[0, -1], rel=1e-4)
    assert tank.inputs == pytest.approx({"u": 1.25, "w": 3})


def test_an_input_follows_its_der(reactor):
    reactor.advance_to(2)
    reactor.set_inputs({"der(fed)": 0.03})
    reactor.advance_to(3)
    assert reactor.inputs["fed"] == pytest.approx(0.05)
    assert reactor.states["V"] == pytest.approx(1.05)


def test_boluses_of_one_time_add_up_until_their_volume_is_set():
    model, _ = mechanistic(
        {"V": 1.0, "T": 30.0, "shot": np.nan},
        inputs={"V": "Const", "T": "Const"},
        states={"y": "-k * y * T / 30"},
        events={"shot": {"volume": "V"}},
    )
    tank = model.simulator(states={"y": 6}, inputs={"V": 1, "T": 30})
    tank.fire("shot", 1)
    tank.set_inputs({"T": 31})
    tank = copy.copy(tank)
    tank.fire("shot", 1)
    assert tank.states["y"] == pytest.approx(2)
    tank.set_inputs({"V": 3})
    tank.fire("shot", 3)
    assert tank.states["y"] == pytest.approx(1)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_exactly_as_the_original_and_apart_from_it(reactor, duplicate):
    reactor.set_inputs({}, slopes={"T": -0.5})
    reactor.advance_to(3.3)
    other = duplicate(reactor)
    reactor.advance_to(9)
    assert other.time == 3.3
    other.advance_to(9)
    assert [other.member_states(m) for m in (0, 1)] == [reactor.member_states(m) for m in (0, 1)]
    assert other.member_states(0) != other.member_states(1)


def test_states_are_set_by_name(reactor):
    reactor.advance_to(2)
    before = reactor.member_states(1)
    reactor.set_states({"S": 9})
    reactor.set_states({"X": 2}, member=0)
    assert reactor.member_states(1) == before | {"S": 9}
    assert reactor.states["X"] == pytest.approx((2 + before["X"]) / 2)
    with pytest.raises(TypeError, match="set_states"):
        reactor.states["S"] = 1


def test_a_member_that_runs_away_is_left_out_until_its_states_are_set(reactor):
    reactor.set_states({"P": 1e6}, member=1)
    with pytest.warns(hf.HybridFitWarning, match="1 of the 2 members"):
        reactor.advance_to(1)
    other = pickle.loads(pickle.dumps(reactor))
    assert (other.diverged, other.states) == ([1], reactor.member_states(0))
    other.set_states(other.states, member=1)
    other.advance_to(2)
    assert other.diverged == []


def test_initial_values_and_missing_inputs_need_not_be_given():
    model, k = mechanistic(
        {"fed": [0, 0.1, 0.2], "OD": [4, 3, 2.2], "c": 1.0},
        inputs={"fed": {"interpolation": "Linear", "missing": 0.5}, "c": "Const"},
        states={"y": "-k * y", "z": "fed + der(fed)", "w": "0"},
        outputs={"OD": {"value": "2 * y"}},
        initial={"y": "OD / 2", "z": 7, "w": "3 * c"},
    )
    tank = model.simulator(states={"OD": 5}, inputs={"c": 2})
    tank.advance_to(2)
    assert tank.states == pytest.approx({"y": 2.5 * np.exp(-2 * k), "z": 8, "w": 6}, rel=1e-4)
    with pytest.raises(hf.DataError, match=r"give 'der\(fed\)' too"):
        tank.set_inputs({"fed": 1})
    with pytest.raises(hf.DataError, match="'y' among the states, or 'OD'"):
        model.simulator(inputs={"c": 2})
    with pytest.raises(hf.DataError, match=r"'z' among the states: \[initial\] gives it at time 0"):
        model.simulator(time=5, states={"OD": 5}, inputs={"c": 2})


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"states": {"X": 1}}, "'S', 'P' among the states"),
        ({"states": START | {"x": 1}}, "no state 'x'. Did you mean 'X'"),
        ({"states": START | {"V": np.nan}}, "'V' must be a finite number"),
        ({"inputs": {"T": 30, "fed": 0}}, r"'der\(fed\)' among the inputs"),
        ({"inputs": INPUTS | {"T": "warm"}}, "'T' must be a finite number"),
        ({"time": None}, "'time' must be a finite number"),
    ],
)
def test_an_incomplete_start_is_refused(model, changed, message):
    with pytest.raises(hf.DataError, match=message):
        model.simulator(**{"states": START, "inputs": INPUTS} | changed)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda reactor: reactor.set_inputs({"T": 20, "feed": 1}), "Did you mean 'fed'"),
        (lambda reactor: reactor.set_inputs({"T": 20, "fed": np.nan}), "'fed' must be"),
        (lambda reactor: reactor.set_inputs({0: 20}), "must be text"),
        (lambda reactor: reactor.set_states({"X": 3, "glucose": 1}), "It has 'X', 'S'"),
        (lambda reactor: reactor.fire("bolos", 1), "Did you mean 'bolus'"),
        (lambda reactor: reactor.advance_to(-1), "from time 0 to -1"),
        (lambda reactor: reactor.member_states(-1), "no member -1"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(reactor, mistake, message):
    with pytest.raises(hf.HybridFitError, match=message):
        mistake(reactor)
    assert (reactor.time, reactor.states, reactor.inputs) == (0, START | {"V": 1}, INPUTS)


@pytest.mark.parametrize("span", [0, 2.5])
def test_derivatives_agree_with_differences(model, reactor, span):
    def ends(name, change):
        moved = copy.copy(reactor)
        for member in range(model.members) if name in model.states else ():
            moved.set_states({name: moved.member_states(member)[name] + change}, member)
        if name in INPUTS:
            moved.set_inputs({name: moved.inputs[name] + change})
        moved.advance_to(1 + span)
        return pd.Series({**moved.states, **moved.outputs})

    reactor.advance_to(1)
    found = reactor.derivatives(1 + span)
    assert (reactor.time, list(found)) == (1, [*model.states, *INPUTS])
    for name in found:
        expected = (ends(name, 1e-4) - ends(name, -1e-4)) / 2e-4
        assert dict(found[name]) == pytest.approx(dict(expected), rel=2e-3, abs=1e-5)
