"""The finished starts of a campaign, in a file that survives a kill or a full disk."""

import json
import zlib
from pathlib import Path

import orjson

from hybridfit._files import reading, write_text, writing
from hybridfit._plain import from_plain, json_of
from hybridfit._results._checkpoint import Checkpoint
from hybridfit._results._migrations import FORMAT, migrated_start, require_format
from hybridfit._structs import Start
from hybridfit._study._identity import Fingerprint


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

    def _line(self, network: str, start: Start) -> str:
        """The line break comes first, so that an entry never joins the stump of an earlier one."""
        entry = json_of([network, start])
        return f"\n{_checksum(self._header.encode(), entry)} {entry.decode()}"


def read_journal(path: Path) -> Checkpoint:
    """A line that was cut short or damaged is passed over, so its start counts as unfinished."""
    with reading(path), path.open("rb") as stream:
        first_line = stream.readline().rstrip()
        header = json.loads(first_line)
        require_format(header["format"], path)
        checkpoint = Checkpoint(dict(header["fingerprint"]))
        for line in stream:
            checksum, _, entry = line.rstrip().partition(b" ")
            if checksum == _checksum(first_line, entry).encode():
                network, start = orjson.loads(entry)
                checkpoint.add(network, from_plain(Start, migrated_start(start, header["format"])))
    return checkpoint


def _checksum(header: bytes, entry: bytes) -> str:
    """It covers the header too, so that a start of another study never counts."""
    return f"{zlib.crc32(header + entry):08x}"
