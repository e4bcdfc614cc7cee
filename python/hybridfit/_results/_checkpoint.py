"""The finished starts of a campaign, in memory and in a journal that survives a kill or a full disk."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hybridfit._errors import ModelError, StudyError
from hybridfit._files import reading, write_text, writing
from hybridfit._study._identity import Fingerprint, first_change

FORMAT = 1

StartId = tuple[int, int]  # boot and start, counted from 1
Start = dict[str, Any]  # the Start of training.hpp


@dataclass
class Checkpoint:
    """Finished starts. Give it to `resume=` to go on from them."""

    fingerprint: Fingerprint = field(repr=False)
    """Of each thing that decides a start's result."""
    starts: dict[str, dict[StartId, Start]] = field(default_factory=dict, repr=False)
    """By network: a search tries several, and a training has only ""."""

    def __len__(self) -> int:
        return sum(map(len, self.starts.values()))

    def add(self, network: str, start: Start) -> None:
        self.starts.setdefault(network, {})[start["boot"], start["start"]] = start

    def require(self, fingerprint: Fingerprint, place: str) -> None:
        if changed := first_change(self.fingerprint, fingerprint):
            raise StudyError(
                f"Cannot resume {place}: {changed} changed. Only training.starts and "
                "training.threads may differ. Undo the change, or train anew without resuming."
            )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. `checkpoint` holds the starts that had finished."""

    def __init__(self, message: str, checkpoint: Checkpoint) -> None:
        super().__init__(message, checkpoint)
        self.checkpoint = checkpoint

    def __str__(self) -> str:
        return str(self.args[0])


class Journal:
    """A header line, then a line with a checksum for each finished start."""

    def __init__(self, path: Path, fingerprint: Fingerprint) -> None:
        self.path = path
        self._header = json.dumps({"format": FORMAT, "fingerprint": fingerprint})

    def exists(self) -> bool:
        with writing(self.path):
            return self.path.is_file()

    def is_intact(self) -> bool:
        """False if it was deleted, or if another training has taken the folder meanwhile."""
        if not self.exists():
            return False
        with writing(self.path), self.path.open("rb") as stream:
            return stream.readline().rstrip() == self._header.encode()

    def write(self, checkpoint: Checkpoint) -> None:
        starts = ((network, start) for network, each in checkpoint.starts.items() for start in each.values())
        write_text(self.path, self._header + "".join(self._line(*entry) for entry in starts))

    def append(self, network: str, start: Start) -> None:
        with writing(self.path), self.path.open("ab") as stream:
            stream.write(self._line(network, start).encode())

    @classmethod
    def read(cls, path: Path) -> Checkpoint:
        """A line that was cut short or damaged is passed over, so its start counts as unfinished."""
        with reading(path), path.open("rb") as stream:
            header = json.loads(stream.readline())
            require_format(header["format"], path)
            checkpoint = Checkpoint(dict(header["fingerprint"]))
            journal = cls(path, checkpoint.fingerprint)
            for line in stream:
                checksum, _, record = line.rstrip().partition(b" ")
                if checksum == journal._checksum(record).encode():
                    checkpoint.add(*json.loads(record))
        return checkpoint

    def _line(self, network: str, start: Start) -> str:
        """The line break comes first, so that a record never joins the stump of an earlier one."""
        record = json.dumps([network, start], separators=(",", ":"))
        return f"\n{self._checksum(record.encode())} {record}"

    def _checksum(self, record: bytes) -> str:
        """It covers the header too, so that a start of another study never counts."""
        return f"{zlib.crc32(self._header.encode() + record):08x}"


def require_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise ModelError(f"{path} was written by a newer hybridfit. Upgrade hybridfit to read it.")
