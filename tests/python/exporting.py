"""Models and runs on which every export must agree with `predict`. Each model is trained once."""

import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import hybridfit as hf
from hybridfit._examples import write_example

CASES = ["microbial", "microbial starved", "mammalian", "mammalian starved", "awkward"]


class Case(NamedTuple):
    model: hf.Model
    run: pd.DataFrame
    predicted: pd.DataFrame

    @property
    def times(self):
        return self.predicted.iloc[:, 1].to_numpy()

    @property
    def first_states(self):
        return self.predicted.loc[0, list(self.model.states)].to_numpy(float).copy()

    def assert_agrees(self, found, names, share=2e-5):
        """To this share of each column's size."""
        for name in names:
            expected = self.predicted[name].to_numpy(float)
            size = np.abs(expected).max()
            np.testing.assert_allclose(found[name], expected, rtol=0, atol=share * size + 1e-12, err_msg=name)


@cache
def example(name):
    with tempfile.TemporaryDirectory() as folder:
        study = hf.Study.load(write_example(name, Path(folder)))
        runs = pd.read_csv(Path(folder) / "new_runs.csv")
        model = study.train(boots=3, starts=1, threads=1, progress=False).model
    return model, runs[runs["run"] == runs["run"][0]]


@cache
def clone_b():
    return example("mammalian")[0].for_group("B")


@cache
def awkward():
    """Keywords as names, every function, a switch, a short pulse, and boluses into a logged volume."""
    times, rng = np.arange(7.0), np.random.default_rng(5)
    runs = pd.concat(
        pd.DataFrame(
            {
                "run": f"R{number}",
                "hour": times,
                "time": 1 + 0.1 * number + 0.05 * times,
                "volatile": np.where(times < 3, 1.0, 1.5),
                "true": np.where(times == 3, 0.2, np.nan),
                "NULL": np.where(times == 3, 0.3, np.nan),
                "double": np.exp(-0.2 * times) * rng.normal(2, 0.05, 7),
                "OD 600/*µ*/": np.exp(0.1 * times) * rng.normal(1, 0.03, 7),
                "NAN": rng.normal(3, 0.05, 7),
            }
        )
        for number in range(4)
    )
    functions = "expm1 log log10 log1p sqrt abs sin cos tan atan sinh cosh tanh erf sigmoid softplus exp"
    study = hf.Study(
        {"files": [runs], "run": "run", "time": "hour"},
        inputs={"time": "Linear", "volatile": "Const"},
        constants={"pi": 3.0, "e": 0.4, "off": 0.0},
        parameters={"inf": {"start": 0.3, "min": 0.1, "max": 0.5}},
        network={
            "inputs": ["double", "time * e"],
            "outputs": ["lambda", "avogadro"],
            "hidden_layers": 2,
            "hidden_units": 2,
            "activation": "SoftPlus",
        },
        terms={
            "x": "0.3 + 0.1 * int",
            "ramp": "time + 1",
            "delay": " + ".join(f"{each}(x)" for each in functions.split()) + " + x^pi - -x^2 - (x - 1)",
            "states": "min(x, 0.41) / max(x, 0.4) / (x * 2) + where(t == 0, 0, 0) + where(x != 7, 1, 2)",
        },
        states={
            "double": "-lambda * double + where(t > 1.3, where(t < 1.31, 20, 0), 0)",
            "int": "avogadro * int + 0.001 * delay * states + der(time)",
            "piecewise": {"rate": "-where(piecewise > e, inf, 0) - off", "nonnegative": True},
            "µ": "-inf * µ",
            "sink": "off",
        },
        initial={
            "int": {"start": "NAN / pi", "fit": False},
            "piecewise": "2 * e",
            "sink": 0,
            "µ": {"start": 1.0, "fit": True},
        },
        outputs={"OD 600/*µ*/": "int * µ", "NAN": "pi * int"},
        events={
            "true": {"volume": "volatile", "feed": {"double": "pi"}},
            "NULL": {"volume": "volatile", "feed": {"int": 2}},
        },
    )
    model = study.train(boots=2, starts=1, iterations=4, threads=1, progress=False).model
    return model, runs[runs["run"] == "R1"]


@cache
def case(name):
    with warnings.catch_warnings(action="ignore", category=hf.HybridFitWarning):
        model, run = awkward() if name == "awkward" else example(name.split()[0])
        if name.endswith("starved"):
            run = run.assign(**{column: run[column] * 0.02 for column in ("F", "bolus") if column in run})
            run = run.assign(Glc=run["Glc"] * 0.15)
        run = run.assign(clone="B") if "clone" in run else run
        predicted = model.predict(run, threads=1)
    if name.endswith("starved"):
        assert predicted["Glc"].min() < 0.05 * predicted["Glc"].max()
    if "clone" in run:
        model, run = clone_b(), run.drop(columns="clone")
    return Case(model, run.reset_index(drop=True), predicted)
