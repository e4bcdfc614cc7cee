"""The tables of a goal file. The names in them are checked later, against a model and a run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from hybridfit._errors import StudyError, suggestion
from hybridfit._schema import Table
from hybridfit._study._study_file import explained, toml_in
from hybridfit._study._tables import Expression, Number


def _as_list(times: Any) -> Any:
    return times.tolist() if isinstance(times, np.ndarray) else times


class Varied(Table):
    min: Number
    max: Number
    times: Annotated[list[Number], Field(min_length=1), BeforeValidator(_as_list)] | None = None
    feed: bool = True
    """False says that it changes no logged volume, whatever the equations suggest."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        _require_order(self.min, self.max)
        if any(earlier >= later for earlier, later in pairwise(self.times or ())):
            raise ValueError("its times must ascend, each being given once")
        return self


class Limit(Table):
    min: Number | None = None
    max: Number | None = None
    at: Literal["end"] | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("it needs min or max")
        _require_order(self.min, self.max)
        return self


def _require_order(low: float | None, high: float | None) -> None:
    if low is not None and high is not None and low > high:
        raise ValueError(f"its min, {low:g}, is above its max, {high:g}")


@dataclass(frozen=True)
class Side:
    """One side of a limit."""

    expression: str
    term: int
    """Its position in `Goal.terms`."""
    key: str
    bound: float
    at_end: bool
    width: float
    """The distance to the other side."""

    @property
    def sign(self) -> int:
        return 1 if self.key == "max" else -1

    def __str__(self) -> str:
        return (
            f"{self.expression} {'<=' if self.sign > 0 else '>='} {self.bound:g}"
            + " at the end" * self.at_end
        )


class Goal(Table):
    maximize: Expression | None = None
    minimize: Expression | None = None
    confidence: Annotated[Number, Field(ge=0.5, lt=1)] = 0.9
    vary: Annotated[dict[str, Varied], Field(min_length=1)]
    limits: dict[str, Limit] = Field(default={})

    @classmethod
    def of(cls, tables: Mapping[str, Any]) -> Self:
        try:
            goal = cls.model_validate(tables)
        except ValidationError as error:
            raise StudyError(explained(error, _nearest_key)) from None
        if (goal.maximize is None) == (goal.minimize is None):
            raise StudyError('A goal needs either maximize or minimize, as in maximize = "P * V".')
        return goal

    @property
    def objective(self) -> str:
        return self.maximize or self.minimize or ""

    @property
    def sign(self) -> int:
        """1 where more is better."""
        return 1 if self.maximize else -1

    @property
    def terms(self) -> dict[str, str]:
        """The objective and then the limited expressions, under names that no study can hold."""
        place = "The goal's maximize" if self.maximize else "The goal's minimize"
        limits = {f"The goal's limit {number}": each for number, each in enumerate(self.limits, 1)}
        return {place: self.objective} | limits

    @property
    def sides(self) -> list[Side]:
        return [
            Side(
                expression,
                term,
                key,
                bound,
                limit.at == "end",
                math.inf if other is None else abs(bound - other),
            )
            for term, (expression, limit) in enumerate(self.limits.items(), 1)
            for key, bound, other in (("min", limit.min, limit.max), ("max", limit.max, limit.min))
            if bound is not None
        ]


def read_goal(path: Path) -> dict[str, Any]:
    """Checked at once, so that no key of the file is taken for another argument of `optimize`."""
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls", ".mat", ".json"):
        raise StudyError(f"{path} is not a goal file. Give the model, then the run, then the goal.")
    Goal.of(tables := toml_in(path, "goal"))
    return tables


def _nearest_key(keys: list[str]) -> str:
    if keys[-1] in Goal.model_fields or keys[1:2] == ["confidence"]:
        return " It belongs at the top of the goal, above every [table]."
    tables: dict[str, type[Table]] = {"vary": Varied, "limits": Limit}
    known = list(tables.get(keys[0], Goal).model_fields)
    return suggestion(keys[-1], known) or f" The keys here are {', '.join(known)}."
