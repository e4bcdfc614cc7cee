"""Learned noise on data with a laboratory's faults, against the truth that made the data."""

import numpy as np
import pytest
from simulated import (
    AT_BOUND,
    DECAY,
    FED_BATCH,
    OUTLIERS,
    PLAIN,
    POOR_FIT,
    STUCK,
    UNDETERMINED,
    fed_batch,
    fed_batch_error,
    fed_batch_samples,
    joined,
    measured,
    predict,
    run_of,
    solved,
    train,
    train_fed_batch,
)

TIMES = np.linspace(0, 10, 11)


def decays(count, rate=0.3, spread=0.0, seed=0, times=TIMES):
    """The true curves of runs whose rates differ by `spread`, and those rates."""
    rng = np.random.default_rng([seed, 1])
    rates, starts = rate * np.exp(spread * rng.normal(size=count)), rng.uniform(5, 10, count)
    runs = (run_of(f"R{n}", time=times, y=starts[n] * np.exp(-rates[n] * times)) for n in range(count))
    return joined(runs), rates


@pytest.mark.parametrize(("constant", "relative"), [(0.05, 0), (0, 0.05), (0.03, 0.04)])
def test_both_parts_of_the_noise_are_found(constant, relative):
    frame = measured(decays(60, rate=0.4)[0], "y", relative, constant)
    found = train(frame, OUTLIERS, **DECAY).noise.iloc[0]
    for size in (0.3, 5):
        learned = np.hypot(found["constant"], found["relative"] * size)
        assert learned == pytest.approx(np.hypot(constant, relative * size), rel=0.2)


def test_a_count_over_eight_decades_is_fitted_to_its_end():
    """A tail of survivors, a millionth of the first count, is all that shows the second rate."""
    times = np.linspace(0, 30, 31)
    truth = joined(
        run_of(f"R{n}", time=times, y=1e8 * np.exp(-2 * times) + 100 * np.exp(-0.15 * times))
        for n in range(3)
    )
    tables = {
        "parameters": {"a": {"start": 1, "min": 0}, "b": {"start": 0.5, "min": 0}},
        "states": {"A": "-a * A", "B": "-b * B"},
        "initial": {"A": 1e8, "B": 100},
        "outputs": {"y": "A + B"},
    }
    found = train(measured(truth, "y", 0.05), OUTLIERS, **tables).summary["parameters"]
    assert found == pytest.approx({"a": 2, "b": 0.15}, rel=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_a_gross_error_is_named_and_changes_nothing(seed):
    truth = decays(3, seed=seed)[0]
    frame = measured(truth, "y", 0.02, seed=seed)
    row = np.random.default_rng(seed).choice(frame.index[frame["time"] > 0])
    frame.loc[row, "y"] *= 10 if seed % 2 else 0.1
    result = train(frame, OUTLIERS, **DECAY)
    (found,) = result.outliers.itertuples()
    assert (found.run, found.time, found.output, found.value) == (
        *frame.loc[row, ["run", "time"]],
        "y",
        frame["y"][row],
    )
    assert found.expected == pytest.approx(truth["y"][row], rel=0.05)
    assert result.model.parameters["k"].value == pytest.approx(0.3, rel=0.02)
    assert f"in run '{found.run}'" in "".join(result.warnings)


def test_a_sample_below_a_limit_is_a_bound():
    frame = measured(decays(4, rate=0.5)[0], "y", 0.02)
    frame["y"] = [f"{value}" if value > 0.8 else "<0.8" for value in frame["y"]]
    assert train(frame, **DECAY).model.parameters["k"].value == pytest.approx(0.5, rel=0.02)


def test_a_wrong_first_sample_does_not_bend_the_parameters():
    times = np.linspace(0, 12, 25)
    biomass, sugar = solved(lambda t, y: 0.5 * y[1] / (2 + y[1]) * y[0] * np.array([1, -2]), [0.1, 10], times)
    frame = measured(run_of(time=times, X=biomass, S=sugar), "XS", 0, 0.03)
    frame.loc[0, "X"] = 0.06
    tables = {
        "parameters": {"mu": {"start": 0.3, "min": 0}, "K": {"start": 1, "min": 0}},
        "terms": {"growth": "mu * S / (K + S) * X"},
        "states": {"X": "growth", "S": "-2 * growth"},
    }
    result = train(frame, **tables)
    found = result.model.parameters["K"]
    assert found.low < 2 < found.high < 3
    assert result.run_estimates["X"].item() == pytest.approx(0.1, rel=0.15)
    assert np.abs(predict(result.model, frame)["S"] - sugar).max() < 0.1
    exact = train(frame, OUTLIERS, initial={"X": {"fit": False}}, **tables)
    assert exact.run_estimates["X"].item() == 0.06

    # One run says nothing of how another begins.
    assert predict(result.model, run_of(time=[0, 1], X=0.07, S=10.0))["X"][0] == 0.07


def test_the_rate_of_each_run_is_estimated():
    truth, rates = decays(12, spread=0.1)
    result = train(measured(truth, "y", 0.02), **DECAY)
    estimates = result.run_estimates.set_index("run").loc[truth["run"].unique(), "k"]
    np.testing.assert_allclose(estimates, rates, rtol=0.03)


def test_intervals_hold_the_typical_rate_when_runs_differ():
    held, widths = [], []
    for seed in range(200):
        frame = measured(decays(8, spread=0.07, seed=seed)[0], "y", 0.03, seed=seed)
        found = train(frame, OUTLIERS, training={"starts": 1}, **DECAY).model.parameters["k"]
        held.append(found.low < 0.3 < found.high)
        widths.append(found.high - found.low)
    assert 0.9 <= np.mean(held) <= 0.98
    # Student's interval for the mean of eight rates that are known exactly.
    assert np.mean(widths) == pytest.approx(2 * 2.365 * 0.3 * 0.07 / np.sqrt(8), rel=0.15)


def test_bands_follow_the_error_along_a_run_and_stay_above_0():
    shares = []
    for seed in range(20):
        old, new = (
            measured(decays(20, spread=0.07, seed=s)[0], "y", 0.03, seed=s) for s in (seed, seed + 50)
        )
        table = predict(train(old, OUTLIERS, training={"starts": 1}, **DECAY).model, new)
        inside = new["y"].between(table["y_lo"], table["y_hi"])
        shares.append(inside.groupby(new["time"]).mean().iloc[1:])
        assert (table["y_lo"] > 0).all()
    assert np.mean(shares, axis=0) == pytest.approx(0.95, abs=0.035)


def test_a_parameter_has_a_status(decay_runs):
    def status(may_warn=None, rate="-k * y", **parameters):
        frame = measured(decay_runs, "y", 0.01)
        return train(frame, may_warn, parameters=parameters, states={"y": rate}).model.parameters["k"].status

    assert status(k=1) == "determined"
    assert status(f"{AT_BOUND}|{POOR_FIT}|{OUTLIERS}", k={"start": 0.1, "max": 0.2}) == "at bound"
    assert status(UNDETERMINED, "-k * b * y", k=1, b=1) == "undetermined"


def test_a_yield_that_the_network_absorbs_is_undetermined():
    states = FED_BATCH["states"] | {"S": "-qS * X / Y + D * (100 - S)"}
    tables = FED_BATCH | {"states": states, "parameters": {"Y": {"start": 0.5, "min": 0}}}
    result = train(fed_batch_samples(), UNDETERMINED, **tables)
    assert result.model.parameters["Y"].status == "undetermined"


def test_a_network_is_right_where_least_squares_is_not():
    frame = measured(fed_batch(12, 0), "XSP", 0.04, 0.02, gross=0.02)
    learned = train_fed_batch(frame, may_warn=OUTLIERS)
    plain = train_fed_batch(frame, may_warn=f"{POOR_FIT}|{STUCK}|mean curve", **PLAIN)
    assert fed_batch_error(learned.model) < min(0.08, fed_batch_error(plain.model) / 3)
    assert (learned.outliers["time"] == 0).any()
    assert min(learned.summary["skill"].values()) > 0.5
    assert plain.outliers.empty
    assert learned.noise["relative"].between(0.025, 0.06).all()


def test_an_output_without_a_sigma_is_not_neglected_beside_a_precise_one():
    result = train(fed_batch_samples(), outputs={"X": {"sigma": 0.01}}, **FED_BATCH)
    assert fed_batch_error(result.model) < 0.06


def test_a_single_update_gives_a_model():
    result = train_fed_batch(may_warn=".", boots=2, starts=2, iterations=1, patience=0)
    assert not result.summary["failed_starts"]
