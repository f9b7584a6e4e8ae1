"""Trims lists in a call's inputs until the prompt fits a number of tokens."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

from prompeter.errors import RenderError, did_you_mean
from prompeter.prompt.iterators import materialize
from prompeter.providers.history import read_turns
from prompeter.providers.turns import Call, Media, Part, Result, Turn
from prompeter.render.items import as_list
from prompeter.render.renderer import Renderer
from prompeter.render.section_renderer import LISTS
from prompeter.render.values import Values, copy_containers

_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}=*")


class _Cuts(NamedTuple):
    """The ways to shorten one list."""

    steps: int
    after: Callable[[int], list[Any]]
    """Returns what is left after some of the steps."""


def fit(
    renderer: Renderer,
    inputs: Values,
    max_tokens: int,
    count_tokens: Callable[[str], int],
    drop: Sequence[str],
    placeholders: Sequence[str],
) -> dict[str, Any]:
    inputs = materialize(dict(inputs))
    lists = _lists(renderer, inputs, [drop] if isinstance(drop, str) else drop)
    histories = {name: items for name in placeholders if isinstance(items := inputs.get(name), list | tuple)} | lists
    turns = {name: [_turns_in(item) for item in items] for name, items in histories.items() if name not in LISTS}
    media = set(_media_data(part for read in turns.values() for each in read for turn in each for part in turn.parts))
    cuts = {name: _cuts(items, turns.get(name, []), name in placeholders) for name, items in lists.items()}

    def trimmed(taken: dict[str, int]) -> dict[str, Any]:
        """Return the inputs after the given number of cuts in each list."""
        return dict(inputs) | {name: cuts[name].after(count) for name, count in taken.items() if count}

    def tokens(taken: dict[str, int]) -> Any:
        # A copy, since a Jinja template may append to what it is given.
        text = renderer.text(copy_containers(trimmed(taken)))
        counted: Any = count_tokens(_BASE64.sub(lambda run: "" if run[0] in media else run[0], text) if media else text)
        if not isinstance(counted, Real):
            raise RenderError("count_tokens must return a number, as `lambda text: len(encode(text))` does.")
        return counted

    def fewest_cuts(name: str) -> int:
        counts = range(taken[name])
        return bisect_left(counts, True, key=lambda count: tokens(taken | {name: count}) <= max_tokens)

    if tokens({}) <= max_tokens:
        return trimmed({})
    taken = {name: each.steps for name, each in cuts.items()}
    if (least := tokens(taken)) > max_tokens:
        emptied = f" even with {' and '.join(lists)} empty" if lists else ""
        raise RenderError(
            f"takes {least} tokens{emptied}, and max_tokens is {max_tokens}.",
            code="does_not_fit",
            hint="Shorten the other inputs, or name more lists in drop=.",
            details={"tokens": least, "max_tokens": max_tokens},
        )
    for name in reversed(taken):  # Starting from empty lists, the one that is dropped last gets its items back first.
        taken[name] = fewest_cuts(name)
    return trimmed(taken)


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


def _media_data(parts: Iterable[Part]) -> Iterator[str]:
    """Yield the base64 of each image, recording and document, which no model counts as text."""
    for part in parts:
        if isinstance(part, Result) and isinstance(part.content, list):
            yield from _media_data(part.content)
        elif isinstance(part, Media) and (inline := part.inline) and not inline[0].startswith("text/"):
            yield inline[1]


def _cuts(items: list[Any], turns: list[list[Turn]], is_placeholder: bool) -> _Cuts:
    """A conversation loses its oldest turns, and any other list its last items."""
    if not is_placeholder and not (turns and all(turns)):
        return _Cuts(len(items), lambda count: items[:-count])
    kept = [index for index, each in enumerate(turns) if each and each[0].role in ("system", "developer")]
    starts = [*_starts(turns), len(items)] if items else []

    def after(count: int) -> list[Any]:
        start = starts[count - 1]
        return [items[index] for index in kept if index < start] + items[start:]

    return _Cuts(len(starts), after)


def _turns_in(item: Any) -> list[Turn]:
    try:
        return read_turns(item, "")
    except RenderError:
        return []


def _starts(turns: list[list[Turn]]) -> Iterator[int]:
    """Yield each later index at which a conversation may start: not within a tool exchange, nor after a thought."""
    parts = [[part for turn in each for part in turn.parts] for each in turns]
    first_results: dict[str, int] = {}
    ends = [0] * len(parts)
    for index in reversed(range(len(parts))):  # Some servers use one id for many calls.
        first_results |= {part.id: index for part in parts[index] if isinstance(part, Result)}
        ends[index] = max((first_results.get(p.id, 0) for p in parts[index] if isinstance(p, Call)), default=0)
    open_until = 0
    for index in range(1, len(turns)):
        open_until = max(open_until, ends[index - 1])
        role = turns[index][0].role if turns[index] else None
        follows_thought = role == "assistant" and any(type(part) is Part for part in parts[index - 1][-1:])
        if index > open_until and role not in ("tool", "function") and not follows_thought:
            yield index
