"""Figures that compare predictions with samples."""

from collections.abc import Callable, Sequence

import numpy as np

from hybridfit._report._fit import NEW, TEST, TRAINING, VALIDATION, Fit, PredictedRun
from hybridfit._report._grid import (
    BLUE,
    CLOCK,
    GREEN,
    GREY,
    INK,
    ORANGE,
    Figure,
    Panel,
    Trace,
    band,
    columns_for,
    dots,
    evenly,
    grid,
    labelled,
    line,
    literal,
    outline,
    spans_outside,
)
from hybridfit._structs import Comparison, Floats

_MARKS = {
    TRAINING: (BLUE, "circle"),
    VALIDATION: (ORANGE, "x"),
    TEST: (GREEN, "diamond"),
    NEW: (GREEN, "diamond"),
}
_CURVE_POINTS = 100_000  # over all runs and outputs, to keep the page light
_DOTS = 4000  # of one role in one figure


def run_panels(fit: Fit, predicted: Sequence[PredictedRun], outputs: Sequence[str]) -> list[list[Panel]]:
    """For each run, a panel for each output."""
    points = int(np.clip(_CURVE_POINTS / max(len(predicted) * len(outputs), 1), 40, 160))
    time = literal(fit.time_label, 30)
    return [
        [_run_panel(each, output, fit.label(output), time, 3 * points) for output in outputs]
        for each in fit.smooth(predicted, points)
    ]


def side_by_side(groups: Sequence[Sequence[Panel]]) -> Figure:
    panels = [panel for group in groups for panel in group]
    columns = min(columns_for_group(len(groups[0])), len(panels))
    return grid(panels, columns, height=160 if len(panels) > 4 else 240)


def columns_for_group(panels: int) -> int:
    """Each group has a row of its own, unless its panels are very few or very many."""
    return columns_for(panels) if panels > 2 else 4


def run_title(predicted: PredictedRun) -> str:
    return predicted.run.name + " (test)" * (predicted.role == TEST)


def parity(fit: Fit) -> Figure:
    panels = []
    for output in fit.model.outputs:
        traces = _clouds(fit, output, lambda compared: (compared.measured, compared.predicted))
        ends = _ends(traces)
        title = _title(fit, output)
        panels.append(Panel(title, "measured", [_guide(ends, ends), *traces]))
    return _by_output(panels, "predicted")


def residuals(fit: Fit) -> Figure:
    panels = []
    for output in fit.model.outputs:
        traces = _clouds(fit, output, lambda compared: (compared.times, compared.residuals))
        ends, time = _ends(traces), literal(fit.time_label, 30)
        panels.append(Panel(_title(fit, output), time, [_guide(ends, 0 * ends), *traces], x_axis=CLOCK))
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


def _run_panel(predicted: PredictedRun, output: str, label: str, time: str, most: int) -> Panel:
    rows = outline(predicted.columns[output], most)
    times = predicted.times[rows]
    mean, low, high = (predicted.columns[output + side][rows] for side in ("", "_lo", "_hi"))
    traces = [*band("95 % band", times, low, high), line("model", times, mean, BLUE)]
    if predicted.held_out:
        unseen = predicted.held_out[output][rows]
        traces.append(
            line("members that did not train on the run", times, unseen, ORANGE, dash="dot", width=1.5)
        )
    if len(sampled := predicted.sampled(output)):
        sampled = sampled[outline(predicted.run.columns[output][sampled], most)]
        size = 6 if len(sampled) < 40 else 4
        traces.append(
            dots(
                "samples",
                predicted.run.times[sampled],
                predicted.run.columns[output][sampled],
                INK,
                size=size,
            )
        )
    title = f"<b>{literal(label, 24)}</b> in {literal(predicted.run.name, 20)}" + " (test)" * (
        predicted.role == TEST
    )
    inside = None if predicted.in_domain is None else predicted.in_domain[rows]
    return Panel(title, time, traces, x_axis=CLOCK, outside=spans_outside(times, inside))


def _clouds(fit: Fit, output: str, place: Callable[[Comparison], tuple[Floats, Floats]]) -> list[Trace]:
    most = max(_DOTS // len(fit.model.outputs), 200)
    traces = []
    for role, by_output in fit.comparisons.items():
        compared = by_output[output]
        misses = np.abs(compared.residuals)
        # An even share shows the bulk, and the worst misses are what the reader looks for.
        shown = np.union1d(evenly(len(misses), most), np.argsort(misses)[-most // 20 :])
        x, y = place(compared)
        color, symbol = _MARKS[role]
        opacity = 0.45 if role == TRAINING else 0.75
        trace = dots(role, x[shown], y[shown], color, symbol=symbol, size=5, opacity=opacity)
        if len(shown):
            names = (fit.runs[each].name for each in compared.runs[shown])
            traces.append(labelled(trace, map(literal, names)))
    return traces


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
