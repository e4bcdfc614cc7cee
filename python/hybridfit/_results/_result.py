"""What a training gives, and the folder that holds it."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hybridfit import _core
from hybridfit._csv import save_csv
from hybridfit._data import Dataset
from hybridfit._errors import ModelError, StudyError
from hybridfit._files import StrPath, as_path, reading, write_text
from hybridfit._model._model import MODEL, Model, load
from hybridfit._model._prediction import Scores
from hybridfit._notices import warn
from hybridfit._results import _folder
from hybridfit._results._checkpoint import Checkpoint, Journal, Start
from hybridfit._results._record import has_its_model, read_record, write_record
from hybridfit._results._starts import best_of_each_boot, error_of, start_ids
from hybridfit._study._identity import data_digest
from hybridfit._study._overview import Overview
from hybridfit._version import __version__

if TYPE_CHECKING:
    from hybridfit._report._plots import ResultPlots

_ERRORS = ["train_error", "valid_error"]
_RECORDED = ("study", "overview", "warnings", "test", "network", "candidates")


@dataclass(eq=False, repr=False)
class Result:
    """The kept models of all starts, and the default ensemble."""

    model: Model
    """The best validation model of each boot that did not get stuck."""
    dataset: Dataset
    """The runs as they were read, test runs included."""
    checkpoint: Checkpoint
    """Give it to `resume=` to add more starts."""
    study: dict[str, Any]
    """The study's tables, with overrides and the network that a search chose."""
    overview: Overview
    """What the core understood and chose: settings, runs, outputs, boots."""
    warnings: list[str] = field(default_factory=list)
    test: Scores = field(default_factory=dict)
    """For each output, the `rmse` and `r2` of the model on the test runs."""
    network: str = ""
    """After a search, the name of the chosen network."""
    candidates: list[dict[str, Any]] = field(default_factory=list)

    @cached_property
    def starts(self) -> list[Start]:
        return [self.checkpoint.starts[self.network][each] for each in start_ids(self.overview)]

    @property
    def iterations(self) -> int:
        """Weight updates made, over all starts."""
        return sum(start["iterations"] for start in self.starts)

    @cached_property
    def models(self) -> pd.DataFrame:
        """A row for each kept model."""
        rows = [
            (number, start["boot"], start["start"], kept["step"], kept["iteration"], *_errors(kept))
            for number, (start, kept) in self._kept.items()
        ]
        return pd.DataFrame(rows, columns=["id", "boot", "start", "step", "iteration", *_ERRORS])

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The learning curve of each start, thinned."""
        rows = [
            (start["boot"], start["start"], point["iteration"], *_errors(point))
            for start in self.starts
            for point in start["curve"]
        ]
        return pd.DataFrame(rows, columns=["boot", "start", "iteration", *_ERRORS])

    @property
    def search(self) -> pd.DataFrame | None:
        """After a search, a row for each network that was tried."""
        return pd.DataFrame(self.candidates) if self.candidates else None

    @property
    def member_ids(self) -> list[int]:
        """The rows of `models` that make up `model`."""
        numbers = {id(kept): number for number, (_, kept) in self._kept.items()}
        return [numbers[id(kept)] for kept in best_of_each_boot(self.starts).values()]

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        members = best_of_each_boot(self.starts).values()
        means = {name: sum(error_of(kept, name) for kept in members) / len(members) for name in _ERRORS}
        estimates = self.model.parameters
        return {
            "iterations": self.iterations,
            **{name: _finite(mean) for name, mean in means.items()},
            **({"test": self.test} if self.test else {}),
            "parameters": {name: each.value for name, each in estimates.items()},
            "standard_errors": {name: _finite(each.standard_error) for name, each in estimates.items()},
            "members": self.member_ids,
            "boots": self.overview["boots"],
            "failed_starts": [
                {"boot": start["boot"], "start": start["start"]} for start in self.starts if not start["kept"]
            ],
            "warnings": self.warnings,
            "network": self.model.process["network"] if self.model.rates else None,
            "settings": self.overview["settings"],
            "version": __version__,
            "variant": _core.variant,
        }

    def select(self, ids: int | Iterable[int]) -> Model:
        """One kept model or an ensemble of several, by their `id` in `models`."""
        chosen = list(dict.fromkeys(ids)) if isinstance(ids, Iterable) else [ids]
        if not chosen:
            raise StudyError("Give the id of at least one model.")
        for each in chosen:
            if not isinstance(each, Integral) or each not in self._kept:
                raise StudyError(f"No kept model has the id {each!r}. The ids are 1 to {len(self._kept)}.")
        runs = [run for run in self.dataset.runs if not run.test]
        return self.model._with_members([self._kept[each][1]["member"] for each in chosen], runs)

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
        summary = self.summary
        errors = ", ".join(f"{name} {error_of(summary, name):.3g}" for name in _ERRORS)
        return f"<Result: {len(self._kept)} kept models of {len(self.starts)} starts, {errors}>"

    @cached_property
    def _kept(self) -> dict[int, tuple[Start, dict[str, Any]]]:
        return dict(enumerate(((start, kept) for start in self.starts for kept in start["kept"]), 1))


def write_folder(result: Result, folder: Path) -> None:
    _folder.clear(folder)
    Journal(folder / _folder.JOURNAL, result.checkpoint.fingerprint).write(result.checkpoint)
    write_files(result, folder)


def write_files(result: Result, folder: Path) -> None:
    """Every file of a results folder but the journal of starts."""
    result.model.save(folder / MODEL)
    save_csv(result.models, folder / _folder.MODELS)
    write_text(folder / _folder.SUMMARY, json.dumps(result.summary, indent=2) + "\n")
    if (search := result.search) is not None:
        save_csv(search, folder / _folder.SEARCH)
    _folder.save_runs(result.dataset, folder / _folder.RUNS)
    fields = {name: getattr(result, name) for name in _RECORDED}
    write_record(folder, fields, result.checkpoint.fingerprint)
    _write_report(result, folder / _folder.REPORT, in_folder=True)  # last, as the result is whole without it


def load_result(folder: StrPath) -> Result:
    """Read a results folder. It needs neither the study nor the data files."""
    path = as_path(folder)
    with reading(path / _folder.RECORD):
        if not (path / _folder.RECORD).is_file():
            unfinished = (path / _folder.JOURNAL).is_file()
            remedy = "Resume its training first." if unfinished else "Give the folder that training wrote."
            raise ModelError(f"{path} holds no finished result. {remedy}")
        record = read_record(path)
        result = Result(
            load(path / MODEL),
            _folder.load_runs(path / _folder.RUNS),
            Journal.read(path / _folder.JOURNAL),
            **{name: record[name] for name in _RECORDED},
        )
    fingerprint = result.checkpoint.fingerprint
    if record.get("fingerprint", fingerprint) != fingerprint:
        raise _mixed(path, _folder.RECORD)
    if data_digest(result.dataset) != fingerprint.get("the data"):
        raise _mixed(path, _folder.RUNS)
    result.dataset.add_empty_columns(event["name"] for event in result.model.process["events"])
    with reading(path / _folder.JOURNAL):
        _ = result.starts  # a start that is missing would shift the ids of the models
    if not has_its_model(path, record):
        result.model = _default_model(result, path, is_changed="model" in record)
    return result


def _default_model(result: Result, folder: Path, *, is_changed: bool) -> Model:
    """The default ensemble, where the model file is not known to be the one that training wrote."""
    found = [_fitted(member) for member in json.loads(result.model.to_json())["members"]]
    kept = {number: _fitted(json.loads(each["member"])) for number, (_, each) in result._kept.items()}
    is_default = found == [kept[number] for number in result.member_ids]
    if is_default and not is_changed:
        return result.model
    if is_default or any(member not in kept.values() for member in found):
        raise _mixed(folder, MODEL)
    warn([f"{folder / MODEL} was replaced by a selection. This result holds the default ensemble."])
    return result.select(result.member_ids)


def _fitted(member: dict[str, Any]) -> list[float]:
    return [*member["weights"], *member["parameters"]]


def _mixed(folder: Path, name: str) -> ModelError:
    return ModelError(
        f"{folder / name} does not belong to the training in {_folder.JOURNAL}: one of the two was changed "
        "or replaced. Put the right file back, or resume the training to write the results again."
    )


def _write_report(result: Result, file: StrPath, *, in_folder: bool) -> None:
    from hybridfit._report._page import page

    write_text(file, page(result, in_folder=in_folder))


def _errors(entry: dict[str, Any]) -> list[float]:
    return [error_of(entry, name) for name in _ERRORS]


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
