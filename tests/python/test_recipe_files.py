"""Recipes as files: the commands, the examples' goals, and the layouts that a run may have."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import NAN, first_only, joined, measured, run_of, study_of, told

import hybridfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")

GOAL = 'maximize = "x"\n[vary]\nu = { min = 0, max = 1.234, times = [1.5] }\n'
TIMES = np.arange(4.0)


def train_on(text, data="", name="runs.csv"):
    """x' = k u with k = 1, so the best recipe of GOAL has u at its max."""
    Path(name).write_text(text, "utf-8")
    Path("goal.toml").write_text(GOAL)
    tables = '[inputs]\nu = "Const"\n[parameters]\nk = { start = 0.5 }\n[states]\nx = "k * u"'
    Path("study.toml").write_text(f'[data]\nfiles = ["{name}"]\n{data}\n{tables}', "utf-8")
    hf.Study.load("study.toml").train(starts=1, threads=1).model.save("model.json")


def lines(header, row):
    return "\n".join([header, *(row.format(n) for n in range(4))]) + "\n"


@pytest.mark.parametrize(
    ("text", "data", "headers"),
    [
        (lines("time,u,x", "{0},1,{0}"), "", ["time", "u", "x"]),
        (
            lines("Note;x;Batch;Zeit [h];Zulauf µ", "=say {0};{0},0;007;{0};1"),
            'run = "Batch"\ntime = "Zeit [h]"\ndecimal = ","\ncolumns = { u = "Zulauf µ" }',
            ["Note", "x", "Batch", "Zeit [h]", "Zulauf µ"],
        ),
        (lines("a,b,c,d", "{0},5,{0},1"), "columns = { x = 2, u = 3 }", ["a", "b", "c", "d"]),
        (lines("when,u,x", "2024-03-01 0{0}:00,1,{0}"), 'time = "when"\ntime_unit = "h"', ["when", "u", "x"]),
        (
            lines("day,clock,u,x", "2024-03-01,0{0}:10,1,{0}"),
            'date = "day"\ntime = "clock"\ntime_unit = "h"',
            ["day", "clock", "u", "x"],
        ),
        (
            lines("time,Pump,Pump,x\n,Mode,Value,", "{0},7,1,{0}"),
            'time = "time"\ncolumns = { u = "Pump / Value" }',
            ["time", "Pump (column 2)", "Pump / Value", "x"],
        ),
        (lines("time,variable,value", "{0},u,1\n{0},x,{0}"), 'time = "time"', ["time", "u", "x"]),
    ],
    ids=["plain", "own headers", "positions", "stamps", "date and time", "two header rows", "long"],
)
def test_predict_reads_a_recipe_whatever_the_layout_of_its_run(command, text, data, headers):
    train_on(text, data)
    command("optimize", "model.json", "runs.csv", "goal.toml", "--out", "recipe.csv")
    recipe = pd.read_csv("recipe.csv", dtype=str)
    assert recipe.columns.tolist() == headers
    assert hf.load("model.json").predict("recipe.csv")["x"].iloc[-1] == pytest.approx(
        1.5 + 1.5 * 1.234, rel=1e-4
    )
    if "Note" in headers:
        assert recipe["Note"].fillna("").tolist() == ["'=say 0", "'=say 1", "", "'=say 2", "'=say 3"]
        assert set(recipe["Batch"]) == {"007"}
        assert recipe["x"][1:].isna().all()  # they were samples of another run


def test_the_commands_lose_no_file_and_name_mistakes(command):
    train_on(lines("time,u,x", "{0},1,{0}"), name="runs.html")
    words = ["model.json", "runs.html", "goal.toml"]
    for out in ("runs.html", "runs.csv", "goal.toml", "model.json"):
        assert re.search(
            "would overwrite|its page", command("optimize", *words, "--out", out, status=2).output
        )
    assert "would overwrite" in command("suggest", *words, "--out", "runs.html", status=2).output
    assert "Cannot read the goal" in command("optimize", *words[:2], "none.toml", status=2).output
    Path("odd.toml").write_text("count = 2\n" + GOAL)
    assert "Unknown key 'count'" in command("suggest", *words[:2], "odd.toml", status=2).output

    piped = command("optimize", *words, "--training", "runs.html")
    assert piped.stdout.splitlines()[0] == "time,u,x"
    assert "more than the best training run, runs, which gives 3." in piped.stderr


@pytest.mark.parametrize("name", ["microbial", "mammalian"])
def test_the_goal_of_each_example_leads_to_a_recipe_and_to_experiments(command, name):
    command("example", name, ".")
    command("train", "study.toml", "--set", "training.threads=1")
    printed = command("optimize", "results", "run.csv", "goal.toml", "--out", "recipe.csv").stdout
    assert re.search(r"more than the best training run.*The limit .* binds", printed, re.DOTALL)
    recipe, run = pd.read_csv("recipe.csv"), pd.read_csv("run.csv")
    pd.testing.assert_frame_equal(recipe.iloc[:, :2], run.iloc[:, :2], check_dtype=False)
    assert recipe.columns.tolist() == run.columns.tolist()
    assert hf.load("results").predict("recipe.csv")["in_domain"].all()

    figure = json.loads(re.search(r'id="figure">(.*?)</script>', Path("recipe.html").read_text("utf-8"))[1])
    assert {"recipe", "given run", "training runs", "best training run"} <= {
        each["name"] for each in figure["data"]
    }
    assert (
        "would overwrite"
        in command(
            "optimize", "results", "run.csv", "goal.toml", "--out", "results/report.csv", status=2
        ).output
    )

    command("suggest", "results/model.json", "run.csv", "goal.toml", "--count", "2", "--out", "next.csv")
    assert hf.load("results").predict("next.csv")["run"].unique().tolist() == ["next1", "next2"]


def test_a_recipe_is_for_the_clone_of_its_run():
    """x = k u t, where k is 1 for clone A and 2 for B. The limit decides u."""
    rng = np.random.default_rng(0)
    runs = joined(
        run_of(f"{clone}{n}", clone=clone, time=TIMES, u=(u := rng.uniform(0.5, 1.5)), x=k * u * TIMES)
        for clone, k in (("A", 1), ("B", 2))
        for n in range(4)
    )
    tables = {
        "inputs": {"u": "Const"},
        "parameters": {"k": {"start": 1, "per": "clone"}},
        "states": {"x": "k * u"},
    }
    model = study_of(measured(runs, "x", 0.005), **tables).train(threads=1).model
    goal = {"maximize": "u", "vary": {"u": {"min": 0, "max": 5}}, "limits": {"x": {"max": 6}}}

    def recipe_for(clone):
        return told(model.optimize, run_of(clone=clone, time=TIMES, u=1.0, x=first_only(0, TIMES)), **goal)

    for clone, level in (("A", 2), ("B", 1)):
        best = recipe_for(clone)[0]
        assert level * 0.97 < best.value < level
        assert set(best.recipe["clone"]) == {clone}
    best, message = recipe_for("C")
    assert "'C'" in message
    assert best.value < 1  # a new clone may be faster than both


def test_constants_from_a_run_table_go_into_the_recipe():
    frame, table = run_of(time=TIMES, x=2 * TIMES), pd.DataFrame({"run": ["A"], "c": [2.0], "d": [1.0]})
    study = study_of(frame, {"run_table": table}, parameters={"k": {"start": 0.5}}, states={"x": "k * c * d"})
    model = study.train(starts=1, threads=1).model
    run = run_of("B", time=TIMES, x=[0, NAN, NAN, NAN])
    best = model.optimize(
        run, run_table=table.assign(run="B", d=3), maximize="x", vary={"c": {"min": 1, "max": 4}}
    )
    assert model.predict(best.recipe)["x"].iloc[-1] == pytest.approx(4 * 3 * 3, rel=1e-4)
    assert len(best.plot().data) > 3
    assert "The recipe gives x = 36" in best._repr_html_()
