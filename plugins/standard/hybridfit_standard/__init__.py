"""The plugins that come with hybridfit. They use only what any other package can use."""

from hybridfit.plugins import Plugin, hookimpl
from hybridfit_standard._activations import ACTIVATIONS
from hybridfit_standard._interpolators import INTERPOLATORS
from hybridfit_standard._kmeans import KMEANS
from hybridfit_standard._scalers import SCALERS


@hookimpl
def hybridfit_plugins() -> list[Plugin]:
    return [*INTERPOLATORS, *SCALERS, *ACTIVATIONS, KMEANS]
