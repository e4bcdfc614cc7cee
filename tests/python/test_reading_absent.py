"""A column that is absent or renamed never passes for a zero, in training or in prediction."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hybridfit as hf
from hybridfit._results._folder import save_runs

TIME = "time (h)"
PLAN = pd.DataFrame({TIME: [0.0, 1, 2], "run": "new", "T": 1.0, "dose": [0, 2, 0], "y": [1, np.nan, np.nan]})
UNDOSED = np.exp(-0.6)
DOSED = UNDOSED + 2 * np.exp(-0.3)


def measured(name):
    """y decays at the rate 0.3, with a dose of 2 at time 1."""
    times = np.arange(5.0)
    y = np.exp(-0.3 * times) + 2 * (times > 1) * np.exp(-0.3 * (times - 1))
    return pd.DataFrame({TIME: times, "run": name, "T": 1.0, "dose": 2.0 * (times == 1), "y": y, "pH": 7.0})


def study(*frames, dose=None, **data):
    return hf.Study(
        data={"files": list(frames or [measured("A"), measured("B")]), "run": "run", **data},
        inputs={"T": "Const"},
        parameters={"k": {"start": 0.5, "min": 0}},
        states={"y": "-k * T * y"},
        initial={"y": 1.0},
        events={"dose": {"y": "y + dose", **(dose or {})}},
    )


def last(model, plan):
    return model.predict(plan)["y"].iloc[-1]


@pytest.fixture(scope="module")
def result():
    return study().train()


@pytest.mark.parametrize(
    ("header", "other", "message"),
    [
        ("dose", "Feed", "no column 'dose'.*optional = true"),
        ("T", "Temp", "no column 'T'"),
        ("y", "conc", "no column 'y', but has 'conc'"),
        (TIME, "time (d)", r"time \(h\)"),
    ],
)
def test_a_renamed_column_is_refused(result, header, other, message):
    with pytest.raises(hf.DataError, match=message):
        study(measured("A"), measured("B").rename(columns={header: other})).check()
    with pytest.raises(hf.DataError, match=message):
        result.model.predict(PLAN.rename(columns={header: other}))


def test_what_is_plainly_absent_is_no_mistake(result):
    check = study(measured("A"), measured("B"), measured("C").drop(columns="y"), test_runs="C").check()
    assert "There is no column for 'y' in the runs 'C'." in check.notes
    for plan in PLAN, PLAN.drop(columns=["run", "y"]).assign(pH=7.1, note=["start", "fed", ""]):
        assert last(result.model, plan) == pytest.approx(DOSED, rel=1e-3)


def test_several_new_runs_need_their_column(result):
    two = pd.concat([PLAN, PLAN.assign(run="other")])
    for plan in two.drop(columns="run"), two.sort_values(TIME).rename(columns={"run": "batch"}):
        with pytest.raises(hf.DataError, match="may hold several runs, but has no column 'run'"):
            result.model.predict(plan)


def test_an_optional_event_may_be_absent(tmp_path):
    plain = measured("C").drop(columns="dose").assign(y=lambda rows: np.exp(-0.3 * rows[TIME]))
    optional = study(measured("A"), plain, dose={"optional": True})
    assert optional.to_dict()["events"]["dose"] == {"y": "y + dose", "optional": True}
    result = optional.train(out=tmp_path)
    assert np.isnan(result.dataset.runs[1].columns["dose"]).all()
    model = hf.load(tmp_path)
    assert last(model, PLAN.drop(columns="dose")) == pytest.approx(UNDOSED, rel=1e-3)
    with pytest.raises(hf.DataError, match="has 'doses', which is not read"):
        model.predict(PLAN.rename(columns={"dose": "doses"}))

    # Version 0.1 stored such a run without the column.
    del result.dataset.runs[1].columns["dose"]
    save_runs(replace(result.dataset, added={}), tmp_path / "runs.npz")
    hf.load_result(tmp_path).save(tmp_path / "copy")
    for folder in tmp_path, tmp_path / "copy":
        assert all("dose" in run.columns for run in hf.load_result(folder).dataset.runs)


def test_a_model_of_version_0_1_takes_no_other_time_header(tmp_path, result):
    saved = json.loads(result.model.to_json()) | {"reading": {"data": {"run": ["run"], "time": [TIME, 0]}}}
    (tmp_path / "model.json").write_text(json.dumps(saved))
    model = hf.load(tmp_path / "model.json")
    assert last(model, PLAN) == pytest.approx(DOSED, rel=1e-3)
    with pytest.raises(hf.DataError, match="trained with that time column"):
        model.predict(PLAN.rename(columns={TIME: "time (d)"}))


def test_a_log_in_two_files_has_the_same_columns_in_both(result):
    assert last(result.model, [PLAN.drop(columns=["dose", "y"]), PLAN.drop(columns="T")]) == pytest.approx(
        DOSED, rel=1e-3
    )
    sequel = pd.DataFrame({TIME: [3.0, 4], "run": "new", "T": 1.0, "Feed": 2.0})
    with pytest.raises(hf.DataError, match="continues the log of run 'new', but has no column 'dose'"):
        result.model.predict([PLAN, sequel])


def test_a_file_with_none_of_the_columns_is_not_dropped():
    foreign = measured("B").rename(columns={"T": "a", "dose": "b", "y": "c"})
    with pytest.raises(hf.DataError, match="DataFrame 2 has none of the study's columns"):
        study(measured("A"), foreign).check()


def test_a_header_with_a_unit_is_read_or_ruled_out():
    runs = measured("A").assign(**{"V (L)": 2.0})
    tables = study().to_dict() | {"states": {"y": "-k * T * y", "V": "0"}, "initial": {"V": 1}}
    with pytest.raises(hf.DataError, match=r"has 'V \(L\)', which is not read.*V = \[\]"):
        hf.Study(**tables | {"data": runs}).simulate()
    for header, volume in ([], 1), ("V (L)", 2):
        data = {"files": runs, "columns": {"V": header}}
        assert hf.Study(**tables | {"data": data}).simulate()["V"].iloc[-1] == volume


@pytest.mark.parametrize("name", ["y", "T"])
def test_a_run_of_zeros_is_named(name):
    with pytest.warns(hf.HybridFitWarning, match=f"'{name}' is 0 in every row of run 'C'"):
        study(measured("A"), measured("B"), measured("C").assign(**{name: 0.0})).check()
