"""Brings what an earlier version stored in a results folder up to the present format.

A field that is only added needs no migration: it is read with its default.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import median_low
from typing import Any

from hybridfit._errors import ModelError
from hybridfit._results._checkpoint import Checkpoint, first_ids
from hybridfit._structs import Start

FORMAT = 2

Stored = dict[str, Any]  # a JSON object as it was found


def require_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise ModelError(f"{path} was written by a newer hybridfit. Upgrade hybridfit to read it.")


def migrated_start(start: Stored, version: int) -> Stored:
    """The core migrates what is inside a member."""
    if version >= 2:
        return start
    kept = [each | {"member": json.loads(each["member"])} for each in start["kept"]]
    return start | {"kept": kept, "stopped": "unknown" if kept else "diverged"}


def migrated_record(record: Stored, checkpoint: Checkpoint) -> Stored:
    if record["format"] >= 2:
        return record
    overview = record["overview"]
    boots, training_runs = overview["boots"], sum(not run["test"] for run in overview["runs"])
    finished = checkpoint.starts.get(record["network"], {}).values()
    starts = [start for start in finished if start.start <= overview["settings"]["starts"]]
    return record | {
        "overview": overview | {"holds_out_runs": len(boots[0]["train"]) < training_runs},
        "members": _members_of_version_1(sorted(starts, key=lambda start: (start.start, start.boot))),
        "scores": {"test": record["test"]},
    }


def _members_of_version_1(starts: Sequence[Start]) -> list[int]:
    """It did not store their ids. This was its rule, whatever the present one is."""
    best: dict[int, tuple[float, int, float]] = {}
    for start, number in zip(starts, first_ids(starts), strict=True):
        if start.kept and math.isfinite((kept := start.kept[0]).valid_error):
            entry = (kept.valid_error, number, kept.train_error)
            best[start.boot] = min(entry, best.get(start.boot, entry))
    stuck = max(3 * median_low([error for _, _, error in best.values()] or [0]), 0.1)
    return [number for _, (_, number, error) in sorted(best.items()) if error <= stuck]
