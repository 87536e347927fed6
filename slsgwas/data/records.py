"""Dataclasses from JSON, checked against their type annotations."""

import re
import sys
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a finite number",
    bool: "true or false",
    list: "a list",
}
_SURROGATE = re.compile(r"[\ud800-\udfff]")  # JSON can hold half a character
_hints = cache(get_type_hints)


def decode(kind: Any, value: Any, where: str) -> Any:
    """`value` as a `kind`. A ValueError names the place, such as models[0].intercept."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None and NoneType in parts else decode(parts[0], value, where)
    if kind is float and type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return float(value)
    if kind is str and isinstance(value, str) and not _SURROGATE.search(value):
        return value
    if kind is type(value) and (kind is bool or (kind is int and abs(value) < 2**63)):
        return value
    if origin is list and isinstance(value, list):
        texts = parts[0] is str and set(map(type, value)) <= {str}
        if texts and not _SURROGATE.search("".join(value)):
            return value
        return [decode(parts[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
    if origin is dict and isinstance(value, dict) and not _SURROGATE.search("".join(value)):
        return {key: decode(parts[1], item, f"{where}.{key}") for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        return _record(kind, value, where)
    raise ValueError(f"{where} is not {_NAMES.get(origin or kind, 'an object')}")


def _record(kind: Any, value: dict[str, Any], where: str) -> Any:
    """Unknown keys are ignored."""
    decoded = {}
    for field in fields(kind):
        name = field.name
        if name in value:
            decoded[name] = decode(_hints(kind)[name], value[name], f"{where}.{name}")
        elif field.default is MISSING and field.default_factory is MISSING:
            raise ValueError(f"{where} has no {name}")
    try:
        return kind(**decoded)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
