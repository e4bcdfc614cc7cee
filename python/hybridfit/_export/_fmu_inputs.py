"""Whether a host can stand in for a model's interpolators, as an FMU takes each input's value as given."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from hybridfit._errors import HybridFitError, ModelError
from hybridfit._structs import Input
from hybridfit.plugins import Array, GuardedInterpolator, Pieces, held, straight
from hybridfit.plugins._behaviour import agree, along, probe_logs
from hybridfit.plugins._registry import STANDARD_PACKAGE


def held_inputs(inputs: Iterable[Input], interpolators: Mapping[str, GuardedInterpolator]) -> set[str]:
    """The inputs and slopes whose values jump, so that a host must not interpolate them."""
    found = set()
    for each in inputs:
        plugin = interpolators[each.interpolation]
        is_standard = plugin.package == STANDARD_PACKAGE
        form = each.interpolation.lower() if is_standard else _standard_form(plugin, each.name)
        if form in ("const", "step", "sum"):
            found.add(each.name)
        if form == "linear":
            found.add(f"der({each.name})")
    return found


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
        return "const"
    if matches(straight):
        return "linear"
    if plugin.has_slope and matches(straight, rows=1):
        return None
    raise ModelError(
        f"An FMU takes '{input_name}' as the host gives it, but the {plugin} does not simply hold or join "
        "the logged values, so its effect would be lost. Write a delay or a filter as a state of the study, "
        "or apply it to the data, and train with a standard interpolator."
    )
