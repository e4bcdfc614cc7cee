"""The layout of a results folder, and how it stores the runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from hybridfit._data import Dataset, Run
from hybridfit._files import WriteError, move_aside, reading, replacing, writing
from hybridfit._model._model import MODEL

MODELS = "models.csv"
SUMMARY = "summary.json"
SEARCH = "search.csv"
NOISE = "noise.csv"
OUTLIERS = "outliers.csv"
RUN_ESTIMATES = "run_estimates.csv"
GROUPS = "groups.csv"
REPORT = "report.html"
JOURNAL = "starts.jsonl"
RUNS = "runs.npz"
RECORD = "result.json"
FILES = (
    RECORD,
    MODEL,
    MODELS,
    SUMMARY,
    SEARCH,
    NOISE,
    OUTLIERS,
    RUN_ESTIMATES,
    GROUPS,
    REPORT,
    RUNS,
    JOURNAL,
)
LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other writers out. The system lets go of the lock when the process ends, however it ends."""
    from filelock import FileLock, Timeout  # slow to import, and predicting does not need it

    lock = FileLock(folder / LOCK, timeout=0)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise WriteError(
                f"Another training is writing into {folder}. Wait until it ends, or give another folder."
            ) from None
    try:
        yield
    finally:
        lock.release()


def clear(folder: Path) -> None:
    """Make room for a new result, keeping an earlier one."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        move_aside(folder, FILES)


def save_runs(dataset: Dataset, path: Path) -> None:
    """One array of all columns of all runs, and an index that says which is which."""
    index = asdict(replace(dataset, runs=[])) | {
        "runs": [
            [run.name, run.test, run.origin and run.origin.isoformat(), len(run.times), list(run.columns)]
            for run in dataset.runs
        ],
        "censored": {
            run.name: {name: sides.tolist() for name, sides in run.censored.items()}
            for run in dataset.runs
            if run.censored
        },
        "groups": {run.name: run.groups for run in dataset.runs if run.groups},
    }
    values = np.concatenate([column for run in dataset.runs for column in (run.times, *run.columns.values())])
    with replacing(path) as stream:
        np.savez(stream, index=np.frombuffer(json.dumps(index).encode(), np.uint8), values=values)


def load_runs(path: Path) -> Dataset:
    with reading(path), path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        index, values = json.loads(archive["index"].tobytes()), archive["values"]
        runs, censored, groups = [], index.pop("censored", {}), index.pop("groups", {})
        for name, test, origin, rows, columns in index["runs"]:
            size = (1 + len(columns)) * rows
            (times, *table), values = values[:size].reshape(1 + len(columns), rows), values[size:]
            moment = datetime.fromisoformat(origin) if origin else None
            sides = {column: np.array(each, np.int8) for column, each in censored.get(name, {}).items()}
            cells = dict(zip(columns, table, strict=True))
            runs.append(Run(name, times, cells, test, moment, censored=sides, groups=groups.get(name, {})))
        return Dataset(**index | {"runs": runs})
