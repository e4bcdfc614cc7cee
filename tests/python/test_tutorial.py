"""Runs the programs in the docs as they are printed, and checks what the tutorial promises."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
import pytest

import hybridfit as hf

DOCS = Path(__file__).parents[2] / "docs"

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


def blocks(page):
    """The language and the text of each block of code."""
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)


def run_alone(language, code):
    """In a fresh process, so that a block cannot lean on the imports of another. Gives what it prints."""
    program = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}[language]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run([*program, code], env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorial_leads_to_a_recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for language, code in blocks("tutorial.md"):
        if language == "toml":
            Path("study.toml" if code.startswith("[data]") else "goal.toml").write_text(code, "utf-8")
        else:
            printed += run_alone(language, code)

    result = hf.load_result("results")
    assert Path("results/report.html").is_file()
    assert result.model.parameters["Y"].value == pytest.approx(0.45, abs=0.02)
    assert len(result.outliers) == 2
    assert min(score["r2"] for score in result.test.values()) > 0.9

    last_row = pd.read_csv("prediction.csv")[["Time [h]", "P", "P_lo", "P_hi", "in_domain"]].tail(1)
    assert str(last_row) in printed
    harvest = last_row.iloc[0]
    assert 0 < harvest["P_lo"] < harvest["P"] < harvest["P_hi"]
    assert harvest["in_domain"]
    widths = [
        (table["Glc_hi"] - table["Glc_lo"]).iloc[-1]
        for table in (pd.read_csv("forecast.csv"), result.model.predict("running.xlsx"))
    ]
    assert widths[0] < widths[1]
    hot = pd.read_excel("plan.xlsx", engine="openpyxl").assign(**{"Temperature [°C]": 48.0})
    assert not result.model.predict(hot)["in_domain"].any()

    better = result.model.predict("recipe.csv").iloc[-1]
    assert better["Glc"] < 8
    assert f"P * V = {better['P'] * hot['Volume [L]'].iloc[-1]:.4g}" in printed
    assert pd.read_csv("next.csv")["Batch"].nunique() == 4


def test_the_programs_of_the_reference_run(command, monkeypatch):
    """The blocks of one page go on from each other, as in a notebook."""
    command("example", "microbial", "demo")
    monkeypatch.setattr(go.Figure, "show", lambda _: None)
    names = {}
    for page in ("usage.md", "forecasts.md", "recipes.md", "report.md", "model-file.md"):
        for language, code in blocks(page):
            if language == "python":
                exec(code, names.setdefault(page, {}))

    assert names["usage.md"]["growth"].check().runs.shape[0] == 13
    assert names["usage.md"]["trial"].time == 2
    assert names["usage.md"]["dilution"]["D"].item() == pytest.approx(0.01 / 1.2)
    assert names["forecasts.md"]["reactor"].rate_factors["mu"] > 1
    assert names["recipes.md"]["best"].best_training is not None
    assert Path("report.html").is_file()
    assert names["model-file.md"]["stored"]["version"] == 2
