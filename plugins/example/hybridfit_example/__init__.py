"""One hybridfit plugin of each kind."""

import numpy as np

from hybridfit.plugins import (
    Activation,
    Array,
    Clustering,
    Function,
    Interpolator,
    Plugin,
    Scaler,
    hookimpl,
    sigmoid,
)
from hybridfit_example._mixture import gaussian_mixture


def akima(times: Array, values: Array) -> Function:
    # Every study loads this module, so the slow import waits until one asks for Akima.
    from scipy.interpolate import Akima1DInterpolator

    return Akima1DInterpolator(times, values)


def log_z_score(values: Array) -> Function:
    knee = max(values.min(), 1e-4 * np.abs(values).max()) or 1.0

    def logarithm(x: Array) -> Array:
        # Below the knee it goes on along its tangent: a simulated state may reach zero, or pass it.
        return np.where(x > knee, np.log(np.maximum(x, knee) / knee), x / knee - 1)

    logs = logarithm(values)
    mean, deviation = logs.mean(), logs.std()
    return lambda x: (logarithm(x) - mean) / (deviation if deviation > 1e-10 else 1.0)


def swish(x: Array) -> Array:
    return x * sigmoid(x)


@hookimpl
def hybridfit_plugins() -> list[Plugin]:
    return [
        Interpolator("Akima", akima, least_values=3),
        Scaler("Log", log_z_score),
        Activation("Swish", swish),
        Clustering("GaussianMixture", gaussian_mixture),
    ]
