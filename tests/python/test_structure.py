"""The layers of the sources, as docs/architecture.md describes them."""

import ast
import dataclasses
import pickle
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import hybridfit as hf
from hybridfit import _core, _structs
from hybridfit._study._tables import StudyTables

ROOT = Path(__file__).parents[2]
PACKAGE, CORE = ROOT / "python/hybridfit", ROOT / "cpp/src"
# Each may import those before it. The other single modules are the base, which all may import.
LAYERS = [
    "plugins",
    "_data",
    "_study",
    "_export",
    "_model",
    "_results",
    "_recipes",
    "_training",
    "_report",
    "_workflow",
    "_examples",
]
MODULES = [file for file in PACKAGE.rglob("*.py") if file != PACKAGE / "__init__.py"]


def layer(name):
    return LAYERS.index(name) if name in LAYERS else -1


def imported(node):
    """The parts of the package that a statement imports."""
    if isinstance(node, ast.ImportFrom):
        dotted = [f"{node.module}.{each.name}" for each in node.names]
    else:
        dotted = [each.name for each in node.names] if isinstance(node, ast.Import) else []
    return [name.split(".")[1] for name in dotted if name.startswith("hybridfit.")]


def test_python_imports_go_one_way():
    upward = set()
    for file in MODULES:
        own, tree = layer(file.relative_to(PACKAGE).parts[0].removesuffix(".py")), ast.parse(file.read_text())
        for node in ast.walk(tree):
            for part in imported(node):
                # Methods such as `plot` and `optimize` load their part when they are called.
                on_demand = part in ("_report", "_recipes") and node not in tree.body
                if (layer(part) > own and not on_demand) or part in set(hf.__all__) - {"plugins"}:
                    upward.add((file.name, part))
    assert not upward


def test_no_two_modules_share_a_name():
    names = [file.name for file in MODULES if file.name != "__init__.py"]
    assert len(names) == len(set(names))


def test_no_module_reads_the_private_members_of_another():
    foreign = set()
    for file in MODULES:
        nodes = list(ast.walk(ast.parse(text := file.read_text())))
        for node in nodes:
            if isinstance(node, ast.Attribute) and re.fullmatch(
                r"_(?!_|asdict|replace|fields)\w+", node.attr
            ):
                own = getattr(node.value, "id", "") in ("self", "cls")
                if not own and not re.search(rf"(self\.|def ){node.attr}\b", text):
                    foreign.add((file.name, node.attr))
    assert not foreign


def test_nothing_below_training_includes_it():
    including = {
        file.relative_to(CORE).as_posix()
        for file in CORE.rglob("*.?pp")
        if re.search(r'#include "(training/|hybridfit/(training|hybridfit)\.hpp)', file.read_text())
    }
    assert {name for name in including if not name.startswith("training/")} == {"storage/fields.hpp"}


def test_the_dataclasses_have_the_fields_of_the_cores_structs():
    mirrors = {
        name: {field.name for field in dataclasses.fields(kind)}
        for name, kind in vars(_structs).items()
        if dataclasses.is_dataclass(kind) and kind.__module__ == _structs.__name__ and name != "Prediction"
    }
    assert mirrors == {name: set(fields) for name, fields in _core.struct_fields().items()}


def test_a_pickle_names_no_variant_of_the_core(growth_result):
    assert b"_core_" not in pickle.dumps(growth_result)


def loaded_by(*arguments):
    """The modules that a fresh Python has loaded after running this code."""
    code, *rest = arguments
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = subprocess.run([sys.executable, "-c", f"{report}\n{code}", *rest], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stderr.splitlines()[-1].split())


def test_importing_loads_only_the_errors():
    loaded = loaded_by("import hybridfit; assert set(hybridfit.__all__) <= set(dir(hybridfit))")
    assert {name for name in loaded if name.startswith("hybridfit.")} == {"hybridfit._errors"}
    assert not loaded & {"numpy", "pandas", "pydantic"}


def test_each_public_name_is_what_type_checkers_take_it_for():
    nodes = ast.walk(ast.parse((PACKAGE / "__init__.py").read_text()))
    declared = {
        each.name: node.module
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("hybridfit")
        for each in node.names
    }
    assert set(declared) == set(hf.__all__)
    for name, module in declared.items():
        assert getattr(hf, name) is getattr(import_module(module), name)
    assert not hasattr(hf, "Stduy")


@pytest.mark.parametrize(
    "code",
    [
        "import hybridfit; hybridfit.load(sys.argv[2]).predict(sys.argv[3]); hybridfit.plugins.register()",
        "from hybridfit_cli import main; main()",
    ],
)
def test_predicting_loads_no_code_that_it_does_not_need(code):
    files = [Path(__file__).parent / "model_v1" / name for name in ("model.json", "runs.csv")]
    loaded = loaded_by(code, "predict", *files)
    assert "hybridfit._model._prediction" in loaded
    parts = r"hybridfit\S*\.(_training|_report|_export|_recipes|_workflow|_result|_tables)\b"
    libraries = "jinja2|libsbml|tqdm|filelock|scipy|dask|distributed|python_calamine|openpyxl"
    assert not set(filter(re.compile(f"{parts}|{libraries}").match, loaded))


def test_the_help_of_a_study_names_its_tables():
    assert re.findall(r"^ +(\w+): ", hf.Study.__doc__, re.MULTILINE) == list(StudyTables.model_fields)
