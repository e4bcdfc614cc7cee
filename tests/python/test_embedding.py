"""The C++ library as a host meets it. tests/build makes the programs that these tests run."""

import io
import json
import platform
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybridfit as hf

STORED = Path(__file__).parent / "model_v1"
BUILD = Path(__file__).parents[2] / "build"

pytestmark = pytest.mark.filterwarnings("ignore:.*leaves the domain")


def built(name):
    if not (BUILD / name).exists():
        pytest.skip(f"needs build/{name}, which tests/build makes")
    return BUILD / name


def table_from(*command):
    return pd.read_csv(io.BytesIO(subprocess.check_output(command)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    file = tmp_path_factory.mktemp("cpp") / "model.json"
    subprocess.run([built("examples/train"), file], check=True)
    return file


@pytest.mark.parametrize("emulator", [[], ["qemu-x86_64", "-cpu", "qemu64"]], ids=["host", "cpu without avx"])
def test_cpp_agrees_with_python(emulator):
    if emulator and not (platform.machine() == "x86_64" and shutil.which(emulator[0])):
        pytest.skip("needs x86-64 and qemu-user")
    replayed = table_from(*emulator, built("cpp/tests/cpp/replay"))
    replayed = replayed.pivot(index=["run", "time"], columns="name", values="value")
    predicted = hf.load(STORED / "model.json").predict(STORED / "runs.csv").set_index(["run", "time"])
    assert replayed.shape == (26, 8)
    expected = predicted.loc[replayed.index, replayed.columns].astype(float)
    np.testing.assert_allclose(replayed, expected, rtol=1e-10, atol=1e-12)


def test_the_library_shares_no_symbol_with_a_hosts_eigen_or_json():
    (library,) = built("installed").glob("**/libhybridfit.a")
    symbols = subprocess.check_output(["nm", library], text=True)
    assert "hybridfit_eigen" in symbols
    assert "5Eigen" not in symbols
    assert "8nlohmann" not in symbols


def test_a_host_needs_no_openmp():
    (library,) = built("installed").glob("**/libhybridfit.a")
    assert "omp_" not in subprocess.check_output(["nm", "--undefined-only", library], text=True).lower()
    assert not any("OpenMP" in file.read_text() for file in built("installed").glob("**/*.cmake"))


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
def test_a_hosts_flags_do_not_reach_the_core(tmp_path):
    """tests/platforms builds and runs this host. Here the compiler only says how it would build the core."""
    flags = "-DCMAKE_CXX_FLAGS=-ffinite-math-only -fassociative-math -fno-signed-zeros -fno-trapping-math"
    options = [flags, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_BUILD_TYPE=Debug"]
    options.append(f"-DHYBRIDFIT_FALLBACK_PATH={sysconfig.get_path('purelib')}")
    subprocess.check_output(["cmake", "-S", BUILD.parent / "tests/cpp/host", "-B", tmp_path, *options])

    def macros(source):
        entries = json.loads((tmp_path / "compile_commands.json").read_text())
        words = shlex.split(next(each["command"] for each in entries if source in each["file"]))
        probe = [*words[: words.index("-o")], "-dM", "-E", "-x", "c++", "-"]
        return subprocess.check_output(probe, input="", text=True)

    host, core = macros("host.cpp"), macros("unity_solver")
    for unsafe in ("__FAST_MATH__", "__FINITE_MATH_ONLY__ 1"):
        assert unsafe in host
        assert unsafe not in core
    assert "__ASSOCIATIVE_MATH__" not in core
    assert "__OPTIMIZE__" not in host
    assert "__OPTIMIZE__" in core
    assert "NDEBUG" in core


def test_python_reads_a_model_that_cpp_trained(trained):
    assert hf.load(trained).parameters["Y"].value == pytest.approx(0.45, rel=0.02)


def test_the_feed_controller_holds_its_set_point(trained):
    table = table_from(built("examples/reactor"), trained)
    np.testing.assert_allclose(table["Glc"].tail(6), 5, atol=0.5)
    # Cells come from glucose at the fitted yield, and the feed holds 300 g/L.
    sugar = (table["Glc"] + table["X"] / hf.load(trained).parameters["Y"].value) * table["V"]
    np.testing.assert_allclose(sugar, sugar[0] + 300 * (table["V"] - 1), rtol=1e-3)


def test_odeint_agrees_with_predict(trained):
    members = table_from(built("examples/odeint"), trained, "10")
    model, contents = hf.load(trained), json.loads(trained.read_text())
    start = dict(
        zip(model.states + model.inputs, contents["typical_states"] + contents["typical_inputs"], strict=True)
    )
    predicted = model.predict(pd.DataFrame([{"time": 0.0, **start}, {"time": 10.0, **start}]))
    states = list(model.states)
    np.testing.assert_allclose(members[states].mean(), predicted[states].iloc[-1], rtol=1e-4)
