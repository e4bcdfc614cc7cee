"""Data files, as people and instruments save them, to runs of numbers."""

from hybridfit._data._clocks import MICROSECONDS
from hybridfit._data._dataset import Dataset, Run
from hybridfit._data._headers import no_column
from hybridfit._data._labels import label_of
from hybridfit._data._read import read_runs
from hybridfit._data._settings import DataSettings, Precedent, Wanted
from hybridfit._data._sheets import MAX_ROWS
from hybridfit._data._sources import Data

__all__ = [
    "MAX_ROWS",
    "MICROSECONDS",
    "Data",
    "DataSettings",
    "Dataset",
    "Precedent",
    "Run",
    "Wanted",
    "label_of",
    "no_column",
    "read_runs",
]
