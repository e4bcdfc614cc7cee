"""A study's tables in the core's terms: the Process and Settings of its headers, and what they need."""

import json
from collections.abc import Iterable
from typing import Any

from hybridfit import _core
from hybridfit._data import Dataset, Wanted, no_column
from hybridfit._errors import DataError, StudyError, suggestion
from hybridfit._study._tables import Initial, Network, StudyTables
from hybridfit.plugins import ClusteringSettings, default_registry

Process = dict[str, Any]
Settings = dict[str, Any]


def process_of(tables: StudyTables) -> Process:
    _check_initial(tables)
    starts = {name: tables.initial.get(name, Initial()) for name in tables.states}
    return {
        "inputs": [
            _input(name, each.interpolation, each.missing) | {"hold": each.hold}
            for name, each in tables.inputs.items()
        ],
        "constants": [{"name": name, "value": value} for name, value in tables.constants.items()],
        "parameters": [{"name": name, **dict(each)} for name, each in tables.parameters.items()],
        "network": _network(tables.network) if tables.network else None,
        "terms": _definitions(tables.terms),
        "states": [
            {"name": name, **dict(each), "initial": starts[name].start, "fit": starts[name].fit}
            for name, each in tables.states.items()
        ],
        "outputs": [
            {
                "name": name,
                **each.model_dump(exclude={"limit"}),
                "interpolation": default_registry().interpolator(each.interpolation).name,
            }
            for name, each in tables.outputs.items()
            if each.value is not False
        ],
        "not_outputs": [name for name, each in tables.outputs.items() if each.value is False],
        "initial_time": None if tables.data.start == "first" else tables.data.start,
        "initial_on_first_row": tables.data.start == "first",
        "events": [
            {
                "name": name,
                **each.model_dump(exclude={"optional"}),
                "updates": _definitions(each.updates),
                "feed": _definitions(each.feed),
            }
            for name, each in tables.events.items()
        ],
    }


def settings_of(tables: StudyTables) -> Settings:
    settings = tables.training.model_dump(exclude={"threads"})
    if settings["integrator"] == "auto":
        settings["integrator"] = "automatic"
    return settings | {"threshold": tables.clustering.threshold}


def with_run_constants(process: Process, constants: Iterable[str]) -> Process:
    """To the core, a run's constant is an input that never changes."""
    return process | {"inputs": process["inputs"] + [_input(name, "Const", None) for name in constants]}


def wanted_by(
    process: Process,
    *,
    training: bool,
    constants: Iterable[str] = (),
    optional_events: Iterable[str] = (),
    limits: dict[str, float] | None = None,
) -> Wanted:
    """The columns to read. `constants` are those of the process's inputs that are run constants."""
    undefined, in_sigmas = _core.columns(json.dumps(process))
    constants = (*constants, *undefined)
    inputs = [each for each in process["inputs"] if each["name"] not in constants]
    outputs = names(process["outputs"])
    optional = list(names(process["states"]))
    if not process["states"] and training:
        optional += [*(process["network"] or {}).get("outputs", ()), *names(process["terms"])]
        optional = [name for name in optional if name not in process["not_outputs"]]
    if not training:
        optional += outputs
    return Wanted(
        inputs=names(inputs),
        events=names(process["events"]),
        outputs=outputs if training else (),
        optional=tuple(name for name in dict.fromkeys(optional) if not (training and name in outputs)),
        dispensable=(*optional_events, *(each["name"] for each in inputs if each.get("missing") is not None)),
        constants=constants,
        sigmas=tuple(in_sigmas),
        limits=limits or {},
        strict=training,
    )


def require_starts(process: Process, dataset: Dataset) -> None:
    """A state with no column and no [initial] entry is most often a header that the study does not name."""
    for state in process["states"]:
        name = state["name"]
        if not (state["initial"] or state["fit"] or any(name in run.columns for run in dataset.runs)):
            raise DataError(
                f"Run '{dataset.runs[0].name}' has no start for the state '{name}', as the data has "
                f"{no_column((name,), list(dataset.headers))} Name its column, as in [data] columns = "
                f'{{ {name} = "HEADER" }}, or give it a value under [initial].'
            )


def plugins_for(process: Process, clustering: ClusteringSettings | None = None) -> "_core.Plugins":
    registry = default_registry()
    # Outputs that the core picks itself are Linear.
    methods = {"Linear"} | {each["interpolation"] for each in process["inputs"] + process["outputs"]}
    plugins: _core.Plugins = {"interpolators": {name: registry.interpolator(name) for name in methods}}
    if network := process["network"]:
        activations = (network["activation"], network["output_activation"])
        plugins["activations"] = {name: registry.activation(name) for name in activations}
        plugins["scalers"] = {name: registry.scaler(name) for name in network["scalers"]}
        if clustering and clustering.enabled:
            algorithm = registry.clustering(clustering.algorithm)
            plugins["clustering"] = lambda points, seed: algorithm.cluster(points, clustering, seed)
    return plugins


def names(entries: Iterable[dict[str, Any]]) -> tuple[str, ...]:
    return tuple(entry["name"] for entry in entries)


def _check_initial(tables: StudyTables) -> None:
    for name in tables.initial:
        if name not in tables.states:
            raise StudyError(f"'initial.{name}' names no state.{suggestion(name, tables.states)}")


def _input(name: str, interpolation: str, missing: float | None) -> dict[str, Any]:
    plugin = default_registry().interpolator(interpolation)
    return {"name": name, "interpolation": plugin.name, "package": plugin.package, "missing": missing}


def _network(network: Network) -> dict[str, Any]:
    registry = default_registry()
    return network.model_dump(exclude={"scaler"}) | {
        "activation": registry.activation(network.activation).name,
        "output_activation": registry.activation(network.output_activation).name,
        "scalers": [registry.scaler(name).name for name in network.scaler],
    }


def _definitions(expressions: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "expression": text} for name, text in expressions.items()]
