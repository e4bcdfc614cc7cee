"""Study files, studies built in code, and what they train to."""

import json

import numpy as np
import pandas as pd
import pytest

import hybridfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"training.boot": 3}, ["'training.boot'", "Did you mean 'boots'?"]),
        ({"netwrk.inputs": ["X"]}, ["'netwrk'", "Did you mean 'network'?"]),
        ({"training.hidden_units": 3}, ["belongs under [network]"]),
        ({"states.X.nonegative": True}, ["'states.X.nonegative'", "'nonnegative'"]),
        ({"parameters.k.strat": 1}, ["'parameters.k.strat'", "'start'"]),
        ({"parameters.k.min": 1}, ["'parameters.k.start' is missing"]),
        ({"training.boots": "many"}, ["'training.boots'", "whole number", "'many'"]),
        ({"training.boots": True}, ["'training.boots'", "number"]),
        ({"training.boots": 10**30}, ["'training.boots'"]),
        ({"training.dt": float("nan")}, ["'training.dt'", "finite"]),
        ({"training.learning": "fast"}, ["'sensitivity' or 'differential'"]),
        ({"events.spike.X": True}, ["'events.spike.X'", "expression"]),
        ({"data.time": 1.5}, ["'data.time'"]),
        ({"training": 3}, ["'training' should be a table"]),
        ({"training.boots.many": 3}, ["training.boots is not a table"]),
        ({"initial.x": 3}, ["'initial.x'", "Did you mean 'X'?"]),
        ({"states.X": "mux * X"}, ["mux", "'mu'"]),
    ],
)
def test_a_mistake_names_the_file_and_the_key(growth_file, overrides, words):
    with pytest.raises(hf.StudyError) as caught:
        hf.Study.load(growth_file, overrides).check()
    for word in ["study.toml", *words]:
        assert word in str(caught.value)


@pytest.mark.parametrize("content", [b"[data", b"# \xb5 g/L", "[data]".encode("utf-16")])
def test_an_unreadable_study_is_named(tmp_path, content):
    (tmp_path / "odd.toml").write_bytes(content)
    with pytest.raises(hf.StudyError, match=r"odd\.toml"):
        hf.Study.load(tmp_path / "odd.toml")


def test_a_study_saved_by_notepad_is_the_same(growth_file):
    plain = hf.Study.load(growth_file).to_dict()
    growth_file.write_text(growth_file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert hf.Study.load(growth_file).to_dict() == plain


def test_a_study_in_code_trains_like_its_file(growth_runs, growth_result):
    study = hf.Study(
        data={"files": growth_runs, "run": "run", "time": "time", "test_runs": ["R8"]},
        inputs={"T": "const"},
        network={"inputs": ["X", "T"], "outputs": ["mu"], "hidden_units": 3, "activation": "TANH"},
        states={"X": "mu * X"},
    )
    models = study.train(boots=3, starts=2, iterations=30).models
    pd.testing.assert_frame_equal(models, growth_result.models, rtol=1e-6)


def test_a_bare_data_frame_needs_no_settings(decay_runs):
    study = hf.Study(data=decay_runs, parameters={"k": 0.5}, states={"y": "-k * y"})
    assert study.check().runs["run"].tolist() == ["A", "B"]


def test_a_study_finds_its_files_after_a_change_of_folder(growth_file, monkeypatch):
    monkeypatch.chdir(growth_file.parent)
    study = hf.Study.load("study.toml")
    monkeypatch.chdir("..")
    assert len(study.check().runs) == 8


def test_keywords_do_not_change_the_study(growth_file):
    study = hf.Study.load(growth_file)
    assert len(study.check(boots=2).overview["boots"]) == 2
    assert len(study.check().overview["boots"]) == 3
    with pytest.raises(hf.StudyError, match="Did you mean 'starts'"):
        study.train(start=2)


def test_check_counts_samples_and_weights(growth_file):
    check = hf.Study.load(growth_file).check()
    assert check.runs["role"].tolist() == ["train"] * 7 + ["test"]
    assert check.runs["X samples"].tolist() == [10] * 8
    assert "13 weights and parameters will be fitted to 70 samples" in str(check)


def test_the_summary_scores_the_test_run_after_its_start(growth_runs, growth_result):
    run = growth_runs[growth_runs["run"] == "R8"]
    errors = growth_result.model.predict(run)["X"].to_numpy()[1:] - run["X"].to_numpy()[1:]
    summary = json.loads(json.dumps(growth_result.summary, allow_nan=False))
    assert summary["test"]["X"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert summary["test"]["X"]["r2"] == pytest.approx(1 - np.mean(errors**2) / run["X"][1:].var(ddof=0))
    assert summary["test"]["X"]["rmse"] < 0.15
    assert not any("R8" in boot["train"] + boot["valid"] for boot in summary["boots"])


def test_test_runs_do_not_touch_the_training(growth_file, growth_runs):
    study = hf.Study.load(growth_file)
    changed = growth_runs.assign(X=growth_runs["X"].where(growth_runs["run"] != "R8", 3.0))
    assert study.train(data=changed).models.equals(study.train(data=growth_runs).models)


def test_the_default_ensemble_is_the_best_of_each_boot(growth_runs, growth_result):
    models = growth_result.models
    best = models.loc[models.groupby("boot")["valid_error"].idxmin(), "id"]
    assert growth_result.member_ids == best.tolist()
    members = [growth_result.select(each).predict(growth_runs)["X"] for each in best]
    np.testing.assert_allclose(growth_result.model.predict(growth_runs)["X"], np.mean(members, axis=0), 1e-6)


def test_a_mechanistic_study_finds_its_parameter(decay_file):
    result = hf.Study.load(decay_file).train()
    assert result.summary["parameters"]["k"] == pytest.approx(0.3, rel=1e-3)
    assert result.summary["standard_errors"]["k"] == result.model.parameters["k"].standard_error < 1e-2


def test_simulate_needs_only_the_starting_row(decay_file, decay_runs):
    sparse = decay_runs.assign(y=decay_runs["y"].where(decay_runs["time"] == 0))
    table = hf.Study.load(decay_file, {"parameters.k.start": 0.3}).simulate(sparse)
    pd.testing.assert_frame_equal(table, decay_runs, rtol=1e-4)


def test_a_state_may_be_called_volume():
    study = hf.Study(
        data=pd.DataFrame({"time": [0, 1, 2], "sample": [0, 0.25, 0]}),
        states={"volume": 0},
        initial={"volume": 1},
        events={"sample": {"volume": "volume - sample"}},
    )
    assert study.simulate()["volume"].tolist() == [1, 1, 0.75]


def test_a_static_network_takes_its_outputs_from_the_columns():
    x = np.linspace(0, 1, 40)
    frame = pd.DataFrame({"time": np.tile(np.arange(10), 4), "x": x.reshape(10, 4).T.ravel()})
    frame["y"] = 2 * frame["x"] + 1
    study = hf.Study(data=frame, inputs={"x": "Linear"}, network={"inputs": ["x"], "outputs": ["y"]})
    table = study.train().model.predict(frame.drop(columns="y"))
    np.testing.assert_allclose(table["y"], frame["y"], atol=0.05)


def test_warnings_reach_the_caller_and_the_summary(growth_file):
    with pytest.warns(hf.HybridFitWarning) as caught:
        result = hf.Study.load(growth_file).train(ratio=1.0)
    assert [str(each.message) for each in caught] == result.summary["warnings"]
    assert {each.filename for each in caught} == {__file__}


def test_a_state_under_another_header_is_told_how_to_name_it(decay_file, decay_runs):
    with pytest.raises(hf.DataError, match=r"state 'y'.*'Titre'.*\[data\] columns.*\[initial\]"):
        hf.Study.load(decay_file).check(data=decay_runs.rename(columns={"y": "Titre"}))
