"""A model's rates at points that need not lie on any run."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hybridfit import _core
from hybridfit._errors import DataError


def evaluate(core: "_core.Model", columns: Sequence[str], values: Mapping[str, ArrayLike]) -> pd.DataFrame:
    if not all(isinstance(column, str) for column in columns):
        raise DataError("Give the values as keywords, as in evaluate(Glc=2.0) or evaluate(**values).")
    arrays = {name: _numbers(name, value) for name, value in values.items()}
    try:
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"'{name}' {array.shape}" for name, array in arrays.items() if array.ndim)
        raise DataError(f"These shapes do not broadcast together: {shapes}.") from None
    spread = {name: each if each.size == 1 else np.broadcast_to(each, shape) for name, each in arrays.items()}
    table = _core.evaluate_points(core, columns, spread, math.prod(shape))
    return pd.DataFrame(table, index=_shared_index(values, shape), copy=False)


def _numbers(name: str, value: ArrayLike) -> NDArray[np.float64]:
    try:
        array = np.asarray(value)
        if value is not None and array.dtype.kind in "biufO":
            return array.astype(float, copy=False)
    except (TypeError, ValueError):
        pass
    raise DataError(f"'{name}' must be a number or an array of numbers.")


def _shared_index(values: Mapping[str, ArrayLike], shape: tuple[int, ...]) -> "pd.Index | None":
    """Columns of a table pass their index on, so that the result lines up with that table."""
    series = {
        name: each for name, each in values.items() if isinstance(each, pd.Series) and each.shape == shape
    }
    index = next((each.index for each in series.values()), None)
    if not all(each.index.equals(index) for each in series.values()):
        raise DataError(f"The indexes of {', '.join(series)} differ. Align them, or give plain arrays.")
    return index
