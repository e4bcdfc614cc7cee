"""Doses, boluses and withdrawn samples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import NAN, UNDETERMINED, first_only, joined, predict, run_of, simulate, train

BOLUS = {"bolus": {"volume": "V", "feed": {"S": 100}}}


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 2, 1, 3]])
def test_a_sample_is_read_before_the_dose_of_its_time(order):
    frame = run_of(
        time=[0, 24, 24, 25], S=[2, 2, NAN, 12 / 1.1], V=first_only(1, order), bolus=[0, 0, 0.1, 0]
    )
    tables = {"parameters": {"k": 0.0}, "states": {"S": "k", "V": "0"}, "events": BOLUS}
    table = simulate(frame.iloc[order], **tables)
    np.testing.assert_allclose(table[["S", "V"]], [[2, 1], [2, 1], [10.909, 1.1]], atol=1e-4)
    assert train(frame.iloc[order], UNDETERMINED, **tables).models["train_error"].min() < 1e-9


def test_a_dose_at_the_start():
    frame = run_of(time=[0, 24, 48, 72], y=[0, NAN, NAN, NAN], dose=[10, 10, 10, NAN])
    table = simulate(frame, states={"y": "-0.1 * y"}, events={"dose": {"y": "y + dose"}})
    assert table["y"][0] == 0
    assert table["y"][3] == pytest.approx(0.996943, abs=1e-6)


@pytest.mark.parametrize(("order", "expected"), [(["add", "times"], 12), (["times", "add"], 6)])
def test_events_of_one_time_fire_in_the_order_of_the_study(order, expected):
    updates = {"add": {"y": "y + add"}, "times": {"y": "y * times"}}
    frame = run_of(time=[0, 1, 1, 2], y=first_only(1, range(4)), times=[0, 4, 0, 0], add=[0, 0, 2, 0])
    table = simulate(frame, states={"y": "0"}, events={name: updates[name] for name in order})
    assert table["y"].iloc[-1] == expected


def test_new_values_are_all_computed_from_the_old_ones():
    frame = run_of(time=[0, 1], a=1.0, b=2.0, swap=[-1, 0])
    table = simulate(frame, states={"a": "0", "b": "0"}, events={"swap": {"a": "b", "b": "a"}})
    assert list(table.loc[1, ["a", "b"]]) == [2, 1]


def test_a_volume_that_is_an_input_is_read_just_before_the_bolus():
    frame = run_of(time=[0, 1, 2], S=2.0, count=5.0, V=[1, 1.1, 1.1], bolus=[0, 0.1, 0])
    events = {"bolus": BOLUS["bolus"] | {"keep": ["count"]}}
    table = simulate(frame, inputs={"V": "Const"}, states={"S": "0", "count": "0"}, events=events)
    np.testing.assert_allclose(table.loc[2, ["S", "count"]].astype(float), [12 / 1.1, 5])


def test_two_boluses_of_one_time_share_a_logged_volume():
    frame = run_of(time=[0, 1, 2], S=2.0, V=[1, 1.2, 1.2], bolus=[0, 0.1, 0], base=[0, 0.1, 0])
    table = simulate(
        frame, inputs={"V": "Const"}, states={"S": "0"}, events=BOLUS | {"base": {"volume": "V"}}
    )
    assert table["S"][2] == pytest.approx(12 / 1.2)


def test_the_volume_of_a_bolus_is_no_output():
    frame = run_of(time=[0, 1, 2], S=[2, 2, 11], V=[1, 1.1, 1.1], bolus=[0, 0.1, 0])
    model = train(frame, parameters={"k": 0.1}, states={"S": "k", "V": "0"}, events=BOLUS).model
    assert model.outputs == ("S",)


TANK = {
    "states": {"S": "-r", "P": "r", "V": "0", "taken": "0"},
    "initial": {"V": 1, "taken": 0},
    "events": {
        "sample": {"V": "V - sample", "taken": "taken + sample * (S + P)"},
        "bolus": BOLUS["bolus"] | {"keep": ["taken"]},
    },
}
AMOUNTS = st.sampled_from([0, NAN]) | st.floats(1e-3, 0.08)


@pytest.fixture(scope="module")
def tank_model():
    times = np.arange(8.0)
    left = {size: np.maximum(size - 2 * times, 0) for size in (4, 6, 9)}
    runs = (run_of(f"R{size}", time=times, S=s, P=size - s, sample=0, bolus=0) for size, s in left.items())
    return train(
        joined(runs), network={"inputs": ["S", "P"], "outputs": ["r"], "hidden_units": 2}, **TANK
    ).model


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    rows=st.lists(st.tuples(st.floats(0.01, 5), AMOUNTS, AMOUNTS), min_size=2, max_size=10),
    integrator=st.sampled_from(["auto", "implicit"]),
)
def test_mass_closes_to_rounding(tank_model, rows, integrator):
    gaps, samples, boluses = np.array(rows).T
    frame = run_of(time=gaps.cumsum() - gaps[0], S=5.0, P=1.0, sample=samples, bolus=boluses)
    added = 100 * np.append(0, np.nancumsum(boluses)[:-1])
    known = simulate(frame, terms={"r": "3 * S / (0.01 + S)"}, training={"integrator": integrator}, **TANK)
    np.testing.assert_allclose((known["S"] + known["P"]) * known["V"] + known["taken"], 6 + added, rtol=1e-9)
    learnt = predict(tank_model, frame)
    np.testing.assert_allclose(
        (learnt["S"] + learnt["P"]) * learnt["V"] + learnt["taken"], 6 + added, rtol=1e-9
    )


@pytest.mark.parametrize("training", [{}, {"learning": "differential"}, {"error_evaluation": "interpolated"}])
def test_nothing_is_interpolated_across_an_event(training):
    times = np.arange(9.0)
    frame = run_of(time=times, a=20 - times + 10 * (times > 4), b=times, dose=10 * (times == 4))
    frame.loc[[3, 4], "a"] = NAN
    tables = {"states": {"a": "-k", "b": "m"}, "events": {"dose": {"a": "a + dose"}}, "training": training}
    fitted = train(frame, parameters={"k": 0.3, "m": 0.3}, **tables).summary["parameters"]
    assert fitted == pytest.approx({"k": 1, "m": 1}, rel=1e-6)


def test_a_parameter_in_an_event_is_recovered():
    times = np.arange(6.0)
    frame = run_of(
        time=times, y=np.exp(-0.2 * times) + 3 * (times > 2) * np.exp(-0.2 * (times - 2)), dose=times == 2
    )
    tables = {
        "parameters": {"k": 1, "size": 1},
        "states": {"y": "-k * y"},
        "events": {"dose": {"y": "y + size * dose"}},
    }
    fitted = train(frame.astype({"dose": float}), **tables).summary["parameters"]
    assert fitted == pytest.approx({"k": 0.2, "size": 3}, rel=1e-5)
