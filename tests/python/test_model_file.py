"""The model file: old ones go on working, and bad ones are refused."""

import json
from pathlib import Path

import pandas as pd
import pytest
from simulated import predict

import hybridfit as hf

STORED = Path(__file__).parent / "model_v1"


def test_a_file_of_format_version_1_gives_its_stored_predictions():
    assert json.loads((STORED / "model.json").read_text())["version"] == 1
    with pytest.warns(hf.HybridFitWarning, match="leaves the domain"):
        table = hf.load(STORED / "model.json").predict(STORED / "runs.csv")
    expected = pd.read_csv(STORED / "predictions.csv")
    # The tolerance is the solver's, so that it may choose other steps one day.
    pd.testing.assert_frame_equal(table[expected.columns], expected, check_dtype=False, rtol=1e-5, atol=1e-5)


def test_saving_a_loaded_model_loses_nothing(tmp_path):
    model = hf.load(STORED / "model.json")
    model.save(tmp_path / "copy.json")
    copy = hf.load(tmp_path / "copy.json")
    assert copy.to_json() == model.to_json()
    pd.testing.assert_frame_equal(predict(copy, STORED / "runs.csv"), predict(model, STORED / "runs.csv"))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"version": 1', '"version": 99', "newer.*Upgrade"),
        ('"hybridfit-model"', '"other"', "not a hybridfit model"),
        ('"members": [', '"members": ', "not valid JSON"),
        ('"weights": [', '"weights": [1,', "weights"),
        ('"reading": {', '"reading": {"unheard_of": 1,', "damaged"),
        ("mu * X", "__import__('os')", "damaged"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, old, new, reason):
    file = tmp_path / "bad.json"
    file.write_text((STORED / "model.json").read_text().replace(old, new, 1))
    with pytest.raises(hf.ModelError, match=rf"bad\.json.*{reason}"):
        hf.load(file)
