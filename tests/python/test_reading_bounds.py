"""Samples that are only known to lie below or above a number."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from test_reading_runs import from_frame

import hybridfit as hf
from hybridfit._data import DataSettings, Wanted, read_runs
from hybridfit._study._identity import data_digest

LIMITED = Wanted(outputs=("X",), limits={"X": 0.2})


def series(*cells):
    return pd.DataFrame({"time": range(len(cells)), "X": cells})


@pytest.mark.parametrize(
    ("cell", "value", "side"),
    [
        *((cell, 0.3, -1) for cell in ("<0.3", "< 0,3", "≤0.3", "<=3e-1")),
        *((cell, 300, 1) for cell in (">300", "≥ 300")),
        *((cell, 0.2, -1) for cell in ("n.d.", "ND", "BLQ", "<LOD", "< loq", "<LLOQ", "b.d.l.")),
        ("<1,200", 1.2, -1),
    ],
)
def test_a_bound_keeps_its_number_and_its_side(tmp_path, cell, value, side):
    (tmp_path / "a.csv").write_text(f"time;X\n0;1,5\n1;{cell}\n2;\n", encoding="utf-8")
    from_file = read_runs(DataSettings(files="a.csv"), LIMITED, folder=tmp_path)
    for dataset in from_file, from_frame(series("1,5", cell, None), LIMITED):
        (run,) = dataset.runs
        assert_array_equal(run.columns["X"], [1.5, value, np.nan])
        assert_array_equal(run.censored["X"], np.int8([0, side, 0]), strict=True)
        assert not dataset.warnings


def test_words_need_a_limit():
    with pytest.raises(hf.DataError, match=r"row 1, column 'X' holds 'BLQ'.*X = \{ limit"):
        from_frame(series(1, "BLQ"))
    dataset = from_frame(series(1, "n.d."))
    assert np.isnan(dataset.runs[0].columns["X"][1]) and not dataset.runs[0].censored
    assert "X = { limit" in dataset.warnings[0]


@pytest.mark.parametrize("role", ["inputs", "events", "constants", "sigmas"])
def test_only_a_sample_may_be_a_bound(role):
    with pytest.raises(hf.DataError, match="row 1, column 'X' holds '<2', but only a sample"):
        from_frame(series(1, "<2"), Wanted(**{role: ("X",)}))


def test_a_time_is_no_bound():
    with pytest.raises(hf.DataError, match="row 1, column 'time' holds '>2'"):
        from_frame(pd.DataFrame({"time": [0, ">2"], "X": [1, "<1"]}))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(seed=st.integers(0, 1000), is_long=st.booleans())
def test_sides_stay_with_their_samples(seed, is_long):
    sides = np.append(np.random.default_rng(seed).integers(-1, 2, 8), [0] * 4)
    rows = pd.DataFrame({"run": np.repeat(list("ABC"), 4), "time": [0, 1, 2, 3] * 3})
    offline = rows.assign(X=[f"{['', '>', '<'][side]}{row}" for row, side in enumerate(sides)], S=1)
    offline = offline.melt(["run", "time"]) if is_long else offline
    frames = [rows.assign(time=rows["time"] + 0.5, T=30), offline.sample(frac=1, random_state=seed)]
    wanted = Wanted(inputs=("T",), outputs=("X", "S"))
    runs = from_frame(frames, wanted, run="run", time="time", replicates=True).runs
    for run, expected in zip(runs, sides.reshape(3, 4), strict=True):
        assert list(run.censored) == ["X"] * bool(expected.any())
        found = run.censored.get("X", np.zeros(8))
        assert_array_equal([found[::2], found[1::2]], [expected, np.zeros(4)])


def test_a_results_folder_keeps_the_bounds_and_the_limit(tmp_path):
    tables = {"parameters": {"k": 0.5}, "states": {"X": "-k * X"}, "outputs": {"X": {"limit": 0.2}}}
    dataset = hf.Study(series(2, 1, 0.5, 0.25, "BLQ"), **tables).train(out=tmp_path).dataset
    loaded = hf.load_result(tmp_path)
    assert_array_equal(loaded.dataset.runs[0].censored["X"], np.int8([0, 0, 0, 0, -1]), strict=True)
    assert len(loaded.model.predict(series(1, "<LOD"))) == 2
    dataset.runs[0].censored.clear()
    assert data_digest(dataset) != data_digest(loaded.dataset)
