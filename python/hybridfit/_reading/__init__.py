"""Data files, as people and instruments save them, to runs of numbers."""

from hybridfit._reading._dataset import Dataset, Run
from hybridfit._reading._headers import no_column
from hybridfit._reading._read import read_runs
from hybridfit._reading._settings import DataSettings, Precedent, Wanted
from hybridfit._reading._sheets import MAX_ROWS
from hybridfit._reading._sources import Data

__all__ = [
    "MAX_ROWS",
    "Data",
    "DataSettings",
    "Dataset",
    "Precedent",
    "Run",
    "Wanted",
    "no_column",
    "read_runs",
]
