"""Makes a Jinja text print its values as the arguments of a tool call, by the rules in `render/arguments.py`."""

from jinja2 import nodes

from prompeter.render.arguments import ends_in_quotes
from prompeter.render.jinja.source import Source, refuse

_UNESCAPED = (nodes.Block, nodes.CallBlock, nodes.Extends, nodes.FilterBlock, nodes.Include)


def printing_json(source: Source) -> Source:
    """Return the source with each printed expression escaped. This uses up `source`, whose tree is changed."""
    _escape_within(source.tree, False)
    return Source(source.tree, source.text, source.tokens)


def _escape_within(node: nodes.Node, in_quotes: bool) -> bool:
    """Escape what a statement prints, and return whether it ends within quotes."""
    if isinstance(node, _UNESCAPED):
        message = "values cannot be escaped for JSON within this tag. Write the arguments as a mapping."
        raise refuse(message, node.lineno)
    if isinstance(node, nodes.Output):
        for index, part in enumerate(node.nodes):
            if isinstance(part, nodes.TemplateData):
                in_quotes = ends_in_quotes(part.data, in_quotes)
            else:
                node.nodes[index] = _escaped(part, in_quotes)
                node.nodes[index].set_lineno(part.lineno)
    elif not isinstance(node, nodes.Macro | nodes.AssignBlock):  # These make values, and print nothing.
        start = in_quotes
        for branch in ("elif_", "else_", "body"):  # The body comes last, so the text goes on from its end.
            in_quotes = start
            for child in getattr(node, branch, ()):
                in_quotes = _escape_within(child, start if branch == "elif_" else in_quotes)
    return in_quotes


def _escaped(value: nodes.Expr, in_quotes: bool) -> nodes.Expr:
    if in_quotes:
        without_quotes = nodes.Slice(nodes.Const(1), nodes.Const(-1), None)
        return nodes.Getitem(_filtered(_filtered(value, "string"), "tojson"), without_quotes, "load")
    match value:
        case nodes.CondExpr(test=test, expr1=first, expr2=second):
            return nodes.CondExpr(test, _escaped(first, False), second and _escaped(second, False))
        case nodes.Const(value=str(text)) if '"' not in text:  # The author's own text, such as a comma.
            return value
    inner: nodes.Expr | None = value
    while isinstance(inner, nodes.Filter):
        if inner.name == "tojson":
            return value
        inner = inner.node
    return _filtered(value, "tojson")


def _filtered(value: nodes.Expr, name: str) -> nodes.Filter:
    return nodes.Filter(value, name, [], [], None, None)
