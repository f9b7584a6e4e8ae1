"""Jinja's filters and tests behind the checks that they need. Each takes the render's budget first."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from io import StringIO
from pprint import PrettyPrinter
from sys import getrefcount
from typing import Any, NoReturn
from urllib.parse import unquote_plus

from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.filters import make_attrgetter, make_multi_attrgetter
from jinja2.runtime import Context
from jinja2.tests import TESTS as JINJA_TESTS

from prompeter.errors import RenderError, brief
from prompeter.render.budget import CURRENT, ITEM, SHORT, Budget, check_bits
from prompeter.render.jinja import operations
from prompeter.render.jinja.operations import COMPARISONS, operate
from prompeter.render.jinja.printing import checked, expect_text, iterate, join, measure, percent, printable, show
from prompeter.render.jinja.sandbox import Missing, Sandbox
from prompeter.render.jinja.source import ATTRIBUTE_AT
from prompeter.render.stable_text import ordered, refuse_addresses
from prompeter.render.values import json_encoder

Function = Callable[..., Any]


class _Environment(Sandbox):
    """Sends the filters and tests that `map` and `select` name through the same checks."""

    def call_filter(self, name: str, value: Any, args: Any = None, kwargs: Any = None, *_: Any, **__: Any) -> Any:
        budget = CURRENT.get()
        if budget.filters and checked(budget, name) in budget.filters:
            function = partial(application_filter(name, budget.filters[name]), budget, budget.inputs)
        else:
            function = partial(FILTERS.get(checked(budget, name)) or unknown("filter", name), budget)
        budget.keep_members([result := function(value, *(args or ()), **(kwargs or {}))])
        return result

    def call_test(self, name: str, value: Any, args: Any = None, kwargs: Any = None, *_: Any, **__: Any) -> Any:
        test = TESTS.get(checked(budget := CURRENT.get(), name)) or unknown("test", name)
        return test(budget, value, *(args or ()), **(kwargs or {}))


ENVIRONMENT = _Environment(undefined=Missing)


def context_of(names: Mapping[str, Any] | None) -> Context:
    return Context(ENVIRONMENT, dict(names or {}), None, {})


def _with_pass_argument(function: Function, names: Mapping[str, Any] | None = None) -> Function:
    """Give a function the context or the environment, if it asks Jinja for one."""
    if (wanted := getattr(function, "jinja_pass_arg", None)) is None:
        return function
    context = context_of(names)
    return partial(function, {"context": context, "eval_context": context.eval_ctx}.get(wanted.name, ENVIRONMENT))


def application_filter(name: str, function: Function) -> Function:
    """Wrap an application's filter, which is trusted with its arguments."""

    def guarded(budget: Budget, names: Mapping[str, Any] | None, /, *args: Any, **kwargs: Any) -> Any:
        budget.check_clock()
        try:
            result = _with_pass_argument(function, names)(*args, **kwargs)
        except RenderError:  # It used an input that is missing.
            raise
        except Exception as error:
            message = f"the filter {name!r} raised {error!r}."
            raise RenderError(message, code="filter_failed", details={"filter": name}) from error
        return budget.keep(result) if getrefcount(result) <= 2 else result

    return guarded


def unknown(kind: str, name: Any) -> Function:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise RenderError(f"unknown {kind} {brief(name)}.")

    return refuse


def _guard(function: Any, prepare: Function | None = None, check: Function | None = None) -> Function:
    """`prepare` converts the value, and `check` refuses a call that would pass a limit."""
    function = _with_pass_argument(function)

    def guarded(budget: Budget, value: Any, /, *args: Any, **kwargs: Any) -> Any:
        budget.check_clock()
        if prepare:
            value = prepare(budget, value)
        if check:
            check(budget, value, *args, **kwargs)
        result = function(value, *args, **kwargs)
        return budget.keep(result) if getrefcount(result) <= 2 else result  # Otherwise it is not new.

    return guarded


def _text(budget: Budget, value: Any) -> Any:
    return value if isinstance(value, str) or hasattr(value, "__html__") else show(budget, value)


def _per_character(nanoseconds: int) -> Function:
    """For a filter that takes a text apart in Python, at about this cost."""
    return lambda budget, text, *_, **__: budget.expect_time(nanoseconds * measure(budget, text, "output"))


def _check_indent(budget: Budget, text: Any, width: Any = 4, *_: Any, **__: Any) -> None:
    text, size = str(text) if isinstance(text, str) else "", len(width) if isinstance(width, str) else width
    expect_text(budget, len(text) + operations.count_lines(text) * (2 * ITEM + size), text, width)


def _check_wordwrap(
    budget: Budget,
    text: Any,
    width: int = 79,
    break_long_words: bool = True,
    wrapstring: Any = None,
    *_: Any,
    **__: Any,
) -> None:
    budget.expect_time(nanoseconds := 250 * len(text))
    if break_long_words:  # Each line that is cut from a long word copies the rest of it.
        copied = sum(len(run) ** 2 for run in re.findall(r"\S{999,}|\s{999,}", text)) / (2 * max(width, 1))
        budget.expect_time(nanoseconds + copied / 10)
    expect_text(
        budget, (operations.count_lines(str(text)) + 2 * len(text) // max(width, 1)) * len(wrapstring or ""), text
    )


def _check_urlize(budget: Budget, text: Any, *args: Any, **kwargs: Any) -> None:
    """Within a word, each bracket or stop may start a scan of the word. Each link repeats the arguments."""
    text, extra = str(text), sum(len(show(budget, argument)) for argument in (*args, *kwargs.values()))
    budget.expect_time(nanoseconds := len(text) * (250 + 10 * extra))
    scans = sum(len(word) * sum(map(word.count, "()<>.,&@")) for word in re.findall(r"\S{99,}", text))
    budget.expect_time(nanoseconds + 20 * scans)


def _by_key(name: str) -> Function:
    """Guard a filter that hashes or compares its items, or an attribute of each."""
    function, at = _guard(JINJA_FILTERS[name]), ATTRIBUTE_AT[name] or 0
    getter = make_multi_attrgetter if name == "sort" else make_attrgetter

    def guarded(budget: Budget, value: Any, /, *args: Any, **kwargs: Any) -> Any:
        attribute = kwargs.get("attribute", args[at] if at < len(args) else None)
        _check_attribute(budget, attribute)
        items = list(iterate(budget, value))
        if budget.has_containers:
            keys = items if attribute is None else list(map(getter(ENVIRONMENT, attribute), items))
            checked(budget, (keys, [(args, kwargs)] * len(items) * (name == "groupby")))
        result = function(budget, iterate(budget, items), *args, **kwargs)
        for group in result if name == "groupby" else ():
            budget.keep(group.list)
        return result

    return guarded


def _check_attribute(budget: Budget, attribute: Any) -> None:
    if isinstance(attribute, str):
        budget.expect_memory(4 * ITEM * len(attribute))


def _check_selection(budget: Budget, value: Any, *args: Any, **kwargs: Any) -> None:
    _check_attribute(budget, kwargs.get("attribute", args[0] if args else None))


def _attributes(budget: Budget, items: Any, attribute: Any) -> Any:
    _check_attribute(budget, attribute)
    items = iterate(budget, items)
    return items if attribute is None else map(make_attrgetter(ENVIRONMENT, attribute), items)


def _join(budget: Budget, value: Any, /, d: Any = "", attribute: Any = None) -> str:
    return join(budget, _attributes(budget, value, attribute), show(budget, d))


def _sum(budget: Budget, value: Any, /, attribute: Any = None, start: Any = 0) -> Any:
    """Add as `sum` does since Python 3.12, which carries the rounding error of floats along (Neumaier's method)."""
    items = value if type(value) is list and attribute is None else list(_attributes(budget, value, attribute))
    budget.check_clock()
    if isinstance(start, str | bytes) or (type(start) is int and set(map(type, items)) <= {int}):
        return budget.keep(sum(items, start))
    total, error, compensates = start, 0.0, type(start) in (int, float)
    for item in iterate(budget, items):
        if compensates and type(total) is float and type(item) is float:
            total, before = total + item, total
            error += (before - total) + item if abs(before) >= abs(item) else (item - total) + before
            continue
        if not (type(item) is float or (isinstance(item, int) and -(2**63) <= item < 2**63)):
            total, error, compensates = total + error if error and math.isfinite(error) else total, 0.0, False
        total = total + item if type(total) in (int, float) else operate(budget, "+", total, item)
    return total + error if error and math.isfinite(error) else total


def _in_lists(name: str, size: Function) -> Function:
    """Guard a filter that yields lists. `size` gives the number of members that it adds of its own."""
    function = _with_pass_argument(JINJA_FILTERS[name])

    def guarded(budget: Budget, value: Any, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
        budget.expect_memory(ITEM * size(*args, **kwargs))
        return (budget.keep(group) for group in function(iterate(budget, value), *args, **kwargs))

    return guarded


def _tojson(budget: Budget, value: Any, /, indent: Any = None) -> str:
    measure(budget, value, "output")
    if indent is None:
        return budget.keep(json_encoder().encode(value))
    expect_text(budget, len(indent) if isinstance(indent, str) else indent, indent)
    text, check_at = StringIO(), SHORT
    for chunk in json_encoder(indent).iterencode(value):
        text.write(chunk)
        if text.tell() > check_at:
            budget.check_clock()
            budget.expect_memory(2 * text.tell())
            check_at = text.tell() + SHORT
    return budget.keep(text.getvalue())


class _PrettyPrinter(PrettyPrinter):
    def format(self, *args: Any) -> tuple[str, bool, bool]:
        CURRENT.get().check_clock()
        return super().format(*args)


def _of_structure(function: Function, nanoseconds: int, decode: Function = str) -> Function:
    """Guard a filter that prints the members of a container."""
    filtered = _guard(function, printable, _per_character(nanoseconds))

    def guarded(budget: Budget, value: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(value, Iterator) and decode is unquote_plus:
            value = budget.keep(list(iterate(budget, value)))
        refuse_addresses(decode(text := filtered(budget, value, *args, **kwargs)), value)
        return text

    return guarded


def _replace(budget: Budget, value: Any, /, old: Any, new: Any, count: int | None = None) -> str:
    text, old, new = show(budget, value), show(budget, old), show(budget, new)
    operations.check_replace(budget, text, old, new, count)
    return budget.keep(text.replace(old, new, -1 if count is None else count))


def _format(budget: Budget, value: Any, /, *args: Any, **kwargs: Any) -> Any:
    if args and kwargs:
        raise TypeError("the filter 'format' takes positional or keyword arguments, but not both")
    budget.has_containers |= len(args) + len(kwargs) > 4  # so that they are measured together
    return percent(budget, value if isinstance(value, str) else show(budget, value), kwargs or args)


def _check_remainder(budget: Budget, value: Any, num: Any = 2) -> None:
    if isinstance(value, str | bytes):  # The test applies %, which formats a text.
        percent(budget, value, num)


def _in_order(budget: Budget, value: Any) -> Any:
    return ordered(value)


# For each filter that needs any: how its value is prepared, and what is checked before it runs.
_GUARDS: dict[str, tuple[Function | None, Function | None]] = {
    **dict.fromkeys(("capitalize", "lower", "safe", "string", "upper"), (_text, None)),
    **dict.fromkeys(("e", "escape", "forceescape"), (_text, operations.check_escape)),
    **dict.fromkeys(("first", "last", "reverse"), (_in_order, None)),
    **dict.fromkeys(("map", "reject", "rejectattr", "select", "selectattr"), (iterate, _check_selection)),
    "attr": (None, lambda budget, value, name: checked(budget, name)),
    "center": (_text, operations.check_padding),
    "dictsort": (checked, None),
    "indent": (None, _check_indent),
    "list": (iterate, None),
    "round": (None, lambda budget, value, precision=0, *_, **__: check_bits(4 * abs(precision or 0))),
    "striptags": (_text, lambda budget, text: operations.check_tags(budget, str(text))),
    "title": (_text, _per_character(250)),
    "trim": (_text, operations.check_search),
    "urlize": (_text, _check_urlize),
    "wordcount": (_text, _per_character(120)),
    "wordwrap": (None, _check_wordwrap),
}
FILTERS: dict[str, Function] = {
    # A pinned prompt renders the same text every time, so there is no `random`.
    **{name: _guard(f, *_GUARDS.get(name, ())) for name, f in JINJA_FILTERS.items() if name != "random"},
    **{name: _by_key(name) for name in ("groupby", "max", "min", "sort", "unique")},
    "batch": _in_lists("batch", lambda linecount, fill_with=None: 0 if fill_with is None else linecount),
    "format": _format,
    "join": _join,
    "pprint": _of_structure(lambda value: _PrettyPrinter().pformat(value), 100),
    "replace": _replace,
    "slice": _in_lists("slice", lambda slices, fill_with=None: 4 * slices),
    "sum": _sum,
    "tojson": _tojson,
    "urlencode": _of_structure(JINJA_FILTERS["urlencode"], 150, unquote_plus),
    "xmlattr": _of_structure(JINJA_FILTERS["xmlattr"], 100),
}
_COMPARING_TESTS = {"eq": "==", "equalto": "==", "ne": "!=", "lt": "<", "lessthan": "<", "le": "<=", "gt": ">"}
_COMPARING_TESTS |= {"greaterthan": ">", "ge": ">="}
TESTS: dict[str, Function] = {
    **{name: _guard(test) for name, test in JINJA_TESTS.items()},
    **{
        name: COMPARISONS[symbol] for name in JINJA_TESTS if (symbol := _COMPARING_TESTS.get(name, name)) in COMPARISONS
    },
    **{name: _guard(JINJA_TESTS[name], None, _check_remainder) for name in ("divisibleby", "even", "odd")},
    **{name: _guard(JINJA_TESTS[name], _text) for name in ("lower", "upper")},
    "in": lambda budget, value, seq: operations.contains(budget, value, seq),
    "filter": lambda budget, name: checked(budget, name) in FILTERS or name in (budget.filters or ()),
    "test": lambda budget, name: checked(budget, name) in TESTS,
}
