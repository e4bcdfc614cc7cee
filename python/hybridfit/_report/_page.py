"""report.html and a recipe's page: each is one file that holds its figures, its script and plotly."""

import base64
import json
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np
import tomli_w
from plotly.offline import get_plotlyjs

from hybridfit._plain import plain
from hybridfit._recipes._recipe import Recipe
from hybridfit._report import _fit_figures, _run_figures, _training_figures
from hybridfit._report._fit import Fit, PredictedRun
from hybridfit._report._grid import Figure, Panel, evenly
from hybridfit._report._html import render
from hybridfit._report._rate_figures import Slices
from hybridfit._report._recipe_figure import recipe_figure
from hybridfit._report._verdict import Verdict
from hybridfit._results._grades import TEST
from hybridfit._results._result import Result
from hybridfit._structs import Floats
from hybridfit._study._tables import Training

_MOST_RUNS = 200
_ROWS_A_PAGE = 3
_LIBRARIES = ("numpy", "scipy", "pandas", "plotly")


def page(result: Result, *, in_folder: bool) -> str:
    """`in_folder` says that the file will lie in the results folder, which `select` needs."""
    fit, model = Fit.of(result), result.model
    predicted = _drawn(fit)
    runs = _run_figures.run_panels(fit, predicted, model.outputs)
    slices = Slices(model, fit.predicted, {}) if model.rates and model.network_inputs else None
    galleries = {
        "runs": _pages([_run_figures.run_title(each) for each in predicted], runs),
        "rates": _pages(model.rates, list(slices.panels().values())) if slices else [],
    }
    figures = {
        "parity": _fit_figures.parity(fit),
        "residuals": _fit_figures.residuals(fit),
        "run-errors": _fit_figures.run_errors(fit),
        "learning": _training_figures.learning(result),
        "models": _training_figures.kept_models(result),
    }
    if result.record.candidates:
        figures["search"] = _training_figures.search(result)
    for name, pages in galleries.items():
        figures |= {f"{name}-{number}": figure for number, (_, figure) in enumerate(pages)}
    return render(
        "report.html",
        result=result,
        fit=fit,
        verdict=Verdict(result, fit),
        figures={name: _as_json(figure) for name, figure in figures.items()},
        heights={name: figure["layout"]["height"] for name, figure in figures.items()},
        galleries={name: [label for label, _ in pages] for name, pages in galleries.items()},
        drawn_runs=len(predicted),
        slices=slices,
        groups=model.ensemble.core.groups(),
        most_rows=_MOST_RUNS,
        models=list(_training_figures.listed_models(result).itertuples()),
        in_folder=in_folder,
        held_out=result.record.overview.holds_out_runs,
        study=_as_toml(_complete_study(result)),
        versions=_versions(result),
        plotly=get_plotlyjs(),
        style=_asset("report.css"),
        script=_asset("report.js"),
    )


def recipe_page(recipe: Recipe) -> str:
    figure = recipe_figure(recipe)
    return render(
        "recipe.html",
        recipe=recipe,
        figure=_as_json(figure),
        height=figure["layout"]["height"],
        plotly=get_plotlyjs(),
        style=_asset("report.css"),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _drawn(fit: Fit) -> list[PredictedRun]:
    """Test runs first. A run of one row has no curve to draw."""
    predicted = [each for each in fit.predicted if len(each.times) > 1]
    tests = [each for each in predicted if each.role == TEST]
    others = predicted[len(tests) :]
    tests = [tests[each] for each in evenly(len(tests), max(_MOST_RUNS // 2, _MOST_RUNS - len(others)))]
    return tests + [others[each] for each in evenly(len(others), _MOST_RUNS - len(tests))]


def _pages(names: Sequence[str], groups: Sequence[Sequence[Panel]]) -> list[tuple[str, Figure]]:
    """Whole groups of panels, as many to a figure as a screen holds."""
    width = len(groups[0]) if groups else 1
    size = max(_ROWS_A_PAGE * _fit_figures.columns_for_group(width) // width, 1)
    pages = [slice(first, first + size) for first in range(0, len(groups), size)]
    return [(", ".join(names[each]), _fit_figures.side_by_side(groups[each])) for each in pages]


def _as_json(figure: Figure) -> str:
    """JSON for a script element, which only a `<` could end."""
    for trace in figure["data"]:
        trace.update({key: _packed(each) for key, each in trace.items() if isinstance(each, np.ndarray)})
    return json.dumps(figure, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _packed(values: Floats) -> dict[str, str]:
    """Plotly's typed array, in single precision where that is enough to tell the values apart."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    size = max(abs(low), abs(high))
    dtype = "f4" if 1e-30 < size < 1e30 and high - low > 1e-2 * size else "f8"
    return {"dtype": dtype, "bdata": base64.b64encode(values.astype(f"<{dtype}").tobytes()).decode()}


def _complete_study(result: Result) -> dict[str, Any]:
    """The study with the choices that were left to the defaults, which another version may make otherwise."""
    chosen = {
        key: value for key, value in plain(result.record.overview.settings).items() if value not in (None, {})
    }
    if chosen.get("integrator") == "automatic":
        chosen["integrator"] = "auto"
    study = result.study | {"training": {key: chosen[key] for key in Training.model_fields if key in chosen}}
    if result.model.rates:
        network = result.model.process["network"]
        shape = ("hidden_layers", "hidden_units", "activation") if network["hidden_layers"] else ()
        study["network"] = study["network"] | {key: network[key] for key in shape}
    return study


def _as_toml(study: dict[str, Any]) -> str:
    """With each list on one line. A line break in a text is written as an escape, so none is touched."""
    return re.sub(r"(?<=\[)\n +|,\n *(?=\])|(?<=,)\n +(?= )", "", tomli_w.dumps(study))


def _versions(result: Result) -> dict[str, str]:
    summary, fingerprint = result.summary, result.checkpoint.fingerprint
    return {
        "trained by hybridfit": str(fingerprint["the version of hybridfit"]),
        "SHA-256 of the data as read": str(fingerprint["the data"]),
        "report by hybridfit": f"{summary['version']} ({summary['variant']})",
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in _LIBRARIES},
    }
