"""result.json: what a finished result knows beyond its other files, and which files are its own."""

import json
from pathlib import Path
from typing import Any

from hybridfit._errors import ModelError
from hybridfit._files import reading, write_text
from hybridfit._model._model import MODEL
from hybridfit._results._checkpoint import FORMAT, require_format
from hybridfit._results._folder import RECORD
from hybridfit._study._identity import Fingerprint, digest, first_change

Record = dict[str, Any]


def write_record(folder: Path, fields: Record, fingerprint: Fingerprint) -> None:
    """The model file must be written first."""
    marks = {"format": FORMAT, "fingerprint": fingerprint, "model": _model_digest(folder)}
    write_text(folder / RECORD, json.dumps(marks | fields))


def read_record(folder: Path) -> Record:
    with reading(folder / RECORD):
        record = dict(json.loads((folder / RECORD).read_bytes()))
        require_format(record["format"], folder)
    return record


def own_record(folder: Path, fingerprint: Fingerprint) -> Record | None:
    """The folder's record, if it holds a finished result of this very training."""
    try:
        record = read_record(folder)
    except ModelError:
        return None
    return None if first_change(record.get("fingerprint", {}), fingerprint) else record


def has_its_model(folder: Path, record: Record) -> bool:
    try:
        return record.get("model") == _model_digest(folder)
    except ModelError:
        return False


def _model_digest(folder: Path) -> str:
    """Of the content, as version control may change the ends of lines."""
    with reading(folder / MODEL):
        return digest(json.loads((folder / MODEL).read_bytes()))
