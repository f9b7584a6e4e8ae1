"""What an operation will cost, worked out before it runs.

A filter or method cannot be interrupted, so each one whose result or work can outgrow its arguments
has an estimate here, in characters. The others cost what their arguments weigh.
"""

import codecs
import re
from collections.abc import Callable, ItemsView, KeysView, ValuesView
from types import BuiltinFunctionType, GeneratorType, MethodType
from typing import Any

from jinja2.environment import TemplateModule
from jinja2.utils import Namespace

from prompeter.errors import RenderError
from prompeter.render.jinja.budget import check_bits, check_size, spend

ITEM = 32
"""What one item of a list weighs beside its text."""

_DEEPEST = 100
_SCALARS = frozenset({float, bool, type(None)})
_CONTAINERS = (list, tuple, set, frozenset, KeysView, ValuesView, ItemsView)
_PERCENT_SIZES = re.compile(r"%(?:\([^()]*\))?[-#0 +]*(\*|\d*)(?:\.(\*|\d*))?.?")


def weigh(value: Any, *, quoted: bool = False) -> int:
    """Return how much there is to print, hash or compare in a value, and refuse it if that is too much.

    A list that holds one list twice, sixty levels deep, is tiny in memory and endless to print.
    With `quoted`, texts inside containers count as their repr.
    """
    return check_size(len(value) if isinstance(value, str) else _weigh(value, quoted, {}, 0))


def _weigh(value: Any, quoted: bool, seen: dict[int, tuple[int, Any]], depth: int) -> int:
    if isinstance(value, str):
        return len(value) * (10 if quoted and not value.isprintable() else 1)
    if type(value) is int:
        # Only beyond 60 bits can numbers be chosen to collide in a dict.
        return 0 if value.bit_length() <= 60 else 16_384
    if type(value) in _SCALARS:
        return 0
    if id(value) in seen:
        return seen[id(value)][0]
    if isinstance(value, bytes | range):
        return len(value) * (ITEM if isinstance(value, range) else 4)
    members = _members(value)
    if depth > _DEEPEST:
        raise RenderError(f"a value holds itself, or is nested deeper than the limit of {_DEEPEST} levels")
    spend(0)
    size = check_size(ITEM * len(members))
    for member in members:
        size += len(member) if type(member) is str and not quoted else _weigh(member, quoted, seen, depth + 1)
    seen[id(value)] = check_size(size), value  # holding the value keeps its id from being reused
    return size


def _members(value: Any) -> Any:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, _CONTAINERS):
        return value
    if isinstance(value, Namespace):
        return [object.__getattribute__(value, "_Namespace__attrs")]
    if isinstance(value, TemplateModule):
        return value._body_stream
    return [value.__self__] if isinstance(value, MethodType) else ()


def printed_size(value: Any) -> int:
    # These would print as an address in memory, which is of no use to a model and differs between renders.
    if isinstance(value, BuiltinFunctionType | MethodType):
        raise RenderError(
            f"this prints the method {value.__name__!r}. Call it, or write [{value.__name__!r}] for a key"
        )
    if isinstance(value, GeneratorType):
        raise RenderError("this prints a generator. Add |list or |join")
    return weigh(value, quoted=True)


def walked(value: Any, *_: Any, **__: Any) -> int:
    """The cost of taking a value apart; a text falls into one item per character."""
    return 2 * ITEM * len(value) if isinstance(value, str | bytes) else 0


def percent(text: str | bytes, operand: Any) -> int:
    """The size of ``text % operand``."""
    pattern = text if isinstance(text, str) else text.decode("latin-1")
    check_size(ITEM * pattern.count("%"))
    if re.search(r"%\([^()]*\(", pattern):  # it would hide a width from the pattern above
        raise RenderError("a key in a % format cannot hold parentheses")
    given = operand if isinstance(operand, tuple) else (operand,)
    starred = max((abs(number) for number in given if isinstance(number, int)), default=0)
    sizes = (size for pair in _PERCENT_SIZES.findall(pattern) for size in pair if size)
    widths = sum(starred if size == "*" else int(size[:20]) for size in sizes)
    return len(text) + widths + printed_size(given) * max(1, pattern.count("%("))


def _width(width: Any) -> int:
    return len(width) if isinstance(width, str) else max(int(width or 0), 0)


def _padded(value: Any, width: int = 80, *_: Any) -> int:
    return printed_size(value) + _width(width)


def _as_text(value: Any) -> Any:
    printed_size(value)
    return value if isinstance(value, str | bytes) else str(value)


def _replaced(s: Any, old: Any, new: Any, count: int | None = None) -> int:
    text, old, new = map(_as_text, (s, old, new))
    found = text.count(old)
    return int(len(text) + (found if count is None or count < 0 else min(found, count)) * (len(new) - len(old)))


def _joined(value: Any, d: Any = "", attribute: Any = None) -> int:
    if isinstance(value, str | bytes):
        return walked(value) + len(value) * printed_size(d)
    items = list(value)
    return sum(map(printed_size, items)) + len(items) * printed_size(d)


def _scanned(text: Any, other: Any = None, *_: Any, chars: Any = None, **__: Any) -> int:
    """A search that may compare all of one text at each place in the other."""
    needle = other or chars
    return printed_size(text) * (1 + len(needle) // 256 if isinstance(needle, str | bytes) else 1)


def _split(text: Any, sep: Any = None, maxsplit: int = -1) -> int:
    pieces = text.count(sep) if sep else len(text) // 4
    return _scanned(text, sep) + ITEM * int(pieces if maxsplit < 0 else min(pieces, maxsplit))


def _lines(text: Any, *_: Any, **__: Any) -> int:
    breaks = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029" if isinstance(text, str) else b"\n\r"
    return len(text) + ITEM * int(sum(map(text.count, breaks)))


def _indented(s: Any, width: Any = 4, *_: Any, **__: Any) -> int:
    text = _as_text(s)
    return _lines(text) + (1 + (_lines(text) - len(text)) // ITEM) * _width(width)


def _by_word(value: Any, *_: Any, **__: Any) -> int:
    return 16 * printed_size(value)


def _longest_word(value: Any) -> int:
    check_size(_by_word(value))
    return max(map(len, re.findall(r"\S+|\s+", str(value))), default=0)


def _wrapped(s: Any, width: int = 79, break_long_words: bool = True, wrapstring: Any = None, *_: Any, **__: Any) -> int:
    return _longest_word(s) * len(s) // (64 * max(width, 1)) + len(s) * (32 + _width(wrapstring))


def _linked(value: Any, *args: Any, **kwargs: Any) -> int:
    return printed_size(value) * (64 + _longest_word(value) + printed_size([args, kwargs]))


def _stripped_of_tags(value: Any) -> int:
    return _by_word(value) + int(_as_text(value).count("<")) * printed_size(value) // 64


def _summed(iterable: Any, attribute: Any = None, start: Any = 0) -> int:
    return weigh(iterable) * len(iterable) // 256 if isinstance(start, list | tuple) else walked(iterable)


def _rounded(value: Any, precision: int = 0, *_: Any, **__: Any) -> int:
    check_bits(4 * abs(precision or 0))
    return 0


def _escaped(value: Any, *_: Any, **__: Any) -> int:
    return 5 * printed_size(value)


def _coded(text: Any, encoding: str = "utf-8", errors: str = "strict") -> int:
    # Punycode, and IDNA with it, takes quadratic time.
    if codecs.lookup(encoding).name in ("punycode", "idna"):
        return 16 * len(text) ** 2
    return len(text) * (100 if errors == "namereplace" else 10)


def _translated(text: Any, table: Any, *_: Any) -> int:
    targets = table.values() if isinstance(table, dict) else table
    return len(text) * max((len(target) for target in targets if isinstance(target, str)), default=1)


def _searched(owner: Any, *_: Any, key: Any = None, **__: Any) -> int:
    if key is not None:
        raise RenderError("sort(key=...) is not available. Use the filter sort(attribute=...)")
    return 0 if isinstance(owner, str | bytes) else weigh(owner)


def _takes_apart(owner: Any, *others: Any, **_: Any) -> int:
    return sum(map(walked, others))


Estimate = Callable[..., int]

FREE_FILTERS = frozenset({"count", "d", "default", "first", "items", "last", "length"})
"""Filters that take constant time and build nothing."""

SHALLOW_FILTERS = frozenset(
    {"attr", "batch", "list", "map", "reject", "rejectattr", "reverse", "select", "selectattr", "slice"}
)
"""Filters that never look into an item themselves; a filter or test that they call prices its own."""

ATTRIBUTE_AT = {
    "groupby": 0,
    "rejectattr": 0,
    "selectattr": 0,
    "sum": 0,
    "join": 1,
    "max": 1,
    "min": 1,
    "unique": 1,
    "sort": 2,
    "map": None,
}
"""Filters that take an `attribute`, and its place among their arguments."""

FILTERS: dict[str, Estimate] = {
    "attr": lambda obj, name: weigh(name),
    **dict.fromkeys(("abs", "filesizeformat", "float", "int"), lambda *_, **__: 0),
    **dict.fromkeys(("capitalize", "lower", "safe", "string", "upper"), printed_size),
    **dict.fromkeys(("e", "escape", "forceescape", "xmlattr"), _escaped),
    **dict.fromkeys(("title", "urlencode", "wordcount"), _by_word),
    "batch": lambda value, linecount, fill_with=None: walked(value) + ITEM * linecount * (fill_with is not None),
    "center": _padded,
    "format": lambda value, *args, **kwargs: percent(_as_text(value), kwargs or args),
    "indent": _indented,
    "join": _joined,
    "pprint": lambda value: 64 * printed_size(value),
    "replace": _replaced,
    "round": _rounded,
    "slice": lambda value, slices, fill_with=None: walked(value) + 2 * ITEM * slices,
    "striptags": _stripped_of_tags,
    "sum": _summed,
    "tojson": lambda value, indent=None: printed_size([value]) + weigh(value) * _width(indent) * _DEEPEST // ITEM,
    "trim": _scanned,
    "truncate": lambda *_, **__: 0,
    "urlize": _linked,
    "wordwrap": _wrapped,
}
"""Any other filter walks its value."""

TESTS: dict[str, Estimate] = {
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "eq", "ne", "lt", "le", "gt", "ge", "in"), lambda *_, **__: 0),
    **dict.fromkeys(("equalto", "lessthan", "greaterthan", "filter", "test"), lambda *_, **__: 0),
    **dict.fromkeys(("lower", "upper"), printed_size),
    **dict.fromkeys(
        ("divisibleby", "even", "odd"),  # these apply %, which formats a text
        lambda value, num=2: percent(value, num) if isinstance(value, str | bytes) else 0,
    ),
}
"""Any other test takes constant time."""

METHODS: dict[str, Estimate] = {
    **dict.fromkeys(("center", "ljust", "rjust", "zfill"), _padded),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "rfind", "rindex", "rpartition", "partition"), _scanned),
    **dict.fromkeys(("split", "rsplit"), _split),
    **dict.fromkeys(("encode", "decode"), _coded),
    **dict.fromkeys(("count", "index", "remove", "sort"), _searched),
    **dict.fromkeys(("extend", "fromkeys", "maketrans", "union", "update", "symmetric_difference"), _takes_apart),
    **dict.fromkeys(("striptags", "unescape"), _stripped_of_tags),
    "escape": lambda owner, value: _escaped(value),
    "expandtabs": lambda text, tabsize=8: len(text) + len(text) * _width(tabsize),
    "hex": lambda value, *_, **__: 3 * weigh(value),
    "join": lambda separator, items: _joined(items, separator),
    "replace": _replaced,
    "splitlines": _lines,
    "to_bytes": lambda number, length=1, *_, **__: length,
    "translate": _translated,
}
"""Methods of built-in types, by name; the owner is the first argument."""
