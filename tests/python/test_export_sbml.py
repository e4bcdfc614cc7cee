"""Exported SBML, validated by libSBML and simulated by libRoadRunner."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from exporting import CASES, case, example

import hybridfit as hf

libsbml, roadrunner = pytest.importorskip("libsbml"), pytest.importorskip("roadrunner")
pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


class Runner:
    """Addresses the model's parameters by the study's names."""

    def __init__(self, file):
        document = libsbml.readSBMLFromFile(str(file))
        document.setConsistencyChecks(libsbml.LIBSBML_CAT_UNITS_CONSISTENCY, False)  # a study has no units
        document.setConsistencyChecks(libsbml.LIBSBML_CAT_MODELING_PRACTICE, False)
        assert document.checkConsistency() == 0, document.getErrorLog().toString()
        self.ids = {each.getName(): each.getId() for each in document.getModel().getListOfParameters()}
        self.tool = roadrunner.RoadRunner(str(file))
        self.tool.integrator.relative_tolerance, self.tool.integrator.absolute_tolerance = 1e-9, 1e-11

    def set(self, **values):
        for name, value in values.items():
            self.tool[self.ids[name]] = value

    def simulate(self, times, names):
        found = self.tool.simulate(times=list(times), selections=[self.ids[name] for name in names])
        return pd.DataFrame(np.array(found), columns=names)


def exported(model, folder, **options):
    model.export_sbml(folder / "plant.xml", **options)
    return Runner(folder / "plant.xml")


@pytest.mark.parametrize("name", [name for name in CASES if name != "mammalian"])
def test_a_file_with_its_run_reproduces_predict(tmp_path, name):
    model, run, _ = known = case(name)
    others = [*model.rates, *(term["name"] for term in model.process["terms"])]
    names = list(dict.fromkeys(model.states + model.outputs))
    found = exported(model, tmp_path, run=run).simulate(known.times, names + others)
    known.assert_agrees(found, names)
    known.assert_agrees(found, others, share=1e-3)


def test_a_run_chooses_its_own_clone(tmp_path):
    (model, run), known = example("mammalian"), case("mammalian")
    known.assert_agrees(
        exported(model, tmp_path, run=run.assign(clone="B")).simulate(known.times, model.states), model.states
    )
    with pytest.warns(hf.HybridFitWarning, match="typical clone"):
        model.export_sbml(tmp_path / "other.xml", run=run.assign(clone="new"))


def test_states_inputs_and_doses_can_be_set_by_hand(tmp_path):
    model, run, _ = known = case("mammalian starved")
    runner, rows = exported(model, tmp_path), [known.first_states]
    assert all(runner.ids[name] == name for name in model.states + model.inputs + model.rates)
    runner.set(**dict(zip(model.states, rows[0], strict=True)))
    for _, row in run[:-1].fillna(0).iterrows():
        runner.set(T=row["T"], sample=row["sample"], bolus=row["bolus"])
        runner.set(sample_time=row["day"], bolus_time=row["day"])
        rows.append(runner.simulate([row["day"], row["day"] + 1], model.states).to_numpy()[-1])
    known.assert_agrees(pd.DataFrame(rows, columns=model.states), model.states)


def with_edits(model, folder, edit):
    edit(stored := json.loads(model.to_json()))
    (folder / "edited.json").write_text(json.dumps(stored))
    return hf.load(folder / "edited.json")


def test_one_member_with_another_constant_and_parameter(command, tmp_path):
    model, run, _ = known = case("microbial")

    def edit(stored):
        stored.update(members=stored["members"][2:], central_member=0)
        stored["members"][0]["parameters"] = [0.3]
        stored["process"]["constants"][0]["value"] = 200.0

    predicted = with_edits(model, tmp_path, edit).predict(run)
    model.save("model.json")
    run.to_csv("run.csv", index=False)
    command("export", "model.json", "--sbml", "plant.xml", "--member", 2, "--run", "run.csv")
    runner = Runner("plant.xml")
    runner.set(Y=0.3, feed=200, **predicted.loc[0, list(model.states)])
    known._replace(predicted=predicted).assert_agrees(
        runner.simulate(known.times, model.states), model.states
    )


def test_keywords_keep_their_names_as_ids(tmp_path):
    ids = (runner := exported(case("awkward").model, tmp_path)).ids
    runner.set(**{"der(time)": 0.25})
    assert np.diff(runner.simulate([0, 2], ["ramp"])["ramp"]) == pytest.approx(0.5)
    assert all(ids[name] == name for name in ["time", "pi", "true", "inf", "lambda", "avogadro", "piecewise"])
    assert ids["OD 600/*µ*/"] == "OD_600_____"


def test_mistakes_are_named(tmp_path):
    model, run, _ = case("microbial")
    with pytest.raises(hf.ModelError, match="members 0 to 2, and no member 3"):
        model.export_sbml(tmp_path / "plant.xml", member=3)
    with pytest.raises(hf.DataError, match="2 runs"):
        model.export_sbml(tmp_path / "plant.xml", run=pd.concat([run, run.assign(run="other")]))
    assert not list(tmp_path.iterdir())


def test_without_libsbml_the_command_says_what_to_install(command, monkeypatch):
    case("microbial").model.save("model.json")
    monkeypatch.setitem(sys.modules, "libsbml", None)
    for module in ("_sbml", "_sbml_document"):
        monkeypatch.delitem(sys.modules, f"hybridfit._export.{module}", raising=False)
    assert "hybridfit[sbml]" in command("export", "model.json", "--sbml", "plant.xml", status=2).output
