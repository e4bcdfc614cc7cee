"""What a run table gives, in training and to the model that remembers it."""

import numpy as np
import pandas as pd
import pytest

import hybridfit as hf

TABLE = pd.DataFrame({"run": ["A", "B", "C"], "warmth": [1.0, 1.0, 2.0], "noise": [0.1, 0.5, 0.2]})
DECAY = {"parameters": {"k": {"start": 0.5, "min": 0}}, "states": {"y": "-k * warmth * y"}}
PLAN = pd.DataFrame({"time": [0.0, 1.0], "y": [1.0, np.nan]})


def study(frame, table=TABLE, **tables):
    return hf.Study(
        data={"files": frame, "run": "run", "time": "time", "run_table": table}, **DECAY, **tables
    )


@pytest.mark.parametrize("inputs", [None, {"warmth": "Const"}], ids=["constant", "input"])
def test_a_saved_model_knows_a_run_that_only_the_table_lists(tmp_path, decay_runs, inputs):
    study(decay_runs, inputs=inputs).train().save(tmp_path)
    for model in (hf.load(tmp_path), hf.load_result(tmp_path).select(1)):
        assert model.predict(PLAN.assign(run="C"))["y"].iloc[-1] == pytest.approx(np.exp(-0.6), rel=1e-3)
        own = model.predict(PLAN.assign(run="C", warmth=3.0))
        assert own["y"].iloc[-1] == pytest.approx(np.exp(-0.9), rel=1e-3)
        with pytest.raises(hf.DataError, match="Run 'D' has no value of 'warmth'"):
            model.predict(PLAN.assign(run="D"))


def test_a_sigma_in_the_table_acts_as_a_column_does(decay_runs):
    noisy = decay_runs.assign(y=decay_runs["y"] + 0.1 * np.sin(np.arange(len(decay_runs))))
    outputs = {"y": {"sigma": "noise"}}
    listed = study(noisy, outputs=outputs).train().model
    logged = (
        study(noisy.merge(TABLE[["run", "noise"]]), TABLE[["run", "warmth"]], outputs=outputs).train().model
    )
    assert listed.parameters == logged.parameters != study(noisy).train().model.parameters
    plan = PLAN.assign(run="C")
    pd.testing.assert_frame_equal(listed.predict(plan), logged.predict(plan.assign(noise=0.2)))


def test_the_table_may_share_a_workbook_and_name_a_lone_sheet(tmp_path, decay_runs):
    book, plan = tmp_path / "book.xlsx", tmp_path / "plan.xlsx"
    with pd.ExcelWriter(book) as writer:
        TABLE.to_excel(writer, sheet_name="Overview", index=False)
        for name, rows in decay_runs.groupby("run"):
            rows[["time", "y"]].to_excel(writer, sheet_name=name, index=False)
    PLAN.to_excel(plan, sheet_name="C", index=False)
    result = hf.Study(data={"files": book, "time": "time", "run_table": book}, **DECAY).train()
    assert not result.warnings
    last = result.model.predict(plan).iloc[-1]
    assert (last["run"], last["y"]) == ("C", pytest.approx(np.exp(-0.6), rel=1e-3))


def test_a_lone_value_midway_does_not_pass_silently_as_a_constant(decay_runs):
    dosed = decay_runs.assign(warmth=np.where(decay_runs["time"] == 2, 1.0, np.nan))
    with pytest.raises(hf.DataError, match="'warmth' on just one row, midway"):
        hf.Study(dosed, **DECAY).check()
    assert not hf.Study(decay_runs.assign(warmth=1.0), **DECAY).check().warnings


@pytest.mark.parametrize(
    "pieces",
    [(TABLE[:1], TABLE[1:]), (TABLE[["run", "noise"]], TABLE[["run", "warmth"]])],
    ids=["runs", "columns"],
)
def test_the_table_may_come_in_pieces(tmp_path, decay_runs, pieces):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
        for number, piece in enumerate(pieces):
            piece.to_csv(tmp_path / f"table{number}.csv", index=False)
            piece.to_excel(writer, sheet_name=f"part {number}", index=False)
    for table in tmp_path / "table*.csv", tmp_path / "book.xlsx", list(pieces):
        result = study(decay_runs, table, outputs={"y": {"sigma": "noise"}}).train()
        assert result.dataset.run_table == TABLE.set_index("run").to_dict("index")


def test_pieces_of_the_table_must_agree(decay_runs):
    with pytest.raises(hf.DataError, match="gives run 'A' another 'warmth'"):
        study(decay_runs, [TABLE, TABLE.assign(warmth=5.0)]).check()
