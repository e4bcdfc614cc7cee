"""Stepping and evaluating the demo's model from Python. The comparison with C++ needs tests/build first."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import hybridfit as hf
from hybridfit._examples import write_example

PROGRAM = Path(__file__).parents[1] / "build/cpp/tests/cpp/step"
STEPS = 240


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return hf.Study.load(write_example("microbial", tmp_path_factory.mktemp("demo"))).train(starts=1).model


def test_a_step_costs_at_most_twice_that_in_cpp(benchmark, model, tmp_path, figure):
    """The C++ library is built for the baseline: set HYBRIDFIT_VARIANT=baseline to compare like with like."""
    contents = json.loads(model.to_json())
    states = dict(zip(model.states, contents["typical_states"], strict=True))
    inputs = dict(zip(model.inputs, contents["typical_inputs"], strict=True))

    def run(reactor):
        for step in range(1, STEPS + 1):
            reactor.set_inputs(inputs)
            reactor.advance_to(0.1 * step)
            reactor.states["Glc"]

    benchmark.pedantic(run, setup=lambda: ((model.simulator(0, states, inputs),), {}), rounds=51)
    in_python = benchmark.stats["median"] * 1e6 / STEPS
    model.save(tmp_path / "model.json")
    in_cpp = float(subprocess.check_output([PROGRAM, tmp_path / "model.json"]))
    figure(f"{in_python:.1f} µs in Python, {in_cpp:.1f} µs in C++, {model.members} members")
    assert in_python < 2 * in_cpp


@pytest.mark.parametrize(("points", "seconds"), [(1, 5e-4), (100_000, 0.2)])
def test_evaluate(benchmark, model, figure, points, seconds):
    benchmark(model.evaluate, Glc=np.linspace(1, 20, points), P=0.5, T=33)
    figure(f"{benchmark.stats['median'] * 1e3:.3f} ms")
    assert benchmark.stats["median"] < seconds
