"""Lowers the statements of a Jinja template, and of all that it names, into one function.

Blocks, includes and imports are compiled in place. One that is part of a larger expression, that calls itself,
or that would make the function too large, is compiled once as an inner function, and gets its context as a dict.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from jinja2 import nodes

from prompeter.render.budget import SHORT
from prompeter.render.code import Code
from prompeter.render.jinja.expressions import Expressions
from prompeter.render.jinja.frames import Context, Frame, KnownLoop, KnownMacro, KnownModule
from prompeter.render.jinja.runtime import RUNTIME
from prompeter.render.jinja.sandbox import Missing
from prompeter.render.jinja.source import Linked, block_called, descendants, target_names
from prompeter.render.jinja.usages import imported_names, names_in, reads_first
from prompeter.render.values import Filters

_INLINED_SIZE = 4000
_INLINED_DEPTH = 12
_NESTED_LOOPS = 12  # Python allows 20 nested loops and `try` statements in one function.
_LARGE_BODY = 120
_SIZE_PER_TEXT = 16  # A function is taken to hold one short text for this much of its `Code.size`.

Unit = tuple[Linked, str | None, int]
"""One piece to compile: a template, a block's name or None for all of it, and the level of the block's base."""


class Compiler:
    def __init__(self, code: Code, filters: Filters) -> None:
        code.globals.update(RUNTIME)
        self._code = code
        self._expressions = Expressions(code, filters, self._call_block)
        self._functions: dict[Unit, str] = {}
        self._pending: list[Unit] = []
        self._in_progress: list[Unit] = []
        self._labels: dict[Linked, str] = {}
        self._loops = 0
        self._mutates = False
        """Whether a loop's list may change while the loop runs, through any macro, include or alias."""
        self._sole_loop_statement: nodes.Node | None = None
        """The only statement in the current loop's body, if it has just one. Its output cannot join a longer run."""

    def lower(self, template: Linked) -> None:
        code, definitions = self._code, self._code.position()
        self._mutates = template.mutates
        self._unit((template, None, 0), Context(code, "values"))
        place = code.place
        while self._pending:
            unit, module = self._pending.pop(), KnownModule(code.name(), {})
            with code.at(definitions), self._function(self._functions[unit], f"context, {module.local}"):
                self._unit(unit, Context(code, "context"), module)
        code.place = place

    def _unit(self, unit: Unit, context: Context, module: KnownModule | None = None) -> None:
        """Lower a block, or else the top level of a template and then those of its bases."""
        code, (template, block, level) = self._code, unit
        self._in_progress.append(unit)
        if block:
            body = template.chain[level].source.blocks[block].body
            bodies, module = [(level, body, names_in(body))], None
        else:
            bodies = [(level, each.source.tree.body, each.source.names) for level, each in enumerate(template.chain)]
            stores = [name for *_, names in bodies for name, usage in names.items() for _ in range(usage.stores)]
            context = context.extended(Counter(stores)) if stores else context
            module = module or KnownModule(code.name(), {})
        for level, body, names in bodies:
            label = template.chain[level - 1].source.parent if level else self._labels.get(template)
            frame = Frame(context, template, level, label, code.buffer, block, module)
            frame.enter(names)
            self._statements(body, frame)
        self._in_progress.pop()

    def _write_unit(self, unit: Unit, context: Context, module: KnownModule | None = None) -> None:
        code = self._code
        depth = code.depth + len(self._in_progress) // 2
        if unit in self._in_progress or depth > _INLINED_DEPTH or code.size > _INLINED_SIZE:
            code.write(code.store(self._call_unit(unit, context, module)))
        else:
            self._unit(unit, context, module)

    def _call_unit(self, unit: Unit, context: Context, module: KnownModule | None = None) -> str:
        self._expressions.calls += 1
        if unit not in self._functions:
            self._functions[unit] = self._code.name()
            self._pending.append(unit)
        return f"{self._functions[unit]}({context.as_dict()}, {module.local if module else 'Module()'})"

    def _call_block(self, node: nodes.Call, frame: Frame) -> str:
        if unit := _unit_called(node, frame):
            return self._call_unit(unit, frame.context)
        name = block_called(node)
        message = f"there is no block {name!r}" if name else f"there is no parent block called {frame.block!r}"
        return f"refuse({self._code.constant(message)})"

    def _write_linked(self, node: Any, frame: Frame, module: KnownModule | None = None) -> None:
        """Write the template that an include or an import names."""
        target = node.template.as_const()
        template = frame.template.chain[frame.level].links[target]
        self._labels.setdefault(template, target)
        context = frame.as_context() if node.with_context else Context(self._code, "NO_NAMES")
        self._write_unit((template, None, 0), context, module)

    def _import(self, node: nodes.Import | nodes.FromImport, frame: Frame) -> None:
        code = self._code
        module = KnownModule(code.offer("Module()"), {})
        with code.capture(text := code.name()):
            self._write_linked(node, frame, module)
        code.line(f"{module.local}._text = {text}", module.local)
        if isinstance(node, nodes.Import):
            self._bind(node.target, module.local, frame, module, exported=False)
            return
        for name, alias in imported_names(node):
            absent = code.constant(Missing(f"the template does not export {name!r}"))
            member = code.offer(f"vars({module.local}).get({code.constant(name)}, {absent})")
            self._bind(alias, member, frame, module.macros.get(name), exported=False)

    def _statements(self, body: Iterable[nodes.Node], frame: Frame) -> None:
        for node in body:
            self._code.place = node.lineno, frame.label
            self._code.size += 1
            self._statement(node, frame)

    def _statement(self, node: nodes.Node, frame: Frame) -> None:
        code, value, write_local = self._code, self._expressions.value, self._expressions.write_local
        match node:
            case nodes.Output():
                for part in () if frame.is_silent else node.nodes:
                    self._print(part, frame)
            case nodes.If():
                self._branches(node, frame)
            case nodes.For():
                self._for(node, frame)
            case nodes.Assign():
                self._assign(node.target, value(node.node, frame), frame)
            case nodes.Block() if not (frame.is_silent and frame.module):
                owners = frame.template.owners(node.name)
                if node.required and len(owners) < 2:
                    code.line(f"refuse({code.constant(f'the required block {node.name!r} is not filled in')})")
                context = frame.as_context() if node.scoped else frame.context
                self._write_unit((frame.template, node.name, owners[0]), context)
            case nodes.Extends():
                frame.is_silent = True
            case nodes.Include():
                # In Jinja, an include without context passes by any set block or filter block around it.
                outer, code.buffer = code.buffer, code.buffer if node.with_context else frame.output
                self._write_linked(node, frame)
                if code.buffer is not outer:
                    code.flush()
                code.buffer = outer
            case nodes.Import() | nodes.FromImport():
                self._import(node, frame)
            case nodes.Macro():
                self._macro(node, frame)
            case nodes.CallBlock():
                write_local(code.store(self._expressions.call(node.call, frame, self._macro(node, frame))))
            case nodes.With():
                values = [code.store(value(each, frame)) for each in node.values]
                inner = frame.inner(node.body, [name for target in node.targets for name in target_names(target)])
                for target, each in zip(node.targets, values, strict=True):
                    self._unpack(target, each, lambda name: inner.lookup(name.name).local)
                self._statements(node.body, inner)
            case nodes.FilterBlock():
                write_local(code.store(self._captured(node, frame.inner([*node.body, node.filter]))))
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

    def _print(self, node: Any, frame: Frame) -> None:
        if isinstance(node, nodes.TemplateData):
            self._code.literal(node.data)
            return
        self._code.place = node.lineno, frame.label
        if frame.renders_block(node) and (unit := _unit_called(node, frame)):
            self._write_unit(unit, frame.context)
        elif isinstance(node, nodes.Concat):
            for part in node.nodes:
                self._print(part, frame)
        else:
            self._expressions.write(node, frame)

    def _captured(self, node: nodes.FilterBlock | nodes.AssignBlock, frame: Frame) -> str:
        code = self._code
        code.flush()  # The body may leave a loop, or write past the capture.
        code.budget()
        with code.capture(text := code.name()):
            self._statements(node.body, frame)
        code.place = node.lineno, frame.label
        self._expressions.ready[id(None)] = text  # The first filter of a block has None as its operand.
        return self._expressions.value(node.filter, frame)

    def _branches(self, node: nodes.If, frame: Frame) -> None:
        """Lower an `if`. Branches that only print and set store their text in a local, which joins the open run."""
        code, inner, weight = self._code, replace(frame, is_certain=False), 0
        joins_run = _only_prints_and_sets(node) and not frame.is_silent and node is not self._sole_loop_statement
        text = code.name() if joins_run else None
        header = f"if {self._expressions.condition(node.test, frame)}"
        for branch in (node, *node.elif_, *[None] * bool(node.else_ or text)):
            code.place = (branch or node).lineno, frame.label
            if branch is not node:
                header = f"elif {self._expressions.value(branch.test, frame)}" if branch else "else"
            opened = code.indented(header) if text else code.block(header)
            with opened, code.capture(text) if text else nullcontext(code.buffer) as buffer:
                self._statements(branch.body if branch else node.else_, inner)
            weight = max(weight, buffer.weight)
        if text:
            code.write(text, weight)

    def _for(self, node: nodes.For, frame: Frame) -> None:
        code = self._code
        items = code.store(self._expressions.value(node.iter, frame))
        if node.recursive or self._loops >= _NESTED_LOOPS:
            with self._function(function := code.name(), "items, itself=None, depth=0"):
                self._loop(node, "items", frame.inner((), output=code.buffer), ", itself, depth")
            code.write(code.store(f"{function}({items}, {function if node.recursive else None})"))
        else:
            self._loops += 1
            self._loop(node, items, frame)
            self._loops -= 1

    def _loop(self, node: nodes.For, items: str, frame: Frame, recursion: str = "") -> None:
        """Loop over the local `items`. `recursion` holds the further arguments of a recursive loop's `LoopContext`."""
        code, targets = self._code, target_names(node.target)
        within = [part for statement in node.body for part in descendants(statement)]
        takes_all = not self._mutates and not any(isinstance(part, nodes.Break) for part in within)
        has_loop = node.recursive or reads_first(node.body, "loop") or any(getattr(n, "scoped", False) for n in within)
        item, loop, number, length = code.name(), code.name(), code.offer("0"), code.name()
        known = KnownLoop({"index": number, "index0": f"({number} - 1)", "first": f"({number} == 1)"})
        code.flush()
        if takes_all and not node.test:
            # As in Jinja, `length` is what `len` says, and `last` is what iterating finds. A data frame's differ.
            code.line(f"if {items}.__class__ is list: {length} = {length}_last = len({items})", length)
            code.line(f"else: {items}, {length}, {length}_last = loop_items(budget, {items})", length)
            known.attributes.update(length=length, last=f"({number} == {length}_last)")
            known.attributes.update(revindex=f"({length} - {number} + 1)", revindex0=f"({length} - {number})")
        counting = f"{items} = {code.budget(builds=False)}.count_steps({items}, {code.buffer.runs})"
        if not takes_all:
            code.line(counting)
        else:
            fits = f"{items}.__class__ is list and (_ := budget.free_steps - len({items})) >= 0"
            code.line(f"if {fits}: budget.free_steps = _")
            code.line(f"else: {counting}")
        if node.test:
            code.line(f"{items} = {self._filtering(node, node.test, frame)}({items})")
        code.line(f"{items} = first_of_each({loop} := LoopContext({items}, Missing{recursion}))", loop)
        runs_else = code.offer("True")
        with code.block(f"for {item} in {items}"), self._checking_clock():
            code.line(f"{number} += 1", number)
            body = frame.inner(node.body, [*targets, *["loop"] * has_loop])
            if isinstance(node.target, nodes.Name):
                body.names[node.target.name].local = item
            else:
                self._unpack(node.target, item, lambda name: body.lookup(name.name).local)
            if has_loop:
                body.names["loop"].local = code.offer(loop)  # A copy, since a macro or an import may take the name.
                body.names["loop"].known = None if _passes_loop_on(within) else known
            for target in map(body.lookup, targets):
                target.is_dict = None if target.stores_left else code.offer(f"{target.local}.__class__ is dict")
            self._sole_loop_statement = node.body[0] if len(node.body) == 1 else None
            self._statements(node.body, body)
            code.line(f"{runs_else} = False", runs_else)  # As in Jinja, a turn that ends early does not count.
        if node.else_:
            with code.block(f"if {runs_else}"):
                self._statements(node.else_, frame.inner(node.else_))

    def _filtering(self, node: nodes.For, test: nodes.Node, frame: Frame) -> str:
        """Define a generator of the items that pass a loop's test, and return its name."""
        code, function, item = self._code, self._code.name(), self._code.name()
        with code.indented(f"def {function}(items)"), code.indented(f"for {item} in items"), self._checking_clock():
            inner = frame.inner([test], target_names(node.target))
            rebuilt = self._unpack(node.target, item, lambda name: inner.lookup(name.name).local)
            code.line(f"if {self._expressions.condition(test, inner)}: yield {rebuilt}")
        return function

    def _unpack(self, target: nodes.Node, value: str, local_of: Callable[[Any], str]) -> str:
        """Assign a value to a name, or a local's members to a tuple of targets. Return the code for what was set."""
        code = self._code
        if not isinstance(target, nodes.Tuple):
            code.line(f"{local_of(target)} = {value}")
            return value
        parts = [code.name() for _ in target.items]
        code.line(f"[{', '.join(parts)}] = {value} if {value}.__class__ is tuple else ordered({value})")
        return f"({''.join(f'{self._unpack(*pair, local_of)}, ' for pair in zip(target.items, parts, strict=True))})"

    def _assign(self, target: nodes.Node, value: str, frame: Frame, *, any_owner: bool = False) -> None:
        code = self._code
        names: list[nodes.Name | nodes.NSRef] = []

        def local_of(name: nodes.Name) -> str:  # The same locals serve every assignment, so none keeps an old value.
            names.append(name)
            return f"part{len(names)}"

        self._unpack(target, code.store(value) if isinstance(target, nodes.Tuple) else value, local_of)
        for number, name in enumerate(names, 1):
            if isinstance(name, nodes.NSRef):
                arguments = f"{frame.lookup(name.name).local}, {code.constant(name.attr)}, part{number}, {any_owner}"
                code.line(f"set_attribute({code.budget()}, {arguments})")
            else:
                self._bind(name.name, f"part{number}", frame)

    def _bind(self, name: str, value: str, frame: Frame, known: Any = None, *, exported: bool = True) -> None:
        """Set a name. At the top level of a template, that also sets it for the blocks and for an import."""
        code, module = self._code, frame.module
        for target in (frame.names[name], *([frame.context.resolve(name)] if module else ())):
            target.stores_left -= 1
            target.is_set |= frame.is_certain
            target.known = known = known if frame.is_certain and not target.stores_left else None
            code.line(f"{target.local} = {value}", target.local)
        if module and not name.startswith("_"):
            module.macros[name] = known if exported else None
            change = f"[{code.constant(name)}] = {value}" if exported else f".pop({code.constant(name)}, None)"
            code.line(f"vars({module.local}){change}", module.local)

    def _macro(self, node: nodes.Macro | nodes.CallBlock, frame: Frame) -> str:
        """Define a macro's function, and return the local that holds it as a value."""
        code, declared = self._code, [argument.name for argument in node.args]
        reads = {name: reads_first(node.body, name) for name in ("caller", "kwargs", "varargs")}
        implicit = [name for name, is_read in reads.items() if is_read and name not in declared]
        names, function = declared + implicit, code.name()
        defaults = [None] * (len(declared) - len(node.defaults)) + node.defaults
        with self._function(function, ", ".join(f"p{index}=missing" for index in range(len(names)))):
            inner = frame.inner([*node.defaults, *node.body], names, output=code.buffer, is_silent=False)
            for index, (name, default) in enumerate(zip_longest(names, defaults)):
                absent = Missing(None if default else f"parameter {name!r} was not provided", name=name)
                passed = f"budget.charge_container(p{index})" if name in implicit and name != "caller" else f"p{index}"
                code.line(f"{inner.names[name].local} = {code.constant(absent)} if p{index} is missing else {passed}")
            for index, default in enumerate(defaults):  # A default may read any parameter, so each has its local first.
                if default:
                    local = inner.names[names[index]].local
                    code.line(f"if p{index} is missing: {local} = {self._expressions.value(default, inner)}")
            self._statements(node.body, inner)
        signature = getattr(node, "name", None), tuple(declared), "kwargs" in implicit, "varargs" in implicit
        macro = code.offer(f"Macro(ENVIRONMENT, {function}, *{code.constant((*signature, reads['caller']))})")
        if isinstance(node, nodes.Macro):
            self._bind(node.name, macro, frame, None if implicit else KnownMacro(function, declared))
        return macro

    @contextmanager
    def _function(self, name: str, parameters: str) -> Iterator[None]:
        """Define an inner function that returns what is written within."""
        code, loops, self._loops = self._code, self._loops, 0
        code.budget()
        with code.indented(f"def {name}({parameters})"):
            code.line("nonlocal room")
            with self._checking_clock(may_recurse=True), code.capture(text := code.name()):
                yield
            code.line(f"return {text}")
        self._loops = loops

    @contextmanager
    def _checking_clock(self, *, may_recurse: bool = False) -> Iterator[None]:
        """Check the clock before the code within if that is large, or if it may call itself."""
        code, start, size, calls = self._code, self._code.position(), self._code.size, self._expressions.calls
        yield
        size = code.size - size
        with code.at(start):
            if size > _LARGE_BODY or (may_recurse and self._expressions.calls > calls):
                code.line("if monotonic() > budget.check_clock_at: budget.check_clock()")
            if size > _LARGE_BODY and may_recurse:  # In a deep recursion, the short texts of many locals add up.
                code.line(f"budget.track(reserved := [], {size * SHORT // _SIZE_PER_TEXT})")


def _unit_called(node: nodes.Call, frame: Frame) -> Unit | None:
    found = frame.template.find_block(node, frame.block, frame.level)
    return found and (frame.template, *found)


def _passes_loop_on(within: list[nodes.Node]) -> bool:
    """Whether `loop` is used as a value. It is an iterator, so whatever gets it can skip turns."""
    owners = {id(part.node) for part in within if isinstance(part, nodes.Getattr)}
    return any(isinstance(part, nodes.Name) and part.name == "loop" and id(part) not in owners for part in within)


def _only_prints_and_sets(node: nodes.Node) -> bool:
    if isinstance(node, nodes.If):
        return all(map(_only_prints_and_sets, (*node.body, *node.elif_, *node.else_)))
    return isinstance(node, nodes.Output | nodes.Assign | nodes.ExprStmt)
