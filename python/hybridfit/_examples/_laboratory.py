"""What the examples share: designed runs, true curves and noisy samples. Each run is a column."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def spread(rng: np.random.Generator, low: float, high: float, designed: int, further: int) -> Floats:
    """The designed runs cover the range evenly, in random order. The further ones lie well inside it."""
    shares = np.concatenate([rng.permutation(np.linspace(0, 1, designed)), rng.uniform(0.3, 0.7, further)])
    return np.asarray(low + (high - low) * shares)


def advance(slopes: Callable[[Floats], Floats], states: Floats, duration: float, steps: int) -> Floats:
    """Classic Runge-Kutta, so that the data owes nothing to the integrator that will be trained on it."""
    step = duration / steps
    for _ in range(steps):
        first = slopes(states)
        second = slopes(states + step / 2 * first)
        third = slopes(states + step / 2 * second)
        fourth = slopes(states + step * third)
        states = states + step / 6 * (first + 2 * second + 2 * third + fourth)
    return states


def measure(rng: np.random.Generator, truth: Floats, floor: float, every: int) -> Floats:
    """Samples on every so many rows, with 2 % noise above a floor. A few are lost, but never the first."""
    noisy = np.maximum(truth + (0.02 * truth + floor) * rng.standard_normal(truth.shape), 0)
    taken = (np.arange(len(truth)) % every == 0)[:, None] & (rng.random(truth.shape) > 0.04)
    samples = np.where(taken, noisy, np.nan)
    samples[0] = truth[0] * (1 + 0.01 * rng.standard_normal(truth.shape[1]))
    return samples


def as_table(prefix: str, clock: str, times: Floats, columns: dict[str, Floats]) -> pd.DataFrame:
    count = next(iter(columns.values())).shape[1]
    runs = np.repeat([f"{prefix}{number:02}" for number in range(1, count + 1)], len(times))
    values = {name: column.T.ravel().round(4) for name, column in columns.items()}
    return pd.DataFrame({"run": runs, clock: np.tile(times, count), **values})
