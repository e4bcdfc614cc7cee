"""The core's predictions as a table."""

from typing import Any

import numpy as np
import pandas as pd

from hybridfit._data import MICROSECONDS, Data, Dataset
from hybridfit._errors import DataError
from hybridfit._structs import Prediction


def prediction_table(
    prediction: Prediction, dataset: Dataset, time_unit: str | None, data: Data | None
) -> pd.DataFrame:
    """`data` is what the dataset was read from. Runs that a DataFrame numbers keep their numbers."""
    rows = prediction.rows
    values: dict[str, Any] = dict(prediction.columns)
    if prediction.in_domain is not None:
        values["in_domain"] = prediction.in_domain
    for name in (dataset.run_column, dataset.time_column):
        if name in values:
            raise DataError(f"The column '{name}' of the data has the name of a predicted column. Rename it.")
    runs = pd.Index([run.name for run in dataset.runs])
    given = data.get(dataset.run_column) if isinstance(data, pd.DataFrame) else None
    if isinstance(given, pd.Series) and given.dtype.kind in "iu":
        runs = runs.astype(given.dtype)
    times: Any = prediction.times
    if time_unit and all(run.origin for run in dataset.runs):
        origins = pd.DatetimeIndex([run.origin for run in dataset.runs]).repeat(rows)
        times = origins + np.rint(times * MICROSECONDS[time_unit]).astype("timedelta64[us]")
    return pd.DataFrame({dataset.run_column: runs.repeat(rows), dataset.time_column: times, **values})
