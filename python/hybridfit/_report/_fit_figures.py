"""Figures that compare predictions with samples."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hybridfit._report._fit import NEW, Fit
from hybridfit._report._grid import (
    BLUE,
    CLOCK,
    GREEN,
    GREY,
    ORANGE,
    Figure,
    Panel,
    Trace,
    columns_for,
    dots,
    evenly,
    grid,
    labelled,
    line,
    literal,
    outlier_marks,
    outline,
)
from hybridfit._results._grades import TEST, TRAINING, VALIDATION
from hybridfit._structs import Comparison, Floats

_MARKS = {
    TRAINING: (BLUE, "circle"),
    VALIDATION: (ORANGE, "x"),
    TEST: (GREEN, "diamond"),
    NEW: (GREEN, "diamond"),
}
_DOTS = 4000  # of one role in one figure
_Place = Callable[[Comparison], tuple[Floats, Floats]]


def side_by_side(groups: Sequence[Sequence[Panel]]) -> Figure:
    panels = [panel for group in groups for panel in group]
    columns = min(columns_for_group(len(groups[0])), len(panels))
    return grid(panels, columns, height=160 if len(panels) > 4 else 240)


def columns_for_group(panels: int) -> int:
    """Each group has a row of its own, unless its panels are very few or very many."""
    return columns_for(panels) if panels > 2 else 4


def parity(fit: Fit) -> Figure:
    def place(compared: Comparison) -> tuple[Floats, Floats]:
        return compared.measured, compared.predicted

    panels = []
    for output in fit.model.outputs:
        ends = _ends(clouds := _clouds(fit, output, place))
        traces = [_guide(ends, ends), *clouds, *_outliers(fit, output, place, clouds, "x")]
        panels.append(Panel(_title(fit, output), "measured", traces))
    return _by_output(panels, "predicted")


def residuals(fit: Fit) -> Figure:
    def place(compared: Comparison) -> tuple[Floats, Floats]:
        return compared.times, compared.residuals

    panels = []
    for output in fit.model.outputs:
        ends = _ends(clouds := _clouds(fit, output, place))
        traces = [_guide(ends, 0 * ends), *clouds, *_outliers(fit, output, place, clouds, "y")]
        panels.append(Panel(_title(fit, output), literal(fit.time_label, 30), traces, x_axis=CLOCK))
    return _by_output(panels, "measured - predicted")


def run_errors(fit: Fit) -> Figure:
    names = [run.name for run in fit.runs]
    traces = []
    for role in fit.comparisons:
        errors = fit.run_errors(role)
        known = np.flatnonzero(np.isfinite(errors))
        shown = known[outline(errors[known], _DOTS)]
        color, symbol = _MARKS[role]
        trace = dots(role, shown, errors[shown], color, symbol=symbol, size=8)
        trace["hovertemplate"] = f"%{{y:.3~g}}<extra>{role}</extra>"
        traces.append(labelled(trace, (literal(names[each]) for each in shown)))
    ticks = evenly(len(names), 48).tolist()
    runs = {"tickvals": ticks, "ticktext": [literal(names[each], 16) for each in ticks], "automargin": True}
    return grid([Panel("", "", traces, "RMSE / standard deviation", runs, {"rangemode": "tozero"})])


def _clouds(fit: Fit, output: str, place: _Place) -> list[Trace]:
    """Without the outliers."""
    most = _most_dots(fit)
    traces = []
    for role, by_output in fit.comparisons.items():
        compared = by_output[output]
        kept = np.delete(np.arange(len(compared.runs)), compared.outliers)
        misses = np.abs(compared.residuals[kept])
        # An even share shows the bulk, and the worst misses are what the reader looks for.
        shown = kept[np.union1d(evenly(len(misses), most), np.argsort(misses)[-most // 20 :])]
        x, y = place(compared)
        color, symbol = _MARKS[role]
        opacity = 0.45 if role == TRAINING else 0.75
        trace = dots(role, x[shown], y[shown], color, symbol=symbol, size=5, opacity=opacity)
        if len(shown):
            traces.append(_named(fit, trace, compared.runs[shown]))
    return traces


def _outliers(fit: Fit, output: str, place: _Place, clouds: Sequence[Trace], axis: str) -> list[Trace]:
    """Each once, though validation repeats the training runs. `axis` is the one that a wrong sample moves."""
    compared = [by_output[output] for role, by_output in fit.comparisons.items() if role != VALIDATION]
    found = [np.array([*place(each), each.runs])[:, each.outliers] for each in compared]
    x, y, runs = np.concatenate([np.empty((3, 0)), *found], axis=1)
    if not len(shown := evenly(len(runs), _most_dots(fit))):
        return []
    return [_named(fit, outlier_marks(x[shown], y[shown], clouds, axis), runs[shown])]


def _most_dots(fit: Fit) -> int:
    return max(_DOTS // len(fit.model.outputs), 200)


def _named(fit: Fit, trace: Trace, runs: Iterable[float]) -> Trace:
    return labelled(trace, (literal(fit.runs[int(each)].name) for each in runs))


def _ends(traces: Sequence[Trace]) -> Floats:
    return np.array([end(trace["x"]) for trace in traces for end in (np.min, np.max)])


def _guide(x: Floats, y: Floats) -> Trace:
    order = np.argsort(x)
    return line("", x[order], y[order], GREY, width=1) | {"hoverinfo": "skip", "hovertemplate": ""}


def _title(fit: Fit, output: str) -> str:
    return f"<b>{literal(fit.label(output), 30)}</b>"


def _by_output(panels: list[Panel], y_title: str) -> Figure:
    columns = columns_for(len(panels))
    for panel in panels[::columns]:
        panel.y_title = y_title
    return grid(panels, columns, height={1: 320, 2: 300, 3: 250}.get(columns, 190))
