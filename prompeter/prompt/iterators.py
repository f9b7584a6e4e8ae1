"""Turns the iterators among a call's inputs into lists, so that they can be rendered more than once."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from prompeter.errors import RenderError
from prompeter.limits import DEFAULT_LIMITS

_MOST_ITEMS = DEFAULT_LIMITS.steps


def materialize(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Return a value with a list in place of each iterator in it, which the first render would use up."""
    if isinstance(value, Iterator) and len(value := list(islice(value, _MOST_ITEMS + 1))) > _MOST_ITEMS:
        message = f"an iterator among the inputs has more than {_MOST_ITEMS:,} items."
        raise RenderError(message, code="limit_exceeded", hint="Pass a list of those that the prompt reads.")
    if type(value) not in (list, tuple, dict) or id(value) in within:
        return value
    members = list(value.values() if type(value) is dict else value)
    kept = [materialize(member, (*within, id(value))) for member in members]
    if all(new is old for new, old in zip(kept, members, strict=True)):
        return value
    return dict(zip(value, kept, strict=True)) if type(value) is dict else type(value)(kept)
