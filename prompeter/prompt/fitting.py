"""Trims lists in a call's inputs until the prompt fits a number of tokens."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from prompeter.errors import RenderError, did_you_mean
from prompeter.render.items import as_list
from prompeter.render.renderer import Renderer
from prompeter.render.section_renderer import LISTS
from prompeter.render.values import Values, copy_containers


def fit(
    renderer: Renderer, inputs: Values, max_tokens: int, count_tokens: Callable[[str], int], drop: Sequence[str]
) -> dict[str, Any]:
    lists = _lists(renderer, inputs, [drop] if isinstance(drop, str) else drop)
    droppable = sum(map(len, lists.values()))

    def without(count: int) -> dict[str, Any]:
        trimmed = dict(inputs)
        for name, items in lists.items():
            if cut := min(count, len(items)):
                trimmed[name] = items[:-cut]
            count -= cut
        return trimmed

    def tokens(count: int) -> Any:
        # A copy, since a Jinja template may append to what it is given.
        counted: Any = count_tokens(renderer.text(copy_containers(without(count))))
        if not isinstance(counted, Real):
            raise RenderError("count_tokens must return a number, as `lambda text: len(encode(text))` does.")
        return counted

    if tokens(0) <= max_tokens:
        return without(0)
    if (least := tokens(droppable)) > max_tokens:
        emptied = f" even with {' and '.join(lists)} empty" if lists else ""
        raise RenderError(
            f"takes {least} tokens{emptied}, and max_tokens is {max_tokens}.",
            code="does_not_fit",
            hint="Shorten the other inputs, or name more lists in drop=.",
            details={"tokens": least, "max_tokens": max_tokens},
        )
    return without(bisect_left(range(droppable), True, lo=1, key=lambda count: tokens(count) <= max_tokens))


def _lists(renderer: Renderer, inputs: Values, names: Sequence[str]) -> dict[str, list[Any]]:
    known = renderer.interface.inputs
    lists = {}
    for name in names:
        if name not in known and name not in inputs and name not in LISTS:
            raise RenderError(f"drop= names {name!r}, which is no input.{did_you_mean(name, known)}")
        items = inputs.get(name)
        if items is None and name in known:
            items = copy_containers(known[name].default)
        if items is not None:
            if not isinstance(items, Sequence):
                raise RenderError(f"{name} must be a list, not {type(items).__name__}.")
            lists[name] = as_list(items, name)
    return lists
