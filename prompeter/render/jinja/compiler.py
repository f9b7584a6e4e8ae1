"""Lowers the statements of a Jinja template, and of all that it names, into one function.

Blocks, includes and imports are compiled in place. One that is part of a larger expression, that calls itself,
or that would make the function too large, is compiled once as an inner function, and gets its context as a dict.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from jinja2 import nodes

from prompeter.render.budget import SHORT
from prompeter.render.code import Code
from prompeter.render.jinja.expressions import Expressions
from prompeter.render.jinja.frames import Binding, Context, Frame, FrameContext, TemplateContext
from prompeter.render.jinja.known import KnownMacro, KnownModule, renders_block
from prompeter.render.jinja.loops import CHECK_CLOCK, LARGE_BODY, lower_loop, unpack
from prompeter.render.jinja.runtime import RUNTIME
from prompeter.render.jinja.sandbox import Missing
from prompeter.render.jinja.source import (
    Linked,
    block_called,
    descendants,
    imported_names,
    names_in,
    reads_first,
    super_levels,
    target_names,
)
from prompeter.render.values import Filters

_INLINED_NODES = 4000
_INLINED_DEPTH = 12
_NESTED_LOOPS = 12  # Python allows 20 nested loops and `try` statements in one function.

Link = nodes.Include | nodes.Import | nodes.FromImport
Unit = tuple[Linked, str | None, int]
"""A template and None, or a template, the name of a block, and the level of the base whose block is meant."""


class Compiler:
    def __init__(self, code: Code, filters: Filters) -> None:
        code.globals.update(RUNTIME)
        self._code = code
        self._expressions = Expressions(code, filters, self._call_block)
        self._definitions = code.position()
        self._functions: dict[Unit, str] = {}
        self._pending: list[Unit] = []
        self._in_progress: list[Unit] = []
        self._labels: dict[Linked, str] = {}
        self._inlined = 0
        self._loops = 0

    def lower(self, template: Linked) -> None:
        code = self._code
        self._template(template, Context(code, "values"), Binding(""))
        place = code.place
        while self._pending:
            unit, exports = self._pending.pop(), Binding("exports")
            with code.at(self._definitions), self._function(self._functions[unit], f"context, {exports.read()}"):
                self._unit(unit, Context(code, "context"), exports)
        code.place = place

    def _template(self, template: Linked, outer: Context, exports: Binding) -> None:
        """Lower the top level of a template, then those of its bases."""
        stores: dict[str, int] = {}
        for member in template.chain:
            stores |= {
                name: stores.get(name, 0) + use.stores for name, use in member.source.names.items() if use.stores
            }
        context = TemplateContext(outer, stores) if stores else outer
        for level, member in enumerate(template.chain):
            frame = Frame(context, template.chain, level, self._label(template, level), self._code.buffer)
            frame.exports = exports
            frame.enter(member.source.names)
            self._statements(member.source.tree.body, frame)

    def _label(self, template: Linked, level: int) -> str | None:
        return template.chain[level - 1].source.parent if level else self._labels.get(template)

    def _unit(self, unit: Unit, context: Context, exports: Binding) -> None:
        template, name, level = unit
        self._in_progress.append(unit)
        if name is None:
            self._template(template, context, exports)
        else:
            body = template.chain[level].source.blocks[name].body
            frame = Frame(context, template.chain, level, self._label(template, level), self._code.buffer, name)
            frame.enter(names_in(body))
            self._statements(body, frame)
        self._in_progress.pop()

    def _write_unit(self, unit: Unit, context: Context, exports: Binding | None = None) -> None:
        code, (template, name, level) = self._code, unit
        self._inlined += sum(member.source.size for member in template.chain) if name is None else 0
        if name and self._inlined <= _INLINED_NODES:
            self._inlined += sum(1 for _ in descendants(template.chain[level].source.blocks[name]))
        depth = code.depth + len(self._in_progress) // 2
        if unit in self._in_progress or depth > _INLINED_DEPTH or self._inlined > _INLINED_NODES:
            code.write(code.store(self._call_unit(unit, context, exports.read() if exports else "{}")))
        else:
            self._unit(unit, context, exports or Binding(""))

    def _call_unit(self, unit: Unit, context: Context, exports: str) -> str:
        self._expressions.calls += 1
        if unit not in self._functions:
            self._functions[unit] = self._code.name()
            self._pending.append(unit)
        return f"{self._functions[unit]}({context.as_dict()}, {exports})"

    def _call_block(self, node: nodes.Call, frame: Frame) -> str:
        if unit := _find_block(node, frame):
            return self._call_unit(unit, frame.context, "None")
        name = block_called(node)
        message = f"there is no block {name!r}" if name else f"there is no parent block called {frame.block!r}"
        return f"refuse({self._code.constant(message)})"

    def _link(self, node: Link, frame: Frame, exports: Binding | None = None) -> None:
        target = node.template.as_const()
        template = frame.chain[frame.level].links[target]
        self._labels.setdefault(template, target)
        context = FrameContext(frame) if node.with_context else Context(self._code, "NO_NAMES")
        self._write_unit((template, None, 0), context, exports)

    def _import(self, node: nodes.Import | nodes.FromImport, frame: Frame) -> None:
        code = self._code
        module, exports, text = Binding(code.name()), Binding(code.name()), code.name()
        exports.known = known = KnownModule({})
        code.line(f"{exports.name} = {{}}", exports)
        with code.capture(text):
            self._link(node, frame, exports)
        module.depends_on(exports)
        code.line(f"{module.name} = Module({text}, {exports.name})", module)
        if isinstance(node, nodes.Import):
            self._bind(node.target, module, frame, known, exported=False)
            return
        for name, alias in imported_names(node):
            member = Binding(code.name())
            member.depends_on(module)
            code.line(f"{member.name} = get_export({module.name}, {code.constant(name)})", member)
            self._bind(alias, member, frame, known.macros.get(name), exported=False)

    def _statements(self, body: Iterable[nodes.Node], frame: Frame) -> None:
        for node in body:
            self._code.place = node.lineno, frame.label
            self._statement(node, frame)

    def _statement(self, node: nodes.Node, frame: Frame) -> None:
        code, value = self._code, self._expressions.value
        match node:
            case nodes.Output():
                for part in () if frame.is_silent else node.nodes:
                    self._print(part, frame)
            case nodes.If():
                self._branches(node, frame)
            case nodes.For():
                self._loop(node, frame)
            case nodes.Assign():
                self._assign(node.target, value(node.node, frame), frame)
            case nodes.Block() if not (frame.is_silent and frame.exports):
                if unit := _find_block(node, frame):
                    self._write_unit(unit, FrameContext(frame) if node.scoped else frame.context)
                else:
                    code.line(f"refuse({code.constant(f'the required block {node.name!r} is not filled in')})")
            case nodes.Extends():
                frame.is_silent = True
            case nodes.Include():
                # In Jinja, an include without context passes by any set block or filter block around it.
                outer, code.buffer = code.buffer, code.buffer if node.with_context else frame.output
                self._link(node, frame)
                if code.buffer is not outer:
                    code.flush()
                code.buffer = outer
            case nodes.Import() | nodes.FromImport():
                self._import(node, frame)
            case nodes.Macro():
                self._macro(node, frame)
            case nodes.CallBlock():
                self._expressions.write_value(self._expressions.call(node.call, frame, self._macro(node, frame).read()))
            case nodes.With():
                values = [code.store(value(each, frame)) for each in node.values]
                inner = frame.inner(node.body, [name for target in node.targets for name in target_names(target)])
                for target, each in zip(node.targets, values, strict=True):
                    unpack(target, each, code, lambda name: inner.names[name.name].name)
                self._statements(node.body, inner)
            case nodes.FilterBlock():
                self._expressions.write_value(self._captured(node, frame.inner([*node.body, node.filter])))
            case nodes.AssignBlock():
                text = self._captured(node, frame.inner(node.body, is_silent=False))
                self._assign(node.target, text, frame, any_owner=True)
            case nodes.ExprStmt():
                code.line(value(node.node, frame))
            case nodes.Break() | nodes.Continue():
                code.flush()
                code.line("break" if isinstance(node, nodes.Break) else "continue")
            case nodes.Scope():
                self._statements(node.body, frame.inner(node.body))
            case nodes.ScopedEvalContextModifier():
                self._statements(node.body, frame)

    def _print(self, node: nodes.Node, frame: Frame) -> None:
        code = self._code
        if isinstance(node, nodes.TemplateData):
            code.literal(node.data)
            return
        code.place = node.lineno, frame.label
        if isinstance(node, nodes.Concat):
            for part in node.nodes:
                self._print(part, frame)
        elif renders_block(node, frame) and (unit := _find_block(node, frame)):
            self._write_unit(unit, frame.context)
        else:
            self._expressions.write(node, frame)

    def _captured(self, node: nodes.FilterBlock | nodes.AssignBlock, frame: Frame) -> str:
        code = self._code
        code.flush()  # The body may leave a loop, or write past the capture.
        self._expressions.budget()
        with code.capture(text := code.name()):
            self._statements(node.body, frame)
        code.place, self._expressions.captured = (node.lineno, frame.label), text
        return self._expressions.value(node.filter, frame)

    def _branches(self, node: nodes.If, frame: Frame) -> None:
        """Where the branches only print and set, each makes one text, and the run of output goes on past them."""
        code, inner, weight = self._code, replace(frame, is_certain=False), 0
        text = code.name() if _is_straight(node) and not frame.is_silent else None
        header = f"if {self._expressions.condition(node.test, frame)}"
        for branch in (node, *node.elif_, *[None] * bool(node.else_ or text)):
            code.place = (branch or node).lineno, frame.label
            if branch is not node:
                header = f"elif {self._expressions.value(branch.test, frame)}" if branch else "else"
            with code.indented(header) if text else code.block(header), code.capture(text) if text else nullcontext():
                self._statements(branch.body if branch else node.else_, inner)
            weight = max(weight, code.captured_weight)
        if text:
            code.write(text, weight)

    def _loop(self, node: nodes.For, frame: Frame) -> None:
        code, expressions = self._code, self._expressions
        items = code.store(expressions.value(node.iter, frame))
        if node.recursive or self._loops >= _NESTED_LOOPS:
            with self._function(function := code.name(), "items, itself=None, depth=0"):
                inner = frame.inner((), output=code.buffer)
                lower_loop(node, "items", inner, code, expressions, self._statements, ", itself, depth")
            code.write(code.store(f"{function}({items}, {function if node.recursive else None})"))
        else:
            self._loops += 1
            lower_loop(node, items, frame, code, expressions, self._statements)
            self._loops -= 1

    def _assign(self, target: nodes.Node, value: str, frame: Frame, *, any_owner: bool = False) -> None:
        code = self._code
        values: list[tuple[nodes.Name | nodes.NSRef, Binding]] = []

        def place_of(name: nodes.Name) -> str:  # The same locals serve every assignment, so none keeps an old value.
            values.append((name, Binding(f"part{len(values)}")))
            return values[-1][1].name

        unpack(target, code.store(value) if isinstance(target, nodes.Tuple) else value, code, place_of)
        for name, each in values:
            if isinstance(name, nodes.NSRef):
                arguments = f"{frame.lookup(name.name).read()}, {code.constant(name.attr)}, {each.name}, {any_owner}"
                code.line(f"set_attribute({self._expressions.budget()}, {arguments})")
            else:
                self._bind(name.name, each, frame)

    def _bind(self, name: str, value: Binding, frame: Frame, known: object = None, *, exported: bool = True) -> None:
        """Set a name. At the top level of a template, that also sets it for the blocks and for an import."""
        code, exports = self._code, frame.exports
        for target in (frame.names[name], *([frame.context.resolve(name)] if exports else ())):
            target.assigned(known, frame.is_certain)
            target.depends_on(value)
            code.line(f"{target.name} = {value.name}", target)
        if exports and exports.name and not name.startswith("_"):
            exports.depends_on(value)
            if exports.known:
                exports.known.macros[name] = frame.context.resolve(name).known if exported else None
            change = f"[{code.constant(name)}] = {value.name}" if exported else f".pop({code.constant(name)}, None)"
            code.line(f"{exports.name}{change}", exports)

    def _macro(self, node: nodes.Macro | nodes.CallBlock, frame: Frame) -> Binding:
        """Define a macro's function, and return the local that holds it as a value."""
        code, declared = self._code, [argument.name for argument in node.args]
        reads = {name: reads_first(node.body, name) for name in ("caller", "kwargs", "varargs")}
        implicit = [name for name, is_read in reads.items() if is_read and name not in declared]
        names, function, macro = declared + implicit, code.name(), Binding(code.name())
        with self._function(function, ", ".join(f"p{index}=missing" for index in range(len(names)))):
            inner = frame.inner([*node.defaults, *node.body], names, output=code.buffer, is_silent=False)
            defaults = [None] * (len(declared) - len(node.defaults)) + node.defaults
            # A default that is computed may read any parameter, so it waits until each has its local.
            computes = any(type(default) is not nodes.Const for default in node.defaults)
            for index, (name, default) in enumerate(zip_longest(names, defaults)):
                if default is None:
                    absent = code.constant(Missing(f"parameter {name!r} was not provided", name=name))
                else:
                    absent = frame.context.unset(name) if computes else self._expressions.value(default, inner)
                passed = f"built(budget, p{index})" if name in implicit and name != "caller" else f"p{index}"
                code.line(f"{inner.names[name].name} = {absent} if p{index} is missing else {passed}")
            for index, default in enumerate(defaults):
                if default and computes:
                    local = inner.names[names[index]].name
                    code.line(f"if p{index} is missing: {local} = {self._expressions.value(default, inner)}")
            self._statements(node.body, inner)
        signature = getattr(node, "name", None), tuple(declared), "kwargs" in implicit, "varargs" in implicit
        code.line(
            f"{macro.name} = Macro(ENVIRONMENT, {function}, *{code.constant((*signature, reads['caller']))})", macro
        )
        if isinstance(node, nodes.Macro):
            self._bind(node.name, macro, frame, None if implicit else KnownMacro(function, declared))
        return macro

    @contextmanager
    def _function(self, name: str, parameters: str) -> Iterator[None]:
        """Define an inner function that returns what is written within."""
        code, loops, count, calls = self._code, self._loops, self._expressions.count, self._expressions.calls
        self._loops = 0
        self._expressions.budget()
        with code.indented(f"def {name}({parameters})"):
            code.line("nonlocal room")
            start = code.position()
            with code.capture(text := code.name()):
                yield
            code.line(f"return {text}")
        size = self._expressions.count - count
        with code.at(start):
            if size > LARGE_BODY or self._expressions.calls > calls:
                code.line(CHECK_CLOCK)
            if size > LARGE_BODY:  # In a deep recursion, the short texts of many locals add up.
                code.line(f"budget.track(reserved := [], {size * SHORT // 8})")
        self._loops = loops


def _find_block(node: Any, frame: Frame) -> Unit | None:
    """Return the block that a block tag, ``self.name()`` or ``super()`` renders."""
    name = node.name if isinstance(node, nodes.Block) else block_called(node)
    owners = [level for level, member in enumerate(frame.chain) if (name or frame.block) in member.source.blocks]
    index = 0 if name else owners.index(frame.level) + super_levels(node.node)
    if index >= len(owners) or (getattr(node, "required", False) and len(owners) < 2):
        return None
    return frame.chain[0], name or frame.block, owners[index]


def _is_straight(node: nodes.Node) -> bool:
    if isinstance(node, nodes.If):
        return all(map(_is_straight, (*node.body, *node.elif_, *node.else_)))
    return isinstance(node, nodes.Output | nodes.Assign | nodes.ExprStmt)
