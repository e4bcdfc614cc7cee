"""Reads a results folder, and makes sure that its files belong together."""

from contextlib import suppress
from pathlib import Path

from hybridfit._data import Run
from hybridfit._errors import ModelError
from hybridfit._files import StrPath, as_path, reading
from hybridfit._model._ensemble import Ensemble
from hybridfit._model._model import MODEL, Model, load
from hybridfit._notices import warn
from hybridfit._results._folder import JOURNAL, RECORD, RUNS, load_runs
from hybridfit._results._journal import read_journal
from hybridfit._results._record_file import RecordFile
from hybridfit._results._result import Result
from hybridfit._structs import names
from hybridfit._study._identity import data_digest


def load_result(folder: StrPath) -> Result:
    """Read a results folder. It needs neither the study nor the data files."""
    path = as_path(folder)
    with reading(path / RECORD):
        if not (path / RECORD).is_file():
            unfinished = (path / JOURNAL).is_file()
            remedy = "Resume its training first." if unfinished else "Give the folder that training wrote."
            raise ModelError(f"{path} holds no finished result. {remedy}")
    checkpoint = read_journal(path / JOURNAL)
    stored = RecordFile(path, checkpoint)
    result = Result(load(path / MODEL), load_runs(path / RUNS), checkpoint, stored.record)
    if stored.fingerprint not in (None, checkpoint.fingerprint):
        raise _mixed(path, RECORD)
    if data_digest(result.dataset) != checkpoint.fingerprint.get("the data"):
        raise _mixed(path, RUNS)
    result.dataset.add_empty_columns(result.model.events)
    with reading(path / JOURNAL):  # a start that is missing would shift the ids of the models
        _ = [result.kept[number] for number in result.member_ids]
    if not stored.has_its_model():
        result.model = _default_model(result, path, is_changed=stored.model_digest is not None)
    return result


def runs_beside(file: Path, ensemble: Ensemble) -> list[Run] | None:
    """The runs of the results folder that a model's file lies in, if it is of the same balances and data."""
    with suppress(ModelError):
        dataset, own = load_runs(file.parent / RUNS), load(file.parent / MODEL).ensemble
        if own.reading == ensemble.reading and own.process.states == ensemble.process.states:
            dataset.add_empty_columns(names(own.process.events))
            return dataset.runs
    return None


def _default_model(result: Result, folder: Path, *, is_changed: bool) -> Model:
    """The default ensemble, where the model file is not known to be the one that training wrote."""
    found = result.model.ensemble.core.members()
    default = [result.kept[number].member for number in result.member_ids]
    is_default = len(found) == len(default) and all(
        own.has_same_fit(other) for own, other in zip(found, default, strict=True)
    )
    if is_default and not is_changed:
        return result.model
    are_kept = (any(member.has_same_fit(kept.member) for kept in result.kept.values()) for member in found)
    if is_default or not all(are_kept):
        raise _mixed(folder, MODEL)
    warn([f"{folder / MODEL} was replaced by a selection. This result holds the default ensemble."])
    return result.select(result.member_ids)


def _mixed(folder: Path, name: str) -> ModelError:
    return ModelError(
        f"{folder / name} does not belong to the training in {JOURNAL}: one of the two was changed "
        "or replaced. Put the right file back, or resume the training to write the results again."
    )
