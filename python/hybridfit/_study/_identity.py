"""What decides a result, in a form that notices a change under a name."""

import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from hybridfit._data import Dataset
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


def data_digest(dataset: Dataset) -> str:
    data = hashlib.sha256()
    for run in dataset.runs:
        columns = sorted(run.columns.keys() - dataset.added.get(run.name, ()))
        data.update(json.dumps([run.name, run.test, len(run.times), columns]).encode())
        values = np.concatenate([run.times, *(run.columns[name] for name in columns)])
        data.update(np.where(np.isnan(values), np.nan, values).tobytes())  # NaN has many bit patterns
        for name in sorted(run.censored):
            data.update(name.encode() + run.censored[name].tobytes())
        if run.groups:
            data.update(json.dumps(run.groups, sort_keys=True).encode())
    return data.hexdigest()


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
