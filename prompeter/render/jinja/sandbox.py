"""The environment that compiled templates run in. Whatever could be costly or unsafe passes through here."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, MappingView
from numbers import Number
from pathlib import PurePath
from sys import getsizeof
from types import BuiltinFunctionType, MethodType, ModuleType
from typing import Any, NoReturn

from jinja2 import StrictUndefined, Template, Undefined, UndefinedError
from jinja2.environment import TemplateModule
from jinja2.runtime import BlockReference, Context, LoopContext, Macro
from jinja2.sandbox import SandboxedEnvironment, SandboxedFormatter
from jinja2.utils import Cycler, Joiner, Namespace, missing
from markupsafe import EscapeFormatter, Markup
from pydantic import BaseModel

from prompeter import limits
from prompeter.errors import RenderError
from prompeter.render.inputs import MissingInputError
from prompeter.render.jinja import budget, costs
from prompeter.render.jinja.budget import charge_value, check_bits, check_size, spend
from prompeter.render.jinja.costs import printed_size, weigh
from prompeter.render.jinja.filters import FILTERS, LIGHT, charged, materialize
from prompeter.render.values import Filters, printed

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
_BUILT_IN = (*_SEQUENCES, int, dict, set, frozenset, range, MappingView)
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


class _Formatter(SandboxedFormatter):
    """`str.format` that prices each field before it is padded."""

    size = 0

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        printed_size([value] if conversion else value)
        return super().convert_field(value, conversion)

    def format_field(self, value: Any, format_spec: str) -> Any:
        sized = isinstance(value, str | Number)  # in the format of a date, digits are text
        widths = sum(int(digits.lstrip("0")[:20] or 0) for digits in re.findall(r"\d+", format_spec)) if sized else 0
        self.size = check_size(self.size + printed_size(value) + widths)
        spend(costs.ITEM)
        return super().format_field(value, format_spec)


class _EscapingFormatter(_Formatter, EscapeFormatter):
    pass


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
            own.filters = FILTERS | {name: charged(name, function) for name, function in filters.items()}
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
            return lambda *args, **kwargs: self._format(text, args, kwargs)
        return (lambda mapping: self._format(text, (), mapping)) if value.__name__ == "format_map" else None

    def _format(self, text: str, args: tuple[Any, ...], kwargs: Any) -> str:
        check_size(4 * costs.ITEM * sum(map(text.count, "{}.[")))
        formatter = _EscapingFormatter(self, escape=text.escape) if isinstance(text, Markup) else _Formatter(self)
        return type(text)(formatter.vformat(text, args, kwargs))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(function) is BlockReference or type(function) is Macro:  # these charge for themselves
            return function(*args, **kwargs)
        owner = function.__self__ if type(function) in (BuiltinFunctionType, MethodType) else None
        cls = owner if isinstance(owner, type) else type(owner)
        if not issubclass(cls, _BUILT_IN):
            if cls is LoopContext:  # `changed` compares its arguments
                weigh(args)
            return charge_value(super().call(context, function, *args, **kwargs))
        if type(function) is MethodType and not issubclass(cls, Markup):  # written by the application
            return charge_value(super().call(context, function, *args, **kwargs))
        name = function.__name__
        if name in _STORES or name in _LOOKUPS:
            spend(4 * costs.ITEM)
            if name in _LOOKUPS and args:
                self.weighed(args[0])
            return function(*args, **kwargs)
        given = list(map(materialize, args))
        size = check_size(costs.METHODS[name](owner, *given, **kwargs)) if name in costs.METHODS else 0
        before = getsizeof(owner)
        result = function(*given, **kwargs)
        # Beside its result, a method may grow its owner, or fill the result with new texts.
        spend(max(getsizeof(owner) - before, 0) + (size if isinstance(result, list | tuple) else 0))
        return charge_value(result)

    # What compiled code calls by name; see `compiler`.

    current_budget = staticmethod(budget.current)
    step = staticmethod(budget.step)
    spend = staticmethod(budget.spend)
    charge_value = staticmethod(budget.charge_value)

    @staticmethod
    def concat(parts: Iterable[str]) -> str:
        return charge_value(budget.joined(parts))

    @staticmethod
    def show(value: Any) -> str:
        if type(value) is not int:
            printed_size(value)
        text = str(value)
        spend(getsizeof(text))
        return text

    @staticmethod
    def show_plain(value: Any, name: str, default: Any) -> str:
        """Print a variable of an included template whose syntax is not Jinja."""
        if (value is None or isinstance(value, Undefined)) and (value := default) is None:
            raise MissingInputError(name)
        weigh(value, quoted=True)
        return charge_value(printed(value, name))

    @staticmethod
    def weighed(value: Any) -> Any:
        """Let through a value that is about to be hashed or compared."""
        if type(value) not in LIGHT:
            weigh(value)
        return value

    @classmethod
    def compared(cls, value: Any) -> Any:
        spend(0)
        return cls.weighed(value)

    @classmethod
    def contains(cls, item: Any, container: Any) -> bool:
        spend(0)
        if type(item) not in LIGHT or (type(item) is str and len(item) > 256):
            weigh(item)
            if not isinstance(container, dict | set):
                container = materialize(container)
        return item in container

    @staticmethod
    def spread(value: Any) -> Any:
        """Let through the ``*args`` or ``**kwargs`` of a call."""
        value = materialize(value)
        spend(check_size(costs.walked(value) or 2 * costs.ITEM * len(value)))
        return value

    @staticmethod
    def operate(symbol: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            if symbol == "**" and abs(left) > 1:
                check_bits((left.bit_length() - 1) * right)
            result = _OPERATORS[symbol](left, right)
            return charge_value(result) if type(result) is int and result.bit_length() > 64 else result
        if symbol == "*":
            sequence, times = (left, right) if isinstance(left, _SEQUENCES) else (right, left)
            if isinstance(sequence, _SEQUENCES) and hasattr(times, "__index__"):
                check_size(_length(sequence) * operator.index(times))
        elif symbol == "%" and isinstance(left, str | bytes):
            check_size(costs.percent(left, right))
        elif symbol == "+" and isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES):
            check_size(_length(left) + _length(right))
        elif symbol == "-":  # the views of a dict subtract any iterable
            left, right = materialize(left), materialize(right)
            check_size(costs.walked(left) + costs.walked(right))
            if isinstance(left, MappingView) or isinstance(right, MappingView):
                remaining = left - right  # a set, whose own order would differ between processes
                return charge_value({member: None for member in left if member in remaining}).keys()
        return charge_value(_OPERATORS[symbol](left, right))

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
        return charge_value(dict(*map(materialize, args), **kwargs))

    @classmethod
    def global_namespace(cls, /, *args: Any, **kwargs: Any) -> Namespace:
        return Namespace(cls.global_dict(*args, **kwargs))


def _length(sequence: Any) -> int:
    return len(sequence) * (1 if isinstance(sequence, str | bytes) else costs.ITEM)
