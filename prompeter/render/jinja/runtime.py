"""The functions that compiled Jinja calls by name, and Jinja's global functions."""

from collections.abc import Callable, Mapping, MappingView, Sized
from functools import partial
from itertools import islice
from operator import itemgetter
from types import BuiltinFunctionType, MethodType
from typing import Any, NoReturn

from jinja2 import Undefined
from jinja2.runtime import LoopContext, Macro
from jinja2.utils import Cycler, Joiner, missing
from markupsafe import Markup

from prompeter.errors import RenderError
from prompeter.render.body import print_variable
from prompeter.render.budget import CURRENT, ITEM, Budget, exceeded
from prompeter.render.jinja.filters import ENVIRONMENT, context_of
from prompeter.render.jinja.operations import call_foreign, call_method, operate
from prompeter.render.jinja.printing import check_size, iterate, join, measure, show
from prompeter.render.jinja.sandbox import Missing, Module, Namespace, formatter, get_attribute, get_item
from prompeter.render.stable_text import ordered

_BUILT_IN = (str, bytes, list, tuple, int, dict, set, frozenset, range, MappingView)


def call(names: Mapping[str, Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    budget, kind = CURRENT.get(), type(function)
    if kind is BuiltinFunctionType or kind is MethodType:
        owner = function.__self__
        cls = owner if isinstance(owner, type) else type(owner)
        if isinstance(owner, str) and function.__name__ in ("format", "format_map"):
            return formatter(owner, function.__name__)(*args, **kwargs)
        if issubclass(cls, _BUILT_IN if kind is BuiltinFunctionType else Markup):
            return call_method(budget, function, args, kwargs)
        if cls is LoopContext and function.__name__ == "changed":
            measure(budget, args, "memory")
    if kind is Macro or kind is LoopContext or id(function) in _OURS:  # These count what they build.
        return function(*args, **kwargs)
    return call_foreign(budget, partial(ENVIRONMENT.call, context_of(names), function), args, kwargs)


def loop_items(budget: Budget, items: Any) -> tuple[list[Any], int, int]:
    """Return the items that a loop can reach, their length as Jinja gives it, and how many they are."""
    reached = list(islice(ordered(items), budget.limits.steps + 1))
    return reached, len(items if isinstance(items, Sized) else reached), len(reached)


def set_attribute(budget: Budget, owner: Any, name: str, value: Any, any_owner: bool) -> None:
    """As in Jinja, a set block may also assign to a key of a dict."""
    if not (any_owner or type(owner) is Namespace):
        raise RenderError("cannot assign attribute on non-namespace object. Make one with namespace().")
    budget.has_changed_inputs |= type(owner) is not Namespace and budget.is_input(owner)
    (vars(owner) if type(owner) is Namespace else owner)[name] = value
    if type(value) is str:
        budget.charge_members((value,))


def with_names(names: Mapping[str, Any], *added: tuple[str, Any, Missing]) -> dict[str, Any]:
    """Return a context with more names. Each comes with its value, and the value that says it is not set."""
    return {**names, **{name: value for name, value, unset in added if value is not unset}}


def refuse(message: str) -> NoReturn:
    raise RenderError(f"{message}.")


def _range(*args: int) -> range:
    numbers, steps = range(*args), CURRENT.get().limits.steps
    if numbers[steps:]:
        raise exceeded("steps", steps)
    return numbers


def _dict(*args: Any, **kwargs: Any) -> Any:
    made: dict[Any, Any] = (budget := CURRENT.get()).charge({})
    call_method(budget, made.update, args, kwargs)
    return made


def _namespace(*args: Any, **kwargs: Any) -> Namespace:
    vars(namespace := Namespace()).update(_dict(*args, **kwargs) if args else kwargs)
    CURRENT.get().charge_members(vars(namespace).values())
    CURRENT.get().track(namespace, ITEM * (8 + len(vars(namespace))))
    return namespace


def _cycler(*items: Any) -> Cycler:
    CURRENT.get().charge_container((cycler := Cycler(*items)).items)
    return cycler


def _print_variable(value: Any, name: str, default: Any) -> str:
    """Print a variable of an included template whose syntax is not Jinja."""
    check_size(budget := CURRENT.get(), value, "output")
    return budget.charge(print_variable(None if isinstance(value, Undefined) else value, name, default))


GLOBALS: dict[str, Callable[..., Any]] = {
    "global_cycler": _cycler,
    "global_dict": _dict,
    "global_joiner": Joiner,
    "global_namespace": _namespace,
    "global_range": _range,
    "print_variable": _print_variable,
}
"""By the names that `source` gives them. They are reached only by a call, so an input may be called `range`."""

_OURS = frozenset(map(id, GLOBALS.values()))
RUNTIME: dict[str, Any] = {
    function.__name__: function
    for function in (
        *(call, check_size, get_attribute, get_item, iterate, join, operate, ordered),
        *(refuse, set_attribute, show, loop_items, with_names, LoopContext, Macro, Missing, Module, Undefined),
    )
}
RUNTIME |= {
    "ENVIRONMENT": ENVIRONMENT,
    "NO_NAMES": {},
    "first_of_each": partial(map, itemgetter(0)),
    "missing": missing,
}
