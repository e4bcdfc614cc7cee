"""What is particular to workbooks, MATLAB files, Parquet, two header rows and long tables."""

import io
import struct
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from test_reading_files import ROWS, TIMES, WANTED, S, X, assert_clean, matlab, read, workbook  # noqa: F401
from test_reading_runs import from_frame

from hybridfit._data import DataSettings, Wanted, read_runs
from hybridfit._errors import DataError

# ruff: noqa: F811
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])


def edited(change):
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=ROWS, notes=[["hello"]])))
    change(book)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("name", ["a.parquet", "a.csv.gz", "a.csv.zip", "a.csv.bz2", "a.CSV.XZ"])
def test_files_that_pandas_writes(read, tmp_path, name):
    (FRAME.to_parquet if "parquet" in name else FRAME.to_csv)(tmp_path / name, index=False)
    content = (tmp_path / name).read_bytes()
    (run,) = read(content, name).runs
    assert_clean(run)
    assert run.name == "a"
    with pytest.raises(DataError, match=f"{name} cannot be read"):
        read(content[:40], name)


def test_a_small_t_is_the_temperature_beside_a_named_clock(read):
    (run,) = read("time,t,x\n0,30,1\n", wanted=Wanted(inputs=("T",), outputs=("X",)), time="time").runs
    assert run.columns["T"] == [30]


@pytest.mark.parametrize(("sheet", "cell"), [("data", "ZZ30000"), ("data", "XFD2"), ("notes", "XFD90000")])
def test_a_stray_cell_costs_little(read, sheet, cell):
    content = edited(lambda book: book[sheet].__setitem__(cell, "x"))
    tracemalloc.start()
    (run,) = read(content, "a.xlsx").runs
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_clean(run)
    assert peak < 30e6


@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#DIV/0!"])
@pytest.mark.parametrize("role", ["inputs", "events"])
def test_an_error_cell_is_never_a_held_input_or_no_dose(read, error, role):
    for content in workbook(a=[["time", "F"], [0, 1], [1, error]]), f"time,F\n0,1\n1,{error}\n":
        with pytest.raises(DataError, match=f"row 3, column 'F' holds '{error}'"):
            read(content, wanted=Wanted(**{role: ("F",)}))


@pytest.mark.parametrize("text", ["#N/A", "#DIV/0!", "n.d."])
def test_a_sample_without_a_result_is_missing_and_named(read, text):
    dataset = read(edited(lambda book: book["data"].__setitem__("C3", text)))
    assert_clean(dataset.runs[0])
    assert f"row 3, column 'S' holds '{text}'" in dataset.warnings[0]


def test_formulas_need_their_saved_values(read):
    with pytest.raises(DataError, match="row 3, column 'X' holds '=B2', a formula with no saved value"):
        read(edited(lambda book: book["data"].__setitem__("B3", "=B2")))
    assert_clean(read(edited(lambda book: book["data"].__setitem__("F3", "=B2"))).runs[0])

    def written(*saved):
        with xlsxwriter.Workbook(content := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ROWS[0])
            for row, value in enumerate(saved, 1):
                sheet.write_row(row, 0, [row, None, 0])
                sheet.write_formula(row, 1, f"=2-A{row + 1}", None, value)
        return content.getvalue()

    with pytest.raises(DataError, match="row 2, column 'X' holds '=2-A2'"):
        read(written(0, 0))
    assert_array_equal(read(written(1, 0)).runs[0].columns["X"], [1, 0])


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
@pytest.mark.parametrize("form", ["h:mm", "d h:mm", "[h]:mm"])
@pytest.mark.parametrize("days", [[0, 0.5, 1, 1.25, 58, 61, 400.5], [0, 58.5, 59, 59.5, 60, 60.5, 61]])
def test_a_formatted_time_gives_the_hours_that_it_holds(read, days, form, epoch):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append(ROWS[0])
    for row, day in enumerate(days, 2):
        book.active.append([day, 1, 2])
        book.active.cell(row, 1).number_format = form
    book.save(content := io.BytesIO())
    assert_allclose(read(content.getvalue(), time_unit="h").runs[0].times, np.multiply(days, 24))


def test_an_old_workbook_cannot_tell_day_59_from_day_60(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate([ROWS[0], [1, 1, 2], [60, 1, 2]]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str="General" if column else "h:mm"))
    book.save(content := io.BytesIO())
    with pytest.raises(DataError, match=r"row 3.*\[h\]:mm"):
        read(content.getvalue(), time_unit="h")


def element(kind, payload):
    return struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)


def with_duration(variables, name):
    """Turns the text "placeholder" into an object, as the MAT-file format stores one."""
    content = matlab(**variables)
    text = content.index(b"placeholder")
    start = content.rindex(struct.pack("<I", 14), 0, text - 40)
    end = start + 8 + struct.unpack_from("<I", content, start + 4)[0]
    flags = element(6, struct.pack("<II", 17, 0))
    inner = flags + element(1, name) + element(1, b"MCOS") + element(1, b"duration") + matlab(a=1)[128:]
    content = bytearray(content[:start] + element(14, inner) + content[end:])
    if start > 128:
        struct.pack_into("<I", content, 132, len(content) - 136)
    return bytes(content)


@pytest.mark.parametrize("time", [None, "time"])
@pytest.mark.parametrize("in_struct", [True, False])
def test_a_matlab_duration_is_refused(read, in_struct, time):
    fields = {"time": "placeholder", "pH": [7, 7.1, 7.2], "X": X, "S": S}
    content = with_duration({"run": fields}, b"") if in_struct else with_duration(fields, b"time")
    with pytest.raises(DataError, match=r"column 'time' holds '#MATLAB duration'.*hours"):
        read(content, "a.mat", time=time)


def test_each_matlab_matrix_has_its_own_names(read):
    one, other = np.array([TIMES, X, S]).T, np.array([TIMES, S, X]).T
    names = [
        np.array(each, dtype=object) for each in (["time", "X", "S"], ["time", "S", "X"], ["h", "g", "g"])
    ]
    runs = read(matlab(units=names[2], A=one, B=other, namesA=names[0], B_names=names[1]), "a.mat").runs
    assert [run.name for run in runs] == ["A", "B"]
    for run in runs:
        assert_clean(run)
    with pytest.raises(DataError, match="names in 'first' or in 'second'"):
        read(matlab(A=one, B=other, first=names[0], second=names[1]), "a.mat")


@pytest.mark.parametrize(
    ("headers", "other_headers"),
    [
        ("time,Pump,Pump\n,Mode,Value", "time,Pump,Pump\n,Value,Mode"),
        ("time,Pump,\n,Mode,Value", "time,Pump,\n,Value,Mode"),
        (",Pump,\ntime,Mode,Value", ",Pump,\ntime,Value,Mode"),
    ],
)
def test_a_column_is_named_by_both_header_rows(tmp_path, headers, other_headers):
    (tmp_path / "a.csv").write_text(f"{headers}\n0,1,0.25\n")
    (tmp_path / "b.csv").write_text(f"{other_headers}\n0,0.5,1\n")

    def feeds(header):
        keys = DataSettings(files="*.csv", time="time", columns={"F": header})
        return [run.columns["F"][0] for run in read_runs(keys, Wanted(inputs=("F",)), folder=tmp_path).runs]

    assert feeds("Pump / Value") == [0.25, 0.5]
    with pytest.raises(DataError, match='"Pump / Value" is column C' if headers[0] == "t" else "no column"):
        feeds("Pump #2")


@pytest.mark.parametrize(
    ("one", "other", "columns", "message"),
    [
        (",A,B\ntime,X,X", ",B,A\ntime,X,X", {"X": "X #2"}, "'X' is headed 'A' in b.csv, but 'B' in a.csv"),
        ("time,X,S\nh,g/L,g/L", "time,X,S\nh,mg/L,g/L", {}, "'X' is headed 'mg/L' in b.csv"),
        ("time,X,S\nh,g/L,g/L", "time,X,S\nmin,g/L,g/L", {}, "time is headed 'min' in b.csv"),
        ("time (h),X,S", "Age,X,S", {}, "list both headers under"),
    ],
)
def test_files_must_agree_on_what_a_column_means(tmp_path, one, other, columns, message):
    for name, header in ("a.csv", one), ("b.csv", other):
        (tmp_path / name).write_text(f"{header}\n0,1,2\n")
    with pytest.raises(DataError, match=message):
        read_runs(DataSettings(files="*.csv", columns=columns), Wanted(outputs=("X",)), folder=tmp_path)


def test_a_frame_with_dates_and_times_of_day_needs_both_named():
    frame = pd.DataFrame({"Date": pd.to_datetime(["2024-01-01"] * 2), "At": ["8:00", "9:00"], "X": 1})
    with pytest.raises(DataError, match='date = "Date" and time = "At"'):
        from_frame(frame, time_unit="h")


@settings(derandomize=True, deadline=None, max_examples=20)
@given(seed=st.integers(0, 1000))
def test_a_long_table_gives_the_rows_of_the_wide_one(seed):
    rng = np.random.default_rng(seed)
    wide = pd.DataFrame({"run": np.repeat(["A", "B"], 4), "time": [0, 1, 2, 3] * 2, "X": rng.random(8)})
    wide["S"] = np.where((rng.random(8) < 0.5) | (wide["time"] == 0), rng.random(8), np.nan)
    long = wide.melt(["run", "time"], var_name="assay").dropna().sample(frac=1, random_state=seed)
    for run in from_frame(long, WANTED, run="run", time="time", variable="assay").runs:
        rows = wide[wide["run"] == run.name]
        assert_array_equal([run.times, run.columns["X"], run.columns["S"]], rows[["time", "X", "S"]].T)


def test_a_long_table_keeps_replicates_and_their_sigmas(read):
    text = "time,variable,value,sd\n0,X,1,0.1\n0,X,2,0.1\n0,S,3,0.2\n"
    (run,) = read(text, wanted=Wanted(outputs=("X", "S"), sigmas=("sd",))).runs
    table = pd.DataFrame(run.columns)
    assert table.dropna(subset="X")[["X", "sd"]].to_numpy().tolist() == [[1, 0.1], [2, 0.1]]
    assert table.dropna(subset="S")[["S", "sd"]].to_numpy().tolist() == [[3, 0.2]]


def test_a_variable_that_one_run_calls_otherwise_is_refused(read):
    text = "run,time,variable,value\nA,0,X,1\nA,0,S,1\nB,0,X,1\nB,0,Glc,1\n"
    with pytest.raises(DataError, match="'Glc' where 'S' is lacking"):
        read(text, run="run", time="time")
