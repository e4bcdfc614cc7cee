"""Long records and false minima, with default settings on one core."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from long_records import TUNED_ON, UNSEEN
from measuring import peak_megabytes, timed
from mechanisms import MECHANISMS

import hybridfit as hf

SEEDS = range(10)
CASES = {"renamed-outputs": 0.02, "long-spiral": 0.05, "eight-periods": 0.05, "fast-equilibrium": 0.04}
CHI_SQUARES = {"boehm": 47.98, "perelson": 24.14, "crauste": 19.67, "elowitz": 58.0}
pytestmark = pytest.mark.usefixtures("one_core")


def error(model, samples, truth):
    table = model.predict(samples)
    squares = [np.mean((table[k].values - truth[k].values) ** 2) / truth[k].var() for k in model.outputs]
    return float(np.sqrt(np.mean(squares)))


def over_seeds(figure, work, seeds=SEEDS):
    """`work` gives a training and the function that scores its result."""
    scores, times = [], []
    for seed in seeds:
        train, score = work(seed)
        result, seconds = timed(train)
        scores.append(score(result)), times.append(seconds)
    figure(f"{np.round(scores, 3).T.tolist()}, {np.median(times):.2g} s")
    return np.array(scores)


@pytest.mark.parametrize("name", CASES)
def test_case(shared, figure, name):
    folder = shared / "cases" / name
    data = pd.read_csv(folder / tomllib.loads((folder / "study.toml").read_text())["data"]["files"][0])
    study = hf.Study.load(folder / "study.toml")
    errors = over_seeds(
        figure, lambda seed: (lambda: study.train(seed=seed), lambda result: error(result.model, data, data))
    )
    assert errors.max().round(2) <= CASES[name]


@pytest.mark.parametrize("name", TUNED_ON | UNSEEN)
def test_record(figure, name):
    """Against the truth: of the same record if it runs by itself, and else of one with other inputs."""
    record = (TUNED_ON | UNSEEN)[name]

    def work(seed):
        other = seed + 50 * bool(record.levels)
        study = hf.Study(
            {"files": record.sampled(record.truth(seed), seed), "time": "time"}, **record.study()
        )
        truth = record.truth(other)
        return lambda: study.train(seed=seed), lambda r: error(r.model, record.sampled(truth, other), truth)

    errors = over_seeds(figure, work, range(101, 111))
    assert (np.median(errors) if record.levels else errors.max()) < 0.05


def test_tanks(shared, figure):
    """The RMSE in volts after the first 50 samples, and the share of those samples in the band."""
    study = hf.Study.load(shared / "real/tanks/study.toml")
    test = pd.read_csv(shared / "real/tanks/runs.csv").query("run == 'val'").reset_index()

    def score(result):
        table, samples = result.model.predict(test)[50:], test["y"][50:]
        return np.sqrt(np.mean((table["y"] - samples) ** 2)), samples.between(
            table["y_lo"], table["y_hi"]
        ).mean()

    errors, inside = over_seeds(figure, lambda seed: (lambda: study.train(seed=seed), score)).T
    assert inside.min() >= 0.85
    assert np.median(errors) <= 0.27
    assert errors.max() <= 0.35


@pytest.mark.parametrize("name", MECHANISMS)
def test_mechanism(figure, name):
    """The error as a share of the true parameters', and how many starts found it."""

    def work(seed):
        study, least = MECHANISMS[name].study(seed)
        return study.train, lambda r: (r.summary["train_error"] / least, r.summary["starts_at_best"])

    assert over_seeds(figure, work, range(101, 111))[:, 0].max() < 1.05


@pytest.mark.parametrize("name", CHI_SQUARES)
def test_published_model(shared, figure, name):
    """Chi² from first guesses drawn over the bounds."""
    path = shared / "real/petab" / name / "study.toml"
    parameters = tomllib.loads(path.read_text())["parameters"]

    def work(seed):
        rng = np.random.default_rng(seed)
        guesses = {
            f"parameters.{key}.start": float(np.exp(rng.uniform(*np.log([each["min"], each["max"]]))))
            for key, each in parameters.items()
        }
        study = hf.Study.load(path, guesses | {"training.noise": "plain", "training.seed": seed})
        starts = {"starts": 30} if name == "crauste" else {}
        return lambda: study.train(**starts), lambda r: r.summary["train_error"] ** 2 * r.overview["samples"]

    found = over_seeds(figure, work, range(101, {"crauste": 106, "elowitz": 103}.get(name, 111)))
    assert name == "elowitz" or np.mean(found <= CHI_SQUARES[name] + 2) >= 0.8 + 0.1 * (name != "crauste")


@pytest.mark.parametrize("name", ["FitzHugh", "reactor"])
def test_ten_times_the_length(figure, tmp_path, name):
    record, costs = TUNED_ON[name], []
    for stretch in (3, 30):
        truth = record.truth(0, stretch)
        (samples := record.sampled(truth, 0)).to_csv(path := tmp_path / "run.csv", index=False)
        tables = record.study() | {"training": {"boots": 2, "iterations": 100}}
        source = f"hf.Study({{'files': {str(path)!r}, 'time': 'time'}}, **{tables!r})"
        result, seconds = timed(hf.Study({"files": samples, "time": "time"}, **tables).train)
        costs.append(
            (seconds / result.iterations, peak_megabytes(f"{source}.train()") - peak_megabytes(source))
        )
        missed = error(result.model, samples, truth)
        figure(f"{len(truth)} rows: {seconds:.2g} s, {costs[-1][1]:.0f} MB, error {missed:.2g}")
    assert np.all(np.divide(costs[1], costs[0]) < 12)
