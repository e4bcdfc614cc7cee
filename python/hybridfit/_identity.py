"""What decides a result besides the study and its data, in a form that notices a change under a name."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from hybridfit._version import __version__
from hybridfit.plugins import GuardedActivation, GuardedInterpolator, GuardedScaler
from hybridfit.plugins._behaviour import Behaviour, agree, behaviour_of
from hybridfit.plugins._registry import STANDARD_PACKAGE

if TYPE_CHECKING:
    from hybridfit import _core

Fingerprint = dict[str, str | list[float]]
"""A digest or a behaviour for each thing, under the name that a refusal uses."""

Probed = TypeVar("Probed", GuardedInterpolator, GuardedScaler, GuardedActivation)


def behaviours(plugins: Mapping[str, Probed]) -> dict[str, Behaviour]:
    """The standard plugins need no probing: nothing can take their names."""
    return {name: behaviour_of(each) for name, each in plugins.items() if each.package != STANDARD_PACKAGE}


def code_fingerprint(plugins: "_core.Plugins") -> Fingerprint:
    """Clustering is left out, as no start uses it and the domain is made anew with every model."""
    kinds = {
        "interpolator": behaviours(plugins.get("interpolators", {})),
        "scaler": behaviours(plugins.get("scalers", {})),
        "activation": behaviours(plugins.get("activations", {})),
    }
    return {"the version of hybridfit": __version__} | {
        f"the {kind} '{name}'": list(found[name]) for kind, found in kinds.items() for name in sorted(found)
    }


def first_change(earlier: Fingerprint, now: Fingerprint) -> str | None:
    for part in now | earlier:
        old, new = earlier.get(part), now.get(part)
        if not (agree(old, new) if isinstance(old, list) and isinstance(new, list) else old == new):
            return part
    return None
