"""Small tools for the benchmarks."""

import subprocess
import sys
import time
import tomllib

import hybridfit as hf
from hybridfit import _core


def timed(work):
    began = time.perf_counter()
    result = work()
    return result, time.perf_counter() - began


def one_iteration(path, overrides=None):
    """An iteration on all runs as the peers make it: fixed steps of dt, and no fading."""
    states = tomllib.loads(path.read_text())["states"]
    plain = {f"states.{name}": {"rate": rate, "nonnegative": False} for name, rate in states.items()}
    study = hf.Study.load(path, plain | (overrides or {}))
    iteration = _core.Inspection(study._problem(study._tables, None).trainer).iterate
    iteration()
    return iteration


def without_dt(path):
    text = "".join(line for line in path.read_text().splitlines(True) if not line.startswith("dt ="))
    (other := path.with_name("without_dt.toml")).write_text(text)
    return other


def peak_megabytes(code):
    """Of a fresh process that has imported hybridfit as hf."""
    report = "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
    script = f"import hybridfit as hf\n{code}\n{report}"
    return int(subprocess.check_output([sys.executable, "-W", "ignore", "-c", script])) / 1024
