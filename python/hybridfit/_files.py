"""The product's own files. They are written whole or not at all, and never over earlier work."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile

from hybridfit._errors import HybridFitError, ModelError
from hybridfit._notices import warn

StrPath = str | os.PathLike[str]


class WriteError(HybridFitError):
    """A file or folder cannot be written."""


def as_path(file: StrPath) -> Path:
    return Path(os.path.expanduser(file))  # noqa: PTH111  (Path.expanduser raises on a name like ~old.toml)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into a message that names the path."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise WriteError(f"Cannot write {path}: {reason}.") from None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong with one of the product's own files into a message that names it."""
    try:
        yield
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, LookupError, TypeError, EOFError, BadZipFile) as error:
        raise ModelError(f"{path} is damaged, or is not a file that hybridfit wrote.") from error


@contextmanager
def replacing(file: StrPath) -> Iterator[BinaryIO]:
    """A stream whose content takes the file's place only once all of it is on the disk."""
    path = as_path(file)
    with writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as stream:
                yield stream
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_text(file: StrPath, text: str) -> None:
    with replacing(file) as stream:
        stream.write(text.encode())


def move_aside(folder: Path, names: Iterable[str]) -> None:
    """Move those of the files that exist into a new sub-folder, and tell the user."""
    present = [name for name in names if (folder / name).is_file()]
    if not present:
        return
    with writing(folder):
        aside = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
        aside.mkdir()
        for name in present:
            (folder / name).rename(aside / name)
    warn([f"{folder} held earlier work, which is now in {aside}."])
