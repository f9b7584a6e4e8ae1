"""How the values of a call are typed and printed."""

import dataclasses
import json
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from numbers import Integral, Number
from typing import Any, Literal

from pydantic import BaseModel

from prompeter.errors import RenderError
from prompeter.render.stable_text import ordered, stable_text, with_sorted_sets

InputType = Literal["string", "integer", "number", "boolean", "list", "object"]
Values = Mapping[str, Any]
Message = dict[str, Any]
Filters = Mapping[str, Callable[..., Any]]

_CONTAINERS = (dict, list, tuple, set)
_LISTED = (Iterator, KeysView, ValuesView, ItemsView, range)


def type_of(value: object) -> InputType | None:
    """Return the narrowest input type that a value has."""
    if isinstance(value, str):
        return "string"
    if isinstance(value, list | tuple):
        return "list"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, Number):
        return "integer" if isinstance(value, Integral) else "number"
    return None if value is None else "object"


def accepts(declared: InputType | None, actual: InputType | None) -> bool:
    """Whether every value of type `actual` passes as `declared`."""
    return declared in (None, actual) or (declared, actual) == ("number", "integer")


def _jsonable(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return with_sorted_sets(value).model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return ordered(value)
    return list(value) if isinstance(value, _LISTED) else stable_text(value)


def json_encoder(indent: int | str | None = None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, indent=indent, default=_jsonable)


def readable_json(value: Any, indent: int | str | None = None) -> str:
    """JSON for a model to read: in the given order, with nothing escaped that need not be."""
    return json_encoder(indent).encode(value)


def printed(value: Any, name: str) -> str:
    """Return the text that stands for the input `name` outside Jinja."""
    if isinstance(value, str):
        return str.__str__(value)  # a plain str, since a subclass may format differently
    if type(value) is int and value.bit_length() < 64:
        return str(value)
    if isinstance(value, bytes):
        raise RenderError(f"input {name!r} is bytes. Decode it first.")
    try:
        if isinstance(value, (int, float)) or not isinstance(value, (list, tuple, Mapping, set, frozenset, *_LISTED)):
            return stable_text(value)
        return readable_json(value)
    except RenderError as error:
        raise error.prefixed(f"input {name!r}") from None
    except (TypeError, ValueError, RecursionError) as error:
        raise RenderError(f"input {name!r} cannot be printed: {error}.") from None


def copy_containers(value: Any) -> Any:
    """Copy the built-in containers in a value, so that a template or a caller may change them."""
    return _copy(value, {}) if type(value) in _CONTAINERS else value


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    kind = type(value)
    if kind not in _CONTAINERS:
        return value
    if kind is tuple or kind is set:
        return kind(_copy(member, copies) for member in value)
    if id(value) not in copies:  # a value may hold itself
        copies[id(value)] = copy = kind()
        if kind is dict:
            copy.update((key, _copy(member, copies)) for key, member in value.items())
        else:
            copy.extend(_copy(member, copies) for member in value)
    return copies[id(value)]
