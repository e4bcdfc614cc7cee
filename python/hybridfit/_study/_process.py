"""A study's tables in the core's terms: the Process and Settings of its headers, and what they need."""

from collections.abc import Iterable
from dataclasses import replace

from hybridfit import _core
from hybridfit._data import Dataset, no_column
from hybridfit._errors import DataError, StudyError, suggestion
from hybridfit._structs import (
    Constant,
    Definition,
    Event,
    Input,
    Network,
    Output,
    Parameter,
    Process,
    Settings,
    State,
)
from hybridfit._study._tables import Initial, StudyTables
from hybridfit.plugins import ClusteringSettings, default_registry


def process_of(tables: StudyTables) -> Process:
    _check_initial(tables)
    initial = {name: tables.initial.get(name, Initial()) for name in tables.states}
    return Process(
        inputs=[_input(name, **dict(each)) for name, each in tables.inputs.items()],
        constants=[Constant(name, value) for name, value in tables.constants.items()],
        parameters=[Parameter(name, **dict(each)) for name, each in tables.parameters.items()],
        network=_network(tables),
        terms=_definitions(tables.terms),
        states=[
            State(
                name,
                **dict(each),
                initial=initial[name].start,
                fit=initial[name].fit,
                exact=initial[name].fit is False,
            )
            for name, each in tables.states.items()
        ],
        outputs=[
            Output(name, each.value, each.sigma, default_registry().interpolator(each.interpolation).name)
            for name, each in tables.outputs.items()
            if each.value is not False
        ],
        events=[
            Event(
                name,
                _definitions(each.updates),
                each.volume,
                _definitions(each.feed),
                each.keep,
                each.repeated,
            )
            for name, each in tables.events.items()
        ],
        not_outputs=[name for name, each in tables.outputs.items() if each.value is False],
        initial_time=None if tables.data.start == "first" else tables.data.start,
        initial_on_first_row=tables.data.start == "first",
    )


def settings_of(tables: StudyTables) -> Settings:
    given = tables.training.model_dump(exclude={"threads"})
    if given["integrator"] == "auto":
        given["integrator"] = "automatic"
    return Settings(**given, threshold=tables.clustering.threshold)


def with_run_constants(process: Process, constants: Iterable[str]) -> Process:
    """To the core, a run's constant is an input that never changes."""
    return replace(process, inputs=process.inputs + [_input(name, "Const") for name in constants])


def require_initial_values(process: Process, dataset: Dataset) -> None:
    """A state with no column and no [initial] entry is most often a header that the study does not name."""
    for state in process.states:
        name = state.name
        given = state.initial or state.fit or any(name in run.columns for run in dataset.runs)
        if not given and name not in _core.observed_states(process):
            raise DataError(
                f"Run '{dataset.runs[0].name}' has no initial value for the state '{name}', as the data has "
                f"{no_column((name,), list(dataset.headers))} Name its column, as in [data] columns = "
                f'{{ {name} = "HEADER" }}, or give it a value under [initial].'
            )


def plugins_for(process: Process, clustering: ClusteringSettings | None = None) -> "_core.Plugins":
    registry, network = default_registry(), process.network
    # Outputs that the core picks itself are Linear.
    methods = {
        "Linear",
        *(each.interpolation for each in process.inputs),
        *(each.interpolation for each in process.outputs),
    }
    plugins: _core.Plugins = {"interpolators": {name: registry.interpolator(name) for name in methods}}
    if network.outputs:
        activations = (network.activation, network.output_activation)
        plugins["activations"] = {name: registry.activation(name) for name in activations}
        plugins["scalers"] = {name: registry.scaler(name) for name in network.scalers}
        if clustering and clustering.enabled:
            algorithm = registry.clustering(clustering.algorithm)
            plugins["clustering"] = lambda points, seed: algorithm.cluster(points, clustering, seed)
    return plugins


def _check_initial(tables: StudyTables) -> None:
    for name in tables.initial:
        if name not in tables.states:
            raise StudyError(f"'initial.{name}' names no state.{suggestion(name, tables.states)}")


def _input(name: str, interpolation: str, missing: float | None = None, hold: bool = False) -> Input:
    plugin = default_registry().interpolator(interpolation)
    return Input(name, plugin.name, plugin.package, missing, hold)


def _network(tables: StudyTables) -> Network:
    network, registry = tables.network, default_registry()
    if network is None:
        return Network()
    return replace(
        Network(**network.model_dump(exclude={"scaler"})),
        activation=registry.activation(network.activation).name,
        output_activation=registry.activation(network.output_activation).name,
        scalers=[registry.scaler(name).name for name in network.scaler],
    )


def _definitions(expressions: dict[str, str]) -> list[Definition]:
    return [Definition(name, text) for name, text in expressions.items()]
