"""The C++ core, in the variant for this CPU. `_core.pyi` describes what it offers."""

import os
from importlib import import_module
from importlib.util import find_spec

_VARIANTS = ["avx512", "avx2", "baseline"]  # fastest first


def _is_built(variant: str) -> bool:
    return find_spec(f"hybridfit._core_{variant}") is not None


def _choose_variant() -> str:
    if _is_built("native"):  # made for this very machine, and never beside another
        return "native"
    asked = os.environ.get("HYBRIDFIT_VARIANT", "")
    ceiling = asked.strip().lower() or _VARIANTS[0]
    if ceiling not in _VARIANTS:
        raise ImportError(
            f"HYBRIDFIT_VARIANT is '{asked}', but must be one of {', '.join(_VARIANTS)}.", name=__name__
        )
    best = import_module("hybridfit._cpu").best
    allowed = _VARIANTS[max(_VARIANTS.index(best), _VARIANTS.index(ceiling)) :]
    for variant in filter(_is_built, allowed):
        return variant
    raise ImportError(
        f"This hybridfit was built without the variant {' or '.join(allowed)}. "
        "Install it again with no HYBRIDFIT_VARIANT.",
        name=__name__,
    )


_module = import_module(f"hybridfit._core_{_choose_variant()}")
globals().update({name: value for name, value in vars(_module).items() if not name.startswith("_")})
