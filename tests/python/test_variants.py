"""One build for each instruction set, and the choice among them."""

import os
import pickle
import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).parent / "model_v1"
VARIANTS = ["baseline", "avx2", "avx512"]

pytestmark = pytest.mark.skipif(
    not all(find_spec(f"hybridfit._core_{variant}") for variant in VARIANTS),
    reason="needs all three variants",
)

WORK = """
import pickle, sys
import hybridfit as hf
stored, study = sys.argv[1:]
predicted = hf.load(f"{stored}/model.json").predict(f"{stored}/runs.csv")
errors = hf.Study.load(study).train(iterations=3).models
loaded = [name for name in sys.modules if name.startswith("hybridfit._core_")]
pickle.dump((hf._core.variant, loaded, predicted, errors), sys.stdout.buffer)
"""

CORE_ALONE = """
from hybridfit import _core
print(_core.variant, _core.evaluate("tanh(x)", [0.5])[0][0])
"""


def python(*words, variant="", emulator=()):
    variables = {**os.environ, "HYBRIDFIT_VARIANT": variant}
    if emulator:  # it names a kernel for the real CPU, which NumPy would then run on the emulated one
        variables.pop("OPENBLAS_CORETYPE", None)
    return subprocess.run([*emulator, sys.executable, "-c", *words], env=variables, capture_output=True)


def test_all_variants_that_run_here_agree(growth_file):
    from hybridfit._cpu import best

    outcomes = []
    for variant in VARIANTS[: VARIANTS.index(best) + 1]:
        done = python(WORK, STORED, growth_file, variant=variant)
        assert done.returncode == 0, done.stderr.decode()
        name, loaded, *tables = pickle.loads(done.stdout)
        assert (name, loaded) == (variant, [f"hybridfit._core_{variant}"])
        outcomes.append(tables)
    for predicted, errors in outcomes[1:]:
        pd.testing.assert_frame_equal(predicted, outcomes[0][0], rtol=1e-10, atol=1e-12)
        # Each update is steered in single precision, which magnifies the rounding.
        pd.testing.assert_frame_equal(errors, outcomes[0][1], rtol=1e-3)


@pytest.mark.skipif(
    not shutil.which("qemu-x86_64") or platform.machine() != "x86_64", reason="needs qemu-user"
)
@pytest.mark.parametrize(("cpu", "expected"), [("Nehalem", "baseline"), ("Haswell", "avx2")])
def test_an_older_cpu_gets_what_it_can_run(cpu, expected):
    done = python(CORE_ALONE, variant="avx512", emulator=["qemu-x86_64", "-cpu", cpu])
    assert done.returncode == 0, done.stderr.decode()
    variant, value = done.stdout.decode().split()
    assert variant == expected
    assert float(value) == pytest.approx(0.46211715726000974, rel=1e-14)


def test_a_variant_may_be_named_in_any_letter_case():
    assert python(CORE_ALONE, variant="BaseLine").stdout.startswith(b"baseline ")


def test_an_unknown_variant_is_refused_in_one_message():
    done = python("from hybridfit_cli import main; main()", "--version", variant="sse9")
    assert done.returncode == 2
    assert b"Traceback" not in done.stderr
    assert b"HYBRIDFIT_VARIANT is 'sse9', but must be one of" in done.stderr
