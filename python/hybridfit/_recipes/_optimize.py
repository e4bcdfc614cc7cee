"""The best recipe that a model can vouch for."""

import numpy as np
import pandas as pd

from hybridfit._model._prediction import prediction_table
from hybridfit._notices import warn
from hybridfit._recipes._multistart import ROUGH, ROUGH_TOLERANCE, Search, thinned
from hybridfit._recipes._programme import Prospects, prospects_of
from hybridfit._recipes._recipe import Backdrop, Course, Recipe, Rival
from hybridfit._recipes._task import Task
from hybridfit._recipes._trial import Trial, approaches_of
from hybridfit._structs import Floats

_BAND = 1.959964  # standard deviations, for 95 %
_RIVAL_ROWS = 200
_SLACK = 2e-4  # as a share of a limit's size: what rounding and integration may add


def optimize(task: Task) -> Recipe:
    search = Search(task, in_domain=True)

    def merit(prospects: Prospects) -> Floats:
        """A search for the best prediction finds the model's errors, so doubt counts against it."""
        return search.objective(prospects) - search.programme.safety * search.doubt(prospects)

    found = search.roughly(merit)
    if found.is_feasible(ROUGH):
        found = search.exactly(merit, found)
    trial = Trial(search, found.shares)
    trial.require_goal(_SLACK, in_domain=True)

    own = task.courses(trial.dataset.runs, task.exact)[0]
    value, half = float(own.terms[-1, 0]), _BAND * float(trial.deviations[-1, 0])
    return Recipe(
        recipe=trial.table,
        prediction=_prediction(task, trial, own),
        value=value,
        low=value - half,
        high=value + half,
        settings=_settings(task, trial),
        limits=_limits(trial),
        domain_edge=trial.domain_edge(),
        given=_rival(search, task.given),
        best_training=_best_training(search),
        backdrop=Backdrop(
            task.goal,
            task.ensemble.process,
            task.ensemble.reading.data,
            task.dataset.time_column,
            own,
            task.given,
            task.training,
            trial.times,
            trial.means,
            _BAND * trial.deviations,
        ),
    )


def _prediction(task: Task, trial: Trial, own: Course) -> pd.DataFrame:
    """What `predict` gives for the recipe, unless that would take a starting value for a noisy sample."""
    ensemble, runs = task.ensemble, trial.dataset.runs
    prediction = ensemble.predict(runs, threads=1)
    states = [ensemble.process.states[each].name for each in task.knobs.states]
    if blended := [
        name for name in states if not np.isclose(prediction.columns[name][0], own.columns[name][0], 1e-6, 0)
    ]:
        warn(
            f"The training runs all began at about the same '{name}', so predict takes this recipe's for a "
            f"noisy sample and begins at {prediction.columns[name][0]:.4g}. The recipe's own prediction "
            f"begins at {own.columns[name][0]:.4g}."
            for name in blended
        )
        prediction = task.exact.predict(runs, threads=1)
    warn(prediction.warnings)
    table = prediction_table(prediction, trial.dataset, ensemble.reading.data.time_unit)
    return table.drop(columns=list(task.goal.terms), errors="ignore")


def _rival(search: Search, course: Course) -> Rival:
    """Held to the same confidence as the recipe."""
    task = search.task
    times = thinned(course.times, _RIVAL_ROWS)
    prospects = (
        prospects_of(task, task.watching, course.run, times, ROUGH_TOLERANCE) if task.goal.limits else None
    )
    approaches = approaches_of(search.programme, times, prospects) if prospects else []
    unsafe = tuple(str(each.side) for each in approaches if each.room < -ROUGH)
    return Rival(course.run.name, float(course.terms[-1, 0]), unsafe)


def _best_training(search: Search) -> Rival | None:
    goal = search.task.goal
    courses = [each for each in search.task.training if np.isfinite(each.terms[-1, 0])]
    courses.sort(key=lambda each: -goal.sign * each.terms[-1, 0])

    def may_be_safe(course: Course) -> bool:
        gaps = (side.sign * (course.terms[-side.at_end :, side.term] - side.bound) for side in goal.sides)
        return not any(
            (gap > ROUGH * size).any() for gap, size in zip(gaps, search.programme.sizes, strict=True)
        )

    rivals = (_rival(search, each) for each in courses if may_be_safe(each))
    safe = next((each for each in rivals if not each.unsafe), None)
    return safe or (_rival(search, courses[0]) if courses else None)


def _settings(task: Task, trial: Trial) -> pd.DataFrame:
    knobs, values = task.knobs, trial.values
    return pd.DataFrame(
        {
            "name": [knob.name for knob in knobs.all],
            "time": np.array([knob.time for knob in knobs.all], float),
            "value": values,
            "given": task.values_in(task.given),
            "min": knobs.low,
            "max": knobs.high,
            "binds": np.select([values == knobs.low, values == knobs.high], ["min", "max"], ""),
        },
        index=pd.Index([str(knob) for knob in knobs.all]),
    )


def _limits(trial: Trial) -> pd.DataFrame:
    return pd.DataFrame(
        [(each.time, each.expected, each.chance, each.binds) for each in trial.approaches],
        index=pd.Index([str(each.side) for each in trial.approaches]),
        columns=["time", "expected", "chance", "binds"],
    )
