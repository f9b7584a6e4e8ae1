"""Operators and calls. Those whose result can far outgrow their operands are checked first."""

import codecs
import operator
import re
from collections.abc import Callable, Mapping, MappingView
from itertools import islice
from sys import getrefcount
from typing import Any

from prompeter.errors import RenderError
from prompeter.render.budget import CONTAINERS, ITEM, SHORT, Budget, check_bits, stop
from prompeter.render.jinja.printing import checked, expect_text, iterate, measure, paced, percent, printable
from prompeter.render.stable_text import SCALARS, members, ordered

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
_NUMBERS = (int, float)
_SCANNED: tuple[type, ...] = (list, tuple, type({}.values()))
_TEXTS = (str, bytes)
_SEQUENCES = (str, bytes, list, tuple)


def operate(budget: Budget, symbol: str, left: Any, right: Any) -> Any:
    if type(left) in _NUMBERS and type(right) in _NUMBERS and abs(left) < 1e99 and abs(right) < 1e99 and symbol != "**":
        return OPERATORS[symbol](left, right)
    if isinstance(left, int) and isinstance(right, int):
        if symbol == "**" and abs(left) > 1:
            check_bits((left.bit_length() - 1) * right)
    elif symbol == "%" and isinstance(left, _TEXTS):
        return percent(budget, left, right)
    elif symbol == "+" and isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES):
        if (length := len(left) + len(right)) > SHORT:
            _expect_sequence(budget, length, left, right)
        elif type(left) is str:
            return operator.add(left, right)
    elif symbol == "*":
        sequence, times = (left, right) if isinstance(left, _SEQUENCES) else (right, left)
        if isinstance(sequence, _SEQUENCES) and hasattr(times, "__index__"):
            _expect_sequence(budget, len(sequence) * operator.index(times), sequence)
    elif symbol == "-" and (isinstance(left, MappingView) or isinstance(right, MappingView)):
        left, right = (list(iterate(budget, side)) for side in (left, right))
        measure(budget, left + right, "memory")
        unwanted = set(paced(budget, right))  # Python's result is a set. This one keeps the order of the left side.
        return budget.keep({member: None for member in paced(budget, left) if member not in unwanted}).keys()
    return budget.keep(OPERATORS[symbol](left, right))


def _expect_sequence(budget: Budget, length: int, *sources: Any) -> None:
    expect_text(budget, length if isinstance(sources[0], _TEXTS) else ITEM * length, *sources)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Budget, Any, Any], Any]:
    def guarded(budget: Budget, left: Any, right: Any) -> Any:
        if type(left) in _NUMBERS:
            return compare(left, right)
        budget.check_clock()
        # The smaller side bounds the work, and lists of different lengths are unequal at once.
        if type(left) not in SCALARS and type(right) not in SCALARS and not budget.is_input(right):
            by_length = compare in (operator.eq, operator.ne) and type(left) is type(right) is list
            if not (by_length and len(left) != len(right)):
                checked(budget, left)
        return compare(left, right)

    return guarded


def contains(budget: Budget, item: Any, container: Any) -> bool:
    if type(container) in _SCANNED and len(container) > (step := _comparisons_at_once(budget, item, container)):
        rest = iter(container)
        return any(item in islice(rest, step) for _ in paced(budget, range(0, len(container), step)))
    return checked(budget, item) in container


def _comparisons_at_once(budget: Budget, item: Any, container: Any) -> int:
    """Return with how many of a container's members an item can be compared between two checks of the clock."""
    if type(item) in _NUMBERS or budget.is_input(container):
        return len(container)
    if type(item) is str:
        return 10**8 // (len(item) + 1) + 1
    size = 0 if budget.is_input(item) else measure(budget, [item], "memory")
    return 10**8 // (size + 10**5) + 1  # The measure leaves out the inputs, which may be large.


COMPARISONS: dict[str, Callable[[Budget, Any, Any], Any]] = {
    "==": _comparison(operator.eq),
    "!=": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "in": contains,
    "not in": lambda budget, item, container: not contains(budget, item, container),
}


def call_method(budget: Budget, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a method of a text, a number or a built-in container."""
    owner, name = method.__self__, method.__name__
    budget.check_clock()
    if name in _TAKE_ITERABLES:
        count = 1 if name == "fromkeys" else len(args)
        args = (*(a if isinstance(a, Mapping) else list(iterate(budget, a)) for a in args[:count]), *args[count:])
    if name not in ("append", "extend", "insert", "join"):  # Any other may hash or compare its arguments.
        for argument in args[:1] if name in ("fromkeys", "get", "pop", "setdefault") else args:
            if name in _TAKE_ITERABLES and type(argument) is list:
                measure(budget, argument, "memory")
            else:
                checked(budget, argument)
    if check := _CHECKS.get(name):
        check(budget, owner, *args, **kwargs)
    if isinstance(owner, (list, dict, set)):
        return _call_on_container(budget, method, args, kwargs)
    result = method(iterate(budget, args[0]), *args[1:]) if name == "fromkeys" and args else method(*args, **kwargs)
    if isinstance(owner, _TEXTS) and isinstance(result, (list, tuple)) and len(owner) > ITEM * len(result):
        for piece in result:  # These are longer than a member counts as, and may outlive their list.
            budget.track(piece, len(piece))
    return result if result is owner else budget.keep(result)


def _call_on_container(budget: Budget, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    owner, name = method.__self__, method.__name__
    before = len(owner)
    if name == "pop" and isinstance(owner, set) and owner:  # Python would take any member.
        owner.remove(result := ordered(owner)[0])
    elif name in _TAKE_ITERABLES and not isinstance(owner, list):  # Keys that collide take quadratic time.
        result = method(*(iterate(budget, argument) for argument in args), **kwargs)
    else:
        result = method(*args, **kwargs)
    if len(owner) != before or name == "update":
        budget.has_changed_inputs |= budget.is_input(owner)
        budget.track(owner, ITEM * (len(owner) - before), grown=True)
        budget.keep_members((*args, *kwargs.values(), *(members(args[0]) if args and name == "update" else ())))
    return budget.keep(result) if getrefcount(result) <= 2 else result


def call_foreign(budget: Budget, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call a function of the application's. It is trusted with its arguments, and may store them anywhere."""
    budget.check_clock()
    for argument in (*args, *kwargs.values()):
        budget.has_changed_inputs |= type(argument) not in SCALARS and not budget.is_input(argument)
    result = function(*args, **kwargs)
    return budget.keep(result) if getrefcount(result) <= 2 else result  # Otherwise it is the caller's.


# Each check takes the budget, and then the owner and the arguments of a method or a filter.


def check_padding(budget: Budget, text: Any, width: int = 80, *fill: Any) -> None:
    expect_text(budget, width, text, *fill)


def check_replace(budget: Budget, text: Any, old: Any, new: Any, count: int | None = -1) -> None:
    if len(text) * len(new) > SHORT:
        found = text.count(old) if count is None or count < 0 else min(text.count(old), count)
        expect_text(budget, len(text) + found * (len(new) - len(old)), text, new)


def check_search(budget: Budget, text: Any, other: Any = None, *_: Any, chars: Any = None, **__: Any) -> None:
    """Stripping, and searching from the end, may compare all of one text at each place in the other."""
    if isinstance(needle := other or chars, _TEXTS):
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


def _check_scan(budget: Budget, owner: Any, item: Any = None, *_: Any) -> None:
    if isinstance(owner, CONTAINERS) and len(owner) > _comparisons_at_once(budget, item, owner):
        checked(budget, owner)


def _check_sort(budget: Budget, owner: Any, *, key: Any = None, reverse: Any = False) -> None:
    if key is not None:
        raise RenderError("sort(key=...) is not available. Use the filter sort(attribute=...).")
    checked(budget, owner)


def _check_join(budget: Budget, separator: Any, items: Any) -> None:
    texts = [item for item in items if isinstance(item, _TEXTS)]
    if hasattr(separator, "__html__"):  # Markup also joins what is no text.
        measure(budget, items, "output")
    expect_text(budget, sum(map(len, texts)) + len(separator) * len(items), separator, *texts)


_SET_OPERATIONS = ("difference", "intersection", "symmetric_difference")
_TAKE_ITERABLES = {"extend", "fromkeys", "isdisjoint", "issubset", "issuperset", "join", "union", "update"}
_TAKE_ITERABLES |= {*_SET_OPERATIONS, *(f"{name}_update" for name in _SET_OPERATIONS)}
_CHECKS: dict[str, Callable[..., Any]] = {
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
