"""Each run's panels: its samples against the prediction, and what drove it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hybridfit._data import Run
from hybridfit._report._fit import Fit, PredictedRun
from hybridfit._report._grid import (
    BLUE,
    CLOCK,
    INK,
    ORANGE,
    PALETTE,
    Panel,
    Trace,
    band,
    dots,
    evenly,
    line,
    literal,
    outlier_marks,
    outline,
    spans_outside,
)
from hybridfit._results._grades import TEST

_CURVE_POINTS = 100_000  # over all runs and panels, to keep the page light
_BOUNDS = {-1: ("below this limit", "triangle-down-open"), 1: ("above this limit", "triangle-up-open")}
_SHARES = {"range": [-0.07, 1.07], "tickvals": [0, 1], "ticktext": ["low", "high"]}


def run_panels(
    fit: Fit, predicted: Sequence[PredictedRun], outputs: Sequence[str], *, with_inputs: bool = True
) -> list[list[Panel]]:
    """For each run, a panel for each output, and one for its inputs and events."""
    ranges = _input_ranges(fit) if with_inputs else {}
    curves = len(predicted) * (len(outputs) + len(ranges))
    points = int(np.clip(_CURVE_POINTS / max(curves, 1), 40, 160))
    groups = [
        [_output_panel(fit, each, output, 3 * points) for output in outputs]
        for each in fit.smooth(predicted, points)
    ]
    for group, each in zip(groups, predicted, strict=True) if ranges else ():
        group.append(_input_panel(fit, each, ranges, points))
    return groups


def run_title(predicted: PredictedRun) -> str:
    return predicted.run.name + " (test)" * (predicted.role == TEST)


def _panel(fit: Fit, predicted: PredictedRun, subject: str, traces: list[Trace]) -> Panel:
    title = f"<b>{literal(subject, 24)}</b> in {literal(predicted.run.name, 20)}"
    return Panel(
        title + " (test)" * (predicted.role == TEST), literal(fit.time_label, 30), traces, x_axis=CLOCK
    )


def _output_panel(fit: Fit, predicted: PredictedRun, output: str, most: int) -> Panel:
    rows = outline(predicted.columns[output], most)
    times = predicted.times[rows]
    mean, low, high = (predicted.columns[output + side][rows] for side in ("", "_lo", "_hi"))
    traces = [*band("95 % band", times, low, high), line("model", times, mean, BLUE)]
    if predicted.held_out:
        unseen = predicted.held_out[output][rows]
        traces.append(line("members that did not train on it", times, unseen, ORANGE, dash="dot", width=1.5))
    run = predicted.run
    if output in run.columns:
        values, is_outlier = run.columns[output], fit.outlier_rows(run, output)
        traces += _samples(run, output, np.flatnonzero(np.isfinite(values) & ~is_outlier), most)
        if len(wrong := np.flatnonzero(is_outlier)):
            wrong = wrong[evenly(len(wrong), most)]
            traces.append(outlier_marks(run.times[wrong], values[wrong], traces, "y"))
    panel = _panel(fit, predicted, fit.label(output), traces)
    panel.outside = spans_outside(times, None if predicted.in_domain is None else predicted.in_domain[rows])
    return panel


def _samples(run: Run, output: str, rows: NDArray[np.intp], most: int) -> list[Trace]:
    values, sides = run.columns[output], run.censored.get(output, np.zeros(len(run.times)))
    size = 6 if len(rows) < 40 else 4
    traces = []
    for side, (name, symbol) in ({0: ("samples", "circle")} | _BOUNDS).items():
        if len(own := rows[sides[rows] == side]):
            own = own[outline(values[own], most)]
            traces.append(
                dots(name, run.times[own], values[own], INK, symbol=symbol, size=size + 2 * abs(side))
            )
    return traces


def _input_ranges(fit: Fit) -> dict[str, tuple[float, float]]:
    """Over all runs, so that their panels can be compared. What changes comes first, as colours are few."""
    ranges = {}
    for name in (*fit.model.events, *fit.model.inputs):
        values = np.concatenate([[], *(run.columns[name] for run in fit.runs if name in run.columns)])
        if len(values := values[np.isfinite(values)]):
            values = np.append(values, 0) if name in fit.model.events else values
            ranges[name] = (float(values.min()), float(values.max()))
    names = sorted(ranges, key=lambda name: ranges[name][0] == ranges[name][1])
    return {name: ranges[name] for name in names[: len(PALETTE)]}


def _input_panel(
    fit: Fit, predicted: PredictedRun, ranges: dict[str, tuple[float, float]], most: int
) -> Panel:
    run, traces = predicted.run, []
    held = {each.name for each in fit.model.ensemble.process.inputs if each.interpolation == "Const"}
    for (name, (low, high)), color in zip(ranges.items(), PALETTE, strict=False):
        is_event, cells = name in fit.model.events, run.columns.get(name, np.empty(0))
        rows = np.flatnonzero(np.nan_to_num(cells) != 0 if is_event else np.isfinite(cells))
        if not len(rows):
            continue
        rows = rows[outline(cells[rows], most)]
        times, values = run.times[rows], cells[rows]
        if not is_event and (name in held or len(rows) == 1):
            times = np.concatenate([[min(times[0], predicted.times[0])], times[1:], run.times[-1:]])
            values = np.append(values, values[-1])
        shares = (values - low) / (high - low) if high > low else np.full(len(values), 0.5)
        label = literal(fit.label(name), 24)
        entry = f"{label}: {low:.3g}" + f" to {high:.3g}" * (high > low)
        trace = (
            dots(entry, times, shares, color, symbol="diamond", size=7)
            if is_event
            else line(entry, times, shares, color, width=1.5, shape="hv" if name in held else "linear")
        )
        hover = f"%{{x:.5~g}}, %{{customdata:.4~g}}<extra>{label}</extra>"
        traces.append(trace | {"customdata": values, "hovertemplate": hover})
    panel = _panel(fit, predicted, "inputs", traces)
    panel.y_axis = _SHARES
    return panel
