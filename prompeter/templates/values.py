"""How the values of a call are typed and printed."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from numbers import Integral, Number
from typing import Any, Literal

from pydantic import BaseModel

from prompeter.errors import RenderError

InputType = Literal["string", "integer", "number", "boolean", "list", "object"]
Values = Mapping[str, Any]
Message = dict[str, Any]
Filters = Mapping[str, Callable[..., Any]]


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
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)  # a set's own order differs between processes
    return str(value)


def readable_json(value: Any, indent: int | str | None = None) -> str:
    """JSON for a model to read: in the given order, with nothing escaped that need not be."""
    return json.dumps(value, ensure_ascii=False, indent=indent, default=_jsonable)


def printed(value: Any, name: str) -> str:
    """Return the text that stands for the input `name` outside Jinja."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        raise RenderError(f"input {name!r} is bytes. Decode it first.")
    try:
        if isinstance(value, (int, float)) or not isinstance(value, (list, tuple, Mapping, set, frozenset)):
            return str(value)
        return readable_json(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise RenderError(f"input {name!r} cannot be printed: {error}.") from None


def fresh(value: Any) -> Any:
    """Copy the lists and dicts in a value, so that a template or a caller may change them."""
    if type(value) is dict:
        return {key: fresh(member) for key, member in value.items()}
    return [fresh(member) for member in value] if type(value) is list else value
