"""Turns a syntax tree into code that reports to the sandbox.

Every expression that could be costly becomes a call. That also keeps Jinja from folding constants,
which would run `'a' * 10**10` while it compiles.
"""

from collections.abc import Mapping
from typing import Any

from jinja2 import Template, TemplateSyntaxError, nodes
from jinja2.compiler import CodeGenerator, Frame

from prompeter.render.jinja.budget import STRIDE
from prompeter.render.jinja.filters import FILTERS, TESTS
from prompeter.render.jinja.sandbox import Missing, Sandbox
from prompeter.render.jinja.source import TOO_DEEP, Source, block_called, guard, refuse
from prompeter.render.values import Filters

_POINTER = 8
_CALL = 256  # so that a million calls of a macro use up the budget


def _guarded(node: Any) -> Any:
    """Return a guarded copy of a tree."""
    if isinstance(node, list):
        return [_guarded(member) for member in node]
    if not isinstance(node, nodes.Node):
        return node
    copy = object.__new__(type(node))
    vars(copy).update(vars(node), environment=_SANDBOX)
    for name, value in node.iter_fields():
        if not (name == "node" and isinstance(node, nodes.Call) and block_called(node)):
            setattr(copy, name, _guarded(value))
    if isinstance(copy, nodes.Call | nodes.Filter | nodes.Test):
        copy.dyn_args = copy.dyn_args and guard("spread", copy.dyn_args)
        copy.dyn_kwargs = copy.dyn_kwargs and guard("spread", copy.dyn_kwargs)
        return copy
    return _guard_expression(copy) if isinstance(copy, nodes.Expr | nodes.Pair) else _guard_statement(copy)


def _guard_expression(node: nodes.Expr | nodes.Pair) -> nodes.Node:
    line = node.lineno
    match node:
        case nodes.Name(name="self", ctx="load"):
            return guard("input_self", nodes.ContextReference(), line=line)
        case nodes.And() | nodes.Or():
            pass
        case nodes.BinExpr():
            return guard("operate", nodes.Const(node.operator), node.left, node.right, line=line)
        case nodes.Concat():
            return guard("concat", nodes.List([guard("show", part) for part in node.nodes]), line=line)
        case nodes.List() | nodes.Dict() | nodes.Tuple(ctx="load") | nodes.Getitem(arg=nodes.Slice()):
            return guard("charge_value", node, line=line)
        case nodes.Pair():
            node.key = _unless_constant("weighed", node.key)
        case nodes.Compare(ops=[nodes.Operand(op="in" | "notin") as operand]):
            found = guard("contains", node.expr, operand.expr, line=line)
            return found if operand.op == "in" else nodes.Not(found, lineno=line)
        case nodes.Compare(ops=[nodes.Operand(expr=nodes.Const())]):
            pass
        case nodes.Compare():
            node.expr = guard("compared", node.expr)
            for operand in node.ops:
                operand.expr = _unless_constant("compared", operand.expr)
    return node


def _guard_statement(node: nodes.Node) -> nodes.Node:
    match node:
        case nodes.Output():
            node.nodes = [
                n if isinstance(n, nodes.TemplateData) else guard("output", n, line=n.lineno) for n in node.nodes
            ]
        case nodes.For():
            step = guard("step", nodes.Const(_output_size(node)), line=node.lineno)
            if node.test:  # the turns that the test skips take time too
                node.test = nodes.And(step, node.test, lineno=node.lineno)
            else:
                node.body.insert(0, nodes.ExprStmt(step, lineno=node.lineno))
        case nodes.Block() if _output_size(node) <= _CALL and not node.find(nodes.Block):
            pass  # A small block is covered by the charge for the template or the call that renders it.
        case nodes.Template() | nodes.Block() | nodes.Macro() | nodes.CallBlock() if node.body:
            entry = guard("spend", nodes.Const(_CALL + _output_size(node)), line=node.lineno)
            # After an extends, since Jinja knows the base for certain only when that comes first.
            at = next((i + 1 for i, first in enumerate(node.body) if isinstance(first, nodes.Extends)), 0)
            node.body.insert(at, nodes.ExprStmt(entry, lineno=node.lineno))
    return node


def _unless_constant(name: str, node: nodes.Expr) -> nodes.Expr:
    return node if isinstance(node, nodes.Const) else guard(name, node)


def _output_size(node: nodes.Node) -> int:
    """Return the bytes that one pass through a body can add to the list of output."""
    size = 0
    for child in node.iter_child_nodes():
        if isinstance(child, nodes.Output):
            size += _POINTER * len(child.nodes)
        elif isinstance(child, nodes.Stmt):
            size += _POINTER + _output_size(child)
    return size


class _Generator(CodeGenerator):
    """Writes the sandbox's calls directly, and the commonest cases of some inline."""

    def write_commons(self) -> None:
        super().write_commons()
        self.writeline("_budget = environment.current_budget()")

    def visit_ExprStmt(self, node: nodes.ExprStmt, frame: Frame) -> None:
        if frame.buffer is None and node.node.node.name == "step":  # type: ignore[attr-defined]
            self.writeline("_budget.steps += 1", node)
            self.writeline(f"if _budget.steps % {STRIDE} == 1: _budget.turned()")
        else:
            super().visit_ExprStmt(node, frame)

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        if not isinstance(node.node, nodes.EnvironmentAttribute):
            self.write("environment.call(context, ")
            self.visit(node.node, frame)
            self.signature(node, frame, {"caller": "caller"} if forward_caller else None)
            self.write(")")
        elif node.node.name in ("show", "output"):
            self.write("(_v if type(_v := ")
            self.visit(node.args[0], frame)
            # Jinja puts str() around output, and what is not buffered is counted as it comes.
            counted = node.node.name == "output" and frame.buffer is None
            self.write(f") is str{' or type(_v) is int' * counted} else environment.show(_v))")
        else:
            self.write(f"environment.{node.node.name}(")
            if node.args:  # `signature` puts a comma before every argument
                self.visit(node.args[0], frame)
            else:
                self.write("*()")
            self.signature(nodes.Call(node.node, node.args[1:], node.kwargs, node.dyn_args, node.dyn_kwargs), frame)
            self.write(")")

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        if hasattr(dict, node.attr):
            super().visit_Getattr(node, frame)
        else:
            self._look_up("getattr", node.node, node.attr, frame)

    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:
        if isinstance(node.arg, nodes.Const) and isinstance(node.arg.value, str):
            self._look_up("getitem", node.node, node.arg.value, frame)
        else:
            super().visit_Getitem(node, frame)

    def _look_up(self, method: str, owner: nodes.Expr, key: str, frame: Frame) -> None:
        self.write(f"(_v[{key!r}] if type(_v := ")
        self.visit(owner, frame)
        self.write(f") is dict and {key!r} in _v else environment.{method}(_v, {key!r}))")


_SANDBOX = Sandbox(undefined=Missing, optimized=False, cache_size=0)
_SANDBOX.code_generator_class = _Generator
_SANDBOX.filters, _SANDBOX.tests, _SANDBOX.globals = FILTERS, TESTS, {}


def compile_source(source: Source, links: Mapping[str, Template], filters: Filters) -> Template:
    sandbox = _SANDBOX.for_template(links, filters)
    try:
        code = sandbox.compile(_guarded(source.tree))
    except TemplateSyntaxError as error:
        raise refuse(f"{error.message}.", error.lineno) from None
    except SyntaxError as error:  # Python's compiler has limits of its own
        raise refuse(TOO_DEEP if "nest" in error.msg or "level" in error.msg else f"{error.msg}.", None) from None
    except (RecursionError, MemoryError):
        raise refuse(TOO_DEEP, None) from None
    return sandbox.template_class.from_code(sandbox, code, {})
