"""Reading the outcomes of starts, as the core reports them."""

import math
from collections.abc import Iterable
from typing import Any

from hybridfit import _core
from hybridfit._results._checkpoint import Start, StartId
from hybridfit._study._overview import Overview


def error_of(entry: dict[str, Any], name: str = "valid_error") -> float:
    """JSON has no infinity, so the error of a diverged model arrives as null."""
    return math.inf if entry[name] is None else float(entry[name])


def best_of_each_boot(starts: Iterable[Start]) -> dict[int, dict[str, Any]]:
    """The kept model with the least validation error. A boot that failed or got stuck has none."""
    finished = [start for start in starts if start["kept"]]
    scores = [
        (start["boot"], start["start"], error_of(start["kept"][0], "train_error"), error_of(start["kept"][0]))
        for start in finished
    ]
    return {finished[best]["boot"]: finished[best]["kept"][0] for best in _core.best_of_each_boot(scores)}


def start_ids(overview: Overview) -> list[StartId]:
    """Every boot's first start comes first, so that further starts only add to the end."""
    boots, starts = len(overview["boots"]), overview["settings"]["starts"]
    return [(boot, start) for start in range(1, starts + 1) for boot in range(1, boots + 1)]
