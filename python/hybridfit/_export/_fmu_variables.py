"""The variables of an FMU. A variable's value reference is its place in the list."""

from collections import Counter
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

from hybridfit._errors import ModelError
from hybridfit._export._exported import Exported, printable


class Role(IntEnum):
    """As in fmu/fmu.h."""

    INPUT = 0
    EVENT = 1
    TOTAL = 2
    START = 3
    SAMPLE = 4
    NUMBER = 5
    LONG_PULSES = 6
    RESULT = 7
    BAND = 8
    IN_DOMAIN = 9


class Variable(NamedTuple):
    name: str
    role: Role
    place: int
    """In the array of its role."""
    description: str
    start: float = 0.0
    min: float | None = None
    max: float | None = None
    held: bool = False


def variables_of(model: Exported, held: Collection[str], bands: bool) -> list[Variable]:
    found = _signals(model, held)
    place = 0
    for kind, description in {
        "states": "State",
        "outputs": "Output",
        "rates": "Output of the network",
    }.items():
        taken = {each.name for each in found}  # an output may simply be a state, a rate or an input
        found += [
            Variable(name, Role.RESULT, index, description)
            for index, name in enumerate(model.names[kind], place)
            if name not in taken
        ]
        place += len(model.names[kind])
    found.append(Variable("in_domain", Role.IN_DOMAIN, 0, "False where the network extrapolates", held=True))
    found += _starts(model)
    for index, name in enumerate(model.names["events"]):
        description = "Event: fires when this running total changes, with the change as its amount"
        found.append(Variable(f"total({name})", Role.TOTAL, index, description, held=True))
    if model.names["events"]:
        description = "True if an event's amount that lasts several steps is one dose"
        found.append(Variable("long_pulses", Role.LONG_PULSES, 0, description))
    for index, (side, end) in enumerate([("lo", "Lower"), ("hi", "Upper")] if bands else []):
        found += [
            Variable(f"{name}_{side}", Role.BAND, output, f"{end} end of the band for 95 % of samples")
            for output, name in enumerate(model.names["outputs"], index * len(model.names["outputs"]))
        ]
    taken = {each.name for each in found}
    for each in _settings(model):
        found.append(each._replace(name=f"{each.name}_value") if each.name in taken else each)
        taken.add(found[-1].name)
    found = [each._replace(name=printable(each.name)) for each in found]
    require_unique([each.name for each in found])
    return found


def require_unique(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ModelError(
                f"The FMU needs the name '{name}' for a variable of its own. Rename it in the study."
            )


def _signals(model: Exported, held: Collection[str]) -> list[Variable]:
    inputs, description = model.names["inputs"], "Event: fires when this changes to an amount other than 0"
    return [
        Variable(name, Role.INPUT, index, "Input", model.stored["typical_inputs"][index], held=name in held)
        for index, name in enumerate(inputs)
    ] + [
        Variable(f"{name}_amount" if name in inputs else name, Role.EVENT, index, description, held=True)
        for index, name in enumerate(model.names["events"])
    ]


def _starts(model: Exported) -> list[Variable]:
    found = []
    for index, state in enumerate(model.process.states):
        start, description = model.stored["typical_states"][index], "Starting value of a state"
        if index in model.equations["initial"]:
            operation, _, _, number, _ = model.graph.node(model.equations["initial"][index])
            start = number if operation == "constant" else start
        if state.initial or state.fit:
            description += ". Left at its default, [initial] gives it"
        found.append(Variable(f"{state.name}_start", Role.START, index, description, start))
    return found


def _settings(model: Exported) -> list[Variable]:
    process, description = model.process, "Fitted parameter. Left at its default, each member has its own"
    parameters = [
        Variable(
            each.name,
            Role.NUMBER,
            index,
            description,
            _within(mean.value, each.min, each.max),
            each.min,
            each.max,
        )
        for index, (each, mean) in enumerate(zip(process.parameters, model.core.parameters(), strict=True))
    ]
    constants = [
        Variable(each.name, Role.NUMBER, index, "Constant", each.value)
        for index, each in enumerate(process.constants, len(parameters) + len(model.names["rates"]))
    ]
    description = "First sample of an output, which [initial] reads"
    samples = [
        Variable(
            f"{model.names['outputs'][each]}_start",
            Role.SAMPLE,
            each,
            description,
            model.typical_output(each),
        )
        for each in model.sampled_outputs()
    ]
    return parameters + constants + samples


def _within(value: float, low: float | None, high: float | None) -> float:
    """Rounding can take a mean past the bound at which all members lie."""
    return min(max(value, value if low is None else low), value if high is None else high)
