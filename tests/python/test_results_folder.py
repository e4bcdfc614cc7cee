"""The results folder. results_v1 holds one that hybridfit 0.1.0 wrote, and what that version made of it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from simulated import predict, told

import hybridfit as hf
from hybridfit._study._identity import data_digest

STORED = Path(__file__).parent / "results_v1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "results", tmp_path / "results")


@pytest.fixture(params=["as written", "saved again"])
def old(request, folder, tmp_path):
    if request.param == "as written":
        assert json.loads((folder / "result.json").read_text())["format"] == 1
        return hf.load_result(folder)
    hf.load_result(folder).save(tmp_path / "again")
    return hf.load_result(tmp_path / "again")


def test_version_1_gives_its_tables_and_its_summary(old):
    pd.testing.assert_frame_equal(old.models, pd.read_csv(STORED / "results/models.csv"))
    pd.testing.assert_frame_equal(old.curves, pd.read_csv(STORED / "curves.csv"))
    stored, summary = json.loads((STORED / "results/summary.json").read_text()), old.summary
    assert stored.pop("settings").items() <= summary["settings"].items()
    for key in stored.keys() - {"version", "variant"}:
        assert summary[key] == (pytest.approx(stored[key]) if key.endswith("_error") else stored[key]), key
    assert summary["stopped"] == {"unknown": 6}
    assert summary["holds_out_runs"]
    record = json.loads((STORED / "results/result.json").read_text())
    assert old.study == record["study"]
    assert all(old.overview[key] == value for key, value in record["overview"].items() if key != "settings")


def test_version_1_gives_its_noise_and_empty_tables(old):
    samples = pd.read_csv(STORED / "runs.csv")
    trained = [run.name for run in old.dataset.runs if not run.test]
    misses = (samples["S"] - predict(old.model, samples)["S"])[samples["run"].isin(trained)]
    assert old.noise.loc["S", "constant"] == pytest.approx(misses.std(), rel=0.2)
    assert (old.noise["relative"] == 0).all()
    assert old.outliers.empty
    assert old.run_estimates.empty
    assert old.summary["skill"] == dict.fromkeys(old.model.outputs)


def test_version_1_predicts_and_selects_as_it_did(old):
    # A selection's bands are calibrated anew, by the present method.
    for model, name, drop in (
        (old.model, "predictions", "^$"),
        (old.select([2, 3]), "selected", "_lo$|_hi$"),
    ):
        expected = pd.read_csv(STORED / f"{name}.csv")
        expected = expected.drop(columns=expected.filter(regex=drop))
        table = predict(model, STORED / "runs.csv")[expected.columns]
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=1e-5, atol=1e-5)


def test_version_1_gives_a_report(old, tmp_path):
    old.report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = BeautifulSoup(text[: text.index("</main>")], "html.parser")
    cells = page.select_one(".errors tbody tr").select("td")
    assert float(cells[4].text) == pytest.approx(old.test["S"]["rmse"], rel=0.006)
    assert [int(box["value"]) for box in page.select("#kept input[checked]")] == sorted(old.member_ids)


def test_version_1_is_not_resumed_and_stays_as_it_is(folder, monkeypatch):
    monkeypatch.setattr("hybridfit._study._identity.__version__", "0.2.0")
    study = hf.Study(**hf.load_result(folder).study)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(hf.StudyError, match="the version of hybridfit changed"):
        study.train(data=STORED / "runs.csv", out=folder, resume=True)
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_selection_over_the_model_of_version_1_is_noticed(folder):
    hf.load_result(folder).select(2).save(folder / "model.json")
    result, warnings = told(hf.load_result, folder)
    assert "replaced by a selection" in warnings
    assert result.model.members == 3


def test_members_are_stored_as_objects(growth_result, tmp_path):
    growth_result.save(tmp_path)
    header, first, *_ = (tmp_path / "starts.jsonl").read_text().splitlines()
    _, start = json.loads(first.partition(" ")[2])
    assert json.loads(header)["format"] == 2
    assert len(start["kept"][0]["member"]["weights"]) == (2 + 1) * 3 + (3 + 1)


def test_groups_are_kept_and_tables_may_be_absent(growth_result, tmp_path):
    runs = [replace(run, groups={"clone": run.name[-1]}) for run in growth_result.dataset.runs]
    dataset, checkpoint = replace(growth_result.dataset, runs=runs), growth_result.checkpoint
    checkpoint = replace(checkpoint, fingerprint=checkpoint.fingerprint | {"the data": data_digest(dataset)})
    hf.Result(growth_result.model, dataset, checkpoint, growth_result.record).save(tmp_path)
    loaded = hf.load_result(tmp_path)
    assert [run.groups for run in loaded.dataset.runs] == [run.groups for run in runs]

    record = json.loads((tmp_path / "result.json").read_text())
    del record["outliers"], record["run_estimates"]
    (tmp_path / "result.json").write_text(json.dumps(record | {"from a later version": 1}))
    assert hf.load_result(tmp_path).summary == growth_result.summary
