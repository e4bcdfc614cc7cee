"""What the examples share: designed runs, true curves and noisy samples. Each run is a column."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def spread(rng: np.random.Generator, low: float, high: float, designed: int, further: int) -> Floats:
    """The designed runs cover the range evenly, in random order. The further ones cover its inner part."""
    shares = [rng.permutation(np.linspace(0, 1, designed)), rng.permutation(np.linspace(0.2, 0.8, further))]
    return np.asarray(low + (high - low) * np.concatenate(shares))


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


def variation(rng: np.random.Generator, rates: int, runs: int) -> Floats:
    """A factor on each rate of each run, as no two cultures are quite alike."""
    return np.exp(0.03 * rng.standard_normal((rates, runs)))


def measure(rng: np.random.Generator, truth: Floats, floor: float, every: int) -> Floats:
    """Samples on every so many rows, with 2 % noise beside a floor. A few are lost, but never the first."""
    noisy = np.maximum(truth + np.hypot(0.02 * truth, floor) * rng.standard_normal(truth.shape), 0)
    taken = (np.arange(len(truth)) % every == 0)[:, None] & (rng.random(truth.shape) > 0.04)
    samples = np.where(taken, noisy, np.nan)
    samples[0] = np.where(truth[0] > 0, noisy[0], 0)  # what was not put in is written as 0
    return samples


def below_limit(table: pd.DataFrame, name: str, limit: float) -> pd.DataFrame:
    """After a run's first row, a sample under the detection limit is written as in `<0.3`."""
    is_below = (table[name] < limit) & table["run"].duplicated()
    return table.assign(**{name: table[name].astype(object).mask(is_below, f"<{limit:g}")})


def as_table(prefix: str, clock: str, times: Floats, columns: dict[str, Floats]) -> pd.DataFrame:
    count = next(iter(columns.values())).shape[1]
    runs = np.repeat([f"{prefix}{number:02}" for number in range(1, count + 1)], len(times))
    values = {name: column.T.ravel().round(4) for name, column in columns.items()}
    return pd.DataFrame({"run": runs, clock: np.tile(times, count), **values})
