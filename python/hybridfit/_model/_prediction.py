"""The core's predictions as a table."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hybridfit._data import MICROSECONDS, Dataset
from hybridfit._errors import DataError
from hybridfit._structs import Floats, Prediction


def prediction_table(prediction: Prediction, dataset: Dataset, time_unit: str | None) -> pd.DataFrame:
    values: dict[str, Any] = dict(prediction.columns)
    if prediction.in_domain is not None:
        values["in_domain"] = prediction.in_domain
    for name in (dataset.run_column, dataset.time_column):
        if name in values:
            raise DataError(f"The column '{name}' of the data has the name of a predicted column. Rename it.")
    runs = np.arange(len(dataset.runs)).repeat(prediction.rows)
    times = given_times(dataset, runs, prediction.times, time_unit)
    return pd.DataFrame({dataset.run_column: given_runs(dataset)[runs], dataset.time_column: times, **values})


def given_runs(dataset: Dataset) -> "pd.Index[Any]":
    """The names of the runs. Those that a DataFrame numbers keep their numbers."""
    names = pd.Index([run.name for run in dataset.runs])
    return names.astype(dataset.run_dtype) if dataset.run_dtype else names


def given_times(dataset: Dataset, runs: NDArray[np.intp], times: Floats, time_unit: str | None) -> Any:
    """Date-time stamps, where the data had them. `runs` holds the position of each time's run."""
    if not (time_unit and all(run.origin for run in dataset.runs)):
        return times
    origins = pd.DatetimeIndex([run.origin for run in dataset.runs])[runs]
    return origins + np.rint(times * MICROSECONDS[time_unit]).astype("timedelta64[us]")
