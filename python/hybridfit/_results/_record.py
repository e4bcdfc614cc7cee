"""What a finished result knows beyond its model, its runs and its starts."""

from dataclasses import dataclass, field
from typing import Any

from hybridfit._structs import Decision, Error, Outlier, Overview, RunEstimate, Score


@dataclass(frozen=True)
class Scores:
    """Each by output, and empty without such runs."""

    training: dict[str, Score] = field(default_factory=dict)
    validation: dict[str, Score] = field(default_factory=dict)
    test: dict[str, Score] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidate:
    """A network that a search tried: a row of search.csv."""

    hidden_layers: int
    hidden_units: int
    activation: str
    weights: int
    train_error: Error
    valid_error: Error
    standard_error: Error
    chosen: bool


@dataclass(frozen=True)
class Record:
    """The content of result.json. A field with a default may be absent there."""

    study: dict[str, Any]
    """Laid out as the study file is."""
    overview: Overview
    members: list[int]
    """The ids of the kept models that make up the default ensemble."""
    scores: Scores = field(default_factory=Scores)
    decisions: list[Decision] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    network: str = ""
    """After a search, the name of the chosen network."""
    candidates: list[Candidate] = field(default_factory=list)
    outliers: list[Outlier] = field(default_factory=list)
    run_estimates: list[RunEstimate] = field(default_factory=list)
    starts_at_best: int | None = None
    """Without a network: how many starts found the best fit."""
