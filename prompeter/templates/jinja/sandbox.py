"""The environment that compiled templates run in. Every operation on a value passes through here."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from itertools import islice
from pathlib import PurePath
from sys import getsizeof
from types import BuiltinFunctionType, MethodType, ModuleType
from typing import Any, NoReturn

from jinja2 import StrictUndefined, Template, Undefined, UndefinedError
from jinja2.environment import TemplateModule
from jinja2.filters import FILTERS as DEFAULT_FILTERS
from jinja2.runtime import BlockReference, Context, Macro
from jinja2.sandbox import SandboxedEnvironment, SandboxedFormatter
from jinja2.tests import TESTS as DEFAULT_TESTS
from jinja2.utils import Cycler, Joiner, Namespace, missing
from pydantic import BaseModel

from prompeter import limits
from prompeter.errors import RenderError
from prompeter.templates.inputs import MissingInputError
from prompeter.templates.jinja import budget, costs
from prompeter.templates.jinja.budget import allow, allow_bits, keep, spend
from prompeter.templates.jinja.costs import printed_size, weigh
from prompeter.templates.values import Filters, printed, readable_json

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
_SEQUENCES = (str, bytes, list, tuple)
_LIGHT = frozenset({str, int, float, bool, type(None)})
_STORES = frozenset({"append", "insert"})  # these never look into their argument
_LOOKUPS = frozenset({"get", "pop", "setdefault"})  # these look at a key and build nothing
_verdicts: dict[tuple[type, str], bool] = {}


class Missing(StrictUndefined):
    """Fails wherever it is used, and tells a missing input from a missing key."""

    __slots__ = ()

    def __init__(self, hint: str | None = None, obj: Any = missing, name: Any = None, exc: Any = UndefinedError):
        if hint is None and obj is missing:
            exc = lambda _: MissingInputError(name)  # noqa: E731
        super().__init__(hint, obj, name, exc)

    def __repr__(self) -> NoReturn:  # Jinja's would put "[Undefined]" into a prompt
        self._fail_with_undefined_error()


def _settled(value: Any) -> Any:
    """Weigh an argument. An iterator is read first, since nothing can be told about it otherwise."""
    if type(value) in _LIGHT:
        return value
    if isinstance(value, Iterator):
        value = list(islice(value, limits.RENDER_SIZE // costs.ITEM + 1))
    weigh(value)
    return value


def _priced(function: Any, estimate: costs.Estimate) -> Callable[..., Any]:
    skip = hasattr(function, "jinja_pass_arg")  # Jinja hands these a context or environment first

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        given = list(map(_settled, args[skip:]))
        if kwargs:
            kwargs = {name: _settled(value) for name, value in kwargs.items()}
        allow(estimate(*given, **kwargs))
        return keep(function(*args[:skip], *given, **kwargs))

    return guarded


def _charged(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return keep(function(*args, **kwargs))

    return guarded


FILTERS: dict[str, Any] = {
    name: function if name in costs.FREE_FILTERS else _priced(function, costs.FILTERS.get(name, costs.walked))
    for name, function in {**DEFAULT_FILTERS, "tojson": readable_json}.items()
    if name != "random"  # a pinned prompt renders the same text every time
}
TESTS: dict[str, Any] = {
    name: _priced(test, costs.TESTS[name]) if name in costs.TESTS else test for name, test in DEFAULT_TESTS.items()
}


class _Formatter(SandboxedFormatter):
    """`str.format` that prices each field before it is padded."""

    size = 0

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        printed_size([value] if conversion else value)
        return super().convert_field(value, conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        widths = sum(int(digits.lstrip("0")[:20] or 0) for digits in re.findall(r"\d+", format_spec))
        self.size = allow(self.size + printed_size(value) + widths)
        spend(costs.ITEM)
        return super().format_field(value, format_spec)


class Compiled(Template):
    def _get_default_module(self, ctx: Context | None = None) -> TemplateModule:
        # Jinja keeps an imported module, and any list in it would carry state from render to render.
        return self.make_module()

    def make_module(self, vars: Any = None, shared: bool = False, locals: Any = None) -> TemplateModule:
        context = self.new_context(vars, shared, locals)
        return TemplateModule(self, context, [Sandbox.concat(self.root_render_func(context))])


class Sandbox(SandboxedEnvironment):
    """One per template, since each version has its own set of dependencies."""

    template_class = Compiled
    links: Mapping[str, Template]

    def for_template(self, links: Mapping[str, Template], filters: Filters) -> "Sandbox":
        own = object.__new__(Sandbox)
        vars(own).update(vars(self), links=links)
        if filters:
            own.filters = FILTERS | {name: _charged(function) for name, function in filters.items()}
        return own

    def get_template(self, name: Any, parent: Any = None, globals: Any = None) -> Template:
        return self.links[name]

    # What a template may reach.

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, type):
            return self._is_reachable(obj, obj, attr)
        key = type(obj), attr
        if (verdict := _verdicts.get(key)) is None:
            if len(_verdicts) > 4096:
                _verdicts.clear()
            verdict = _verdicts[key] = self._is_reachable(obj, type(obj), attr)
        return verdict

    def _is_reachable(self, obj: Any, cls: type, attr: str) -> bool:
        if attr in ("__name__", "__doc__"):
            return True
        if issubclass(cls, ModuleType):
            return False
        if issubclass(cls, PurePath):  # its name and parts, but nothing that touches the disk
            return hasattr(PurePath, attr) and not attr.startswith("_")
        if issubclass(cls, BaseModel) and attr in ("parse_file", "parse_raw"):  # these read files and pickles
            return False
        return super().is_safe_attribute(obj, attr, None)

    def getitem(self, obj: Any, argument: Any) -> Any:
        spend(0)
        return super().getitem(obj, self.weighed(argument))

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        if type(value) not in (BuiltinFunctionType, MethodType) or not isinstance(text := value.__self__, str):
            return None
        if value.__name__ == "format":
            return lambda *args, **kwargs: _Formatter(self).vformat(text, args, kwargs)
        if value.__name__ == "format_map":
            return lambda mapping: _Formatter(self).vformat(text, (), mapping)
        return None

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(function) is BlockReference or type(function) is Macro:  # these charge for themselves
            return function(*args, **kwargs)
        owner = function.__self__ if type(function) in (BuiltinFunctionType, MethodType) else None
        is_text = isinstance(owner, str) or (isinstance(owner, type) and issubclass(owner, str))
        if not (is_text or type(function) is BuiltinFunctionType):
            return keep(super().call(context, function, *args, **kwargs))
        name = function.__name__
        if name in _STORES or name in _LOOKUPS:
            spend(4 * costs.ITEM)
            if name in _LOOKUPS and args:
                self.weighed(args[0])
            return function(*args, **kwargs)
        given = list(map(_settled, args))
        size = allow(costs.METHODS[name](owner, *given, **kwargs)) if name in costs.METHODS else 0
        before = getsizeof(owner)
        result = function(*given, **kwargs)
        # Beside its result, a method may grow its owner, or fill the result with new texts.
        spend(max(getsizeof(owner) - before, 0) + (size if isinstance(result, list | tuple) else 0))
        return keep(result)

    # What compiled code calls by name; see `compiler`.

    step = staticmethod(budget.step)
    spend = staticmethod(budget.spend)
    keep = staticmethod(budget.keep)

    @staticmethod
    def concat(parts: Iterable[str]) -> str:
        return keep(budget.joined(parts))

    @staticmethod
    def show(value: Any) -> str:
        if type(value) is not int:
            printed_size(value)
        text = str(value)
        spend(getsizeof(text))
        return text

    @staticmethod
    def show_plain(value: Any, name: str) -> str:
        """Print a variable of an included template whose syntax is not Jinja."""
        if value is None or isinstance(value, Undefined):
            raise MissingInputError(name)
        printed_size(value)
        return keep(printed(value, name))

    @staticmethod
    def weighed(value: Any) -> Any:
        """Let through a value that is about to be hashed or compared."""
        if type(value) not in _LIGHT:
            weigh(value)
        return value

    @classmethod
    def compared(cls, value: Any) -> Any:
        spend(0)
        return cls.weighed(value)

    @classmethod
    def contains(cls, item: Any, container: Any) -> bool:
        spend(0)
        if type(item) not in _LIGHT or (type(item) is str and len(item) > 256):
            weigh(item)
            if not isinstance(container, dict | set):
                container = _settled(container)
        return item in container

    @staticmethod
    def spread(value: Any) -> Any:
        """Let through the ``*args`` or ``**kwargs`` of a call."""
        value = _settled(value)
        spend(allow(costs.walked(value) or 2 * costs.ITEM * len(value)))
        return value

    @staticmethod
    def operate(symbol: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            if symbol == "**" and abs(left) > 1:
                allow_bits((left.bit_length() - 1) * right)
            result = _OPERATORS[symbol](left, right)
            return keep(result) if type(result) is int and result.bit_length() > 64 else result
        if symbol == "*":
            sequence, times = (left, right) if isinstance(left, _SEQUENCES) else (right, left)
            if isinstance(sequence, _SEQUENCES) and hasattr(times, "__index__"):
                allow(_length(sequence) * operator.index(times))
        elif symbol == "%" and isinstance(left, str | bytes):
            allow(costs.percent(left, right))
        elif symbol == "+" and isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES):
            allow(_length(left) + _length(right))
        elif symbol == "-":  # the views of a dict subtract any iterable
            left, right = _settled(left), _settled(right)
            allow(costs.walked(left) + costs.walked(right))
        return keep(_OPERATORS[symbol](left, right))

    def input_self(self, context: Context) -> Any:
        return context.resolve("self")

    # Jinja's global functions. They are reached only by a call, so an input may share their names.

    @staticmethod
    def global_range(*args: int) -> range:
        numbers = range(*args)
        if any(abs(number) >> 62 for number in args) or len(numbers) > limits.RENDER_STEPS:
            raise RenderError(f"range() passes the limit of {limits.RENDER_STEPS:,} loop steps")
        return numbers

    global_cycler = Cycler
    global_joiner = Joiner

    @staticmethod
    def global_dict(*args: Any, **kwargs: Any) -> dict[Any, Any]:
        return keep(dict(*map(_settled, args), **kwargs))

    @classmethod
    def global_namespace(cls, /, *args: Any, **kwargs: Any) -> Namespace:
        return Namespace(cls.global_dict(*args, **kwargs))


def _length(sequence: Any) -> int:
    return len(sequence) * (1 if isinstance(sequence, str | bytes) else costs.ITEM)
