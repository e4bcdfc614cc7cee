"""The wait for imports, against that for pandas, in fresh processes with cached byte code."""

import os
import subprocess
import sys

import numpy as np

STATEMENTS = [
    "import pandas",
    "import hybridfit",
    "from hybridfit import load",
    "from hybridfit import Study",
]


def test_importing(benchmark, tmp_path, figure):
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(tmp_path), "PYTHONDONTWRITEBYTECODE": ""}

    def seconds(statement):
        code = f"from time import perf_counter as now; began = now(); {statement}; print(now() - began)"
        return float(subprocess.check_output([sys.executable, "-c", code], env=environment))

    rounds = benchmark.pedantic(lambda: [list(map(seconds, STATEMENTS)) for _ in range(6)])
    best = dict(zip(STATEMENTS, np.min(rounds, axis=0), strict=True))
    pandas = best["import pandas"]
    figure("; ".join(f"{name}: {each:.3f} s ({each / pandas:.2f})" for name, each in best.items()))
    # A bare import only puts the wait off.
    assert best["from hybridfit import load"] <= 1.2 * pandas
