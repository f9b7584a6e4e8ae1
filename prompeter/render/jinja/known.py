"""What the compiler can tell about an expression without running it."""

from sys import getsizeof
from typing import Any, NamedTuple

from jinja2 import nodes

from prompeter.render.budget import SHORT
from prompeter.render.code import Variable
from prompeter.render.jinja.frames import Frame
from prompeter.render.jinja.source import block_called, super_levels

VARIES: Any = object()

_DICT_ATTRIBUTES = frozenset(dir(dict))


class KnownMacro(NamedTuple):
    """A macro whose function can be called directly."""

    function: str
    parameters: list[str]


class KnownModule(NamedTuple):
    macros: dict[str, KnownMacro | None]


class KnownLoop(NamedTuple):
    """The locals that stand in for `loop`. `length` is None if it can change, or is not known at the start."""

    number: Variable
    length: Variable | None

    def attribute(self, name: str) -> str | None:
        forms = {"index": "{0}", "index0": "({0} - 1)", "first": "({0} == 1)"}
        if name in forms:
            return forms[name].format(self.number.read())
        # As in Jinja, `length` is what `len` says, and `last` is what iterating finds. A data frame's differ.
        forms = {
            "length": "{1}",
            "last": "({0} == {1}_last)",
            "revindex": "({1} - {0} + 1)",
            "revindex0": "({1} - {0})",
        }
        return forms[name].format(self.number.read(), self.length.read()) if name in forms and self.length else None


def known(node: nodes.Node, frame: Frame) -> Any:
    """Return the macro, module or loop that an expression is sure to be."""
    if isinstance(node, nodes.Getattr) and isinstance(module := known(node.node, frame), KnownModule):
        return module.macros.get(node.attr)
    return frame.lookup(node.name).known if isinstance(node, nodes.Name) else None


def renders_block(node: nodes.Node, frame: Frame) -> bool:
    """Whether this is a call of `super` or of a block of `self`, and neither name means something else here."""
    if not isinstance(node, nodes.Call) or literal_arguments(node) != []:
        return False
    if block_called(node):
        return not any("self" in outer.stored for outer in frame.outwards())
    return frame.block is not None and super_levels(node.node) > 0


class Lookup(NamedTuple):
    owner: nodes.Node
    key: str
    general: str
    """The function that looks the key up in a value of any type."""


def dict_lookup(node: nodes.Node) -> Lookup | None:
    """Describe ``owner.key`` or ``owner['key']``, unless the key could also mean a method of a dict."""
    match node:
        case nodes.Getattr(attr=key) | nodes.Getitem(arg=nodes.Const(value=str(key))) if key not in _DICT_ATTRIBUTES:
            return Lookup(node.node, key, "get_attribute" if isinstance(node, nodes.Getattr) else "get_item")
    return None


def literal_of(node: nodes.Node, *, any_size: bool = False) -> Any:
    """Return the value of a short literal, or of a flat container of a few. Return `VARIES` for anything else."""
    match node:
        case nodes.Const(value=value):
            return value if any_size or getsizeof(value) <= (SHORT if type(value) is str else 36) else VARIES
        case nodes.Neg(node=nodes.Const(value=int() | float())):
            return VARIES if (number := literal_of(node.node, any_size=any_size)) is VARIES else -number
        case nodes.Dict(items=[]):
            return {}
        case nodes.List() | nodes.Tuple() if len(node.items) <= 32:
            members = [literal_of(item) if isinstance(item, nodes.Const) else VARIES for item in node.items]
            return VARIES if VARIES in members else members if isinstance(node, nodes.List) else tuple(members)
    return VARIES


def literal_arguments(node: nodes.Call | nodes.Filter | nodes.Test) -> list[Any] | None:
    """Return the arguments if they are all short literals that nothing can change, and none has a name."""
    if node.kwargs or node.dyn_args or node.dyn_kwargs:
        return None
    literals = [literal_of(argument) for argument in node.args]
    return None if any(literal is VARIES or type(literal) in (list, dict) for literal in literals) else literals
