"""The exported C on 100,000 cells, against hand-written C that GCC vectorises with glibc's functions."""

import json
import subprocess
from pathlib import Path

import pytest

import hybridfit as hf
from hybridfit._examples import write_example

FASTEST = ["-O3", "-march=native", "-ffast-math", "-fopenmp-simd"]


def numbers_header(model, units):
    stored = json.loads(model.to_json())
    member = stored["members"][0]
    arrays = {key: member[key] for key in ("weights", "rate_offsets", "rate_scales", "parameters")}
    arrays["fades"] = [scale["fade"] for scale in stored["structure"]["scales"]]
    lines = [f"static const double {key.upper()}[] = {{{str(each)[1:-1]}}};" for key, each in arrays.items()]
    lines += [f"#define SCALE{i}(x) ({text.replace('x', '(x)')})" for i, text in enumerate(member["scalers"])]
    return "\n".join([*lines, f"#define UNITS {units}\n"])


@pytest.mark.parametrize("units", [4, 16])
def test_batch(tmp_path, figure, units):
    study = hf.Study.load(write_example("microbial", tmp_path), {"network.hidden_units": units})
    model = study.train(boots=2, starts=1).model
    model.export_c(tmp_path / "plant.c")
    (tmp_path / "numbers.h").write_text(numbers_header(model, units))

    def run(*words):
        return subprocess.check_output(words, cwd=tmp_path)

    for flags in (["-O3", "-march=native"], FASTEST):
        run("gcc", *flags, "-c", "plant.c")
        timings = []
        for way in ("-DTANH_BY_EXP", "-UTANH_BY_EXP"):
            run("gcc", *FASTEST, way, "-I.", Path(__file__).with_name("batch.c"), "plant.o", "-lm")
            timings.append([float(word) for word in run("./a.out").split()])
        exported, by_hand = map(min, zip(*timings, strict=True))
        figure(
            f"{' '.join(flags)}: {exported:.1f} ns a cell, {exported / by_hand:.2f} times {by_hand:.1f} ns"
        )
        assert exported < 1.5 * by_hand
