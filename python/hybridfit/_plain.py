"""Dataclasses as the dicts and lists that JSON files hold and that users index, and back."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter

from hybridfit import _core

Struct = TypeVar("Struct")


def json_of(value: object) -> bytes:
    """A number that is not finite becomes null."""
    return orjson.dumps(value, default=lambda member: orjson.Fragment(_core.Member.to_json(member)))


def plain(value: object) -> Any:
    return orjson.loads(json_of(value))


def from_plain(kind: type[Struct], value: object) -> Struct:
    """Unknown keys are passed over, and absent ones take their defaults. Raises ValueError."""
    found: Struct = _adapter(kind).validate_python(value)
    return found


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
