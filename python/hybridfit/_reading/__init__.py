"""Data files, as people and instruments save them, to runs of numbers."""

from hybridfit._reading._dataset import Dataset, Run
from hybridfit._reading._settings import DataSettings, Wanted
from hybridfit._reading._sheets import MAX_ROWS

__all__ = ["MAX_ROWS", "DataSettings", "Dataset", "Run", "Wanted"]
