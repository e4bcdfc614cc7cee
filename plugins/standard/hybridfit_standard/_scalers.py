"""The scalings of a network's inputs."""

import numpy as np

from hybridfit.plugins import Array, Function, Scaler

# A divisor below this share of the values' size is rounding noise, which scaling must not magnify.
ROUNDING = 1e-10


def _divisor(wanted: float, values: Array) -> float:
    """`wanted`, unless it vanishes: then the size of the values, which is just as free of their unit."""
    size = float(np.abs(values).max())
    return wanted if abs(wanted) > ROUNDING * size else size or 1.0


def _shifted(offset: float, spread: float, values: Array) -> Function:
    divisor = _divisor(spread, values)
    return lambda x: (x - offset) / divisor


def unscaled(values: Array) -> Function:
    return lambda x: x


def z_score(values: Array) -> Function:
    return _shifted(values.mean(), values.std(), values)


def by_max(values: Array) -> Function:
    divisor = _divisor(values.max(), values)
    return lambda x: x / divisor


def by_abs_max(values: Array) -> Function:
    divisor = _divisor(abs(values.max()), values)
    return lambda x: x / divisor


def mean_min_max(values: Array) -> Function:
    return _shifted(values.mean(), np.ptp(values), values)


def min_max(values: Array) -> Function:
    return _shifted(values.min(), np.ptp(values), values)


def minus_one_to_one(values: Array) -> Function:
    # The same as -1 + 2 (x - min) / (max - min), and a constant input lands on 0.
    return _shifted((values.min() + values.max()) / 2, np.ptp(values) / 2, values)


SCALERS = [
    Scaler("None", unscaled),
    Scaler("ZScore", z_score),
    Scaler("Max", by_max),
    Scaler("AbsMax", by_abs_max),
    Scaler("MeanMinMax", mean_min_max),
    Scaler("MinMax", min_max),
    Scaler("FeatureScalingTahn", minus_one_to_one, aliases=("FeatureScalingTanh",)),
    Scaler("FeatureScalingSigm", min_max),
]
