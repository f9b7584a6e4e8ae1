"""Text that is the same in every process: sets are sorted, and memory addresses are refused."""

import dataclasses
import re
from collections import deque
from collections.abc import Collection, ItemsView, Iterator, MappingView, ValuesView
from copy import deepcopy
from types import BuiltinFunctionType, MethodType, SimpleNamespace
from typing import Any

from pydantic import BaseModel

from prompeter.errors import RenderError

_MAYBE_SET = re.compile(r"\{(?!\}|'[^'\\]*': |\d+: )")  # a brace that does not plainly open a dict
_ADDRESS = re.compile(r" at 0x([0-9a-fA-F]+)")
SCALARS = frozenset({str, int, float, bool, type(None)})


def ordered(value: Any) -> Any:
    """Return the members of a set sorted by their text, and any other value as it is."""
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=lambda member: (_with_order(member), type(member).__name__))
    return value


def stable_text(value: Any) -> str:
    """Return ``str(value)``, or raise if that would differ from one process to the next."""
    if type(value) in (BuiltinFunctionType, MethodType):
        name = value.__name__
        raise RenderError(f"this prints the method {name!r}. Call it, or write [{name!r}] for a key.")
    refuse_addresses(text := _with_order(value), value)
    return text


def refuse_addresses(text: str, value: Any) -> None:
    """Raise if a text that was made from `value` shows where in memory a part of it lies."""
    if " at 0x" in text:
        addresses = {int(digits, 16) for digits in _ADDRESS.findall(text)}
        for part in _parts(value):
            if id(part) in addresses:
                advice = "Add |list or |join" if isinstance(part, Iterator) else "Print an attribute, or add a __str__"
                raise RenderError(
                    f"this prints a {type(part).__name__} as its address in memory. {advice}.", code="unprintable"
                )


def _with_order(value: Any) -> str:
    text = str(value)
    if "{" in text and _MAYBE_SET.search(text) and (copy := with_sorted_sets(value)) is not value:
        text = str(copy)
    return text if type(text) is str else str.__str__(text)


class _SortedSet(set[Any]):
    """Stands in for a set or a frozenset, with its members in order."""

    def __init__(self, original: Any) -> None:
        super().__init__(original)
        self._members = [with_sorted_sets(member) for member in ordered(original)]
        self._form = "{%s}" if type(original) is set else f"{type(original).__name__}({{%s}})"

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members)

    def __repr__(self) -> str:
        return self._form % ", ".join(map(repr, self._members))

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self._members))


def with_sorted_sets(value: Any) -> Any:
    """Return a value that prints like `value`, but with every set in it sorted."""
    if isinstance(value, ItemsView | ValuesView):  # A view cannot be copied.
        is_items = isinstance(value, ItemsView)
        mapping = dict(value if is_items else enumerate(value))
        copy = with_sorted_sets(mapping)
        return value if copy is mapping else copy.items() if is_items else copy.values()
    parts = list(_parts(value))
    sets = {id(part): _SortedSet(part) for part in parts if isinstance(part, set | frozenset) and len(part) > 1}
    if not sets:
        return value
    # What deepcopy finds in its memo, it takes as the copy. So only the containers around the sets are copied.
    return deepcopy(value, {id(p): p for p in parts if isinstance(p, MappingView) or not _fields(p)} | sets)


def members(value: Any) -> Collection[Any]:
    """Return what a built-in container holds, and nothing for any other value."""
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, (list, tuple, set, frozenset, deque, MappingView)):
        return value  # type: ignore[return-value]
    return [value.__self__] if type(value) in (BuiltinFunctionType, MethodType) else ()


def _fields(value: Any) -> Collection[Any]:
    if isinstance(value, BaseModel):
        return [member for _, member in value]
    if dataclasses.is_dataclass(type(value)):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return members(value)


def _parts(value: Any) -> Iterator[Any]:
    """Yield a value and all that it holds, each once, leaving out texts and numbers."""
    pending, seen = [value], {}
    while pending:
        if id(part := pending.pop()) not in seen:
            seen[id(part)] = part
            yield part
            pending += [member for member in _fields(part) if type(member) not in SCALARS]
