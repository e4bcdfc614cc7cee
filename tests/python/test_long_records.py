"""Records that swing many times are fitted in segments, and validated on stretches."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import PLAIN, STUCK, check, inspection_of, joined, predict, run_of, solved, train
from test_blocks import dense_solution
from test_jacobian import assert_exact

import hybridfit as hf

UNKNOWN = {"network": {"inputs": ["x", "y"], "outputs": ["a", "b"]}, "states": {"x": "a", "y": "b"}}
LAG = {
    "inputs": {"u": "Const"},
    "network": {"inputs": ["y", "u"], "outputs": ["a"], "hidden_units": 3},
    "states": {"y": "a"},
}


def with_noise(frame, names, share, seed):
    rng = np.random.default_rng(seed)
    return frame.assign(**{k: frame[k] + share * frame[k].std() * rng.normal(size=len(frame)) for k in names})


def oscillation(slopes, start, duration, samples):
    times = np.linspace(0, duration, samples)
    x, y = solved(lambda t, states: slopes(*states), start, times, method="DOP853")
    return run_of(time=times, x=x, y=y)


def driven(seed, name="A"):
    """y' = (tanh(u) - y) / 3, in closed form between the steps of u."""
    inputs, values = np.random.default_rng(seed).uniform(-2, 2, 30).repeat(8), [0.0]
    for u in inputs[:-1]:
        values.append(np.tanh(u) + (values[-1] - np.tanh(u)) * np.exp(-1 / 3))
    return run_of(name, time=np.arange(240.0), u=inputs, y=values)


def miss(model, samples, truth, name):
    return (
        np.sqrt(np.mean((predict(model, samples)[name].values - truth[name].values) ** 2)) / truth[name].std()
    )


@pytest.fixture(scope="module")
def lag():
    return train(with_noise(driven(0), "y", 0.05, 0), **LAG)


def test_a_relaxation_oscillator_keeps_in_step():
    truth = oscillation(lambda x, y: [2.5 * (x - x**3 / 3 - y), x / 2.5], [1, 0], 50, 300)
    samples = with_noise(truth, "xy", 0.04, 1)
    model = train(samples, STUCK, **UNKNOWN, training={"boots": 4}).model
    assert max(miss(model, samples, truth, name) for name in "xy") < 0.04  # nearer than the samples are


def test_a_velocity_that_nobody_measures_may_turn_negative():
    truth = oscillation(lambda x, y: [-0.15 * x - y - 0.3 * y**3, x], [0.7, 1.5], 25, 200)
    samples = with_noise(truth, "y", 0.03, 1).drop(columns="x")
    tables = UNKNOWN | {"network": {"inputs": ["x", "y"], "outputs": ["a"]}, "states": {"x": "a", "y": "x"}}
    model = train(
        samples, STUCK, **tables, initial={"x": {"start": 1, "fit": True}}, training={"boots": 4}
    ).model
    assert miss(model, samples, truth, "x") < 0.06


def test_the_frequency_of_forty_periods_is_found_from_a_poor_guess():
    times = np.linspace(0, 40, 500)
    samples = with_noise(run_of(time=times, y=np.cos(2 * np.pi * times)), "y", 0.05, 2)
    tables = {"parameters": {"k": {"start": 3, "min": 0}}, "states": {"v": "-k * y", "y": "v"}}
    result = train(samples, **tables, initial={"v": 0}, training={"starts": 4})
    assert result.model.parameters["k"].value == pytest.approx(4 * np.pi**2, rel=1e-4)


def test_one_long_run_gives_members_whose_bands_hold_on_another(lag):
    truth = driven(1)
    samples = with_noise(truth, "y", 0.05, 1)
    table = predict(lag.model, samples)
    assert lag.model.members >= 5
    assert miss(lag.model, samples, truth, "y") < 0.03
    assert 0.88 < samples["y"].between(table["y_lo"], table["y_hi"]).mean() < 0.995


def test_the_verdict_and_the_report_speak_of_stretches(lag, tmp_path):
    assert lag.summary["holds_out_stretches"]
    assert lag.grades.headline.startswith("On stretches that it did not train on, the model predicts y well.")
    assert 200 < lag.grades.scores["validation"]["y"].samples < 239  # all but the first stretch
    lag.save(tmp_path)
    assert hf.load_result(tmp_path).grades.headline == lag.grades.headline
    assert "each stretch is predicted only by" in (tmp_path / "report.html").read_text()


def test_held_out_samples_do_not_move_a_member():
    samples = with_noise(driven(0), "y", 0.05, 0)
    training = PLAIN | {"boots": 1, "patience": 0}
    first = train(samples, **LAG, training=training)
    held_out = first.model.ensemble.core.assess(
        first.dataset.runs, first.model.ensemble.plugins()
    ).validation[0]
    shifted = samples.assign(y=samples["y"] + 0.1 * samples["time"].isin(held_out.times))
    second = train(shifted, **LAG, training=training)
    assert second.summary["valid_error"] > 2.5 * first.summary["valid_error"]
    assert second.summary["train_error"] == pytest.approx(first.summary["train_error"], rel=0.05)


def test_whole_runs_are_held_out_where_there_are_enough_or_ratio_says_so():
    def plan(runs, **training):
        overview = check(joined(driven(k, f"R{k}") for k in range(runs)), **LAG, training=training).overview
        return overview["holds_out_runs"], overview["holds_out_stretches"]

    assert plan(1) == plan(3) == plan(1, ratio=0.7) == (True, True)
    assert plan(4) == plan(3, ratio=0.6) == (True, False)
    assert plan(1, ratio=1) == (False, False)


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(seed=st.integers(0, 1000), rows=st.integers(30, 2000), noise=st.floats(0, 0.5))
def test_neither_noise_nor_outliers_make_a_batch_long(seed, rows, noise):
    times = np.linspace(0, 10, rows)
    samples = with_noise(run_of(time=times, u=1.0, y=times * np.exp(-times / 3)), "y", noise, seed)
    samples.loc[5::11, "y"] *= 4 if rows < 100 else 1
    assert not check(samples, **LAG).overview["holds_out_stretches"]


def test_groups_of_long_runs_keep_their_own_parameters():
    gains = {"A": 1.0, "B": 1.5}
    runs = [driven(k, name).assign(site=name) for k, name in enumerate(gains)]
    samples = with_noise(joined(run.assign(y=run["y"] * gains[run["run"][0]]) for run in runs), "y", 0.02, 1)
    parameters = {"gain": {"start": 2, "per": "site"}, "lag": 1}
    states = {"y": "(gain * tanh(u) - y) / lag"}
    model = train(samples, inputs=LAG["inputs"], parameters=parameters, states=states).model
    for name, gain in gains.items():
        assert model.for_group(name).parameters["gain"].value == pytest.approx(gain, rel=0.02)


CHAIN = {
    "parameters": {"k": 0.7},
    "network": {"inputs": ["x", "y"], "outputs": ["a"], "hidden_units": 2},
    "states": {"x": "a - k * y", "y": "x"},
    "outputs": {"z": "y + 0.1 * x * y"},
    "events": {"kick": {"x": "x + kick * k"}},
    "initial": {"x": 0.3, "y": {"start": -0.2, "fit": True}},
    "training": {"dt": 0.25},
}


def swinging_runs():
    times = np.linspace(0, 20, 41)
    kicks = np.where(np.arange(41) % 3 == 0, 0.1, np.nan)
    return pd.concat([run_of(f"R{k}", time=times, z=np.sin(times + k), kick=kicks) for k in range(2)])


def test_the_jacobian_of_segments_and_their_gaps_is_exact():
    jacobian = assert_exact(swinging_runs(), CHAIN)
    assert jacobian.shape[1] > 10 + 2 * 10  # the shared unknowns, and those of many segments


def test_eliminating_a_chain_solves_the_dense_system():
    inspection = inspection_of(swinging_runs(), **CHAIN)
    shift = np.random.default_rng(0).uniform(0.1, 2, inspection.linearise()[1].shape[1])
    expected, matrix = dense_solution(inspection, shift)
    step, inverse_diagonal, log_determinant = inspection.solve(shift, True)
    np.testing.assert_allclose(step, expected, atol=1e-9 * np.abs(expected).max())
    np.testing.assert_allclose(inverse_diagonal[:10], np.diag(np.linalg.inv(matrix))[:10], rtol=1e-8)
    assert log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])
