"""A fitted parameter, as users meet it."""

import math
from typing import NamedTuple, Self

from hybridfit import _structs


class _Pair(NamedTuple):
    value: float
    standard_error: float
    """NaN where the data does not determine it."""


class Estimate(_Pair):
    """It unpacks as `value, standard_error`. The rest is reached by name."""

    low: float = -math.inf
    high: float = math.inf
    """With `low`, a 95 % interval for the typical run."""
    status: _structs.Status = "undetermined"

    @classmethod
    def of(cls, found: _structs.Estimate) -> Self:
        estimate = cls(found.value, found.standard_error)
        estimate.low, estimate.high, estimate.status = found.low, found.high, found.status
        return estimate

    def __repr__(self) -> str:
        shown = (f"{key}={getattr(self, key)!r}" for key in (*self._fields, "low", "high", "status"))
        return f"Estimate({', '.join(shown)})"
