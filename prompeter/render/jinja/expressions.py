"""Lowers a Jinja expression to a Python expression.

An operation that is quick and cannot grow much is done in place, behind a check of its operand's type.
All else is a call into the sandbox. `_` holds an operand between its check and its use.
"""

import re
from collections.abc import Callable
from typing import Any

from jinja2 import Undefined, nodes

from prompeter.render.budget import SHORT
from prompeter.render.code import Code
from prompeter.render.jinja.filters import FILTERS, TESTS, application_filter, unknown
from prompeter.render.jinja.frames import Frame
from prompeter.render.jinja.known import (
    VARIES,
    KnownLoop,
    KnownMacro,
    dict_lookup,
    known,
    literal_arguments,
    literal_of,
    renders_block,
)
from prompeter.render.jinja.operations import COMPARISONS, OPERATORS
from prompeter.render.jinja.runtime import GLOBALS
from prompeter.render.jinja.sandbox import Missing
from prompeter.render.values import Filters

_SYMBOLS = {"eq": "==", "ne": "!=", "gt": ">", "gteq": ">=", "lt": "<", "lteq": "<=", "in": "in", "notin": "not in"}
_UNARY: dict[type, str] = {nodes.Not: "not ", nodes.Neg: "-", nodes.Pos: "+"}
_SHORT_TEXT = f"is str and len(_) <= {SHORT}"
# The methods that are called in place, each with the check of its owner.
_TEXT_METHODS = ("capitalize", "endswith", "lower", "lstrip", "replace", "rstrip", "startswith", "strip", "upper")
_METHODS = dict.fromkeys(_TEXT_METHODS, _SHORT_TEXT) | dict.fromkeys(("get", "items", "keys", "values"), "is dict")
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
_TEXT_FILTERS = ("join", "replace", "tojson")  # Their result is a plain `str`, never Markup.
_LOOP_COUNTS = ("index", "index0", "length")
_LONG_OPERAND = 800
_OPERAND = re.compile(r"\b_\b")


class Expressions:
    def __init__(self, code: Code, filters: Filters, call_block: Callable[[nodes.Call, Frame], str]) -> None:
        self._code, self._filters, self._call_block = code, filters, call_block
        self._fetched: tuple[nodes.Node | None, str | None] = None, None
        self.count = 0
        """How many nodes have been lowered."""
        self.calls = 0
        """How many of them may call a macro or a block."""
        self.captured = ""
        """The name of the text that a filter block or a set block hands to its first filter."""

    def value(self, node: nodes.Node | None, frame: Frame) -> str:
        self.count += 1
        constant = self._code.constant
        match node:
            case nodes.Name():
                return frame.lookup(node.name).read()
            case nodes.Const() | nodes.Neg(node=nodes.Const(value=int() | float())):
                return constant(literal_of(node, any_size=True))
            case nodes.Getattr() | nodes.Getitem():
                return self._part(node, frame)
            case nodes.Filter():
                return self._filter(node, frame)
            case nodes.Test():
                subject = self.value(node.node, frame)
                if node.name in _TESTS and literal_arguments(node) == []:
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

    def budget(self, *, shared: bool = False) -> str:
        """Return the budget's name, for an operation that may build something."""
        (self._code.shared_budget if shared else self._code.builds).read()
        return self._code.budget.name

    def write(self, node: nodes.Node, frame: Frame) -> None:
        """Print an expression, with no check of its type where that is known."""
        code = self._code
        if text := self._fetch(node, frame):
            self._write_local(text)
            return
        expression = self.value(node, frame)
        built_in = node.name if isinstance(node, nodes.Filter) and node.name not in self._filters else None
        loop = known(node.node, frame) if isinstance(node, nodes.Getattr) and node.attr in _LOOP_COUNTS else None
        macro = known(node.node, frame) if isinstance(node, nodes.Call) else None
        if built_in in ("length", "count") or isinstance(loop, KnownLoop):
            code.write(code.numeral(expression), weight=0)
        elif built_in in _TEXT_FILTERS or isinstance(macro, KnownMacro):
            code.write(code.store(expression))
        else:
            self.write_value(expression)

    def condition(self, test: nodes.Node, frame: Frame) -> str:
        """Like `value`, where statements may come before the expression."""
        first = test.expr if isinstance(test, nodes.Compare) else test
        self._fetched = first, self._fetch(first, frame)
        return self.value(test, frame)

    def _fetch(self, node: nodes.Node, frame: Frame) -> str | None:
        """Put the likes of ``row.title`` into a local. A statement does that sooner than an expression can."""
        code, lookup = self._code, dict_lookup(node)
        if not lookup or not isinstance(lookup.owner, nodes.Name) or (owner := frame.lookup(lookup.owner.name)).known:
            return None
        self.count += 1
        name, key, result = owner.read(), f"'{code.marker(lookup.key)}'", code.name()
        is_dict = owner.is_dict.read() if owner.is_dict else f"{name}.__class__ is dict"
        code.line(f"try: {result} = {name}[{key}] if {is_dict} else {lookup.general}({name}, {key})")
        code.line(f"except KeyError: {result} = {lookup.general}({name}, {key})")
        return result

    def write_value(self, expression: str) -> None:
        self._write_local(self._code.store(expression))

    def _write_local(self, text: str) -> None:
        self._code.line(
            f"if {text}.__class__ is not str: {text} = f'{{{text}}}' if type({text}) is int else show(budget, {text})"
        )
        self._code.write(text)

    def _listed(self, items: list[nodes.Expr], frame: Frame) -> str:
        return "".join([f"{self.value(item, frame)}, " for item in items])

    def _key(self, node: nodes.Expr, frame: Frame) -> str:
        key = self.value(node, frame)
        return key if isinstance(node, nodes.Const) else f"checked({self._code.budget.read()}, {key})"

    def _part(self, node: nodes.Getattr | nodes.Getitem, frame: Frame) -> str:
        code, (fetched, local) = self._code, self._fetched
        if node is fetched and local:
            self._fetched = None, None
            return local
        if isinstance(node, nodes.Getattr) and isinstance(node.node, nodes.Name):
            loop = known(node.node, frame)
            if isinstance(loop, KnownLoop) and (expression := loop.attribute(node.attr)):
                return expression
        owner = self.value(node.node, frame)
        if lookup := dict_lookup(node):
            key, absent = f"'{code.marker(lookup.key)}'", code.constant(Missing(obj={}, name=lookup.key))
            return _if_type(owner, "is dict", f"_.get({key}, {absent})", f"{lookup.general}(_, {key})")
        if isinstance(node, nodes.Getattr):
            return f"get_attribute({owner}, {code.constant(node.attr)})"
        if not isinstance(node.arg, nodes.Slice):
            return f"get_item({owner}, {self._key(node.arg, frame)})"
        bounds = [node.arg.start, node.arg.stop, node.arg.step]
        sliced = ":".join(self.value(bound, frame) if bound else "" for bound in bounds)
        if all(bound is None or literal_of(bound) is not VARIES for bound in bounds):
            return _if_type(owner, _SHORT_TEXT, f"_[{sliced}]", f"{self.budget()}.keep(_[{sliced}])")
        return f"{self.budget()}.keep({owner}[{sliced}])"

    def _arithmetic(self, node: nodes.BinExpr, frame: Frame) -> str:
        left, right = self.value(node.left, frame), self.value(node.right, frame)
        symbol = next(symbol for symbol in OPERATORS if symbol == node.operator)
        general = f"operate({self.budget()}, '{symbol}', {{}}, {right})"
        if type(literal_of(node.right)) not in (int, float) or symbol == "**":
            return general.replace("{}", left, 1)
        return _if_type(left, "is float" if symbol == "*" else "is int", f"_ {symbol} {right}", general.format("_"))

    def _compare(self, node: nodes.Compare, frame: Frame) -> str:
        constant, first, symbol = self._code.constant, node.ops[0], _SYMBOLS[node.ops[0].op]
        if len(node.ops) == 1 and (literal := literal_of(first.expr)) is not VARIES:
            # The literal bounds the work, unless the other side is hashed to look it up.
            subject = self._key if "in" in symbol and type(literal) is dict else self.value
            return f"({subject(node.expr, frame)} {symbol} {constant(literal)})"
        left = self.value(node.expr, frame)
        if len(node.ops) == 1 and "in" in symbol and type(literal_of(node.expr)) is str:
            general = f"{constant(COMPARISONS[symbol])}({self._code.budget.read()}, {left}, _)"
            return _if_type(self.value(first.expr, frame), "is dict", f"{left} {symbol} _", general)
        links, budget = [], self._code.budget.read()
        for operand in node.ops:
            name, right = self._code.name(), self.value(operand.expr, frame)
            links.append(f"{constant(COMPARISONS[_SYMBOLS[operand.op]])}({budget}, {left}, {name} := {right})")
            left = name
        return f"({' and '.join(links)})"

    def _filter(self, node: nodes.Filter, frame: Frame) -> str:
        name, literals = node.name, literal_arguments(node)
        match node.node, literals:
            case nodes.Call(node=nodes.Getattr(attr="split") as split) as call, [str(separator)] if (
                name == "join" and name not in self._filters and len(separator) < 5 and literal_arguments(call) == []
            ):  # The usual way to tidy white space needs no account of the list between the two steps.
                joiner, budget = self._code.constant(separator), self.budget(shared=True)
                words = f"call({budget}, {frame.context.mapping}, get_attribute(_, 'split'))"
                quick, general = f"{joiner}.join(_.split())", f"join({budget}, {words}, {joiner})"
                return _if_type(self.value(split.node, frame), _SHORT_TEXT, quick, general)
        subject = self.value(node.node, frame)
        if name in self._filters:
            function = self._filters[name]
            context = frame.context.as_dict() if hasattr(function, "jinja_pass_arg") else "None"
            return self._apply(application_filter(name, function), f"{context}, {subject}", node, frame)
        if name in ("length", "count") and literals == []:
            return f"len({subject})"
        function = FILTERS.get(name) or unknown("filter", name)
        if name in ("default", "d") and literals is not None and len(literals) == 1:
            return f"({self._code.constant(literals[0])} if isinstance(_ := {subject}, Undefined) else _)"
        if name in _FILTER_METHODS and (method := self._method_in_place(_FILTER_METHODS[name], literals)):
            return _if_type(subject, _SHORT_TEXT, method, self._apply(function, "_", node, frame))
        if name == "join" and literals and len(literals) == 1 and type(literals[0]) is str:
            return f"join({self.budget(shared=True)}, {subject}, {self._code.constant(literals[0])})"
        if name == "truncate" and literals and len(literals) == 1 and type(literals[0]) is int and literals[0] > 3:
            fits = f"is str and len(_) <= {self._code.constant(literals[0])}"
            return _if_type(subject, fits, "_", self._apply(function, "_", node, frame))
        return self._apply(function, subject, node, frame)

    def _method_in_place(self, method: str, literals: list[Any] | None) -> str | None:
        """Return the call of a method on `_`, if its arguments keep it quick and its result short."""
        if literals is None or (method != "get" and any(type(each) is not str or len(each) > 64 for each in literals)):
            return None
        if method == "replace" and not (len(literals) == 2 and len(literals[1]) <= 4 * len(literals[0])):
            return None
        return f"_.{method}({', '.join(map(self._code.constant, literals))})"

    def _apply(self, function: Any, subject: str, node: nodes.Filter | nodes.Test, frame: Frame) -> str:
        return f"{self._code.constant(function)}({self.budget(shared=True)}, {subject}{self._arguments(node, frame)})"

    def call(self, node: nodes.Call, frame: Frame, caller: str | None = None) -> str:
        """`caller` is the name of the macro that a call block passes."""
        function = node.node
        self.calls += 1
        if caller is None and renders_block(node, frame):
            return self._call_block(node, frame)
        macro = known(function, frame)
        if isinstance(macro, KnownMacro) and not caller and (bound := self._bind(macro, node, frame)) is not None:
            return f"{macro.function}({bound})"
        budget, context = self.budget(shared=True), frame.context.mapping
        if isinstance(function, nodes.Getattr):
            owner, name = self.value(function.node, frame), self._code.constant(function.attr)
            check = _METHODS.get(function.attr, "")
            quick = check and not caller and self._method_in_place(function.attr, literal_arguments(node))
            target = f"get_attribute({'_' if quick else owner}, {name})"
            general = f"call({budget}, {context}, {target}{self._arguments(node, frame, caller)})"
            return _if_type(owner, check, quick, general) if quick else general
        if isinstance(function, nodes.Name) and frame.lookup(function.name).is_input:
            context = frame.context.as_dict()  # The caller's function may ask for Jinja's context.
        return f"call({budget}, {context}, {self.value(function, frame)}{self._arguments(node, frame, caller)})"

    def _bind(self, macro: KnownMacro, node: nodes.Call, frame: Frame) -> str | None:
        """Return the arguments for a macro's function, or None if they must be matched at run time."""
        names = macro.parameters[: len(node.args)] + [keyword.key for keyword in node.kwargs]
        if node.dyn_args or node.dyn_kwargs or len(set(names) & set(macro.parameters)) < len(node.args + node.kwargs):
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
    if operand.isidentifier() and operand != "_":  # A local needs no second name.
        check, quick, general = (_OPERAND.sub(operand, part) for part in (check, quick, general))
        return f"({quick} if {operand}.__class__ {check} else {general})"
    return f"({quick} if (_ := {operand}).__class__ {check} else {general})"
