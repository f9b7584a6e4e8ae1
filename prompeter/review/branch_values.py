"""Finds the values that a made-up call needs in order to enter a branch, or to get through a calculation.

For ``{% if mode == 'short' %}``, one call must pass 'short' as `mode`. For ``{{ n + 1 }}``, `n` must be a number.
"""

from collections.abc import Iterator
from itertools import chain, combinations, islice
from typing import Any, NamedTuple

from jinja2 import nodes

from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.jinja.source import descendants
from prompeter.render.values import Values
from prompeter.templates.text import WrittenTemplate

_MOST_CHOICES = 40  # Each one takes several renders.
_ORDERINGS = ("lt", "lteq", "gt", "gteq")
_NUMBER_FILTERS = ("abs", "filesizeformat", "round")


class Value(NamedTuple):
    """A value for the input, or the key within an input, that is called `name`."""

    name: str
    literal: Any
    method: str = ""
    """With 'startswith' or 'endswith', the literal is added to the call's text instead of replacing it."""

    def given_to(self, value: Any) -> Any:
        if self.method and isinstance(value, str):
            return self.literal + value if self.method == "startswith" else value + self.literal
        return value if isinstance(value, dict | list) else self.literal


def jinja_nodes(template: LinkedTemplate) -> Iterator[nodes.Node]:
    """Yield the nodes of each Jinja text in a template, and in all that it builds on."""
    for model in (each.model for each in template.lineage()):
        if isinstance(model, WrittenTemplate) and model.syntax == "jinja2":
            for source in model.parsed().values():
                yield from source.all_nodes


def calculated_names(template: LinkedTemplate) -> list[str]:
    """Return the names and keys that a template may use as numbers."""
    operands = (operand for node in jinja_nodes(template) for operand in _numeric_operands(node))
    return list(dict.fromkeys(filter(None, map(_name_of, operands))))


def conditions_in(template: LinkedTemplate) -> list[nodes.Node]:
    """Return the test of each `if` and loop, and what stands before each `or` and `default`."""
    return [test for node in jinja_nodes(template) if (test := _condition_of(node))]


def tested_names(template: LinkedTemplate) -> set[str]:
    parts = (part for test in conditions_in(template) for part in descendants(test))
    return {part.name for part in parts if isinstance(part, nodes.Name)}


def branch_choices(old: LinkedTemplate, new: LinkedTemplate) -> list[tuple[Value, ...]]:
    """Return sets of values that lead into different branches: none, each one alone, all, and then pairs."""
    found = (value for template in (new, old) for node in jinja_nodes(template) for value in _tested_values(node))
    values = [value for value in dict.fromkeys(found) if value.name]
    numbers = tuple(Value(name, 2) for name in calculated_names(new))
    pairs = (pair for pair in combinations(values[:_MOST_CHOICES], 2) if pair[0].name != pair[1].name)
    choices = chain([()], zip(values), [tuple(values[::-1])], pairs)
    return list(dict.fromkeys([(), *(numbers + choice for choice in islice(choices, _MOST_CHOICES))]))


def with_values(call: Values, values: tuple[Value, ...]) -> Values:
    """Return a call that has these values, at any depth. Of two for one name, the last wins."""
    by_name = {value.name: value for value in values}

    def changed(held: Any) -> Any:
        if isinstance(held, dict):
            return {k: by_name[k].given_to(changed(v)) if k in by_name else changed(v) for k, v in held.items()}
        return [changed(item) for item in held] if isinstance(held, list) else held

    result: Values = changed(call)
    return result


def _condition_of(node: nodes.Node) -> nodes.Node | None:
    match node:
        case nodes.If(test=test) | nodes.CondExpr(test=test) | nodes.For(test=test) | nodes.Or(left=test):
            return test
        case nodes.Filter(name="default" | "d"):
            return node.node
    return None


def _tested_values(node: nodes.Node) -> Iterator[Value]:
    match node:
        case nodes.Compare(expr=nodes.Const(value=str(part)), ops=[nodes.Operand(op="in" | "notin") as right]):
            yield Value(_name_of(right.expr), part, "endswith")
        case nodes.Compare(ops=[right, *_]):
            for subject, other in ((node.expr, right.expr), (right.expr, node.expr)):
                for item in other.items if isinstance(other, nodes.List | nodes.Tuple) else [other]:
                    if isinstance(item, nodes.Const):
                        is_bound = right.op in _ORDERINGS and isinstance(item.value, int | float)
                        for literal in (item.value + 1, item.value - 1) if is_bound else (item.value,):
                            yield Value(_name_of(subject), literal)
        case nodes.Call(
            node=nodes.Getattr(attr="startswith" | "endswith" as method, node=subject),
            args=[nodes.Const(value=str(part))],
        ):
            yield Value(_name_of(subject), part, method)


def _numeric_operands(node: nodes.Node) -> list[nodes.Expr | None]:
    match node:
        case nodes.And() | nodes.Or():
            return []
        case nodes.BinExpr():
            is_text = any(isinstance(getattr(side, "value", None), str) for side in (node.left, node.right))
            return [] if is_text else [node.left, node.right]
        case nodes.Compare(ops=[right, *_]) if right.op in _ORDERINGS:
            return [node.expr, right.expr]
        case nodes.Filter() if node.name in _NUMBER_FILTERS:
            return [node.node]
    return []


def _name_of(node: nodes.Node | None) -> str:
    """Return `mode` for the likes of ``mode``, ``user.mode`` and ``mode|lower``, and otherwise an empty text."""
    match node:
        case nodes.Name(name=name) | nodes.Getattr(attr=name) | nodes.Getitem(arg=nodes.Const(value=str(name))):
            return name
        case nodes.Filter(name="default" | "d" | "float" | "int" | "lower" | "string" | "trim" | "upper"):
            return _name_of(node.node)
        case nodes.Call(node=nodes.Getattr(attr="lower" | "strip" | "upper") as method):
            return _name_of(method.node)
    return ""
