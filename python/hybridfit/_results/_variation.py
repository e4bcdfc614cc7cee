"""What training learned about chance, as tables: the noise, the outliers and how runs differ."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hybridfit._data import Dataset
from hybridfit._model._model import Model
from hybridfit._model._prediction import given_runs, given_times
from hybridfit._structs import Outlier, RunEstimate


def noise_table(model: Model) -> pd.DataFrame:
    rows = [
        (output, each.constant, each.relative)
        for output, each in zip(model.outputs, model.ensemble.core.noise(), strict=True)
    ]
    # The index has no name, which pandas would confuse with the column.
    return pd.DataFrame(rows, index=list(model.outputs), columns=["output", "constant", "relative"])


def outlier_table(outliers: Sequence[Outlier], model: Model, dataset: Dataset) -> pd.DataFrame:
    position = {run.name: number for number, run in enumerate(dataset.runs)}
    ordered = sorted(outliers, key=lambda each: (position[each.run], each.time))
    runs = np.array([position[each.run] for each in ordered], np.intp)
    times, values, expected = (
        np.array([getattr(each, key) for each in ordered], float) for key in ("time", "value", "expected")
    )
    return pd.DataFrame(
        {
            "run": given_runs(dataset)[runs],
            "time": given_times(dataset, runs, times, model.ensemble.reading.data.time_unit),
            "output": pd.Index([each.output for each in ordered], dtype=str),
            "value": values,
            "expected": expected,
        }
    )


def run_table(estimates: Sequence[RunEstimate], model: Model, dataset: Dataset) -> pd.DataFrame:
    values = {each.run: [*each.initial, *each.rates, *each.parameters] for each in estimates}
    rows = [values[run.name] for run in dataset.runs if run.name in values]
    table = pd.DataFrame(rows, columns=[*model.states, *model.rates, *model.parameters], dtype=float)
    runs = given_runs(dataset)[[run.name in values for run in dataset.runs]]
    table.insert(0, "run", runs, allow_duplicates=True)
    return table
