"""Small tools for the benchmarks."""

import subprocess
import sys
import time
import tomllib

import numpy as np

from hybridfit import Study, _core  # loaded now, so that no timing includes the import


def timed(work):
    began = time.perf_counter()
    result = work()
    return result, time.perf_counter() - began


def copies(frame, count):
    first = frame[frame["run"] == frame["run"].iloc[0]]
    many = first.iloc[np.tile(np.arange(len(first)), count)]
    return many.assign(run=np.repeat(np.arange(count), len(first)))


def one_iteration(path, overrides=None):
    """An iteration on all runs as the peers make it: fixed steps of dt, and no fading."""
    states = tomllib.loads(path.read_text())["states"]
    plain = {f"states.{name}": {"rate": rate, "nonnegative": False} for name, rate in states.items()}
    study = Study.load(path, plain | (overrides or {}))
    iteration = _core.Inspection(study._problem(study._tables, None).trainer).iterate
    iteration()
    return iteration


def without_dt(path):
    text = "".join(line for line in path.read_text().splitlines(True) if not line.startswith("dt ="))
    (other := path.with_name("without_dt.toml")).write_text(text)
    return other


def peak_megabytes(code):
    """Of a fresh process that has imported hybridfit as hf, with all its public names."""
    report = "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
    script = f"import hybridfit as hf\nfrom hybridfit import *\n{code}\n{report}"
    return int(subprocess.check_output([sys.executable, "-W", "ignore", "-c", script])) / 1024
