"""A cell culture that makes an antibody, with a daily sample, feed boluses and a temperature shift.

Three clones share the runs, and the planned runs are of a fourth.
"""

from functools import partial

import numpy as np
import pandas as pd

from hybridfit._examples._laboratory import Floats, advance, as_table, below_limit, measure, spread, variation

_SAMPLE = 0.01  # L
_FEED = np.array([0.0, 120.0, 40.0, 0.0, 0.0])  # what a bolus holds of each concentration
_CLONES = {  # a factor on each rate
    "A": [1.0, 1.1, 1.0, 1.15, 0.8],
    "B": [1.08, 0.95, 1.1, 0.85, 1.0],
    "C": [0.92, 0.95, 0.9, 1.0, 1.25],
    "D": [1.0, 0.9, 1.05, 0.9, 1.1],
}
_CLONE_OF_RUNS = "ABCABABCAB" + "AC" + "DD"


def _slopes(factors: Floats, temperature: Floats, states: Floats) -> Floats:
    cells, glucose, glutamine, lactate, _antibody = states
    warmth = np.exp(0.09 * (temperature - 37.0))
    on_glucose, on_glutamine = glucose / (1.0 + glucose), glutamine / (0.8 + glutamine)
    growth = 0.85 * warmth * on_glucose * on_glutamine / (1 + (lactate / 2.5) ** 2)
    uptake = 0.55 * growth + 0.07 * on_glucose
    rates = [
        growth - 0.03 - 0.03 * lactate,
        -uptake,
        -0.3 * growth - 0.02 * on_glutamine,
        0.4 * uptake - 0.05 * lactate / (1.0 + lactate),
        0.014 * on_glucose / warmth,
    ]
    return np.asarray(factors * rates * cells)


def simulate() -> tuple[pd.DataFrame, list[str]]:
    """Ten designed runs, two to test on and two new ones; and the names of the sampled columns."""
    rng = np.random.default_rng(1)
    design = partial(spread, rng, designed=10, further=4)
    times = np.arange(13.0)
    days = times[:, None]
    temperature = np.where(days < design(4, 7), 37.0, design(32, 36.5)).round(1)
    bolus = np.where((days >= 3) & (days % 2 == 1), design(0.025, 0.055), np.nan).round(3)
    cells = design(0.3, 0.7)
    nothing = np.zeros_like(cells)
    path, volume = [np.array([cells, design(5, 8), design(3, 6), nothing + 0.1, nothing])], nothing + 2.0
    factors = variation(rng, len(_FEED), len(cells)) * np.transpose([_CLONES[c] for c in _CLONE_OF_RUNS])
    for day, added in enumerate(np.nan_to_num(bolus[:-1])):
        volume = volume - _SAMPLE + added
        mixed = path[-1] + added / volume * (_FEED[:, None] - path[-1])
        path.append(advance(partial(_slopes, factors, temperature[day]), mixed, 1.0, steps=24))
    floors = {"Xv": 0.03, "Glc": 0.05, "Gln": 0.03, "Lac": 0.02, "mAb": 0.003}
    truths = zip(floors.items(), np.stack(path, axis=1), strict=True)
    samples = {name: measure(rng, truth, floor, every=1) for (name, floor), truth in truths}
    samples["Xv"][7, 1] *= 2  # wrong dilutions
    samples["Lac"][9, 4] *= 3
    samples["Glc"][6, 7] /= 10  # a slip of the decimal mark
    logged = {"T": temperature, "sample": np.full_like(bolus, _SAMPLE), "bolus": bolus}
    table = as_table("C", "day", times, logged | samples)
    table.insert(1, "clone", np.repeat(list(_CLONE_OF_RUNS), len(times)))
    return below_limit(table, "mAb", 0.005), list(samples)
