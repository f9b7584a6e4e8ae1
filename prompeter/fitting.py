"""Trims lists in a call's inputs until the prompt fits a number of tokens."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from prompeter.errors import RenderError, did_you_mean
from prompeter.prompt import Prompt
from prompeter.templates.items import as_list
from prompeter.templates.section_renderer import LISTS
from prompeter.templates.values import Values, fresh


def fit(
    prompt: Prompt, inputs: Values, max_tokens: int, count_tokens: Callable[[str], int], drop: Sequence[str]
) -> dict[str, Any]:
    lists = _lists(prompt, inputs, [drop] if isinstance(drop, str) else drop)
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
        counted: Any = count_tokens(prompt.render(**fresh(without(count))))
        if not isinstance(counted, Real):
            raise RenderError("count_tokens must return a number, as `lambda text: len(encode(text))` does.")
        return counted

    if tokens(0) <= max_tokens:
        return without(0)
    if (least := tokens(droppable)) > max_tokens:
        emptied = f" even with {' and '.join(lists)} empty" if lists else ""
        raise RenderError(
            f"{prompt.ref}: takes {least} tokens{emptied}, and max_tokens is {max_tokens}. "
            "Shorten the other inputs, or name more lists in drop=."
        )
    return without(bisect_left(range(droppable), True, lo=1, key=lambda count: tokens(count) <= max_tokens))


def _lists(prompt: Prompt, inputs: Values, names: Sequence[str]) -> dict[str, list[Any]]:
    known = prompt.inputs
    lists = {}
    for name in names:
        if name not in known and name not in inputs and name not in LISTS:
            raise RenderError(f"{prompt.ref}: drop= names {name!r}, which is no input.{did_you_mean(name, known)}")
        items = inputs.get(name)
        if items is None and name in known:
            items = known[name].default
        if items is not None:
            if not isinstance(items, Sequence):
                raise RenderError(f"{prompt.ref}: {name} must be a list, not {type(items).__name__}.")
            lists[name] = as_list(items, name)
    return lists
