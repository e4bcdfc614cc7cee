"""Forecasts and groups of runs on simulated runs with a laboratory's faults, on one thread."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from measuring import timed

import hybridfit as hf

PLANTS = ["cho", "ecoli", "series"]


@pytest.fixture
def seeds(request):
    first = request.config.getoption("--first-seed")
    return range(first, first + 6)


def train(lab, runs, **network):
    tables = tomllib.loads(lab.plant.study)
    tables["network"] |= network
    return hf.Study({"files": runs, "run": "run", "time": "time"}, **tables).train(threads=1).model


def share_in_bands(lab, table, rows=slice(None)):
    return np.mean([lab.new[o].between(table[f"{o}_lo"], table[f"{o}_hi"])[rows].mean() for o in lab.outputs])


def test_half_a_run_forecasts_the_rest(benchmark, laboratory, seeds, figure):
    def measure(name, seed):
        lab = laboratory(name, seed)
        model, running = train(lab, lab.train), lab.running()
        forecast = model.forecast(running)
        share = share_in_bands(lab, forecast, running["time"] > lab.plant.duration / 2)
        return lab.forecast_error(forecast), lab.forecast_error(model.predict(running)), share

    found = benchmark.pedantic(lambda: np.array([[measure(name, seed) for seed in seeds] for name in PLANTS]))
    for name, (forecast, predicted, share) in zip(PLANTS, found.mean(axis=1), strict=True):
        figure(
            f"{name} {forecast:.3f} against {predicted:.3f} ({forecast / predicted:.2f}), bands {share:.1%}"
        )
        assert 0.9 <= share <= 0.98
    assert np.all(found[..., 0].mean(axis=1) <= 0.6 * found[..., 1].mean(axis=1))


@pytest.mark.parametrize("name", PLANTS)
def test_a_forecast_costs_at_most_five_predictions(benchmark, laboratory, seeds, figure, name):
    """Of one run: as a user calls it, and in the core alone."""
    lab = laboratory(name, seeds[0])
    model, run = train(lab, lab.train), lab.running().query("run == 'N1'")
    read = model.ensemble.read(run, None).runs

    def least(work, data):
        return min(timed(lambda: work(data))[1] for _ in range(50))

    benchmark(model.forecast, run)
    for place, source, data in (("whole", model, run), ("core", model.ensemble, read)):
        forecast, predicted = least(source.forecast, data), least(source.predict, data)
        figure(f"{place}: {forecast * 1e3:.2f} ms against {predicted * 1e3:.2f} ms")
        assert forecast <= 5 * predicted


def test_a_sample_costs_the_same_however_many_came_before(benchmark, laboratory, seeds, figure):
    lab = laboratory("cho", seeds[0])
    first = lab.new.iloc[0]
    reactor = train(lab, lab.train).simulator(0, first[lab.outputs], first[["T"]])

    def observe():
        for _ in range(1000):
            reactor.advance_to(reactor.time + 0.0005)
            reactor.observe(reactor.outputs)

    seconds = benchmark.pedantic(lambda: [timed(observe)[1] for _ in range(10)])
    figure(f"{seconds[0] * 1e3:.0f} µs for a sampled step at first, {seconds[-1] * 1e3:.0f} µs after 9,000")
    assert min(seconds[-3:]) < 1.5 * min(seconds[:3])


@pytest.mark.parametrize("name", PLANTS)
def test_a_new_clone_needs_two_runs(benchmark, laboratory, seeds, figure, name):
    def indicated(table):
        return table.assign(**{f"is{clone}": 1.0 * (table["clone"] == clone) for clone in "ABCD"})

    def measure(seed):
        lab = laboratory(name, seed, runs=24, clones=True)
        is_new = lab.train["clone"] == "D"
        inputs = tomllib.loads(lab.plant.study)["network"]["inputs"] + [f"is{clone}" for clone in "ABCD"]
        return (
            lab.error(train(lab, lab.train, per="clone").predict(lab.plain)),
            lab.error(train(lab, lab.train).predict(lab.plain)),
            lab.error(train(lab, lab.train[is_new]).predict(lab.plain)),
            lab.error(train(lab, indicated(lab.train), inputs=inputs).predict(indicated(lab.plain))),
            share_in_bands(
                lab, train(lab, lab.train[~is_new], per="clone").predict(lab.new), lab.new["time"] > 0
            ),
        )

    grouped, pooled, alone, indicators, share = np.mean(
        benchmark.pedantic(lambda: [*map(measure, seeds)]), axis=0
    )
    figure(
        f"error {grouped:.3f}; pooled {pooled:.3f}, alone {alone:.3f}, with indicators {indicators:.3f};"
        f" {share:.1%} of an unseen clone in the bands"
    )
    assert grouped <= min(0.6 * pooled, 0.6 * alone, indicators)
    assert share >= 0.85


def test_groups_cost_in_proportion_to_their_number(benchmark, laboratory, seeds, figure):
    """Three runs in each group, and the same iterations."""
    lab = laboratory("cho", seeds[0], runs=300)
    runs = lab.train.assign(clone=pd.factorize(lab.train["run"])[0] // 3)
    tables = tomllib.loads(lab.plant.study)
    tables["network"]["per"] = "clone"

    def seconds(groups):
        study = hf.Study({"files": runs[runs["clone"] < groups], "run": "run", "time": "time"}, **tables)
        return timed(lambda: study.train(threads=1, boots=2, starts=1, iterations=30, patience=0))[1]

    few, many = benchmark.pedantic(lambda: (min(seconds(10), seconds(10)), seconds(100)))
    figure(f"10 groups {few:.2f} s, 100 groups {many:.2f} s")
    assert many < 13 * few
