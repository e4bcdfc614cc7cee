"""What a user gets from pip, in a clean environment outside the checkout. It needs tests/build first."""

import os
import platform
import subprocess
import tarfile
import venv
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from scikit_build_core.build import build_sdist

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder


@pytest.fixture
def run(environment, tmp_path):
    """Runs a program of the clean environment in a scratch folder, and gives its output."""
    # No build tool of the test environment may help.
    path = [part for part in os.get_exec_path() if not Path(part).is_relative_to(ROOT)]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["PATH"] = os.pathsep.join(path)
    variables["PYTHON"] = "/usr/bin/python3"  # for ./install: Debian's own, which pip may not change

    def run(program, *words):
        command = [environment / "bin" / program, *words]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def install(run):
    def install(*words):
        run("pip", "uninstall", "--yes", "hybridfit")
        run("pip", "install", "--no-compile", *words)

    return install


@pytest.fixture
def wheel():
    (file,) = (ROOT / "build" / "dist").glob("*.whl")
    return file


def test_the_demo_runs_from_the_wheel(install, run, wheel, tmp_path):
    install(wheel)
    run("hybridfit", "demo")
    run("hybridfit", "export", "demo/results/model.json", "--fmu", "demo.fmu", "--c", "demo.c")
    assert (tmp_path / "demo/results/report.html").stat().st_size > 0
    assert (tmp_path / "demo.fmu").stat().st_size > 0
    if platform.machine() == "x86_64":
        built = {file.name.split(".")[0] for file in zipfile.Path(wheel, "hybridfit/").iterdir()}
        assert built >= {"_core_baseline", "_core_avx2", "_core_avx512"}


@pytest.mark.parametrize(
    ("library", "words"),
    [("Eigen", "Mozilla Public License"), ("pybind11", "Wenzel Jakob"), ("nlohmann-json", "Niels Lohmann")],
)
def test_the_wheel_carries_the_notices_of_its_libraries(wheel, library, words):
    with zipfile.ZipFile(wheel) as archive:
        copies = [name for name in archive.namelist() if name.endswith(f"licenses/{library}.txt")]
        assert len(copies) == 2  # in the metadata, and in the package for FMUs
        assert all(words in archive.read(name).decode() for name in copies)


def test_a_model_outlives_the_example_plugins(install, run, wheel, tmp_path):
    install(wheel, ROOT / "plugins" / "example")
    listed = [line.split() for line in run("hybridfit", "plugins").splitlines()]
    assert {row[0] for row in listed if row[-1] == "hybridfit-example-plugins"} == {
        "Akima",
        "Smooth",
        "Log",
        "Swish",
        "Leaky",
        "GaussianMixture",
    }

    def train(out, *settings):
        changes = [f"--set={each}" for each in ("training.boots=2", "training.starts=1", *settings)]
        run("hybridfit", "train", "study.toml", "--out", out, *changes)
        assert pd.read_csv(tmp_path / out / "models.csv")["train_error"].min() < 0.3
        return (tmp_path / out / "model.json").read_text()

    run("hybridfit", "example", "microbial", ".")
    assert '"Akima"' in train("akima", "inputs.V=Akima")
    options = train(
        "options", "inputs.V=Smooth", "inputs.V.interpolation.lam=0.01", "network.activation=Leaky"
    )
    assert '"Smooth(lam=0.01)"' in options
    model = train(
        "others", "network.activation=Swish", "network.scaler=Log", "clustering.algorithm=GaussianMixture"
    )
    assert '"Swish"' in model
    assert '"Log"' in model
    before = run("hybridfit", "predict", "others/model.json", "new_runs.csv")
    assert "in_domain" in before

    run("pip", "uninstall", "--yes", "hybridfit-example-plugins")
    assert "Swish" not in run("hybridfit", "plugins")
    assert run("hybridfit", "predict", "others/model.json", "new_runs.csv") == before


def test_the_readmes_command_with_debians_python_one_variant_and_no_openmp(run, tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    # The other builds test the optimised code.
    options = ["HYBRIDFIT_VARIANT=Baseline", "HYBRIDFIT_OPENMP=OFF", "CMAKE_CXX_FLAGS_RELEASE=-Og -DNDEBUG"]
    run(tmp_path / "clone/install", *(f"--config-settings=cmake.define.{each}" for each in options))
    programs = tmp_path / "clone/.venv/bin"
    assert "(baseline), built without threads" in run(programs / "hybridfit", "--version")
    assert (
        run(programs / "python", "-c", "from hybridfit import _core; print(_core.usable_threads())") == "1\n"
    )
    run(programs / "hybridfit", "demo")
    assert (tmp_path / "demo/results/model.json").stat().st_size > 0


def test_the_sdist_holds_every_source(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with tarfile.open(tmp_path / build_sdist(str(tmp_path))) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    tracked = subprocess.check_output(
        ["git", "ls-files", "CMakeLists.txt", "cpp", "python", "plugins"], text=True
    )
    assert set(tracked.splitlines()) <= packed
    assert not [name for name in packed if name.endswith(".so") or name.startswith("build/")]
