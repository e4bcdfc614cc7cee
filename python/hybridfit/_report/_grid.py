"""Panels laid out as a plotly figure. Figures are plain dicts, which are quick to make."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Figure = dict[str, Any]
Trace = dict[str, Any]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, INK, GREY = "#0072b2", "#d55e00", "#009e73", "#1f2933", "#8795a1"
PURPLE = "#b5367f"
PALETTE = ("#e69f00", GREEN, "#56b4e9", GREY, "#cc79a7", "#8c6d31", "#5e3c99", "#b8b000")
BAND = "rgba(0,114,178,0.16)"
LOGARITHMIC = {"type": "log", "tickformat": ".3~g", "nticks": 5}
CLOCK = {"exponentformat": "B"}  # 20k, for runs timed in seconds

_AXIS = {
    "gridcolor": "#eceff2",
    "linecolor": "#b8c2cc",
    "zeroline": False,
    "exponentformat": "e",
    "nticks": 6,
}
_GAP = 74  # pixels between rows, for ticks and titles
# Plotly reads tags and entities in any label, %{...} in hovers, and $...$ as TeX.
_ENTITIES = {ord(sign): f"&#{ord(sign)};" for sign in "&<>%$\\"}


@dataclass
class Panel:
    title: str
    x_title: str
    traces: list[Trace]
    y_title: str = ""
    x_axis: dict[str, Any] = field(default_factory=dict)
    y_axis: dict[str, Any] = field(default_factory=dict)
    outside: list[tuple[float, float]] = field(default_factory=list)
    """Spans of x that lie outside the domain."""


def literal(text: str, longest: int = 60) -> str:
    """Users' text, such that plotly shows it as it is. A long one loses its middle."""
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.translate(_ENTITIES)


def line(name: str, x: ArrayLike, y: ArrayLike, color: str, **style: Any) -> Trace:
    return _trace(name, x, y) | {
        "mode": "lines",
        "line": {"color": color, "width": 2, "simplify": False} | style,
    }


def dots(name: str, x: ArrayLike, y: ArrayLike, color: str, **style: Any) -> Trace:
    return _trace(name, x, y) | {"mode": "markers", "marker": {"color": color, "size": 6} | style}


def band(name: str, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> list[Trace]:
    return [
        line("", x, low, BAND, width=0) | {"hoverinfo": "skip", "hovertemplate": ""},
        line(name, x, high, BAND, width=0)
        | {"fill": "tonexty", "fillcolor": BAND, "hoverinfo": "skip", "hovertemplate": ""},
    ]


def outlier_marks(
    x: NDArray[np.float64], y: NDArray[np.float64], others: Sequence[Trace], axis: str
) -> Trace:
    """One that would flatten the other traces along this axis stands at their edge, with its number."""
    trace = dots("outliers", x, y, PURPLE, symbol="circle-x-open", size=10, line={"width": 1.5})
    values, rest = trace[axis], np.concatenate([[], *(each[axis] for each in others)])
    rest = rest[np.isfinite(rest)]
    margin = 0.3 * np.ptp(rest) if len(rest) else 0
    places = np.clip(values, rest.min() - margin, rest.max() + margin) if margin else values
    middle = np.median(np.concatenate([x, *(each["x"] for each in others)]))
    return trace | {
        axis: places,
        "customdata": values,
        "hovertemplate": trace["hovertemplate"].replace(f"%{{{axis}:", "%{customdata:"),
        "mode": "markers+text",
        "texttemplate": ["%{customdata:.3~g}" if is_moved else " " for is_moved in places != values],
        "textposition": ["middle left" if each > middle else "middle right" for each in x],
        "textfont": {"color": PURPLE, "size": 11},
        "cliponaxis": False,
    }


def labelled(trace: Trace, labels: Iterable[str]) -> Trace:
    """Each point's hover begins with its label, which must be `literal`."""
    return trace | {"text": list(labels), "hovertemplate": "%{text}<br>" + trace["hovertemplate"]}


def spans_outside(x: NDArray[np.float64], inside: NDArray[np.bool_] | None) -> list[tuple[float, float]]:
    if inside is None:
        return []
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    changes = np.flatnonzero(np.diff(np.concatenate([[True], inside, [True]])))
    return [(float(edges[first]), float(edges[end])) for first, end in changes.reshape(-1, 2)]


def evenly(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def outline(values: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """At most about `most` positions: the ends, and each stretch's extremes, so that no spike is lost."""
    if len(values) <= most:
        return np.arange(len(values))
    width = math.ceil(2 * len(values) / most)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    firsts = np.arange(0, len(values), width)
    extremes = [firsts + stretches.argmin(axis=1), firsts + stretches.argmax(axis=1)]
    return np.unique(np.concatenate([[0, len(values) - 1], *extremes]))


def columns_for(count: int) -> int:
    """Up to five, with few empty places."""
    return count if count <= 5 else min((5, 4, 3), key=lambda columns: -count % columns + (5 - columns) / 2)


def grid(panels: Sequence[Panel], columns: int = 0, height: int = 200) -> Figure:
    """`height` is that of one panel, in pixels."""
    columns = columns or columns_for(len(panels))
    rows = math.ceil(len(panels) / columns)
    total = rows * (height + _GAP) - _GAP
    gap = 0.07 if any(panel.y_title for panel in panels[1:]) else 0.05
    width = (1 + gap) / columns - gap
    layout: dict[str, Any] = {
        "height": total + 110,
        "margin": {"l": 60, "r": 12, "t": 62, "b": 48},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1 + 28 / total,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        "showlegend": True,
        "hovermode": "closest",
        "plot_bgcolor": "white",
        "annotations": [],
        "shapes": [],
    }
    data, listed = [], {""}
    for number, panel in enumerate(panels):
        x, y = (f"{letter}{number + 1 if number else ''}" for letter in "xy")
        left = number % columns * (width + gap)
        top = total - number // columns * (height + _GAP)
        layout[f"xaxis{x[1:]}"] = _axis(y, left, left + width, panel.x_title) | panel.x_axis
        layout[f"yaxis{y[1:]}"] = _axis(x, (top - height) / total, top / total, panel.y_title) | panel.y_axis
        layout["annotations"].append(
            {"text": panel.title, "xref": f"{x} domain", "yref": f"{y} domain", "x": 0, "y": 1}
            | {"xanchor": "left", "yanchor": "bottom", "showarrow": False}
        )
        shapes = [_shade(x, y, *span) for span in panel.outside]
        traces = [trace | {"xaxis": x, "yaxis": y} for trace in panel.traces]
        for item in traces + shapes:  # one legend serves all panels
            item.update(legendgroup=item["name"], showlegend=item["name"] not in listed)
            listed.add(item["name"])
        layout["shapes"] += shapes
        data += traces
    return {"data": data, "layout": layout}


def _trace(name: str, x: ArrayLike, y: ArrayLike) -> Trace:
    hover = f"%{{x:.5~g}}, %{{y:.4~g}}<extra>{name}</extra>"
    values = {"x": np.asarray(x, float), "y": np.asarray(y, float)}
    return {"type": "scatter", "name": name, **values, "hovertemplate": hover}


def _axis(anchor: str, low: float, high: float, title: str) -> dict[str, Any]:
    domain = [round(low, 4), round(high, 4)]
    return _AXIS | {
        "anchor": anchor,
        "domain": domain,
        "title": {"text": title, "standoff": 4, "font": {"size": 12}},
    }


def _shade(x: str, y: str, first: float, last: float) -> dict[str, Any]:
    place = {"xref": x, "yref": f"{y} domain", "x0": first, "x1": last, "y0": 0, "y1": 1}
    look = {"type": "rect", "fillcolor": "rgba(120,120,120,0.17)", "line": {"width": 0}, "layer": "below"}
    return {"name": "outside the domain"} | place | look
