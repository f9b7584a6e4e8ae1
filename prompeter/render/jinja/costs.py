"""Refuses a call of a method or a filter before it starts, if its result or its time would pass a limit.

Each check takes the budget, then the value that the method or filter works on, and then the call's arguments.
"""

import codecs
import re
from collections.abc import Callable
from itertools import islice
from typing import Any

from prompeter.errors import RenderError
from prompeter.render.budget import CONTAINERS, ITEM, SHORT, Budget, stop
from prompeter.render.jinja.printing import check_size, expect_text, measure, printable, show
from prompeter.render.stable_text import members

NUMBERS = (int, float)
TEXTS = (str, bytes)


def check_padding(budget: Budget, text: Any, width: int = 80, *fill: Any) -> None:
    expect_text(budget, width, text, *fill)


def check_replace(budget: Budget, text: Any, old: Any, new: Any, count: int | None = -1) -> None:
    if len(text) * len(new) > SHORT:
        found = text.count(old) if count is None or count < 0 else min(text.count(old), count)
        expect_text(budget, len(text) + found * (len(new) - len(old)), text, new)


def check_search(budget: Budget, text: Any, other: Any = None, *_: Any, chars: Any = None, **__: Any) -> None:
    """Stripping, and searching from the end, may compare all of one text at each place in the other."""
    if isinstance(needle := other or chars, TEXTS):
        budget.expect_time(len(text) * len(needle) / 4)


def count_lines(text: Any) -> int:
    return 1 + int(sum(map(text.count, "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029" if isinstance(text, str) else b"\n\r")))


def check_words(budget: Budget, text: Any, word: str = r"\S+", size: int = 2 * ITEM) -> None:
    """Refuse to take a text apart if its words, at `size` bytes each, or the copies on the way would not fit."""
    budget.expect_memory(len(text) * size // ITEM)
    if len(text) > (most := budget.limits.memory // size):
        words = re.finditer(word if isinstance(text, str) else word.encode(), text)
        if next(islice(words, most, None), None):
            stop("memory", budget.limits.memory)


def _check_split(budget: Budget, text: Any, sep: Any = None, maxsplit: int = -1) -> None:
    if len(text) > SHORT and not 0 <= maxsplit <= budget.limits.memory // (2 * ITEM):
        if sep:
            budget.expect_memory(2 * ITEM * text.count(sep))
        else:
            check_words(budget, text)


def _check_rsplit(budget: Budget, text: Any, sep: Any = None, maxsplit: int = -1) -> None:
    check_search(budget, text, sep)
    _check_split(budget, text, sep, maxsplit)


def check_tags(budget: Budget, text: Any) -> None:
    """Removing tags copies the rest of the text for each tag, and then splits it into words."""
    budget.expect_time(len(text) * min(text.count("<"), text.count(">")) / 50)
    check_words(budget, text, r"&|[^\s&]+")


def check_escape(budget: Budget, text: Any) -> None:
    if isinstance(text, str) and len(text) > SHORT:
        expect_text(budget, len(text) + 4 * sum(map(text.count, "&<>'\"")), text)


def _check_codec(budget: Budget, text: Any, encoding: str = "utf-8", errors: str = "strict") -> None:
    codec = codecs.lookup(encoding).name
    if codec in ("punycode", "idna"):
        budget.expect_time(100 * len(text) ** 2)
    if "escape" in codec or errors not in ("strict", "ignore", "replace"):
        budget.expect_memory(len(text) * (100 if errors == "namereplace" else 10))


def _check_translate(budget: Budget, text: Any, table: Any, *_: Any, **__: Any) -> None:
    targets = [t for t in (table.values() if isinstance(table, dict) else members(table)) if isinstance(t, str)]
    expect_text(budget, len(text) * max(map(len, targets), default=1), text, *targets)


def check_indent(budget: Budget, text: Any, width: Any = 4, *_: Any, **__: Any) -> None:
    text, size = str(text) if isinstance(text, str) else "", len(width) if isinstance(width, str) else width
    expect_text(budget, len(text) + count_lines(text) * (2 * ITEM + size), text, width)


def check_wordwrap(
    budget: Budget, text: Any, width: int = 79, break_long_words: Any = True, wrapstring: Any = "", *_: Any, **__: Any
) -> None:
    check_words(budget, text, r"[^-\s]+|[^\S \t]", 4 * ITEM)
    if break_long_words:  # Each line that is cut from a long word copies the rest of it.
        budget.expect_time(_squares(r"(?<!\S)\S{999,}|(?<!\s)\s{999,}", text) / (20 * max(width, 1)))
    lines = count_lines(str(text)) + 2 * len(text) // max(width, 1)
    expect_text(budget, lines * len(wrapstring or ""), text)


def check_urlize(budget: Budget, text: Any, *args: Any, **kwargs: Any) -> None:
    """Each word may become a link, which repeats the arguments. Each mark in a row of them scans that row."""
    extra = sum(len(show(budget, argument)) for argument in (*args, *kwargs.values()))
    check_words(budget, text := str(text), size=8 * ITEM + extra)
    check_escape(budget, text)
    budget.expect_time(20 * _squares(r"[)>.,]{9,}", text.replace("&gt;", ">")))


def _squares(pattern: str, text: str) -> int:
    return sum(len(run) ** 2 for run in re.findall(pattern, text))


def comparisons_at_once(budget: Budget, item: Any, container: Any) -> int:
    """Return with how many of a container's members an item can be compared between two checks of the clock."""
    if type(item) in NUMBERS or budget.is_input(container):
        return len(container)
    if type(item) is str:
        return 10**8 // (len(item) + 1) + 1
    size = 0 if budget.is_input(item) else measure(budget, [item], "memory")
    return 10**8 // (size + 10**5) + 1  # The measure leaves out the inputs, which may be large.


def _check_scan(budget: Budget, owner: Any, item: Any = None, *_: Any) -> None:
    if isinstance(owner, CONTAINERS) and len(owner) > comparisons_at_once(budget, item, owner):
        check_size(budget, owner)


def _check_sort(budget: Budget, owner: Any, *, key: Any = None, reverse: Any = False) -> None:
    if key is not None:
        raise RenderError("sort(key=...) is not available. Use the filter sort(attribute=...).")
    check_size(budget, owner)


def _check_join(budget: Budget, separator: Any, items: Any) -> None:
    texts = [item for item in items if isinstance(item, TEXTS)]
    if hasattr(separator, "__html__"):  # Markup also joins what is no text.
        measure(budget, items, "output")
    expect_text(budget, sum(map(len, texts)) + len(separator) * len(items), separator, *texts)


METHOD_CHECKS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), check_padding),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "rfind", "rindex", "rpartition"), check_search),
    **dict.fromkeys(("encode", "decode"), _check_codec),
    **dict.fromkeys(("count", "index", "remove"), _check_scan),
    **dict.fromkeys(("striptags", "unescape"), check_tags),
    "escape": lambda budget, owner, text: check_escape(budget, printable(budget, text)),
    "expandtabs": lambda budget, text, tabsize=8: expect_text(
        budget, tabsize * text.count("\t" if isinstance(text, str) else b"\t"), text
    ),
    "extend": lambda budget, owner, items: budget.expect_memory(ITEM * len(items)),
    "hex": lambda budget, owner, *_, **__: budget.expect_memory(3 * len(owner)),
    "join": _check_join,
    "replace": check_replace,
    "rsplit": _check_rsplit,
    "sort": _check_sort,
    "split": _check_split,
    "splitlines": lambda budget, text, *_, **__: budget.expect_memory(2 * ITEM * count_lines(text)),
    "to_bytes": lambda budget, number, length=1, *_, **__: budget.expect_memory(length),
    "translate": _check_translate,
}
