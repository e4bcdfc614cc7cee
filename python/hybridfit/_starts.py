"""Reading the outcomes of starts, as the core reports them."""

import math
from collections.abc import Iterable
from typing import Any

from hybridfit._checkpoint import Start


def error_of(entry: dict[str, Any], name: str = "valid_error") -> float:
    """JSON has no infinity, so the error of a diverged model arrives as null."""
    return math.inf if entry[name] is None else float(entry[name])


def best_of_each_boot(starts: Iterable[Start]) -> dict[int, dict[str, Any]]:
    """The kept model with the least validation error, the lowest start's on a tie. A failed boot has none."""
    best: dict[int, dict[str, Any]] = {}
    for start in sorted(starts, key=lambda start: (start["boot"], start["start"])):
        for kept in start["kept"][:1]:
            best[start["boot"]] = min(best.get(start["boot"], kept), kept, key=error_of)
    return best
