"""The transfer functions of hidden and output layers."""

import numpy as np

from hybridfit.plugins import Activation, Array, sigmoid


def identity(x: Array) -> Array:
    return x


def relu(x: Array) -> Array:
    return np.maximum(x, 0.0)


def softplus(x: Array) -> Array:
    return np.logaddexp(0.0, x)


ACTIVATIONS = [
    Activation("Lin", identity),
    Activation("Sigm", sigmoid),
    Activation("Tanh", np.tanh),
    Activation("ReLU", relu),
    Activation("SoftPlus", softplus),
]
