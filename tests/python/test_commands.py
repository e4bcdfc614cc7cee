"""The command line, as a user meets it."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hybridfit import _core


def test_help_imports_no_numerical_library():
    script = "import sys, hybridfit_cli; print({'numpy', 'pandas', 'hybridfit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_version_names_the_variant(command):
    assert _core.variant in command("--version").stdout


def test_plugins_lists_kind_and_package(command):
    assert ["Tanh", "activation", "hybridfit"] in map(str.split, command("plugins").stdout.splitlines())


def test_demo_can_be_run_twice_and_keeps_an_edited_study(command):
    told = command("demo").stdout
    assert "RMSE" in told
    assert "predicts X, Glc and P well." in told
    assert "Outliers set aside: X at 14 in B03, P at 16 in B07" in told
    summary = json.loads(Path("demo/results/summary.json").read_text())
    assert summary["parameters"]["Y"] == pytest.approx(0.45, abs=0.02)
    Path("demo/study.toml").write_text("# mine")
    assert "earlier-1" in command("demo").stderr
    assert Path("demo/earlier-1/study.toml").read_text() == "# mine"
    assert (
        Path("demo/results/earlier-1/models.csv").read_text() == Path("demo/results/models.csv").read_text()
    )


@pytest.mark.parametrize("name", ["microbial", "mammalian"])
def test_an_example_trains_well_and_predicts_its_new_runs(command, name):
    command("example", name, "here")
    assert "samples" in command("check", "here/study.toml").stdout
    assert "<0." in Path("here/runs.csv").read_text()
    command("train", "here/study.toml", "--out", "fit")
    assert '<header class="good">' in Path("fit/report.html").read_text(encoding="utf-8")
    scores = json.loads(Path("fit/summary.json").read_text())["test"]
    assert min(score["r2"] for score in scores.values()) > 0.9
    table = pd.read_csv(io.StringIO(command("predict", "fit/model.json", "here/new_runs.csv").stdout))
    assert len(table) == len(pd.read_csv("here/new_runs.csv"))
    assert table.notna().all(axis=None)


def test_set_takes_toml_values_and_bare_words(command, growth_file):
    settings = [
        "training.boots=2",
        "network.activation=softplus",
        "network.inputs=[T]",
        "states.X.nonnegative=true",
    ]
    command("train", growth_file, "--out", "fit", *(f"--set={each}" for each in settings))
    summary = json.loads(Path("fit/summary.json").read_text())
    assert len(summary["boots"]) == 2
    assert (summary["network"]["activation"], summary["network"]["inputs"]) == ("SoftPlus", ["T"])


def test_select_needs_only_the_folder(command, growth_file, growth_runs):
    command("train", growth_file, "--out", "fit")
    shutil.rmtree(growth_file.parent)
    Path("fit").rename("moved")
    growth_runs.to_csv("new.csv", index=False)
    assert (
        Path("moved/models.csv")
        .read_text()
        .startswith("id,boot,start,step,iteration,train_error,valid_error\n")
    )
    command(
        "select", "moved", *json.loads(Path("moved/summary.json").read_text())["members"], "--out", "my.json"
    )
    command("predict", "my.json", "new.csv", "--out", "mine.csv")
    command("predict", "moved/model.json", "new.csv", "--out", "default.csv")
    pd.testing.assert_frame_equal(pd.read_csv("mine.csv"), pd.read_csv("default.csv"), rtol=1e-6)
    assert "999" in command("select", "moved", 999, "--out", "my.json", status=2).stderr


def test_simulate_writes_the_table(command, decay_file, decay_runs):
    table = pd.read_csv(io.StringIO(command("simulate", decay_file, "--set", "parameters.k=0.3").stdout))
    np.testing.assert_allclose(table["y"], decay_runs["y"], rtol=1e-4)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("train nowhere.toml --out fit", "nowhere.toml"),
        ("train growth --out fit", "growth"),
        ("train growth/study.toml --out growth/runs.csv", "runs.csv"),
        ("train growth/study.toml --out growth/runs.csv/fit", "runs.csv"),
        ("train growth/study.toml --set boots", "KEY=VALUE"),
        ("train growth/study.toml --set training.ratio=2", "ratio"),
        ("train growth/study.toml --set training.starts=2000000000", "starts"),
        ("train growth/study.toml --set network.activation=Tahn", "Tanh"),
        ("train growth/study.toml --set data.files=gone.csv", "gone.csv"),
        ("simulate growth/study.toml", "[network]"),
        ("simulate decay/study.toml --out decay/runs.csv", "overwrite"),
        ("simulate decay/study.toml --out decay", "decay"),
        ("search decay/study.toml", "[network]"),
        ("predict growth/study.toml growth/runs.csv", "study.toml"),
        ("predict model.json growth/runs.csv --out growth/runs.csv", "overwrite"),
        ("select growth 1 --out model.json", "growth"),
        ("example mamalian here", "mammalian"),
        ("example microbial growth/runs.csv", "runs.csv"),
    ],
)
@pytest.mark.usefixtures("growth_file", "decay_file")
def test_a_mistake_gives_status_2_and_one_message(command, words, named):
    outcome = command(*words.split(), status=2)
    assert named in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1
    assert not outcome.stdout


def test_a_closed_pipe_is_quiet(decay_file):
    words = [sys.executable, "-m", "hybridfit_cli", "simulate", decay_file]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_files_of_the_wrong_kind_are_refused(command, decay_file):
    data = decay_file.parent / "runs.csv"
    assert "is data, not a study" in command("train", data, status=2).output
    assert "is a study, not a model" in command("predict", decay_file, data, status=2).output
    assert "ending in .csv" in command("simulate", decay_file, "--out", "table.xlsx", status=2).output
    assert "would overwrite" in command("select", "out", 1, "--out", "out/models.csv", status=2).output


def test_a_selection_does_not_replace_the_folders_model(command, growth_result):
    growth_result.save("out")
    assert "would overwrite" in command("select", "out", 1, "--out", "out/model.json", status=2).output


def test_a_table_does_not_replace_data_that_a_glob_names(command, decay_file):
    runs = decay_file.with_name("runs.csv")
    before = runs.read_bytes()
    assert (
        "overwrite"
        in command("simulate", decay_file, "--set", "data.files=r*.csv", "--out", runs, status=2).output
    )
    command("train", decay_file)
    assert "overwrite" in command("predict", "results", "decay/*.csv", "--out", runs, status=2).output
    assert runs.read_bytes() == before


def test_a_name_that_the_console_cannot_show_is_spelt_out(decay_file, decay_runs):
    decay_runs.replace({"A": "Δ1"}).to_csv(decay_file.with_name("runs.csv"), index=False)
    for words in (["check", decay_file], ["train", decay_file, "--out", decay_file.with_name("Δ1")]):
        done = subprocess.run(
            [sys.executable, "-m", "hybridfit_cli", *words],
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        assert rb"\u03941" in done.stdout
