"""hybridfit plugins of each kind, and two with options."""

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


def smooth(times: Array, values: Array, lam: float = 1.0) -> Function:
    """SciPy's smoothing spline. The larger `lam` is, the straighter the curve; 0 goes through every value."""
    from scipy.interpolate import CubicSpline, make_smoothing_spline

    # Time is counted in mean gaps between the values, so that `lam` does not depend on its unit.
    gaps = (times - times[0]) / np.diff(times).mean()
    smoothed = make_smoothing_spline(gaps, values, lam=lam)(gaps)
    return CubicSpline(times, smoothed, bc_type="natural")  # the same curve, as cubics that are used exactly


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


def leaky(x: Array, alpha: float = 0.01) -> Array:
    """ReLU with the slope `alpha` below 0."""
    return np.where(x > 0, x, alpha * x)


@hookimpl
def hybridfit_plugins() -> list[Plugin]:
    return [
        Interpolator("Akima", akima, least_values=3),
        Interpolator("Smooth", smooth, least_values=5),
        Scaler("Log", log_z_score),
        Activation("Swish", swish),
        Activation("Leaky", leaky),
        Clustering("GaussianMixture", gaussian_mixture),
    ]
