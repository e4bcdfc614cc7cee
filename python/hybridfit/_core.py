"""The C++ core, in the variant for this CPU."""

from hybridfit._core_native import *  # noqa: F403
