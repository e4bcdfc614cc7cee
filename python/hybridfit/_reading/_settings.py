"""What a study says about its data, and which columns it asks for."""

import codecs
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, field_validator

from hybridfit._schema import Table


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else (value,)


def _as_text(value: object) -> object:
    """Runs and sheets are often numbered, and Python callers have paths."""
    return str(value) if isinstance(value, int | PurePath) else value


Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed)]
Header = str | Annotated[StrictInt, Field(ge=0)]
Alternatives = Annotated[tuple[Header, ...], BeforeValidator(_listed)]


class DataSettings(Table):
    """The `[data]` table of a study. A column is a header, a 0-based index, or a list of alternatives."""

    files: Names = ()
    runs: dict[Name, Names] = Field(default_factory=dict)
    sheets: Names = ()
    run: Alternatives | None = None
    time: Alternatives | None = None
    date: Alternatives | None = None
    time_unit: Literal["s", "min", "h", "d"] | None = None
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    false_value: Annotated[tuple[float, ...], BeforeValidator(_listed)] = ()
    columns: dict[str, Alternatives] = Field(default_factory=dict)
    run_table: Name | None = None
    test_runs: Names = ()
    test_files: Names = ()

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"there is no encoding '{name}'; an example is 'cp1251'") from None

    def for_new_data(self, time_column: str | None = None) -> Self:
        """The settings that still apply to other files.

        Given the header of the training data's time column, new files may hold it in another position.
        """
        forgotten = ("files", "runs", "sheets", "run_table", "test_runs", "test_files")
        kept = self.model_dump(exclude=set(forgotten))
        if time_column and time_column not in (self.time or ()):
            kept["time"] = (time_column, *(self.time or (0,)))
        return self.model_validate(kept)


@dataclass(frozen=True)
class Wanted:
    """The model's names to look for in the data."""

    inputs: tuple[str, ...] = ()
    """Must be in a file or in the run table, unless also listed in `optional`."""
    events: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Read if present. They count as samples, unless also listed in `inputs` or `constants`."""
    constants: tuple[str, ...] = ()
    """One value for each run, from the run table or else from a column. They may be absent."""
    sigmas: tuple[str, ...] = ()
    """Read if present, from a file or from the run table."""
    strict: bool = True
    """Whether events, outputs and the run column must be there, as they need not for a prediction."""

    @property
    def names(self) -> tuple[str, ...]:
        """Every name, once."""
        groups = self.inputs, self.events, self.outputs, self.optional, self.sigmas, self.constants
        return tuple(dict.fromkeys(name for group in groups for name in group))

    @property
    def required(self) -> tuple[str, ...]:
        """The names that the data must have."""
        inputs = tuple(name for name in self.inputs if name not in self.optional)
        return inputs + self.events + self.outputs if self.strict else inputs

    @property
    def samples(self) -> tuple[str, ...]:
        """The names for which each number counts once, so that none may be repeated or filled in."""
        optional = (name for name in self.optional if name not in self.inputs + self.constants)
        return (*self.events, *self.outputs, *optional)
