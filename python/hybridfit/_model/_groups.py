"""The groups of runs that a model knows, such as its clones."""

from collections.abc import Mapping

import pandas as pd

from hybridfit._data import label_of
from hybridfit._errors import DataError
from hybridfit._model._ensemble import Ensemble
from hybridfit._notices import warn

GroupName = str | float | Mapping[str, str | float]
"""A label, or one under each of several columns."""


def group_table(ensemble: Ensemble) -> pd.DataFrame:
    process, groups = ensemble.process, ensemble.core.groups()
    rates = process.network.outputs if process.network.per else []
    parameters = [each.name for each in process.parameters if each.per]
    rows = [
        dict(zip(rates, group.rates, strict=False)) | {each.name: each.value for each in group.parameters}
        for group in groups
    ]
    names = [(group.column, group.label, group.runs) for group in groups]
    values = pd.DataFrame(rows, columns=[*rates, *parameters], dtype=float)
    return pd.concat([pd.DataFrame(names, columns=["per", "group", "runs"]), values], axis=1)


def labels_named(ensemble: Ensemble, group: GroupName) -> dict[str, str]:
    if isinstance(group, Mapping):
        return {str(column): label_of(label) or str(label) for column, label in group.items()}
    every = ensemble.process.group_columns
    columns = [column for column in every if column != "run"] or every
    if not columns:
        raise DataError("The model has no groups: its study has no `per`, or one group was chosen already.")
    if len(columns) > 1:
        raise DataError(f"The model has groups under {' and '.join(columns)}. Name the column of {group!r}.")
    return labels_named(ensemble, {columns[0]: group})


def warn_if_typical(ensemble: Ensemble) -> None:
    """For uses of a model that have no data to tell the group."""
    if columns := [column for column in ensemble.process.group_columns if column != "run"]:
        warn(
            [
                f"This is the model of the typical {' and '.join(columns)}. For one of those in training, "
                "choose it with for_group, or on the command line with --group."
            ]
        )
