"""Default settings on simulated runs with a laboratory's faults, on one thread."""

import numpy as np
import pytest
from measuring import timed

import hybridfit as hf

# The errors of the reference in the workloads' README, on its seeds. Other seeds may be a fifth worse.
REFERENCE = {"cho": 0.078, "ecoli": 0.138, "series": 0.093, "wine": np.inf, "enzyme": np.inf}


@pytest.mark.parametrize("own_seeds", [True, False], ids=["seeds 1 to 4", "ten new seeds"])
@pytest.mark.parametrize("name", REFERENCE)
def test_errors_and_bands(benchmark, request, laboratory, figure, tmp_path, name, own_seeds):
    first = request.config.getoption("--first-seed")

    def measure(seed):
        lab, folder = laboratory(name, seed), tmp_path / str(seed)
        lab.write(folder)
        result, seconds = timed(lambda: hf.Study.load(folder / "study.toml").train(threads=1))
        return lab.error(result.model.predict(lab.plain)), *lab.bands(result.model.predict(lab.new)), seconds

    seeds = range(1, 5) if own_seeds else range(first, first + 10)
    rows = benchmark.pedantic(lambda: [measure(seed) for seed in seeds])
    error, shares, score, seconds = (np.mean(column, axis=0) for column in zip(*rows, strict=True))
    figure(
        f"error {error:.4f}, {shares.mean():.1%} in the bands,"
        f" at least {shares.min():.0%} of an output in a third, interval score {score:.2f}, {seconds:.2f} s"
    )
    assert error <= REFERENCE[name] * (1 if own_seeds else 1.2)
    assert 0.92 <= shares.mean() <= 0.98
    assert shares.min() >= 0.85
    assert score <= 1.5
