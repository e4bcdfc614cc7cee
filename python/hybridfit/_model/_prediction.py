"""The core's predictions as a table, and their errors against samples."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hybridfit import _core
from hybridfit._data import Data, Dataset, Run
from hybridfit._data._clocks import MICROSECONDS
from hybridfit._errors import DataError

Scores = dict[str, dict[str, float | None]]


def prediction_table(
    prediction: "_core.Prediction", dataset: Dataset, time_unit: str | None, data: Data | None
) -> pd.DataFrame:
    """`data` is what the dataset was read from. Runs that a DataFrame numbers keep their numbers."""
    rows = prediction["rows"]
    values: dict[str, Any] = dict(prediction["columns"])
    if prediction["in_domain"] is not None:
        values["in_domain"] = prediction["in_domain"]
    for name in (dataset.run_column, dataset.time_column):
        if name in values:
            raise DataError(f"The column '{name}' of the data has the name of a predicted column. Rename it.")
    runs = pd.Index([run.name for run in dataset.runs])
    given = data.get(dataset.run_column) if isinstance(data, pd.DataFrame) else None
    if isinstance(given, pd.Series) and given.dtype.kind in "iu":
        runs = runs.astype(given.dtype)
    times: Any = prediction["times"]
    if time_unit and all(run.origin for run in dataset.runs):
        origins = pd.DatetimeIndex([run.origin for run in dataset.runs]).repeat(rows)
        times = origins + np.rint(times * MICROSECONDS[time_unit]).astype("timedelta64[us]")
    return pd.DataFrame({dataset.run_column: runs.repeat(rows), dataset.time_column: times, **values})


def paired(
    prediction: "_core.Prediction", runs: Sequence[Run], output: str
) -> tuple["_core.Floats", "_core.Floats"]:
    """An output's samples after each run's start, and what was predicted for them."""
    measured, predicted = [np.empty(0)], [np.empty(0)]
    for run, end, count in zip(runs, np.cumsum(prediction["rows"]), prediction["rows"], strict=True):
        if output not in run.columns or not count:
            continue
        times = prediction["times"][end - count : end]
        # The nearest row, since times that are equal up to rounding share one.
        rows = np.searchsorted((times[1:] + times[:-1]) / 2, run.times)
        used = (rows > 0) & ~np.isnan(run.columns[output])
        measured.append(run.columns[output][used])
        predicted.append(prediction["columns"][output][end - count + rows[used]])
    return np.concatenate(measured), np.concatenate(predicted)


def scores(prediction: "_core.Prediction", runs: Sequence[Run], outputs: Iterable[str]) -> Scores:
    """RMSE and R² of each output. None stands for a figure that the samples do not define."""
    return {output: score(*paired(prediction, runs, output)) for output in outputs}


def score(measured: "_core.Floats", predicted: "_core.Floats") -> dict[str, float | None]:
    if not len(measured) or not np.isfinite(predicted).all():
        return {"rmse": None, "r2": None, "samples": len(measured)}
    mean_square = float(np.mean((predicted - measured) ** 2))
    r2 = 1 - mean_square / float(np.var(measured)) if np.ptp(measured) > 0 else None
    return {"rmse": mean_square**0.5, "r2": r2, "samples": len(measured)}
