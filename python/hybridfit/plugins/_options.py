"""A plugin's options. They travel in its name, as in `Smooth(lam=0.3)`.

So whatever keeps or compares a name, such as a model file, a checkpoint or a worker, does so for them too.
"""

import ast
import inspect
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from keyword import iskeyword
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PlainSerializer

from hybridfit._errors import suggestion

Options = Mapping[str, Any]


def joined(name: str, options: Options) -> str:
    """Raises ValueError for an option that a model file cannot keep."""
    for key in options:
        if not (isinstance(key, str) and key.isidentifier()) or iskeyword(key):
            raise ValueError(f"{key!r} cannot be the name of an option")
    listed = ", ".join(f"{key}={_storable(options[key], key)!r}" for key in sorted(options))
    return f"{name}({listed})" if options else name


def split(text: str) -> tuple[str, Options]:
    """Undoes `joined`. Any other text is a name alone."""
    if parts := re.fullmatch(r"(.+?)(\(\w+ *=.*)", text):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            match ast.parse(f"f{parts[2]}", mode="eval").body:
                case ast.Call(func=ast.Name(), args=[], keywords=keywords):
                    given = {each.arg: ast.literal_eval(each.value) for each in keywords}
                    return parts[1], {key: _storable(value, key) for key, value in given.items() if key}
    return text, {}


def as_written(text: str) -> str | dict[str, Any]:
    """The name or the table that a study gives for this."""
    name, options = split(text)
    return {"name": name, **options} if options else name


def _from_written(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    options = dict(value)
    if not isinstance(name := options.pop("name", None), str):
        raise ValueError('should name its plugin, as in { name = "Smooth", lam = 0.3 }')
    return joined(name, options)


PluginName = Annotated[str, BeforeValidator(_from_written), PlainSerializer(as_written, when_used="json")]
"""In a study: a name, or a table of `name` and options."""


def bound(function: Callable[..., Any], arguments: int, options: Options) -> Callable[..., Any]:
    """The function with its options, which follow its first `arguments`. Raises ValueError for wrong ones."""
    parameters = _parameters_after(function, arguments)
    named = {each.name: each for each in parameters if each.kind is not each.VAR_KEYWORD}
    takes_any = len(named) < len(parameters)
    for key in options:
        if key not in named and not takes_any:
            known = f"Its options are {', '.join(named)}." if named else "It takes none."
            raise ValueError(f"has no option '{key}'.{suggestion(key, named)} {known}")
    return partial(function, **options)


def _parameters_after(function: Callable[..., Any], arguments: int) -> list[inspect.Parameter]:
    """Those that can be given as keywords."""
    if isinstance(function, np.ufunc):  # whose keywords are about arrays
        return []
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # compiled functions may not tell
        return [inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD)]
    return [
        each
        for place, each in enumerate(parameters)
        if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD)
        or (each.kind is each.POSITIONAL_OR_KEYWORD and place >= arguments)
    ]


def _storable(value: object, key: str) -> object:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_storable(each, key) for each in value]
    if isinstance(value, Mapping) and all(type(inner) is str for inner in value):
        return {inner: _storable(value[inner], key) for inner in sorted(value)}
    if type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    raise ValueError(
        f"the option '{key}' must be a finite number, text, true or false, or a list or table of these"
    )
