"""What the outcome of a Jinja test says about the inputs."""

from hashlib import sha256

from jinja2 import nodes

from prompeter.render.conditions import Condition, Fact, Path, both, either, given
from prompeter.render.jinja.scope import Scope
from prompeter.render.jinja.source import descendants

_KEEP_EMPTINESS = ("trim", "length", "count", "list", "lower", "upper")


def condition_of(test: nodes.Node, outcome: bool, scope: Scope) -> Condition:
    """Return the condition under which `test` comes out as `outcome`."""
    match test:
        case nodes.Not():
            return condition_of(test.node, not outcome, scope)
        case nodes.And() | nodes.Or():
            left, right = (condition_of(side, outcome, scope) for side in (test.left, test.right))
            return both(left, right) if isinstance(test, nodes.And) == outcome else either(left, right)
        case nodes.Test(name="defined" | "undefined") if path := scope.path(test.node):
            return given(Fact("defined", path, (test.name == "defined") == outcome))
        case nodes.Compare(expr=nodes.Const(value=str(key)), ops=[nodes.Operand(op="in" | "notin") as operand]):
            if path := scope.path(operand.expr):
                return given(Fact("defined", (*path, key), (operand.op == "in") == outcome))
        case nodes.Compare(ops=[nodes.Operand(op="gt", expr=nodes.Const(value=0))], expr=nodes.Filter(name="length")):
            return condition_of(test.expr, outcome, scope)
    if path := scope.path(test):
        return given(Fact("true", path, outcome))
    if path := _empty_unless_present(test, scope):
        return given(Fact("defined", path), Fact("true", path)) if outcome else given(Fact("true", path, False))
    match test:
        case nodes.Filter(name="length" | "count", node=nodes.Expr() as value):
            return condition_of(value, outcome, scope)
        case nodes.Test(name="none") if not outcome and (path := _empty_unless_present(test.node, scope, (None,))):
            return given(Fact("defined", path), _opaque(test, outcome, scope))
    return given(_opaque(test, outcome, scope))


def _empty_unless_present(
    node: nodes.Node | None, scope: Scope, empty: tuple[object, ...] = (None, "", 0)
) -> Path | None:
    """Return `x` for the likes of ``x|default('')|trim``, and `x.key` for ``x.get('key')``."""
    match node:
        case nodes.Filter() if node.name in _KEEP_EMPTINESS:
            return _empty_unless_present(node.node, scope)
        case nodes.Filter(name="default" | "d", node=nodes.Expr() as value, kwargs=[]):
            return scope.path(value) if _is_one_of(node.args[:1] or [nodes.Const("")], empty) else None
        case nodes.Call(node=nodes.Getattr(attr="get") as method, args=[nodes.Const(value=str(key)), *default]):
            owner = scope.path(method.node)
            return (*owner, key) if owner and _is_one_of(default or [nodes.Const(None)], empty) else None
    return None


def _is_one_of(argument: list[nodes.Expr], values: tuple[object, ...]) -> bool:
    match argument:
        case [nodes.Const(value=value)]:
            return value in values
        case [nodes.List(items=[]) | nodes.Dict(items=[])]:
            return "" in values
    return False


def _opaque(test: nodes.Node, outcome: bool, scope: Scope) -> Fact:
    """Return a fact that equals only that of the same test, whatever its loop variables are called."""
    shape = []
    inputs: dict[str, None] = {}
    for node in descendants(test):
        if isinstance(node, nodes.Name) and (path := scope.path(node)):
            shape.append(repr(path))
            inputs[path[0]] = None
        else:
            own = (value for _, value in node.iter_fields() if not isinstance(value, nodes.Node | list))
            shape.append(f"{type(node).__name__}{list(own)}")
    return Fact("other", (sha256("".join(shape).encode(errors="replace")).hexdigest(), *inputs), outcome)
