"""Finds the names that a scope of a Jinja template reads and sets, by Jinja's rules."""

from collections.abc import Iterable
from dataclasses import dataclass

from jinja2 import nodes

LEAVES = frozenset({nodes.Name, nodes.Const, nodes.TemplateData})
# The part of a statement that belongs to the scope around it.
_OUTER_FIELDS: dict[type, tuple[str, ...]] = {
    nodes.For: ("iter",),
    nodes.CallBlock: ("call",),
    nodes.FilterBlock: ("filter",),
    nodes.With: ("values",),
    nodes.AssignBlock: ("target",),
    nodes.Scope: (),
    nodes.Block: (),
}


@dataclass(slots=True)
class Usage:
    is_set_first: bool
    """Whether the scope sets the name, outside any `if`, before it reads it. That hides an input of the name."""
    stores: int = 0


def names_in(body: Iterable[nodes.Node]) -> dict[str, Usage]:
    """Return the names that one scope reads and sets, leaving out the scopes within it."""
    usages: dict[str, Usage] = {}

    def visit(body: Iterable[nodes.Node], is_certain: bool) -> None:
        for node in body:
            if isinstance(node, nodes.Name | nodes.NSRef) and getattr(node, "ctx", "load") == "load":
                usages.setdefault(node.name, Usage(False))
            elif stored := names_set(node):
                for name in stored:
                    usages.setdefault(name, Usage(is_certain)).stores += 1
            elif isinstance(node, nodes.Assign):
                visit((node.node, node.target), is_certain)
            elif type(node) not in LEAVES:
                children = node.iter_child_nodes(only=_OUTER_FIELDS.get(type(node)))
                visit(children, is_certain and not isinstance(node, nodes.If))

    visit(body, True)
    return usages


def names_set(node: nodes.Node) -> list[str]:
    if type(node) is nodes.Macro or (type(node) is nodes.Name and node.ctx != "load"):
        return [node.name]
    if type(node) is nodes.FromImport:
        return [alias for _, alias in imported_names(node)]
    return [node.target] if type(node) is nodes.Import else []


def reads_first(body: Iterable[nodes.Node], name: str) -> bool:
    """Whether a name's first mention outside any block reads it. Only then does Jinja supply `loop` or `caller`."""
    stack = list(body)[::-1]
    while stack:
        if isinstance(node := stack.pop(), nodes.Name) and node.name == name:
            return node.ctx == "load"
        if not isinstance(node, nodes.Block):
            stack += reversed(list(node.iter_child_nodes()))
    return False


def imported_names(node: nodes.FromImport) -> list[tuple[str, str]]:
    """Return each name that is imported, with what it is called here."""
    return [(name, name) if isinstance(name, str) else name for name in node.names]
