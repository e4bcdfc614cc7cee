"""Every other path, small and large, from Python and from the command line."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from measuring import copies, timed

import hybridfit as hf
from hybridfit import plugins
from hybridfit._examples import write_example


def command(*arguments):
    subprocess.run(
        [sys.executable, "-m", "hybridfit_cli", *map(str, arguments)], check=True, capture_output=True
    )


def test_help(benchmark, figure):
    benchmark.pedantic(command, ["--help"], rounds=5)
    figure(f"{benchmark.stats['median']:.2f} s")


VARIANTS = {
    "default": {},
    "differential": {"training.learning": "differential"},
    "implicit": {"training.integrator": "implicit"},
    "no clustering": {"clustering.enabled": False},
}


@pytest.mark.parametrize("name", ["small", "large"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_training(benchmark, workload, tmp_path, figure, name, variant):
    path, settings = workload(name), VARIANTS[variant]
    benchmark.pedantic(lambda: hf.Study.load(path, settings).train())
    options = [f"--set={key}={str(value).lower()}" for key, value in settings.items()]
    _, seconds = timed(lambda: command("train", path, "--out", tmp_path, *options))
    figure(f"Python {benchmark.stats['median']:.2f} s, command with the report {seconds:.2f} s")


def test_events(benchmark, tmp_path, figure):
    path = write_example("mammalian", tmp_path)
    benchmark.pedantic(lambda: hf.Study.load(path).train(), rounds=2)
    _, seconds = timed(lambda: command("train", path, "--out", tmp_path / "results"))
    figure(f"Python {benchmark.stats['median']:.2f} s, command with the report {seconds:.2f} s")


def test_runs_of_very_different_lengths(benchmark, workload, figure):
    """Three runs in four are cut to an eighth of their length."""
    path = workload("small", runs=64)
    whole = pd.read_csv(path.with_name("train.csv"))
    uneven = whole[(whole["time"] <= 3) | (whole["run"].str[1:].astype(int) % 4 == 0)]
    study = hf.Study.load(path)

    def each_iteration(frame):
        result, seconds = timed(
            lambda: study.train(data=frame, boots=4, iterations=60, patience=0, threads=1)
        )
        return seconds / result.iterations

    share = benchmark.pedantic(each_iteration, [uneven]) / each_iteration(whole)
    figure(f"{len(uneven) / len(whole):.0%} of the rows take {share:.0%} of the time")


@pytest.mark.parametrize("name", ["small", "large"])
@pytest.mark.parametrize("runs", [1, 10_000])
def test_predicting(benchmark, workload, tmp_path, figure, name, runs):
    path = workload(name)
    model = hf.Study.load(path).train().model
    model.save(tmp_path / "model.json")
    frame = copies(pd.read_csv(path.with_name("new.csv")), runs)
    frame.to_csv(tmp_path / "new.csv", index=False)
    benchmark.pedantic(model.predict, [frame], rounds=10 if runs == 1 else 1)
    _, seconds = timed(
        lambda: command(
            "predict", tmp_path / "model.json", tmp_path / "new.csv", "--out", tmp_path / "table.csv"
        )
    )
    figure(f"Python {benchmark.stats['median']:.3g} s, command {seconds:.2f} s")


def test_search(benchmark, workload, figure):
    result = benchmark.pedantic(hf.Study.load(workload("small")).search)
    figure(f"{len(result.search)} networks in {benchmark.stats['median']:.1f} s")


def test_a_plugins_tanh_is_as_fast_as_the_standard_one(benchmark, workload, figure):
    plugin = plugins.Activation("OwnTanh", lambda x: np.tanh(x))
    plugins.register(plugin)
    studies = [
        hf.Study.load(workload("medium"), {"network.activation": name}) for name in ("Tanh", "OwnTanh")
    ]
    rounds = benchmark.pedantic(lambda: [[timed(study.train)[1] for study in studies] for _ in range(4)])
    plugins.unregister(plugin)
    standard, own = np.min(rounds, axis=0)
    figure(f"standard {standard:.3f} s, plugin {own:.3f} s")
    assert own <= 1.1 * standard
