"""A process with its data, checked by the core and ready to train."""

import hashlib
import json
from typing import Any

import numpy as np

from hybridfit import _core
from hybridfit._checkpoint import StartId
from hybridfit._process import Process, Settings, plugins_for
from hybridfit._reading import Dataset
from hybridfit._version import __version__
from hybridfit.plugins import ClusteringSettings

Overview = dict[str, Any]  # the Overview of training.hpp


class Problem:
    def __init__(
        self, process: Process, settings: Settings, dataset: Dataset, clustering: ClusteringSettings
    ) -> None:
        self.process, self.settings, self.dataset, self.clustering = process, settings, dataset, clustering
        plugins = plugins_for(process, clustering)
        self.trainer = _core.Trainer(json.dumps(process), dataset.runs, json.dumps(settings), plugins)
        self.overview: Overview = json.loads(self.trainer.overview())

    @property
    def warnings(self) -> list[str]:
        return [*self.dataset.warnings, *self.overview["warnings"]]

    def fingerprint(self) -> dict[str, str]:
        """What must stay the same for finished starts to count, under the names that a refusal uses."""
        data = hashlib.sha256()
        for run in self.dataset.runs:
            columns = sorted(run.columns)
            data.update(json.dumps([run.name, run.test, len(run.times), columns]).encode())
            values = np.concatenate([run.times, *(run.columns[name] for name in columns)])
            data.update(np.where(np.isnan(values), np.nan, values).tobytes())  # NaN has many bit patterns
        study = [self.process, self.settings | {"starts": None}, self.clustering.model_dump()]
        # The core may choose other settings by the number of starts.
        chosen = [self.overview["settings"] | {"starts": None}, self.overview["boots"]]
        return {
            "the study": _digest(study),
            "the data": data.hexdigest(),
            "the version of hybridfit": __version__,
            "the settings chosen by default": _digest(chosen),
        }


def start_ids(overview: Overview) -> list[StartId]:
    """Every boot's first start comes first, so that further starts only add to the end."""
    boots, starts = len(overview["boots"]), overview["settings"]["starts"]
    return [(boot, start) for start in range(1, starts + 1) for boot in range(1, boots + 1)]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
