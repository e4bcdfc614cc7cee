"""Model Exchange and Co-Simulation under FMPy, from the FMU's own sources and from its binary."""

import json
import shutil
import subprocess
from pathlib import Path

import fmpy
import numpy as np
import pandas as pd
import pytest
from exporting import CASES, case, example
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import hybridfit as hf

pytestmark = [
    pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler"),
    pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning"),
]
WAYS = [(build, kind) for build in ("sources", "binary") for kind in ("ModelExchange", "CoSimulation")]
every_way = pytest.mark.parametrize("way", WAYS, ids=" ".join)
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    made = {}

    def of(model, build):
        if (model, build) not in made:
            file = tmp_path_factory.mktemp("fmu") / "plant.fmu"
            model.export_fmu(file)
            made[model, build] = folder = Path(fmpy.extract(file, file.parent / build))
            if build == "sources":
                assert validate_fmu(str(file)) == []
                (source,), (binary,) = folder.glob("sources/*"), folder.glob("binaries/*/*")
                shutil.rmtree(folder / "resources")
                subprocess.run(["cc", *STRICT, source, "-o", binary, "-lm"], check=True)
        return str(made[model, build])

    return of


@pytest.fixture
def simulate(unpacked, way):
    def run(model, times, signals=None, **starts):
        """At each time, the row before its events."""
        build, kind = way

        def ramp(time, recorder):
            slope = np.diff(np.interp([time, time + 1], times, signals["V"]))
            recorder.fmu.setRealInputDerivatives([model.inputs.index("V")], [1], slope)
            return True

        table = fmpy.simulate_fmu(
            unpacked(model, build),
            fmi_type=kind,
            start_time=times[0],
            stop_time=times[-1],
            output_interval=times[1] - times[0],
            relative_tolerance=1e-8,
            start_values=starts,
            input=None if signals is None else signals.to_records(index=False),
            step_finished=ramp if kind == "CoSimulation" and "V" in getattr(signals, "columns", ()) else None,
            debug_logging=True,
        )
        return pd.DataFrame(table[np.searchsorted(table["time"], np.array(times) - 1e-12)])

    return run


def signals_of(model, run):
    signals = run[[run.columns[1], *model.inputs]].astype(float)
    for event in model.events:
        signals[f"total({event})"] = run[event].fillna(0).cumsum()
    return signals


def first_values(known):
    return {
        f"{name}_start": value for name, value in zip(known.model.states, known.first_states, strict=True)
    }


def bands_of(model):
    return [f"{name}_{side}" for name in model.outputs for side in ("lo", "hi")]


@every_way
@pytest.mark.parametrize("name", CASES[:4])
def test_fmpy_reproduces_predict(simulate, way, name):
    model, run, predicted = known = case(name)
    # FMPy fires the events of the first row before it reads that row.
    found = simulate(model, known.times, signals_of(model, run), **first_values(known))[1:]
    known = known._replace(predicted=predicted[1:])
    # FMPy's solver sees a ramping input, the microbial volume, as stairs.
    known.assert_agrees(
        found, model.states, share=2e-4 if (name, way[1]) == ("microbial", "ModelExchange") else 2e-5
    )
    # The bands of a run that begins at a blend of its sample are a little different.
    known.assert_agrees(found, bands_of(model), share=0.03)
    if way[1] == "ModelExchange" and not name.endswith("starved"):
        steady = (run[list(model.inputs)].filter(["F", "T"]).diff() == 0).all(axis=1)[1:].to_numpy()
        known._replace(predicted=known.predicted[steady]).assert_agrees(
            found[steady], model.rates, share=1e-3
        )
        assert (found["in_domain"] == known.predicted["in_domain"].to_numpy())[steady].all()


@every_way
def test_initial_values_keywords_switches_and_a_logged_volume(simulate):
    model, run, _ = known = case("awkward")
    signals = signals_of(model, run).assign(**{"der(time)": 0.05})
    found = simulate(model, known.times, signals, double_start=known.first_states[0], NAN_start=run["NAN"][0])
    known.assert_agrees(found, model.states + model.outputs, share=1e-4)
    known.assert_agrees(found, bands_of(model), share=0.02)


@every_way
def test_a_flux_that_a_constant_switches_on_fades_in_both_balances(simulate):
    model = case("awkward").model
    found = simulate(model, [0.0, 3.0], off=1.0).iloc[-1]
    changed = model.with_values({"off": 1.0}).simulator(
        0, {"double": 2, "NAN": 3}, {"time": 1, "der(time)": 0, "volatile": 1}
    )
    changed.advance_to(3)
    assert found["piecewise"] == pytest.approx(0, abs=1e-6)
    assert 0.4 < found["sink"] == pytest.approx(changed.states["sink"], rel=1e-4)


def stepped(model, times, states, inputs):
    """The states and bands of Python's simulator."""
    simulator, rows = model.simulator(times[0], states, inputs), []
    for time in times:
        simulator.advance_to(time)
        bands = {
            f"{name}_{side}": band[i]
            for name, band in simulator.bands.items()
            for i, side in enumerate(["lo", "hi"])
        }
        rows.append(dict(simulator.states) | bands)
    return case("awkward")._replace(model=model, predicted=pd.DataFrame(rows))


@every_way
def test_constants_and_parameters_can_be_set(simulate):
    model, times, values = case("microbial").model, [0.0, 4.0, 8.0], {"Y": 0.3, "feed": 200.0}
    states, inputs = {"X": 1.0, "Glc": 15.0, "P": 0.0}, {"F": 0.01, "T": 33.0, "V": 1.0}
    found = simulate(
        model, times, **{f"{name}_start": each for name, each in states.items()}, **inputs, **values
    )
    known = stepped(model.with_values(values), times, states, inputs)
    known.assert_agrees(found, model.states)
    known.assert_agrees(found, bands_of(model), share=1e-3)
    assert abs(found["Glc"][2] - stepped(model, times, states, inputs).predicted["Glc"][2]) > 1


@every_way
def test_the_typical_clone_has_the_wide_bands_of_one_never_seen(simulate):
    model, times = example("mammalian")[0], [0.0, 1.0, 2.0]
    states = dict(zip(model.states, case("mammalian").first_states, strict=True))
    found = simulate(model, times, T=37, **{f"{name}_start": each for name, each in states.items()})
    stepped(model, times, states, {"T": 37}).assert_agrees(found, bands_of(model), share=0.03)


@pytest.fixture(scope="module", params=["learned", "plain"])
def decay(request):
    """Without a network, the bands also hold the uncertainty of the parameter."""
    rng, times = np.random.default_rng(2), np.arange(6.0)
    runs = pd.concat(
        pd.DataFrame({"run": run, "time": times, "y": 2 * np.exp(-0.3 * times) * rng.normal(1, 0.05, 6)})
        for run in "ABCD"
    )
    study = hf.Study(
        runs,
        constants={"y0": 2.0, "z_start": 1.0, "off": 0.0},
        parameters={"k": {"start": 0.5, "min": 0}},
        states={"y": "-k * y", "z": "1e4 * (y - z) - off"},
        initial={"z": "z_start * y"},
        outputs={"y": {"sigma": "0.02 * y0 * value"}},
    )
    return study.train(noise=request.param, threads=1).model


@every_way
def test_a_stiff_mechanistic_model_has_its_closed_form_and_the_bands_of_the_core(simulate, decay):
    times = [5.0, 7.0, 9.0]
    found, k = simulate(decay, times, y_start=3.0, z_start_value=0.5), decay.parameters["k"].value
    expected = 3 * np.exp(-k * np.array([0, 2, 4]))
    np.testing.assert_allclose(found["y"], expected, rtol=1e-5)
    np.testing.assert_allclose(found["z"], [1.5, *expected[1:] / (1 - k / 1e4)], rtol=1e-4)
    stepped(decay, times, {"y": 3.0, "z": 1.5}, {}).assert_agrees(found, bands_of(decay), share=1e-4)


@pytest.fixture(scope="module")
def one_member_runs_away(tmp_path_factory):
    stored = json.loads(case("microbial").model.to_json())
    stored["members"][0]["rate_offsets"][1] = 100
    stored["central_member"] = 1
    (file := tmp_path_factory.mktemp("model") / "model.json").write_text(json.dumps(stored))
    return hf.load(file)


@every_way
def test_a_member_that_runs_away_is_left_out(simulate, one_member_runs_away, capfd):
    model, run, _ = known = case("microbial")
    found = simulate(one_member_runs_away, known.times, signals_of(model, run), **first_values(known))
    predicted = one_member_runs_away.predict(run)
    known._replace(predicted=predicted[1:]).assert_agrees(found[1:], ["X"], share=0.02)
    assert "1 of the 3 members have diverged" in capfd.readouterr().out


@every_way
@pytest.mark.parametrize(
    ("signal", "message"),
    [
        ({"total(sample)": [0, 5, 5]}, "volume 'V' has reached 0"),
        ({"bolus": [0, 0.1, 0.1]}, "'total(bolus)'"),
    ],
)
def test_an_emptied_volume_or_an_unclear_pulse_is_an_error(simulate, capfd, signal, message):
    signals = pd.DataFrame({"time": [0, 1, 2]} | signal, dtype=float)
    with pytest.raises(FMICallException):
        simulate(case("mammalian").model, [0.0, 1.0, 2.0, 3.0], signals)
    assert message in capfd.readouterr().out


@every_way
def test_a_long_pulse_is_one_dose(simulate):
    signals = pd.DataFrame({"time": [0.0, 1, 3, 4], "bolus": [0, 0.1, 0, 0]})
    found = simulate(case("mammalian").model, [0.0, 1.0, 2.0, 3.0, 4.0], signals, long_pulses=True)
    np.testing.assert_allclose(found["V"], [2, 2, 2.1, 2.1, 2.1])


@every_way
def test_a_model_with_no_states(simulate, regression):
    np.testing.assert_allclose(simulate(regression, [0.0, 1.0], u=3)["y"], 6, rtol=1e-4)


@pytest.fixture(scope="module")
def regression():
    frame = pd.DataFrame({"time": [0.0, 1, 2], "u": [1.0, 2, 3], "y": [2.0, 4, 6]})
    return (
        hf.Study(frame, inputs={"u": "Linear"}, parameters={"k": 1.0}, outputs={"y": "k * u"}).train().model
    )


def test_a_saved_state_of_the_sources_goes_on_as_before(unpacked):
    folder = unpacked(case("mammalian").model, "sources")
    fmu, outputs = fmpy.instantiate_fmu(folder, description := fmpy.read_model_description(folder)), []
    references = [
        each.valueReference for each in description.modelVariables if each.name in ("Glc", "Glc_hi")
    ]
    fmu.exitInitializationMode()
    fmu.doStep(0, 1)
    state = fmu.getFMUstate()
    for _ in range(2):
        fmu.doStep(1, 2)
        outputs.append(fmu.getReal(references))
        fmu.setFMUstate(state)
    assert outputs[0] == outputs[1] != fmu.getReal(references)


def test_without_bands_only_the_members_are_integrated(command):
    case("microbial").model.save("model.json")
    command("export", "model.json", "--fmu", "plain.fmu", "--no-bands")
    description = fmpy.read_model_description("plain.fmu")
    assert description.numberOfContinuousStates == 3 * 3
    for kind in ("ModelExchange", "CoSimulation"):
        table = fmpy.simulate_fmu("plain.fmu", fmi_type=kind, stop_time=1, output_interval=1)
        assert table.dtype.names == ("time", "X", "Glc", "P", "mu", "qP", "in_domain")
