"""Known kinetics: parameters, their errors, starting values and sigmas."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from simulated import (
    AT_BOUND,
    DECAY,
    NAN,
    PLAIN,
    POOR_FIT,
    UNDETERMINED,
    first_only,
    inspection_of,
    joined,
    noisy,
    predict,
    run_of,
    solved,
    train,
)

import hybridfit as hf

TIMES = np.linspace(0, 10, 11)


def fitted(frame, **tables):
    return train(frame, **tables).summary["parameters"]


@pytest.mark.parametrize("guesses", [(3, 0.3, 3, 0.3), (0.1, 10, 10, 0.1), (30, 30, 0.03, 0.03)])
@pytest.mark.parametrize("bounds", [{}, {"min": 0}])
def test_constants_of_very_different_sizes(guesses, bounds):
    truth = {"mu": 0.4, "K": 1e3, "Y": 0.02, "q": 1e-5}

    def slopes(t, y):
        growth = truth["mu"] * y[1] / (truth["K"] + y[1]) * y[0]
        return [growth, -growth / truth["Y"], truth["q"] * y[0]]

    times = np.linspace(0, 24, 13)
    runs = (solved(slopes, [1, size, 0], times, method="LSODA") for size in (800, 5000))
    frame = joined(run_of(f"R{n}", time=times, X=x, S=s, P=p) for n, (x, s, p) in enumerate(runs))
    starts = {
        name: {"start": value * guess} | bounds
        for (name, value), guess in zip(truth.items(), guesses, strict=True)
    }
    states = {"X": "growth", "S": "-growth / Y", "P": "q * X"}
    found = fitted(frame, parameters=starts, terms={"growth": "mu * S / (K + S) * X"}, states=states)
    assert found == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize("rate", [1e-5, 1e-2, 1e3])
@pytest.mark.parametrize("start", [{"start": 1, "min": 0}, 1, 0])
def test_a_rate_is_found_from_a_guess_that_ignores_its_unit(rate, start):
    frame = run_of(time=0.3 * TIMES / rate, y=np.exp(-0.3 * TIMES))
    assert fitted(frame, parameters={"k": start}, states={"y": "-k * y"})["k"] == pytest.approx(
        rate, rel=1e-4
    )


def test_arrhenius_constants():
    rates = {kelvin: 2e7 * np.exp(-5e4 / (8.314 * kelvin)) for kelvin in (310, 320, 330, 340)}
    frame = joined(run_of(f"R{T}", time=TIMES, T=T, y=np.exp(-k * TIMES)) for T, k in rates.items())
    parameters = {"A": {"start": 1e6, "min": 0}, "E": {"start": 4e4, "min": 0}}
    found = fitted(frame, parameters=parameters, states={"y": "-A * exp(-E / (8.314 * T)) * y"})
    assert found == pytest.approx({"A": 2e7, "E": 5e4}, rel=1e-3)


def test_a_lag_time():
    frame = run_of(time=TIMES, X=np.exp(0.3 * np.maximum(TIMES - 2.6, 0)))
    found = fitted(frame, parameters={"mu": 0.2, "lag": 1.5}, states={"X": "where(t < lag, 0, mu * X)"})
    assert found == pytest.approx({"mu": 0.3, "lag": 2.6}, rel=1e-2)


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ({"start": 0.1, "max": 0.2}, 0.2),
        ({"start": 0.6, "min": 0.5, "max": 2}, 0.5),
        ({"start": 0, "min": 0, "max": 1}, 0.3),
        ({"start": 1, "min": 0, "max": 1}, 0.3),
        ({"start": -1, "max": 0}, 0),
    ],
)
def test_bounds(decay_runs, parameter, expected):
    found = fitted(
        decay_runs,
        parameters={"k": parameter},
        states=DECAY["states"],
        may_warn=f"{POOR_FIT}|{AT_BOUND}",
        training=PLAIN,
    )
    assert found["k"] == pytest.approx(expected, rel=1e-5, abs=1e-12)


@pytest.mark.parametrize(
    ("sigma", "weights"),
    [
        (None, lambda frame: None),
        (0.05, lambda frame: None),
        ("sd", lambda frame: frame["sd"]),
        ("0.01 + 0.1 * value", lambda frame: 0.01 + 0.1 * frame["y"]),
        ("0.1 * y * sd", lambda frame: frame["y"] * frame["sd"]),
    ],
)
def test_estimates_and_standard_errors_match_scipy(sigma, weights):
    def curve(t, k, level):
        return level + (5 - level) * np.exp(-k * t)

    frame = noisy(run_of(time=TIMES, y=curve(TIMES, 0.4, 1), sd=0.1 + 0.02 * TIMES), "y", 0.05)
    later = frame[1:]
    values, covariance = curve_fit(curve, later["time"], later["y"], [0.4, 1], sigma=weights(later))
    tables = {"states": {"y": "k * (level - y)"}, "outputs": {"y": {"sigma": sigma}}}
    found = train(
        frame, parameters=DECAY["parameters"] | {"level": 2}, training=PLAIN, **tables
    ).model.parameters
    assert [each.value for each in found.values()] == pytest.approx(values, rel=1e-3)
    assert [each.standard_error for each in found.values()] == pytest.approx(
        np.sqrt(np.diag(covariance)), rel=1e-2
    )


@pytest.mark.parametrize("sigma", [0, -1, "0.1 * value", "sd"])
def test_a_sigma_must_be_positive(sigma):
    frame = run_of(time=[0, 1, 2], y=[2, 1, 0.0], sd=[1, 1, NAN])
    with pytest.raises(hf.HybridFitError, match="sigma"):
        train(frame, outputs={"y": {"sigma": sigma}}, **DECAY)


def test_parameters_that_only_count_together_are_reported(decay_runs):
    result = train(decay_runs, parameters={"a": 1, "b": 1}, states={"y": "-a * b * y"}, may_warn=UNDETERMINED)
    assert np.prod(list(result.summary["parameters"].values())) == pytest.approx(0.3, rel=1e-4)
    assert any("does not determine" in warning for warning in result.warnings)


def test_an_unmeasured_state():
    frame = run_of(time=TIMES, B=2 * 0.7 / (0.2 - 0.7) * (np.exp(-0.7 * TIMES) - np.exp(-0.2 * TIMES)))
    tables = {
        "parameters": {"a": 1, "b": 0.1},
        "states": {"A": "-a * A", "B": "a * A - b * B"},
        "initial": {"A": 2},
    }
    result = train(frame, **tables)
    assert result.summary["parameters"] == pytest.approx({"a": 0.7, "b": 0.2}, rel=1e-4)
    np.testing.assert_allclose(predict(result.model, frame)["A"], 2 * np.exp(-0.7 * TIMES), rtol=1e-3)
    with pytest.raises(hf.StudyError, match="'A' is not measured"):
        train(frame, training={"learning": "differential"}, **tables)


def test_fitted_starts_match_scipy():
    frame = joined(run_of(f"R{size}", time=TIMES, y=size * np.exp(-0.3 * TIMES)) for size in (2, 5))
    frame["y"] += 0.1 * np.random.default_rng(0).normal(size=len(frame))
    values, covariance = curve_fit(
        lambda t, k, *starts: np.repeat(starts, len(TIMES)) * np.exp(-k * t),
        frame["time"],
        frame["y"],
        [0.3, 2, 5],
    )
    result = train(frame, initial={"y": {"fit": True}}, training=PLAIN, **DECAY)
    assert result.overview["samples"] == len(frame)
    assert result.model.parameters["k"][:2] == pytest.approx((values[0], np.sqrt(covariance[0, 0])), rel=1e-3)


@pytest.mark.parametrize("size", [1e-4, 3, 1e6])
def test_the_fitted_start_of_an_unmeasured_state(size):
    frame = run_of(time=TIMES, B=size * (1 - np.exp(-0.3 * TIMES)))
    model = train(
        frame,
        parameters=DECAY["parameters"],
        states={"A": "-k * A", "B": "k * A"},
        initial={"A": {"fit": True}},
    ).model
    assert model.parameters["k"].value == pytest.approx(0.3, rel=1e-3)
    assert predict(model, frame)["A"][0] == pytest.approx(size, rel=1e-3)


def test_a_state_seen_only_through_an_output():
    frame = joined(run_of(f"R{size}", time=TIMES, OD=size * np.exp(-0.3 * TIMES) / 0.37) for size in (2, 5))
    found = fitted(frame, outputs={"OD": "y / 0.37"}, initial={"y": "0.37 * OD"}, **DECAY)
    assert found["k"] == pytest.approx(0.3, rel=1e-5)


def test_constants_from_a_run_table():
    doses = pd.DataFrame({"run": ["A", "B", "C"], "enzyme": [1, 2, 4.0], "charge": [3, 4, 5.0]})
    runs = [
        run_of(row.run, time=TIMES, y=row.charge * np.exp(-0.1 * row.enzyme * TIMES))
        for row in doses.itertuples()
    ]
    frame = joined(runs).assign(y=lambda rows: rows["y"].where(rows["time"] > 0))
    tables = {
        "parameters": DECAY["parameters"],
        "states": {"y": "-k * enzyme * y"},
        "initial": {"y": "charge"},
    }
    model = train(frame[frame["run"] != "C"], data={"run_table": doses}, **tables).model
    assert model.parameters["k"].value == pytest.approx(0.1, rel=1e-5)
    np.testing.assert_allclose(model.predict(frame, run_table=doses)["y"], joined(runs)["y"], rtol=1e-3)


@pytest.mark.parametrize("evaluation", ["original", "interpolated"])
def test_the_error_times_of_the_manuals_table(evaluation):
    times = np.arange(1, 11)
    samples = {"a": {1: 7.12, 4: 7.56, 9: 7.88, 10: 7.94}, "b": {1: 5.14, 5: 7.48, 6: 8.12, 7: 9.45, 10: 1.3}}
    frame = run_of(
        time=times, **{name: pd.Series(each).reindex(times).values for name, each in samples.items()}
    )
    outputs = {name: {"value": "k * t", "sigma": 1} for name in samples}
    inspection = inspection_of(
        frame, parameters={"k": 1}, outputs=outputs, training={"error_evaluation": evaluation}
    )
    expected = [
        abs(time - np.interp(time, list(each), list(each.values())))
        for each in samples.values()
        for time in (each if evaluation == "original" else [1, 4, 5, 6, 7, 9, 10])
    ]
    assert sorted(np.abs(inspection.linearise()[0])) == pytest.approx(sorted(expected))


def test_interpolation_invents_nothing_beyond_an_outputs_samples():
    frame = run_of(time=range(6), a=1.0, b=[NAN, 1, NAN, 1, NAN, NAN], y=first_only(1, range(6)))
    tables = DECAY | {"outputs": {"a": "y", "b": "y"}, "training": {"error_evaluation": "interpolated"}}
    assert len(inspection_of(frame, **tables).linearise()[0]) == 6 + 3


def test_uptake_that_a_where_switches_off():
    frame = joined(
        run_of(f"R{x}", time=TIMES, X=x, S=np.maximum(10 - (x - 0.1) * TIMES, 0)) for x in (1, 2, 3)
    )
    found = fitted(frame, parameters={"q": 0.5}, states={"S": "0.1 - where(S > 0, q * X, 0)"})
    assert found["q"] == pytest.approx(1, rel=1e-3)


def test_an_intermediate_that_has_vanished_by_each_sample():
    times = np.array([0, 30, 40.0])
    frame = run_of(
        time=times, A=np.exp(-times), B=np.exp(-times) - np.exp(-2 * times), C=np.exp(-0.05 * times)
    )
    found = fitted(frame, parameters={"k": 0.1}, states={"A": "-A", "B": "A - 2 * B", "C": "-k * C"})
    assert found["k"] == pytest.approx(0.05, rel=1e-3)
