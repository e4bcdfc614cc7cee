"""How long the report takes to write, and that its size does not grow with the rows."""

import numpy as np
import pandas as pd
import pytest

import hybridfit as hf
from hybridfit._examples import EXAMPLES, write_example

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(benchmark, tmp_path, name):
    result = hf.Study.load(write_example(name, tmp_path)).train()
    benchmark(result.report, tmp_path / "report.html")


@pytest.mark.parametrize("rows", [10_000, 1_000_000])
def test_long_logs(benchmark, tmp_path, rows):
    times = np.tile(np.linspace(0, 10, rows // 10), 10)
    samples = 2 * np.exp(-0.3 * times) + 0.01 * np.random.default_rng(0).standard_normal(rows)
    frame = pd.DataFrame({"run": np.repeat(np.arange(10), rows // 10), "time": times, "y": samples})
    study = hf.Study(
        {"files": frame, "run": "run", "time": "time"}, parameters={"k": 0.3}, states={"y": "-k * y"}
    )
    result = study.train(starts=1, iterations=1)
    benchmark.pedantic(result.report, [tmp_path / "report.html"], rounds=2)
    assert (tmp_path / "report.html").stat().st_size < 7e6
