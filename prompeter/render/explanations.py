"""Says why a render failed in words for a template's author, who may not know Python."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from prompeter.errors import brief, nearest

_KINDS = {
    "str": "a text",
    "int": "a number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "dict": "a mapping",
    "NoneType": "None",
    "builtin_function_or_method": "a method",
}
_CONVERT = "Convert a text with |int or |float."
# Python's message, and ours. Each {} takes the kind of value that a group of the pattern names.
_REWORDINGS = {
    r'can only concatenate (str) \(not "(\w+)"\).*': "+ cannot combine {} and {}. Join texts with ~. " + _CONVERT,
    r"unsupported operand type.*: '(\w+)' and '(\w+)'": "cannot calculate with {} and {}. " + _CONVERT,
    r"'..?' not supported between instances of '(dict)' and 'dict'": "{} has no order. Use sort(attribute='key').",
    r"'..?' not supported between instances of '(\w+)' and '(\w+)'": "cannot compare {} with {}. " + _CONVERT,
    r"'builtin_function_or_method' object is not iterable": "this is a method. Add (), or write ['items'] for a key.",
    r"'(\w+)' object is not iterable": "this needs a list, not {}.",
    r"object of type '(\w+)' has no len\(\)": "{} has no length.",
    r"type (\w+) doesn't define __round__ method": "cannot round {}. " + _CONVERT,
    r"'(\w+)' object is not callable": "{} cannot be called. Remove the parentheses.",
    r"(?:too many|not enough) values to unpack.*": "the names do not match the values. For a mapping, use .items().",
}
NOT_INPUTS = {
    "len": "To count, write items|length.",
    "str": "To make a text, write value|string.",
    "int": "To make a number, write value|int.",
    "loop": "'loop' exists only within {% for %}, and not in a template that is included there.",
    "forloop": "Jinja calls it 'loop', as in loop.index.",
    **dict.fromkeys(("null", "nil"), "For no value, write none."),
    **dict.fromkeys(("raise_exception", "strftime_now"), "That function is not built in. Pass it, or remove the call."),
}
"""Hints for the names that count as inputs here, and mean something else in other template languages."""


def explain(error: Exception) -> str:
    message = str(error)[:500].rstrip(".") or type(error).__name__
    for pattern, ours in _REWORDINGS.items():
        if match := re.fullmatch(pattern, message):
            return ours.format(*map(_kind, match.groups()))
    return message if message.endswith("?") else f"{message}."


def explain_absent(owner: Any, key: Any) -> str:
    """Say that a value lacks a key, an attribute or an item."""
    kind = _kind(type(owner).__name__)
    if not isinstance(key, str):
        return f"{kind} has no item {brief(key)}."
    advice = "If it is optional, test it with 'is defined', or add |default('')."
    if isinstance(owner, Mapping):
        meant = nearest(key, [each for each in islice(owner, 200) if isinstance(each, str)], cutoff=0.75)
        return f"a mapping has no key {brief(key)}. {f'Did you mean {meant!r}?' if meant else advice}"
    if isinstance(owner, str | list | tuple) and key in ("length", "join", "first", "last", "trim"):
        advice = f"Write |{key} for the filter."
    elif isinstance(owner, list | tuple):
        advice = "To read that from each item, use {% for %}."
    return f"{kind} has no {brief(key)}. {advice}"


def _kind(type_name: str) -> str:
    return _KINDS.get(type_name, f"a value of type {type_name}")
