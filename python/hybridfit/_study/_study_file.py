"""From TOML text and overrides to checked tables, with one clear message for a wrong key or type."""

import reprlib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from hybridfit._errors import StudyError, suggestion
from hybridfit._study._tables import Entry, StudyTables

_PLUGIN_KEYS = ("interpolation", "activation", "output_activation", "scaler", "algorithm")
_EXPECTED = {
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "string_type": "should be text in quotes",
    "list_type": "should be a list",
    "float_parsing": "should be a number",
    "int_parsing": "should be a whole number",
    "int_from_float": "should be a whole number",
    "bool_parsing": "should be true or false",
    "too_short": "should not be empty",
}


def read_toml(path: Path) -> dict[str, Any]:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls", ".mat"):
        raise StudyError(
            f"{path} is data, not a study. Name it under [data] files in a study file, and give that. "
            "'hybridfit example microbial FOLDER' writes one to start from."
        )
    return toml_in(path, "study")


def toml_in(path: Path, kind: str) -> dict[str, Any]:
    """`kind` says in messages what the file is meant to be."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise StudyError(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not UTF-8 text. Save the {kind} with the encoding UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise StudyError(f"{path} is not valid TOML: {error}.") from None


def overridden(tables: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the tables with the values of some dotted keys replaced."""
    result = dict(tables)
    for dotted, value in overrides.items():
        *parents, last = keys = _split(dotted)
        table = result
        for depth, key in enumerate(parents, 1):
            inner = table.get(key, {})
            if not isinstance(inner, Mapping):
                if not (main_key := _main_key(keys[:depth])):
                    raise StudyError(f"Cannot set {dotted}: {'.'.join(keys[:depth])} is not a table.")
                inner = {main_key: inner}
            table[key] = dict(inner)
            table = table[key]
        table[last] = value
    return result


def validated(tables: Mapping[str, Any]) -> StudyTables:
    try:
        return StudyTables.model_validate(tables)
    except ValidationError as error:
        raise StudyError(explained(error, _nearest_key)) from None


def _split(dotted: str) -> list[str]:
    """TOML's own rules, so that a quoted key may hold dots and spaces."""
    try:
        node: Any = tomllib.loads(f"{dotted} = 0")
    except tomllib.TOMLDecodeError:
        return dotted.split(".")
    keys = []
    while isinstance(node, dict):
        key, node = next(iter(node.items()))
        keys.append(key)
    return keys


def _table_in(annotation: Any) -> type[BaseModel] | None:
    options = (annotation, *get_args(annotation))
    return next((kind for kind in options if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _table_at(keys: Sequence[str | int]) -> type[BaseModel] | None:
    """The schema of the table that these keys lead to."""
    if not keys:
        return StudyTables
    field = StudyTables.model_fields.get(str(keys[0]))
    return _table_in(field.annotation) if field else None


def _main_key(keys: Sequence[str]) -> str | None:
    """The key that a plain value stands for, where a table may stand as well."""
    kind = _table_at(keys)
    is_entry = kind is not None and issubclass(kind, Entry)
    if len(keys) == 2 + is_entry and keys[-1] in _PLUGIN_KEYS:
        return "name"
    return kind.main_key if kind and issubclass(kind, Entry) and len(keys) == 2 else None


def explained(error: ValidationError, nearest_key: Callable[[list[str]], str]) -> str:
    """One message for a table that was refused. `nearest_key` gives the advice on an unknown key."""
    # A misspelt key also leaves one missing, and the misspelling is the cause.
    first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    fault, location, message, given = first["type"], first["loc"], first["msg"], first["input"]
    # Pydantic adds list positions and the branches of unions, and an event's updates have no key in the file.
    keys = [part for part in location if isinstance(part, str) and "[" not in part]
    if keys[:1] == ["events"] and keys[2:3] == ["updates"]:
        del keys[2]
    if fault == "extra_forbidden":
        return f"Unknown key '{'.'.join(keys)}'.{nearest_key(keys)}"
    dotted = ".".join(key for key in keys if key not in ("str", "int", "float"))
    if fault == "missing":
        return f"The key '{dotted}' is missing."
    expected = _EXPECTED.get(fault) or message.removeprefix("Value error, ").removeprefix("Input ")
    if expected.startswith("should"):
        return f"'{dotted}' {expected}, but it is {reprlib.repr(given)}."
    return f"'{dotted}': {expected.rstrip('.')}."


def _nearest_key(keys: Sequence[str]) -> str:
    table = _table_at(keys[:-1])
    known = list(table.model_fields) if table else []
    for name in ("data", "network", "training", "clustering"):
        other = _table_at([name])
        if other and other is not table and keys[-1] in other.model_fields:
            return f" It belongs under [{name}].{suggestion(keys[-1], known)}"
    return suggestion(keys[-1], known) or f" The keys here are {', '.join(known)}."
