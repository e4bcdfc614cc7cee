"""Plugins as the core sees them: answers are checked, and every failure names the plugin and its package."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hybridfit._errors import LimitError, PluginError
from hybridfit.plugins._answers import finite_array, sample
from hybridfit.plugins._kinds import (
    Activation,
    Array,
    Clustering,
    ClusteringSettings,
    Interpolator,
    Pieces,
    Plugin,
    Scaler,
    UnusableAnswer,
)
from hybridfit.plugins._pieces import as_pieces, held, straight
from hybridfit.plugins._trace import trace

# A plugin's sys.exit() must not end the host, but Ctrl-C must get through.
FAILURES = (Exception, SystemExit)
# What a hidden unit commonly receives.
ACTIVATION_INPUTS = np.linspace(-30.0, 30.0, 121)

Kind = TypeVar("Kind", bound=Plugin, covariant=True)


def reason(error: BaseException) -> str:
    """The cause of a failure, as the end of a sentence."""
    explains_itself = isinstance(error, UnusableAnswer | PluginError)
    text = str(error) if explains_itself else f"{type(error).__name__}: {error}"
    return text.rstrip(".: ") + "."


class Guarded(Generic[Kind]):
    """Plugins get copies of all arrays, so none can change the data of a study."""

    def __init__(self, plugin: Kind, package: str) -> None:
        self.plugin = plugin
        self.name = plugin.name
        self.package = package

    def __str__(self) -> str:
        return f"{self.plugin.kind} '{self.name}' from {self.package}"

    def __repr__(self) -> str:
        return f"<{self}>"

    def failure(self, error: BaseException) -> PluginError:
        return PluginError(f"The {self} failed: {reason(error)}")


class GuardedInterpolator(Guarded[Interpolator]):
    def __init__(self, plugin: Interpolator, package: str) -> None:
        super().__init__(plugin, package)
        self.least_values = plugin.least_values
        self.has_slope = bool(plugin.has_slope)
        self.zero_before = bool(plugin.zero_before)

    def pieces(self, times: ArrayLike, values: ArrayLike) -> Pieces:
        """Cubics for finite values at strictly ascending times."""
        times, values = np.asarray(times, np.float64), np.asarray(values, np.float64)
        if len(times) < (least := self.least_values or 1):
            raise PluginError(f"The {self} needs {least} or more values, but got {len(times)}.")
        if (most := self.plugin.most_values) is not None and len(times) > most:
            raise LimitError(
                f"The {self} takes at most {most} values, but got {len(times)}. "
                "Use Linear, Hermite or Cubic for this column."
            )
        for own in (held, straight):
            if self.plugin.fit is own:  # Checking our own answer would take longer than finding it.
                return own(times, values)
        try:
            return as_pieces(self.plugin.fit(times.copy(), values.copy()), times, values)
        except FAILURES as error:
            raise self.failure(error) from error


class GuardedScaler(Guarded[Scaler]):
    def expression(self, values: ArrayLike) -> str:
        """The scaling, as an expression of `x`, for an input with these finite training values."""
        values = np.asarray(values, np.float64)
        try:
            function = self.plugin.fit(values.copy())
            if not callable(function):
                raise UnusableAnswer(f"it returned {type(function).__name__} instead of a function of x")
            expression = trace(function)
            sample(function, values, "x")
        except FAILURES as error:
            raise self.failure(error) from error
        return expression


class GuardedActivation(Guarded[Activation]):
    def expression(self) -> str:
        """The activation as an expression of `x`."""
        try:
            expression = trace(self.plugin.function)
            if np.ptp(sample(self.plugin.function, ACTIVATION_INPUTS, "x")) == 0:
                raise UnusableAnswer("it does not depend on x")
        except FAILURES as error:
            raise self.failure(error) from error
        return expression


class GuardedClustering(Guarded[Clustering]):
    def cluster(self, points: ArrayLike, options: ClusteringSettings, seed: int) -> tuple[Array, Array]:
        """Centres, a row for each, and their widths."""
        points = np.asarray(points, np.float64)
        try:
            centres, widths = self.plugin.cluster(points.copy(), options, seed % 2**64)
            centres = finite_array(centres, (len(centres), points.shape[1]), "centres")
            widths = finite_array(widths, (len(centres),), "widths")
            if not len(widths) or widths.min() <= 0:
                raise UnusableAnswer("it must return at least one centre, and only positive widths")
        except FAILURES as error:
            raise self.failure(error) from error
        return centres, widths


def guard(plugin: object, package: str) -> Guarded[Plugin]:
    """The guard for the plugin's kind."""
    match plugin:
        case Interpolator():
            return GuardedInterpolator(plugin, package)
        case Scaler():
            return GuardedScaler(plugin, package)
        case Activation():
            return GuardedActivation(plugin, package)
        case Clustering():
            return GuardedClustering(plugin, package)
    raise PluginError(
        f"{plugin!r} is not a plugin. Wrap it in Interpolator, Scaler, Activation or Clustering."
    )
