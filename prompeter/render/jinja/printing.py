"""Turns a template's values into text, and measures those that could be endless to print, hash or compare.

A list that holds one list twice, sixty levels deep, is tiny in memory and has 2**60 leaves. Only what a template
builds can explode like that, so a value of the caller's is not looked into unless the template has repeated it.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeVar

from jinja2.runtime import LoopContext

from prompeter.errors import RenderError
from prompeter.render.budget import CURRENT, ITEM, SHORT, Budget, stop
from prompeter.render.stable_text import SCALARS, members, ordered, refuse_addresses, stable_text, with_sorted_sets

T = TypeVar("T")

_NO_ITERATORS = SCALARS | {list, tuple, dict}
_PERCENT_SIZES = re.compile(r"%(?:\([^()]*\))?[-#0 +]*(\*|\d*)(?:\.(\*|\d*))?.?")


def measure(budget: Budget, values: Collection[Any], limit: str) -> int:
    """Return about how many characters some values print as, and refuse them if that passes the named limit."""
    most: int = getattr(budget.limits, limit)
    seen: dict[int, Any] = {}  # Holding each value keeps its id from being reused.
    sizes: dict[tuple[int, bool], int] = {}

    def total(held: Collection[Any], is_repeated: bool) -> int:
        budget.check_clock()
        if (size := 3 * len(held)) <= most and type(held) is not range:
            kinds = set(map(type, held))  # A long list is mostly of one kind.
            if kinds == {float} or (kinds == {int} and max(max(held), -min(held)) < 2**64):
                size += 4 * len(held) if float in kinds else 0
            else:
                size += sum(map(len, held) if kinds == {str} else map(size_of, held, repeat(is_repeated)))
        return size if size <= most else stop(limit, most)

    def size_of(value: Any, is_repeated: bool) -> int:
        if isinstance(value, (str, bytes)):
            return len(value)
        if type(value) in SCALARS:
            return value.bit_length() // 4 if type(value) is int else 4
        key = id(value), (is_repeated := is_repeated or id(value) in seen)
        seen[id(value)] = value
        if key not in sizes and (is_repeated or type(value) is range or not budget.is_input(value)):
            if limit == "memory":  # A comparison ends at a value that holds itself, but printing may not.
                sizes[key] = 0
            sizes[key] = total(value if type(value) is range else members(value), is_repeated)
        return sizes.get(key, 0)

    return total(values, False)


def check_size(budget: Budget, value: T, limit: str = "memory") -> T:
    """Return a value, unless it is too large to hash or compare or, with the limit "output", to print."""
    budget.check_clock()
    if type(value) not in SCALARS and not budget.is_input(value):
        measure(budget, [value], limit)
    return value


def iterate(budget: Budget, value: Any) -> Any:
    """Prepare a value for code that iterates it: a set is sorted, and a long walk checks the clock."""
    if type(value) is list and len(value) <= SHORT:
        return value
    value = ordered(value)
    if isinstance(value, (str, bytes, list, tuple, range)) and len(value) > SHORT:
        budget.expect_memory(0 if isinstance(value, (list, tuple)) else ITEM * len(value))
    elif not isinstance(value, Iterator) or isinstance(value, LoopContext):
        return value
    return with_clock_checks(budget, value)


def listed(value: Any) -> Any:
    """Return an iterator's items as a list, which can be read twice and printed. Return any other value as it is."""
    if type(value) in _NO_ITERATORS or not isinstance(value, Iterator) or isinstance(value, LoopContext):
        return value
    return (budget := CURRENT.get()).charge(list(with_clock_checks(budget, value)))


def with_clock_checks(budget: Budget, items: Iterable[T]) -> Iterator[T]:
    may_be_endless = isinstance(items, Iterator)
    for count, item in enumerate(items):
        budget.check_clock()
        if may_be_endless and not count % SHORT:
            budget.expect_memory(ITEM * count)
        yield item


def show(budget: Budget | None, value: Any) -> str:
    """Return the text of a value. A template without loops and operations runs without a budget."""
    if type(value) in SCALARS:
        return str(value)
    is_flat = type(value) is list and len(value) <= ITEM and SCALARS.issuperset(map(type, value))
    if is_flat and not (budget and budget.has_large_text) and len(text := str(value)) <= SHORT:
        return text
    return budget.charge(stable_text(check_size(budget, value, "output"))) if budget else stable_text(value)


def printable(budget: Budget, value: Any) -> Any:
    """Return a value for other code to print. That code's result must pass `refuse_addresses`."""
    return value if type(value) in SCALARS else with_sorted_sets(check_size(budget, value, "output"))


def expect_text(budget: Budget, length: int, *sources: Any) -> None:
    """Refuse to make a text of this length from these others, if it would not fit."""
    if length > SHORT:
        budget.expect_memory(length * (1 if all(s.isascii() for s in sources if isinstance(s, str)) else 2))


def join(budget: Budget, items: Any, separator: str = "") -> str:
    if type(items) is not list and type(items) is not tuple:
        items = list(iterate(budget, items))
    length = len(separator) * len(items)
    for item in items:
        if type(item) is not str:
            if len(items) > ITEM:  # Each item is short enough, but all of them may not be.
                measure(budget, items, "output")
            texts = [item if type(item) is str else show(budget, item) for item in iterate(budget, items)]
            return join(budget, texts, separator)
        length += len(item)
    if length + 8 * len(items) <= SHORT:
        return separator.join(items)
    expect_text(budget, length, separator, *items)
    return budget.charge(separator.join(items))


def percent(budget: Budget, text: Any, operand: Any) -> Any:
    """Return ``text % operand``."""
    pattern = text if isinstance(text, str) else text.decode("latin-1")
    if len(pattern) > SHORT:
        budget.expect_memory(ITEM * pattern.count("%"))
    length, stars, keys = (_read_percent if len(pattern) <= SHORT else _read_percent.__wrapped__)(pattern)
    given = operand if isinstance(operand, tuple) else (operand,)
    if stars:
        length += stars * max([abs(number) for number in given if isinstance(number, int)], default=0)
    shown = operand
    if len(given) > 4 or keys or budget.has_large_text or not SCALARS.issuperset(map(type, given)):
        named = [operand.get(key) for key in keys] if isinstance(operand, dict) else []  # One may be named often.
        length += measure(budget, [*given, *named], "output")
        shown = with_sorted_sets(operand)
    expect_text(budget, length, text)
    result = text % shown
    refuse_addresses(result if isinstance(result, str) else result.decode("latin-1"), operand)
    return budget.charge(result)


@lru_cache(maxsize=128)
def _read_percent(pattern: str) -> tuple[int, int, list[str]]:
    """Return the length of a % format with its widths, how many widths are passed to it, and its keys."""
    if re.search(r"%\([^()]*\(", pattern):  # it would hide a width from _PERCENT_SIZES
        raise RenderError("a key in a % format cannot hold parentheses.")
    sizes = [size for pair in _PERCENT_SIZES.findall(pattern) for size in pair if size]
    length = len(pattern) + sum(int(size[:20]) for size in sizes if size != "*")
    return length, sizes.count("*"), re.findall(r"%\(([^()]*)\)", pattern)
