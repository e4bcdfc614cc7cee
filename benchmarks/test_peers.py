"""Side by side with the fastest peers, jax_lm.py and jax_predict.py, on one core. They need jax."""

import json
import os
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from measuring import copies, one_iteration, timed, without_dt

import hybridfit as hf

pytestmark = pytest.mark.usefixtures("one_core")

# Seeds, then the peer's boots, starts and iterations.
CAMPAIGNS = {"small": (6, 5, 4, 100), "medium": (3, 5, 2, 60), "large": (1, 5, 1, 25)}


def peer(shared, study, *options, script="jax_lm.py"):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    command = [sys.executable, "-B", shared / "peers" / script, study.parent, *map(str, options)]
    return json.loads(subprocess.check_output(command, env=environment))


def later_samples(study):
    """The states, the true table, and which of its rows are samples after the start."""
    states = list(tomllib.loads(study.read_text())["states"])
    truth = pd.read_csv(study.with_name("truth.csv"))
    return states, truth, (truth["time"] > 0) & truth[states[0]].notna()


def nrmse(model, study):
    states, truth, rows = later_samples(study)
    misses = (model.predict(study.with_name("new.csv"))[states] - truth[states])[rows]
    return (np.sqrt((misses**2).mean()) / truth[states][rows].std(ddof=0)).mean()


def trust(model, study):
    """The shares of noisy samples inside the bands, of rows inside the domain, and of those at 48 °C."""
    states, truth, rows = later_samples(study)
    new = pd.read_csv(study.with_name("new.csv"))
    table, noise = model.predict(new), 0.03 * pd.read_csv(study.with_name("train.csv"))[states].std()
    noisy = truth[states] + np.random.default_rng(0).normal(size=truth[states].shape) * noise.to_numpy()
    inside = [noisy[name].between(table[f"{name}_lo"], table[f"{name}_hi"])[rows].mean() for name in states]
    return np.mean(inside), table["in_domain"].mean(), model.predict(new.assign(T=48))["in_domain"].mean()


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("small", None),
        ("small", 5),
        ("small", 21),
        ("medium", None),
        ("medium", 5),
        ("medium", 21),
        ("large", None),
    ],
)
def test_iteration(benchmark, shared, workload, figure, name, runs):
    study = workload(name, runs=runs)
    theirs = peer(shared, study)["seconds_per_iteration"]
    benchmark(one_iteration(study))
    same_steps = benchmark.stats["median"]

    # The difference of two trainings on all runs leaves out reading, preparing and assembling.
    def train(starts):
        return hf.Study.load(study).train(boots=1, ratio=1, starts=starts, iterations=40, patience=0)

    train(1)
    (few, short), (many, long) = (
        timed(lambda n=n: train(n)) for n in (1, {"small": 41, "medium": 9, "large": 2}[name])
    )
    trained = (long - short) / (many.iterations - few.iterations)
    figure(
        f"peer {1e3 * theirs:.3g} ms; same steps {1e3 * same_steps:.3g} ms ({theirs / same_steps:.1f}x); "
        f"in training {1e3 * trained:.3g} ms ({theirs / trained:.1f}x)"
    )
    assert same_steps < theirs


@pytest.mark.parametrize("name", CAMPAIGNS)
def test_campaign(benchmark, shared, workload, figure, name):
    seeds, boots, starts, iterations = CAMPAIGNS[name]
    studies = [workload(name, index) for index in range(seeds)]
    options = "--mode", "fit", "--boots", boots, "--starts", starts, "--iterations", iterations
    theirs = pd.DataFrame([peer(shared, study, *options) for study in studies])[["seconds", "nrmse"]].mean()

    def campaigns(paths):
        results = [timed(lambda path=path: hf.Study.load(path).train()) for path in paths]
        errors = [nrmse(result.model, path) for (result, _), path in zip(results, paths, strict=True)]
        return (
            [result.model for result, _ in results],
            np.mean([seconds for _, seconds in results]),
            np.mean(errors),
        )

    models, seconds, error = benchmark.pedantic(campaigns, [studies])
    _, free_seconds, free_error = campaigns([without_dt(study) for study in studies])
    bands, domain, hot = np.mean([trust(*pair) for pair in zip(models, studies, strict=True)], axis=0)
    figure(
        f"peer {theirs['seconds']:.3g} s, NRMSE {theirs['nrmse']:.4f}; ours {seconds:.3g} s "
        f"({seconds / theirs['seconds']:.3f} of it), NRMSE {error:.4f} ({error / theirs['nrmse']:.2f}); "
        f"without dt {free_seconds:.3g} s, {free_error:.4f}; "
        f"in the bands {bands:.1%}, in the domain {domain:.1%}, at 48 °C {hot:.1%}"
    )
    assert seconds <= 0.1 * theirs["seconds"]
    assert error <= 0.9 * theirs["nrmse"]


@pytest.mark.parametrize(("runs", "least_speed"), [(1, 0.7), (4000, 8)])
def test_prediction(benchmark, shared, workload, figure, runs, least_speed):
    """Ours is DataFrame to DataFrame, with bands and error control. The peer's is arrays, on fixed steps."""
    study = workload("small")
    model = hf.Study.load(study).train().model
    frame = copies(pd.read_csv(study.with_name("new.csv")), runs)
    options = "--members", model.members, "--runs", runs
    theirs = peer(shared, study, *options, script="jax_predict.py")["seconds"]
    rounds = 30 if runs == 1 else 3  # the peer, too, reports the best of so many
    benchmark.pedantic(model.predict, [frame], rounds=rounds)
    ours = benchmark.stats["min"]
    read = model.ensemble.read(frame, None).runs
    core = min(timed(lambda: model.ensemble.predict(read))[1] for _ in range(rounds))
    figure(
        f"peer {1e3 * theirs:.4g} ms; ours {1e3 * ours:.4g} ms ({theirs / ours:.2f}x); "
        f"without reading and the table {1e3 * core:.4g} ms ({theirs / core:.2f}x)"
    )
    assert theirs / ours >= least_speed
