"""The core's structs, field for field as in cpp/src/storage/fields.hpp. Its headers say what each means.

A field that is None takes the core's default. One that a results folder may lack needs a default here.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Literal, Protocol

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BeforeValidator, PlainValidator

from hybridfit import _core

Floats = NDArray[np.float64]
# JSON writes every number that is not finite as null.
Figure = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]
Error = Annotated[float, BeforeValidator(lambda value: math.inf if value is None else value)]

Stopped = Literal["converged", "patience", "iteration limit", "diverged", "unknown"]
Status = Literal["determined", "at bound", "undetermined"]
StartId = tuple[int, int]  # boot and start, counted from 1


class Named(Protocol):
    @property
    def name(self) -> str: ...


def names(entries: Iterable[Named]) -> tuple[str, ...]:
    return tuple(entry.name for entry in entries)


# process.hpp


@dataclass(frozen=True)
class Input:
    name: str
    interpolation: str
    package: str
    missing: float | None = None
    hold: bool = False


@dataclass(frozen=True)
class Constant:
    name: str
    value: float


@dataclass(frozen=True)
class Parameter:
    name: str
    start: float
    min: float | None
    max: float | None
    per: str | None = None


@dataclass(frozen=True)
class Definition:
    name: str
    expression: str


@dataclass(frozen=True)
class Network:
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    hidden_layers: int | None = None
    hidden_units: int | None = None
    activation: str = "Tanh"
    output_activation: str = "Lin"
    scalers: list[str] = field(default_factory=lambda: ["ZScore"])
    per: str | None = None


@dataclass(frozen=True)
class State:
    name: str
    rate: str
    nonnegative: bool | None
    initial: str | None
    fit: bool | None
    exact: bool = False


@dataclass(frozen=True)
class Output:
    name: str
    value: str | None
    sigma: str | None
    interpolation: str


@dataclass(frozen=True)
class Event:
    name: str
    updates: list[Definition]
    volume: str | None
    feed: list[Definition]
    keep: list[str]
    repeated: Literal["refuse", "once", "each"] | None


@dataclass(frozen=True)
class Process:
    inputs: list[Input]
    constants: list[Constant]
    parameters: list[Parameter]
    network: Network
    terms: list[Definition]
    states: list[State]
    outputs: list[Output]
    events: list[Event]
    not_outputs: list[str]
    initial_time: float | None
    initial_on_first_row: bool

    @property
    def group_columns(self) -> tuple[str, ...]:
        """All that `per` names."""
        return tuple(dict.fromkeys(filter(None, (self.network.per, *(each.per for each in self.parameters)))))


@dataclass(frozen=True)
class OpenNames:
    in_equations: list[str]
    in_sigmas: list[str]


# settings.hpp


@dataclass(frozen=True)
class Settings:
    learning: Literal["sensitivity", "differential"] | None = None
    auto_transition: bool | None = None
    error_evaluation: Literal["original", "interpolated"] | None = None
    integrator: Literal["automatic", "rk4", "implicit"] | None = None
    dt: float | None = None
    boots: int | None = None
    ratio: float | None = None
    starts: int | None = None
    steps: int | None = None
    iterations: int | None = None
    patience: int | None = None
    best_models: int | None = None
    seed: int | None = None
    threshold: float | None = None
    noise: Literal["learned", "plain"] | None = None
    strategy: dict[str, float] | None = None


# model.hpp


@dataclass(frozen=True)
class Estimate:
    name: str
    value: float
    standard_error: float
    low: float
    high: float
    status: Status


@dataclass(frozen=True)
class Group:
    column: str
    label: str
    runs: int
    parameters: list[Estimate]
    rates: list[float]


@dataclass(frozen=True)
class Noise:
    constant: float
    relative: float
    factor: float


@dataclass(frozen=True, eq=False)
class Prediction:
    """The rows of all runs, one run after another. The binding lays it out for NumPy."""

    rows: list[int]  # how many belong to each run
    times: Floats
    columns: dict[str, Floats]  # states, outputs, terms, rates, NAME_lo and NAME_hi
    network_inputs: Floats  # a column for each network input, unscaled
    in_domain: NDArray[np.bool_] | None
    warnings: list[str]


# assessment.hpp


@dataclass(frozen=True)
class Score:
    samples: int
    rmse: Figure
    r2: Figure
    outliers: int = 0
    clean_rmse: Figure = math.nan
    clean_r2: Figure = math.nan
    skill: Figure = math.nan
    end_rmse: Figure = math.nan
    end_skill: Figure = math.nan
    in_band: Figure = math.nan


@dataclass(frozen=True, eq=False)
class Comparison:
    output: str
    runs: NDArray[np.int64]
    times: Floats
    measured: Floats
    predicted: Floats
    low: Floats
    high: Floats
    outliers: NDArray[np.int64]
    score: Score

    @property
    def residuals(self) -> Floats:
        return self.measured - self.predicted


@dataclass(frozen=True)
class Outlier:
    run: str
    output: str
    time: float
    value: float
    expected: Figure


@dataclass(frozen=True)
class RunEstimate:
    run: str
    initial: list[Figure]
    parameters: list[Figure]
    rates: list[Figure]


@dataclass(frozen=True)
class Assessment:
    training: list[Comparison]
    validation: list[Comparison]
    test: list[Comparison]
    outliers: list[Outlier]
    runs: list[RunEstimate]


# training.hpp


@dataclass(frozen=True)
class Decision:
    """Something that was chosen for the user: its kind, what it is about, and a sentence that tells it."""

    topic: str
    subject: str
    text: str


@dataclass(frozen=True)
class RunOverview:
    name: str
    test: bool
    start: float
    end: float
    rows: int
    skipped_rows: int
    samples: dict[str, int]
    events: dict[str, int]


@dataclass(frozen=True)
class Boot:
    train: list[str]
    valid: list[str]


@dataclass(frozen=True)
class Overview:
    settings: Settings
    runs: list[RunOverview]
    outputs: list[str]
    spreads: list[Figure]
    boots: list[Boot]
    unknowns: int
    samples: int
    budget: int
    holds_out_runs: bool
    warnings: list[str]
    decisions: list[Decision] = field(default_factory=list)
    holds_out_stretches: bool = False

    def start_ids(self) -> list[StartId]:
        """Every boot's first start comes first, so that further starts only add to the end."""
        boots, starts = len(self.boots), self.settings.starts or 0
        return [(boot, start) for start in range(1, starts + 1) for boot in range(1, boots + 1)]


@dataclass(frozen=True)
class KeptModel:
    step: int
    iteration: int
    train_error: Error
    valid_error: Error
    member: Annotated[_core.Member, PlainValidator(lambda stored: _core.Member(orjson.dumps(stored)))]


@dataclass(frozen=True)
class CurvePoint:
    iteration: int
    train_error: Error
    valid_error: Error


@dataclass(frozen=True)
class Start:
    boot: int
    start: int
    iterations: int
    kept: list[KeptModel]
    curve: list[CurvePoint]
    stopped: Stopped = "unknown"
    loss: float | None = None


@dataclass(frozen=True)
class Selection:
    starts: list[int]
    decisions: list[Decision]
    warnings: list[str]


@dataclass(frozen=True)
class Outcome:
    model: _core.Model
    selection: Selection
    assessment: Assessment
    decisions: list[Decision]
    warnings: list[str]
    starts_at_best: int | None
