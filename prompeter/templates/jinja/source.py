"""Parses Jinja text and notes what it names. Parsing evaluates nothing, so it is safe on any text."""

from collections.abc import Iterator
from itertools import dropwhile

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from prompeter import limits
from prompeter.errors import Problem, TemplateError

GLOBALS = ("range", "dict", "namespace", "cycler", "joiner")
TOO_DEEP = "tags or expressions are nested too deeply. Flatten them, or move a part into a macro."

# Filters that take the name of a filter or a test, and at which argument.
_NAMES_A_TEST = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
_LINKS = (nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)


class _TokenLimit(Extension):
    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for count, token in enumerate(stream):
            if count > limits.JINJA_TOKENS:
                message = f"the template passes the limit of {limits.JINJA_TOKENS:,} Jinja tokens. Split it up."
                raise refuse(message, token.lineno)
            yield token


_PARSER = Environment(extensions=[_TokenLimit])


def refuse(message: str, line: int | None) -> TemplateError:
    return TemplateError(Problem(message, line=line))


def descendants(node: nodes.Node) -> Iterator[nodes.Node]:
    """Yield a node and all below it, in the order of the text."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(list(node.iter_child_nodes()))


def guard(name: str, *args: nodes.Expr, line: int = 1) -> nodes.Call:
    """Return a call of the sandbox's own method. No text parses to this, so no template can forge one."""
    return nodes.Call(nodes.EnvironmentAttribute(name), list(args), [], None, None, lineno=line)


class Source:
    """A syntax tree, never changed once made, and what it names with the line of each."""

    def __init__(self, tree: nodes.Template, text: str) -> None:
        self.tree = tree
        self.text = text
        self.parent: str | None = None
        self.references: dict[str, int] = {}
        self.blocks: dict[str, nodes.Block] = {}
        self.filters: dict[str, int] = {}
        self.tests: dict[str, int] = {}
        bound: set[str] = set()
        calls: list[nodes.Call] = []
        for node in descendants(tree):
            if isinstance(node, nodes.Name):
                if node.ctx != "load":
                    bound.add(node.name)
            elif isinstance(node, nodes.Call):
                calls.append(node)
            elif isinstance(node, nodes.Filter):
                self._note_filter(node)
            elif isinstance(node, nodes.Test):
                self.tests.setdefault(node.name, node.lineno)
            elif isinstance(node, nodes.Block):
                self.blocks.setdefault(node.name, node)
            elif isinstance(node, nodes.Macro):
                bound.add(node.name)
            elif isinstance(node, _LINKS):
                self._note_link(node)
                bound.update(imported_names(node))
            elif isinstance(node, nodes.EvalContextModifier) and node.options[0].value != nodes.Const(False):
                raise refuse("prompts are not HTML, so there is no autoescape. Use the filter 'e'.", node.lineno)
        for call in calls:
            if isinstance(call.node, nodes.Name) and call.node.name not in bound:
                if call.node.name in GLOBALS:
                    call.node = nodes.EnvironmentAttribute(f"global_{call.node.name}")
                elif call.node.name == "lipsum":
                    raise refuse("lipsum() is random, and a version must always render alike.", call.lineno)

    def only_prints_names(self) -> bool:
        return all(
            isinstance(node, nodes.Output)
            and all(
                isinstance(part, nodes.TemplateData) or (isinstance(part, nodes.Name) and part.name != "super")
                for part in node.nodes
            )
            for node in self.tree.body
        )

    def unprinted_line(self) -> int | None:
        """Return where a child has text outside its blocks."""
        statements = dropwhile(lambda node: not isinstance(node, nodes.Extends), self.tree.body)
        for part in (part for node in statements if isinstance(node, nodes.Output) for part in node.nodes):
            text = part.data if isinstance(part, nodes.TemplateData) else "{{"
            if text.strip():
                return part.lineno + text.count("\n", 0, len(text) - len(text.lstrip()))
        return None

    def _note_filter(self, node: nodes.Filter) -> None:
        self.filters.setdefault(node.name, node.lineno)
        at = 0 if node.name == "map" else _NAMES_A_TEST.get(node.name, len(node.args))
        for argument in node.args[at : at + 1]:
            if isinstance(argument, nodes.Const) and isinstance(argument.value, str):
                (self.filters if node.name == "map" else self.tests).setdefault(argument.value, node.lineno)

    def _note_link(self, node: nodes.Extends | nodes.Include | nodes.Import | nodes.FromImport) -> None:
        if not (isinstance(node.template, nodes.Const) and isinstance(node.template.value, str)):
            raise refuse("a computed template name cannot be pinned. Write one name, in quotes.", node.lineno)
        if isinstance(node, nodes.Extends):
            if self.parent is not None or not any(node is statement for statement in self.tree.body):
                raise refuse("a template extends one base, outside any other tag.", node.lineno)
            self.parent = node.template.value
        self.references.setdefault(node.template.value, node.lineno)


def is_blank(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Output) and all(
        isinstance(part, nodes.TemplateData) and part.data.isspace() for part in node.nodes
    )


def imported_names(node: nodes.Node) -> list[str]:
    if isinstance(node, nodes.FromImport):
        return [name if isinstance(name, str) else name[1] for name in node.names]
    return [node.target] if isinstance(node, nodes.Import) else []


def parse(text: str) -> Source:
    try:
        return Source(_PARSER.parse(text), text)
    except TemplateSyntaxError as error:
        mend = "Mend the tag, or put literal braces between {% raw %} and {% endraw %}."
        raise refuse(f"Jinja syntax error: {str(error.message)[:300].rstrip('.')}. {mend}", error.lineno) from None
    except RecursionError:
        raise refuse(TOO_DEEP, None) from None
    except (ValueError, SyntaxError):  # a literal of thousands of digits
        raise refuse("a number is too long. Write it as text.", None) from None


def from_pieces(pieces: list[str]) -> Source:
    """Return the tree of a template in another syntax, so that Jinja can include it."""
    output = [
        guard("show_plain", nodes.Name(piece, "load"), nodes.Const(piece)) if index % 2 else nodes.TemplateData(piece)
        for index, piece in enumerate(pieces)
    ]
    tree = nodes.Template([nodes.Output(output)])
    tree.set_lineno(1)
    return Source(tree, "")
