"""A process with its data, checked by the core and ready to train."""

import hashlib
import json
from typing import Any

import numpy as np

from hybridfit import _core
from hybridfit._checkpoint import StartId
from hybridfit._identity import Fingerprint, behaviours, code_fingerprint
from hybridfit._process import Process, Settings, plugins_for
from hybridfit._reading import Dataset
from hybridfit.plugins import ClusteringSettings

Overview = dict[str, Any]  # the Overview of training.hpp


class Problem:
    def __init__(
        self, process: Process, settings: Settings, dataset: Dataset, clustering: ClusteringSettings
    ) -> None:
        self.process, self.settings, self.dataset, self.clustering = process, settings, dataset, clustering
        plugins = plugins_for(process, clustering)
        self.code = code_fingerprint(plugins)
        used = {each["interpolation"] for each in process["inputs"]}
        self.interpolators = behaviours({name: plugins["interpolators"][name] for name in sorted(used)})
        self.trainer = _core.Trainer(json.dumps(process), dataset.runs, json.dumps(settings), plugins)
        self.overview: Overview = json.loads(self.trainer.overview())

    @property
    def warnings(self) -> list[str]:
        return [*self.dataset.warnings, *self.overview["warnings"]]

    def fingerprint(self) -> Fingerprint:
        """What must stay the same for finished starts to count, under the names that a refusal uses."""
        study = [self.process, self.settings | {"starts": None}, self.clustering.model_dump()]
        # The core may choose other settings by the number of starts.
        chosen = [self.overview["settings"] | {"starts": None}, self.overview["boots"]]
        return {
            "the study": digest(study),
            "the data": data_digest(self.dataset),
            **self.code,
            "the settings chosen by default": digest(chosen),
        }


def start_ids(overview: Overview) -> list[StartId]:
    """Every boot's first start comes first, so that further starts only add to the end."""
    boots, starts = len(overview["boots"]), overview["settings"]["starts"]
    return [(boot, start) for start in range(1, starts + 1) for boot in range(1, boots + 1)]


def data_digest(dataset: Dataset) -> str:
    data = hashlib.sha256()
    for run in dataset.runs:
        columns = sorted(run.columns.keys() - dataset.added.get(run.name, ()))
        data.update(json.dumps([run.name, run.test, len(run.times), columns]).encode())
        values = np.concatenate([run.times, *(run.columns[name] for name in columns)])
        data.update(np.where(np.isnan(values), np.nan, values).tobytes())  # NaN has many bit patterns
        for name in sorted(run.censored):
            data.update(name.encode() + run.censored[name].tobytes())
    return data.hexdigest()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
