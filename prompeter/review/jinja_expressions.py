"""Tells whether one Jinja expression must fail, from the signatures of filters and the types of values.

An operator is tried on small stand-ins of the right types, so nothing from the template is ever computed.
"""

import inspect
import operator
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

from jinja2 import nodes
from jinja2.filters import FILTERS
from jinja2.sandbox import SandboxedEnvironment
from jinja2.tests import TESTS

from prompeter.errors import did_you_mean, quoted
from prompeter.render.values import readable_json, type_of

_STAND_INS: dict[str, tuple[Any, ...]] = {
    "string": ("a",),
    "integer": (1,),
    "number": (1, 1.5),
    "boolean": (True,),
    "list": ([1], (1,)),
}
_NUMERIC = ("integer", "number", "boolean")
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **SandboxedEnvironment.default_binop_table,
    **dict.fromkeys(("<", "<=", ">", ">="), operator.lt),
    **dict.fromkeys(("in", "not in"), lambda item, container: item in container),
}
_COMPARISONS = {"lt": "<", "lteq": "<=", "gt": ">", "gteq": ">=", "in": "in", "notin": "not in"}
_GENERATORS = ("map", "select", "reject", "selectattr", "rejectattr", "unique", "batch", "slice", "items")
_RESULTS = {
    **dict.fromkeys(("upper", "lower", "title", "capitalize", "trim", "replace", "join", "string", "tojson"), "string"),
    **dict.fromkeys(("length", "count", "wordcount"), "integer"),
    **dict.fromkeys(("list", "sort"), "list"),
    **dict.fromkeys(_GENERATORS, "generator"),
}
_NEED_ITEMS = ("length", "count", "join", "list", "sort", "first", "last", "sum", "min", "max")
_STRING_METHODS = frozenset(name for name in dir(str) if not name.startswith("_"))
_PASSED_BY_JINJA = ("environment", "env", "eval_ctx", "context")
_CONVERT = "Change the input's declared type, or convert the value with |int or |string."


class Fault(NamedTuple):
    line: int
    message: str
    hint: str | None = None


class Expressions:
    """`declared_type` gives the type of a name, if it is known. `own_filters` are those of the application."""

    def __init__(self, declared_type: Callable[[str], str | None], own_filters: Container[str]) -> None:
        self._declared_type, self._own_filters = declared_type, own_filters
        self._types: dict[int, str | None] = {}

    def faults(self, node: nodes.Node) -> Iterator[Fault]:
        """Yield what is wrong with a node itself, not with those below it."""
        match node:
            case nodes.Output() | nodes.Concat():
                for part in node.nodes:
                    yield from self._print_faults(part)
            case nodes.Filter() if node.name not in self._own_filters:
                yield from _argument_faults("filter", node)
                if node.name in _NEED_ITEMS and (kind := self._type(node.node)) in _NUMERIC:
                    yield Fault(node.lineno, f"the filter {node.name!r} cannot take a value of type {kind}.", _CONVERT)
                elif node.name in ("length", "count", "last") and self._type(node.node) == "generator":
                    yield Fault(node.lineno, f"the filter {node.name!r} needs a list here.", "Add |list before it.")
            case nodes.Test():
                yield from _argument_faults("test", node)
            case nodes.For() if (kind := self._type(node.iter)) in _NUMERIC:
                yield Fault(node.lineno, f"a loop cannot go through a value of type {kind}.", "To count, use range().")
            case nodes.Div(right=nodes.Const(value=0)) | nodes.FloorDiv(right=nodes.Const(value=0)):
                yield Fault(node.lineno, "this divides by zero.")
            case nodes.BinExpr() if node.operator in _OPERATORS:
                yield from self._operator_faults(node.operator, node.left, node.right)
            case nodes.Compare(ops=[first, *_]) if first.op in _COMPARISONS:
                yield from self._operator_faults(_COMPARISONS[first.op], node.expr, first.expr)

    def _print_faults(self, node: nodes.Expr) -> Iterator[Fault]:
        if isinstance(node, nodes.Filter) and self._type(node) == "generator":
            message = f"the result of {node.name!r} cannot be printed."
            yield Fault(node.lineno, message, "Add |join(', ') or |list after it.")
        elif isinstance(node, nodes.Getattr) and node.attr in _STRING_METHODS and self._type(node.node) == "string":
            yield Fault(node.lineno, f"the method {node.attr!r} is printed, not called.", "Add () after it.")

    def _operator_faults(self, symbol: str, left: nodes.Expr, right: nodes.Expr) -> Iterator[Fault]:
        types = self._type(left), self._type(right)
        if _result_types(symbol, *types) == frozenset():
            yield Fault(left.lineno, f"{symbol!r} cannot combine the types {types[0]} and {types[1]}.", _CONVERT)

    def _type(self, node: nodes.Node | None) -> str | None:
        if id(node) not in self._types:
            self._types[id(node)] = self._infer(node)
        return self._types[id(node)]

    def _infer(self, node: nodes.Node | None) -> str | None:
        match node:
            case nodes.Name():
                return self._declared_type(node.name)
            case nodes.Const():
                return type_of(node.value)
            case nodes.Concat():
                return "string"
            case nodes.List():
                return "list"
            case nodes.Filter() if node.name not in self._own_filters:
                return _RESULTS.get(node.name)
            case nodes.BinExpr() if node.operator in _OPERATORS:
                results = _result_types(node.operator, self._type(node.left), self._type(node.right)) or frozenset()
                # A number may be whole or not, which is all that a later operator can rely on.
                return "number" if results & {"integer", "number"} else next(iter(results), None)
        return None


@cache
def _result_types(symbol: str, left: str | None, right: str | None) -> frozenset[str | None] | None:
    """Return the types that an operator can give, which are none if it must fail; or None if that is unknown."""
    if left not in _STAND_INS or right not in _STAND_INS:
        return None
    if (symbol, left) == ("%", "string") or (symbol[0] in "<>" and left == right):  # These depend on the values.
        return None
    results = set()
    for operands in product(_STAND_INS[left], _STAND_INS[right]):
        with suppress(TypeError):
            results.add(type_of(_OPERATORS[symbol](*operands)))
    return frozenset(results)


def _argument_faults(what: str, node: nodes.Filter | nodes.Test) -> Iterator[Fault]:
    signature = _signature(what, node.name)
    if signature is None or node.dyn_args or node.dyn_kwargs:
        return
    keywords = {str(keyword.key): None for keyword in node.kwargs}
    try:
        signature.bind(None, *node.args, **keywords)
    except TypeError as error:
        names = list(signature.parameters)[1:]
        listed = f"It takes {quoted(names) or 'no arguments'}."
        if unknown := next((key for key in keywords if key not in signature.parameters), None):
            message = f"the {what} {node.name!r} has no argument {unknown!r}."
            yield Fault(node.lineno, message, did_you_mean(unknown, names, listed).strip())
        else:
            yield Fault(node.lineno, f"the {what} {node.name!r} is called wrongly: {error}.", listed)


@lru_cache(maxsize=256)
def _signature(what: str, name: str) -> inspect.Signature | None:
    """Return the parameters of one of Jinja's filters or tests, from the value on."""
    functions: dict[str, Any] = {**FILTERS, "tojson": readable_json} if what == "filter" else TESTS
    try:
        parameters = list(inspect.signature(functions[name]).parameters.values())
    except (KeyError, ValueError):  # It is the application's, or written in C without a signature.
        return None
    return inspect.Signature(parameters[1:] if parameters[0].name in _PASSED_BY_JINJA else parameters)
