"""Operators, and the methods of built-in types. Those whose result can far outgrow their operands are checked first."""

import codecs
import operator
from collections.abc import Callable, Mapping, MappingView
from sys import getrefcount
from typing import Any

from prompeter.errors import RenderError
from prompeter.render.budget import CONTAINERS, ITEM, SHORT, Budget, check_bits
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
_TEXTS = (str, bytes)
_SEQUENCES = (str, bytes, list, tuple)


def built(budget: Budget, container: Any) -> Any:
    """Count a container whose members the template has just put in."""
    budget.has_containers = True
    budget.keep_members([*container, *container.values()] if type(container) is dict else container)
    budget.track(container, ITEM * (4 + len(container)))
    return container


def operate(budget: Budget, symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        if symbol == "**" and abs(left) > 1:
            check_bits((left.bit_length() - 1) * right)
    elif symbol == "%" and isinstance(left, _TEXTS):
        return percent(budget, left, right)
    elif symbol == "+" and isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES):
        _expect_sequence(budget, len(left) + len(right), left, right)
    elif symbol == "*":
        sequence, times = (left, right) if isinstance(left, _SEQUENCES) else (right, left)
        if isinstance(sequence, _SEQUENCES) and hasattr(times, "__index__"):
            _expect_sequence(budget, len(sequence) * operator.index(times), sequence)
    elif symbol == "-" and (isinstance(left, MappingView) or isinstance(right, MappingView)):
        left, right = (checked(budget, list(iterate(budget, side))) for side in (left, right))
        unwanted = set(paced(budget, right))  # Python's result is a set. This one keeps the order of the left side.
        return budget.keep({member: None for member in paced(budget, left) if member not in unwanted}).keys()
    return budget.keep(OPERATORS[symbol](left, right))


def _expect_sequence(budget: Budget, length: int, *sources: Any) -> None:
    expect_text(budget, length if isinstance(sources[0], _TEXTS) else ITEM * length, *sources)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Budget, Any, Any], Any]:
    def guarded(budget: Budget, left: Any, right: Any) -> Any:
        budget.check_clock()
        if type(left) not in SCALARS and type(right) not in SCALARS:
            by_length = compare in (operator.eq, operator.ne) and type(left) is type(right) is list
            if not (by_length and len(left) != len(right)):
                checked(budget, left)
        return compare(left, right)

    return guarded


def contains(budget: Budget, item: Any, container: Any) -> bool:
    budget.check_clock()
    size = measure(budget, item, "memory") if type(item) not in SCALARS or type(item) is str else 0
    if isinstance(container, (list, tuple)) and size * len(container) > 10**8:
        container = paced(budget, container)
    elif isinstance(container, MappingView) and size > SHORT:
        budget.expect_time(size * len(container) / 10)
    return item in container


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
        iterables = args[:1] if name == "fromkeys" else args
        args = (
            *(a if isinstance(a, Mapping) else list(iterate(budget, a)) for a in iterables),
            *args[len(iterables) :],
        )
    if name not in ("append", "extend", "insert", "join"):  # Any other may hash or compare its arguments.
        for argument in args[:1] if name in ("get", "pop", "setdefault") else args:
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
        budget.has_containers = True
        budget.track(owner, ITEM * (len(owner) - before), grown=True)
        budget.keep_members((*args, *kwargs.values(), *(members(args[0]) if args and name == "update" else ())))
    return budget.keep(result) if getrefcount(result) <= 2 else result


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


def _check_split(budget: Budget, text: Any, sep: Any = None, maxsplit: int = -1) -> None:
    if len(text) > SHORT:
        spaces = len(text) // 4 if len(text) > budget.limits.memory // ITEM else 0
        pieces = text.count(sep) if sep else spaces
        budget.expect_memory(2 * ITEM * (pieces if maxsplit < 0 else min(pieces, maxsplit)))


def _check_rsplit(budget: Budget, text: Any, sep: Any = None, maxsplit: int = -1) -> None:
    check_search(budget, text, sep)
    _check_split(budget, text, sep, maxsplit)


def check_tags(budget: Budget, text: Any) -> None:
    """Removing tags copies the rest of the text for each tag, and then splits it into words."""
    budget.expect_time(len(text) * (100 + text.count("<") / 50))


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
    if isinstance(owner, CONTAINERS):
        budget.expect_time(len(owner) * measure(budget, item, "memory") * (0.1 if isinstance(item, str) else 2))


def _check_sort(budget: Budget, owner: Any, *, key: Any = None, reverse: Any = False) -> None:
    if key is not None:
        raise RenderError("sort(key=...) is not available. Use the filter sort(attribute=...).")
    checked(budget, owner)


def _check_join(budget: Budget, separator: Any, items: Any) -> None:
    texts = [item for item in items if isinstance(item, _TEXTS)]
    if hasattr(separator, "__html__"):  # Markup also joins what is no text.
        printable(budget, items)
    expect_text(budget, sum(map(len, texts)) + len(separator) * len(items), separator, *texts)


_TAKE_ITERABLES = frozenset(
    {"extend", "fromkeys", "join", "update", "union", "intersection", "difference", "symmetric_difference"}
    | {
        "intersection_update",
        "difference_update",
        "symmetric_difference_update",
        "isdisjoint",
        "issubset",
        "issuperset",
    }
)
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
