"""Small studies whose truth is known in closed form."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hybridfit as hf
from hybridfit.plugins import register, unregister
from hybridfit_cli._commands import cli

GROWTH_STUDY = """
[data]
files = ["runs.csv"]
run = "run"
time = "time"
test_runs = ["R8"]

[inputs]
T = "Const"

[network]
inputs = ["X", "T"]
outputs = ["mu"]
hidden_units = 3

[states]
X = "mu * X"

[training]
boots = 3
starts = 2
iterations = 30
"""

DECAY_STUDY = """
[data]
files = ["runs.csv"]
run = "run"
time = "time"

[parameters]
k = { start = 0.5, min = 0.0 }

[states]
y = "-k * y"
"""


def write_study(folder, text, frame):
    folder.mkdir(exist_ok=True)
    frame.to_csv(folder / "runs.csv", index=False)
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


@pytest.fixture(scope="session")
def growth_runs():
    """Logistic growth, whose rate mu = 0.4 + 0.03 (T - 30) - 0.05 X is linear in X and T."""
    rng, times, runs = np.random.default_rng(0), np.linspace(0, 10, 11), []
    for number, temperature in enumerate([30, 37, 32, 35, 31, 36, 34, 33], 1):
        rate, first = 0.4 + 0.03 * (temperature - 30), rng.uniform(0.4, 0.8)
        capacity = rate / 0.05
        cells = capacity / (1 + (capacity / first - 1) * np.exp(-rate * times))
        cells[1:] += 0.05 * rng.standard_normal(len(times) - 1)
        runs.append(pd.DataFrame({"run": f"R{number}", "time": times, "T": float(temperature), "X": cells}))
    return pd.concat(runs, ignore_index=True)


@pytest.fixture
def growth_file(tmp_path, growth_runs):
    return write_study(tmp_path / "growth", GROWTH_STUDY, growth_runs)


@pytest.fixture(scope="session")
def shared_growth_file(tmp_path_factory, growth_runs):
    return write_study(tmp_path_factory.mktemp("growth"), GROWTH_STUDY, growth_runs)


@pytest.fixture(scope="session")
def growth_result(shared_growth_file):
    return hf.Study.load(shared_growth_file).train()


@pytest.fixture
def decay_runs():
    """y = y(0) exp(-0.3 t), without noise."""
    times = np.arange(6.0)
    starts = {"A": 2.0, "B": 5.0}
    runs = [
        pd.DataFrame({"run": name, "time": times, "y": y * np.exp(-0.3 * times)})
        for name, y in starts.items()
    ]
    return pd.concat(runs, ignore_index=True)


@pytest.fixture
def decay_file(tmp_path, decay_runs):
    return write_study(tmp_path / "decay", DECAY_STUDY, decay_runs)


@pytest.fixture
def registered():
    """Registers plugins for the length of one test."""
    names = set()

    def add(plugin):
        register(plugin)
        names.add(plugin.name)

    yield add
    for name in names:
        unregister(name)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the command line in a scratch folder, and checks its status."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        outcome = CliRunner().invoke(cli, [str(word) for word in words], catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome

    return run
