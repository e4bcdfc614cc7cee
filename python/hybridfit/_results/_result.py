"""What a training gives, and how it is written to a folder."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pandas as pd

from hybridfit import _core
from hybridfit._csv import save_csv
from hybridfit._data import Dataset
from hybridfit._errors import StudyError
from hybridfit._files import StrPath, as_path, write_text
from hybridfit._model._model import MODEL, Model
from hybridfit._plain import plain
from hybridfit._results import _folder
from hybridfit._results._checkpoint import Checkpoint
from hybridfit._results._grades import Grades
from hybridfit._results._journal import Journal
from hybridfit._results._record import Record
from hybridfit._results._record_file import write_record
from hybridfit._results._variation import noise_table, outlier_table, run_table
from hybridfit._structs import KeptModel, Start
from hybridfit._version import __version__

if TYPE_CHECKING:
    from hybridfit._report._plots import ResultPlots

_ERRORS = ["train_error", "valid_error"]


@dataclass(eq=False, repr=False)
class Result:
    """The kept models of all starts, and the default ensemble."""

    model: Model
    """The best validation model of each boot that did not get stuck."""
    dataset: Dataset
    """The runs as they were read, test runs included."""
    checkpoint: Checkpoint
    """Give it to `resume=` to add more starts."""
    record: Record
    """For the package's own use."""

    def __post_init__(self) -> None:
        self.model.ensemble.origin = self.dataset.runs

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # a model pickles without its runs

    @property
    def study(self) -> dict[str, Any]:
        """The study's tables, with overrides and the network that a search chose."""
        return self.record.study

    @property
    def overview(self) -> dict[str, Any]:
        """What the core understood and chose: settings, runs, outputs, boots."""
        return dict(plain(self.record.overview))

    @property
    def warnings(self) -> list[str]:
        return self.record.warnings

    @property
    def test(self) -> dict[str, dict[str, float | None]]:
        """For each output, the `rmse`, `r2` and `samples` of the model on the test runs."""
        scores = plain(self.record.scores.test)
        return {name: {key: each[key] for key in ("rmse", "r2", "samples")} for name, each in scores.items()}

    @property
    def noise(self) -> pd.DataFrame:
        """A row for each output. A sample's standard deviation is hypot(constant, relative * value)."""
        return noise_table(self.model)

    @property
    def outliers(self) -> pd.DataFrame:
        """The samples that lie far from what the rest of their run leads one to expect."""
        return outlier_table(self.record.outliers, self.model, self.dataset)

    @property
    def run_estimates(self) -> pd.DataFrame:
        """A row for each run: each state's initial value, a factor on each rate, and its own parameters."""
        return run_table(self.record.run_estimates, self.model, self.dataset)

    @property
    def grades(self) -> Grades:
        """For the package's own use."""
        stretches = self.record.overview.holds_out_stretches
        return Grades(vars(self.record.scores), self.model.outputs, stretches=stretches)

    @cached_property
    def starts(self) -> list[Start]:
        finished = self.checkpoint.starts[self.record.network]
        return [finished[each] for each in self.record.overview.start_ids()]

    @cached_property
    def kept(self) -> dict[int, KeptModel]:
        """The kept models by their id."""
        return dict(enumerate((kept for start in self.starts for kept in start.kept), 1))

    @property
    def iterations(self) -> int:
        """Weight updates made, over all starts."""
        return sum(start.iterations for start in self.starts)

    @cached_property
    def models(self) -> pd.DataFrame:
        """A row for each kept model."""
        pairs = ((start, kept) for start in self.starts for kept in start.kept)
        rows = [
            (number, start.boot, start.start, kept.step, kept.iteration, kept.train_error, kept.valid_error)
            for number, (start, kept) in enumerate(pairs, 1)
        ]
        return pd.DataFrame(rows, columns=["id", "boot", "start", "step", "iteration", *_ERRORS])

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The learning curve of each start, thinned."""
        rows = [
            (start.boot, start.start, point.iteration, point.train_error, point.valid_error)
            for start in self.starts
            for point in start.curve
        ]
        return pd.DataFrame(rows, columns=["boot", "start", "iteration", *_ERRORS])

    @property
    def search(self) -> pd.DataFrame | None:
        """After a search, a row for each network that was tried."""
        return pd.DataFrame(self.record.candidates) if self.record.candidates else None

    @property
    def member_ids(self) -> list[int]:
        """The rows of `models` that make up `model`."""
        return list(self.record.members)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        overview, estimates = self.record.overview, self.model.parameters
        network = self.model.process["network"]
        if not network["per"]:
            del network["per"]
        summary = {
            "iterations": self.iterations,
            **self._mean_errors(),
            "holds_out_runs": overview.holds_out_runs,
            "holds_out_stretches": overview.holds_out_stretches,
            **({"test": self.test} if self.test else {}),
            "skill": self.grades.skill,
            "parameters": {name: each.value for name, each in estimates.items()},
            "standard_errors": {name: each.standard_error for name, each in estimates.items()},
            "intervals": {name: [each.low, each.high] for name, each in estimates.items()},
            "statuses": {name: each.status for name, each in estimates.items()},
            "noise": self.noise.drop(columns="output").to_dict("index"),
            "outliers": len(self.record.outliers),
            "members": self.record.members,
            "boots": overview.boots,
            "stopped": dict(Counter(start.stopped for start in self.starts).most_common()),
            "starts_at_best": self.record.starts_at_best,
            "failed_starts": [
                {"boot": each.boot, "start": each.start} for each in self.starts if not each.kept
            ],
            "decisions": self.record.decisions,
            "warnings": self.warnings,
            "network": network if self.model.rates else None,
            "settings": overview.settings,
            "version": __version__,
            "variant": _core.variant,
        }
        return dict(plain(summary))

    def select(self, ids: int | Iterable[int]) -> Model:
        """One kept model or an ensemble of several, by their `id` in `models`."""
        chosen = list(dict.fromkeys(ids)) if isinstance(ids, Iterable) else [ids]
        if not chosen:
            raise StudyError("Give the id of at least one model.")
        for each in chosen:
            if not isinstance(each, Integral) or each not in self.kept:
                raise StudyError(f"No kept model has the id {each!r}. The ids are 1 to {len(self.kept)}.")
        runs = [run for run in self.dataset.runs if not run.test]
        return Model(self.model.ensemble.with_members([self.kept[each].member for each in chosen], runs))

    def save(self, folder: StrPath) -> None:
        """Write the results folder. An earlier result there moves into a sub-folder."""
        with _folder.locked(path := as_path(folder)):
            write_folder(self, path)

    def report(self, file: StrPath) -> None:
        """Write the report, one HTML file that works offline."""
        _write_report(self, file, in_folder=False)

    @property
    def plot(self) -> "ResultPlots":
        """The report's figures, as in `result.plot.runs()`."""
        from hybridfit._report._plots import ResultPlots

        return ResultPlots(self)

    def _repr_html_(self) -> str:
        from hybridfit._report._html import result_html

        return result_html(self)

    def __repr__(self) -> str:
        errors = self._mean_errors()
        if not self.record.overview.holds_out_runs:
            del errors["valid_error"]
        shown = ", ".join(f"{name} {error:.3g}" for name, error in errors.items())
        return f"<Result: {len(self.kept)} kept models of {len(self.starts)} starts, {shown}>"

    def _mean_errors(self) -> dict[str, float]:
        members = [self.kept[number] for number in self.record.members]
        return {name: fmean(getattr(each, name) for each in members) for name in _ERRORS}


def write_folder(result: Result, folder: Path) -> None:
    _folder.clear(folder)
    Journal(folder / _folder.JOURNAL, result.checkpoint.fingerprint).write(result.checkpoint)
    write_files(result, folder)


def write_files(result: Result, folder: Path) -> None:
    """Every file of a results folder but the journal of starts."""
    result.model.save(folder / MODEL)
    save_csv(result.models, folder / _folder.MODELS)
    save_csv(result.noise, folder / _folder.NOISE)
    save_csv(result.outliers, folder / _folder.OUTLIERS)
    save_csv(result.run_estimates, folder / _folder.RUN_ESTIMATES)
    if len(groups := result.model.groups):
        save_csv(groups, folder / _folder.GROUPS)
    write_text(folder / _folder.SUMMARY, json.dumps(result.summary, indent=2) + "\n")
    if (search := result.search) is not None:
        save_csv(search, folder / _folder.SEARCH)
    _folder.save_runs(result.dataset, folder / _folder.RUNS)
    write_record(folder, result.record, result.checkpoint.fingerprint)
    _write_report(result, folder / _folder.REPORT, in_folder=True)  # last, as the result is whole without it


def _write_report(result: Result, file: StrPath, *, in_folder: bool) -> None:
    from hybridfit._report._page import page

    write_text(file, page(result, in_folder=in_folder))
