"""What was understood of a study and its data, before any training."""

import json
from typing import Any

import pandas as pd

from hybridfit._data import Dataset
from hybridfit._plain import plain
from hybridfit._structs import Overview


class Check:
    """Print it to see everything."""

    def __init__(self, overview: Overview, dataset: Dataset) -> None:
        self._overview = overview
        self.decisions = overview.decisions
        """What was chosen for the user, each with a `topic`, a `subject` and a `text`."""
        self.notes = dataset.notes
        """What was skipped or assumed in reading."""
        self.warnings = [*dataset.warnings, *overview.warnings]

    @property
    def overview(self) -> dict[str, Any]:
        """The core's account: settings with every choice made, runs, outputs, boots, unknowns and samples."""
        return dict(plain(self._overview))

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run: its span and rows, the samples of each output, and the events that fire."""
        rows = [
            {
                "run": run.name,
                "role": "test" if run.test else "train",
                "start": run.start,
                "end": run.end,
                "rows": run.rows,
                "skipped": run.skipped_rows,
                **{f"{name} samples": run.samples[name] for name in self._overview.outputs},
                **{f"{name} events": count for name, count in run.events.items()},
            }
            for run in self._overview.runs
        ]
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        overview = self._overview
        spreads = zip(overview.outputs, plain(overview.spreads), strict=True)
        settings = (
            f"{key} = {json.dumps(value)}"
            for key, value in plain(overview.settings).items()
            if value not in (None, {})
        )
        lines = [
            self.runs.to_string(index=False, float_format="{:.6g}".format),
            "",
            "Outputs, with the standard deviation of their samples: "
            + ", ".join(f"{name} ({spread or 0:.3g})" for name, spread in spreads),
            f"{overview.unknowns} weights and parameters will be fitted to {overview.samples} samples.",
            f"Training: {', '.join(settings)}",
            *(decision.text for decision in self.decisions),
            *(f"Note: {note}" for note in self.notes),
        ]
        return "\n".join(lines)
