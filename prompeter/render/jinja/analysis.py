"""Finds the inputs of a template by following the blocks, includes and macros that a render reaches.

Each block, macro and included template is summed up once, as the names that it reads from outside.
The place that uses it then drops what it sets itself, and adds the condition under which it gets there.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from jinja2 import nodes

from prompeter.render.conditions import ALWAYS, EACH, NEVER, Condition, Fact, Needs, Path, both, either, given
from prompeter.render.jinja.branching import condition_of
from prompeter.render.jinja.scope import LIST_OF, PAIR_WITH, Effort, Macro, MaybeBound, Module, Scope, items_of
from prompeter.render.jinja.source import ATTRIBUTE_AT, Linked, block_called, refuse, super_levels
from prompeter.render.jinja.usages import imported_names, names_in

_SAME_ITEMS = ("list", "reverse", "sort", "unique", "select", "reject", "selectattr", "rejectattr")
_ONE_ITEM = ("first", "last", "min", "max")
_WALKS = (*_SAME_ITEMS, *_ONE_ITEM, *ATTRIBUTE_AT, "batch", "slice", "items", "dictsort", "length", "count")


class Analysis:
    """The needs of a template. `analysis_of` returns the analysis of one that it names."""

    def __init__(self, template: Linked, analysis_of: Callable[[Any], "Analysis"]) -> None:
        self._template = template
        self._analysis_of = analysis_of
        self._blocks: dict[tuple[str, int], Needs] = {}
        self._at: tuple[int, str | None] = (0, None)  # the template and block being read
        self._extended = False
        self._top = top = Scope(Effort(), {})
        for index, source in enumerate(member.source for member in template.chain):
            self._at, self._extended = (index, None), False
            top.effort.spend(source.tracking_work)
            top.hidden = _set_first(source.tree)
            self._walk(source.tree.body, top)
        self.needs, self.exports = top.needs, top.names

    def _walk(self, body: Iterable[nodes.Node], scope: Scope) -> None:
        for node in body:
            self._statement(node, scope)

    def _statement(self, node: nodes.Node, scope: Scope) -> None:
        block = self._at[1]
        silent = self._extended and block is None and scope.shared is None  # a child prints only its blocks
        match node:
            case nodes.Extends():
                self._extended = True
            case nodes.Output() if not silent:
                for child in node.nodes:
                    self._read(child, scope)
            case nodes.Block() if not silent:
                names = scope.names if node.scoped or scope.shared is None else scope.shared
                needs = self._block(node.name, self._template.owners(node.name)[0])
                scope.record_needs(needs, {} if block and not node.scoped else names)
            case nodes.If():
                self._branches([node, *node.elif_], node.else_, scope)
            case nodes.For():
                self._loop(node, scope)
            case nodes.Assign():
                scope.names.update(_bound(node.target, self._read(node.node, scope)))
            case nodes.With():
                bound: dict[str, Any] = {}
                for target, value in zip(node.targets, node.values, strict=True):
                    bound |= _bound(target, self._read(value, scope))
                self._walk(node.body, scope.inner(bound))
            case nodes.AssignBlock() | nodes.FilterBlock():
                self._walk(node.body, scope.inner({}))
                self._read(node.filter, scope)
                if isinstance(node, nodes.AssignBlock):
                    scope.names.update(_bound(node.target, None))
            case nodes.Macro():
                scope.names[node.name] = self._macro(node, scope)
            case nodes.CallBlock():
                self._read(node.call, scope)
                scope.call(self._macro(node, scope), [], {})
            case nodes.Include() if node.with_context:
                scope.record_needs(self._other(node).needs, scope.names)
            case nodes.Import() | nodes.FromImport():
                self._import(node, scope)
            case nodes.ExprStmt():
                self._read(node.node, scope)
            case nodes.Break() | nodes.Continue():
                scope.when, scope.has_jumped = NEVER, True
            case nodes.Scope() | nodes.ScopedEvalContextModifier():
                self._walk(node.body, scope)

    def _other(self, node: nodes.Include | nodes.Import | nodes.FromImport) -> "Analysis":
        return self._analysis_of(self._template.chain[self._at[0]].links[node.template.as_const()])

    def _import(self, node: nodes.Import | nodes.FromImport, scope: Scope) -> None:
        other = self._other(node)
        if node.with_context:
            scope.record_needs(other.needs, scope.names)
        module = Module(other.exports, dict(scope.names) if node.with_context else None, node.lineno)
        if isinstance(node, nodes.Import):
            scope.names[node.target] = module
            return
        for name, alias in imported_names(node):
            scope.names[alias] = module.member(name)

    def _branches(self, tests: list[nodes.If], otherwise: list[nodes.Node], scope: Scope) -> None:
        ends = []
        rest = scope
        for branch in tests:
            self._read(branch.test, rest)
            ends.append(rest.branch(condition_of(branch.test, True, rest)))
            self._walk(branch.body, ends[-1])
            rest = rest.branch(condition_of(branch.test, False, rest))
        self._walk(otherwise, rest)
        ends.append(rest)
        if any(end.has_jumped for end in ends):  # What follows is reached only through the other branches.
            scope.when, scope.has_jumped = reduce(either, (end.when for end in ends)), True
        before = scope.names
        changed = (name for end in ends for name, value in end.names.items() if value is not before.get(name, ...))
        for name in dict.fromkeys(changed):
            scope.effort.spend(len(ends))
            values = [end.names.get(name, MaybeBound(ALWAYS)) for end in ends]
            unset = (both(e.when, v.unset) for e, v in zip(ends, values, strict=True) if isinstance(v, MaybeBound))
            cases = frozenset(case for case in reduce(either, unset, NEVER) if Fact("defined", (name,)) not in case)
            macro = next((value for value in values if isinstance(value, Macro | Module)), None)
            scope.names[name] = macro or (MaybeBound(cases) if cases else None)

    def _loop(self, node: nodes.For, scope: Scope) -> None:
        items = self._read(node.iter, scope)
        scope.record(items_of(items), ALWAYS)
        inner = scope.inner({"loop": None} | _bound(node.target, items_of(items)))
        holder = items and tuple(key for key in items if key not in (LIST_OF, PAIR_WITH))
        while holder and holder[-1] == EACH:
            holder = holder[:-1]
        inner = inner.branch(given(Fact("true", holder)) if holder else condition_of(node.iter, True, scope))
        if node.test:
            self._read(node.test, inner)
            inner = inner.branch(condition_of(node.test, True, inner))
        self._walk(node.body, inner)
        self._walk(node.else_, scope.inner({}).branch(condition_of(node.iter, False, scope)))

    def _macro(self, node: nodes.Macro | nodes.CallBlock, scope: Scope) -> Macro:
        parameters = [argument.name for argument in node.args]
        known = {name: value for name, value in scope.macros().items() if name not in parameters}
        inner = Scope(scope.effort, {}, known | dict.fromkeys(("caller", "varargs", "kwargs")), {})
        for default in node.defaults:
            self._read(default, inner.branch(given(Fact("other", ("an argument is left out",)))))
        self._walk(node.body, inner)
        return Macro(inner.needs, parameters, scope.names)

    def _block(self, name: str, index: int) -> Needs:
        """Sum up a block of the template at `index` in the chain."""
        if (name, index) not in self._blocks:
            outer, self._at = self._at, (index, name)
            self._blocks[name, index] = {}  # a block may render itself
            block = self._template.chain[index].source.blocks[name]
            scope = Scope(self._top.effort, {}, self._top.macros(), hidden=_set_first(block))
            self._walk(block.body, scope)
            self._blocks[name, index], self._at = scope.needs, outer
        return self._blocks[name, index]

    def _read(self, node: nodes.Node | None, scope: Scope, when: Condition = ALWAYS) -> Path | None:
        """Record what an expression needs. If it is an input or a part of one, return its path."""
        match node:
            case nodes.Name(name=name):
                if when and name in scope.hidden and name not in scope.names and not scope.guards((name,)):
                    raise refuse(f"{name!r} is set further down, which hides the input here. Rename one.", node.lineno)
                scope.record_needs({(node.name,): when}, scope.names)
                return scope.path(node)
            case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))):
                owner = self._read(node.node, scope)
                if isinstance(node.node, nodes.Name) and isinstance(
                    bound := scope.names.get(node.node.name), MaybeBound
                ):
                    when = bound.within(both(scope.when, when))
                return scope.record(owner and (*owner, key), when)
            case nodes.Getitem():
                owner = self._read(node.node, scope)
                self._read(node.arg, scope)
                return owner if isinstance(node.arg, nodes.Slice) else scope.record(items_of(owner), when)
            case nodes.Test(name="defined" | "undefined"):
                self._read(node.node, scope, NEVER)
            case nodes.And() | nodes.Or():
                left = self._read(node.left, scope)
                right = self._read(node.right, scope.branch(condition_of(node.left, node.operator == "and", scope)))
                return left or right
            case nodes.CondExpr():
                self._read(node.test, scope)
                first = self._read(node.expr1, scope.branch(condition_of(node.test, True, scope)), when)
                return self._read(node.expr2, scope.branch(condition_of(node.test, False, scope)), when) or first
            case nodes.Filter():
                return self._filter(node, scope)
            case nodes.Call():
                return self._call(node, scope)
            case nodes.Node():
                for child in node.iter_child_nodes():
                    self._read(child, scope)
        return None

    def _filter(self, node: nodes.Filter, scope: Scope) -> Path | None:
        name = "default" if node.name == "d" else node.name
        value = self._read(node.node, scope, NEVER if name == "default" else ALWAYS)
        for argument in node.iter_child_nodes(exclude=("node",)):
            lacking = given(Fact("defined", value, False)) if name == "default" and value else ALWAYS
            self._read(argument, scope.branch(lacking))
        if name == "default" or not value or name not in _WALKS:
            return value if name == "default" else None
        item = scope.record(items_of(value), ALWAYS) or ()
        keys = [(*item, *attribute) for attribute in _attributes(node)]
        tested = node.args[1].as_const() if len(node.args) > 1 and isinstance(node.args[1], nodes.Const) else None
        for key in keys:
            if name.endswith("attr") and tested in ("defined", "undefined"):
                scope.guarded_keys |= {key}
            scope.record(key, NEVER if any(keyword.key == "default" for keyword in node.kwargs) else ALWAYS)
        results = {
            **dict.fromkeys(_SAME_ITEMS, value),
            **dict.fromkeys(_ONE_ITEM, item),
            **dict.fromkeys(("batch", "slice"), (*value, LIST_OF)),
            **dict.fromkeys(("items", "dictsort"), (*item, PAIR_WITH, LIST_OF)),
            "groupby": (*value, PAIR_WITH, LIST_OF),
        }
        return (*keys[0], LIST_OF) if name == "map" and keys else results.get(name)

    def _call(self, node: nodes.Call, scope: Scope) -> Path | None:
        (index, block), function = self._at, node.node
        arguments = [self._read(argument, scope) for argument in node.args]
        keywords = {keyword.key: self._read(keyword.value, scope) for keyword in node.kwargs}
        self._read(node.dyn_args, scope)
        self._read(node.dyn_kwargs, scope)
        if block_called(node) or (block and super_levels(function)):
            if found := self._template.find_block(node, block, index):
                scope.record_needs(self._block(*found), {} if block else scope.names)
        elif macro := scope.macro(function):
            scope.call(macro, arguments, keywords)
        elif not isinstance(function, nodes.Getattr):
            self._read(function, scope)
        elif owner := self._read(function.node, scope):  # a method is no key that the caller must supply
            if function.attr in ("items", "values", "keys") and (item := scope.record(items_of(owner), ALWAYS)):
                return {"items": (*item, PAIR_WITH, LIST_OF), "values": owner}.get(function.attr)
            if function.attr == "get" and node.args and isinstance(key := node.args[0], nodes.Const):
                return (*owner, str(key.value))
        return None


def _set_first(node: nodes.Template | nodes.Block) -> frozenset[str]:
    """Return the names that a body sets without having read them at its own level."""
    return frozenset(name for name, usage in names_in(node.body).items() if usage.is_set_first)


def _bound(target: nodes.Node, path: Path | None) -> dict[str, Any]:
    if isinstance(target, nodes.Name):
        return {target.name: path}
    names: dict[str, Any] = dict.fromkeys(name.name for name in target.find_all(nodes.Name))
    if path and path[-1] == PAIR_WITH and len(names) == 2:
        names[list(names)[1]] = path[:-1]
    return names


def _attributes(node: nodes.Filter) -> list[Path]:
    """Return the keys that a filter reads from each item, as in ``sort(attribute='a.b,c')``."""
    if node.name not in ATTRIBUTE_AT:
        return []
    at = ATTRIBUTE_AT[node.name]
    positional = [] if at is None else node.args[at : at + 1]
    match [*(keyword.value for keyword in node.kwargs if keyword.key == "attribute"), *positional]:
        case [nodes.Const(value=str(attribute)), *_]:
            return [tuple(EACH if k.isdigit() else k for k in one.split(".")) for one in attribute[:200].split(",")]
    return []
