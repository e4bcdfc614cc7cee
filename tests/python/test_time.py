"""Where runs start, what shares a time, and how inputs are read between their rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, interpolate
from simulated import (
    NAN,
    QUICK,
    SWINGS,
    UNDETERMINED,
    check,
    first_only,
    joined,
    predict,
    run_of,
    simulate,
    study_of,
    told,
    train,
)

import hybridfit as hf

DECAY = {"parameters": {"k": 0.5}, "states": {"y": "-k * y"}}
TWO_STATES = {"states": {"A": "-A", "B": "A"}}


def test_a_run_starts_where_every_state_is_known():
    frame = run_of(time=[0, 1, 2, 3], A=[NAN, NAN, 2, NAN], B=[NAN, NAN, 0, NAN])
    table, message = told(study_of(frame, **TWO_STATES).simulate)
    assert not message
    assert list(table["time"]) == [2, 3]
    np.testing.assert_allclose(table["A"], [2, 2 / np.e], rtol=1e-6)


def test_skipping_one_sampled_row_is_reported():
    frame = run_of("R7", time=[0, 1, 2], A=[3, 2, 1], B=[NAN, 0, 1])
    table, message = told(study_of(frame, **TWO_STATES).simulate)
    assert list(table["time"]) == [1, 2]
    assert "'R7'" in message
    assert "'B'" in message


@pytest.mark.parametrize(
    ("samples", "dose"), [([NAN, NAN, 1, 1], 0), ([NAN, 1, 1, 1], 5), ([NAN, NAN, NAN, NAN], 0)]
)
def test_skipping_more_or_an_event_is_an_error(samples, dose):
    frame = run_of("R7", time=range(4), A=1.0, B=samples, dose=[dose, 0, 0, 0])
    with pytest.raises(hf.DataError, match=r"'R7'.*'B'.*\[initial\]"):
        simulate(frame, events={"dose": {"A": "A + dose"}}, **TWO_STATES)


def test_initial_counts_only_where_there_is_no_sample():
    frame = joined([run_of("R1", time=[0, 1], A=2.0, B=[7, NAN]), run_of("R2", time=[0, 1], A=2.0, B=NAN)])
    assert list(simulate(frame, initial={"B": "3 * A"}, **TWO_STATES)["B"][::2]) == [7, 6]


def test_runs_on_different_clocks_do_not_affect_each_other(growth_result):
    clocks = {"early": [0, 1, 2.5], "late": [5, 5.3, 9, 20]}
    runs = [run_of(name, time=times, T=33.0, X=first_only(0.5, times)) for name, times in clocks.items()]
    alone = joined(predict(growth_result.model, run) for run in runs)
    pd.testing.assert_frame_equal(predict(growth_result.model, joined(runs)), alone, check_exact=True)


def test_prediction_reads_no_later_sample(growth_result, growth_runs):
    changed = growth_runs.assign(X=growth_runs["X"].where(growth_runs["time"] == 0, 99.0))
    pd.testing.assert_frame_equal(
        predict(growth_result.model, changed), predict(growth_result.model, growth_runs)
    )


def test_times_equal_up_to_rounding_are_one_time():
    frame = run_of(time=[0, 0.3, 0.1 + 0.2, 1], y=[1, NAN, 1, NAN], dose=[0, 5, 0, 0])
    table = simulate(frame, states={"y": "0"}, events={"dose": {"y": "y + dose"}})
    assert list(table["y"]) == [1, 1, 6]


@pytest.mark.parametrize("learning", ["sensitivity", "differential"])
def test_replicates_are_separate_residuals(learning):
    frame = run_of(time=[0, 0, 4, 4], y=[2.9, 3.1, 1.0, 1.2])
    tables = {"parameters": {"k": 0.1}, "states": {"y": "-k"}, "outputs": {"y": {"sigma": 0.1}}}
    result = train(frame, may_warn=UNDETERMINED, training={"learning": learning}, **tables)
    assert result.overview["samples"] == 2
    np.testing.assert_allclose(predict(result.model, frame)["y"], [3, 1.1], rtol=1e-6)
    if learning == "sensitivity":
        assert result.models["train_error"].min() == pytest.approx(1)


def test_two_values_of_an_input_at_one_time_are_an_error():
    frame = run_of("R7", time=[0, 1, 1, 2], u=[1, 2, 2, 4], y=0.0)
    tables = {"inputs": {"u": "Linear"}, "states": {"y": "u"}}
    assert simulate(frame, **tables)["y"].iloc[-1] == pytest.approx(4.5)
    with pytest.raises(hf.DataError, match=r"'R7'.*'u'.*row.*row"):
        simulate(frame.assign(u=[1, 2, 3, 4]), **tables)


def test_a_start_that_blows_up_recovers():
    times = np.linspace(0, 5, 6)
    result = train(run_of(time=times, X=1 / (1 - 0.1 * times)), parameters={"r": 1}, states={"X": "r * X**2"})
    assert result.model.parameters["r"].value == pytest.approx(0.1, rel=1e-5)
    assert np.isfinite(result.models["train_error"]).all()


def test_a_network_start_does_not_blow_up():
    times = np.linspace(0, 5, 11)
    frame = joined(run_of(f"R{x}", time=times, X=1 / (1 / x - 0.1 * times)) for x in (0.8, 1, 1.4, 1.8))
    result = train(frame, network={"inputs": ["X"], "outputs": ["r"]}, states={"X": "r * X**2"})
    assert not result.summary["failed_starts"]
    np.testing.assert_allclose(predict(result.model, frame)["X"], frame["X"], rtol=0.05)


def test_a_diverged_prediction_is_empty_and_reported():
    frame = joined(
        run_of(name, time=[0, 0.5, 2], X=[x, NAN, NAN]) for name, x in (("wild", 1), ("tame", 0.1))
    )
    table, message = told(study_of(frame, states={"X": "X**2"}).simulate)
    np.testing.assert_allclose(table["X"], [1, 2, NAN, 0.1, 1 / 9.5, 1 / 8], rtol=1e-5)
    assert "'wild'" in message
    assert "'tame'" not in message


def test_it_is_an_error_if_every_start_diverges():
    frame = run_of(time=range(6), X=np.arange(1.0, 7))
    with pytest.raises(hf.TrainingError, match="diverged"):
        train(frame, parameters={"r": {"start": 1, "min": 0.9}}, states={"X": "r * X**2"})


@pytest.mark.parametrize("action", [simulate, train])
def test_equations_that_are_not_finite_at_the_start(action):
    frame = joined([run_of("good", time=[0, 1], S=1.0), run_of("empty", time=[2, 3], S=[0, 1.0])])
    with pytest.raises(hf.HybridFitError, match=r"'empty'.*time 2.*log\(S\)"):
        action(frame, parameters={"k": 1}, states={"S": "k * log(S)"})


KNOTS, VALUES = np.array([0, 1, 2.5, 4, 5, 7.0]), np.array([1, 3, 2, 2.5, 4, 3.5])
CURVES = {
    "Common": interpolate.FloaterHormannInterpolator(KNOTS, VALUES, d=3),
    "Cubic": interpolate.CubicSpline(KNOTS, VALUES, bc_type="natural"),
    "CubicRobust": interpolate.CubicSpline(KNOTS, VALUES, bc_type="natural"),
    "Hermite": interpolate.PchipInterpolator(KNOTS, VALUES),
    "Linear": lambda t: np.interp(t, KNOTS, VALUES),
    "Neville": np.polynomial.Polynomial.fit(KNOTS, VALUES, 5),
    "Const": lambda t: VALUES[np.searchsorted(KNOTS, t, "right") - 1],
    "Step": lambda t: VALUES[np.searchsorted(KNOTS, t, "right") - 1],
    "Sum": lambda t: VALUES.cumsum()[np.searchsorted(KNOTS, t, "right") - 1],
}


def seen(times, logged, interpolation, **keys):
    """The table of an input `u`, as the term `seen` and its integral `y`."""
    inputs = {"u": {"interpolation": interpolation, **keys}}
    frame = run_of("R7", time=times, u=logged)
    return simulate(
        frame, inputs=inputs, terms={"seen": "u"}, states={"y": "u"}, initial={"y": 0}, may_warn=SWINGS
    )


@pytest.mark.parametrize("name", CURVES)
def test_an_input_follows_its_interpolation_and_then_holds(name):
    times, curve = np.union1d(KNOTS, [0.3, 3.1, 6.6, 9]), CURVES[name]
    table = seen(times, pd.Series(VALUES, KNOTS).reindex(times).values, name, hold=True)
    np.testing.assert_allclose(table["seen"], curve(np.minimum(times, 7)), rtol=1e-7)
    area = integrate.quad(curve, 0, 7, points=KNOTS)[0] + 2 * curve(7.0)
    assert table["y"].iloc[-1] == pytest.approx(area, rel=1e-7)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Const", [5.5, 5.6, 5.6, 5.6, 7.0, 7.2, 8.4, 8.4, 9.0, 9.0]),
        ("Sum", [5.5, 11.1, 11.1, 11.1, 18.1, 25.3, 33.7, 33.7, 42.7, 42.7]),
    ],
)
def test_the_manuals_tables(name, expected):
    logged = [5.5, 5.6, NAN, NAN, 7.0, 7.2, 8.4, NAN, 9.0, NAN]
    np.testing.assert_allclose(seen(range(1, 11), logged, name)["seen"], expected)


@pytest.mark.parametrize("name", CURVES)
def test_before_the_first_value(name):
    zero = name in ("Step", "Sum")
    assert seen([0, 1, 10], [NAN, 2, 3], name)["y"][1] == pytest.approx(0 if zero else 2)
    assert seen([0, 5, 10], [NAN, 2, 3], name, missing=7)["y"][1] == pytest.approx(0 if zero else 35)
    if not zero:
        with pytest.raises(hf.DataError, match=r"'R7'.*'u'.*missing"):
            seen([0, 1.1, 10], [NAN, 2, 3], name)


@pytest.mark.parametrize("name", CURVES)
def test_the_least_number_of_values(name):
    if name in ("Cubic", "CubicRobust", "Hermite", "Linear"):
        with pytest.raises(hf.DataError, match=r"'R7'.*'u'.*at least 2"):
            seen([0, 2], [3, NAN], name)
    else:
        assert seen([0, 2], [3, NAN], name)["y"][1] == pytest.approx(6)


def test_an_input_that_is_never_logged():
    assert seen([0, 2], NAN, "Const", missing=4)["y"][1] == pytest.approx(8)
    assert seen([0, 2], NAN, "Sum")["y"][1] == 0
    with pytest.raises(hf.DataError, match="'u'"):
        seen([0, 2], NAN, "Const")


@pytest.mark.parametrize("name", ["Linear", "Hermite", "Cubic", "Common"])
@pytest.mark.parametrize("dt", [None, 10])
def test_the_slope_of_an_input_integrates_to_the_input(name, dt):
    frame = run_of(time=[*KNOTS, 9], fed=[*VALUES, NAN], y=first_only(1, range(7)))
    table = simulate(
        frame,
        inputs={"fed": {"interpolation": name, "hold": True}},
        states={"y": "der(fed)"},
        training={"dt": dt},
        may_warn=SWINGS,
    )
    np.testing.assert_allclose(table["y"], [*VALUES, VALUES[-1]], atol=0.01 if dt else 1e-6)


@pytest.mark.parametrize("name", ["Const", "Step", "Sum"])
def test_methods_with_no_slope_are_refused_where_one_is_needed(name):
    frame = run_of(time=KNOTS, u=VALUES, y=VALUES)
    with pytest.raises(hf.StudyError, match=rf"der\(u\).*{name}"):
        simulate(frame, inputs={"u": name}, states={"y": "der(u)"})
    with pytest.raises(hf.StudyError, match=rf"'y'.*{name}"):
        check(frame, outputs={"y": {"interpolation": name}}, training={"learning": "differential"}, **DECAY)


@pytest.mark.parametrize(
    ("name", "swings"), [("Neville", True), ("Common", True), ("Cubic", True), ("Hermite", False)]
)
def test_a_wide_swing_is_reported(name, swings):
    frame = run_of("R7", time=[0, 5, 5.1, 5.2, 10, 15], u=[0, 0, 1, 1, 1, 1], y=0.0)
    _, message = told(study_of(frame, inputs={"u": name}, states={"y": "u"}).simulate)
    assert ("'R7'" in message and "'u'" in message) == swings


def test_a_run_of_one_row_does_no_harm(decay_runs):
    frame = joined([decay_runs, run_of("lone", time=[0], y=[1.0])])
    assert train(frame, **DECAY).model.parameters["k"].value == pytest.approx(0.3, rel=1e-5)
    network = {"inputs": ["y"], "outputs": ["k"]}
    model = train(frame, network=network, states={"y": "-k * y"}, training=QUICK | {"boots": 3}).model
    np.testing.assert_allclose(predict(model, frame)["y"], frame["y"], rtol=0.02)
