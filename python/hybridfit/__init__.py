"""Hybrid process models: mass balances with a small neural network for the unknown rates."""

from importlib import import_module
from typing import TYPE_CHECKING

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

# Each part is loaded at its first use, so that a program that predicts does not wait for training's code.
_HOMES = {
    "Check": "_study._overview",
    "Checkpoint": "_results._checkpoint",
    "Decision": "_structs",
    "Estimate": "_model._estimate",
    "Interrupted": "_results._checkpoint",
    "Model": "_model._model",
    "Recipe": "_recipes._recipe",
    "Result": "_results._result",
    "Simulator": "_model._simulator",
    "Study": "_workflow",
    "WriteError": "_files",
    "__version__": "_version",
    "load": "_model._model",
    "load_result": "_results._loading",
}

if TYPE_CHECKING:
    from hybridfit import plugins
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
else:  # A type checker that saw __getattr__ would pass any misspelt name.

    def __getattr__(name: str) -> object:
        if name == "plugins":
            return import_module("hybridfit.plugins")
        if name not in _HOMES:
            raise AttributeError(f"module 'hybridfit' has no attribute '{name}'")
        globals()[name] = value = getattr(import_module(f"hybridfit.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
