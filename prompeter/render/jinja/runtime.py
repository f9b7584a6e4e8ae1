"""The functions that compiled Jinja calls by name, and Jinja's global functions."""

from collections.abc import Callable, Mapping, MappingView, Sized
from itertools import islice
from sys import getrefcount
from types import BuiltinFunctionType, MethodType
from typing import Any, NoReturn

from jinja2 import Undefined
from jinja2.runtime import LoopContext, Macro
from jinja2.utils import Cycler, Joiner, missing
from markupsafe import Markup

from prompeter.errors import RenderError
from prompeter.render.body import print_variable
from prompeter.render.budget import CURRENT, Budget, exceeded
from prompeter.render.jinja.filters import ENVIRONMENT, context_of
from prompeter.render.jinja.operations import built, call_method, operate
from prompeter.render.jinja.printing import checked, iterate, join, measure, show
from prompeter.render.jinja.sandbox import Missing, Module, Namespace, formatter, get_attribute, get_item
from prompeter.render.stable_text import ordered

_BUILT_IN = (str, bytes, list, tuple, int, dict, set, frozenset, range, MappingView)


def call(budget: Budget, names: Mapping[str, Any], function: Any, /, *args: Any, **kwargs: Any) -> Any:
    kind = type(function)
    if kind is BuiltinFunctionType or kind is MethodType:
        owner = function.__self__
        cls = owner if isinstance(owner, type) else type(owner)
        if isinstance(owner, str) and function.__name__ in ("format", "format_map"):
            function = formatter(owner, function.__name__)
        elif issubclass(cls, _BUILT_IN if kind is BuiltinFunctionType else Markup):
            return call_method(budget, function, args, kwargs)
        elif cls is LoopContext and function.__name__ == "changed":
            checked(budget, args)
    if kind is Macro or kind is LoopContext or id(function) in _OURS:  # These count what they build.
        return function(*args, **kwargs)
    budget.check_clock()
    result = ENVIRONMENT.call(context_of(names), function, *args, **kwargs)
    return budget.keep(result) if getrefcount(result) <= 2 else result  # Otherwise it is the caller's.


def listed(budget: Budget, items: Any) -> tuple[list[Any], int, int]:
    """Return the items that a loop can reach, their length as Jinja gives it, and how many they are."""
    reached = list(islice(ordered(items), budget.limits.steps + 1))
    return reached, len(items if isinstance(items, Sized) else reached), len(reached)


def set_attribute(budget: Budget, owner: Any, name: str, value: Any, any_owner: bool) -> None:
    """As in Jinja, a set block may also assign to a key of a dict."""
    if not (any_owner or type(owner) is Namespace):
        raise RenderError("cannot assign attribute on non-namespace object. Make one with namespace().")
    (vars(owner) if type(owner) is Namespace else owner)[name] = value
    if type(value) is str:
        budget.keep_members((value,))


def with_names(names: Mapping[str, Any], *added: tuple[str, Any, Missing]) -> dict[str, Any]:
    """Return a context with more names. Each comes with its value, and the value that says it is not set."""
    return {**names, **{name: value for name, value, unset in added if value is not unset}}


def get_export(module: Module, name: str) -> Any:
    return vars(module)[name] if name in vars(module) else Missing(f"the template does not export {name!r}")


def refuse(message: str) -> NoReturn:
    raise RenderError(f"{message}.")


def _range(*args: int) -> range:
    numbers, steps = range(*args), CURRENT.get().limits.steps
    if numbers[steps:]:
        raise exceeded("steps", steps)
    return numbers


def _dict(*args: Any, **kwargs: Any) -> dict[Any, Any]:
    made: dict[Any, Any] = {}
    call_method(budget := CURRENT.get(), made.update, args, kwargs)
    built(budget, made)
    return made


def _namespace(*args: Any, **kwargs: Any) -> Namespace:
    vars(namespace := Namespace()).update(_dict(*args, **kwargs) if args else kwargs)
    built(CURRENT.get(), vars(namespace))
    return namespace


def _cycler(*items: Any) -> Cycler:
    built(CURRENT.get(), (cycler := Cycler(*items)).items)
    return cycler


def _print_variable(value: Any, name: str, default: Any) -> str:
    """Print a variable of an included template whose syntax is not Jinja."""
    measure(budget := CURRENT.get(), value, "output")
    return budget.keep(print_variable(None if isinstance(value, Undefined) else value, name, default))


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
        *(built, call, checked, get_attribute, get_export, get_item, iterate, join, operate, ordered),
        *(refuse, set_attribute, show, listed, with_names, LoopContext, Macro, Missing, Module, Undefined),
    )
}
RUNTIME |= {"ENVIRONMENT": ENVIRONMENT, "NO_NAMES": {}, "missing": missing}
