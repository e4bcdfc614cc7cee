"""Finds the installed plugins and looks them up by name."""

import sys
import warnings
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from threading import RLock
from typing import NamedTuple, cast

from hybridfit._errors import HybridFitWarning, PluginError, suggestion
from hybridfit.plugins._guards import (
    FAILURES,
    Guarded,
    GuardedActivation,
    GuardedClustering,
    GuardedInterpolator,
    GuardedScaler,
    guard,
    reason,
)
from hybridfit.plugins._hooks import GROUP, offered_by
from hybridfit.plugins._kinds import Plugin
from hybridfit.plugins._options import split

STANDARD_PACKAGE = "hybridfit"
SCRIPT_PACKAGE = "a script"
# Two threads that redirect standard output at once could leave it redirected.
_LOADING = RLock()


class Listed(NamedTuple):
    name: str
    kind: str
    package: str


class Registry:
    """The plugins of all installed packages, and those registered by hand.

    A name to look up may carry options, as in `Smooth(lam=0.3)`.
    """

    def __init__(self) -> None:
        self._plugins: list[Guarded[Plugin]] = []
        self._failed_imports: list[PluginError] = []
        for entry in sorted(entry_points(group=GROUP), key=_loading_order):
            self._load(entry)

    def interpolator(self, name: str) -> GuardedInterpolator:
        return cast(GuardedInterpolator, self._find("interpolator", name))

    def scaler(self, name: str) -> GuardedScaler:
        return cast(GuardedScaler, self._find("scaler", name))

    def activation(self, name: str) -> GuardedActivation:
        return cast(GuardedActivation, self._find("activation", name))

    def clustering(self, name: str) -> GuardedClustering:
        return cast(GuardedClustering, self._find("clustering", name))

    def listing(self) -> list[Listed]:
        """Every plugin that was loaded, grouped by kind."""
        rows = [Listed(each.name, each.plugin.kind, each.package) for each in self._plugins]
        return sorted(rows, key=lambda row: (row.kind, row.name.casefold()))

    @property
    def problems(self) -> list[PluginError]:
        """Packages that failed to load, and names that several plugins claim."""
        names = dict.fromkeys(key for each in self._plugins for key in _keys(each.plugin))
        clashes = (_clash(rivals) for key in names if len(rivals := self._claimants(*key)) > 1)
        return [*self._failed_imports, *map(PluginError, dict.fromkeys(clashes))]

    def register(self, *plugins: Plugin) -> None:
        """Add plugins with no package. Each replaces one of its kind and name that was added in this way."""
        for plugin in plugins:
            new = guard(plugin, SCRIPT_PACKAGE)
            rivals = [rival for key in _keys(plugin) for rival in self._claimants(*key)]
            for rival in rivals:
                if rival.package != SCRIPT_PACKAGE:
                    raise PluginError(f"The {new} clashes in name with the {rival}. Give it another name.")
            self._plugins = [each for each in self._plugins if each not in rivals] + [new]

    def unregister(self, plugin: Plugin | str) -> None:
        """Remove what `register` added: one plugin, or those of any kind with this name."""
        name = plugin if isinstance(plugin, str) else plugin.name
        found = [
            each
            for each in self._plugins
            if each.package == SCRIPT_PACKAGE
            and each.name.casefold() == name.casefold()
            and (isinstance(plugin, str) or each.plugin.kind == plugin.kind)
        ]
        if not found:
            raise PluginError(f"No plugin named '{name}' was registered from a script.")
        self._plugins = [each for each in self._plugins if each not in found]

    def _load(self, entry: EntryPoint) -> None:
        package = _package(entry)
        try:
            # A greeting on import must not end up in a predicted table.
            with _LOADING, redirect_stdout(sys.stderr):
                self._plugins += [guard(plugin, package) for plugin in offered_by(entry.load())]
        except FAILURES as error:
            failure = PluginError(f"The plugin '{entry.name}' from {package} failed to load: {reason(error)}")
            failure.__cause__ = error
            self._failed_imports.append(failure)

    def _claimants(self, kind: str, name: str) -> list[Guarded[Plugin]]:
        key = (kind, name.casefold())
        return [each for each in self._plugins if each.plugin.kind == kind and key in _keys(each.plugin)]

    def _find(self, kind: str, text: str) -> Guarded[Plugin]:
        name, options = (text, {}) if self._claimants(kind, text) else split(text)
        found = self._named(kind, name)
        return guard(found.plugin.with_options(options), found.package)

    def _named(self, kind: str, name: str) -> Guarded[Plugin]:
        claimants = self._claimants(kind, name)
        if not claimants:
            known = [row.name for row in self.listing() if row.kind == kind]
            raise PluginError(
                f"There is no {kind} named '{name}'.{suggestion(name, known)} "
                f"Available: {', '.join(known) or 'none'}."
                + "".join(f" {failure}" for failure in self._failed_imports)
            )
        if len(claimants) > 1:
            if claimants[0].package != STANDARD_PACKAGE:
                raise PluginError(_clash(claimants))
            # Installing a package must neither change nor stop a study that uses only standard plugins.
            warnings.warn(_clash(claimants), HybridFitWarning, stacklevel=4)
        return claimants[0]


def _package(entry: EntryPoint) -> str:
    return (entry.dist and entry.dist.name) or entry.module


def _loading_order(entry: EntryPoint) -> tuple[bool, str, str]:
    package = _package(entry)
    return package != STANDARD_PACKAGE, package, entry.name


def _keys(plugin: Plugin) -> list[tuple[str, str]]:
    return [(plugin.kind, name.casefold()) for name in (plugin.name, *plugin.aliases)]


def _clash(rivals: list[Guarded[Plugin]]) -> str:
    standard = rivals[0].package == STANDARD_PACKAGE
    outcome = "The standard one is used" if standard else "None of them can be used"
    return f"The {' and the '.join(map(str, rivals))} clash in name. {outcome}; rename or uninstall one."


@cache
def default_registry() -> Registry:
    """The registry that studies and models use. Packages are searched once, on the first call."""
    return Registry()


def register(*plugins: Plugin) -> None:
    """Make plugins from a script or notebook available to the studies of this process."""
    default_registry().register(*plugins)


def unregister(plugin: Plugin | str) -> None:
    """Undo `register`, given the plugin or its name."""
    default_registry().unregister(plugin)
