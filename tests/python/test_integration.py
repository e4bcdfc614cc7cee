"""The integrators against closed forms and SciPy's Radau."""

import re

import numpy as np
import pytest
from simulated import (
    COARSE,
    QUICK,
    first_only,
    inspection_of,
    joined,
    predict,
    run_of,
    simulate,
    solved,
    study_of,
    told,
    train,
)

import hybridfit as hf

HELD = [1, 0.5, -0.5, 0.3, 0.3]


def held_response():
    """y' = u - y from y = 0, at t = 0 to 4."""
    values = [0.0]
    for u in HELD[:-1]:
        values.append(u + (values[-1] - u) / np.e)
    return np.array(values)


def order(frame, integrator, **tables):
    """The slope of the error against dt. The samples are exact, so the residuals are the error."""
    steps, errors = [0.1, 0.05, 0.025], []
    for dt in steps:
        inspection = inspection_of(
            frame, parameters={"k": 1}, training={"dt": dt, "integrator": integrator}, **tables
        )
        errors.append(np.abs(inspection.linearise()[0]).max())
    return np.polyfit(np.log(steps), np.log(errors), 1)[0]


@pytest.mark.parametrize("integrator", ["rk4", "implicit"])
class TestOrder:
    times = np.arange(5.0)

    def test_logistic_growth(self, integrator):
        frame = run_of(time=self.times, y=1 / (1 + 9 * np.exp(-self.times)))
        assert order(frame, integrator, states={"y": "k * y * (1 - y)"}) == pytest.approx(4, abs=0.2)

    def test_an_equation_of_time(self, integrator):
        frame = run_of(time=self.times, y=np.exp(np.sin(self.times)))
        assert order(frame, integrator, states={"y": "k * y * cos(t)"}) == pytest.approx(4, abs=0.2)

    def test_across_the_jumps_of_a_held_input(self, integrator):
        frame = run_of(time=self.times, u=HELD, y=held_response())
        frame.loc[1:3, "y"] = np.nan
        found = order(frame, integrator, inputs={"u": "Const"}, states={"y": "u - k * y"})
        assert found == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("training", [{}, {"dt": 0.07}, {"integrator": "implicit"}])
def test_the_last_stage_reads_the_value_that_is_held(training):
    frame = run_of(time=range(5), u=HELD, y=first_only(0, HELD))
    table = simulate(frame, inputs={"u": "Const"}, states={"y": "u - y"}, training=training)
    np.testing.assert_allclose(table["y"][1:], [0.632121, 0.548604, -0.114240, 0.147610], atol=1e-6)


STIFF = {
    "Robertson": (
        {"a": "-0.04 * a + 1e4 * b * c", "b": "0.04 * a - 1e4 * b * c - 3e7 * b**2", "c": "3e7 * b**2"},
        [1, 0, 0],
        [0, *np.logspace(-4, 6, 11)],
    ),
    "substrate-limited fed-batch": (
        {
            "X": "0.5 * S / (0.005 + S) * X - 0.05 / V * X",
            "S": "-S / (0.005 + S) * X + 0.05 / V * (400 - S)",
            "V": "0.05",
        },
        [0.5, 10, 1],
        np.linspace(0, 48, 13),
    ),
    "van der Pol": ({"x": "v", "v": "200 * (1 - x**2) * v - x"}, [2, 0], np.linspace(0, 200, 5)),
    "oxygen transfer": (
        {"X": "0.3 * O / (1e-3 + O) * X * (1 - X / 50)", "O": "800 * (0.2 - O) - 9 * O / (1e-3 + O) * X"},
        [0.5, 0.2],
        np.linspace(0, 30, 11),
    ),
}


def stiff_truth(states, start, times):
    code = compile(", ".join(states.values()), "balances", "eval")
    truth = solved(lambda t, y: eval(code, dict(zip(states, y, strict=True))), start, times)
    return dict(zip(states, truth, strict=True))


@pytest.mark.parametrize("name", STIFF)
def test_stiff_problems_match_radau(name):
    states, start, times = STIFF[name]
    truth = stiff_truth(states, start, times)
    for integrator in ("auto", "implicit"):
        tables = {"states": states, "training": {"integrator": integrator}}
        sampled = simulate(run_of(time=times, **truth), **tables)
        unsampled = simulate(run_of(time=times), initial=dict(zip(states, start, strict=True)), **tables)
        for state, values in truth.items():
            for table in (sampled, unsampled):
                np.testing.assert_allclose(table[state], values, rtol=1e-3, atol=1e-5 * np.abs(values).max())


def test_a_saved_model_is_accurate_on_stiffer_and_longer_runs(tmp_path):
    def runs(cells, hours):
        states = {"X": "0.4 * S / (0.05 + S) * X", "S": "2 - 0.8 * S / (0.05 + S) * X"}
        times = np.linspace(0, hours, 9)
        return run_of(time=times, **stiff_truth(states, [cells, 10], times))

    states = {"X": "m * S / (0.05 + S) * X", "S": "2 - 2 * m * S / (0.05 + S) * X"}
    train(runs(0.5, 4), parameters={"m": 0.3}, states=states).model.save(tmp_path / "model.json")
    truth = runs(200, 2000)
    table = predict(hf.load(tmp_path / "model.json"), truth)
    np.testing.assert_allclose(table[["X", "S"]], truth[["X", "S"]], rtol=1e-3)


@pytest.mark.parametrize("sigma", [1, 1e-2, 1e-5])
def test_automatic_steps_keep_the_error_under_a_hundredth_of_sigma(sigma):
    times = np.linspace(0, 100, 6)
    frame = run_of(time=times, x=np.cos(times), v=-np.sin(times))
    tables = {"states": {"x": "k * v", "v": "-x"}, "outputs": {"x": {"sigma": sigma}, "v": {"sigma": sigma}}}
    result = train(frame, parameters={"k": {"start": 1, "min": 1, "max": 1}}, **tables)
    for table in (simulate(frame, constants={"k": 1}, **tables), predict(result.model, frame)):
        assert np.abs(table[["x", "v"]] - frame[["x", "v"]]).max(axis=None) < 0.01 * sigma


def pulsed_run(name, interpolation, first_pulse, noise=0.0):
    """A tank whose feed is logged 2,000 times, with three pulses of one row; y' = 0.7 F."""
    times = np.linspace(0, 20, 2001)
    feed = 0.01 + noise * np.random.default_rng(first_pulse).random(len(times))
    feed[[first_pulse, first_pulse + 411, first_pulse + 1203]] = 50
    heights = feed[:-1] if interpolation == "Const" else (feed[:-1] + feed[1:]) / 2
    level = 1 + 0.7 * np.append(0, np.cumsum(heights * np.diff(times)))
    return run_of(name, time=times, F=feed, y=np.where(np.arange(len(times)) % 500, np.nan, level))


@pytest.mark.parametrize("interpolation", ["Const", "Linear"])
@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("dt", [None, 5])
def test_no_pulse_in_a_dense_log_is_stepped_over(interpolation, noise, dt):
    frame = joined(pulsed_run(f"R{row}", interpolation, row, noise) for row in (37, 333))
    tables = {"inputs": {"F": interpolation}, "states": {"y": "k * F"}, "training": {"dt": dt}}
    sampled = frame["y"].notna()
    np.testing.assert_allclose(
        simulate(frame, constants={"k": 0.7}, **tables)["y"][sampled], frame["y"][sampled]
    )
    model = train(frame, parameters={"k": 0.3}, **tables).model
    assert model.parameters["k"].value == pytest.approx(0.7, rel=1e-3)


def test_a_network_does_not_learn_around_pulses():
    frame = joined(pulsed_run(f"R{row}", "Linear", row, 0.02) for row in (37, 133, 333))
    network = {"inputs": ["y"], "outputs": ["k"], "hidden_layers": 0}
    model = train(frame, inputs={"F": "Linear"}, network=network, states={"y": "k * F"}, training=QUICK).model
    np.testing.assert_allclose(predict(model, frame)["k"], 0.7, rtol=0.01)


@pytest.mark.parametrize(
    ("rate", "total"),
    [
        ("where(t < 3.3, 1, 0)", 3.3),
        ("where(t > 3.3, where(t <= 3.4, 10, 0), 0)", 1),
        ("where(t / 24 < 0.1, 1, 0)", 2.4),
        ("max(0, min(t - 3, 4 - t))", 0.25),
        ("where(abs(t - 3) < 0.5, 1, 0)", 1),
        ("where(t > induced, where(t < induced + 1, 1, 0), 0)", 1),
        ("exp(-(t - 3)**2 / 0.1)", np.sqrt(0.1 * np.pi)),
        ("max(0, sin(6.283185307179586 * t / 24))", 24 / np.pi),
    ],
)
def test_switches_in_time_between_samples(rate, total):
    table = simulate(run_of(time=[0, 24], y=[0, total], induced=3.0), states={"y": rate})
    assert table["y"].iloc[-1] == pytest.approx(total, rel=1e-4)


def test_a_switch_on_a_state():
    times = np.array([0, 3.0])
    table = simulate(run_of(time=times, y=first_only(1, times)), states={"y": "where(y < 2, y, 1)"})
    assert table["y"].iloc[-1] == pytest.approx(5 - np.log(2), rel=1e-5)


@pytest.mark.parametrize("dt", [1, 2])
def test_a_coarse_dt_is_reported_with_a_step_that_does(dt):
    times = np.arange(0, 10.0, 2)
    frame = run_of(time=times, x=np.cos(times), v=-np.sin(times))
    study = study_of(frame, states={"x": "v", "v": "-x"})
    _, message = told(study.simulate, dt=dt)
    assert re.search(rf"dt = {dt} is too coarse.* % of sigma", message)
    table, message = told(study.simulate, dt=float(re.search(r"dt = (\S+) would do", message)[1]))
    assert not message
    assert np.abs(table["x"] - frame["x"]).max() < 0.01 * frame["x"].std()


def test_a_coarse_dt_does_not_bias_a_fit():
    times = np.arange(0, 10.0, 2)
    result = train(
        run_of(time=times, y=np.exp(-times)),
        parameters={"k": 0.5},
        states={"y": "-k * y"},
        training={"dt": 2},
        may_warn=COARSE,
    )
    assert any(COARSE in warning for warning in result.warnings)
    assert result.model.parameters["k"].value == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("origin", [-50, 1.7e9])
def test_a_clock_may_start_anywhere(origin):
    table = simulate(
        run_of(time=origin + np.arange(5.0), y=first_only(1, range(5))), states={"y": "1e3 * (2 - y)"}
    )
    np.testing.assert_allclose(table["y"], [1, 2, 2, 2, 2], rtol=1e-6)


def test_small_states_stay_accurate_under_a_logarithm():
    frame = run_of(time=np.arange(11.0), logN=9 - np.arange(11.0))
    outputs = {"logN": {"value": "log10(N)", "sigma": 0.1}}
    model = train(
        frame, parameters={"k": 1}, states={"N": "-k * N"}, initial={"N": "10**logN"}, outputs=outputs
    ).model
    np.testing.assert_allclose(predict(model, frame)["logN"], frame["logN"], rtol=0, atol=0.01 * 0.1)


def test_small_states_stay_accurate_under_a_relative_sigma():
    times = np.linspace(0, 20, 5)
    frame = run_of(time=times, y=np.exp(-times))
    model = train(
        frame, parameters={"k": 0.5}, states={"y": "-k * y"}, outputs={"y": {"sigma": "0.05 * value"}}
    ).model
    np.testing.assert_allclose(predict(model, frame)["y"], frame["y"], rtol=0.01 * 0.05)


def test_small_states_stay_accurate_where_growth_amplifies_them():
    times = np.linspace(0, 4 * np.log(1e9), 7)
    frame = run_of(time=times, X=10 / (1 + 1e9 * np.exp(-0.5 * times)))
    model = train(
        frame, parameters={"m": {"start": 0.5, "min": 0.5, "max": 0.5}}, states={"X": "m * X * (1 - X / 10)"}
    ).model
    np.testing.assert_allclose(predict(model, frame)["X"], frame["X"], atol=0.01 * frame["X"].std())


@pytest.mark.parametrize(
    ("rate", "expected"),
    [("0.2 - where(y > 0, 1, 0)", [3, 1.4, 0, 0, 0]), ("where(y < 6, 1, -1)", [3, 5, 6, 6, 6])],
)
def test_a_state_slides_along_its_switch(rate, expected):
    table = simulate(run_of(time=[0, 2, 4, 6, 8], y=expected), states={"y": rate})
    np.testing.assert_allclose(table["y"], expected, atol=0.01)
