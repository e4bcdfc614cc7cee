"""Hybrid process models: mass balances with a small neural network for the unknown rates."""

import hybridfit_standard  # noqa: F401  (every study needs it, so the first one should not wait for it)
from hybridfit import plugins
from hybridfit._errors import (
    DataError,
    HybridFitError,
    HybridFitWarning,
    LimitError,
    ModelError,
    PluginError,
    StudyError,
    TrainingError,
)
from hybridfit._files import WriteError
from hybridfit._model._estimate import Estimate
from hybridfit._model._model import Model, load
from hybridfit._model._simulator import Simulator
from hybridfit._recipes._recipe import Recipe
from hybridfit._results._checkpoint import Checkpoint, Interrupted
from hybridfit._results._loading import load_result
from hybridfit._results._result import Result
from hybridfit._structs import Decision
from hybridfit._study._overview import Check
from hybridfit._version import __version__
from hybridfit._workflow import Study

__all__ = [
    "Check",
    "Checkpoint",
    "DataError",
    "Decision",
    "Estimate",
    "HybridFitError",
    "HybridFitWarning",
    "Interrupted",
    "LimitError",
    "Model",
    "ModelError",
    "PluginError",
    "Recipe",
    "Result",
    "Simulator",
    "Study",
    "StudyError",
    "TrainingError",
    "WriteError",
    "__version__",
    "load",
    "load_result",
    "plugins",
]
