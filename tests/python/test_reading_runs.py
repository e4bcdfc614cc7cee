"""How rows become runs: names, restarts, joined files, constants and test runs."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from hybridfit._data import DataSettings, Wanted, read_runs
from hybridfit._errors import DataError, StudyError

X = Wanted(outputs=("X",))
TWO_RUNS = "run,time,X\nA,0,1\nA,1,2\nB,0,3\nB,1,4\n"


@pytest.fixture
def read(tmp_path):
    def read(contents, wanted=X, **keys):
        folder = tmp_path / "trial [2]"
        for name, text in ({"a.csv": contents} if isinstance(contents, str) else contents).items():
            (folder / name).parent.mkdir(exist_ok=True, parents=True)
            (folder / name).write_text(text)
        return read_runs(DataSettings(**{"files": "**/*.csv"} | keys), wanted, folder=folder)

    return read


def from_frame(data, wanted=X, run_table=None, **keys):
    return read_runs(DataSettings(**keys), wanted, folder=Path(), data=data, run_table=run_table)


def values(dataset, column="X"):
    return {run.name: list(run.columns[column]) for run in dataset.runs}


def test_run_names_are_text(read):
    dataset = read("Batch,time,X\n007,0,1\nNA,0,2\n7,0,3\n 7 ,1,4\n", run="batch", time="time", test_runs=7)
    assert values(dataset) == {"007": [1], "NA": [2], "7": [3, 4]}
    assert [run.test for run in dataset.runs] == [False, False, True]
    assert (dataset.run_column, dataset.time_column) == ("Batch", "time")
    assert "'007' and '7'" in dataset.warnings[0]
    assert values(from_frame(pd.DataFrame({"t": [0], "r": [7.0], "X": [1]}), run="r")) == {"7": [1]}


@pytest.mark.parametrize(
    "content",
    [
        "run,time,X\nA,0,1\n,1,2\nB,0,3\n,1,4\n",
        "run,time,X\nA,,\n,0,1\n,1,2\nB,,\n,0,3\n,1,4\n",
        "run,time,X\nA,1,2\nB,1,4\nB,0,3\nA,0,1\n",
        TWO_RUNS + "Total,2,10\nMean,0.5,2.5\n",
    ],
)
def test_layouts_of_named_runs(read, content):
    assert values(read(content, run="run", time="time")) == {"A": [1, 2], "B": [3, 4]}


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (TWO_RUNS.replace("B,0", ",0"), {}, "row 4, column 'run' has no value"),
        ("run,time,X\nA,0,1\n,1,2\n,0,3\n,1,4\n", {}, "row 4: the clock of run 'A' starts again"),
        (TWO_RUNS.replace("B,1", "b,1"), {}, "'B' and 'b' may be one run"),
        (TWO_RUNS.replace("B,1", "#REF!,1"), {}, "row 5, column 'run' holds '#REF!'"),
        (TWO_RUNS, {"test_runs": "b"}, "no run 'b'. Did you mean 'B'"),
        (TWO_RUNS, {"run": "runs"}, "no column 'runs'. Did you mean 'run'"),
        (TWO_RUNS, {"time": None}, "'run', does not look like the time"),
        (TWO_RUNS, {"files": "aa.csv"}, "No file matches.*Did you mean 'a.csv'"),
        (TWO_RUNS, {"runs": {"C": "a.csv"}}, "holds the runs 'A' and 'B'"),
    ],
)
def test_mistakes_about_runs(read, content, keys, message):
    with pytest.raises(DataError, match=message):
        read(content, **{"run": "run", "time": "time"} | keys)


def test_an_unknown_name_under_columns(read):
    with pytest.raises(StudyError, match="Did you mean 'X'"):
        read(TWO_RUNS, columns={"x": "X"})


@pytest.mark.parametrize(
    ("times", "runs"),
    [
        ([0, 1, 1, 2], [[0, 1, 1, 2]]),
        ([0, 4, 8, 0.5, 9], [[0, 4, 8], [0.5, 9]]),
        ([5, 5.3, 9, 20, 0, 1, 2.5], [[5, 5.3, 9, 20], [0, 1, 2.5]]),
        ([3, 2, 2, 0], [[0, 2, 2, 3]]),
        ([2, 1, 0, 3, 1, 0], [[0, 1, 2], [0, 1, 3]]),
        ([0, 1, 3, 4, 2], [[0, 1, 2, 3, 4]]),
        ([4, 0, 6, 2, 1, 7, 3, 5], [list(range(8))]),
    ],
)
def test_a_clock_that_restarts_begins_a_run(times, runs):
    assert [list(run.times) for run in from_frame(pd.DataFrame({"t": times, "X": 1.0})).runs] == runs


def test_a_clock_that_half_restarts_is_refused():
    with pytest.raises(DataError, match="row 4: the time goes back"):
        from_frame(pd.DataFrame({"t": [0, 10, 20, 30, 15, 25, 35], "X": 1.0}))


def test_a_second_series_in_a_named_run_must_be_declared(read):
    keys = {"run": "run", "time": "time"}
    with pytest.raises(DataError, match=r"row 4: the clock of run 'A' starts again.*replicates = true"):
        read(TWO_RUNS.replace("B", "A"), **keys)
    assert values(read(TWO_RUNS.replace("B", "A"), replicates=True, **keys)) == {"A": [1, 3, 2, 4]}


@settings(derandomize=True, deadline=None, max_examples=30)
@given(order=st.permutations(range(12)))
def test_row_order_does_not_matter(order):
    frame = pd.DataFrame({"t": [0, 1, 2, 3] * 3, "run": np.repeat(list("ABC"), 4), "X": range(12)})
    dataset = from_frame(frame.iloc[order], run="run")
    assert values(dataset) == {"A": [0, 1, 2, 3], "B": [4, 5, 6, 7], "C": [8, 9, 10, 11]}
    run = dataset.runs[0]
    assert run.describe_row(1) == f"the DataFrame row {run.columns['X'][1]:.0f}"


def test_each_file_is_a_run(read):
    text = "time,X\n0,1\n"
    files = {"R10.csv": text, "R2.CSV": text, "old/R3.csv": text, "new/R3.csv": text, "~$R2.csv": ""}
    runs = read(files, test_files="R2.CSV").runs
    assert [run.name for run in runs] == ["R2", "R10", "new/R3.csv", "old/R3.csv"]
    assert [run.test for run in runs] == [True, False, False, False]


def test_files_are_joined_on_run_and_time(read):
    files = {"a.csv": TWO_RUNS, "b.csv": "run;Age;T\nA;0,5;30\nA;1;31\n"}
    a, b = read(
        files, Wanted(inputs=("T",), outputs=("X",), dispensable=("T",)), run="run", time=["time", "Age"]
    ).runs
    assert_array_equal(a.times, [0, 0.5, 1, 1])
    assert_array_equal([a.columns["X"], a.columns["T"]], [[1, np.nan, 2, np.nan], [np.nan, 30, np.nan, 31]])
    assert (a.describe_row(1), list(b.columns)) == ("b.csv row 2", ["X"])


def test_files_of_one_run_share_its_origin(read):
    files = {"on.txt": "at;T\n24.11.2020 10:30:00;31,5\n", "off.txt": "ts;cX\n24.11.2020 10:00;1.85\n"}
    keys = {"files": [], "runs": {"F4": list(files)}, "time_unit": "h", "columns": {"X": "cX"}}
    wanted = Wanted(inputs=("T",), outputs=("X",))
    (run,) = read(files, wanted, **keys).runs
    assert (run.name, list(run.times), run.columns["T"][1]) == ("F4", [0, 0.5], 31.5)
    with pytest.raises(DataError, match="columns of one kind"):
        read(files | {"off.txt": "t;cX\n0;1.85\n"}, wanted, **keys)


@pytest.mark.parametrize("wanted", [X, Wanted(events=("X",)), Wanted(optional=("X",))])
def test_samples_from_two_files_are_never_merged(read, wanted):
    with pytest.raises(DataError, match=r"a\.csv and b\.csv both hold 'X' of run 'B'"):
        read({"a.csv": TWO_RUNS, "b.csv": "run,time,X\nB,5,1\n"}, wanted, run="run", time="time")


def test_the_false_value_is_missing_and_the_frame_is_untouched():
    frame = pd.DataFrame({"t": [0.0, 1, 2, 3], "X": np.float32([-9.999, -1000, 0, 2])})
    before = frame.copy()
    (run,) = from_frame(frame, false_value=[-1000, -9.999, 0]).runs
    assert_array_equal(run.columns["X"], [np.nan, np.nan, np.nan, 2])
    run.times[:] = 9
    pd.testing.assert_frame_equal(frame, before)


def test_frames_of_every_kind():
    stamps = pd.date_range("2024-03-31", periods=2, freq="6h", tz="Europe/Berlin")
    for clock in stamps, stamps.tz_convert(None), stamps - stamps[0]:
        (run,) = from_frame(pd.DataFrame({"X": [1, None]}, index=clock, dtype="Int64"), time_unit="h").runs
        assert_array_equal([run.times, run.columns["X"]], [[0, 6], [1, np.nan]])
    frame = pd.DataFrame({"run": pd.Categorical(["A"]), "time": [0], "X": ["1,5"]})
    assert values(from_frame(frame.set_index(["run", "time"]), run="run", time="time")) == {"A": [1.5]}
    assert values(from_frame({"P": frame, "Q": frame}, time="time")) == {"P": [1.5], "Q": [1.5]}
    assert list(values(from_frame([frame, frame], time="time"))) == ["data1", "data2"]


def test_prediction_needs_only_inputs():
    wanted = Wanted(inputs=("T",), outputs=("X",), strict=False)
    (run,) = from_frame(pd.DataFrame({"time": [0, 1], "T": 30}), wanted, run="run").runs
    assert list(run.columns) == ["T"]
    with pytest.raises(DataError, match="no column 'T'"):
        from_frame(pd.DataFrame({"time": [0, 1], "X": 1}), wanted)


def test_constants_come_from_the_run_table_or_a_column(read):
    files = {
        "a.csv": "time,run,X,pH\n0,A,1,7\n1,A,2,\n0,B,3,6\n",
        "info.csv": "run;feed;T\nB;2,5;31\nA;4;30\n",
    }
    wanted = Wanted(inputs=("T",), outputs=("X",), constants=("feed", "pH", "absent"))
    dataset = read(files, wanted, run="run", run_table="info.csv")
    assert dataset.constants == ("feed", "pH")
    assert values(dataset, "feed") == {"A": [4, 4], "B": [2.5]}
    assert values(dataset, "pH") == {"A": [7, 7], "B": [6]}
    assert values(dataset, "T") == {"A": [30, 30], "B": [31]}


@pytest.mark.parametrize(
    ("table", "wanted", "message"),
    [
        ({"run": ["A"], "k": [1]}, {"constants": ("k",)}, "Run 'B' has no value of 'k'"),
        ({"run": list("ABA"), "k": 1}, {"constants": ("k",)}, "both for run 'A'"),
        ({"run": list("AB"), "P": 1}, {"optional": ("P",)}, r"\[initial\] P"),
        ({"run": list("AB"), "T": 1}, {"inputs": ("T",)}, "both in the run table"),
        ({"run": list("AB")}, {"constants": ("T",)}, r"changes within run 'A'.*\[inputs\]"),
    ],
)
def test_mistakes_about_constants(table, wanted, message):
    frame = pd.DataFrame({"t": [0, 1, 0], "run": list("AAB"), "X": 1, "T": [30, 31, 30]})
    with pytest.raises(DataError, match=message):
        from_frame(frame, Wanted(outputs=("X",), **wanted), pd.DataFrame(table), run="run")


def test_settings_and_results_can_be_saved(read):
    study = DataSettings(files="a.csv", run="run", time=["t", 1], false_value=-1, test_runs=7, sheets="A")
    assert DataSettings(**study.model_dump(mode="json")) == study
    assert study.for_new_data() == DataSettings(run="run", time=["t", 1], false_value=-1)
    assert DataSettings().for_new_data("Age").time == ("Age", 0)
    copy = pickle.loads(pickle.dumps(read(TWO_RUNS, run="run", time=1)))
    assert copy.runs[1].describe_row(0) == "a.csv row 4"
