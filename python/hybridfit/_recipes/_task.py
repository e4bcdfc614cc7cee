"""A goal, checked against a model and the run to start from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hybridfit import _core
from hybridfit._data import Data, Run
from hybridfit._data._headers import listing
from hybridfit._errors import DataError
from hybridfit._files import StrPath
from hybridfit._model._ensemble import Ensemble
from hybridfit._recipes._goal import Goal
from hybridfit._recipes._knobs import Knobs
from hybridfit._recipes._recipe import Course
from hybridfit._recipes._sheet import sheet_of
from hybridfit._results._loading import runs_beside
from hybridfit._structs import Definition, Floats, names


class Task:
    def __init__(
        self,
        ensemble: Ensemble,
        data: Data,
        goal: Mapping[str, Any],
        run_table: pd.DataFrame | StrPath | None,
        training: Data | None,
    ) -> None:
        self.ensemble, self.goal = ensemble, Goal.of(goal)
        self.dataset = ensemble.read(data, run_table)
        self.dataset.add_empty_columns(names(ensemble.process.inputs))  # those with a `missing` value
        if len(runs := self.dataset.runs) > 1:
            raise DataError(
                f"A recipe starts from one run, but the data has {listing(each.name for each in runs)}."
            )
        # A recipe is a new run, so it must not pass for one that has rates of its own.
        has_own = any((each.column, each.label) == ("run", runs[0].name) for each in ensemble.core.groups())
        plan = replace(runs[0], name=runs[0].name + " again" * has_own)
        self._of_group = ensemble.of_run(plan).core
        self._training = None if training is None else ensemble.read(training, None).runs
        self.watching = self._with_goal([])
        """The model of the run's group, with the goal's terms among its columns."""
        self.given = self.courses(runs)[0]
        if len(self.given.times) < 2:
            raise DataError(f"Run '{runs[0].name}' ends where it begins. Add a row at the time of its end.")
        self.knobs = Knobs(ensemble, plan, self.given.times[0], self.goal)

    @cached_property
    def exact(self) -> Ensemble:
        """As `watching`, but a varied starting value is a set point and no noisy sample."""
        return self._with_goal(self.knobs.states) if self.knobs.states else self.watching

    @cached_property
    def training_runs(self) -> list[Run] | None:
        """None if the model does not know them."""
        if self._training is not None:
            return self._training
        origin = self.ensemble.origin
        runs = runs_beside(origin, self.ensemble) if isinstance(origin, Path) else origin
        return None if runs is None else [run for run in runs if not run.test]

    @cached_property
    def training(self) -> list[Course]:
        return self.courses(self.training_runs) if self.training_runs else []

    def values_in(self, course: Course) -> Floats:
        starts = {name: course.columns[name][0] for name in names(self.ensemble.process.states)}
        return self.knobs.values_in(course.run, starts)

    def sheet(self, run: Run) -> pd.DataFrame:
        return sheet_of(run, self.dataset, self.ensemble.reading.data)

    def _with_goal(self, exact_states: list[int]) -> Ensemble:
        terms = [Definition(*each) for each in self.goal.terms.items()]
        core = _core.with_goal(self._of_group, terms, exact_states, self.dataset.time_column)
        return Ensemble(core, self.ensemble.reading)

    def courses(self, runs: Sequence[Run], ensemble: Ensemble | None = None) -> list[Course]:
        found = (ensemble or self.watching).predict(runs, threads=1)
        terms = np.column_stack([found.columns[name] for name in self.goal.terms])
        spans = [slice(*each) for each in pairwise(np.cumsum([0, *found.rows]))]
        columns = [{name: each[rows] for name, each in found.columns.items()} for rows in spans]
        return [
            Course(replace(run, layouts=()), found.times[rows], own, terms[rows])
            for run, rows, own in zip(runs, spans, columns, strict=True)
        ]
