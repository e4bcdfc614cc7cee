"""The same models however a campaign is run, and nothing lost when it is cut short."""

import errno
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from clusters import dask_client

import hybridfit as hf
from hybridfit._training import _worker

SPAWN = multiprocessing.get_context("spawn")
LONG = {"training.starts": 40, "training.steps": 4, "training.iterations": 50, "training.patience": 0}
ENDLESS = LONG | {"training.starts": 30_000}
pytestmark = pytest.mark.filterwarnings("ignore::hybridfit.HybridFitWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork or signals")


def finished_in(folder):
    journal = folder / "starts.jsonl"
    return journal.read_bytes().count(b"\n") if journal.exists() else 0


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@contextmanager
def meanwhile(condition, action):
    """Does the action from another thread as soon as the condition holds."""
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(lambda: (wait_until(condition), action()))
        yield
        outcome.result()


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def training_command(study, folder, overrides):
    settings = [f"--set={key}={value}" for key, value in overrides.items()]
    return ["train", str(study), "--out", str(folder), *settings]


@pytest.fixture(autouse=True)
def heeding_ctrl_c():
    """A shell starts a background job with Ctrl-C ignored, and an endless campaign would then never end."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def study(growth_file):
    return hf.Study.load(growth_file, LONG)


@pytest.fixture(scope="module")
def expected(shared_growth_file, tmp_path_factory):
    """models.csv of the long campaign on one thread."""
    folder = tmp_path_factory.mktemp("serial")
    hf.Study.load(shared_growth_file, LONG).train(threads=1, out=folder)
    return (folder / "models.csv").read_bytes()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def client():
    with dask_client(2) as client:
        yield client


def test_two_threads(study, out, expected):
    study.train(threads=2, out=out)
    assert (out / "models.csv").read_bytes() == expected


def test_dask_from_the_command_line(command, growth_file, client, out, expected):
    command(*training_command(growth_file, out, LONG), "--scheduler", client.scheduler.address)
    assert (out / "models.csv").read_bytes() == expected


def test_a_search_on_dask_is_the_same(growth_file, client):
    study = hf.Study.load(growth_file, {"training.starts": 1, "training.iterations": 10})
    assert study.search(executor=client).search.equals(study.search().search)


@posix
def test_dask_with_a_worker_killed_midway(study, client, out, expected):
    victim = min(client.run(os.getpid).values())
    at_the_kill = []

    def kill():
        os.kill(victim, signal.SIGKILL)
        at_the_kill.append(finished_in(out))

    with meanwhile(lambda: finished_in(out) >= 3, kill):
        study.train(executor=client, out=out)
    assert at_the_kill[0] < finished_in(out)
    assert (out / "models.csv").read_bytes() == expected


@posix
def test_ctrl_c_leaves_dask_idle(growth_file, client, out):
    client.wait_for_workers(2)
    with meanwhile(lambda: finished_in(out) >= 3, press_ctrl_c), pytest.raises(hf.Interrupted):
        hf.Study.load(growth_file, ENDLESS).train(executor=client, out=out)
    wait_until(lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()))
    assert not any(client.processing().values())


def test_a_process_pool_gets_the_data_about_once_for_each_worker(study, out, expected):
    shipments = []

    class Counting(ProcessPoolExecutor):
        def submit(self, function, batch, shipment):
            shipments.append(shipment is not None)
            return super().submit(function, batch, shipment)

    with Counting(2, mp_context=SPAWN) as pool:
        study.train(executor=pool, out=out)
    assert 1 <= sum(shipments) <= 4 < len(shipments)
    assert (out / "models.csv").read_bytes() == expected


@posix
def test_a_broken_process_pool_loses_nothing(study, out, expected):
    with ProcessPoolExecutor(1, mp_context=SPAWN) as pool:
        victim = pool.submit(os.getpid).result()
        with (
            meanwhile(lambda: finished_in(out) >= 1, lambda: os.kill(victim, signal.SIGKILL)),
            pytest.warns(hf.HybridFitWarning, match="executor broke down"),
        ):
            study.train(executor=pool, out=out)
    assert (out / "models.csv").read_bytes() == expected


def test_a_failing_task_is_tried_again_but_not_forever(growth_file, growth_result, monkeypatch):
    faults, train = [MemoryError("no room")] * 2, _worker.train

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        return train(*arguments)

    monkeypatch.setattr(_worker, "train", flaky)
    with ThreadPoolExecutor(1) as pool:
        assert hf.Study.load(growth_file).train(executor=pool).models.equals(growth_result.models)
        faults += [MemoryError("no room")] * 3
        with pytest.raises(hf.TrainingError, match="no room"):
            hf.Study.load(growth_file).train(executor=pool)


@posix
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_resuming_after_a_signal(command, growth_file, out, expected, stop):
    words = [sys.executable, "-m", "hybridfit_cli", *training_command(growth_file, out, ENDLESS)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: finished_in(out) >= 5)
            process.send_signal(getattr(signal, stop))
            message = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    if stop == "SIGINT":
        assert process.returncode == 130
        assert "--resume" in message and "Traceback" not in message
    before = (out / "starts.jsonl").read_bytes()
    command(*training_command(growth_file, out, LONG), "--resume")
    assert (out / "models.csv").read_bytes() == expected
    assert (out / "starts.jsonl").read_bytes().startswith(before)


@posix
def test_ctrl_c_keeps_the_starts_without_a_folder(growth_file):
    study = hf.Study.load(growth_file, ENDLESS)

    def enough():
        """The other thread may finish three starts before the first one ends."""
        return len(study._unfinished or ()) >= 3 and (1, 1) in study._unfinished.starts[""]

    with meanwhile(enough, press_ctrl_c), pytest.raises(KeyboardInterrupt) as caught:
        study.train(threads=2)
    checkpoint = pickle.loads(pickle.dumps(caught.value)).checkpoint
    assert len(checkpoint) >= 3
    resumed = study.train(resume=True, starts=2)
    assert resumed.starts[0] is caught.value.checkpoint.starts[""][1, 1]
    assert resumed.models.equals(study.train(starts=2).models)
    assert resumed.models.equals(study.train(resume=checkpoint, starts=2).models)


def test_resuming_after_a_full_disk(growth_file, growth_result, out, monkeypatch):
    opened = Path.open

    def nearly_full(path, mode="r", *rest, **options):
        if mode != "ab" or finished_in(out) < 2:
            return opened(path, mode, *rest, **options)
        with opened(path, mode) as stream:
            stream.write(b'\n0123abcd ["",{"boot":3,"sta')
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", nearly_full)
        with pytest.raises(hf.WriteError, match=r"starts\.jsonl.*resume"):
            hf.Study.load(growth_file).train(out=out)
    with pytest.raises(hf.ModelError, match="Resume"):
        hf.load_result(out)
    hf.Study.load(growth_file).train(out=out, resume=True)
    assert hf.load_result(out).models.equals(growth_result.models)


def test_a_failed_write_leaves_the_old_file(growth_result, out, monkeypatch):
    growth_result.model.save(out / "model.json")

    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(hf.WriteError):
        growth_result.select(1).save(out / "model.json")
    assert [path.name for path in out.iterdir()] == ["model.json"]
    assert hf.load(out).members == 3


def test_more_starts_leave_the_earlier_ones_unchanged(growth_file, out):
    study = hf.Study.load(growth_file)
    few = study.train(out=out).models
    more = study.train(out=out, resume=True, starts=4, threads=1).models
    assert finished_in(out) == 3 * 4
    assert more.equals(study.train(starts=4).models)
    assert more[: len(few)].equals(few)


@pytest.mark.parametrize("job", ["train", "search"])
def test_resuming_with_fewer_starts_keeps_the_better_result(growth_file, out, job):
    run = getattr(hf.Study.load(growth_file, {"training.iterations": 5}), job)
    many = run(out=out, starts=3)
    before = (out / "model.json").read_bytes()
    with pytest.warns(hf.HybridFitWarning, match="already has 3 starts"):
        run(out=out, starts=1, resume=True)
    assert (out / "model.json").read_bytes() == before
    assert hf.load_result(out).models.equals(many.models)
    assert not (out / "earlier-1").exists()


FORKING_TRAINING = """
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
import hybridfit as hf
pool = ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork"))
hf.Study.load(sys.argv[1]).train(out=sys.argv[2], executor=pool, starts=30_000)
"""


@posix
def test_a_folder_takes_one_training_at_a_time_and_a_kill_frees_it(growth_file, growth_result, out):
    study = hf.Study.load(growth_file)
    words = [sys.executable, "-c", FORKING_TRAINING, growth_file, out]
    with subprocess.Popen(words, start_new_session=True) as first:
        try:
            wait_until(lambda: finished_in(out) >= 1)
            for write in (
                lambda: study.train(out=out),
                lambda: study.train(out=out, resume=True),
                lambda: growth_result.save(out),
            ):
                with pytest.raises(hf.WriteError, match="Another training"):
                    write()
            assert not (out / "earlier-1").exists()
            first.kill()  # its worker lives on
            first.wait()
            assert study.train(out=out, resume=True).models.equals(growth_result.models)
        finally:
            os.killpg(first.pid, signal.SIGKILL)


def test_resume_refuses_another_study_or_other_data(growth_file, growth_runs, out):
    study = hf.Study.load(growth_file)
    study.train(data=growth_runs, out=out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(hf.StudyError, match="the study changed"):
        study.train(data=growth_runs, out=out, resume=True, seed=1)
    with pytest.raises(hf.StudyError, match="the data changed"):
        study.train(data=growth_runs.assign(X=growth_runs["X"] + 1e-9), out=out, resume=True)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_a_new_training_moves_the_earlier_result_aside(growth_file, growth_result, out):
    growth_result.save(out)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(hf.StudyError):
        hf.Study.load(growth_file).train(out=out, ratio=7)
    assert not (out / "earlier-1").exists()
    with pytest.warns(hf.HybridFitWarning, match="earlier-1"):
        hf.Study.load(growth_file).train(out=out, seed=1)
    assert hf.load_result(out / "earlier-1").summary == growth_result.summary
    assert (out / "notes.txt").read_text() == "mine"


def test_a_damaged_or_newer_folder_is_refused(growth_result, out):
    growth_result.save(out)
    for name in ["starts.jsonl", "runs.npz", "result.json", "model.json"]:
        whole = (out / name).read_bytes()
        (out / name).write_bytes(whole[: len(whole) // 2])
        with pytest.raises(hf.ModelError, match=name):
            hf.load_result(out)
        (out / name).write_bytes(whole)
    (out / "result.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(hf.ModelError, match="newer"):
        hf.load_result(out)


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_training_in_a_fork_after_threads(growth_file):
    study = hf.Study.load(growth_file)
    first = study.train(threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        again = pool.apply_async(study.train, kwds={"threads": 2}).get(timeout=60)
    assert again.models.equals(first.models)


def test_everything_pickles_into_a_spawned_process(growth_file, growth_runs, growth_result):
    with ProcessPoolExecutor(1, mp_context=SPAWN) as pool:
        trained = pool.submit(hf.Study.load(growth_file).train).result()
        table = pool.submit(growth_result.model.predict, growth_runs).result()
        selected = pool.submit(growth_result.select, [1, 2]).result()
    assert trained.summary == growth_result.summary
    assert table.equals(growth_result.model.predict(growth_runs))
    assert selected.to_json() == growth_result.select([1, 2]).to_json()


def test_two_python_threads_do_not_disturb_each_other(study):
    def train(seed):
        return study.train(seed=seed, starts=6, threads=2).models

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(train, [1, 2]))
    assert together[0].equals(train(1))
    assert together[1].equals(train(2))
    assert not together[0].equals(together[1])
