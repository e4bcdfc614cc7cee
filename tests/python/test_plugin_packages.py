"""Discovery through real entry points: broken packages, clashes, scripts, the example and the tutorial."""

import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from hybridfit import _core
from hybridfit._errors import HybridFitWarning, PluginError
from hybridfit.plugins import (
    Activation,
    ClusteringSettings,
    Interpolator,
    Registry,
    Scaler,
    check,
    default_registry,
    register,
    straight,
    unregister,
)

ROOT = Path(__file__).parents[2]
HOOK = "from hybridfit.plugins import *\n@hookimpl\ndef hybridfit_plugins():\n    return [{}]\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts on the path what pip would: a package's metadata and, if given, its module."""
    monkeypatch.syspath_prepend(tmp_path)
    modules = []

    def install(package, source=None, module=None):
        stem = package.replace("-", "_")
        modules.append(module or stem)
        metadata = tmp_path / f"{stem}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[hybridfit]\nextra = {modules[-1]}\n")
        if source is not None:
            (tmp_path / f"{modules[-1]}.py").write_text(source)

    yield install
    for module in modules:
        sys.modules.pop(module, None)


def install_project(install, pyproject):
    project = tomllib.loads(pyproject)["project"]
    (module,) = project["entry-points"]["hybridfit"].values()
    install(project["name"], module=module)


def test_the_standard_plugins_are_found():
    kinds = [row.kind for row in Registry().listing() if row.package == "hybridfit"]
    assert kinds == ["activation"] * 5 + ["clustering"] + ["interpolator"] * 9 + ["scaler"] * 8


def test_names_ignore_case_and_slips_get_a_suggestion():
    assert Registry().activation("RELU").name == "ReLU"
    with pytest.raises(PluginError, match=r"no interpolator named 'Linaer'\. Did you mean 'Linear'"):
        Registry().interpolator("Linaer")


def test_default_plugins_do_not_import_scipy():
    script = (
        "import sys; from hybridfit.plugins import *; r = default_registry()\n"
        "r.interpolator('Linear').pieces([0, 1], [0, 1]); r.activation('Sigm').expression()\n"
        "r.scaler('ZScore').expression([0, 1])\n"
        "r.clustering('KMeans').cluster([[0], [1]], ClusteringSettings(), 0)\n"
        "assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_library_that_is_absent", "ModuleNotFoundError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("def (", "SyntaxError"),
        ("", "marked @hookimpl"),
        (HOOK.format("1 / 0"), "ZeroDivisionError"),
        (HOOK.format("abs"), "is not a plugin"),
        (HOOK.format("Activation(abs, 'Swapped')"), "name must be text"),
        (HOOK.replace("_plugins", "_plugin").format(""), "unknown hook"),
    ],
)
def test_a_broken_package_harms_no_other(install, source, cause):
    install("a-broken", source)
    install("b-sound", HOOK.format("Activation('Abs', abs)"))
    registry = Registry()
    (problem,) = registry.problems
    assert re.search(f"'extra' from a-broken failed to load: .*{cause}", str(problem))
    assert registry.activation("abs").package == "b-sound"
    assert registry.activation("Tanh").expression() == "tanh(x)"
    with pytest.raises(PluginError, match=r"no activation named 'Lost'.*a-broken"):
        registry.activation("Lost")


def test_printing_on_import_stays_out_of_standard_output(install, capsys):
    install("chatty", "print('hello')\n" + HOOK.format(""))
    assert Registry().problems == []
    assert tuple(capsys.readouterr()) == ("", "hello\n")


def test_a_standard_name_cannot_be_taken_over(install):
    install("a-rival", HOOK.format("Activation('TANH', abs)"))
    registry = Registry()
    assert "'TANH' from a-rival" in str(registry.problems[0])
    with pytest.warns(HybridFitWarning, match="a-rival.*The standard one is used"):
        assert registry.activation("TANH").expression() == "tanh(x)"


def test_a_name_in_two_packages_is_refused(install):
    install("first", HOOK.format("Activation('Abs', abs), Activation('Own', abs)"))
    install("second", HOOK.format("Activation('Other', abs, aliases=('abs',))"))
    registry = Registry()
    with pytest.raises(PluginError, match=r"from first and .* from second clash"):
        registry.activation("Abs")
    assert registry.activation("Own").package == "first"


def test_registering_again_replaces_only_the_same_kind():
    register(Activation("Mine", np.sin), Scaler("Mine", lambda values: np.exp))
    register(Activation("mine", np.cos))
    assert default_registry().activation("Mine").expression() == "cos(x)"
    assert default_registry().scaler("Mine").expression([1.0]) == "exp(x)"
    unregister("MINE")
    assert default_registry().listing() == Registry().listing()


def test_scripts_cannot_replace_or_remove_installed_plugins():
    with pytest.raises(PluginError, match="'Tanh' from hybridfit"):
        register(Activation("tanh", np.sin))
    with pytest.raises(PluginError, match="No plugin named 'Tanh' was registered"):
        unregister("Tanh")


@pytest.mark.parametrize("bad", [{"least_values": -1}, {"most_values": 2.5}, {"aliases": "Other"}])
def test_bad_declarations_are_refused_at_once(bad):
    with pytest.raises(PluginError, match="'Mine'"):
        Interpolator("Mine", straight, **bad)


@pytest.fixture
def example(install, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "plugins/example")
    install_project(install, (ROOT / "plugins/example/pyproject.toml").read_text())
    return Registry()


def test_the_example_has_a_sound_plugin_of_each_kind(example):
    rows = [row for row in example.listing() if row.package == "hybridfit-example-plugins"]
    assert [row.name for row in rows] == ["Leaky", "Swish", "GaussianMixture", "Akima", "Smooth", "Log"]
    for name, kind, _ in rows:
        check(getattr(example, kind)(name).plugin, through_data=name != "Smooth")


def test_the_log_scaler_spaces_decades_evenly_and_survives_zero(example):
    expression = example.scaler("Log").expression([1.0, 10.0, 100.0])
    values, slopes = _core.evaluate(expression, np.array([1.0, 10.0, 100.0, 0.0, -1.0]))
    np.testing.assert_allclose(values[:3], np.sqrt(1.5) * np.array([-1, 0, 1]), atol=1e-14)
    np.testing.assert_allclose(slopes[3:], slopes[0])


def test_the_mixture_recovers_the_widths_of_two_gaussians(example):
    noise = np.random.default_rng(0).normal(size=(2, 500, 2))
    points = np.concatenate([0.2 * noise[0] - 1, 0.5 * noise[1] + 1])
    centres, widths = example.clustering("GaussianMixture").cluster(points, ClusteringSettings(clusters=2), 0)
    np.testing.assert_allclose(centres[widths.argsort()], [[-1, -1], [1, 1]], atol=0.06)
    np.testing.assert_allclose(np.sort(widths), [0.2, 0.5], rtol=0.06)


def test_the_tutorial(install, tmp_path):
    page = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
    files = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, flags=re.DOTALL))
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    runpy.run_path(tmp_path / "test_my_plugins.py")["test_plugins"]()
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert files["script.py"].endswith(f"# {printed}")

    install_project(install, files["pyproject.toml"])
    names = [row.name for row in Registry().listing() if row.package == "my-plugins"]
    assert names == ["Mish", "Exponential", "Quartiles"]
