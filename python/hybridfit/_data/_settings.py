"""What a study says about its data, and which columns it asks for."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictFloat, StrictInt, field_validator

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
    start: StrictFloat | Literal["first"] | None = None
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    false_value: Annotated[tuple[float, ...], BeforeValidator(_listed)] = ()
    columns: dict[str, Alternatives] = Field(default_factory=dict)
    variable: str = "variable"
    value: str = "value"
    replicates: bool = False
    run_table: Names = ()
    test_runs: Names = ()
    test_files: Names = ()

    @field_validator("run_table", mode="before")
    @classmethod
    def _none_is_no_table(cls, files: object) -> object:
        return () if files is None else files

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"there is no encoding '{name}'; an example is 'cp1251'") from None

    def header_of(self, name: str) -> str:
        """The column's header, which often holds the unit."""
        return next((each for each in self.columns.get(name, ()) if isinstance(each, str)), name)

    def for_new_data(self, *time_headers: str) -> Self:
        """The settings that still apply to other files, given the headers of the training's time."""
        forgotten = ("files", "runs", "sheets", "run_table", "test_runs", "test_files", "start")
        kept = self.model_dump(exclude=set(forgotten))
        if time_headers:
            names = [option for option in self.time or () if isinstance(option, str)]
            kept["time"] = tuple(dict.fromkeys((*names, *time_headers, *(self.time or (0,)))))
        return self.model_validate(kept)


@dataclass(frozen=True)
class Precedent:
    """What the training data was like, by which to notice that new data means something else."""

    headers: tuple[str, ...] = ()
    sampled: tuple[str, ...] = ()
    """The states that had a column."""
    captions: Mapping[str, str] = field(default_factory=dict)
    """See `Layout.captions`."""


@dataclass(frozen=True)
class Wanted:
    """The model's names to look for in the data."""

    inputs: tuple[str, ...] = ()
    """From a file or from the run table."""
    events: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Samples that are read if present."""
    dispensable: tuple[str, ...] = ()
    """The inputs and events that a run may lack."""
    constants: tuple[str, ...] = ()
    """One value for each run, from the run table or else from a column. They may be absent."""
    sigmas: tuple[str, ...] = ()
    """Read if present, from a file or from the run table."""
    groups: tuple[str, ...] = ()
    """Columns of labels, from a file or from the run table. They are not among `names`."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """The detection limits of outputs."""
    strict: bool = True
    """Whether outputs and the run column must be there, as they need not for a prediction."""
    precedent: Precedent | None = None
    """For a trained model."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Every name, once."""
        groups = self.inputs, self.events, self.outputs, self.optional, self.sigmas, self.constants
        return tuple(dict.fromkeys(name for group in groups for name in group))

    @cached_property
    def in_every_run(self) -> tuple[str, ...]:
        return tuple(name for name in self.inputs + self.events if name not in self.dispensable)

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The names that some run must have."""
        return self.in_every_run + (self.inputs + self.outputs if self.strict else ())

    @cached_property
    def measured(self) -> tuple[str, ...]:
        """The names for which an empty cell means that no sample was taken, and no more."""
        others = self.inputs + self.events + self.constants
        return tuple(name for name in dict.fromkeys(self.outputs + self.optional) if name not in others)

    @cached_property
    def samples(self) -> tuple[str, ...]:
        """The names for which each number counts once, so that none may be repeated or filled in."""
        return tuple(dict.fromkeys(self.events + self.outputs + self.measured))
