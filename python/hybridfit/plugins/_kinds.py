"""The four kinds of plugin, as their authors declare them. A function's further keywords are its options."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Concatenate, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hybridfit._errors import PluginError
from hybridfit._schema import Table
from hybridfit.plugins._options import Options, PluginName, bound, joined, split

Array = NDArray[np.float64]
Function = Callable[[Array], Array]


class UnusableAnswer(Exception):
    """What is wrong with a plugin's answer; its guard adds the plugin's name and package."""


class Pieces(NamedTuple):
    """Cubics in ascending powers of (t - start), each valid up to the next start; the last is a constant."""

    starts: Array
    coefficients: Array


class ClusteringSettings(Table):
    """The [clustering] table of a study."""

    enabled: bool = True
    algorithm: PluginName = "KMeans"
    clusters: int = Field(default=16, ge=1, le=1000)
    iterations: int = Field(default=30, ge=1, le=10_000)
    tries: int = Field(default=3, ge=1, le=1000)
    neighbours: int = Field(default=2, ge=1)
    threshold: float | None = Field(default=None, ge=0, le=1)
    random_centers: bool = False
    pure_kmeans: bool = True


@dataclass(frozen=True)
class Plugin:
    """What the four kinds share: a name, and other spellings that studies may use for it."""

    kind: ClassVar[str]
    _function: ClassVar[tuple[str, int]]
    """The field that holds its function, and how many arguments that gets before the options."""
    name: str
    aliases: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.aliases, tuple | list):
            raise PluginError(f"The aliases of the plugin {self.name!r} must be a tuple of names.")
        for name in (self.name, *self.aliases):
            if not isinstance(name, str) or not name or name != name.strip():
                raise PluginError(f"A plugin's name must be text with no space around it, not {name!r}.")

    def with_options(self, options: Options) -> Self:
        """The plugin that a study gets by giving these options."""
        if not options:
            return self
        field_name, arguments = self._function
        try:
            name = joined(self.name, options)
        except ValueError as error:
            raise PluginError(f"The {self.kind} '{self.name}': {error}.") from None
        try:
            # Read back from the name, so that the function gets what it will get from a saved model.
            function = bound(getattr(self, field_name), arguments, split(name)[1])
        except ValueError as error:
            raise PluginError(f"The {self.kind} '{self.name}' {error}") from None
        changes: dict[str, Any] = {"name": name, field_name: function}
        return replace(self, **changes)


@dataclass(frozen=True)
class Interpolator(Plugin):
    """`fit(times, values)` returns a SciPy spline, any vectorised function of time, or exact `Pieces`."""

    kind = "interpolator"
    _function = ("fit", 2)
    fit: Callable[Concatenate[Array, Array, ...], Pieces | Function]
    least_values: int = field(default=2, kw_only=True)
    most_values: int | None = field(default=None, kw_only=True)
    has_slope: bool = field(default=True, kw_only=True)
    zero_before: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        counts = (self.least_values, 0 if self.most_values is None else self.most_values)
        if not all(isinstance(count, int) and count >= 0 for count in counts):
            raise PluginError(
                f"least_values and most_values of the interpolator '{self.name}' "
                "must be whole numbers, 0 or more."
            )


@dataclass(frozen=True)
class Scaler(Plugin):
    """`fit(values)` sees the training values of one input and returns the function that scales it."""

    kind = "scaler"
    _function = ("fit", 1)
    fit: Callable[Concatenate[Array, ...], Function]


@dataclass(frozen=True)
class Activation(Plugin):
    """`function(x)` is written with NumPy, element by element."""

    kind = "activation"
    _function = ("function", 1)
    function: Callable[Concatenate[Array, ...], Array]


@dataclass(frozen=True)
class Clustering(Plugin):
    """`cluster(points, options, seed)` returns the centres and a positive width for each."""

    kind = "clustering"
    _function = ("cluster", 3)
    cluster: Callable[Concatenate[Array, ClusteringSettings, int, ...], tuple[Array, Array]]
