"""Finds the inputs of a template by following the blocks, includes and macros that a render reaches.

Each block, macro and included template is summed up once, as the names that it reads from outside.
The place that uses it then drops what it sets itself and relaxes what it guards.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jinja2 import nodes

from prompeter.templates.body import Need, Path
from prompeter.templates.jinja.compiler import block_called
from prompeter.templates.jinja.source import Source, imported_names

Needs = dict[Path, Need]

_LONGEST_PATH = 8
_SAME_ITEMS = ("list", "reverse", "sort", "unique")


@dataclass(eq=False)
class _Macro:
    needs: Needs
    names: dict[str, Any]
    """What is set where the macro is defined."""


@dataclass
class _Scope:
    needs: Needs
    """Where findings go."""
    names: dict[str, Any] = field(default_factory=dict)
    """What the template has set: the path that a name stands for, a macro, or None."""
    shared: dict[str, Any] | None = None
    """The names that blocks can see, where those are not all of `names`."""
    guarded: frozenset[Path] = frozenset()
    level: Need = Need.ALWAYS

    def branch(self, guarded: Iterable[Path] = ()) -> "_Scope":
        level = min(self.level, Need.SOMETIMES)
        return _Scope(self.needs, dict(self.names), self.shared, self.guarded.union(guarded), level)

    def inner(self, names: dict[str, Any], *, certain: bool = False) -> "_Scope":
        shared = self.names if self.shared is None else self.shared
        level = self.level if certain else min(self.level, Need.SOMETIMES)
        return _Scope(self.needs, self.names | names, shared, self.guarded, level)


class Analysis:
    """The needs of a template; `chain` is its source, then those of its ancestors."""

    def __init__(self, chain: Sequence[Source], linked: Callable[[Source, str], "Analysis"]) -> None:
        self._chain = chain
        self._linked = linked
        self._blocks: dict[tuple[str, int], Needs] = {}
        self._at: tuple[int, str | None] = (0, None)  # the template and block being read
        scope = _Scope({})
        for index, source in enumerate(chain):
            self._at = (index, None)
            self._walk(source.tree.body, scope)
        self.needs = dict(scope.needs)
        self._apply({(name,): Need.SOMETIMES for name in scope.names}, scope, scope.names)
        self.needs_as_module = scope.needs

    def _walk(self, body: Iterable[nodes.Node], scope: _Scope) -> None:
        for node in body:
            self._statement(node, scope)

    def _statement(self, node: nodes.Node, scope: _Scope) -> None:
        index, block = self._at
        # Outside its blocks, a child prints nothing.
        silent = block is None and index + 1 < len(self._chain) and scope.shared is None
        match node:
            case nodes.Output():
                for child in () if silent else node.nodes:
                    self._read(child, scope)
            case nodes.Block():
                if not silent:
                    names = scope.names if node.scoped or scope.shared is None else scope.shared
                    self._apply(self._block(node.name, 0), scope, {} if block and not node.scoped else names)
            case nodes.If():
                self._branches([node, *node.elif_], node.else_, scope)
            case nodes.For():
                self._loop(node, scope)
            case nodes.Assign():
                scope.names.update(self._bound(node.target, self._read(node.node, scope)))
            case nodes.With():
                bound: dict[str, Any] = {}
                for target, value in zip(node.targets, node.values, strict=True):
                    bound |= self._bound(target, self._read(value, scope))
                self._walk(node.body, scope.inner(bound, certain=True))
            case nodes.AssignBlock() | nodes.FilterBlock():
                self._walk(node.body, scope.inner({}, certain=True))
                self._read(node.filter, scope)
                if isinstance(node, nodes.AssignBlock):
                    scope.names.update(self._bound(node.target, None))
            case nodes.Macro():
                scope.names[node.name] = _Macro(self._callable(node), scope.names)
            case nodes.CallBlock():
                self._read(node.call, scope)
                self._apply(self._callable(node), scope, scope.names)
            case nodes.Include() | nodes.Import() | nodes.FromImport():
                if node.with_context:
                    other = self._linked(self._chain[index], node.template.as_const())
                    self._apply(
                        other.needs if isinstance(node, nodes.Include) else other.needs_as_module, scope, scope.names
                    )
                scope.names.update(dict.fromkeys(imported_names(node)))
            case nodes.Scope() | nodes.ScopedEvalContextModifier():
                self._walk(node.body, scope)

    def _branches(self, tests: list[nodes.If], otherwise: list[nodes.Node], scope: _Scope) -> None:
        ends = []
        rest = scope
        for branch in tests:
            self._read(branch.test, rest)
            ends.append(rest.branch(self._implied(branch.test, True, rest)))
            self._walk(branch.body, ends[-1])
            rest = rest.branch(self._implied(branch.test, False, rest))
        self._walk(otherwise, rest)
        ends.append(rest)
        for name in {name for end in ends for name in end.names.keys() - scope.names.keys()}:
            if all(name in end.names or (name,) in end.guarded for end in ends):
                scope.names[name] = None
            for macro in (end.names[name] for end in ends if isinstance(end.names.get(name), _Macro)):
                scope.names[name] = macro

    def _loop(self, node: nodes.For, scope: _Scope) -> None:
        items = self._read(node.iter, scope)
        inner = scope.inner({"loop": None} | self._bound(node.target, items and (*items, "[]")))
        if node.test:
            self._read(node.test, inner)
            inner = inner.branch(self._implied(node.test, True, inner))
        self._walk(node.body, inner)
        self._walk(node.else_, scope.inner({}))

    def _callable(self, node: nodes.Macro | nodes.CallBlock) -> Needs:
        names = dict.fromkeys(("caller", "varargs", "kwargs", *(argument.name for argument in node.args)))
        inner = _Scope({}, names, {})
        for default in node.defaults:
            self._read(default, inner.branch())
        self._walk(node.body, inner)
        return inner.needs

    def _block(self, name: str, start: int) -> Needs:
        """Sum up the first block called `name` from the template at `start` upwards."""
        index = next((i for i in range(start, len(self._chain)) if name in self._chain[i].blocks), None)
        if index is None:
            return {}
        if (name, index) not in self._blocks:
            outer, self._at = self._at, (index, name)
            self._blocks[name, index] = {}  # a block may render itself
            scope = _Scope({})
            self._walk(self._chain[index].blocks[name].body, scope)
            self._blocks[name, index], self._at = scope.needs, outer
        return self._blocks[name, index]

    @staticmethod
    def _bound(target: nodes.Node, path: Path | None) -> dict[str, Any]:
        if isinstance(target, nodes.Name):
            return {target.name: path}
        return dict.fromkeys(name.name for name in target.find_all(nodes.Name))

    def _read(self, node: nodes.Node | None, scope: _Scope, need: Need = Need.ALWAYS) -> Path | None:
        """Record what an expression needs. If it is an input or a part of one, return its path."""
        match node:
            case None:
                pass
            case nodes.Name():
                self._apply({(node.name,): need}, scope, scope.names)
                return self._path(node, scope)
            case nodes.Getattr() | nodes.Getitem(arg=nodes.Const(value=str())):
                self._read(node.node, scope)
                if path := self._path(node, scope):
                    self._record(path, need, scope)
                return path
            case nodes.Test(name="defined" | "undefined"):
                self._read(node.node, scope, Need.OPTIONAL)
            case nodes.Filter(name="default" | "d"):
                self._read(node.node, scope, Need.OPTIONAL)
                for argument in node.iter_child_nodes(exclude=("node",)):
                    self._read(argument, scope.branch())
            case nodes.And() | nodes.Or():
                self._read(node.left, scope)
                self._read(node.right, scope.branch(self._implied(node.left, isinstance(node, nodes.And), scope)))
            case nodes.CondExpr():
                self._read(node.test, scope)
                self._read(node.expr1, scope.branch(self._implied(node.test, True, scope)), need)
                self._read(node.expr2, scope.branch(self._implied(node.test, False, scope)), need)
            case nodes.Call():
                self._call(node, scope)
            case _:
                paths = [self._read(child, scope) for child in node.iter_child_nodes()]
                if isinstance(node, nodes.Filter) and node.node and node.name in _SAME_ITEMS:
                    return paths[0]
                if isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice):
                    return paths[0]
        return None

    def _call(self, node: nodes.Call, scope: _Scope) -> None:
        (index, block), function = self._at, node.node
        if name := block_called(node):
            self._apply(self._block(name, 0), scope, {} if block else scope.names)
        elif block and (levels := super_levels(function)):
            for _ in range(levels):
                index = next(
                    (i for i in range(index + 1, len(self._chain)) if block in self._chain[i].blocks), index + 1
                )
            self._apply(self._block(block, index), scope, {})
        else:  # a method is no key that the caller must supply
            self._read(function.node if isinstance(function, nodes.Getattr) else function, scope)
        for argument in node.iter_child_nodes(exclude=("node",)):
            self._read(argument, scope)

    def _path(self, node: nodes.Node, scope: _Scope) -> Path | None:
        match node:
            case nodes.Name():
                bound = scope.names.get(node.name, (node.name,))
                return bound if isinstance(bound, tuple) else None
            case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))):
                owner = self._path(node.node, scope)
                return (*owner, key) if owner and len(owner) < _LONGEST_PATH else None
        return None

    def _implied(self, test: nodes.Node, outcome: bool, scope: _Scope) -> set[Path]:
        """Return the paths that must exist when `test` comes out as `outcome`."""
        owner: nodes.Node | None = None
        key: Path = ()
        match test:
            case nodes.Not():
                return self._implied(test.node, not outcome, scope)
            case nodes.And() | nodes.Or():
                left, right = (self._implied(side, outcome, scope) for side in (test.left, test.right))
                return left | right if isinstance(test, nodes.And) == outcome else left & right
            case nodes.Test(name="defined" | "undefined") if (test.name == "defined") == outcome:
                owner = test.node
            case nodes.Filter(name="default" | "d", args=[] | [nodes.Const(value=False | None | "" | 0)]) if outcome:
                owner = test.node
            case nodes.Compare(expr=nodes.Const(value=str(name)), ops=[nodes.Operand(op="in" | "notin") as operand]):
                if (operand.op == "in") == outcome:
                    owner, key = operand.expr, (name,)
            case nodes.Call(node=nodes.Getattr(attr="get") as method, args=[nodes.Const(value=str(name))]) if outcome:
                owner, key = method.node, (name,)
        path = self._path(owner, scope) if owner else None
        return {path + key} if path else set()

    def _apply(self, needs: Needs, scope: _Scope, names: dict[str, Any]) -> None:
        """Take on the needs of a block, macro or template that sees `names` as set."""
        pending, seen = [(needs, names, Need.ALWAYS)], set()
        while pending:
            needs, names, ceiling = pending.pop()
            for (name, *below), need in list(needs.items()):
                bound = names.get(name, (name,))
                if isinstance(bound, tuple):
                    self._record((*bound, *below), min(need, ceiling), scope, aliased=name in names and not below)
                elif bound and bound not in seen:
                    seen.add(bound)
                    pending.append((bound.needs, bound.names, min(need, ceiling)))

    @staticmethod
    def _record(path: Path, need: Need, scope: _Scope, *, aliased: bool = False) -> None:
        if aliased or len(path) > _LONGEST_PATH:  # an alias was recorded where it was set
            return
        need = Need.OPTIONAL if path in scope.guarded else min(need, scope.level)
        scope.needs[path] = max(need, scope.needs.get(path, need))


def super_levels(node: nodes.Node) -> int:
    """Return 1 for ``super``, 2 for ``super.super`` and so on, and 0 for anything else."""
    if isinstance(node, nodes.Getattr) and node.attr == "super":
        return (levels := super_levels(node.node)) and levels + 1
    return int(isinstance(node, nodes.Name) and node.name == "super")
