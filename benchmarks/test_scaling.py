"""How time and memory grow with threads, runs, steps, iterations and rows."""

import numpy as np
import pandas as pd
import pytest
from measuring import one_iteration, peak_megabytes, timed

import hybridfit as hf


def least_seconds(work, rounds=3):
    return min(timed(work)[1] for _ in range(rounds))


@pytest.mark.parametrize(
    ("name", "settings"),
    [("small", {"starts": 10}), ("medium", {}), ("large", {}), ("large", {"boots": 1})],
    ids=["small, 100 starts", "medium", "large", "large, one start"],
)
def test_two_threads(benchmark, workload, figure, name, settings):
    study = hf.Study.load(workload(name))
    one, two = benchmark.pedantic(
        lambda: [least_seconds(lambda n=n: study.train(threads=n, **settings), 2) for n in (1, 2)]
    )
    figure(f"{one:.3g} s on one thread, {two:.3g} s on two: {one / two:.2f}x")
    assert two < one


def test_the_manuals_campaign(benchmark, workload, figure):
    study = hf.Study.load(workload("small"))
    result = benchmark.pedantic(
        study.train, kwargs={"boots": 11, "starts": 15, "steps": 10, "iterations": 20, "patience": 0}
    )
    figure(f"{result.iterations} iterations in {benchmark.stats['median']:.2f} s")
    assert result.iterations <= 33_000


@pytest.mark.parametrize(("name", "runs", "dt"), [("small", 16, 0.25), ("medium", 32, 0.125)])
def test_ten_times_the_work(benchmark, workload, figure, name, runs, dt):
    def seconds(runs, dt):
        return least_seconds(one_iteration(workload(name, runs=runs), {"training.dt": dt}), 20)

    base, more_runs, more_steps = benchmark.pedantic(
        lambda: [seconds(runs, dt), seconds(10 * runs, dt), seconds(runs, dt / 10)]
    )
    figure(f"runs {more_runs / base:.1f}x, steps {more_steps / base:.1f}x")
    assert max(more_runs, more_steps) <= 12 * base


def test_memory(benchmark, workload, figure):
    def peak(name, settings):
        return peak_megabytes(f"hf.Study.load({str(workload(name))!r}).train({settings})")

    idle = peak_megabytes("")
    short, long = (peak("small", f"boots=1, steps={steps}, iterations=20, patience=0") for steps in (5, 500))
    one, two = benchmark.pedantic(lambda: [peak("large", f"threads={threads}") for threads in (1, 2)])
    figure(f"imports {idle:.0f} MB; small, 100 and 10,000 iterations: {short:.0f} and {long:.0f} MB")
    figure(f"large: {one:.0f} MB on one thread, {two:.0f} MB on two")
    assert long < short + 5
    assert max(one, two / 2) < 300


LOGGED = """
data = {files = "runs.csv", run = "run", time = "time"}
inputs = {T = "Linear"}
network = {inputs = ["T"], outputs = ["k"]}
states = {y = "-k * y"}
"""


@pytest.mark.parametrize("rows", [100_000, 1_000_000])
def test_logged_rows(benchmark, tmp_path, figure, rows):
    """Ten runs with a noisy temperature on every row, and twenty noisy samples each."""
    time, run = np.tile(np.linspace(0, 10, rows // 10), 10), np.repeat(np.arange(10), rows // 10)
    noise = np.random.default_rng(0).normal(size=(2, rows))
    y = np.exp(-(0.2 + 0.02 * run) * time) + 0.01 * noise[0]
    y[np.arange(rows) % (rows // 200) > 0] = np.nan
    frame = pd.DataFrame({"run": run, "time": time, "T": 30 + run + 0.05 * noise[1], "y": y})
    frame.to_csv(tmp_path / "runs.csv", index=False, float_format="%.8g")
    (path := tmp_path / "study.toml").write_text(LOGGED)

    study = hf.Study.load(path)
    benchmark.pedantic(study.check, rounds=3)
    prepared, trained = benchmark.stats["median"], timed(study.train)[1]
    memory = peak_megabytes(f"hf.Study.load({str(path)!r}).check()") - peak_megabytes("")
    figure(f"prepared in {prepared:.2f} s and {memory:.0f} MB, trained in {trained:.2f} s")
    assert prepared < 5
