"""A trained model, as users meet it."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from hybridfit import _core
from hybridfit._data import Data, Run
from hybridfit._errors import ModelError, StudyError
from hybridfit._files import StrPath, as_path, reading, write_text
from hybridfit._model._ensemble import Ensemble
from hybridfit._model._estimate import Estimate
from hybridfit._model._evaluation import evaluate
from hybridfit._model._groups import GroupName, group_table, labels_named, warn_if_typical
from hybridfit._model._prediction import prediction_table
from hybridfit._model._simulator import Named, Simulator, simulator_of
from hybridfit._notices import Progress, progress_bar, warn
from hybridfit._plain import plain
from hybridfit._structs import Prediction, names

if TYPE_CHECKING:
    from hybridfit._recipes._recipe import Recipe
    from hybridfit._report._plots import ModelPlots

MODEL = "model.json"
"""The default model of a results folder."""


class Model:
    """An ensemble that predicts new runs. Get one from a training or from `load`."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        """For the package's own use."""

    def predict(
        self,
        data: Data,
        *,
        run_table: pd.DataFrame | StrPath | None = None,
        threads: int = 0,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """The prediction table for the runs in a DataFrame, a file, or a list of them."""
        return self._table(self.ensemble.predict, data, run_table, threads, progress)

    def forecast(
        self,
        data: Data,
        *,
        run_table: pd.DataFrame | StrPath | None = None,
        threads: int = 0,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """The prediction table, with each run's states and rates estimated from all of its samples.

        Rows after the last sample carry the planned inputs. The model is not changed.
        """
        return self._table(self.ensemble.forecast, data, run_table, threads, progress)

    def _table(
        self,
        compute: Callable[[Sequence[Run], int, Progress | None], Prediction],
        data: Data,
        run_table: pd.DataFrame | StrPath | None,
        threads: int,
        progress: bool | None,
    ) -> pd.DataFrame:
        if not isinstance(threads, int) or not 0 <= threads < 2**31:
            raise StudyError(f"'threads' should be 0, for all cores, or a number of cores, not {threads!r}.")
        dataset = self.ensemble.read(data, run_table)
        with progress_bar("Predicting", len(dataset.runs), progress) as show:
            prediction = compute(dataset.runs, threads, show)
        warn(prediction.warnings)
        return prediction_table(prediction, dataset, self.ensemble.reading.data.time_unit)

    def optimize(
        self,
        run: Data,
        *,
        run_table: pd.DataFrame | StrPath | None = None,
        training: Data | None = None,
        **goal: Any,
    ) -> "Recipe":
        """The best recipe that the model can vouch for. `run` gives the duration and all that is not varied.

        The goal's keywords are those of a goal file: `maximize` or `minimize`, `vary`, `limits` and
        `confidence`. `training` gives the runs to compare with, to a model that does not know its own.
        """
        from hybridfit._recipes._optimize import optimize
        from hybridfit._recipes._task import Task

        return optimize(Task(self.ensemble, run, goal, run_table, training))

    def suggest(
        self,
        run: Data,
        count: int = 4,
        *,
        run_table: pd.DataFrame | StrPath | None = None,
        training: Data | None = None,
        **goal: Any,
    ) -> pd.DataFrame:
        """The runs that are most worth doing next, as one table. The other arguments are `optimize`'s."""
        from hybridfit._recipes._suggest import suggest
        from hybridfit._recipes._task import Task

        return suggest(Task(self.ensemble, run, goal, run_table, training), count)

    def simulator(
        self, time: float = 0, states: Named | None = None, inputs: Named | None = None
    ) -> Simulator:
        """A run to step through. States under `[initial]` and inputs with `missing` may be left out."""
        warn_if_typical(self.ensemble)
        return simulator_of(self, time, {} if states is None else states, {} if inputs is None else inputs)

    def evaluate(self, /, *columns: str, **values: ArrayLike) -> pd.DataFrame:
        """The rates at these values of states, inputs and `t`, which broadcast: a row for each point.

        `columns` names other terms or outputs to give instead. A model without a network gives its terms.
        """
        return evaluate(self.ensemble.core, columns, values)

    def with_values(self, values: Named) -> "Model":
        """A copy with other values of some constants and parameters."""
        return Model(self.ensemble.with_core(_core.with_values(self.ensemble.core, dict(values))))

    def for_group(self, group: GroupName) -> "Model":
        """The model of one group alone, as in `for_group("A")` or `for_group({"clone": "A", "site": 2})`."""
        core = self.ensemble.core.for_group(labels_named(self.ensemble, group))
        return Model(self.ensemble.with_core(core))

    def save(self, file: StrPath) -> None:
        write_text(file, self.to_json())

    def export_c(self, file: StrPath) -> None:
        """Write the equations as C99: `file`, such as reactor.c, and its header beside it."""
        from hybridfit._export._c import write_c

        warn_if_typical(self.ensemble)
        write_c(self.ensemble.core, file)

    def export_sbml(
        self,
        file: StrPath,
        *,
        member: int | None = None,
        run: Data | None = None,
        run_table: pd.DataFrame | StrPath | None = None,
    ) -> None:
        """Write the ensemble's mean as SBML, or one member, counted from 0.

        With the data of one `run`, the file also holds that run's first values, inputs and events.
        """
        from hybridfit._export._sbml import write_sbml

        ensemble, schedule = (self.ensemble, None) if run is None else self.ensemble.schedule(run, run_table)
        warn_if_typical(ensemble)
        write_sbml(ensemble.core, file, member, schedule)

    def export_fmu(self, file: StrPath, *, bands: bool = True) -> None:
        """Write an FMI 2.0 FMU, with its C source and a binary for this kind of machine.

        Without `bands`, it has fewer states and is quicker.
        """
        from hybridfit._export._fmu import write_fmu

        warn_if_typical(self.ensemble)
        write_fmu(self.ensemble.core, self.ensemble.plugins()["interpolators"], file, bands)

    def to_json(self) -> str:
        """The text of the model file."""
        return self.ensemble.to_json()

    @property
    def process(self) -> dict[str, Any]:
        """The equations, laid out as in the model file."""
        return dict(plain(self.ensemble.process))

    @property
    def states(self) -> tuple[str, ...]:
        return names(self.ensemble.process.states)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The measured inputs, then the run constants."""
        return names(self.ensemble.process.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        return names(self.ensemble.process.outputs)

    @property
    def events(self) -> tuple[str, ...]:
        return names(self.ensemble.process.events)

    @property
    def network_inputs(self) -> tuple[str, ...]:
        return tuple(self.ensemble.process.network.inputs)

    @property
    def rates(self) -> tuple[str, ...]:
        """The network's outputs."""
        return tuple(self.ensemble.process.network.outputs)

    @property
    def members(self) -> int:
        return len(self.ensemble.core.members())

    @property
    def parameters(self) -> dict[str, Estimate]:
        return {each.name: Estimate.of(each) for each in self.ensemble.core.parameters()}

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each group of runs: its rates as factors on the typical group's, and its parameters."""
        return group_table(self.ensemble)

    @property
    def plot(self) -> "ModelPlots":
        """Figures of the model, as in `model.plot.rates()` or `model.plot.runs(data)`."""
        from hybridfit._report._plots import ModelPlots

        return ModelPlots(self)

    def _repr_html_(self) -> str:
        from hybridfit._report._html import model_html

        return model_html(self)

    def __repr__(self) -> str:
        return f"<Model of {', '.join(self.outputs)}: {self.members} member{'s' * (self.members != 1)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (self.to_json(),)


def load(file: StrPath) -> Model:
    """Read a model file, or the default model of a results folder."""
    path = as_path(file)
    if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises where access is denied)
        path /= MODEL
    if path.suffix.lower() == ".toml":
        raise ModelError(f"{path} is a study, not a model. Train it, and give the {MODEL} that this writes.")
    with reading(path):
        try:
            model = _from_json(path.read_text(encoding="utf-8-sig"))
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None
    model.ensemble.origin = path.absolute()
    return model


def _from_json(text: str) -> Model:
    return Model(Ensemble.from_json(text))
