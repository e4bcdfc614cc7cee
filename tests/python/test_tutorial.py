"""Follows docs/tutorial.md block by block, and checks what it promises."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import hybridfit as hf

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


@pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")
def test_the_tutorial_leads_to_a_prediction(command):
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL.read_text("utf-8"), re.S | re.M):
        if language == "toml":
            Path("study.toml").write_text(code, "utf-8")
        elif language == "python":
            exec(code, names)
        else:
            for program, *words in map(shlex.split, code.splitlines()):
                assert program == "hybridfit"
                command(*words)

    model, prediction = names["model"], names["prediction"]
    assert Path("results/report.html").is_file()
    assert model.parameters["Y"].value == pytest.approx(0.45, abs=0.02)
    assert min(score["r2"] for score in hf.load_result("results").test.values()) > 0.9
    assert pd.read_csv("prediction.csv")["P"].tolist() == pytest.approx(prediction["P"].tolist())
    harvest = prediction.iloc[-1]
    assert 0 < harvest["P_lo"] < harvest["P"] < harvest["P_hi"]
    assert harvest["in_domain"]
    assert not model.predict(names["plan"].assign(**{"Temperature [°C]": 48.0}))["in_domain"].any()
