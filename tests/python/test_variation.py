"""The noise, the outliers, the runs' own values and the skill, as a user gets them."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import hybridfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")

DECAY = {"parameters": {"k": {"start": 0.5, "min": 0}}, "states": {"y": "-k * y"}}
STARTS, RATES = np.array([8, 20, 12, 16, 10, 14.0]), 0.2 * np.array([0.8, 1.2, 1, 0.9, 1.1, 1])
TIMES = np.arange(20.0) / 2


@pytest.fixture(scope="module")
def runs():
    """Decay with 3 % noise. Run 13 has a slip of the decimal mark at time 4."""
    truth = STARTS[:, None] * np.exp(-RATES[:, None] * TIMES)
    samples = truth * (1 + 0.03 * np.random.default_rng(0).standard_normal(truth.shape))
    samples[2, 8] *= 10
    names = np.arange(11, 17).repeat(len(TIMES))
    return pd.DataFrame({"run": names, "time": np.tile(TIMES, len(STARTS)), "y": samples.ravel()})


def train(frame, data=None, **training):
    return hf.Study({"files": frame, "run": "run", "time": "time"} | (data or {}), **DECAY).train(**training)


@pytest.fixture(scope="module")
def result(runs):
    return train(runs, {"test_runs": [11, 14]})


def test_the_tables_hold_the_truth(result, runs):
    assert result.noise.loc["y", "relative"] == pytest.approx(0.03, rel=0.35)
    assert result.noise.loc["y", "constant"] < 0.1
    assert result.outliers.to_dict("records") == [
        {"run": 13, "time": 4, "output": "y", "value": runs["y"].max()}
        | {"expected": pytest.approx(12 * np.exp(-0.8), rel=0.05)}
    ]
    estimates = result.run_estimates
    assert list(estimates) == ["run", "y", "k"]
    assert list(estimates["run"]) == list(range(11, 17))
    assert list(estimates["y"]) == pytest.approx(STARTS, rel=0.05)
    assert list(estimates["k"]) == pytest.approx(RATES, rel=0.05)


def test_the_tables_are_saved_and_pickled(result, tmp_path):
    result.save(tmp_path)
    for name in ("noise", "outliers", "run_estimates"):
        table = getattr(result, name)
        for other in (hf.load_result(tmp_path), pickle.loads(pickle.dumps(result))):
            pd.testing.assert_frame_equal(getattr(other, name), table)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{name}.csv"), table.reset_index(drop=True))
    summary, k = json.loads((tmp_path / "summary.json").read_text()), result.model.parameters["k"]
    assert summary["noise"]["y"] == result.noise.loc["y", ["constant", "relative"]].to_dict()
    assert (summary["intervals"]["k"], summary["statuses"]["k"]) == ([k.low, k.high], "determined")
    assert list(summary["test"]["y"]) == ["rmse", "r2", "samples"]


def test_an_outlier_is_found_in_the_prediction_table_by_its_stamp(runs):
    days = pd.to_timedelta(runs["run"], "D") + pd.to_timedelta(runs["time"], "h")
    stamped = runs.assign(run="B" + runs["run"].astype(str), time=pd.Timestamp("2024-03-01") + days)
    result = train(stamped, {"time_unit": "h"})
    both = result.outliers.merge(result.model.predict(stamped), on=["run", "time"])
    assert both[["run", "time"]].to_numpy().tolist() == [["B13", pd.Timestamp("2024-03-14 04:00")]]


def test_an_estimate_is_a_pair_with_an_interval(result):
    estimate = result.model.parameters["k"]
    value, standard_error = estimate
    assert estimate.low < min(0.2, value - standard_error) < max(0.2, value + standard_error) < estimate.high
    for other in (pickle.loads(pickle.dumps(estimate)), copy.deepcopy(estimate)):
        assert repr(other) == repr(estimate)
    assert "status='determined'" in repr(estimate)


def test_plain_least_squares_has_constant_noise_and_nothing_else(runs):
    result = train(runs, noise="plain")
    misses = (runs["y"] - result.model.predict(runs)["y"])[runs["time"] > 0]
    assert result.summary["noise"] == {
        "y": {"constant": pytest.approx(np.sqrt(np.mean(misses**2)), rel=1e-3), "relative": 0}
    }
    assert result.outliers.shape == (0, 5)
    assert result.run_estimates.shape == (0, 3)
    assert result.summary["skill"] == {"y": None}


def test_skill_compares_with_the_mean_curve_without_outliers(result, runs):
    clean = runs[runs["y"] < runs["y"].max()].pivot(index="time", columns="run", values="y")
    curve = clean.drop(columns=[11, 14]).interpolate().mean(axis=1)
    tested = runs[runs["run"].isin([11, 14])].reset_index(drop=True)
    later = tested["time"] > 0
    of_model = (tested["y"] - result.model.predict(tested)["y"])[later]
    of_curve = (tested["y"] - tested["time"].map(curve))[later]
    skill = 1 - np.sum(of_model**2) / np.sum(of_curve**2)
    assert result.summary["skill"]["y"] == pytest.approx(skill, abs=1e-3)


def test_skill_counts_validation_and_test_runs_together(growth_result, growth_runs):
    samples = growth_runs.pivot(index="time", columns="run", values="X").iloc[1:]
    held_out = {"R8"}.union(*(boot["valid"] for boot in growth_result.summary["boots"]))
    of_curve = sum(
        ((samples[run] - samples.drop(columns=[run, "R8"]).mean(axis=1)) ** 2).sum() for run in held_out
    )
    scores = growth_result.record.scores
    of_model = sum(each["X"].samples * each["X"].rmse ** 2 for each in (scores.validation, scores.test))
    assert 1 - growth_result.summary["skill"]["X"] == pytest.approx(of_model / of_curve, rel=1e-3)
