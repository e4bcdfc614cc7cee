"""Simulated long records: oscillators, and plants that an input drives."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp


@dataclass(frozen=True)
class Record:
    slopes: Callable
    start: tuple
    duration: float
    samples: int
    states: dict
    measured: str = "xy"
    levels: tuple = ()
    """The least and the largest input, and for how many samples it holds a value."""
    tables: dict = field(default_factory=dict)
    noise: float = 0.03

    def truth(self, seed=0, stretch=1):
        times = np.linspace(0, stretch * self.duration, stretch * self.samples + 1)
        low, high, hold = self.levels or (0, 0, len(times))
        inputs = np.random.default_rng(seed).uniform(low, high, len(times) // hold + 1).repeat(hold)
        rows = [self.start]
        for first in range(0, len(times) - 1, hold):
            part = times[first : first + hold + 1]
            solution = solve_ivp(
                lambda _, y, u=inputs[first]: self.slopes(*y, u),
                part[[0, -1]],
                rows[-1],
                "LSODA",
                part,
                rtol=1e-9,
                atol=1e-10,
            )
            rows.extend(solution.y.T[1:])
        return pd.DataFrame(rows, columns=list(self.states)).assign(time=times, u=inputs[: len(times)])

    def sampled(self, truth, seed):
        rng, frame = np.random.default_rng(seed), truth[["time", "u", *self.measured]].copy()
        for name in self.measured:
            frame[name] += self.noise * frame[name].std() * rng.normal(size=len(frame))
        return frame

    def study(self):
        driven = {"u": "Const"} if self.levels else {}
        rates = [name for name in "abc" if any(name in text.split() for text in self.states.values())]
        network = {"inputs": [*self.states, *driven], "outputs": rates}
        return {"inputs": driven, "network": network, "states": self.states} | self.tables


UNKNOWN = {"x": "a", "y": "b"}
HIDDEN = {"initial": {"x": {"start": 1, "fit": True}}}


def _reactor(x, y, u):
    rate = 0.072 * x * np.exp(y / (1 + y / 20))
    return 1 - x - rate, -1.3 * y + 8 * rate + 0.3 * u


def _basins(x, y, u):
    between, spill = 0.5 * np.sqrt(max(x, 0)), 3 * max(x - 2.5, 0)
    return u - between - spill, between + 0.5 * spill - 0.4 * max(y, 0) ** 0.7


TUNED_ON = {
    "van der Pol": Record(lambda x, y, _: (y, 3 * (1 - x * x) * y - x), (2, 0), 45, 450, UNKNOWN),
    "FitzHugh": Record(
        lambda x, y, _: (x - x**3 / 3 - y + 0.5, 0.08 * (x + 0.7 - 0.8 * y)), (-1, 1), 240, 300, UNKNOWN
    ),
    "Brusselator": Record(
        lambda x, y, _: (1 + x * x * y - 4 * x, 3 * x - x * x * y), (1.5, 3), 50, 300, UNKNOWN
    ),
    "position only": Record(
        lambda x, y, _: (-0.1 * x - np.sin(y), x),
        (0.5, 2.4),
        60,
        300,
        {"x": "a", "y": "x"},
        "y",
        tables=HIDDEN,
    ),
    "reactor": Record(
        _reactor, (0.85, 0.9), 100, 600, {"x": "1 - x - a", "y": "b"}, "y", (-2, 0.6, 18), HIDDEN
    ),
    "basins": Record(
        _basins,
        (1.5, 1.8),
        400,
        800,
        {"x": "u - k * sqrt(x) + a", "y": "k * sqrt(x) + b"},
        "y",
        (0.2, 1.2, 20),
        HIDDEN | {"parameters": {"k": {"start": 0.3, "min": 0}}},
    ),
    "basins, network alone": Record(_basins, (1.5, 1.8), 400, 800, UNKNOWN, "y", (0.2, 1.2, 20), HIDDEN),
}
UNSEEN = {
    "glycolysis": Record(
        lambda x, y, _: (-x + 0.06 * y + x * x * y, 0.6 - 0.06 * y - x * x * y), (1, 1), 80, 320, UNKNOWN
    ),
    "chemostat prey": Record(
        lambda x, y, _: (x * (1 - x / 4) - x * y / (1 + x), 0.9 * x * y / (1 + x) - 0.45 * y),
        (2, 1),
        110,
        260,
        {"x": "a * x", "y": "b * y"},
    ),
}
