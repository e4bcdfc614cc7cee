"""The summaries that a notebook shows, and the templates that they share with the report."""

import math
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hybridfit._model._model import Model
from hybridfit._report._fit import Fit
from hybridfit._report._training_figures import network_name
from hybridfit._report._verdict import Verdict
from hybridfit._results._grades import curve_rmse, diverged, grade_of_r2, grade_of_skill
from hybridfit._results._result import Result


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def result_html(result: Result) -> str:
    fit = Fit.of(result)
    return render("result.html", result=result, fit=fit, verdict=Verdict(result, fit))


def model_html(model: Model) -> str:
    return render("model.html", model=model)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "counted": _counted, "network_name": network_name}
    environment.globals |= {
        "curve_rmse": curve_rmse,
        "grade_of_r2": grade_of_r2,
        "grade_of_skill": grade_of_skill,
    }
    environment.tests["diverged"] = diverged
    return environment


def _figure(value: float | None, layout: str = ".3g") -> str:
    if value is None or math.isnan(value):
        return "\N{EN DASH}"
    if math.isinf(value):
        return "diverged"
    return f"{value:.0f}" if layout == ".3g" and 999 < abs(value) < 1e6 else format(value, layout)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
