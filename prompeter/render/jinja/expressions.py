"""Lowers a Jinja expression to a Python expression.

An operation that is quick and cannot grow much is done in place, behind a check of its operand's type.
All else is a call into the sandbox. `_` holds an operand between its check and its use.
"""

import re
from collections.abc import Callable
from sys import getsizeof
from typing import Any, NamedTuple

from jinja2 import Undefined, nodes

from prompeter.render.budget import SHORT
from prompeter.render.code import Code, Variable
from prompeter.render.jinja.filters import FILTERS, TESTS, application_filter, unknown
from prompeter.render.jinja.frames import Frame
from prompeter.render.jinja.operations import COMPARISONS, OPERATORS
from prompeter.render.jinja.runtime import GLOBALS
from prompeter.render.jinja.source import block_called, super_levels
from prompeter.render.values import Filters

_SYMBOLS = {"eq": "==", "ne": "!=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<=", "in": "in", "notin": "not in"}
_UNARY: dict[type, str] = {nodes.Not: "not ", nodes.Neg: "-", nodes.Pos: "+"}
_SHORT_TEXT = f"is str and len(_) <= {SHORT}"
# By the template's name for each: the Python method that is called in place, and the check of its owner.
_TEXT_METHODS = ("capitalize", "endswith", "lower", "lstrip", "replace", "rstrip", "startswith", "strip", "upper")
_METHODS = {name: (name, _SHORT_TEXT) for name in _TEXT_METHODS}
_METHODS |= {name: (name, "is dict") for name in ("get", "items", "keys", "values")}
_FILTER_METHODS = {
    "capitalize": "capitalize",
    "lower": "lower",
    "replace": "replace",
    "trim": "strip",
    "upper": "upper",
}
_TESTS = {
    "defined": "(not isinstance({}, Undefined))",
    "undefined": "isinstance({}, Undefined)",
    "none": "({} is None)",
}
_DICT_ATTRIBUTES = frozenset(dir(dict))
_OPERAND = re.compile(r"\b_\b")
_VARIES: Any = object()


class KnownMacro(NamedTuple):
    """A macro whose function can be called directly."""

    function: str
    parameters: list[str]


class KnownModule(NamedTuple):
    macros: dict[str, KnownMacro | None]


class KnownLoop(NamedTuple):
    """The locals that stand in for `loop`. `length` is None if it can change, or is not known at the start."""

    number: Variable
    length: Variable | None

    def attribute(self, name: str) -> str | None:
        forms = {"index": "{0}", "index0": "({0} - 1)", "first": "({0} == 1)"}
        if name in forms:
            return forms[name].format(self.number.read())
        forms = {"length": "{1}", "last": "({0} == {1})", "revindex": "({1} - {0} + 1)", "revindex0": "({1} - {0})"}
        return forms[name].format(self.number.read(), self.length.read()) if name in forms and self.length else None


class Expressions:
    def __init__(self, code: Code, filters: Filters, call_block: Callable[[nodes.Call, Frame], str]) -> None:
        self._code, self._filters, self._call_block = code, filters, call_block
        self.count = 0
        """How many nodes have been lowered."""
        self.captured = ""
        """The name of the text that a filter block or a set block hands to its first filter."""

    def value(self, node: nodes.Node | None, frame: Frame) -> str:
        self.count += 1
        constant = self._code.constant
        match node:
            case nodes.Name():
                return frame.lookup(node.name).read()
            case nodes.Const() | nodes.Neg(node=nodes.Const(value=int() | float())):
                return constant(_literal(node, any_size=True))
            case nodes.Getattr():
                return self._attribute(node, frame)
            case nodes.Getitem():
                return self._item(node, frame)
            case nodes.Filter():
                return self._filter(node, frame)
            case nodes.Test():
                subject = self.value(node.node, frame)
                if node.name in _TESTS and _constant_arguments(node) == []:
                    return _TESTS[node.name].format(subject)
                return self._apply(TESTS.get(node.name) or unknown("test", node.name), subject, node, frame)
            case nodes.Call():
                return self.call(node, frame)
            case nodes.Compare():
                return self._compare(node, frame)
            case nodes.And() | nodes.Or():
                word = "and" if isinstance(node, nodes.And) else "or"
                return f"({self.value(node.left, frame)} {word} {self.value(node.right, frame)})"
            case nodes.BinExpr():
                return self._arithmetic(node, frame)
            case nodes.UnaryExpr():
                return f"({_UNARY[type(node)]}{self.value(node.node, frame)})"
            case nodes.CondExpr():
                hint = f"the inline if-expression on line {node.lineno} evaluated to false and has no else"
                otherwise = self.value(node.expr2, frame) if node.expr2 else constant(Undefined(hint))
                return f"({self.value(node.expr1, frame)} if {self.value(node.test, frame)} else {otherwise})"
            case nodes.Concat():
                return f"join({self.budget()}, ({self._listed(node.nodes, frame)}))"
            case nodes.List():
                return f"built({self.budget()}, [{self._listed(node.items, frame)}])"
            case nodes.Tuple():
                return f"built({self.budget()}, ({self._listed(node.items, frame)}))"
            case nodes.Dict():
                pairs = (f"{self._key(pair.key, frame)}: {self.value(pair.value, frame)}" for pair in node.items)
                return f"built({self.budget()}, {{{', '.join(pairs)}}})"
            case nodes.EnvironmentAttribute():
                return constant(GLOBALS[node.name])
        assert node is None, node
        return self.captured

    def known(self, node: nodes.Node, frame: Frame) -> Any:
        """Return the macro, module or loop that an expression is sure to be."""
        if isinstance(node, nodes.Getattr) and isinstance(module := self.known(node.node, frame), KnownModule):
            return module.macros.get(node.attr)
        return frame.lookup(node.name).known if isinstance(node, nodes.Name) else None

    def budget(self, *, shared: bool = False) -> str:
        if shared:
            self._code.shared_budget.read()
        return self._code.budget.read()

    def _listed(self, items: list[nodes.Expr], frame: Frame) -> str:
        return "".join([f"{self.value(item, frame)}, " for item in items])

    def _key(self, node: nodes.Expr, frame: Frame) -> str:
        key = self.value(node, frame)
        return key if isinstance(node, nodes.Const) else f"checked({self.budget()}, {key})"

    def _attribute(self, node: nodes.Getattr, frame: Frame) -> str:
        loop = self.known(node.node, frame) if isinstance(node.node, nodes.Name) else None
        if isinstance(loop, KnownLoop) and (expression := loop.attribute(node.attr)):
            return expression
        owner, key = self.value(node.node, frame), self._code.constant(node.attr)
        if node.attr in _DICT_ATTRIBUTES:
            return f"get_attribute({owner}, {key})"
        return _if_type(owner, f"is dict and {key} in _", f"_[{key}]", f"get_attribute(_, {key})")

    def _item(self, node: nodes.Getitem, frame: Frame) -> str:
        owner = self.value(node.node, frame)
        if isinstance(part := node.arg, nodes.Slice):
            bounds = [part.start, part.stop, part.step]
            sliced = ":".join(self.value(bound, frame) if bound else "" for bound in bounds)
            if all(bound is None or _literal(bound) is not _VARIES for bound in bounds):
                return _if_type(owner, _SHORT_TEXT, f"_[{sliced}]", f"{self.budget()}.keep(_[{sliced}])")
            return f"{self.budget()}.keep({owner}[{sliced}])"
        key = self.value(part, frame)
        if type(_literal(part)) in (str, int):
            return _if_type(owner, f"is dict and {key} in _", f"_[{key}]", f"get_item(_, {key})")
        return f"get_item({owner}, checked({self.budget()}, {key}))"

    def _arithmetic(self, node: nodes.BinExpr, frame: Frame) -> str:
        left, right = self.value(node.left, frame), self.value(node.right, frame)
        symbol = next(symbol for symbol in OPERATORS if symbol == node.operator)
        general = f"operate({self.budget()}, '{symbol}', {{}}, {right})"
        if type(_literal(node.right)) not in (int, float) or symbol == "**":
            return general.replace("{}", left, 1)
        return _if_type(left, "is float" if symbol == "*" else "is int", f"_ {symbol} {right}", general.format("_"))

    def _compare(self, node: nodes.Compare, frame: Frame) -> str:
        constant, first, symbol = self._code.constant, node.ops[0], _SYMBOLS[node.ops[0].op]
        if len(node.ops) == 1 and (literal := _literal(first.expr)) is not _VARIES:
            # The literal bounds the work, unless the other side is hashed to look it up.
            subject = self._key if "in" in symbol and type(literal) is dict else self.value
            return f"({subject(node.expr, frame)} {symbol} {constant(literal)})"
        left = self.value(node.expr, frame)
        if len(node.ops) == 1 and "in" in symbol and type(_literal(node.expr)) is str:
            general = f"{constant(COMPARISONS[symbol])}({self.budget()}, {left}, _)"
            return _if_type(self.value(first.expr, frame), "is dict", f"{left} {symbol} _", general)
        links = []
        for operand in node.ops:
            name, right = self._code.name(), self.value(operand.expr, frame)
            links.append(f"{constant(COMPARISONS[_SYMBOLS[operand.op]])}({self.budget()}, {left}, {name} := {right})")
            left = name
        return f"({' and '.join(links)})"

    def _filter(self, node: nodes.Filter, frame: Frame) -> str:
        subject, name, literals = self.value(node.node, frame), node.name, _constant_arguments(node)
        if name in self._filters:
            function = self._filters[name]
            context = frame.context.as_dict() if hasattr(function, "jinja_pass_arg") else "None"
            return self._apply(application_filter(name, function), f"{context}, {subject}", node, frame)
        if name in ("length", "count") and literals == []:
            return f"len({subject})"
        function = FILTERS.get(name) or unknown("filter", name)
        if name in ("default", "d") and literals is not None and len(literals) == 1:
            return f"({self._code.constant(literals[0])} if isinstance(_ := {subject}, Undefined) else _)"
        if name in _FILTER_METHODS and (quick := self._method_in_place(_FILTER_METHODS[name], literals)):
            return _if_type(subject, _SHORT_TEXT, quick, self._apply(function, "_", node, frame))
        if name == "truncate" and literals and len(literals) == 1 and type(literals[0]) is int and literals[0] > 3:
            fits = f"is str and len(_) <= {self._code.constant(literals[0])}"
            return _if_type(subject, fits, "_", self._apply(function, "_", node, frame))
        return self._apply(function, subject, node, frame)

    def _method_in_place(self, method: str, literals: list[Any] | None) -> str | None:
        """Return the call of a method on `_`, if its arguments keep the result about as short as its owner."""
        if literals is None or any(type(literal) is not str for literal in literals if method != "get"):
            return None
        if method == "replace" and not (len(literals) == 2 and len(literals[1]) <= 4 * len(literals[0])):
            return None
        return f"_.{method}({', '.join(map(self._code.constant, literals))})"

    def _apply(self, function: Any, subject: str, node: nodes.Filter | nodes.Test, frame: Frame) -> str:
        return f"{self._code.constant(function)}({self.budget(shared=True)}, {subject}{self._arguments(node, frame)})"

    def call(self, node: nodes.Call, frame: Frame, caller: str | None = None) -> str:
        """`caller` is the name of the macro that a call block passes."""
        function = node.node
        if caller is None and renders_block(node, frame):
            return self._call_block(node, frame)
        macro = self.known(function, frame)
        if isinstance(macro, KnownMacro) and not caller and (bound := self._bind(macro, node, frame)) is not None:
            return f"{macro.function}({bound})"
        budget, context = self.budget(shared=True), frame.context.mapping
        if isinstance(function, nodes.Getattr):
            owner, name = self.value(function.node, frame), self._code.constant(function.attr)
            method, check = _METHODS.get(function.attr, ("", ""))
            quick = method and not caller and self._method_in_place(method, _constant_arguments(node))
            target = f"get_attribute({'_' if quick else owner}, {name})"
            general = f"call({budget}, {context}, {target}{self._arguments(node, frame, caller)})"
            return _if_type(owner, check, quick, general) if quick else general
        if isinstance(function, nodes.Name) and frame.lookup(function.name).is_input:
            context = frame.context.as_dict()  # The caller's function may ask for Jinja's context.
        return f"call({budget}, {context}, {self.value(function, frame)}{self._arguments(node, frame, caller)})"

    def _bind(self, macro: KnownMacro, node: nodes.Call, frame: Frame) -> str | None:
        """Return the arguments for a macro's function, or None if they must be matched at run time."""
        names = macro.parameters[: len(node.args)] + [keyword.key for keyword in node.kwargs]
        if node.dyn_args or node.dyn_kwargs or len(set(names) & set(macro.parameters)) < len(node.args + node.kwargs):  # type: ignore[operator]
            return None
        values = [*node.args, *(keyword.value for keyword in node.kwargs)]
        passed = [self.value(value, frame) for value in values]
        at = len(node.args)
        keywords = (
            f"p{macro.parameters.index(name)}={value}" for name, value in zip(names[at:], passed[at:], strict=True)
        )
        return ", ".join([*passed[:at], *keywords])

    def _arguments(self, node: nodes.Call | nodes.Filter | nodes.Test, frame: Frame, caller: str | None = None) -> str:
        passed = [self.value(argument, frame) for argument in node.args]
        if node.dyn_args:
            passed.append(f"*iterate({self.budget()}, {self.value(node.dyn_args, frame)})")
        keywords = [(keyword.key, self.value(keyword.value, frame)) for keyword in node.kwargs]  # type: ignore[attr-defined]
        if keywords := [*keywords, ("caller", caller)] if caller else keywords:
            passed.append(f"**{{{', '.join(f'{self._code.constant(key)}: {value}' for key, value in keywords)}}}")
        if node.dyn_kwargs:
            passed.append(f"**{self.value(node.dyn_kwargs, frame)}")
        return "".join(f", {argument}" for argument in passed)


def renders_block(node: nodes.Node, frame: Frame) -> bool:
    """Whether this is a call of `super` or of a block of `self`, and neither name means something else here."""
    if not isinstance(node, nodes.Call) or _constant_arguments(node) != []:
        return False
    if block_called(node):
        return not any("self" in outer.stored for outer in frame.outwards())
    return frame.block is not None and super_levels(node.node) > 0


def _if_type(operand: str, check: str, quick: str, general: str) -> str:
    if operand.isidentifier() and operand != "_":  # A local needs no second name.
        check, quick, general = (_OPERAND.sub(operand, part) for part in (check, quick, general))
        return f"({quick} if type({operand}) {check} else {general})"
    return f"({quick} if type(_ := {operand}) {check} else {general})"


def _literal(node: nodes.Node, *, any_size: bool = False) -> Any:
    """Return the value of a short literal, or of a flat container of a few. Return `_VARIES` for anything else."""
    match node:
        case nodes.Const(value=value):
            return value if any_size or getsizeof(value) <= (SHORT if type(value) is str else 36) else _VARIES
        case nodes.Neg(node=nodes.Const(value=int() | float())):
            return _VARIES if (number := _literal(node.node, any_size=any_size)) is _VARIES else -number
        case nodes.Dict(items=[]):
            return {}
        case nodes.List() | nodes.Tuple() if len(node.items) <= 32:
            members = [_literal(item) if isinstance(item, nodes.Const) else _VARIES for item in node.items]
            return _VARIES if _VARIES in members else members if isinstance(node, nodes.List) else tuple(members)
    return _VARIES


def _constant_arguments(node: nodes.Call | nodes.Filter | nodes.Test) -> list[Any] | None:
    """Return the arguments if they are all short literals that nothing can change, and none has a name."""
    if node.kwargs or node.dyn_args or node.dyn_kwargs:
        return None
    literals = [_literal(argument) for argument in node.args]
    return None if any(literal is _VARIES or type(literal) in (list, dict) for literal in literals) else literals
