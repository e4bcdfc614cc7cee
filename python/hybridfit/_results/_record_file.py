"""result.json: a record, and the marks that tell which other files are its own."""

import json
from pathlib import Path

from hybridfit._errors import ModelError
from hybridfit._files import reading, write_text
from hybridfit._model._model import MODEL
from hybridfit._plain import from_plain, plain
from hybridfit._results._checkpoint import Checkpoint
from hybridfit._results._folder import RECORD
from hybridfit._results._migrations import FORMAT, migrated_record, require_format
from hybridfit._results._record import Record
from hybridfit._study._identity import Fingerprint, digest, first_change


class RecordFile:
    def __init__(self, folder: Path, checkpoint: Checkpoint) -> None:
        self._folder = folder
        with reading(folder / RECORD):
            stored = dict(json.loads((folder / RECORD).read_bytes()))
            require_format(stored["format"], folder)
            self.record = from_plain(Record, migrated_record(stored, checkpoint))
        # Version 1 has neither mark.
        self.fingerprint: Fingerprint | None = stored.get("fingerprint")
        self.model_digest: str | None = stored.get("model")

    def has_its_model(self) -> bool:
        try:
            return self.model_digest == _model_digest(self._folder)
        except ModelError:
            return False


def write_record(folder: Path, record: Record, fingerprint: Fingerprint) -> None:
    """The model file must be written first."""
    marks = {"format": FORMAT, "fingerprint": fingerprint, "model": _model_digest(folder)}
    write_text(folder / RECORD, json.dumps(marks | plain(record)))


def own_record(folder: Path, checkpoint: Checkpoint) -> RecordFile | None:
    """The folder's record, if it holds a finished result of this very training."""
    try:
        found = RecordFile(folder, checkpoint)
    except ModelError:
        return None
    return None if first_change(found.fingerprint or {}, checkpoint.fingerprint) else found


def _model_digest(folder: Path) -> str:
    """Of the content, as version control may change the ends of lines."""
    with reading(folder / MODEL):
        return digest(json.loads((folder / MODEL).read_bytes()))
