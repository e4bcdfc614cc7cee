"""Models, their files, and the new data that they read."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hybridfit as hf
from hybridfit._csv import save_csv, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


def test_the_table_has_the_documented_columns(growth_runs, growth_result):
    table = growth_result.model.predict(growth_runs)
    assert list(table) == ["run", "time", "X", "mu", "X_lo", "X_hi", "in_domain"]
    assert table[["run", "time"]].equals(growth_runs[["run", "time"]])


def test_numbered_runs_can_be_joined_to_their_prediction(growth_runs, growth_result):
    numbered = growth_runs.assign(run=growth_runs["run"].str[1:].astype(int))
    assert len(numbered.merge(growth_result.model.predict(numbered), on=["run", "time"])) == len(numbered)


def test_a_saved_model_predicts_the_same_from_the_starting_row_alone(tmp_path, growth_runs, growth_result):
    growth_result.model.save(tmp_path / "new" / "model.json")
    sparse = growth_runs.assign(X=growth_runs["X"].where(growth_runs["time"] == 0))
    table = hf.load(tmp_path / "new" / "model.json").predict(sparse)
    assert table.equals(growth_result.model.predict(growth_runs))


@pytest.mark.parametrize("content", [b"", b"[1, 2]", b"\xff\xfe{", None])
def test_a_damaged_or_absent_model_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "odd.json").write_bytes(content)
    with pytest.raises(hf.ModelError, match=r"odd\.json"):
        hf.load(tmp_path / "odd.json")


@pytest.fixture
def model_with_constant(decay_file):
    """The rate of decay is k * warmth, and warmth was 2 in both training runs."""
    (decay_file.parent / "info.csv").write_text("run,warmth\nA,2\nB,2\n")
    study = hf.Study.load(decay_file, {"data.run_table": "info.csv", "states.y": "-k * warmth * y"})
    study.train().model.save(decay_file.parent / "model.json")
    (decay_file.parent / "info.csv").unlink()
    return hf.load(decay_file.parent / "model.json")


def test_run_constants_come_from_the_data_a_table_or_the_training(model_with_constant):
    def last(run, run_table=None, **columns):
        frame = pd.DataFrame({"run": run, "time": [0, 1], "y": [1, None], **columns})
        return model_with_constant.predict(frame, run_table=run_table)["y"].iloc[-1]

    assert last("A") == pytest.approx(np.exp(-0.3), rel=1e-2)
    assert last("A", warmth=4) == pytest.approx(np.exp(-0.6), rel=1e-2)
    assert last("N", pd.DataFrame({"run": ["N"], "warmth": [6]})) == pytest.approx(np.exp(-0.9), rel=1e-2)
    with pytest.raises(hf.DataError, match=r"'N'.*'warmth'.*--run-table"):
        last("N")


def test_an_input_with_missing_may_be_absent(decay_file, decay_runs):
    overrides = {"inputs.F": {"interpolation": "Const", "missing": 0}, "states.y": "F - k * y"}
    model = hf.Study.load(decay_file, overrides).train(data=decay_runs.assign(F=0.0)).model
    np.testing.assert_allclose(model.predict(decay_runs)["y"], decay_runs["y"], rtol=1e-2)


def test_a_starting_value_may_come_from_an_output(decay_file, decay_runs):
    overrides = {"outputs.signal.value": "2 * y", "initial.y": "signal / 2"}
    signals = decay_runs.assign(signal=2 * decay_runs["y"]).drop(columns="y")
    model = hf.Study.load(decay_file, overrides).train(data=signals).model
    np.testing.assert_allclose(model.predict(signals)["y"], decay_runs["y"], rtol=1e-2)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_date_times_come_back_as_date_times(decay_file, decay_runs, zone):
    stamps = pd.Timestamp("2026-03-01 08:00:07", tz=zone) + pd.to_timedelta(decay_runs["time"] * 20, "min")
    dated = decay_runs.assign(time=stamps)
    result = hf.Study.load(decay_file, {"data.time_unit": "h"}).train(data=dated)
    assert result.model.parameters["k"].value == pytest.approx(0.9, rel=1e-3)
    assert result.model.predict(dated)["time"].tolist() == stamps.tolist()


def as_csv(table):
    stream = io.BytesIO()
    write_csv(table, stream)
    return stream.getvalue().decode()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_numbers_keep_every_digit(numbers):
    text = as_csv(pd.DataFrame({"run": "A", "x": numbers}))
    np.testing.assert_array_equal([float(line[2:] or "nan") for line in text.splitlines()[1:]], numbers)


def test_text_never_becomes_a_formula():
    names = ["=1+1", "@SUM(A1)", " +x", "-3", "a;=1", 'say "hi", twice', "B1"]
    lines = as_csv(pd.DataFrame({"=run": names, "x": -1.5})).splitlines()
    cells = ["'=1+1", "'@SUM(A1)", "' +x", "-3", '"a;=1"', '"say ""hi"", twice"', "B1"]
    assert lines == ["'=run,x", *(f"{cell},-1.5" for cell in cells)]


def test_a_spreadsheet_is_told_the_encoding_only_where_it_matters(tmp_path):
    for name, start in [("Glück", b"\xef\xbb\xbfrun"), ("luck", b"run")]:
        save_csv(pd.DataFrame({"run": [name]}), tmp_path / "table.csv")
        assert (tmp_path / "table.csv").read_bytes().startswith(start)
