"""A bacterial fed-batch that makes a protein, at several temperatures and feed rates."""

from functools import partial

import numpy as np
import pandas as pd

from hybridfit._examples._laboratory import Floats, advance, as_table, below_limit, measure, spread, variation

_FEED = 300.0  # g/L of glucose
_YIELD = 0.45  # g of cells for each g of glucose


def _slopes(factors: Floats, flow: Floats, temperature: Floats, states: Floats) -> Floats:
    cells, glucose, protein, volume = states
    saturation = glucose / (3.0 + glucose)
    growth = 0.27 * saturation * np.exp(-(((temperature - 36.0) / 9.0) ** 2)) / (1 + protein / 2.5)
    production = 0.012 * saturation * np.exp(-(((temperature - 30.0) / 7.0) ** 2))
    growth, production = factors * [growth, production]
    dilution = flow / volume
    return np.array(
        [
            (growth - dilution) * cells,
            -growth / _YIELD * cells + dilution * (_FEED - glucose),
            production * cells - dilution * protein,
            flow,
        ]
    )


def simulate() -> tuple[pd.DataFrame, list[str]]:
    """Ten designed runs, three to test on and two new ones; and the names of the sampled columns."""
    rng = np.random.default_rng(6)
    design = partial(spread, rng, designed=10, further=5)
    times = np.arange(25.0)
    hours = times[:, None]
    temperature = np.where(hours < 12, design(31, 37), design(28, 36)).round(1)
    flow = np.where(hours < 8, 0, design(0.006, 0.014) * np.exp(0.07 * (hours - 8))).round(4)
    cells = design(0.5, 1.2)
    factors = variation(rng, 2, len(cells))
    path = [np.array([cells, design(12, 22), np.zeros_like(cells), np.ones_like(cells)])]
    for hour in range(len(times) - 1):
        path.append(
            advance(partial(_slopes, factors, flow[hour], temperature[hour]), path[-1], 1.0, steps=16)
        )
    cells, glucose, protein, volume = np.stack(path, axis=1)
    samples = {
        "X": measure(rng, cells, 0.05, every=2),
        "Glc": measure(rng, glucose, 0.1, every=2),
        "P": measure(rng, protein, 0.005, every=4),
    }
    samples["X"][14, 2] *= 3  # a wrong dilution
    samples["P"][16, 6] /= 10  # a slip of the decimal mark
    table = as_table("B", "time", times, {"F": flow, "T": temperature, "V": volume, **samples})
    return below_limit(table, "P", 0.04), list(samples)
