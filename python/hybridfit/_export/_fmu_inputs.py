"""Whether a host can stand in for a model's interpolators, as an FMU takes each input's value as given."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress

from hybridfit._errors import HybridFitError, ModelError
from hybridfit.plugins import Array, GuardedInterpolator, Pieces, held, straight
from hybridfit.plugins._behaviour import agree, along, probe_logs
from hybridfit.plugins._registry import STANDARD_PACKAGE


def with_standard_inputs(model_text: str, interpolators: Mapping[str, GuardedInterpolator]) -> str:
    """The model file, naming Const or Linear for each plugin that behaves so: the binary knows only those."""
    model = json.loads(model_text)
    foreign = [
        (each, plugin)
        for each in model["process"]["inputs"]
        if (plugin := interpolators[each["interpolation"]]).package != STANDARD_PACKAGE
    ]
    for each, plugin in foreign:
        if standard := _standard_form(plugin, each["name"]):
            each.update(interpolation=standard, package=STANDARD_PACKAGE)
    return json.dumps(model, indent=1) if foreign else model_text


def _standard_form(plugin: GuardedInterpolator, input_name: str) -> str | None:
    """None for a smooth curve through the logged values, which a host follows as it does Cubic."""
    curves = []
    for log in probe_logs(plugin):
        with suppress(HybridFitError):  # it may take only some values, such as positive ones
            curves.append((along(plugin.pieces(*log), *log), log))

    def matches(standard: Callable[[Array, Array], Pieces], rows: int | None = None) -> bool:
        return bool(curves) and all(
            agree(curve[:rows].ravel().tolist(), along(standard(*log), *log)[:rows].ravel().tolist())
            for curve, log in curves
        )

    if matches(held):
        return "Const"
    if matches(straight):
        return "Linear"
    if plugin.has_slope and matches(straight, rows=1):
        return None
    raise ModelError(
        f"An FMU takes '{input_name}' as the host gives it, but the {plugin} does not simply hold or join "
        "the logged values, so its effect would be lost. Write a delay or a filter as a state of the study, "
        "or apply it to the data, and train with a standard interpolator."
    )
