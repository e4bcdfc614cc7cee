"""A recipe, with what it promises and what decided it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from hybridfit._data import DataSettings, Run
from hybridfit._files import StrPath, write_text
from hybridfit._structs import Floats, Process

if TYPE_CHECKING:
    from plotly import graph_objects as go

    from hybridfit._recipes._goal import Goal

_MOST_LISTED = 24


@dataclass(frozen=True, eq=False)
class Course:
    """What the model expects of a run that was given or has been done."""

    run: Run
    times: Floats
    columns: dict[str, Floats]
    terms: Floats
    """The goal's, by time and term."""


@dataclass(frozen=True)
class Rival:
    """A run to compare a recipe with. Its figures are predictions too, so that its luck does not count."""

    run: str
    value: float
    unsafe: tuple[str, ...]
    """The limits that a repeat of it would not keep with the goal's confidence."""


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What the figure is drawn from."""

    goal: "Goal"
    process: Process
    settings: DataSettings
    clock: str
    own: Course
    given: Course
    training: list[Course]
    times: Floats
    means: Floats
    """Of the goal's terms at those times."""
    half_bands: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """The answer of `Model.optimize`. Print it for a summary."""

    recipe: pd.DataFrame
    """The run to do, laid out as the given one."""
    prediction: pd.DataFrame
    """Its prediction table."""
    value: float
    """Of the objective, at the end of the run."""
    low: float
    high: float
    """The true value of a new run should lie from `low` to `high` 95 times in 100."""
    settings: pd.DataFrame
    """A row for each varied value: `name, time, value, given, min, max`, and which bound `binds`."""
    limits: pd.DataFrame
    """A row for each limit, where it is tightest: `time, expected, chance, binds`."""
    domain_edge: float | None
    """The time at which the domain binds, if it does."""
    given: Rival
    best_training: Rival | None
    """The best of those that keep the limits, if any does. None if the model does not know its runs."""
    backdrop: Backdrop = field(repr=False)
    """For the package's own use."""

    @property
    def domain_binds(self) -> bool:
        """If so, more experiments would pay."""
        return self.domain_edge is not None

    @property
    def headline(self) -> str:
        return (
            f"The recipe gives {self.backdrop.goal.objective} = {self.value:.4g} at the end, "
            f"with a 95 % band from {self.low:.4g} to {self.high:.4g}."
        )

    @property
    def findings(self) -> list[str]:
        """The gains, and what holds the recipe back."""
        return [*self._gains(), *self._binding()]

    def plot(self) -> "go.Figure":
        """The recipe and its prediction, against the given run and the training runs."""
        from hybridfit._report._plots import shown
        from hybridfit._report._recipe_figure import recipe_figure

        return shown(recipe_figure(self))

    def report(self, file: StrPath) -> None:
        """Write the findings and the figure as one HTML file that works offline."""
        from hybridfit._report._page import recipe_page

        write_text(file, recipe_page(self))

    def _gains(self) -> Iterator[str]:
        yield self._gain_over(self.given, "the given run")
        if self.best_training is None:
            yield (
                "The training runs are not known, as a model file does not hold them. To compare with them, "
                "use the model in its results folder, or give them with --training (in Python, training=)."
            )
        else:
            keeps = " that safely keeps the limits" * (len(self.limits) > 0 and not self.best_training.unsafe)
            yield self._gain_over(self.best_training, f"the best training run{keeps}")

    def _gain_over(self, rival: Rival, role: str) -> str:
        if not math.isfinite(rival.value):
            return f"The model cannot predict the end of {role}, {rival.run}."
        gap = self.value - rival.value
        share = f" ({100 * abs(gap / rival.value):.1f} %)" if rival.value else ""
        breaks = f" but does not safely keep {' or '.join(rival.unsafe)}" * bool(rival.unsafe)
        return (
            f"That is {abs(gap):.3g}{share} {'less' if gap < 0 else 'more'} than {role}, {rival.run}, "
            f"which gives {rival.value:.4g}{breaks}."
        )

    def _binding(self) -> Iterator[str]:
        for limit, row in self.limits.iterrows():
            yield (
                f"The limit {limit} {'binds' if row['binds'] else 'does not bind'}: expect "
                f"{row['expected']:.4g} at time {row['time']:.4g}, where a new run keeps it with a chance of "
                f"{100 * row['chance']:.0f} %."
            )
        for bound in ("min", "max"):
            if len(labels := self.settings.index[self.settings["binds"] == bound]):
                more = f", and {len(labels) - _MOST_LISTED} more" * (len(labels) > _MOST_LISTED)
                yield f"At their {bound}: {', '.join(labels[:_MOST_LISTED])}{more}."
        if self.domain_binds:
            yield (
                f"The domain binds at time {self.domain_edge:.4g}: better recipes may lie where the model "
                "has no data, so more experiments would pay. Use suggest to choose them."
            )
        elif self.backdrop.process.network.outputs:
            yield "The domain does not bind."

    def __str__(self) -> str:
        table = self.settings[["value", "given"]].to_string(
            float_format="{:.4g}".format, max_rows=_MOST_LISTED
        )
        return "\n".join([self.headline, *self.findings, "", table])

    def __repr__(self) -> str:
        return (
            f"<Recipe: {self.backdrop.goal.objective} = {self.value:.4g} ({self.low:.4g} to {self.high:.4g})>"
        )

    def _repr_html_(self) -> str:
        from hybridfit._report._html import render

        return render("recipe_summary.html", recipe=self)
