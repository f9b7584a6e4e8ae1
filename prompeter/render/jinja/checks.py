"""The mistakes in a Jinja text that publishing refuses."""

from collections import Counter
from collections.abc import Collection

from jinja2 import nodes

from prompeter.errors import Problem, TemplateError, did_you_mean, quoted
from prompeter.render.jinja.filters import TESTS
from prompeter.render.jinja.source import Linked, Source, descendants, refuse, super_levels
from prompeter.render.jinja.usages import imported_names, reads_first


def check(template: Linked, filters: Collection[str]) -> None:
    _check_names(template.source, filters)
    inherited = block_names(template.chain[1]) if template.chain[1:] else ()
    called: set[int] = set()
    # Each node comes with the block around it, whether it is within any loop, and whether it may leave one.
    pending: list[tuple[nodes.Node, nodes.Block | None, bool, bool]] = [(template.source.tree, None, False, False)]
    while pending:
        node, block, in_loop, may_jump = pending.pop()
        match node:
            case nodes.Block():
                if template.source.blocks[node.name] is not node:
                    raise refuse(f"block {node.name!r} defined twice.", node.lineno)
                if block is None and template.chain[1:] and node.name not in inherited:
                    raise refuse(unknown_block(node.name, inherited), node.lineno)
                block, may_jump = node, False
            case nodes.Call() if super_levels(node.node):
                if block is None or block.name not in inherited:
                    raise refuse("super() is for a block that a base has too. Remove it.", node.lineno)
                called.update(map(id, descendants(node.node)))
            case nodes.Call() | nodes.Filter() | nodes.Test():
                _check_distinct([str(keyword.key) for keyword in node.kwargs], node)
            case nodes.Name(name="super") if id(node) not in called:
                raise refuse("'super' must be called. Write {{ super() }}.", node.lineno)
            case nodes.Name(name="loop", ctx="store") if in_loop:
                raise refuse("'loop' cannot be set within a loop. Choose another name.", node.lineno)
            case nodes.Break() | nodes.Continue() if not may_jump:
                raise refuse(f"'{type(node).__name__.lower()}' must stand in the body of a loop.", node.lineno)
            case nodes.Macro() | nodes.CallBlock():
                _check_parameters(node)
                may_jump = False
            case nodes.FromImport():
                _check_import(node, template)
            case nodes.For():
                pending += ((child, block, True, True) for child in node.body)
                others = node.iter_child_nodes(exclude=("body",))
                pending += ((child, block, True, may_jump and not node.recursive) for child in others)
                continue
        pending += ((child, block, in_loop, may_jump) for child in node.iter_child_nodes())


def block_names(template: Linked) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for member in reversed(template.chain) for name in member.source.blocks))


def unknown_block(name: str, blocks: tuple[str, ...]) -> str:
    listed = f"The blocks are {quoted(blocks)}." if blocks else "There are no blocks to override."
    return f"unknown block {name!r}.{did_you_mean(name, blocks)} {listed}"


def _check_names(source: Source, filters: Collection[str]) -> None:
    for name, line in source.filters.items():
        if name == "random" and name not in filters:
            raise refuse("a version must always render alike, so there is no 'random'. Pass the choice in.", line)
        if name not in filters:
            message = f"unknown filter {name!r}.{did_you_mean(name, filters)}"
            hint = "If the application supplies it, name it in filters=."
            raise TemplateError(Problem(message, line=line, code="unknown_filter", hint=hint))
    for name, line in source.tests.items():
        if name not in TESTS:
            raise refuse(f"unknown test {name!r}.{did_you_mean(name, TESTS)}", line)


def _check_parameters(node: nodes.Macro | nodes.CallBlock) -> None:
    names = [parameter.name for parameter in node.args]
    _check_distinct(names, node)
    if "caller" in names[: len(names) - len(node.defaults)] and reads_first(node.body, "caller"):
        raise refuse("the parameter 'caller' needs a default. Give it one, or leave it out.", node.lineno)


def _check_distinct(names: list[str], node: nodes.Node) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise refuse(f"the argument {twice[0]!r} is named twice.", node.lineno)


def _check_import(node: nodes.FromImport, template: Linked) -> None:
    target = node.template.as_const()
    defined = {name for member in template.links[target].chain for name in member.source.bound}
    for name, _ in imported_names(node):
        if name not in defined:
            raise refuse(f"{target!r} defines no {name!r}.{did_you_mean(name, defined)}", node.lineno)
