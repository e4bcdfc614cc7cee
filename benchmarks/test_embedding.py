"""One right-hand side of one member of a 3-6-3 model, called from C++. It needs tests/build first."""

import subprocess
from pathlib import Path

import hybridfit as hf
from hybridfit._examples import write_example

PROGRAM = Path(__file__).parents[1] / "build/cpp/tests/cpp/right_hand_side"
SMALL_MODEL = {
    "network.inputs": ["Glc", "P", "T"],
    "network.outputs": ["mu", "qS", "qP"],
    "network.hidden_units": 6,
    "parameters": {},
    "states.Glc": "qS * X + D * (feed - Glc)",
}


def test_right_hand_side(benchmark, tmp_path, figure):
    """The program makes about a million calls, so the table's milliseconds are nanoseconds a call."""
    study = hf.Study.load(write_example("microbial", tmp_path), SMALL_MODEL)
    study.train(boots=1, starts=1).model.save(tmp_path / "model.json")
    printed = benchmark.pedantic(subprocess.check_output, ([PROGRAM, tmp_path / "model.json"],), rounds=3)
    benchmark.extra_info["median_nanoseconds"] = nanoseconds = float(printed)
    figure(f"{nanoseconds:.0f} ns")
    assert nanoseconds < 200
