"""Forecasts and live samples, against a Kalman filter and the truth of simulated runs."""

import copy
import io
import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm
from scipy.stats import truncnorm

import hybridfit as hf

pytestmark = pytest.mark.filterwarnings("ignore:.*leaves? the domain")

TIMES, SIGMA, SPREAD = np.arange(13.0), 0.05, 0.1
FEED = np.where(TIMES < 8, 1.0, 0.3)
TANKS = {
    "inputs": {"u": "Const"},
    "constants": {"drain": 0.2},
    "parameters": {"b": 1.5},
    "states": {"x": "b * u - 0.5 * x", "y": "0.5 * x - drain * y"},
    "initial": {"x": 0},
    "outputs": {"y": {"sigma": SIGMA}},
}
"""Linear in (x, y, b). Nobody samples x."""


def step(feed, drain=0.2):
    return expm(np.array([[-0.5, 0, feed], [0.5, -drain, 0], [0, 0, 0]]))


def tank_run(rng, b, name="N", sampled=7):
    truth = [np.array([0, rng.uniform(1, 3), b])]
    for feed in FEED[:-1]:
        truth.append(step(feed) @ truth[-1])
    samples = np.array(truth)[:, 1] + SIGMA * rng.standard_normal(len(TIMES))
    samples[sampled:] = np.nan
    return pd.DataFrame({"run": name, "time": TIMES, "u": FEED, "y": samples}), np.array(truth)


def train(runs, tables, **training):
    with warnings.catch_warnings(action="ignore"):
        return (
            hf.Study({"files": runs, "run": "run", "time": "time"}, **tables)
            .train(threads=1, **training)
            .model
        )


@pytest.fixture(scope="module")
def tank_runs():
    rng = np.random.default_rng(1)
    return pd.concat(tank_run(rng, 2 * (1 + SPREAD * rng.normal()), f"R{k}", 13)[0] for k in range(12))


@pytest.fixture(scope="module")
def model(tank_runs, tmp_path_factory):
    """Trained, and then told the truth: b = 2 ± 10 %, and first samples that say all about the start."""
    stored = json.loads(train(tank_runs, TANKS, starts=1).to_json())
    (member,) = stored["members"]
    member["parameters"] = [2.0]
    variation = member["variation"]
    variation |= {"parameters": [SPREAD], "covariance": [0.0] * 9, "runs": 10**9}
    variation["noise"][0]["factor"] = 1.0
    variation["initial"][1] |= {"estimated": True, "logarithmic": False, "typical": 2.0, "spread": 100.0}
    stored["bands"][0]["factor"] = 1.96
    path = tmp_path_factory.mktemp("tanks") / "model.json"
    path.write_text(json.dumps(stored))
    return hf.load(path)


def kalman(run):
    """The means and covariances of (x, y, b) on each row: filtered, and smoothed."""
    mean, covariance = np.array([0, run["y"][0], 2]), np.diag([0, SIGMA**2, (2 * SPREAD) ** 2])
    filtered = [(mean, covariance)]
    for feed, sample in zip(FEED, run["y"][1:], strict=False):
        mean, covariance = step(feed) @ mean, step(feed) @ covariance @ step(feed).T
        if not np.isnan(sample):
            gain = covariance[:, 1] / (covariance[1, 1] + SIGMA**2)
            mean, covariance = mean + gain * (sample - mean[1]), covariance - np.outer(gain, covariance[1])
        filtered.append((mean, covariance))
    smoothed = [filtered[-1]]
    for feed in FEED[-2::-1]:  # with no process noise, its gain is the inverse of the step
        back, (mean, covariance) = np.linalg.inv(step(feed)), smoothed[0]
        smoothed.insert(0, (back @ mean, back @ covariance @ back.T))
    return filtered, smoothed


def half_width(covariance):
    return 1.96 * np.sqrt(covariance[1, 1] + SIGMA**2)


def replay(model, run):
    """The simulator on each row."""
    reactor = model.simulator(0, {"y": run["y"][0]}, {"u": 1})
    yield reactor
    for row in run[1:].itertuples():
        reactor.advance_to(row.time)
        reactor.set_inputs({"u": row.u})
        reactor.observe({"y": row.y})
        yield reactor


@pytest.mark.parametrize("seed", range(3))
def test_forecast_and_observe_agree_with_a_kalman_filter(model, seed):
    run, _ = tank_run(np.random.default_rng(seed), 2.25)
    run.loc[3, "y"] = np.nan
    filtered, smoothed = kalman(run)

    table = model.forecast(run)
    assert table[["x", "y"]].to_numpy() == pytest.approx(np.array([m[:2] for m, _ in smoothed]), abs=1e-4)
    assert list(table["y_hi"] - table["y"]) == pytest.approx([half_width(c) for _, c in smoothed], rel=1e-3)
    for reactor, (mean, covariance) in zip(replay(model, run), filtered, strict=True):
        assert [*reactor.states.values(), reactor.parameters["b"]] == pytest.approx(mean, abs=1e-4)
        assert list(reactor.state_errors.values()) == pytest.approx(np.diag(covariance)[:2] ** 0.5, rel=1e-3)
        assert reactor.bands["y"] == pytest.approx(
            mean[1] + np.array([-1, 1]) * half_width(covariance), abs=1e-3
        )


def test_with_no_later_sample_a_forecast_is_the_prediction(model):
    rng = np.random.default_rng(0)
    runs = pd.concat([tank_run(rng, 2.2, "running")[0], tank_run(rng, 2.2, "fresh", 1)[0]])
    before = model.to_json()
    forecast, predicted = model.forecast(runs), model.predict(runs)
    pd.testing.assert_frame_equal(forecast[13:], predicted[13:])
    assert ((forecast["y_hi"] - forecast["y_lo"]) < (predicted["y_hi"] - predicted["y_lo"]))[:13].all()
    assert model.to_json() == before


@pytest.mark.parametrize("row", [1, 4, 6])
def test_an_outlier_counts_as_no_sample(model, row):
    run, _ = tank_run(np.random.default_rng(0), 2.2)
    with pytest.warns(hf.HybridFitWarning, match=f"leaves out 1 outlier: 'y' at time {row}") as caught:
        spoilt = model.forecast(run.assign(y=run["y"].mask(run.index == row, 10 * run["y"])))
    assert len(caught) == 1
    pd.testing.assert_frame_equal(
        spoilt, model.forecast(run.assign(y=run["y"].mask(run.index == row))), atol=1e-4
    )


@pytest.mark.parametrize(("sign", "side"), [("<", "below"), (">", "above")])
@pytest.mark.parametrize("deviations", [-1.5, 0, 3])
def test_a_bound_gives_the_mean_of_a_truncated_normal(model, sign, side, deviations):
    run, _ = tank_run(np.random.default_rng(0), 2, sampled=1)
    mean, covariance = kalman(run)[0][4]
    scale = np.sqrt(covariance[1, 1] + SIGMA**2)
    limits = (-np.inf, deviations) if sign == "<" else (deviations, np.inf)
    expected = mean + covariance[:, 1] / scale * truncnorm.mean(*limits)
    limit = mean[1] + deviations * scale

    reactor = model.simulator(0, {"y": run["y"][0]}, {"u": 1})
    reactor.advance_to(4)
    assert reactor.observe(**{side: {"y": limit}}) == []
    assert list(reactor.states.values()) == pytest.approx(expected[:2], abs=1e-4)
    run["y"] = run["y"].astype(object).mask(run.index == 4, f"{sign}{limit}")
    assert list(model.forecast(run).loc[4, ["x", "y"]]) == pytest.approx(expected[:2], abs=1e-4)


@pytest.mark.parametrize("b", [0.6, 2.9, 6])
def test_a_run_like_none_in_training_is_named_and_followed(model, b):
    run, truth = tank_run(np.random.default_rng(0), b, sampled=9)
    with pytest.warns(hf.HybridFitWarning, match="Run 'N' behaves like none in training") as caught:
        table = model.forecast(run)
    assert len(caught) == 1
    assert list(table["y"][8:]) == pytest.approx(truth[8:, 1], rel=0.05)
    with pytest.warns(hf.HybridFitWarning, match="like none in training"):
        *_, reactor = replay(model, run)
    assert reactor.unusual
    assert reactor.parameters["b"] == pytest.approx(b, rel=0.15)


def test_a_dense_signal_raises_no_false_alarm_and_shows_a_late_fault(model):
    rng, times = np.random.default_rng(0), np.linspace(0, 12, 3001)
    truth = np.array([0, 2, 2.1]) @ expm(
        np.array([[-0.5, 0.5, 0], [0, -0.2, 0], [1, 0, 0]]) * times[:, None, None]
    )
    run = pd.DataFrame(
        {"run": "N", "time": times, "u": 1.0, "y": truth[:, 1] + SIGMA * rng.normal(size=3001)}
    )
    assert list(model.forecast(run)["x"]) == pytest.approx(truth[:, 0], abs=0.01)
    run["y"] -= 0.5 * np.maximum(times - 9, 0)
    with pytest.warns(hf.HybridFitWarning, match=r"by time 9\.\d+, 'y' keeps lying below"):
        assert model.forecast(run)["y"].iloc[-1] == pytest.approx(truth[-1, 1] - 1.5, abs=0.15)


def test_a_model_of_plain_least_squares_forecasts_too(tank_runs):
    plain = train(tank_runs, TANKS, starts=1, noise="plain")
    run, truth = tank_run(np.random.default_rng(0), 2.4, sampled=9)
    misses = [
        np.abs(table["y"] - truth[:, 1])[9:].max() for table in (plain.forecast(run), plain.predict(run))
    ]
    assert misses[0] < 0.5 * misses[1]


def culture(rng, name):
    """Logistic growth with a rate of its own, and an online signal of the growth."""
    times, warmth, first = np.linspace(0, 10, 21), rng.uniform(30, 37), rng.uniform(0.4, 0.8)
    rate, factor = 0.3 + 0.02 * (warmth - 30), np.exp(0.1 * rng.normal())
    cells = rate / 0.02 / (1 + (rate / 0.02 / first - 1) * np.exp(-factor * rate * times))
    noisy = np.array([cells, factor * (rate - 0.02 * cells) * cells]) * (1 + 0.03 * rng.normal(size=(2, 21)))
    return pd.DataFrame(
        {"run": name, "time": times, "T": warmth, "X": noisy[0], "CER": noisy[1], "truth": cells}
    )


@pytest.fixture(scope="module")
def cultures():
    rng = np.random.default_rng(0)
    runs = pd.concat([culture(rng, f"R{k}") for k in range(52)], ignore_index=True)
    tables = {
        "inputs": {"T": "Const"},
        "network": {"inputs": ["X", "T"], "outputs": ["mu"], "hidden_units": 3},
        "states": {"X": "mu * X"},
        "outputs": {"CER": "mu * X"},
    }
    return train(runs[: 12 * 21], tables, boots=4, iterations=40), runs[12 * 21 :].reset_index(drop=True)


@pytest.mark.parametrize("last_offline", [5, 0], ids=["all samples", "the online signal alone"])
def test_half_a_run_tells_the_rest(cultures, last_offline):
    model, new = cultures
    later = new["time"] > 5
    running = new.assign(X=new["X"].mask(new["time"] > last_offline), CER=new["CER"].mask(later))
    forecast, predicted = model.forecast(running), model.predict(running)
    errors = [np.std(np.log(table["X"] / new["truth"])[later]) for table in (forecast, predicted)]
    assert errors[0] < 0.4 * errors[1]
    assert 0.9 <= new["X"].between(forecast["X_lo"], forecast["X_hi"])[later].mean() < 0.999
    pd.testing.assert_frame_equal(model.forecast(running, threads=1), forecast)


def test_a_simulator_has_the_bands_of_predict_and_then_those_of_forecast(cultures):
    model, new = cultures
    run = new[:21].assign(
        CER=new["CER"].where(new["time"].between(0.5, 5)), X=new["X"].where(new["time"] <= 5)
    )
    for table, samples in ((model.predict(run), []), (model.forecast(run), ["X", "CER"])):
        reactor = model.simulator(0, run.loc[0, ["X"]], run.loc[0, ["T"]])
        for row in range(1, 21):
            reactor.advance_to(run["time"][row])
            reactor.observe(run.loc[row, samples])
        for name, (low, high) in reactor.bands.items():
            assert [low, high] == pytest.approx(list(table.loc[20, [f"{name}_lo", f"{name}_hi"]]), rel=0.02)
    assert reactor.rate_factors["mu"] != 1


def test_a_copy_keeps_what_was_observed(cultures):
    model, _ = cultures
    reactor = model.simulator(0, {"X": 0.5}, {"T": 33})
    reactor.advance_to(2)
    reactor.observe({"X": 1.05})
    reactor.advance_to(3)
    ends = []
    for each in (copy.copy(reactor), pickle.loads(pickle.dumps(reactor)), reactor):
        each.advance_to(4)
        assert each.observe({"X": 2.2, "CER": 7}) == ["CER"]
        each.advance_to(6)
        ends.append((each.states, each.bands, each.rate_factors))
    assert ends[0] == ends[1] == ends[2]


def test_bad_samples_are_refused_and_change_nothing(model):
    reactor = model.simulator(0, {"y": 2}, {"u": 1})
    reactor.advance_to(2)
    before = reactor.states, reactor.bands
    for given, message in [({"x": 1}, "no output 'x'"), ({"y": np.inf}, "finite"), ({"y": "<2"}, "finite")]:
        with pytest.raises(hf.DataError, match=message):
            reactor.observe(given)
    with pytest.raises(hf.DataError, match="given twice"):
        reactor.observe({"y": 1}, below={"y": 2})
    reactor.observe({"y": None})
    assert (reactor.states, reactor.bands) == before
    reactor.drop_uncertainty()
    assert reactor.states == before[0]
    with pytest.raises(hf.HybridFitError, match="dropped its uncertainty"):
        reactor.observe({"y": 2})


def test_constants_and_parameters_can_be_set_on_the_way(model):
    reactor = model.simulator(0, {"y": 2}, {"u": 1})
    reactor.advance_to(1)
    reactor.observe({"y": reactor.states["y"] + 0.05})
    expected = step(1, drain=0.4) @ [*reactor.states.values(), 3]
    reactor.set_values({"b": 3, "drain": 0.4})
    reactor = pickle.loads(pickle.dumps(reactor))
    reactor.advance_to(2)
    assert [*reactor.states.values(), reactor.parameters["b"]] == pytest.approx(expected, rel=1e-4)
    assert (model.parameters["b"].value, model.with_values({"b": 3}).parameters["b"].value) == (2, 3)
    with pytest.raises(hf.DataError, match="Did you mean 'drain'"):
        reactor.set_values({"drains": 1})


def test_the_command_writes_the_forecast(model, command, tmp_path):
    run, _ = tank_run(np.random.default_rng(0), 2.2)
    run.to_csv(tmp_path / "running.csv", index=False)
    model.save(tmp_path / "model.json")
    written = pd.read_csv(io.StringIO(command("forecast", "model.json", "running.csv").stdout))
    pd.testing.assert_frame_equal(written, model.forecast(run), check_dtype=False)
    assert (
        "overwrite"
        in command("forecast", "model.json", "running.csv", "--out", "running.csv", status=2).output
    )


def test_a_networks_rates_adapt_even_where_training_found_the_runs_alike(cultures, tmp_path):
    stored = json.loads(cultures[0].to_json())
    for member in stored["members"]:
        member["variation"]["rates"] = [0.0]
    (tmp_path / "alike.json").write_text(json.dumps(stored))
    model = hf.load(tmp_path / "alike.json")
    factors = []
    for speed in (0.98, 1.02):
        reactor = model.simulator(0, {"X": 0.5}, {"T": 33})
        for time in range(1, 11):
            reactor.advance_to(time)
            reactor.observe({"X": 18 / (1 + (18 / 0.5 - 1) * np.exp(-speed * 0.36 * time))})
        factors.append(reactor.rate_factors["mu"])
    assert 0.005 < factors[1] - factors[0] < 0.04
