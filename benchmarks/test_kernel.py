"""The arithmetic rate of an iteration, beside what the core can do at best."""

import tomllib
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from measuring import one_iteration, timed


def operations(study):
    """Of the matrix products alone. One in float32 counts as half of one in float64."""
    tables, frame = tomllib.loads(study.read_text()), pd.read_csv(study.with_name("train.csv"))
    network, states, runs = tables["network"], len(tables["states"]), frame["run"].nunique()
    sizes = [len(network["inputs"]), *[network["hidden_units"]] * network["hidden_layers"], states]
    links, weights = (sum((a + bias) * b for a, b in pairwise(sizes)) for bias in (0, 1))
    stages = 4 * runs * frame["time"].max() / tables["training"]["dt"]
    intervals = runs * (frame.dropna()["time"].nunique() - 1)
    rows = min(intervals * states, max(2 * weights, 600))
    sweeps = 2 * stages * (links + states * (links + weights))
    return sweeps + 2 * intervals * states**2 * weights + (rows * weights**2 + weights**3 / 3) / 2


@pytest.mark.usefixtures("one_core")
@pytest.mark.parametrize("name", ["small", "medium", "large"])
def test_share_of_the_peak(benchmark, workload, figure, name):
    """A large product in NumPy's BLAS stands for the peak. Set OPENBLAS_NUM_THREADS=1."""
    matrix = np.ones((2000, 2000))
    peak = 2 * len(matrix) ** 3 / min(timed(lambda: matrix @ matrix)[1] for _ in range(3))
    benchmark(one_iteration(workload(name)))
    rate = operations(workload(name)) / benchmark.stats["median"]
    figure(f"{rate / 1e9:.1f} of {peak / 1e9:.1f} GFLOP/s: {rate / peak:.0%}")
