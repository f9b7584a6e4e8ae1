"""Lowers a Jinja `for` to a Python one."""

from collections.abc import Callable, Iterable

from jinja2 import nodes

from prompeter.render.code import Code, Variable
from prompeter.render.jinja.expressions import Expressions
from prompeter.render.jinja.frames import Binding, Frame
from prompeter.render.jinja.known import KnownLoop
from prompeter.render.jinja.source import descendants, reads_first, target_names

CHECK_CLOCK = "if monotonic() > budget.check_clock_at: budget.check_clock()"
LARGE_BODY = 60
"""The number of expressions from which a loop checks the clock on every turn."""

_RESIZERS = ("append", "clear", "extend", "insert", "pop", "remove")


def lower_loop(
    node: nodes.For,
    items: str,
    frame: Frame,
    code: Code,
    expressions: Expressions,
    lower: Callable[[Iterable[nodes.Node], Frame], None],
    recursion: str = "",
) -> None:
    """Loop over the local `items`. `recursion` holds the further arguments of a recursive loop's `LoopContext`.

    The head of the loop is written after its body, when it is known what the body reads of `loop`.
    """
    within = [part for statement in node.body for part in descendants(statement)]
    has_loop = node.recursive or reads_first(node.body, "loop") or any(getattr(n, "scoped", False) for n in within)
    resizes = any(isinstance(part, nodes.Getattr) and part.attr in _RESIZERS for part in within)
    known = KnownLoop(Variable(code.name()), None if node.test or resizes else Variable(code.name()))
    budget, item, is_empty = code.budget.read(), code.name(), code.store("True") if node.else_ else ""
    code.flush()
    head, place, count = code.position(), code.place, expressions.count
    code.depth += 1
    start = code.position()
    body = frame.inner(node.body, [*target_names(node.target), *["loop"] * has_loop])
    loop = body.names["loop"] if has_loop else Binding("")
    loop.known = known
    targets = [body.names[name] for name in target_names(node.target) if not body.names[name].stores_left]
    for target in targets:
        target.is_dict = Variable(code.name())
    lower(node.body, body)
    code.flush()
    if is_empty:
        code.line(f"{is_empty} = False")  # As in Jinja, a turn that ends early does not count.
    code.depth -= 1
    code.place = place

    def skip_unwanted() -> None:
        if node.test:
            test = frame.inner([node.test], target_names(node.target))
            unpack(node.target, item, code, lambda name: test.names[name.name].name)
            code.line(f"if not {expressions.value(node.test, test)}: continue")

    counted = f"budget.count_steps({items}, {code.buffer.runs.name if code.buffer.runs.used else None})"
    with code.at(head):
        if known.length and known.length.used:
            length = known.length.name
            code.line(f"if type({items}) is list: {length} = {length}_last = len({items})")
            code.line(f"else: {items}, {length}, {length}_last = listed({budget}, {items})")
        if resizes or any(isinstance(part, nodes.Break) for part in within):
            code.line(f"{items} = {counted}")
        else:
            with code.indented(f"if type({items}) is list and len({items}) <= budget.free_steps"):
                code.line(f"budget.free_steps -= len({items})")
            code.line(f"else: {items} = {counted}")
        if node.test and loop.used:  # `loop` counts and looks ahead at the items that pass the test
            with code.indented(f"def {(wanted := code.name())}(items)"), code.indented(f"for {item} in items"):
                code.line(CHECK_CLOCK)
                skip_unwanted()
                code.line(f"yield {item}" if isinstance(node.target, nodes.Name) else f"yield tuple({item})")
            items = f"{wanted}({items})"
        code.line(f"{known.number.name} = 0", known.number)
        if isinstance(node.target, nodes.Name) and not node.test:
            item = body.names[node.target.name].name
        code.line(
            f"for {item}, {loop.name} in LoopContext({items}, Missing{recursion}):"
            if loop.used
            else f"for {item} in {items}:"
        )
    with code.at(start):
        clock = code.position()
        if not loop.used:
            skip_unwanted()
        if not isinstance(node.target, nodes.Name) or node.test:
            unpack(node.target, item, code, lambda name: body.names[name.name].name)
        code.line(f"{known.number.name} += 1", known.number)
        for target in targets:
            assert target.is_dict
            code.line(f"{target.is_dict.name} = {target.name}.__class__ is dict", target.is_dict)
    if expressions.count - count > LARGE_BODY:
        with code.at(clock):
            code.line(CHECK_CLOCK)
    if is_empty:
        with code.block(f"if {is_empty}"):
            lower(node.else_, frame.inner(node.else_))


def unpack(target: nodes.Node, value: str, code: Code, place_of: Callable[[nodes.Name], str]) -> None:
    """Assign the local `value` to a name, or its members to a tuple of targets."""
    if not isinstance(target, nodes.Tuple):
        code.line(f"{place_of(target)} = {value}")  # type: ignore[arg-type]
        return
    parts = [code.name() for _ in target.items]
    code.line(f"[{', '.join(parts)}] = {value} if type({value}) is tuple else ordered({value})")
    for member, part in zip(target.items, parts, strict=True):
        unpack(member, part, code, place_of)
