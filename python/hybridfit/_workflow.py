"""A study: the equations, the data and the settings, and what can be done with them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from hybridfit import _core
from hybridfit._data import Data, Dataset, read_runs
from hybridfit._errors import StudyError
from hybridfit._files import StrPath, as_path
from hybridfit._model._prediction import prediction_table
from hybridfit._notices import warn
from hybridfit._results._checkpoint import Checkpoint
from hybridfit._results._result import Result
from hybridfit._structs import Process
from hybridfit._study._overview import Check
from hybridfit._study._process import (
    plugins_for,
    process_of,
    require_initial_values,
    settings_of,
    with_run_constants,
)
from hybridfit._study._study_file import overridden, read_toml, validated
from hybridfit._study._tables import StudyTables, as_plain
from hybridfit._study._wanted import wanted_by

if TYPE_CHECKING:
    from hybridfit._training._problem import Problem

Section = Mapping[str, Any] | None


class Study:
    """Load a study file with `Study.load`, or give its tables as keywords.

    Each table is a dict with the keys that it has in a study file.

    Args:
        data: a DataFrame, a path, or the [data] table, whose `files` and `run_table` may be DataFrames.
        inputs: what is logged and drives the process, with its interpolation: `{"F": "Const"}`.
        constants: known numbers: `{"Sf": 100}`.
        parameters: numbers to fit, each with a first guess: `{"Y": {"start": 0.5, "min": 0}}`.
        network: what the unknown rates depend on, and their names: `{"inputs": ["S"], "outputs": ["mu"]}`.
        terms: named parts of the equations: `{"D": "F / V"}`.
        states: the balance of each state: `{"X": "mu * X - D * X"}`.
        initial: initial values for states with no first sample: `{"P": 0}`.
        outputs: what is measured, where that is not simply a state: `{"OD": "2.5 * X"}`.
        events: sudden changes such as a bolus or a sample: `{"dose": {"S": "S + dose"}}`.
        training: boots, starts, iterations and other settings: `{"boots": 5}`.
        clustering: how the domain is found, in which the model can be trusted.
    """

    def __init__(self, data: Mapping[str, Any] | Data | None = None, **tables: Section) -> None:
        self._file: Path | None = None
        self._folder = Path.cwd()
        self._unfinished: Checkpoint | None = None
        settings = _data_table(data)
        self._frames: dict[str, Any] = {
            key: settings.pop(key) for key in ("files", "run_table") if _has_frame(settings.get(key))
        }
        given = {name: table for name, table in tables.items() if table is not None}
        self._tables = validated({"data": settings, **given})

    @classmethod
    def load(cls, file: StrPath, overrides: Mapping[str, Any] | None = None) -> Self:
        """`overrides` replaces values by their dotted keys, as in `{"network.hidden_units": 8}`."""
        study = cls()
        study._file = path = as_path(file)
        tables = read_toml(path)
        study._folder = path.parent.absolute()
        with study._naming_the_file():
            study._tables = validated(overridden(tables, overrides or {}))
        return study

    def to_dict(self) -> dict[str, Any]:
        """The settings that were given, as keywords for another `Study`."""
        return as_plain(self._tables)

    def check(self, *, data: Data | None = None, **training: Any) -> Check:
        """Read and check everything as `train` would, and tell what was understood."""
        tables = self._with(training)
        with self._naming_the_file():
            process, dataset = self._read(tables, data, training=True)
            plugins = plugins_for(process, tables.clustering)
            overview = _core.check(process, dataset.runs, settings_of(tables), plugins)
        warn(overview.warnings)
        return Check(overview, dataset)

    def train(
        self,
        *,
        data: Data | None = None,
        out: StrPath | None = None,
        resume: bool | Checkpoint = False,
        executor: Any = None,
        progress: bool | None = None,
        **training: Any,
    ) -> Result:
        """Train every start of every boot. Further keywords override [training].

        Args:
            data: replaces the study's files.
            out: the results folder. Each start is saved there as it finishes.
            resume: go on from the starts in `out` or, without `out`, from this study's last interruption.
            executor: a Dask client or a `concurrent.futures` executor to run the starts.
            progress: whether to show a bar; by default, in a terminal or a notebook.
        """
        return self._run(self._with(training), data, out, resume, executor, progress, search=False)

    def search(
        self,
        *,
        data: Data | None = None,
        out: StrPath | None = None,
        resume: bool | Checkpoint = False,
        executor: Any = None,
        progress: bool | None = None,
        **training: Any,
    ) -> Result:
        """Find the network's size and activation, then do what `train` does. See `Result.search`."""
        if self._tables.network is None:
            with self._naming_the_file():
                raise StudyError("There is no [network] to search. Train the study instead.")
        return self._run(self._with(training), data, out, resume, executor, progress, search=True)

    def simulate(self, data: Data | None = None, **training: Any) -> pd.DataFrame:
        """The prediction table of a study with no network, its parameters at their `start`."""
        tables = self._with(training)
        with self._naming_the_file():
            if tables.network:
                raise StudyError(
                    "A study with a [network] has no rates until it is trained. Train it, then predict."
                )
            process, dataset = self._read(tables, data, training=False)
            prediction = _core.simulate(process, dataset.runs, settings_of(tables), plugins_for(process))
        warn(prediction.warnings)
        return prediction_table(prediction, dataset, tables.data.time_unit)

    def __repr__(self) -> str:
        source = f" {self._file}" if self._file else ""
        rates = self._tables.network.outputs if self._tables.network else ["none"]
        return f"<Study{source}: states {', '.join(self._tables.states) or 'none'}; rates {', '.join(rates)}>"

    def _run(
        self,
        tables: StudyTables,
        data: Data | None,
        out: StrPath | None,
        resume: bool | Checkpoint,
        executor: Any,
        progress: bool | None,
        *,
        search: bool,
    ) -> Result:
        from hybridfit._training._assembly import searched, trained
        from hybridfit._training._campaign import Campaign
        from hybridfit._training._problem import Problem

        problem = self._problem(tables, data)
        folder = None if out is None else as_path(out).absolute()
        fingerprint = {"the command": "search" if search else "train"} | problem.fingerprint()
        campaign = Campaign(fingerprint, tables.training.threads, progress)
        with campaign.running(problem, executor, folder):
            campaign.begin(folder, resume, self._unfinished)
            self._unfinished = campaign.checkpoint
            if starts := campaign.more_starts_than(problem):
                training = tables.training.model_copy(update={"starts": starts})
                tables = tables.model_copy(update={"training": training})
                problem = Problem(problem.process, settings_of(tables), problem.dataset, tables.clustering)
            result = (searched if search else trained)(campaign, problem, tables)
            campaign.save(result)
        self._unfinished = None
        return result

    def _with(self, training: Mapping[str, Any]) -> StudyTables:
        if not training:
            return self._tables
        given = self._tables.training.model_dump(exclude_unset=True)
        checked = validated({"training": {**given, **training}})
        return self._tables.model_copy(update={"training": checked.training})

    def _source(self, data: Data | None) -> Data | None:
        return self._frames.get("files") if data is None else data

    def _read(self, tables: StudyTables, data: Data | None, *, training: bool) -> tuple[Process, Dataset]:
        process = process_of(tables)
        dataset = read_runs(
            tables.data,
            wanted_by(
                process, training=training, optional_events=tables.optional_events, limits=tables.limits
            ),
            folder=self._folder,
            data=self._source(data),
            run_table=self._frames.get("run_table"),
        )
        warn(dataset.warnings)  # they may explain an error that follows
        require_initial_values(process, dataset)
        return with_run_constants(process, dataset.constants), dataset

    def _problem(self, tables: StudyTables, data: Data | None) -> "Problem":
        from hybridfit._training._problem import Problem

        with self._naming_the_file():
            process, dataset = self._read(tables, data, training=True)
            problem = Problem(process, settings_of(tables), dataset, tables.clustering)
        warn(problem.overview.warnings)
        return problem

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except StudyError as error:
            if self._file is None:
                raise
            raise StudyError(f"{self._file}: {error}") from None


def _data_table(data: Mapping[str, Any] | Data | None) -> dict[str, Any]:
    if data is None or isinstance(data, Mapping):
        return dict(data or {})
    # A bare DataFrame comes with no keys to name its columns, so the usual names count.
    headers = [str(header).casefold() for header in data.columns] if isinstance(data, pd.DataFrame) else []
    return {"files": data} | {key: key for key in ("run", "time") if key in headers}


def _has_frame(value: object) -> bool:
    items = (
        value.values()
        if isinstance(value, Mapping)
        else value
        if isinstance(value, list | tuple)
        else [value]
    )
    return any(isinstance(item, pd.DataFrame) for item in items)
