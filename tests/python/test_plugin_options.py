"""Options reach a plugin wherever its name stands, and stay with the study, its workers and its model."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from clusters import dask_client
from scipy.interpolate import make_smoothing_spline

import hybridfit as hf
from hybridfit.plugins import Activation, Clustering, Interpolator, Scaler, default_registry, straight

EXAMPLE = Path(__file__).parents[2] / "plugins/example"
SMOOTH, LEAKY = {"name": "Smooth", "lam": 0.3}, {"name": "Leaky", "alpha": 0.3}
TABLES = {
    "inputs": {"T": {"interpolation": SMOOTH}},
    "network": {"inputs": ["X", "T"], "outputs": ["mu"], "hidden_units": 3, "activation": LEAKY},
    "terms": {"seen": "T"},
    "states": {"X": "mu * X"},
    "training": {"boots": 2, "starts": 2, "iterations": 20, "threads": 1},
}
pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


@pytest.fixture
def example(registered, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    from hybridfit_example import hybridfit_plugins

    for plugin in hybridfit_plugins():
        registered(plugin)
    yield
    del sys.modules["hybridfit_example"]


@pytest.fixture
def runs(growth_runs):
    """With a noisy log of the temperature."""
    return growth_runs.assign(T=growth_runs["T"] + np.random.default_rng(1).normal(0, 0.3, len(growth_runs)))


def study_of(runs, **changes):
    return hf.Study(runs, **TABLES | changes)


@pytest.mark.usefixtures("example")
def test_the_examples_train_resume_and_load_again(runs, tmp_path):
    whole = study_of(runs).train()
    study_of(runs).train(out=tmp_path, starts=1)
    resumed = study_of(runs).train(out=tmp_path, resume=True)
    pd.testing.assert_frame_equal(resumed.models, whole.models, check_exact=True)
    assert resumed.study["network"]["activation"] == LEAKY

    run = runs[runs["run"] == "R3"]
    table = hf.load(tmp_path / "model.json").predict(run)
    pd.testing.assert_frame_equal(table, whole.model.predict(run), check_exact=True)
    np.testing.assert_allclose(table["X"], run["X"], atol=0.5)
    np.testing.assert_allclose(
        table["seen"], make_smoothing_spline(run["time"], run["T"], lam=0.3)(run["time"])
    )
    saved = json.loads((tmp_path / "model.json").read_text())
    assert saved["structure"]["activation"] == "where(x > 0.0, x, 0.3 * x)"

    for changes in (
        {"inputs": {"T": SMOOTH | {"lam": 0.4}}},
        {"network": TABLES["network"] | {"activation": "Leaky"}},
    ):
        with pytest.raises(hf.HybridFitError, match=r"Cannot resume.*(Smooth|Leaky).* changed"):
            study_of(runs, **changes).train(out=tmp_path, resume=True)


@pytest.mark.usefixtures("example")
def test_the_examples_run_on_dask(runs):
    with dask_client(1) as client:
        remote = study_of(runs).train(executor=client)
    pd.testing.assert_frame_equal(remote.models, study_of(runs).train().models, check_exact=True)


@pytest.mark.usefixtures("example")
def test_a_search_keeps_the_options_of_the_studys_activation(runs):
    result = study_of(runs).search(starts=1, iterations=3)
    assert "Leaky(alpha=0.3)" in set(result.search["activation"])


def test_every_place_takes_options(registered, runs):
    seen = set()

    def noting(function):
        return lambda *arguments, place: seen.add(place) or function(*arguments)

    registered(Interpolator("Mine", noting(straight)))
    registered(Activation("Mine", noting(np.tanh)))
    registered(Scaler("Mine", noting(lambda values: lambda x: x / 30)))
    registered(Clustering("Mine", noting(lambda points, settings, seed: (points[:1], [9.0]))))
    places = ["input", "output", "hidden", "last", "first scaler", "second scaler", "domain"]
    mine = {place: {"name": "mine", "place": place} for place in places}
    network = {"activation": mine["hidden"], "output_activation": mine["last"]}
    study = study_of(
        runs,
        inputs={"T": mine["input"]},
        outputs={"X": {"interpolation": mine["output"]}},
        network=TABLES["network"] | network | {"scaler": [mine["first scaler"], mine["second scaler"]]},
        clustering={"algorithm": mine["domain"]},
    )
    study.train(starts=1, iterations=2)
    assert seen == set(places)
    assert study.to_dict()["clustering"] == {"algorithm": mine["domain"]}


def test_two_inputs_keep_their_own_options(registered):
    registered(Interpolator("Mine", lambda times, values, gain=1: straight(times, gain * values)))
    frame = pd.DataFrame({"time": [0.0, 2.0], "a": 1.0, "b": 1.0, "c": 1.0, "y": [0.0, np.nan]})
    inputs = {"a": {"name": "Mine", "gain": 10}, "b": {"name": "Mine", "gain": 100}, "c": "Mine"}
    table = hf.Study(frame, inputs=inputs, states={"y": "a + b + c"}).simulate()
    assert table["y"].iloc[-1] == pytest.approx(222)


@pytest.mark.parametrize(
    "value", [1, 1.0, 0.1 + 0.2, -1e-300, True, 'it\'s "(a=1)", µ\n', [1, [2.5, "x"]], {"name": {"b": []}}]
)
def test_a_value_arrives_as_it_was_written(registered, value):
    seen = []
    registered(Scaler("Mine (2)", lambda values, **options: seen.append(options) or np.tanh))
    network = {"inputs": "X", "outputs": "mu", "scaler": {"name": "Mine (2)", "value": value}}
    study = hf.Study(network=network)
    default_registry().scaler(study._tables.network.scaler[0]).expression([1.0])
    assert repr(seen) == repr([{"value": value}])
    assert study.to_dict()["network"]["scaler"] == [network["scaler"]]


def test_one_option_can_be_set_from_outside(growth_file):
    changes = {"network.activation": "Leaky", "network.activation.alpha": np.float32(0.5)}
    changes |= {"inputs.T": "Smooth", "inputs.T.interpolation.lam": 2}
    tables = hf.Study.load(growth_file, changes).to_dict()
    assert tables["network"]["activation"] == {"name": "Leaky", "alpha": 0.5}
    assert tables["inputs"]["T"] == {"interpolation": {"name": "Smooth", "lam": 2}}


@pytest.mark.usefixtures("example")
@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "Smooth", "lamm": 1}, "'Smooth' has no option 'lamm'. Did you mean 'lam'"),
        ({"name": "Smooth", "times": 1}, "no option 'times'.*Its options are lam"),
        ({"name": "Linear", "lam": 1}, "'Linear' has no option 'lam'. It takes none"),
        ({"name": "Smoth", "lam": 1}, "no interpolator named 'Smoth'. Did you mean 'Smooth'"),
        ({"name": "Smooth", "lam": -1}, r"'Smooth\(lam=-1\)' from a script failed"),
        ({"name": "Smooth", "lam": np.inf}, "inputs.T.interpolation.*'lam' must be a finite number"),
        ({"name": "Smooth", "lam": np.sin}, "'lam' must be a finite number"),
        ({"name": "Smooth", "a b": 1}, "'a b' cannot be the name of an option"),
        ({"name": "Smooth", "hold": True}, "inputs.T.*stand apart"),
        ({"interpolation": {"lam": 1}}, "inputs.T.interpolation' should name its plugin"),
    ],
)
def test_a_wrong_option_is_named(runs, entry, message):
    with pytest.raises(hf.HybridFitError, match=message):
        study_of(runs, inputs={"T": entry}).check()


def test_numpys_own_keywords_are_no_options():
    with pytest.raises(hf.PluginError, match="'Tanh' has no option 'where'"):
        default_registry().activation("Tanh(where=False)")
