"""Mechanistic models with false minima, their true parameters, and wide bounds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import hybridfit as hf


@dataclass(frozen=True)
class Mechanism:
    truth: dict
    states: dict
    initial: dict
    outputs: dict
    times: np.ndarray

    def study(self, seed):
        """With 3 % noise and first guesses from anywhere within the bounds; and the error of the truth."""
        rng = np.random.default_rng(seed)
        tables = {"states": self.states, "initial": self.initial, "outputs": self.outputs}
        blank = pd.DataFrame({"time": self.times} | dict.fromkeys(self.outputs, 1.0))
        exact = hf.Study({"files": blank, "time": "time"}, constants=self.truth, **tables).simulate()
        exact = exact[list(self.outputs)]
        samples = exact + 0.03 * exact.std().to_numpy() * rng.normal(size=exact.shape)
        bounded = {name: {"start": 10 ** rng.uniform(-4, 3), "min": 1e-4, "max": 1e3} for name in self.truth}
        study = hf.Study(
            {"files": samples.assign(time=self.times), "time": "time"}, parameters=bounded, **tables
        )
        return study, float(np.sqrt((((samples - exact) / samples.std()) ** 2).mean(axis=None)))


MECHANISMS = {
    "enzyme": Mechanism(
        {"on": 30, "off": 8, "turnover": 2, "ageing": 0.05},
        {
            "S": "off * C - on * E * S",
            "E": "(off + turnover) * C - on * E * S - ageing * E",
            "C": "on * E * S - (off + turnover) * C",
            "P": "turnover * C",
        },
        {"S": 5, "E": 0.3, "C": 0, "P": 0},
        {"product": "P", "bound": "C"},
        np.r_[0, np.geomspace(0.005, 25, 30)],
    ),
    "inhibited growth": Mechanism(
        {"mu": 0.9, "Ks": 2, "Ki": 6, "Y": 0.4, "kd": 0.04},
        {"X": "(mu * S / (Ks + S + S^2 / Ki) - kd) * X", "S": "-mu * S / (Ks + S + S^2 / Ki) * X / Y"},
        {"X": 0.05, "S": 25},
        {"cells": "X"},
        np.linspace(0, 60, 41),
    ),
    "unseen predator": Mechanism(
        {"a": 0.8, "b": 0.3, "c": 0.15, "d": 0.6},
        {"x": "a * x - b * x * y", "y": "c * x * y - d * y"},
        {"x": 9, "y": 1},
        {"prey": "x"},
        np.linspace(0, 60, 121),
    ),
    "feedback cascade": Mechanism(
        {"k1": 1.5, "k2": 0.2, "k3": 0.6, "k4": 0.08, "k5": 0.3, "k6": 0.03, "K": 0.4},
        {"m": "k1 / (1 + (r / K)^4) - k2 * m", "p": "k3 * m - k4 * p", "r": "0.02 * k5 * p - k6 * r"},
        {"m": 0, "p": 0, "r": 0},
        {"protein": "p"},
        np.linspace(0, 150, 51),
    ),
}
