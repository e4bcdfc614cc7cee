"""A file as it was saved gives the numbers of a clean one, or a message that names the cause."""

import gzip
import io
from datetime import UTC, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.io import savemat

from hybridfit._data import MAX_ROWS, DataSettings, Wanted, read_runs
from hybridfit._errors import DataError, LimitError

WANTED = Wanted(outputs=("X", "S"))
CLEAN = "time,X,S\n0,1.5,1200\n2.5,-2.25,\n5,3,1400.5\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
TIMES, X, S = [0, 2.5, 5], [1.5, -2.25, 3], [1200, np.nan, 1400.5]
ROWS = [["time", "X", "S"], [0, 1.5, 1200], [2.5, -2.25, None], [5, 3, 1400.5]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def matlab(**variables):
    savemat(content := io.BytesIO(), variables)
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", wanted=WANTED, **keys):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_runs(DataSettings(files=name, **keys), wanted, folder=tmp_path)

    return read


def assert_clean(run):
    assert_array_equal([run.times, run.columns["X"], run.columns["S"]], [TIMES, X, S])


SAME = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": "# time   X    S\n  0  1.5 1200\n\n2.5 -2.25  NaN\n  5    3 1400.5 \n",
    "spaces after commas": CLEAN.replace(",", ", "),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "title": 'Reactor 2, "batch"\nX,biomass\n\n' + CLEAN,
    "long preamble": "setting;1\n" * 200 + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "units": CLEAN.replace("S\n", "S\nh,10^6/mL,g/L\n"),
    "a unit of 1": CLEAN.replace("S\n", "S\nh,1,g/L\n"),
    "row names of R": '"time","X","S"\n"1",0,1.5,1200\n"2",2.5,-2.25,NA\n"3",5,3,1400.5\n',
    "bare row names": "time X S\n1 0 1.5 1200\n2 2.5 -2.25 NA\n3 5 3 1400.5\n",
    "a remark without a header": CLEAN.replace("1200", "1200,foam"),
    "a remark with a comma": CLEAN.replace("S\n", "S,note\n").replace("1200", "1200,foam, much"),
    "a row for each value": "Time,Variable,Value\n5,S,1400.5\n0,S,1200\n0,by,Al\n"
    "0,X,1.5\n2.5,X,-2.25\n5,X,3\n",
    "header case and spaces": CLEAN.replace("time,X,S", " Time ,x\N{NO-BREAK SPACE},s"),
    "blank rows": CLEAN.replace("\n2.5", "\n\n  \n,,\n2.5") + ",,\n\n",
    "comment and footer": CLEAN.replace("\n2.5", "\n# probe changed\n2.5") + "Exported by LIMS, v2, a, b\n",
    "totals": CLEAN + "Total,2.25,2600.5\n",
    "repeated header": CLEAN.replace("\n5", "\ntime,X,S\n5"),
    "thousands points": GERMAN.replace("1200", "1.200").replace("1400", "1.400"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("1400.5", '"1,400.5"'),
    "thousands spaces": GERMAN.replace("1200", "1\N{NARROW NO-BREAK SPACE}200"),
    "one typed comma": CLEAN.replace("1.5", '"1,5"'),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "text in an unused column": CLEAN.replace("S\n", "S,note\n").replace("1200", '1200,"<0.1,\nlow"'),
    "workbook": workbook(data=ROWS),
    "workbook with notes": workbook(notes=[["About"], ["X", "biomass"]], empty=[], data=ROWS),
    "workbook with margins": workbook(data=[["Title"], []] + [[None, *row] for row in ROWS]),
    "workbook of text": workbook(data=[line.split(";") for line in GERMAN.splitlines()]),
} | {word: CLEAN.replace(",\n", f",{word}\n") for word in ("NA", "n.d.", "N/a", "#DIV/0!", "-", " nan ")}


@pytest.mark.parametrize("time_column", [None, "time"])
@pytest.mark.parametrize("form", SAME)
def test_saved_forms_give_the_same_numbers(read, form, time_column):
    (run,) = read(SAME[form], time=time_column).runs
    assert_clean(run)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1.5", "<LOD"), r"a\.csv row 2, column 'X' holds '<LOD'.*X = \{ limit"),
        ("Title\n\n" + CLEAN.replace("\n5,3", "\n\n5,ca. 3"), "row 7, column 'X' holds 'ca. 3'"),
        (workbook(data=[[], *ROWS, [6, "~2", 1]]), "sheet 'data' row 6, column 'X' holds '~2'"),
        (CLEAN.replace("1.5", "10²"), "not a number"),
        (CLEAN.replace("1.5", "inf"), "row 2, column 'X' holds 'inf'"),
        (CLEAN.replace("2.5,", ","), "row 3, column 'time' has no value"),
        (CLEAN.replace("0,1.5", "start,1.5"), "row 2, column 'time' holds 'start'"),
        (CLEAN.replace("1.5", "1,5"), "row 2 has more cells"),
        ("time,X,S\n0,0,5,7\n1,1,5,8\n2,2,5,9\n", "row 2 has more cells"),
        ("time,X,S,note\n0,1,5,7,foam\n1,2,8,\n", "row 2 has more cells"),
        (CLEAN.replace("1.5", "#REF!"), "row 2, column 'X' holds '#REF!', which is a spreadsheet's error"),
        (CLEAN.replace("0,1.5,1200", "#REF!,#REF!,#REF!"), "row 2, column 'time' holds '#REF!'"),
        ("time,variable,value\n0,X,1\n0,S,2\n1,X,high\n", "row 4, column 'X' holds 'high'"),
        ("time,variable,value\n0,X,1\n1,X,2\n0,X,3\n0,S,1\n", "row 4 starts a second series"),
        ("time X S\n0 1 2\n1 3\n", "row 3 has fewer cells"),
        ("time;X;S\n0;1;1.200\n1;2;1.400\n", "may be 1.2 or 1200.*decimal"),
        ('time,X,S\n0,1.234,1\n1,"1,5",1\n', "row 2.*may be 1.234 or 1234"),
        ("time\tX\tS\n0\t1\t1,200\n", "may be 1200 or 1.2"),
        ('time,X,S,note\n0,1,2,"\n1,2,3,"\n2,3,4,\n', "row 2 opens a quotation mark"),
        ('time,X,S\n0,1,"2\n', "quotation mark"),
        (CLEAN + "time,S,X\n6,1,2\n", "row 5 starts another table"),
        ("time,X,S,X\n0,1,2,3\n", "'X' 2 times.*\"X #2\" is column D"),
        (CLEAN.replace("X", "X [g/L]"), r"no column 'X'. Did you mean 'X \[g/L\]'"),
        ("id,time,X,S\n1,0,1,2\n", "'id', does not look like the time"),
        ("time,X,S\n", "no rows"),
        ("", "is empty"),
        (workbook(data=ROWS)[:300], "cannot be read"),
        (bytes(range(256)) * 4, r"a\.csv"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_doubtful_files_name_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_settings_settle_what_is_ambiguous(read):
    for mark, value in (".", 1.2), (",", 1200):
        assert read("time;X;S\n0;1;1.200\n", decimal=mark).runs[0].columns["S"] == [value]
    assert read("time,X,S,X\n0,1,2,3\n", columns={"X": "X #2"}).runs[0].columns["X"] == [3]


def test_a_late_decimal_comma_is_read(read):
    rows = "".join(f"{hour};1;2\n" for hour in range(900))
    assert read(f"time;X;S\n{rows}900;1,5;2\n").runs[0].columns["X"][-1] == 1.5


@pytest.mark.parametrize(
    ("header", "encoding", "stated"),
    [
        ("Trübung [°C]", "cp1252", None),
        ("µ", "cp1252", None),
        ("Trübung", "utf-8", None),
        ("菌体", "utf-16", None),
        ("Биомасса", "cp1251", "cp1251"),
    ],
)
def test_encodings(read, header, encoding, stated):
    content = CLEAN.replace("X", header).encode(encoding)
    assert_clean(read(content, columns={"X": header}, encoding=stated).runs[0])


def test_an_exact_header_wins(read):
    wanted = Wanted(inputs=("T",), outputs=("S",), optional=("s", "x"))
    (run,) = read("T,s,t,S,X\n30,1,0,2,3\n", wanted=wanted, time="t").runs
    assert {name: values[0] for name, values in run.columns.items()} == {"T": 30, "S": 2, "s": 1, "x": 3}
    assert "s" not in read("t,T,S\n0,30,2\n", wanted=wanted).runs[0].columns
    with pytest.raises(DataError, match="no column 'T'"):
        read("t,S\n0,2\n", wanted=wanted)


def test_columns_by_position(read):
    assert_clean(read(CLEAN.partition("\n")[2], "a.dat", columns={"X": 1, "S": 2}).runs[0])
    assert_clean(read(matlab(m=np.array([TIMES, X, S]).T), "a.mat", columns={"X": 1, "S": 2}).runs[0])


def test_matlab_vectors_structs_and_titled_matrices(read):
    vectors = {"time": TIMES, "X": X, "S": S}
    titled = {"values": np.array([TIMES, X, S]).T, "names": np.array(list(vectors), dtype=object)}
    for variables, names in [
        (vectors, ["a"]),
        (titled, ["a"]),
        ({"R1": vectors, "R2": vectors}, ["R1", "R2"]),
        ({"runs": [vectors, vectors]}, ["runs(1)", "runs(2)"]),
    ]:
        runs = read(matlab(**variables), "a.mat", time="time").runs
        assert [run.name for run in runs] == names
        assert_clean(runs[-1])


def test_old_workbooks(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(content := io.BytesIO())
    assert_clean(read(content.getvalue(), "a.xls").runs[0])


def test_each_sheet_is_a_run(read):
    content = workbook(R1=ROWS, notes=[["hello"]], R2=ROWS)
    assert [run.name for run in read(content, "a.xlsx").runs] == ["R1", "R2"]
    (run,) = read(content, "a.xlsx", sheets="R2").runs
    assert run.describe_row(1) == "a.xlsx sheet 'R2' row 3"
    with pytest.raises(DataError, match="no sheet is called 'R3'"):
        read(content, "a.xlsx", sheets="R3")


def stamped(*stamps):
    return "time;X;S\n" + "".join(f"{stamp};1;2\n" for stamp in stamps)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y %H:%M:%S",
        "%d/%m/%y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d %b %Y %H:%M",
        "%B %d, %Y %H:%M",
        "%d-%b-%y %H:%M:%S.%f",
    ],
)
def test_stamps_count_from_the_first(read, form):
    start = datetime(2024, 3, 12, 0, 30)
    hours = [0, 12, 37.5]
    (run,) = read(stamped(*((start + timedelta(hours=h)).strftime(form) for h in hours)), time_unit="h").runs
    assert (run.origin, list(run.times)) == (start, hours)


def test_other_clocks(read):
    def times(content, **keys):
        return list(read(content, time_unit="h", **keys).runs[0].times)

    both_ways = stamped("01/02/2024 08:00", "02/02/2024 08:00")
    assert (times(both_ways, day_first=True), times(both_ways, day_first=False)) == ([0, 24], [0, 31 * 24])
    assert times(stamped("0:00:00", "01:30:00", "100:15:00")) == [0, 1.5, 100.25]
    assert times(stamped("0 days 01:00:00", "1 days 00:30:00")) == [1, 24.5]
    cells = [time(0), time(1, 30), timedelta(hours=26)]
    assert times(workbook(a=[ROWS[0], *([cell, 1, 2] for cell in cells)])) == [0, 1.5, 26]
    two_columns = "Date,Time,X,S\n2024-01-01,23:00,1,2\n2024-01-02,01:00,1,2\n"
    assert times(two_columns, time="Time", date="Date") == [0, 2]
    for half in "Date", "Time":
        with pytest.raises(DataError, match='date = "Date" and time = "Time"'):
            times(two_columns, time=half)
    (run,) = read(stamped("2024-03-31T01:00+01:00", "2024-03-31T04:00+02:00"), time_unit="min").runs
    assert (run.origin, list(run.times)) == (datetime(2024, 3, 31, tzinfo=UTC), [0, 120])


@pytest.mark.parametrize(
    ("content", "unit", "message"),
    [
        (stamped("01/02/2024 08:00"), "h", "row 2, column 'time' holds '01/02/2024 08:00'.*day_first"),
        (stamped("13/02/2024", "02/14/2024"), "h", "row 3.*one way"),
        (stamped("24/03/11", "24/03/12"), "h", "four digits"),
        (stamped("2024-02-28", "2024-02-30"), "h", "row 3.*'2024-02-30'"),
        (stamped("2024-01-01 08:00"), None, "time_unit"),
        (stamped("22:00", "23:00", "01:00", "02:00"), "h", "row 4.*midnight"),
        (stamped("739252.25", "739253.5"), "d", "MATLAB's number for a date"),
        (stamped("1710000000", "1710003600"), "h", "Unix's number for a date"),
        ("time (min),X,S\n0,1,2\n", "h", "time in 'min', but .* is 'h'"),
        (stamped("45362.33", "45363.5"), "h", "number for a date"),
        (workbook(a=[ROWS[0], [datetime(2024, 12, 3), 1, 2], ["13/03/2024", 1, 2]]), "h", "swapped"),
    ],
    ids=range(11),
)
def test_doubtful_clocks(read, content, unit, message):
    with pytest.raises(DataError, match=message):
        read(content, time_unit=unit)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    values=st.lists(st.floats(allow_infinity=False), min_size=1, max_size=8),
    style=st.sampled_from([",.", ";.", ";,", "\t,", "\t."]),
    footer=st.sampled_from(["", "end of file\n"]),
)
def test_numbers_come_back_to_the_last_bit(tmp_path_factory, values, style, footer):
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    frame = pd.DataFrame({"time": np.arange(len(values)) + 0.5, "X": values, "S": 1})
    path.write_text(frame.to_csv(index=False, sep=style[0], decimal=style[1]) + footer)
    (run,) = read_runs(DataSettings(), WANTED, folder=path.parent, data=path).runs
    assert_array_equal(run.columns["X"], values)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    content=st.sampled_from([CLEAN, GERMAN, stamped("13/02/2024 08:00", "14/02/2024 09:30")]),
    position=st.integers(0, 50),
    slip=st.sampled_from([*',;\t "\n.:-#9é', "inf", "NA", "time"]),
    removed=st.integers(0, 3),
)
def test_a_slip_gives_finite_times_or_a_message(tmp_path_factory, content, position, slip, removed):
    path = tmp_path_factory.getbasetemp() / "slip.csv"
    path.write_bytes((content[:position] + slip + content[position + removed :]).encode())
    try:
        runs = read_runs(DataSettings(time_unit="h"), WANTED, folder=path.parent, data=path).runs
    except DataError as error:
        assert "slip.csv" in str(error)
    else:
        assert all(np.isfinite(run.times).all() and (np.diff(run.times) >= 0).all() for run in runs)


def test_too_many_rows_are_refused(read):
    with pytest.raises(LimitError, match="50,000,000"):
        read(b"\n" * (MAX_ROWS + 11))
    with pytest.raises(LimitError, match="50,000,000"):
        read(gzip.compress(b"\n" * (MAX_ROWS + 11), 1), "a.csv.gz")


@pytest.mark.parametrize(
    ("last_rows", "last_value"),
    [("End;of;export\n", 1.234), ("30000;n. a.\n", None), ("30000;2,5;n.B.\n", 2.5), ("30000;2.5\n", 2.5)],
)
def test_text_far_down_a_long_file_leaves_the_numbers_alone(tmp_path, last_rows, last_value):
    rows = "".join(f"{row};1,234;0,5\n" for row in range(30_000))
    (tmp_path / "long.csv").write_text(f"time;X;S\n{rows}{last_rows}")
    keys = DataSettings(files="long.csv", decimal=",")
    if last_value is None:
        with pytest.raises(DataError, match=r"row 30002, column 'X' holds 'n\. a\.'"):
            read_runs(keys, WANTED, folder=tmp_path)
    else:
        values = read_runs(keys, WANTED, folder=tmp_path).runs[0].columns["X"]
        assert_array_equal(values[:30_000], 1.234)
        assert values[-1] == last_value


def test_what_holds_for_many_sheets_is_said_once(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(workbook(**{name: [["Title"], *ROWS] for name in "ABC"}))
    notes = read_runs(DataSettings(files="a.xlsx"), WANTED, folder=tmp_path).notes
    assert notes == ["a.xlsx sheet 'A' and 2 more: the header is row 2; rows above are skipped."]
