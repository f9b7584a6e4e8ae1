"""Jinja's filters and tests behind the checks that they need."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from io import StringIO
from pprint import PrettyPrinter
from sys import getrefcount
from typing import Any, cast
from urllib.parse import unquote_plus

from jinja2.filters import FILTERS as JINJA_FILTERS
from jinja2.filters import make_attrgetter
from jinja2.runtime import Context
from jinja2.tests import TESTS as JINJA_TESTS

from prompeter.errors import RenderError, brief
from prompeter.render.budget import CURRENT, ITEM, SHORT, Budget, check_bits
from prompeter.render.jinja import costs
from prompeter.render.jinja.operations import COMPARISONS, call_foreign, operate
from prompeter.render.jinja.printing import check_size, expect_text, iterate, join, listed, measure, percent, show
from prompeter.render.jinja.sandbox import Missing, Sandbox
from prompeter.render.jinja.source import ATTRIBUTE_AT
from prompeter.render.stable_text import ordered, refuse_addresses, with_sorted_sets
from prompeter.render.values import json_encoder

Function = Callable[..., Any]


class _Environment(Sandbox):
    """Sends the filters and tests that `map` and `select` name through the same checks."""

    def call_filter(self, name: str, value: Any, args: Any = None, kwargs: Any = None, *_: Any, **__: Any) -> Any:
        budget = CURRENT.get()
        if budget.filters and check_size(budget, name) in budget.filters:
            function: Function = partial(application_filter(name, budget.filters[name]), budget.inputs)
        else:
            function = _named(FILTERS, "filter", name)
        budget.charge_members([result := function(value, *(args or ()), **(kwargs or {}))])
        return result

    def call_test(self, name: str, value: Any, args: Any = None, kwargs: Any = None, *_: Any, **__: Any) -> Any:
        return _named(TESTS, "test", name)(value, *(args or ()), **(kwargs or {}))


ENVIRONMENT = _Environment(undefined=Missing)


def _named(functions: Mapping[str, Function], kind: str, name: Any) -> Function:
    if check_size(CURRENT.get(), name) not in functions:
        raise RenderError(f"unknown {kind} {brief(name)}.")
    return functions[name]


def context_of(names: Mapping[str, Any] | None) -> Context:
    return Context(ENVIRONMENT, dict(names or {}), None, {})


def _with_pass_argument(function: Function, names: Mapping[str, Any] | None = None) -> Function:
    """Give a function the context or the environment, if it asks Jinja for one."""
    if (wanted := getattr(function, "jinja_pass_arg", None)) is None:
        return function
    context = context_of(names)
    return partial(function, {"context": context, "eval_context": context.eval_ctx}.get(wanted.name, ENVIRONMENT))


def application_filter(name: str, function: Function) -> Function:
    """Wrap an application's filter, so that an error names it. The result takes the template's names first."""

    def attempt(names: Mapping[str, Any] | None, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return _with_pass_argument(function, names)(*args, **kwargs)
        except RenderError:  # It used an input that is missing.
            raise
        except Exception as error:
            message = f"the filter {name!r} raised {error!r}."
            raise RenderError(message, code="filter_failed", details={"filter": name}) from error

    return lambda names, /, *args, **kwargs: call_foreign(CURRENT.get(), partial(attempt, names), args, kwargs)


def _guard(function: Any, prepare: Function | None = None, check: Function | None = None) -> Function:
    """`prepare` converts the value, and `check` refuses a call that would pass a limit. Both take the budget first."""
    function = _with_pass_argument(function)

    def guarded(value: Any, /, *args: Any, **kwargs: Any) -> Any:
        (budget := CURRENT.get()).check_clock()
        if prepare:
            value = prepare(budget, value)
        if check:
            check(budget, value, *args, **kwargs)
        result = function(value, *args, **kwargs)
        return budget.charge(result) if getrefcount(result) <= 2 else result  # Otherwise it is not new.

    return guarded


def _on_lists(function: Function) -> Function:
    """Give a filter or a test lists in place of iterators. Stored versions rely on this, though Jinja does not do it.

    In ``docs|selectattr('id', 'in', cited|map(attribute='id'))``, the first test would otherwise use up the ids.
    """

    def call(value: Any, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs:
            kwargs = {name: listed(argument) for name, argument in kwargs.items()}
        others = [*map(listed, args)] if args else args
        return function(listed(value), *others, **kwargs)

    return call


def _text(budget: Budget, value: Any) -> Any:
    return value if isinstance(value, str) or hasattr(value, "__html__") else show(budget, value)


def _check_attribute(budget: Budget, items: Any, /, *args: Any, **kwargs: Any) -> None:
    """Jinja splits an attribute's name at its dots and commas."""
    if isinstance(attribute := kwargs.get("attribute", args[0] if args else None), str):
        budget.expect_memory(4 * ITEM * len(attribute))


def _by_key(name: str) -> Function:
    """Guard a filter that hashes or compares its items, or an attribute of each."""
    function, at = _guard(JINJA_FILTERS[name], iterate), ATTRIBUTE_AT[name] or 0

    def guarded(value: Any, /, *args: Any, **kwargs: Any) -> Any:
        budget, attribute = CURRENT.get(), kwargs.get("attribute", args[at] if at < len(args) else None)
        _check_attribute(budget, value, attribute)
        items = list(iterate(budget, value))
        if not budget.is_input(value):
            paths = attribute.split(",") if name == "sort" and isinstance(attribute, str) else [attribute]
            measure(budget, [key for path in paths for key in _attributes(items, path)], "memory")
        if name == "groupby":  # Its default may stand in for every key.
            measure(budget, [*args[1:], *kwargs.values()] * len(items), "memory")
        result = function(items, *args, **kwargs)
        for group in result if name == "groupby" else ():
            budget.charge(group.list)
        return result

    return guarded


def _lazily(function: Function) -> Function:
    """Guard a generator only once it is read. As in Jinja, one that is never read must not fail."""

    def generate(*args: Any, **kwargs: Any) -> Iterator[Any]:
        yield from function(*args, **kwargs)

    return generate


def _attributes(items: Any, attribute: Any) -> Any:
    _check_attribute(budget := CURRENT.get(), items, attribute)
    items = iterate(budget, items)
    return items if attribute is None else map(make_attrgetter(ENVIRONMENT, attribute), items)


def _join(value: Any, /, d: Any = "", attribute: Any = None) -> str:
    budget = CURRENT.get()
    return join(budget, value if attribute is None else _attributes(value, attribute), show(budget, d))


def _sum(value: Any, /, attribute: Any = None, start: Any = 0) -> Any:
    """Add as `sum` does since Python 3.12, which carries the rounding error of floats along (Neumaier's method)."""
    (budget := CURRENT.get()).check_clock()
    items = value if type(value) is list and attribute is None else list(_attributes(value, attribute))
    if isinstance(start, str | bytes) or (type(start) is int and set(map(type, items)) <= {int}):
        return budget.charge(sum(items, start))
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
    function = _guard(JINJA_FILTERS[name], iterate, lambda b, _, *args, **kw: b.expect_memory(ITEM * size(*args, **kw)))
    return lambda *args, **kwargs: (CURRENT.get().charge(group) for group in function(*args, **kwargs))


def _tojson(value: Any, /, indent: Any = None) -> str:
    check_size(budget := CURRENT.get(), value, "output")
    if indent is None:
        return budget.charge(json_encoder().encode(value))
    expect_text(budget, len(indent) if isinstance(indent, str) else indent, indent)
    text, check_at = StringIO(), SHORT
    for chunk in json_encoder(indent).iterencode(value):
        text.write(chunk)
        if text.tell() > check_at:
            budget.check_clock()
            budget.expect_memory(2 * text.tell())
            check_at = text.tell() + SHORT
    return budget.charge(text.getvalue())


class _PrettyPrinter(PrettyPrinter):
    def format(self, *args: Any) -> tuple[str, bool, bool]:
        CURRENT.get().check_clock()
        return super().format(*args)


def _of_structure(function: Function, decode: Function = str) -> Function:
    """Guard a filter that prints the members of a container, and takes their texts apart."""

    def guarded(value: Any, /, *args: Any, **kwargs: Any) -> Any:
        budget = CURRENT.get()
        budget.expect_memory(ITEM // 2 * measure(budget, [value], "output"))
        refuse_addresses(decode(text := function(with_sorted_sets(value), *args, **kwargs)), value)
        return budget.charge(text)

    return guarded


def _replace(value: Any, /, old: Any, new: Any, count: int | None = None) -> str:
    budget = CURRENT.get()
    text, old, new = show(budget, value), show(budget, old), show(budget, new)
    costs.check_replace(budget, text, old, new, count)
    return budget.charge(text.replace(old, new, -1 if count is None else count))


def _format(value: Any, /, *args: Any, **kwargs: Any) -> Any:
    if args and kwargs:
        raise TypeError("the filter 'format' takes positional or keyword arguments, but not both")
    budget = CURRENT.get()
    return percent(budget, value if isinstance(value, str) else show(budget, value), budget.charge(kwargs) or args)


def _comparing_test(symbol: str) -> Function:
    return lambda value, seq: COMPARISONS[symbol](CURRENT.get(), listed(value), listed(seq))


# For each filter that needs any: how its value is prepared, and what is checked before it runs.
_GUARDS: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(("capitalize", "lower", "safe", "string", "upper"), (_text, None)),
    **dict.fromkeys(("e", "escape", "forceescape"), (_text, costs.check_escape)),
    **dict.fromkeys(("first", "last", "reverse"), (lambda _, value: ordered(value), None)),
    **dict.fromkeys(("map", "reject", "rejectattr", "select", "selectattr"), (iterate, _check_attribute)),
    "attr": (None, lambda budget, value, name: check_size(budget, name)),
    "center": (_text, costs.check_padding),
    "dictsort": (check_size, None),
    "indent": (None, costs.check_indent),
    "list": (iterate, None),
    "round": (None, lambda budget, value, precision=0, *_, **__: check_bits(4 * abs(precision or 0))),
    "striptags": (_text, lambda budget, text: costs.check_tags(budget, str(text))),
    "title": (_text, lambda budget, text: costs.check_words(budget, str(text), r"[^-\s({\[<]+", 4 * ITEM)),
    "trim": (_text, costs.check_search),
    "urlize": (_text, costs.check_urlize),
    "wordcount": (_text, lambda budget, text: costs.check_words(budget, str(text), r"\w+")),
    "wordwrap": (None, costs.check_wordwrap),
}
FILTERS: dict[str, Function] = {
    # A pinned prompt renders the same text every time, so there is no `random`.
    **{name: _guard(f, *_GUARDS.get(name, ())) for name, f in JINJA_FILTERS.items() if name != "random"},
    **{name: JINJA_FILTERS[name] for name in ("abs", "count", "d", "default", "length")},
    **{name: _by_key(name) for name in ("groupby", "max", "min", "sort")},
    "batch": _in_lists("batch", lambda linecount, fill_with=None: 0 if fill_with is None else linecount),
    "format": _format,
    "join": _join,
    "pprint": _of_structure(lambda value: _PrettyPrinter().pformat(value)),
    "replace": _replace,
    "slice": _in_lists("slice", lambda slices, fill_with=None: 4 * slices),
    "sum": _sum,
    "tojson": _tojson,
    "unique": _lazily(_by_key("unique")),
    "urlencode": _of_structure(JINJA_FILTERS["urlencode"], unquote_plus),
    "xmlattr": _of_structure(_with_pass_argument(JINJA_FILTERS["xmlattr"])),
}
_TAKE_ITERATORS = ("abs", "count", "d", "default", "first", "items", "last", "length")
FILTERS |= {name: _on_lists(function) for name, function in FILTERS.items() if name not in _TAKE_ITERATORS}
_COMPARING_TESTS = {"eq": "==", "equalto": "==", "ne": "!=", "lt": "<", "lessthan": "<", "le": "<=", "gt": ">"}
_COMPARING_TESTS |= {"greaterthan": ">", "ge": ">="} | {symbol: symbol for symbol in COMPARISONS.keys() - {"not in"}}
TESTS: dict[str, Function] = {
    **cast("dict[str, Function]", JINJA_TESTS),
    **{name: _comparing_test(symbol) for name, symbol in _COMPARING_TESTS.items()},
    **{name: _on_lists(_guard(JINJA_TESTS[name], _text)) for name in ("lower", "upper")},
    # These three apply %, which formats a text.
    "divisibleby": lambda value, num: operate(CURRENT.get(), "%", value, num) == 0,
    "even": lambda value: operate(CURRENT.get(), "%", value, 2) == 0,
    "odd": lambda value: operate(CURRENT.get(), "%", value, 2) == 1,
    "filter": lambda name: check_size(CURRENT.get(), name) in FILTERS or name in (CURRENT.get().filters or ()),
    "test": lambda name: check_size(CURRENT.get(), name) in TESTS,
}
UNGUARDED = {*FILTERS.values(), *TESTS.values()} & {*JINJA_FILTERS.values(), *JINJA_TESTS.values()}
"""Jinja's own functions that are called as they are, since they build nothing and take no time."""
