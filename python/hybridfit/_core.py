"""The C++ core, in the variant for this CPU. `_core.pyi` describes what it offers."""

import os
from importlib import import_module
from importlib.util import find_spec

from hybridfit._errors import HybridFitError

_VARIANTS = ["avx512", "avx2", "baseline"]  # fastest first


def _is_built(variant: str) -> bool:
    return find_spec(f"hybridfit._core_{variant}") is not None


def _choose_variant() -> str:
    if _is_built("native"):  # made for this very machine, and never beside another
        return "native"
    ceiling = os.environ.get("HYBRIDFIT_VARIANT") or _VARIANTS[0]
    if ceiling not in _VARIANTS:
        raise HybridFitError(f"HYBRIDFIT_VARIANT is '{ceiling}', but must be one of {', '.join(_VARIANTS)}.")
    best = import_module("hybridfit._cpu").best
    allowed = _VARIANTS[max(_VARIANTS.index(best), _VARIANTS.index(ceiling)) :]
    for variant in filter(_is_built, allowed):
        return variant
    raise HybridFitError(
        f"This hybridfit was built without the variant {' or '.join(allowed)}. "
        "Install it again with no HYBRIDFIT_VARIANT."
    )


_module = import_module(f"hybridfit._core_{_choose_variant()}")
globals().update({name: value for name, value in vars(_module).items() if not name.startswith("_")})
