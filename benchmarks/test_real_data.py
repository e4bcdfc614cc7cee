"""Default settings on measured data, on all cores."""

import importlib

import numpy as np
import pytest
from measuring import timed

import hybridfit as hf

TARGETS = {
    "pichia": 0.45,
    "mammalian": 0.09,
    "yeast": 0.22,
    "cellulose": 0.11,
}

TARGETS_OF_EACH_RUN_HELD_OUT = {"protein": 0.43, "astaxanthin": 0.45}


def score(result):
    """The mean, over outputs, of the test RMSE divided by the spread of the other runs' samples."""
    spreads = dict(zip(result.overview["outputs"], result.overview["spreads"], strict=True))
    return np.mean([errors["rmse"] / spreads[name] for name, errors in result.summary["test"].items()])


@pytest.mark.parametrize("name", TARGETS)
def test_score(benchmark, shared, figure, name):
    path = shared / "real" / name / "study.toml"
    runs = benchmark.pedantic(
        lambda: [timed(lambda s=seed: hf.Study.load(path).train(seed=s)) for seed in range(3)]
    )
    scores = [score(result) for result, _ in runs]
    model = runs[0][0].model
    lowest = model.predict(path.with_name("runs.csv"))[runs[0][0].overview["outputs"]].min().min()
    seconds = np.median([each for _, each in runs])
    figure(f"scores {np.round(scores, 3)}, {seconds:.2g} s each, lowest value {lowest:.2g}")
    assert np.median(scores) <= TARGETS[name]
    assert lowest >= 0


@pytest.mark.parametrize("name", TARGETS_OF_EACH_RUN_HELD_OUT)
def test_each_run_held_out(shared, figure, monkeypatch, name):
    monkeypatch.syspath_prepend(shared / "real")
    found = importlib.import_module("held_out").held_out(shared / "real" / name / "study.toml")
    figure(found)
    assert found["score"] <= TARGETS_OF_EACH_RUN_HELD_OUT[name]
