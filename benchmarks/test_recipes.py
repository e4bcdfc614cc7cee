"""Recipes and suggested runs on the simulated plants, and what they cost, on one thread."""

import tomllib

import numpy as np
import pytest
from measuring import timed

import hybridfit as hf

PLANTS = ("cho", "ecoli", "series")
BEST_VALUES, OUTCOMES = {}, {}  # kept between the benchmarks, as they take long


@pytest.fixture
def seeds(request):
    first = request.config.getoption("--first-seed")
    return range(first, first + 8)


@pytest.fixture
def project(laboratory, tmp_path_factory):
    """A laboratory, its study and its goal."""

    def make(name, seed, runs=16):
        lab = laboratory(name, seed, runs=runs)
        study = lab.write(tmp_path_factory.mktemp(name))
        return lab, hf.Study.load(study), tomllib.loads(study.with_name("goal.toml").read_text())

    return make


@pytest.fixture
def outcome(project):
    """After designed runs and rounds of four suggested ones: the recipe's shares of the best value and of the
    limit, whether its band holds the truth, and the seconds of the last training and of optimising."""

    def measure(name, seed, runs, rounds):
        lab, study, goal = project(name, seed, runs)
        for _ in range(rounds):
            lab.perform(study.train(data=lab.train, threads=1).model.suggest(lab.run, count=4, **goal))
        model, training = timed(lambda: study.train(data=lab.train, threads=1).model)
        best, optimising = timed(lambda: model.optimize(lab.run, **goal))
        value, load = lab.recipe_outcome(best.recipe)
        if name not in BEST_VALUES:
            BEST_VALUES[name] = lab.best_value()
        return value / BEST_VALUES[name], load, best.low <= value <= best.high, training, optimising

    def remembered(name, seed, runs=16, rounds=0):
        if (key := (name, seed, runs, rounds)) not in OUTCOMES:
            OUTCOMES[key] = measure(*key)
        return OUTCOMES[key]

    return remembered


def test_recipes(benchmark, outcome, seeds, figure):
    rows = benchmark.pedantic(lambda: [[outcome(name, seed) for seed in seeds] for name in PLANTS])
    shares, loads, held, training, optimising = np.transpose(rows, (2, 0, 1))
    training, optimising = np.median(training, axis=1), np.median(optimising, axis=1)
    for k, name in enumerate(PLANTS):
        figure(
            f"{name} {shares[k].mean():.3f} of the best value; of {len(seeds)}, {(loads[k] > 1.02).sum()}"
            f" over the limit and {held[k].sum():.0f} in the band; optimising {optimising[k]:.2f} s,"
            f" training {training[k]:.2f} s"
        )
    assert shares.mean() >= 0.9
    assert (loads > 1.02).mean() <= 1 / 8
    assert held.mean() >= 0.85
    assert (optimising <= training).all()


def test_suggested_runs_against_designed_ones(benchmark, outcome, seeds, figure):
    def shortfalls(*plan):
        return 1 - np.array([np.mean([outcome(name, seed, *plan)[0] for seed in seeds]) for name in PLANTS])

    suggested, designed = benchmark.pedantic(lambda: (shortfalls(8, 2), shortfalls()))
    ratio = suggested.mean() / designed.mean()
    figure(f"shortfalls {suggested.round(3)} against {designed.round(3)} for {PLANTS}: {ratio:.2f}")
    assert ratio <= 0.7


@pytest.mark.parametrize("name", PLANTS)
def test_ten_times_the_varied_values(benchmark, project, seeds, figure, name):
    lab, study, goal = project(name, seeds[0])
    model = study.train(threads=1).model

    def refined(varied):
        if "times" not in varied:
            return varied
        times = np.linspace(varied["times"][0], lab.plant.duration, 12 * len(varied["times"]), endpoint=False)
        return varied | {"times": times}

    def measure(vary):
        best, seconds = timed(lambda: model.optimize(lab.run, **goal | {"vary": vary}))
        return len(best.settings), seconds

    measure(goal["vary"])  # loads SciPy
    many = {key: refined(each) for key, each in goal["vary"].items()}
    (few, short), (more, long) = benchmark.pedantic(lambda: (measure(goal["vary"]), measure(many)))
    figure(f"{few} values {short:.2f} s, {more} values {long:.2f} s")
    assert long / short <= 1.2 * more / few
