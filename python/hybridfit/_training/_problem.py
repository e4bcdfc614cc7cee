"""A process with its data, checked by the core and ready to train."""

from dataclasses import replace

from hybridfit import _core
from hybridfit._data import Dataset
from hybridfit._plain import plain
from hybridfit._structs import Process, Settings
from hybridfit._study._identity import Fingerprint, behaviours, code_fingerprint, data_digest, digest
from hybridfit._study._process import plugins_for
from hybridfit.plugins import ClusteringSettings


class Problem:
    def __init__(
        self, process: Process, settings: Settings, dataset: Dataset, clustering: ClusteringSettings
    ) -> None:
        self.process, self.settings, self.dataset, self.clustering = process, settings, dataset, clustering
        plugins = plugins_for(process, clustering)
        self.code = code_fingerprint(plugins)
        used = {each.interpolation for each in process.inputs}
        self.interpolators = behaviours({name: plugins["interpolators"][name] for name in sorted(used)})
        self.trainer = _core.Trainer(process, dataset.runs, settings, plugins)
        self.overview = self.trainer.overview()

    @property
    def warnings(self) -> list[str]:
        return [*self.dataset.warnings, *self.overview.warnings]

    def fingerprint(self) -> Fingerprint:
        """What must stay the same for finished starts to count, under the names that a refusal uses."""
        study = [self.process, replace(self.settings, starts=None), self.clustering.model_dump()]
        # The core may choose other settings by the number of starts.
        chosen = [replace(self.overview.settings, starts=None), self.overview.boots]
        return {
            **self.code,  # first, as another version also digests the same study differently
            "the study": digest(plain(study)),
            "the data": data_digest(self.dataset),
            "the settings chosen by default": digest(plain(chosen)),
        }
