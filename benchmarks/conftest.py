"""Shared by all benchmarks. `--shared FOLDER` names a folder with workloads/, peers/ and real/."""

import importlib
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from more_plants import plants

FIGURES = []


def pytest_addoption(parser):
    parser.addoption("--shared", type=Path, help="the folder that holds workloads/, peers/ and real/")
    parser.addoption("--first-seed", type=int, default=101, help="the first seed of the workloads")


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "ignore::hybridfit.HybridFitWarning")


def pytest_terminal_summary(terminalreporter):
    if FIGURES:
        terminalreporter.section("figures")
        terminalreporter.write("\n".join(FIGURES) + "\n")


@pytest.fixture
def figure(request):
    """Adds a line to the summary at the end."""
    return lambda line: FIGURES.append(f"{request.node.name}: {line}")


@pytest.fixture(scope="session")
def shared(request):
    return (request.config.getoption("--shared") or pytest.skip("needs --shared")).resolve()


@pytest.fixture(scope="session")
def workload(shared, request, tmp_path_factory):
    """The study file of a simulated workload."""

    @cache
    def make(name, index=0, runs=None):
        folder = tmp_path_factory.mktemp(name)
        options = ["--seed", str(request.config.getoption("--first-seed") + index)]
        options += ["--runs", str(runs)] if runs else []
        subprocess.run([sys.executable, shared / "workloads/make.py", name, folder, *options], check=True)
        return folder / "study.toml"

    return make


@pytest.fixture
def laboratory(shared, monkeypatch):
    monkeypatch.syspath_prepend(shared / "workloads")
    lab, given = importlib.import_module("lab"), importlib.import_module("plants")
    known = given.PLANTS | plants(given.Plant, given.Knob)
    return lambda name, seed, **options: lab.Laboratory(known[name], seed, **options)


@pytest.fixture
def one_core():
    """Child processes inherit it."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    yield
    os.sched_setaffinity(0, allowed)
