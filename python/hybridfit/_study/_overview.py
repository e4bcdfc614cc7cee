"""What was understood of a study and its data, before any training."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

Overview = dict[str, Any]  # the Overview of training.hpp


@dataclass(frozen=True, repr=False)
class Check:
    """Print it to see everything."""

    overview: Overview
    """The core's account: settings with every choice made, runs, outputs, boots, unknowns and samples."""
    notes: list[str]
    """What was skipped or assumed in reading."""
    warnings: list[str]

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run: its span and rows, the samples of each output, and the events that fire."""
        events = dict.fromkeys(name for run in self.overview["runs"] for name in run["events"])
        rows = [
            {
                "run": run["name"],
                "role": "test" if run["test"] else "train",
                **{key: run[key] for key in ("start", "end", "rows")},
                "skipped": run["skipped_rows"],
                **{f"{name} samples": run["samples"].get(name, 0) for name in self.overview["outputs"]},
                **{f"{name} events": run["events"].get(name, 0) for name in events},
            }
            for run in self.overview["runs"]
        ]
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        overview = self.overview
        spreads = zip(overview["outputs"], overview["spreads"], strict=True)
        settings = (
            f"{key} = {json.dumps(value)}"
            for key, value in overview["settings"].items()
            if value not in (None, {})
        )
        lines = [
            self.runs.to_string(index=False, float_format="{:.6g}".format),
            "",
            "Outputs, with the standard deviation of their samples: "
            + ", ".join(f"{name} ({spread or 0:.3g})" for name, spread in spreads),
            f"{overview['unknowns']} weights and parameters will be fitted to {overview['samples']} samples.",
            f"Training: {', '.join(settings)}",
            *(each["text"] for each in overview["decisions"] if each["topic"] != "setting"),
            *(f"Note: {note}" for note in self.notes),
        ]
        return "\n".join(lines)
