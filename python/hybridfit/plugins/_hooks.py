"""The hook through which an installed package offers its plugins."""

import sys
from collections.abc import Iterable

import pluggy

from hybridfit._errors import PluginError
from hybridfit.plugins._kinds import Plugin

GROUP = "hybridfit"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def hybridfit_plugins() -> Iterable[Plugin]:  # type: ignore[empty-body]
    """Return the interpolators, scalers, activations and clustering methods of this module."""


def offered_by(module: object) -> list[Plugin]:
    """Call one module's hook, with a manager of its own so that its failure touches no other package."""
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(sys.modules[__name__])
    manager.register(module)
    manager.check_pending()
    answers = manager.hook.hybridfit_plugins()
    if not answers:
        raise PluginError("it needs a function hybridfit_plugins(), marked @hookimpl, that returns a list")
    return [plugin for answer in answers for plugin in answer]
