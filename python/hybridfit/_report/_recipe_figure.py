"""A recipe against the runs that its model knows: what the goal names and varies, and the outputs."""

from collections.abc import Iterator

import numpy as np

from hybridfit._recipes._recipe import Course, Recipe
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
    dots,
    evenly,
    grid,
    line,
    literal,
    outline,
)
from hybridfit._structs import Floats, names

_MOST_RUNS, _MOST_POINTS, _MOST_PANELS = 40, 200, 24
_FAINT = "rgba(135,149,161,0.45)"


def recipe_figure(recipe: Recipe) -> Figure:
    drawing = _Drawing(recipe)
    panels = [*drawing.goal_panels(), *drawing.varied_panels(), *drawing.output_panels()]
    return grid(panels[:_MOST_PANELS], min(len(panels), 3), height=220)


class _Drawing:
    def __init__(self, recipe: Recipe) -> None:
        self._backdrop = backdrop = recipe.backdrop
        self._goal, self._process = backdrop.goal, backdrop.process
        self._expressions = list(self._goal.terms.values())
        best = [
            each
            for each in backdrop.training
            if recipe.best_training and each.run.name == recipe.best_training.run
        ]
        drawn = [backdrop.training[each] for each in evenly(len(backdrop.training), _MOST_RUNS)]
        self._others: list[tuple[Course, str, str, str]] = [
            *((each, "training runs", _FAINT, "solid") for each in drawn if each not in best),
            *((each, "best training run", GREEN, "solid") for each in best),
            (backdrop.given, "given run", INK, "dot"),
        ]

    def goal_panels(self) -> Iterator[Panel]:
        backdrop = self._backdrop
        for term, expression in enumerate(self._expressions):
            rows = outline(backdrop.means[:, term], 3 * _MOST_POINTS)
            times, mean, half = (
                backdrop.times[rows],
                backdrop.means[rows, term],
                backdrop.half_bands[rows, term],
            )
            traces = [
                *(self._other(each, each[0].times, each[0].terms[:, term]) for each in self._others),
                *band("95 % band", times, mean - half, mean + half),
                line("recipe", times, mean, BLUE, width=2.5),
            ]
            for side in (side for side in self._goal.sides if side.term == term):
                at_end = dots("limit at the end", times[-1:], [side.bound], ORANGE, symbol="x", size=9)
                traces.append(at_end if side.at_end else self._level("limit", side.bound, ORANGE))
            role = "limited" if term else "maximised" if self._goal.maximize else "minimised"
            yield self._panel(expression, role, traces)

    def varied_panels(self) -> Iterator[Panel]:
        own = (self._backdrop.own, "recipe", BLUE, "solid")
        for name, varied in self._goal.vary.items():
            if name in names(self._process.states):
                continue  # it shows among the outputs
            traces = [self._logged(each, name) for each in (*self._others, own)]
            traces[-1] |= {
                "marker": {"color": BLUE, "size": 10},
                "line": traces[-1].get("line", {}) | {"width": 2.5},
            }
            bounds = [self._level("bounds", each, GREY) for each in (varied.min, varied.max)]
            yield self._panel(name, "varied", bounds + traces)

    def output_panels(self) -> Iterator[Panel]:
        own, states = self._backdrop.own, names(self._process.states)
        for name in dict.fromkeys(
            [*(each for each in self._goal.vary if each in states), *names(self._process.outputs)]
        ):
            if name in self._expressions:
                continue
            traces = [self._other(each, each[0].times, each[0].columns[name]) for each in self._others]
            rows = outline(own.columns[name], _MOST_POINTS)
            if f"{name}_lo" in own.columns:
                low, high = (own.columns[f"{name}_{end}"][rows] for end in ("lo", "hi"))
                traces += band("95 % band", own.times[rows], low, high)
            traces.append(line("recipe", own.times[rows], own.columns[name][rows], BLUE, width=2.5))
            yield self._panel(name, "its start is varied" * (name in self._goal.vary), traces)

    def _other(
        self, other: tuple[Course, str, str, str], times: Floats, values: Floats, shape: str = "linear"
    ) -> Trace:
        course, legend, color, dash = other
        rows = outline(values, _MOST_POINTS)
        trace = line(
            legend,
            times[rows],
            values[rows],
            color,
            width=1 if color == _FAINT else 1.5,
            dash=dash,
            shape=shape,
        )
        return trace | {"hovertemplate": f"%{{x:.5~g}}, %{{y:.4~g}}<extra>{literal(course.run.name)}</extra>"}

    def _logged(self, other: tuple[Course, str, str, str], name: str) -> Trace:
        run = other[0].run
        cells = run.columns.get(name, np.full(len(run.times), np.nan))
        is_event = name in names(self._process.events)
        rows = np.nan_to_num(cells) != 0 if is_event else ~np.isnan(cells)
        if is_event or not rows.any():
            return self._other(other, run.times[rows], cells[rows]) | {
                "mode": "markers",
                "marker": {"color": other[2], "size": 6},
            }
        is_held = any(
            each.name == name and each.interpolation in ("Const", "Step") for each in self._process.inputs
        )
        times, values = np.append(run.times[rows], run.times[-1]), np.append(cells[rows], cells[rows][-1])
        return self._other(other, times, values, "hv" if is_held else "linear")

    def _level(self, legend: str, value: float, color: str) -> Trace:
        return line(legend, self._backdrop.times[[0, -1]], [value, value], color, dash="dash", width=1.5)

    def _panel(self, name: str, role: str, traces: list[Trace]) -> Panel:
        settings, backdrop = self._backdrop.settings, self._backdrop
        clock = f"time [{settings.time_unit}]" if backdrop.own.run.origin else backdrop.clock
        title = f"<b>{literal(settings.header_of(name), 30)}</b>" + f", {role}" * bool(role)
        return Panel(title, literal(clock, 30), traces, x_axis=CLOCK)
