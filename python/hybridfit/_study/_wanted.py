"""The columns that a process reads from data."""

from collections.abc import Iterable

from hybridfit import _core
from hybridfit._data import Wanted
from hybridfit._structs import Process, names


def wanted_by(
    process: Process,
    *,
    training: bool,
    constants: Iterable[str] = (),
    optional_events: Iterable[str] = (),
    limits: dict[str, float] | None = None,
) -> Wanted:
    """The columns to read. `constants` are those of the process's inputs that are run constants."""
    open_names = _core.open_names(process)
    constants = (*constants, *open_names.in_equations)
    inputs = [each for each in process.inputs if each.name not in constants]
    outputs = names(process.outputs)
    optional = [*names(process.states), *(_core.possible_outputs(process) if training else outputs)]
    return Wanted(
        inputs=names(inputs),
        events=names(process.events),
        outputs=outputs if training else (),
        optional=tuple(name for name in dict.fromkeys(optional) if not (training and name in outputs)),
        dispensable=(*optional_events, *(each.name for each in inputs if each.missing is not None)),
        constants=constants,
        sigmas=tuple(open_names.in_sigmas),
        groups=tuple(column for column in process.group_columns if column != "run"),
        limits=limits or {},
        strict=training,
    )
