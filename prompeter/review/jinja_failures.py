"""Follows a Jinja template as a render would, and notes the expressions that cannot succeed."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from jinja2 import nodes

from prompeter.errors import Field, Problem
from prompeter.prompt.linked import LinkedTemplate
from prompeter.review.branch_values import jinja_nodes
from prompeter.review.inputs import is_jinja
from prompeter.review.jinja_expressions import Expressions, Fault
from prompeter.templates.text import WrittenTemplate


class _Text(NamedTuple):
    """One Jinja text, and the template that it belongs to."""

    template: LinkedTemplate
    field: Field
    tree: nodes.Template


class _Place(NamedTuple):
    chain: tuple[_Text, ...]
    """The text that is being rendered, followed by those that it extends."""
    level: int
    """Which of them the node stands in."""
    certain: bool = True
    """Whether every render gets here."""
    block: str | None = None


def find_failures(template: LinkedTemplate) -> dict[Problem, bool]:
    """Return each expression that fails whenever it is evaluated, and whether every render evaluates it."""
    walker = _Walker(template)
    with suppress(RecursionError):  # What lies deeper is left to the render.
        for text in _texts(template):
            walker.render(text, certain=True)
    return walker.found


def _texts(template: LinkedTemplate) -> list[_Text]:
    if not isinstance(template.model, WrittenTemplate) or not is_jinja(template):
        return []
    return [_Text(template, field, source.tree) for field, source in template.model.parsed().items()]


def _linked(text: _Text, node: nodes.Extends | nodes.Include) -> list[_Text]:
    return _texts(text.template.dependencies[node.template.as_const()])


def _chain(text: _Text) -> tuple[_Text, ...]:
    bases = (base for node in text.tree.body if isinstance(node, nodes.Extends) for base in _linked(text, node))
    return text, *(ancestor for base in bases for ancestor in _chain(base))


class _Walker:
    def __init__(self, template: LinkedTemplate) -> None:
        self.found: dict[Problem, bool] = {}
        self._template = template
        self._visited: set[tuple[int, int, bool]] = set()
        self._assigned = cache(self._assigned_names)
        self._expressions = Expressions(self._declared_type, template.options.filters)

    def _assigned_names(self) -> set[str]:
        names: set[str] = set()
        for node in jinja_nodes(self._template):
            match node:
                case nodes.Name(ctx="store" | "param", name=name) | nodes.Macro(name=name) | nodes.Import(target=name):
                    names.add(name)
                case nodes.FromImport():
                    names.update(name if isinstance(name, str) else name[1] for name in node.names)
        return names

    def _declared_type(self, name: str) -> str | None:
        """Return the type that a name has wherever it is read. A name that any text assigns could be anything."""
        if not any(name in each.model.inputs for each in self._template.lineage()) or name in self._assigned():
            return None
        spec = self._template.interface.inputs.get(name)
        return spec.type if spec else None

    def render(self, text: _Text, certain: bool) -> None:
        chain = _chain(text)
        for level, each in enumerate(chain):
            is_child = any(isinstance(node, nodes.Extends) for node in each.tree.body)
            # A child prints only its blocks, and those where its base has them.
            body = [node for node in each.tree.body if not is_child or isinstance(node, nodes.Assign | nodes.Macro)]
            self._once(each.tree, body, _Place(chain, level, certain))

    def _once(self, owner: nodes.Node, body: list[nodes.Node], place: _Place) -> None:
        if (key := (id(place.chain[0].tree), id(owner), place.certain)) not in self._visited:
            self._visited.add(key)
            self._walk(body, place)

    def _walk(self, children: Iterable[nodes.Node], place: _Place) -> None:
        for child in children:
            self._visit(child, place)

    def _visit(self, node: nodes.Node, place: _Place) -> None:
        for fault in self._expressions.faults(node):
            self._note(fault, place)
        match node:
            case nodes.Block():
                self._block(node.name, 0, place)
            case nodes.Call(node=nodes.Name(name="super")) if place.block:
                self._block(place.block, place.level + 1, place)
            case nodes.Include():
                for text in _linked(place.chain[place.level], node):
                    self.render(text, place.certain)
                    if not node.with_context and (name := _always_needed(text.template)):
                        message = f"the included template reads {name!r}, which it cannot see."
                        self._note(Fault(node.lineno, message, "Remove 'without context'."), place)
            case _:
                always = _always_evaluated(node)
                for child in node.iter_child_nodes():
                    reached = always is None or any(child is each for each in always)
                    self._visit(child, place if reached else place._replace(certain=False))

    def _block(self, name: str, start: int, place: _Place) -> None:
        for level in range(start, len(place.chain)):
            for block in place.chain[level].tree.find_all(nodes.Block):
                if block.name == name:
                    self._once(block, block.body, place._replace(level=level, block=name))
                    return

    def _note(self, fault: Fault, place: _Place) -> None:
        text = place.chain[place.level]
        if text.template is self._template:
            problem = Problem(fault.message, text.field, fault.line, code="always_fails", hint=fault.hint)
        else:
            message = f"line {fault.line} of {text.template.name!r}: {fault.message}"
            problem = Problem(message, code="always_fails", hint=fault.hint)
        self.found[problem] = place.certain or self.found.get(problem, False)


def _always_needed(template: LinkedTemplate) -> str | None:
    """Return an input without which no render of a template works."""
    return next(
        (name for name, spec in template.interface.inputs.items() if spec.required and not spec.conditional), None
    )


def _always_evaluated(node: nodes.Node) -> list[nodes.Node] | None:
    """Return the children that are evaluated whenever `node` is, or None for all of them."""
    match node:
        case nodes.If() | nodes.CondExpr():
            return [node.test]
        case nodes.For():
            return [node.iter]
        case nodes.And() | nodes.Or():
            return [node.left]
        case nodes.Compare():
            return [node.expr, node.ops[0]]
        case nodes.CallBlock():
            return [node.call]
        case nodes.Macro():
            return []
    return None
