"""Jinja's filters and tests, each priced before it runs."""

from collections.abc import Callable, Iterator
from functools import wraps
from itertools import islice
from typing import Any

from jinja2.filters import FILTERS as DEFAULT_FILTERS
from jinja2.filters import make_attrgetter, make_multi_attrgetter
from jinja2.runtime import LoopContext
from jinja2.tests import TESTS as DEFAULT_TESTS

from prompeter import limits
from prompeter.errors import RenderError
from prompeter.render.jinja import costs
from prompeter.render.jinja.budget import charge_value, check_size
from prompeter.render.jinja.costs import weigh
from prompeter.render.values import readable_json

LIGHT = frozenset({str, int, float, bool, type(None)})
"""Types whose values hold no others."""


def _listed(value: Any) -> Any:
    """Read an iterator, since nothing can be told about it otherwise."""
    if isinstance(value, Iterator) and not isinstance(value, LoopContext):
        value = list(islice(value, limits.RENDER_SIZE // costs.ITEM + 1))
        check_size(costs.ITEM * len(value))
    return value


def materialize(value: Any) -> Any:
    """Return an argument that is known to be of a size that can be worked through."""
    if type(value) not in LIGHT:
        weigh(value := _listed(value))
    return value


def _priced(name: str, function: Any, estimate: costs.Estimate) -> Callable[..., Any]:
    skip = hasattr(function, "jinja_pass_arg")  # Jinja hands these a context or environment first

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        first, value, others = args[:skip], args[skip], [*map(materialize, args[skip + 1 :])]
        if kwargs:
            kwargs = {key: materialize(argument) for key, argument in kwargs.items()}
        read = value
        if type(value) not in LIGHT:
            read = value = _listed(value)
        if name in costs.ATTRIBUTE_AT:
            read = _attributes(name, first[0], value, others, kwargs)
        if type(read) not in LIGHT and name not in costs.SHALLOW_FILTERS:
            weigh(read)
        check_size(estimate(read, *others, **kwargs))
        return charge_value(function(*first, value, *others, **kwargs))

    return guarded


def _attributes(name: str, context: Any, items: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Return what a filter will look at: the attribute of each item, if it is given one."""
    at = costs.ATTRIBUTE_AT[name]
    attribute = kwargs.get("attribute", args[at] if at is not None and at < len(args) else None)
    if isinstance(attribute, str) and len(attribute) > 200:
        raise RenderError("an attribute's name passes the limit of 200 characters")
    if attribute is None or name in costs.SHALLOW_FILTERS or isinstance(items, str | bytes):
        return items
    getter = make_multi_attrgetter if name == "sort" else make_attrgetter
    return list(map(getter(getattr(context, "environment", context), attribute), items))


def charged(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap an application's filter, which is trusted with its arguments."""

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except RenderError:  # It used an input that is missing.
            raise
        except Exception as error:
            message = f"the filter {name!r} raised {error!r}"
            raise RenderError(message, code="filter_failed", details={"filter": name}) from error
        return charge_value(result)

    return guarded


FILTERS: dict[str, Any] = {
    name: function if name in costs.FREE_FILTERS else _priced(name, function, costs.FILTERS.get(name, costs.walked))
    for name, function in {**DEFAULT_FILTERS, "tojson": readable_json}.items()
    if name != "random"  # a pinned prompt renders the same text every time
}
TESTS: dict[str, Any] = {
    name: _priced(name, test, costs.TESTS[name]) if name in costs.TESTS else test
    for name, test in DEFAULT_TESTS.items()
}
