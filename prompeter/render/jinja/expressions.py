"""Lowers a Jinja expression to a Python expression.

An operation that is quick and cannot grow much is done in place, behind a check of its operand's type.
All else is a call into the sandbox. `_` holds an operand between its check and its use.
"""

import re
from collections.abc import Callable
from sys import getsizeof
from typing import Any

from jinja2 import Undefined, nodes

from prompeter.render.budget import SHORT
from prompeter.render.code import Code
from prompeter.render.jinja.filters import FILTERS, TESTS, UNGUARDED, application_filter
from prompeter.render.jinja.frames import Frame, KnownLoop, KnownMacro
from prompeter.render.jinja.operations import COMPARISONS, OPERATORS
from prompeter.render.jinja.runtime import GLOBALS
from prompeter.render.jinja.sandbox import Missing
from prompeter.render.jinja.source import attribute_name
from prompeter.render.values import Filters

_SYMBOLS = {"eq": "==", "ne": "!=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<=", "in": "in", "notin": "not in"}
_UNARY: dict[type, str] = {nodes.Not: "not ", nodes.Neg: "-", nodes.Pos: "+"}
_SHORT_TEXT = f"is str and len(_) <= {SHORT}"
# The methods that are called in place, each with the check of its owner, and the filters that only call one.
_TEXT_METHODS = ("capitalize", "endswith", "lower", "lstrip", "replace", "rstrip", "startswith", "strip", "upper")
_METHODS = dict.fromkeys(_TEXT_METHODS, _SHORT_TEXT) | dict.fromkeys(("get", "items", "keys", "values"), "is dict")
_FILTER_METHODS = {name: name for name in ("capitalize", "lower", "replace", "upper")} | {"trim": "strip"}
_DICT_ATTRIBUTES = frozenset(dir(dict))
_LONG_OPERAND = 800
_OPERAND = re.compile(r"\b_\b")
_VARIES: Any = object()

Application = nodes.Call | nodes.Filter | nodes.Test


class Expressions:
    def __init__(self, code: Code, filters: Filters, call_block: Callable[[nodes.Call, Frame], str]) -> None:
        self._code, self._filters, self._call_block = code, filters, call_block
        self.ready: dict[int, str] = {}
        """By the id of a node: the local that already holds its value, for the next time that it is lowered."""
        self.calls = 0
        """How many of the expressions so far may call a macro or a block."""

    def value(self, node: nodes.Node | None, frame: Frame) -> str:
        code = self._code
        code.size += 1
        match node:
            case _ if id(node) in self.ready:
                return self.ready.pop(id(node))
            case nodes.Name():
                return frame.lookup(node.name).local
            case nodes.Const():
                return code.constant(node.value)
            case nodes.Getattr() | nodes.Getitem():
                return self._part(node, frame)
            case nodes.Filter():
                return self._filter(node, frame)
            case nodes.Test(name="defined" | "undefined") if _literal_arguments(node) == []:
                return f"({'not ' * (node.name == 'defined')}isinstance({self.value(node.node, frame)}, Undefined))"
            case nodes.Test():
                return self._apply(TESTS.get(node.name), self.value(node.node, frame), node, frame)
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
                otherwise = self.value(node.expr2, frame) if node.expr2 else code.constant(Undefined(hint))
                return f"({self.value(node.expr1, frame)} if {self.value(node.test, frame)} else {otherwise})"
            case nodes.Concat():
                return f"join({code.budget()}, ({self._listed(node.nodes, frame)}))"
            case nodes.List():
                return f"{code.budget()}.charge_container([{self._listed(node.items, frame)}])"
            case nodes.Tuple():
                return f"{code.budget()}.charge_container(({self._listed(node.items, frame)}))"
            case nodes.Dict():
                pairs = (f"{self._key(pair.key, frame)}: {self.value(pair.value, frame)}" for pair in node.items)
                return f"{code.budget()}.charge_container({{{', '.join(pairs)}}})"
        assert isinstance(node, nodes.EnvironmentAttribute), node
        return code.constant(GLOBALS[node.name])

    def write(self, node: nodes.Node, frame: Frame) -> None:
        """Print an expression. A count needs no check of its type."""
        code = self._code
        match node:
            case nodes.Getattr(attr="index" | "index0" | "length") if number := _loop_attribute(node, frame):
                code.write(code.numeral(number if number.isidentifier() else code.store(number)), weight=0)
            case nodes.Filter(name="length" | "count") if node.name not in self._filters:
                code.write(code.numeral(code.store(self.value(node, frame))), weight=0)
            case _:
                self.write_local(self._fetch(node, frame) or code.store(self.value(node, frame)))

    def write_local(self, name: str) -> None:
        """Print the value of a local that nothing else needs."""
        self._code.line(
            f"if {name}.__class__ is not str and {name}.__class__ is not int: {name} = show(budget, {name})"
        )
        self._code.write(name)

    def condition(self, test: nodes.Node, frame: Frame) -> str:
        """Like `value`, where statements may come before the expression."""
        first = test.expr if isinstance(test, nodes.Compare) else test
        if local := self._fetch(first, frame):
            self.ready[id(first)] = local
        return self.value(test, frame)

    def _fetch(self, node: Any, frame: Frame) -> str | None:
        """Put a lookup such as ``row.title`` into a local, with `try`, which is quicker than `dict.get`."""
        code, key = self._code, _dict_key(node)
        if key is None or not isinstance(node.node, nodes.Name) or (owner := frame.lookup(node.node.name)).known:
            return None
        result, quoted = code.name(), f"'{code.marker(key)}'"
        general = f"{_getter(node)}({owner.local}, {quoted})"
        is_dict = owner.is_dict or f"{owner.local}.__class__ is dict"
        code.line(f"try: {result} = {owner.local}[{quoted}] if {is_dict} else {general}")
        code.line(f"except KeyError: {result} = {general}")
        return result

    def _listed(self, items: list[nodes.Expr], frame: Frame) -> str:
        return "".join([f"{self.value(item, frame)}, " for item in items])

    def _key(self, node: nodes.Expr, frame: Frame) -> str:
        key = self.value(node, frame)
        return key if isinstance(node, nodes.Const) else f"check_size({self._code.budget(builds=False)}, {key})"

    def _part(self, node: nodes.Getattr | nodes.Getitem, frame: Frame) -> str:
        if isinstance(node, nodes.Getattr) and (expression := _loop_attribute(node, frame)):
            return expression
        code, owner = self._code, self.value(node.node, frame)
        if (key := _dict_key(node)) is not None:
            quoted, absent = f"'{code.marker(key)}'", code.constant(Missing(obj={}, name=key))
            return _if_type(owner, "is dict", f"_.get({quoted}, {absent})", f"{_getter(node)}(_, {quoted})")
        if isinstance(node, nodes.Getattr):
            return f"get_attribute({owner}, {code.constant(node.attr)})"
        if not isinstance(node.arg, nodes.Slice):
            return f"get_item({owner}, {self._key(node.arg, frame)})"
        bounds = (self.value(bound, frame) if bound else "" for bound in (node.arg.start, node.arg.stop, node.arg.step))
        return _if_type(f"{owner}[{':'.join(bounds)}]", _SHORT_TEXT, "_", f"{code.budget()}.charge(_)")

    def _arithmetic(self, node: nodes.BinExpr, frame: Frame) -> str:
        left, right, budget = self.value(node.left, frame), self.value(node.right, frame), self._code.budget()
        symbol = next(symbol for symbol in OPERATORS if symbol == node.operator)
        if type(_literal(node.right)) not in (int, float) or symbol in ("*", "**"):
            return f"operate({budget}, '{symbol}', {left}, {right})"
        return _if_type(left, "is int", f"_ {symbol} {right}", f"operate({budget}, '{symbol}', _, {right})")

    def _compare(self, node: nodes.Compare, frame: Frame) -> str:
        code, first, symbol = self._code, node.ops[0], _SYMBOLS[node.ops[0].op]
        if len(node.ops) == 1 and (literal := _literal(first.expr)) is not _VARIES:  # The literal bounds the work.
            return f"({self.value(node.expr, frame)} {symbol} {code.constant(literal)})"
        left, links, budget = self.value(node.expr, frame), [], code.budget(builds=False)
        if len(node.ops) == 1 and "in" in symbol and type(_literal(node.expr)) is str:
            general = f"{code.constant(COMPARISONS[symbol])}({budget}, {left}, _)"
            return _if_type(self.value(first.expr, frame), "is dict", f"{left} {symbol} _", general)
        for operand in node.ops:
            name, right = code.name(), self.value(operand.expr, frame)
            links.append(f"{code.constant(COMPARISONS[_SYMBOLS[operand.op]])}({budget}, {left}, {name} := {right})")
            left = name
        return f"({' and '.join(links)})"

    def _filter(self, node: nodes.Filter, frame: Frame) -> str:
        if (function := self._filters.get(node.name)) is not None:
            context = frame.context.as_dict() if hasattr(function, "jinja_pass_arg") else "None"
            subject = f"{context}, {self.value(node.node, frame)}"
            return self._apply(application_filter(node.name, function), subject, node, frame)
        function, literals = FILTERS.get(node.name), _literal_arguments(node)
        match node.name, node.node, literals:
            case "join", nodes.Call(node=nodes.Getattr(attr="split") as split) as call, [str(separator)] if (
                len(separator) < 5 and _literal_arguments(call) == []
            ):  # `text.split()|join(' ')` is common, and the list of a short text's words need not be charged.
                words = f"call({frame.context.mapping}, get_attribute(_, 'split'))"
                quick = f"{self._code.constant(separator)}.join(_.split())"
                general = self._apply(function, words, node, frame)
                return _if_type(self.value(split.node, frame), _SHORT_TEXT, quick, general)
        subject = self.value(node.node, frame)
        if node.name in ("default", "d") and len(literals or ()) == 1:
            return f"({self.value(node.args[0], frame)} if isinstance(_ := {subject}, Undefined) else _)"
        if node.name == "join" and [*map(type, literals or ())] == [str]:
            return f"join({self._code.budget()}, {subject}, {self.value(node.args[0], frame)})"
        if quick := self._method_in_place(_FILTER_METHODS.get(node.name, ""), node):
            return _if_type(subject, _SHORT_TEXT, quick, self._apply(function, "_", node, frame))
        return self._apply(function, subject, node, frame)

    def _method_in_place(self, method: str, node: Application) -> str:
        """Return the call of a method on `_`, if its arguments keep it quick and its result short."""
        if method not in _METHODS or (literals := _literal_arguments(node)) is None:
            return ""
        if method != "get" and any(type(each) is not str or len(each) > 64 for each in literals):
            return ""
        if method == "replace" and not (len(literals) == 2 and len(literals[1]) <= 4 * len(literals[0])):
            return ""
        return f"_.{method}({', '.join(map(self._code.constant, literals))})"

    def _apply(self, function: Any, subject: str, node: nodes.Filter | nodes.Test, frame: Frame) -> str:
        if function is None:
            return f"refuse({self._code.constant(f'unknown {type(node).__name__.lower()} {node.name!r}')})"
        if function not in UNGUARDED:
            self._code.budget()
        return f"{self._code.constant(function)}({subject}{self._arguments(node, frame)})"

    def call(self, node: nodes.Call, frame: Frame, caller: str | None = None) -> str:
        """`caller` is the name of the macro that a call block passes."""
        code, function, context = self._code, node.node, frame.context.mapping
        self.calls += 1
        if not caller and frame.renders_block(node):
            return self._call_block(node, frame)
        macro = frame.known(function)
        if not caller and isinstance(macro, KnownMacro) and (direct := self._call_directly(macro, node, frame)):
            return direct
        code.budget()
        if not caller and isinstance(function, nodes.Getattr) and (quick := self._method_in_place(function.attr, node)):
            general = f"call({context}, get_attribute(_, {code.constant(function.attr)}){self._arguments(node, frame)})"
            return _if_type(self.value(function.node, frame), _METHODS[function.attr], quick, general)
        if isinstance(function, nodes.Name) and frame.lookup(function.name).is_input:
            context = frame.context.as_dict()  # The caller's function may ask for Jinja's context.
        return f"call({context}, {self.value(function, frame)}{self._arguments(node, frame, caller)})"

    def _call_directly(self, macro: KnownMacro, node: nodes.Call, frame: Frame) -> str | None:
        """Return the call of a macro's function, or None if its arguments must be matched at run time."""
        names = macro.parameters[: len(node.args)] + [keyword.key for keyword in node.kwargs]
        if node.dyn_args or node.dyn_kwargs or len(set(names) & set(macro.parameters)) < len(node.args + node.kwargs):
            return None
        named = (f"p{macro.parameters.index(each.key)}={self.value(each.value, frame)}" for each in node.kwargs)
        return f"{macro.function}({self._listed(node.args, frame)}{', '.join(named)})"

    def _arguments(self, node: Application, frame: Frame, caller: str | None = None) -> str:
        passed = [self.value(argument, frame) for argument in node.args]
        if node.dyn_args:
            passed.append(f"*iterate({self._code.budget()}, {self.value(node.dyn_args, frame)})")
        keywords = [(keyword.key, self.value(keyword.value, frame)) for keyword in node.kwargs]
        if keywords := [*keywords, ("caller", caller)] if caller else keywords:
            passed.append(f"**{{{', '.join(f'{self._code.constant(key)}: {value}' for key, value in keywords)}}}")
        if node.dyn_kwargs:
            passed.append(f"**{self.value(node.dyn_kwargs, frame)}")
        return "".join(f", {argument}" for argument in passed)


def _if_type(operand: str, check: str, quick: str, general: str) -> str:
    """Return `quick` for an operand whose type passes the check, and `general` for any other."""
    if len(operand) > _LONG_OPERAND:  # Each check adds parentheses, of which Python allows 200 levels.
        return _OPERAND.sub(operand, general)
    if operand.isidentifier():  # A local needs no second name.
        return _OPERAND.sub(operand, f"({quick} if _.__class__ {check} else {general})")
    return f"({quick} if (_ := {operand}).__class__ {check} else {general})"


def _loop_attribute(node: nodes.Getattr, frame: Frame) -> str | None:
    return loop.attributes.get(node.attr) if isinstance(loop := frame.known(node.node), KnownLoop) else None


def _dict_key(node: nodes.Node) -> str | None:
    """Return the key of ``owner.key`` or ``owner['key']``, unless it could also mean a method of a dict."""
    return None if (key := attribute_name(node)) in _DICT_ATTRIBUTES else key


def _getter(node: nodes.Node) -> str:
    return "get_attribute" if isinstance(node, nodes.Getattr) else "get_item"


def _literal(node: nodes.Node) -> Any:
    """Return the value of a short literal, or of a flat sequence of a few. Return `_VARIES` for anything else."""
    match node:
        case nodes.Const(value=value) if getsizeof(value) <= (SHORT if type(value) is str else 36):
            return value
        case nodes.List() | nodes.Tuple() if len(node.items) <= 32:
            members = [_literal(item) if isinstance(item, nodes.Const) else _VARIES for item in node.items]
            return _VARIES if _VARIES in members else members if isinstance(node, nodes.List) else tuple(members)
    return _VARIES


def _literal_arguments(node: Application) -> list[Any] | None:
    """Return the arguments if they are all short literals that nothing can change, and none has a name."""
    literals = [_literal(argument) if isinstance(argument, nodes.Const) else _VARIES for argument in node.args]
    return None if node.kwargs or node.dyn_args or node.dyn_kwargs or _VARIES in literals else literals
