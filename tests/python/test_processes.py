"""Default settings learn processes of many kinds from a few noisy runs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from simulated import OUTLIERS, STUCK, joined, nrmse, run_of, solved, train

NOISE = 0.02


class Process(NamedTuple):
    times: np.ndarray
    ranges: dict  # of each state's start, and of the constants of a run
    slopes: Callable  # the truth, by the names in `ranges`
    inputs: list
    rates: list
    states: dict
    error: float = 0.05  # the most that new runs may miss by, as a share of their spread
    runs: int = 8


def monod(substrate, half):
    return max(substrate, 0) / (half + abs(substrate))


def reactor(A, T, Tc):
    rate = 7.2e10 * np.exp(-8750 / T) * A
    return [1 - A - rate, 350 - T + 209 * rate + 2.09 * (Tc - T)]


def perfusion(X, G, L, D, bleed):
    mu = 0.8 * monod(G, 1) * 30 / (30 + L)
    return [(mu - 0.03 - bleed) * X, D * (40 - G) - (0.9 * mu + 0.25 * monod(G, 0.5)) * X, mu * X - D * L]


def diauxie(X, G, E):
    first, second = 0.45 * monod(G, 0.1), 0.12 * monod(E, 0.1) * (1 - monod(G, 0.1))
    return X * np.array([first + second, -6 * first, 2.5 * first - 1.5 * second])


def aerobic(X, S, O2, kla):
    growth = 0.4 * monod(S, 0.5) * monod(O2, 2) * X
    return [growth, -2 * growth, kla * (100 - O2) - 8000 * growth]


def crystalliser(m0, m1, m2, C):
    excess = max(C / 0.2 - 1, 0)
    growth = 1e-6 * excess**1.3
    return [3e7 * excess**2, growth * m0, 2 * growth * m1, -60 * growth * m2]


def stirred_tank(warmest, error):
    states = {"A": "1 - A - exp(r) * A", "T": "350 - T + 209 * exp(r) * A + 2.09 * (Tc - T)"}
    ranges = {"A": (0.3, 0.9), "T": (310, 330), "Tc": (warmest - 20, warmest)}
    return Process(np.linspace(0, 6, 25), ranges, reactor, ["A", "T"], ["r"], states, error)


def batch(runs):
    return Process(
        np.linspace(0, 16, 12),
        {"X": (0.05, 0.2), "S": (10, 20)},
        lambda X, S: X * monod(S, 0.2) * np.array([0.5, -1]),
        ["S"],
        ["mu", "q"],
        {"X": "mu * X", "S": "-q * X"},
        0.1,
        runs,
    )


PROCESSES = {
    "stirred tank": stirred_tank(300, 0.05),
    "stirred tank that ignites": stirred_tank(315, 0.15),
    "one batch": batch(1),
    "three batches": batch(3),
    "perfusion": Process(
        np.arange(31.0),
        {"X": (0.4, 0.8), "G": (30, 40), "L": (0, 0), "D": (0.8, 2), "bleed": (0.05, 0.25)},
        perfusion,
        ["G", "L"],
        ["mu", "qG", "qL"],
        {"X": "(mu - bleed) * X", "G": "D * (40 - G) - qG * X", "L": "qL * X - D * L"},
    ),
    "diauxie": Process(
        np.linspace(0, 30, 16),
        {"X": (0.05, 0.2), "G": (10, 25), "E": (0, 0)},
        diauxie,
        ["G", "E"],
        ["mu", "qG", "qE"],
        {"X": "mu * X", "G": "-qG * X", "E": "qE * X"},
    ),
    "oxygen limit": Process(
        np.linspace(0, 14, 15),
        {"X": (0.1, 0.3), "S": (15, 25), "O2": (100, 100), "kla": (150, 400)},
        aerobic,
        ["S", "O2"],
        ["mu", "qS", "qO"],
        {"X": "mu * X", "S": "-qS * X", "O2": "kla * (100 - O2) - qO * X"},
        0.1,
    ),
    "crystalliser": Process(
        np.linspace(0, 120, 13),
        {"m0": (1e9, 2e9), "m1": (1e5, 2e5), "m2": (10, 20), "C": (0.25, 0.32)},
        crystalliser,
        ["C"],
        ["B", "G"],
        {"m0": "B", "m1": "G * m0", "m2": "2 * G * m1", "C": "-60 * G * m2"},
    ),
    "pendulum": Process(
        np.linspace(0, 20, 41),
        {"x": (-2, 2), "v": (-1, 1)},
        lambda x, v: [v, -np.sin(x) - 0.1 * v],
        ["x", "v"],
        ["a"],
        {"x": "v", "v": "a"},
    ),
}


def runs_of(process, count, rng):
    for number in range(count):
        constants = {name: rng.uniform(*limits) for name, limits in process.ranges.items()}
        start = [constants.pop(name) for name in process.states]
        truth = solved(
            lambda t, y, c=constants: process.slopes(*y, **c), start, process.times, method="LSODA"
        )
        yield run_of(
            f"R{number}", time=process.times, **constants, **dict(zip(process.states, truth, strict=True))
        )


@pytest.mark.parametrize("name", PROCESSES)
def test_new_runs_are_predicted(name):
    process, rng = PROCESSES[name], np.random.default_rng(0)
    samples = joined(runs_of(process, process.runs, rng))
    for state in process.states:
        exact = samples[state]
        measured = exact + (samples["time"] > 0) * NOISE * exact.std() * rng.normal(size=len(exact))
        samples[state] = measured.clip(lower=0) if exact.min() > -1e-6 else measured
    result = train(
        samples,
        network={"inputs": process.inputs, "outputs": process.rates},
        states=process.states,
        may_warn=f"{STUCK}|{OUTLIERS}",
    )
    assert len(result.outliers) <= (name == "pendulum")  # one of its samples is off by four deviations
    assert nrmse(result.model, joined(runs_of(process, 5, rng)), list(process.states)) < process.error
