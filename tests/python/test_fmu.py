"""Exported FMUs, validated and run by FMPy."""

import json
import re
import subprocess
import sys
from ctypes import byref, c_void_p
from pathlib import Path
from zipfile import ZipFile

import fmpy
import numpy as np
import pandas as pd
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import hybridfit as hf
from hybridfit.plugins import Interpolator, held

STORED = Path(__file__).parent / "model_v1"
RESULTS = ["X", "S", "P", "V", "OD", "mu", "qP"]

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


class Host:
    """Drives an FMU by the names of its variables."""

    def __init__(self, file, **first):
        description = fmpy.read_model_description(file)
        self.references = {each.name: each.valueReference for each in description.modelVariables}
        self.folder = fmpy.extract(file, file.parent / "unpacked é 100%")
        self.fmu = fmpy.instantiate_fmu(str(self.folder), description, debug_logging=True)
        self.start(**first)

    def start(self, time=0.0, stop=None, **values):
        self.time = time
        self.fmu.setupExperiment(startTime=time, stopTime=stop)
        self.fmu.enterInitializationMode()
        self.set(**values)
        self.fmu.exitInitializationMode()

    def set(self, **values):
        self.fmu.setReal([self.references[name] for name in values], list(values.values()))

    def get(self, name):
        getter = self.fmu.getBoolean if name == "in_domain" else self.fmu.getReal
        return getter([self.references[name]])[0]

    def step_to(self, time):
        self.fmu.doStep(self.time, time - self.time)
        self.time = time


def export(model, folder, name="model"):
    model.export_fmu(folder / f"{name}.fmu")
    return folder / f"{name}.fmu"


def edited(folder, old, new):
    """The stored model with one name replaced."""
    text = re.sub(old, lambda _: json.dumps(new)[1:-1], (STORED / "model.json").read_text())
    (folder / "edited.json").write_text(text)
    return hf.load(folder / "edited.json")


@pytest.fixture(scope="module")
def model():
    return hf.load(STORED / "model.json")


@pytest.fixture
def file(model, tmp_path):
    return export(model, tmp_path)


def test_the_command_writes_a_valid_fmu_with_the_studys_names(command):
    command("export", STORED / "model.json", "--fmu", "2 <reactors> & co.fmu")
    assert validate_fmu("2 <reactors> & co.fmu") == []
    description = fmpy.read_model_description("2 <reactors> & co.fmu")
    assert description.modelName == "2 <reactors> & co"
    names = {}
    for variable in description.modelVariables:
        names.setdefault(variable.causality, []).append(variable.name)
    assert "der(X of member 0)" in names.pop("local")
    bands = [f"{name}_{side}" for side in ("lo", "hi") for name in ("X", "S", "P", "OD")]
    assert names == {
        "input": ["T", "fed", "der(fed)", "sample", "bolus", "total(sample)", "total(bolus)"],
        "output": [*RESULTS, "in_domain", *bands],
        "parameter": ["X_start", "S_start", "P_start", "V_start", "long_pulses", "Y", "feed"],
    }


def test_the_command_does_not_overwrite_its_model(command, model):
    model.save("model.json")
    assert "overwrite" in command("export", "model.json", "--fmu", "model.json", status=2).output


@pytest.mark.parametrize("name", ["usual", "hot"])
def test_fmpy_agrees_with_predict(model, file, name):
    run = pd.read_csv(STORED / "runs.csv").query("run == @name").copy()
    signals = run[["time", "T", "fed", "sample", "bolus"]].fillna(0.0)
    signals["der(fed)"] = (run["fed"].diff() / run["time"].diff()).shift(-1).fillna(0.0)
    # Only a change of amount fires, so the sample at time 8 is made to differ from that at 7.
    signals.loc[signals["time"] == 8, "sample"] = run.loc[run["time"] == 8, "sample"] = 0.02
    starts = {f"{state}_start": run[state].iloc[0] for state in model.states}
    result = fmpy.simulate_fmu(
        file, stop_time=12, output_interval=1, start_values=starts, input=signals.to_records(index=False)
    )
    predicted = model.predict(run)
    for column in ["X", "S", "P", "V", "OD"]:
        np.testing.assert_allclose(result[column], predicted[column], rtol=1e-10, atol=1e-12)


def test_every_output_agrees_with_predict(model, file):
    run = pd.read_csv(STORED / "runs.csv").query("run == 'hot'").reset_index()
    flows = run["fed"].diff().shift(-1).fillna(0.0)
    host = Host(file, **{f"{state}_start": run[state][0] for state in model.states})
    predicted, amounts = model.predict(run), run[list(model.events)].fillna(0.0)
    assert set(predicted["in_domain"]) == {True, False}
    for row, time in enumerate(run["time"]):
        host.step_to(time)
        host.set(sample=0, bolus=0)
        host.set(T=run["T"][row], fed=run["fed"][row], **{"der(fed)": flows[row]}, **amounts.loc[row])
        for name in [*RESULTS, "in_domain"]:
            assert host.get(name) == pytest.approx(float(predicted[name][row]), rel=1e-10, abs=1e-12)


@pytest.mark.parametrize("interval", [1, 0.25])
def test_running_totals_give_every_one_of_equal_doses(command, interval):
    command("example", "mammalian", ".")
    model = hf.Study.load("study.toml").train(boots=2, starts=1, iterations=5).model.for_group("A")
    model.export_fmu("cells.fmu")
    run = pd.read_csv("runs.csv").query("run == run.iloc[0]")
    signals = run[["day", "T"]].join(
        run[["sample", "bolus"]].fillna(0).cumsum().rename(columns="total({})".format)
    )
    predicted = model.predict(run)
    result = fmpy.simulate_fmu(
        "cells.fmu",
        stop_time=12,
        output_interval=interval,
        start_values={f"{state}_start": predicted[state].iloc[0] for state in model.states},
        input=signals.to_records(index=False),
    )[:: round(1 / interval)]
    assert result["V"][-1] == pytest.approx(2 - 12 * 0.01 + run["bolus"].iloc[:-1].sum())
    for state in model.states:
        np.testing.assert_allclose(
            result[state], predicted[state], rtol=1e-9 if interval == 1 else 1e-2, atol=1e-3 * (interval < 1)
        )


@pytest.mark.parametrize("interval", [1, 0.125])
def test_a_long_pulse_fires_once_whatever_the_step(file, interval):
    signals = pd.DataFrame({"time": [0.0, 1, 2, 3], "bolus": [0, 0.1, 0, 0], "der(fed)": 0.0})
    result = fmpy.simulate_fmu(
        file,
        stop_time=3,
        output_interval=interval,
        start_values={"long_pulses": True},
        input=signals.to_records(index=False),
    )
    np.testing.assert_allclose(result["V"], np.where(result["time"] > 1, 1.1, 1))


def test_an_input_follows_its_derivative(tmp_path):
    frame = pd.DataFrame({"time": [0.0, 1, 2], "u": [1.0, 3, 5], "y": [0.0, 2, 6]})
    study = hf.Study(frame, inputs={"u": "Linear"}, parameters={"k": {"start": 1.0}}, states={"y": "k * u"})
    host = Host(export(study.train().model, tmp_path), time=5.0, u=1, y_start=0)
    host.fmu.setRealInputDerivatives([host.references["u"]], [1], [2.0])
    host.step_to(6)
    host.step_to(8)
    assert host.get("y") == pytest.approx(3 + 3**2, rel=1e-6)
    assert host.get("in_domain")


def test_boluses_are_added_in_turn_to_a_held_volume_from_before_its_jump(tmp_path):
    after = (2 * 1 + 10 * 0.25) / 1.5
    doses = {"base": [0, 0.25, 0], "dose": [0, 0.25, 0]}
    study = hf.Study(
        pd.DataFrame({"time": [0.0, 1, 2], "V": [1, 1.5, 1.5], "y": [2, 2, after], **doses}),
        inputs={"V": "Const"},
        parameters={"k": {"start": 0.0}},
        states={"y": "k"},
        events={"base": {"volume": "V"}, "dose": {"volume": "V", "feed": {"y": 10}}},
    )
    host = Host(export(study.train().model, tmp_path), V=1, y_start=2)
    host.step_to(1)
    host.set(V=1.5, base=0.25, dose=0.25)
    host.step_to(2)
    assert host.get("y") == pytest.approx(after, rel=1e-6)


def trained_on_steps(registered, fit, **options):
    """y' = k u."""
    registered(Interpolator("Mine", fit, **options))
    frame = pd.DataFrame({"time": [0.0, 1, 2, 3], "u": [1.0, 3, 2, 2], "y": [0.0, 1, 4, 6]})
    study = hf.Study(frame, inputs={"u": "Mine"}, parameters={"k": {"start": 1.0}}, states={"y": "k * u"})
    return study.train(starts=1).model, frame


@pytest.mark.parametrize(
    "fit",
    [
        lambda times, values: lambda t: np.interp(t - 0.5, times, values),
        lambda times, values: lambda t: np.interp(t - 1e-3, times, values),
        lambda times, values: lambda t: np.interp(t, times, values.clip(max=100)),
        lambda times, values: held(times, np.roll(values, 1)),
        lambda times, values: held(times, values.cumsum()),
    ],
    ids=["delay", "short delay", "limit", "one row late", "total"],
)
def test_an_interpolator_that_changes_its_input_is_refused(registered, tmp_path, fit):
    with pytest.raises(hf.ModelError, match=r"'u'.*'Mine'.*would be lost"):
        export(trained_on_steps(registered, fit)[0], tmp_path)
    assert not (tmp_path / "model.fmu").exists()


def test_a_plugin_that_holds_its_values_is_held_by_the_host(registered, tmp_path):
    model, frame = trained_on_steps(
        registered,
        lambda times, values: lambda t: values[times.searchsorted(t, "right") - 1],
        has_slope=False,
    )
    signals = frame[["time", "u"]].to_records(index=False)
    result = fmpy.simulate_fmu(export(model, tmp_path), stop_time=3, output_interval=0.5, input=signals)
    np.testing.assert_allclose(result["y"][::2], frame["y"], atol=1e-4)


def test_a_smooth_curve_through_positive_values_is_exported(registered, tmp_path):
    model, _ = trained_on_steps(
        registered, lambda times, values: lambda t: np.exp(np.interp(t, times, np.log(values)))
    )
    assert validate_fmu(str(export(model, tmp_path))) == []


def test_a_saved_state_goes_on_as_it_did_the_first_time(file):
    host = Host(file)
    host.step_to(2)
    host.set(bolus=0.1)
    state = host.fmu.getFMUstate()
    host.step_to(6)
    first = [host.get(name) for name in RESULTS]
    host.set(T=20, bolus=0)
    host.step_to(7)
    host.fmu.setFMUstate(state)
    host.time = 2
    host.step_to(6)
    assert [host.get(name) for name in RESULTS] == first
    host.fmu.freeFMUstate(state)


def test_reset_starts_afresh(file):
    host = Host(file)
    host.step_to(4)
    first = host.get("X")
    host.set(T=20, bolus=0.5)
    host.fmu.reset()
    host.start()
    host.step_to(4)
    assert host.get("X") == first


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda host: host.set(X=1), "'X' is an output"),
        (lambda host: host.set(X_start=1), "X_start can only be set before"),
        (lambda host: host.set(feed=1), "feed can only be set before"),
        (lambda host: (host.fmu.reset(), host.start(Y=2)), "'Y' must lie between 0.1 and 1"),
        (lambda host: host.fmu.setRealInputDerivatives([3], [1], [2.0]), "'sample' takes no derivative"),
        (lambda host: host.set(T=np.nan), "'T' was given nan"),
        (lambda host: host.fmu.getReal([999]), "value reference 999"),
        (lambda host: host.fmu.doStep(5, 1), "the last one ended at 0"),
        (lambda host: host.fmu.doStep(0, -1), "length -1"),
        (lambda host: (host.set(sample=0.01), host.step_to(1), host.step_to(2)), "Drive 'total(sample)'"),
        (lambda host: (host.set(bolus=0.1, **{"total(bolus)": 0.1}), host.step_to(1)), "only one of them"),
        (lambda host: (host.step_to(1), host.set(fed=0.5)), "'der(fed)', which the equations use"),
        (lambda host: host.fmu.serializeFMUstate(host.fmu.getFMUstate()), "no serialised states"),
        (lambda host: (host.set(sample=1), host.step_to(1)), "volume 'V' has reached 0"),
    ],
)
def test_a_hosts_mistake_is_an_error_with_its_reason(file, capfd, mistake, message):
    with pytest.raises(FMICallException):
        mistake(Host(file))
    assert message in capfd.readouterr().out


def test_a_zero_derivative_is_taken_for_every_input(file):
    host = Host(file)
    inputs = [host.references[name] for name in ("T", "bolus", "total(bolus)")]
    for order in (1, 2):
        host.fmu.setRealInputDerivatives(inputs, [order] * 3, [0.0] * 3)
    host.step_to(1)
    assert host.get("V") == 1


def test_freeing_no_state_succeeds(file):
    fmu = Host(file).fmu
    assert fmu.dll.fmi2FreeFMUstate(fmu.component, byref(c_void_p())) == 0
    assert fmu.dll.fmi2FreeFMUstate(fmu.component, None) == 0


def test_a_step_past_the_stop_time_fails_and_changes_nothing(file, capfd):
    host = Host(file)
    host.fmu.reset()
    host.start(stop=0.3)
    for _ in range(2):
        host.step_to(host.time + 0.1)
    host.set(bolus=0.1)
    with pytest.raises(FMICallException):
        host.step_to(0.31)
    assert "past the stopTime" in capfd.readouterr().out
    assert host.get("V") == 1
    host.step_to(host.time + 0.1)  # which rounds to just past 0.3


def test_nothing_is_logged_with_logging_off(file, tmp_path, capfd):
    folder = str(fmpy.extract(file, tmp_path / "unpacked"))
    description = fmpy.read_model_description(file)
    fmu = fmpy.instantiate_fmu(folder, description)
    counts = []
    for switch in [None, (True, ["logStatusWarning"]), (True, []), (False, [])]:
        if switch:
            fmu.setDebugLogging(*switch)
        with pytest.raises(FMICallException):
            fmu.getReal([999])
        counts.append(capfd.readouterr().out.count("999"))
    assert counts == [0, 0, 1, 0]


def test_the_fmu_carries_the_licences_of_its_binary(file):
    with ZipFile(file) as archive:
        assert b"Mozilla Public License" in archive.read("documentation/licenses/Eigen.txt")
        assert b"Niels Lohmann" in archive.read("documentation/licenses/nlohmann-json.txt")


def test_a_damaged_model_inside_the_fmu_is_refused(file, tmp_path, capfd):
    folder = fmpy.extract(file, tmp_path / "unpacked")
    (Path(folder) / "resources" / "model.json").write_text("{")
    with pytest.raises(Exception, match="Failed to instantiate"):
        fmpy.instantiate_fmu(str(folder), fmpy.read_model_description(file), debug_logging=True)
    assert "damaged" in capfd.readouterr().out


def test_names_stay_text(tmp_path):
    name = '<b a="1">&amp; µ]]>'
    file = export(edited(tmp_path, "OD", name), tmp_path)
    assert validate_fmu(str(file)) == []
    assert Host(file, X_start=0.37).get(name) == pytest.approx(1)


def test_a_name_that_the_fmu_needs_is_refused(tmp_path):
    with pytest.raises(hf.ModelError, match=r"'X_start'.*Rename"):
        export(edited(tmp_path, "OD", "X_start"), tmp_path)
    assert not (tmp_path / "model.fmu").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads an ELF file")
def test_the_binary_needs_only_the_c_library_and_shows_only_its_interface(file):
    (binary,) = Path(Host(file).folder).glob("binaries/linux64/*.so")
    needed = re.findall(r"NEEDED.*\[(\w+)", subprocess.check_output(["readelf", "-d", binary], text=True))
    assert set(needed) <= {"libc", "libm", "ld", "libpthread"}
    shown = subprocess.check_output(
        ["nm", "-D", "--defined-only", "--format=just-symbols", binary], text=True
    )
    assert [name for name in shown.split() if not name.startswith("fmi2")] == []
