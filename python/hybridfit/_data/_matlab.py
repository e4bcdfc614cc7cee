"""MATLAB files to sheets."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from hybridfit._data._cells import MATLAB_OBJECT, Cells, text_of
from hybridfit._data._sheets import Frame, Grid, Head, Sheet
from hybridfit._errors import DataError

_GENERIC = re.compile(r"(col(umn)?|var(iable)?|name|header|label|title|data|value|matrix)s?|_", re.IGNORECASE)


def matlab_tables(content: bytes, label: str, rate: Callable[[Head], int]) -> list[Sheet]:
    from scipy.io import loadmat

    variables = loadmat(io.BytesIO(content), simplify_cells=True)  # type: ignore[arg-type]
    fields = {key: value for key, value in variables.items() if not key.startswith("__")}
    tables = list(_struct_tables(fields, label, "", rate))
    if not tables:
        raise ValueError("it has no vectors, matrices or structs; convert a table with table2struct")
    return tables


def _stand_in(key: str, value: Any) -> tuple[str, Any]:
    """SciPy cannot read objects such as a duration. A text keeps their place, to be refused if used."""
    if not (isinstance(value, np.ndarray | np.void) and value.dtype.names):
        return key, value
    parts = dict(zip(value.dtype.names, np.asarray(value).ravel()[0], strict=True))
    name, kind = (each.decode() if isinstance(each, bytes) else each for each in map(parts.get, ("s0", "s2")))
    return name or key, f"{MATLAB_OBJECT} {kind or getattr(value, 'classname', None) or 'object'}"


def _struct_tables(
    fields: dict[str, Any], label: str, name: str, rate: Callable[[Head], int]
) -> Iterator[Sheet]:
    """Vectors of one length make a table, as does a matrix; structs are searched in turn."""

    def titled(part: str) -> str:
        return f"{label} variable '{part}'" if part else label

    fields = dict(_stand_in(key, value) for key, value in fields.items())
    objects = {k: v for k, v in fields.items() if isinstance(v, str) and v.startswith(MATLAB_OBJECT)}
    clocks = {key: value for key, value in objects.items() if value.endswith(("uration", "datetime"))}
    arrays = {key: value for key, value in fields.items() if isinstance(value, np.ndarray) and value.size}
    vectors = {key: value for key, value in arrays.items() if value.ndim == 1}
    matrices = {key: value for key, value in arrays.items() if value.ndim == 2}
    lists = {k: v for k, v in vectors.items() if v.dtype.kind in "OU" and rate([list(map(text_of, v))])}
    scalars = {key: value for key, value in fields.items() if np.isscalar(value)}
    for length in dict.fromkeys(len(value) for value in vectors.values() if value.dtype.kind in "fiub"):
        columns = {k: v for k, v in fields.items() if k in clocks or (k in vectors and len(v) == length)}
        yield Frame(titled(name), pd.DataFrame(columns | scalars, index=range(1, length + 1)), name)
    for key, value in fields.items():
        inner = f"{name}.{key}" if name else key
        if isinstance(value, dict):
            yield from _struct_tables(value, label, inner, rate)
        elif isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield from _struct_tables({f"{key}({number})": item}, label, name, rate)
        elif key in matrices:
            headers = _headers_of(key, matrices, lists, titled(inner))
            if headers is None and not clocks:
                yield Grid(titled(inner), inner, value)
                continue
            frame = pd.DataFrame(value, columns=headers, index=range(1, len(value) + 1))
            yield Frame(titled(inner), pd.concat([pd.DataFrame(clocks, frame.index), frame], axis=1), inner)


def _headers_of(key: str, matrices: dict[str, Cells], lists: dict[str, Cells], label: str) -> Cells | None:
    """The list that is called after the matrix, as `online_names` is, or else the only one that fits."""
    stems = {each: _GENERIC.sub("", each).casefold() for each in (*matrices, *lists)}
    others = {stems[each] for each in matrices} - {stems[key], ""}
    fitting = [k for k, v in lists.items() if len(v) == matrices[key].shape[1] and stems[k] not in others]
    fitting = [each for each in fitting if stems[each] == stems[key]] or fitting
    if len({tuple(lists[each]) for each in fitting}) > 1:
        raise DataError(
            f"{label} may have its column names in '{fitting[0]}' or in '{fitting[1]}'. Call its list "
            f"'{key}_names', or save each matrix with its list in a struct of its own."
        )
    return lists[fitting[0]] if fitting else None
