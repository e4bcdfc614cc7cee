"""How long reading takes, and how it grows with the number of rows."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from hybridfit._data import DataSettings, Wanted, read_runs

SETTINGS = DataSettings(run="run", time="time", time_unit="h")
WANTED = Wanted(inputs=("F", "T"), outputs=("X", "S"))


def logged(runs, rows):
    """Two inputs on every row, and two outputs on every tenth."""
    values = np.random.default_rng(0).uniform(0, 50, (runs * rows, 4)).round(5)
    values[np.arange(len(values)) % 10 > 0, 2:] = np.nan
    frame = pd.DataFrame(values, columns=["F", "T", "X", "S"])
    frame.insert(0, "time", np.tile(np.arange(rows) / 4, runs))
    frame.insert(0, "run", np.repeat([f"R{run}" for run in range(runs)], rows))
    return frame


@pytest.mark.parametrize("rows", [600, 100_000, 1_000_000])
def test_csv(benchmark, tmp_path, rows):
    path = tmp_path / "runs.csv"
    logged(10, rows // 10).to_csv(path, index=False)
    dataset = benchmark(read_runs, SETTINGS, WANTED, folder=tmp_path, data=path)
    tracemalloc.start()
    read_runs(SETTINGS, WANTED, folder=tmp_path, data=path)
    benchmark.extra_info["peak_megabytes"] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    assert sum(len(run.times) for run in dataset.runs) == rows


def test_instrument_export(benchmark, tmp_path):
    """A million rows with date-time stamps, decimal commas and a footer."""
    path, frame = tmp_path / "export.csv", logged(10, 100_000)
    frame["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame["time"], unit="min")
    path.write_text(frame.to_csv(index=False, sep=";", decimal=",") + "End;of;export\n")
    dataset = benchmark.pedantic(read_runs, (SETTINGS, WANTED), {"folder": tmp_path, "data": path})
    assert dataset.runs[0].times[240] == 1


def test_frame_of_many_runs(benchmark, tmp_path):
    dataset = benchmark(read_runs, SETTINGS, WANTED, folder=tmp_path, data=logged(10_000, 50))
    assert len(dataset.runs) == 10_000
