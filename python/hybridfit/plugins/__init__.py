"""Interpolators, scalers, activations and clustering methods: how to write them, and how they are found."""

from hybridfit.plugins._check import check
from hybridfit.plugins._guards import (
    GuardedActivation,
    GuardedClustering,
    GuardedInterpolator,
    GuardedScaler,
)
from hybridfit.plugins._hooks import hookimpl
from hybridfit.plugins._kinds import (
    Activation,
    Array,
    Clustering,
    ClusteringSettings,
    Function,
    Interpolator,
    Pieces,
    Plugin,
    Scaler,
)
from hybridfit.plugins._pieces import held, straight
from hybridfit.plugins._registry import Listed, Registry, default_registry, register, unregister
from hybridfit.plugins._trace import sigmoid

__all__ = [
    "Activation",
    "Array",
    "Clustering",
    "ClusteringSettings",
    "Function",
    "GuardedActivation",
    "GuardedClustering",
    "GuardedInterpolator",
    "GuardedScaler",
    "Interpolator",
    "Listed",
    "Pieces",
    "Plugin",
    "Registry",
    "Scaler",
    "check",
    "default_registry",
    "held",
    "hookimpl",
    "register",
    "sigmoid",
    "straight",
    "unregister",
]
