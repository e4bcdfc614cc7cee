"""Which files and frames are read, and what their runs are called if no column says."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hybridfit._data._cells import text_of
from hybridfit._data._formats import count_rows, open_file, unpacked
from hybridfit._data._headers import Finder
from hybridfit._data._settings import DataSettings
from hybridfit._data._sheets import Frame, Sheet
from hybridfit._errors import DataError, StudyError, suggestion

Item = pd.DataFrame | str | os.PathLike[str]
Data = Item | Sequence[Item] | Mapping[str, Item]


@dataclass
class Source:
    """A file or a DataFrame."""

    content: Path | pd.DataFrame
    label: str
    name: str
    """What its run is called, failing a better name."""
    run: str | None = None
    """The run to which the user gave it."""
    named: bool = False
    """Whether the user chose `name`."""
    test: bool = False

    def count_rows(self) -> int:
        """A quick count, which leaves out the rows of workbooks and MATLAB files."""
        return count_rows(self.content, self.label) if isinstance(self.content, Path) else len(self.content)

    def sheets(self, settings: DataSettings, finder: Finder) -> list[Sheet]:
        if isinstance(self.content, Path):
            return open_file(self.content, self.label, settings.encoding, finder.rate)
        return [Frame(self.label, self.content)]


def sources_of(item: Item, folder: Path, name: str = "data", label: str = "the DataFrame") -> list[Source]:
    """A frame, a file, or the files that match a pattern."""
    if isinstance(item, pd.DataFrame):
        return [Source(item, label, name)]
    if not isinstance(item, str | os.PathLike):
        raise DataError(f"Data must be a DataFrame, a path or a list of them, not {type(item).__name__}.")
    pattern = os.path.expanduser(os.fspath(item).replace("\\", "/"))  # noqa: PTH111
    if os.path.isfile(folder / pattern):  # noqa: PTH113
        matches = [pattern]
    else:
        # Instruments write .CSV as often as .csv, and an open workbook leaves a ~$ file beside it.
        any_case = re.sub(r"[A-Za-z](?=\w*$)", lambda c: f"[{c[0].lower()}{c[0].upper()}]", pattern)
        found = glob.glob(any_case, root_dir=folder, recursive=True)  # noqa: PTH207
        matches = [m for m in found if (folder / m).is_file() and not Path(m).name.startswith("~$")]
        matches.sort(key=lambda match: re.sub(r"\d+", lambda digits: digits[0].zfill(12), match))
    if not matches:
        path = folder / pattern
        if os.path.isdir(path):  # noqa: PTH112
            raise DataError(f"{pattern} is a folder. Name its files, as in '{Path(pattern) / '*.csv'}'.")
        neighbours = glob.glob("*", root_dir=path.parent)  # noqa: PTH207
        raise DataError(f"No file matches {path.absolute()}.{suggestion(path.name, neighbours)}")
    return [Source(folder / match, match, text_of(unpacked(Path(match)).stem)) for match in matches]


def _given(data: Data) -> Iterator[Source]:
    if isinstance(data, Mapping):
        for key, item in data.items():
            for source in sources_of(item, Path(), label=f"DataFrame '{key}'"):
                source.name, source.named = text_of(key), True
                yield source
    elif isinstance(data, Sequence) and not isinstance(data, str):
        for number, item in enumerate(data, 1):
            yield from sources_of(item, Path(), f"data{number}", f"DataFrame {number}")
    else:
        yield from sources_of(data, Path())


def list_sources(
    settings: DataSettings, folder: Path, data: Data | None, tables: list[Source]
) -> list[Source]:
    """Each file once, however many patterns match it, and never the run table."""

    def identity(source: Source) -> object:
        return source.content.resolve() if isinstance(source.content, Path) else id(source)

    def matching(patterns: tuple[str, ...]) -> list[Source]:
        return [source for pattern in patterns for source in sources_of(pattern, folder)]

    sources: dict[object, Source] = {}
    for source in matching(settings.files) if data is None else _given(data):
        sources.setdefault(identity(source), source)
    for source in matching(settings.test_files):
        sources.setdefault(identity(source), source).test = True
    has_files = data is None or any(isinstance(source.content, Path) for source in sources.values())
    for run, patterns in settings.runs.items() if has_files else ():
        for source in matching(patterns):
            source = (sources.setdefault if data is None else sources.get)(identity(source), source)
            if source.run not in (None, text_of(run)):
                raise StudyError(f"[data] runs gives {source.label} to both '{source.run}' and '{run}'.")
            source.run = text_of(run)
    # A workbook that is listed by name may have both the run table and data.
    for table in tables:
        if len(sources) > 1 and table.label not in settings.files:
            sources.pop(identity(table), None)
    if not sources:
        raise DataError("There is no data. Name the files under [data] files, or pass a DataFrame as data.")
    return list(sources.values())
