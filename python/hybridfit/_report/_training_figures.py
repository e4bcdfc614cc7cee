"""Figures of the training itself: learning curves, kept models, and the search."""

import numpy as np
import pandas as pd

from hybridfit._report._grid import (
    BLUE,
    GREY,
    INK,
    LOGARITHMIC,
    ORANGE,
    Figure,
    Panel,
    dots,
    evenly,
    grid,
    labelled,
    line,
    literal,
)
from hybridfit._results._record import Candidate
from hybridfit._results._result import Result
from hybridfit._structs import Network

_MOST_CURVES = 100
_MOST_MODELS = 2000
_ERRORS = {"train_error": ("training", BLUE), "valid_error": ("validation", ORANGE)}
_IN_SIGMAS = "error / sigma"


def listed_models(result: Result) -> pd.DataFrame:
    """The default ensemble's members and, as far as a page can hold them, the best of the others."""
    models = result.models.assign(member=result.models["id"].isin(result.member_ids))
    ranked = models.sort_values(["member", "valid_error"], ascending=[False, True])
    return ranked.head(_MOST_MODELS).sort_index()


def learning(result: Result) -> Figure:
    starts = [result.starts[each] for each in evenly(len(result.starts), _MOST_CURVES)]
    members = result.models[result.models["id"].isin(result.member_ids)]
    panels: list[Panel] = []
    for key, (name, color) in _errors(result).items():
        x, y, labels = [], [], []
        for start in starts:
            x += [*(point.iteration for point in start.curve), np.nan]  # NaN ends a line
            y += [*(getattr(point, key) for point in start.curve), np.nan]
            labels += [f"boot {start.boot}, start {start.start}"] * (len(start.curve) + 1)
        curves = labelled(line(f"{name} runs", x, y, color, width=1), labels) | {"opacity": 0.7}
        kept = dots("members of the model", members["iteration"], members[key], INK)
        traces = [curves, labelled(kept, _model_labels(members))]
        scale = LOGARITHMIC | ({"matches": "y"} if panels else {})
        panels.append(Panel(f"<b>{name.capitalize()}</b>", "iteration", traces, _IN_SIGMAS, y_axis=scale))
    return grid(panels, height=260)


def kept_models(result: Result) -> Figure:
    """The page relies on the first trace holding the models, with their ids as `customdata`."""
    models = listed_models(result)
    held_out = result.record.overview.holds_out_runs
    places = models[list(_ERRORS) if held_out else ["id", "train_error"]].to_numpy()
    trace = labelled(dots("", places[:, 0], places[:, 1], GREY, size=10), _model_labels(models)) | {
        "customdata": models["id"].tolist(),
        "selectedpoints": np.flatnonzero(models["member"]).tolist(),
        "selected": {"marker": {"color": BLUE}},
        "unselected": {"marker": {"opacity": 0.6}},
    }
    if not held_out:
        return grid([Panel("", "id", [trace], f"training {_IN_SIGMAS}", y_axis=LOGARITHMIC)], height=310)
    finite = places[np.isfinite(places)]
    ends = [finite.min(), finite.max()] if len(finite) else []
    equal = line("equal errors", ends, ends, GREY, width=1, dash="dot")
    traces = [trace, equal | {"hoverinfo": "skip", "hovertemplate": ""}]
    titles = f"training {_IN_SIGMAS}", f"validation {_IN_SIGMAS}"
    return grid([Panel("", titles[0], traces, titles[1], LOGARITHMIC, LOGARITHMIC)], height=310)


def search(result: Result) -> Figure:
    tried = pd.DataFrame(result.record.candidates)
    labels = [literal(network_name(row)) for row in result.record.candidates]
    traces = [
        labelled(dots(name, tried["weights"], tried[key], color, size=8), labels)
        for key, (name, color) in _errors(result).items()
    ]
    if result.record.overview.holds_out_runs:
        traces[-1]["error_y"] = {"array": tried["standard_error"].tolist(), "color": ORANGE, "thickness": 1}
    chosen = tried[tried["chosen"]]
    ring = dots(
        "chosen", chosen["weights"], chosen[list(_errors(result))[-1]], INK, size=18, symbol="circle-open"
    )
    traces.append(ring | {"hoverinfo": "skip", "hovertemplate": ""})
    return grid(
        [Panel("", "weights and parameters", traces, _IN_SIGMAS, LOGARITHMIC, LOGARITHMIC)], height=280
    )


def network_name(network: Network | Candidate) -> str:
    layers = network.hidden_layers
    return f"{layers} x {network.hidden_units} {network.activation}" if layers else "linear"


def _errors(result: Result) -> dict[str, tuple[str, str]]:
    """Without held-out runs, the validation error is just another training error."""
    return _ERRORS if result.record.overview.holds_out_runs else {"train_error": _ERRORS["train_error"]}


def _model_labels(models: pd.DataFrame) -> list[str]:
    return [f"model {row.id}: boot {row.boot}, start {row.start}" for row in models.itertuples()]
