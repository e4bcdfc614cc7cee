"""A plugin, a worker or a file of a results folder that is no longer what its name stood for."""

import json
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import hybridfit as hf
from hybridfit._training import _worker
from hybridfit.plugins import Activation, Interpolator, Scaler

pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")


def activation(slope):
    return Activation("Mine", lambda x: np.tanh(slope * x))


def scaler(factor):
    return Scaler("Mine", lambda values: lambda x: factor * x / values.mean())


def interpolator(factor):
    return Interpolator("Mine", lambda times, values: lambda t: np.interp(t + 1 - factor, times, values))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize(
    ("make", "key"),
    [(activation, "network.activation"), (scaler, "network.scaler"), (interpolator, "inputs.T")],
)
def test_resuming_takes_a_plugins_last_bits_but_not_another_plugin(registered, growth_file, out, make, key):
    registered(make(1.0))
    study = hf.Study.load(growth_file, {key: "Mine", "training.iterations": 5})
    first = study.train(out=out, starts=1)
    registered(make(1.01))
    for earlier in ({"out": out, "resume": True}, {"resume": first.checkpoint}):
        with pytest.raises(hf.StudyError, match=f"the {make.__name__} 'Mine' changed"):
            study.train(**earlier)
    registered(make(1 + 1e-14))
    study.train(out=out, resume=True)
    assert len(hf.load_result(out).starts) == 6
    assert not (out / "earlier-1").exists()


def test_a_model_refuses_another_interpolator(registered, growth_file, growth_runs, out):
    registered(interpolator(1.0))
    expected = hf.Study.load(growth_file, {"inputs.T": "Mine"}).train(out=out).model.predict(growth_runs)
    hf.load_result(out).select(1).save(out / "selected.json")
    registered(interpolator(1.5))
    for use in (
        lambda: hf.load(out).predict(growth_runs),
        lambda: hf.load(out / "selected.json").predict(growth_runs),
        lambda: hf.load(out).export_fmu(out / "model.fmu"),
        lambda: hf.load_result(out).select(1),
        lambda: hf.load_result(out).report(out / "again.html"),
    ):
        with pytest.raises(hf.PluginError, match=r"'T'.*'Mine'.*other curves"):
            use()
    registered(interpolator(1 + 1e-14))
    np.testing.assert_allclose(hf.load(out).predict(growth_runs)["X"], expected["X"])

    # A file that does not remember the behaviour takes the plugin on trust.
    content = json.loads((out / "model.json").read_text())
    del content["reading"]["interpolators"]
    (out / "model.json").write_text(json.dumps(content))
    np.testing.assert_allclose(hf.load(out).predict(growth_runs)["X"], expected["X"])


def steeper_on_a_worker(x):
    return np.tanh(2 * x if multiprocessing.parent_process() else x)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_worker_with_another_plugin_is_refused(registered, growth_file, out):
    registered(Activation("Mine", steeper_on_a_worker))
    with (
        ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as pool,
        pytest.raises(hf.TrainingError, match="On a worker, the activation 'Mine'"),
    ):
        hf.Study.load(growth_file, {"network.activation": "Mine"}).train(executor=pool, out=out)
    assert len((out / "starts.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize("told", [(), ({"the version of hybridfit": "99.0"},)])
def test_a_worker_of_another_version_is_refused(growth_file, monkeypatch, told):
    train = _worker.train
    monkeypatch.setattr(_worker, "train", lambda *task: (answer := train(*task)) and answer[:2] + told)
    with ThreadPoolExecutor(1) as pool, pytest.raises(hf.TrainingError, match="version of hybridfit"):
        hf.Study.load(growth_file).train(executor=pool)


def test_files_of_two_trainings_are_not_mixed(growth_file, growth_runs, growth_result, tmp_path):
    growth_result.save(tmp_path / "own")
    hf.Study.load(growth_file).train(data=growth_runs.assign(X=2 * growth_runs["X"]), out=tmp_path / "other")
    for name in ["model.json", "runs.npz", "result.json", "starts.jsonl"]:
        mixed = shutil.copytree(tmp_path / "own", tmp_path / f"mixed {name}")
        shutil.copy(tmp_path / "other" / name, mixed)
        with pytest.raises(hf.ModelError, match=f"(?=.*{name}).*does not belong"):
            hf.load_result(mixed)


def test_a_selection_saved_over_the_model_is_noticed_and_kept(growth_file, growth_runs, growth_result, out):
    growth_result.save(out)
    growth_result.select(1).save(out / "model.json")
    with pytest.warns(hf.HybridFitWarning, match="replaced by a selection"):
        model = hf.load_result(out).model
    np.testing.assert_allclose(model.predict(growth_runs)["X"], growth_result.model.predict(growth_runs)["X"])
    hf.Study.load(growth_file).train(out=out, resume=True)
    assert (hf.load(out).members, hf.load(out / "earlier-1").members) == (3, 1)
