"""Parses Jinja text and notes what it names. Parsing evaluates nothing, so it is safe on any text."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import dropwhile

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import Token, TokenStream
from jinja2.parser import Parser

from prompeter import limits
from prompeter.errors import Problem, TemplateError
from prompeter.render.code import TOO_DEEP
from prompeter.render.jinja.syntax_errors import explained
from prompeter.render.jinja.usages import LEAVES, Usage, names_in, names_set
from prompeter.render.lazy import lazy
from prompeter.render.values import Values

GLOBALS = ("range", "dict", "namespace", "cycler", "joiner")

ATTRIBUTE_AT: dict[str, int | None] = {
    **dict.fromkeys(("groupby", "rejectattr", "selectattr", "sum"), 0),
    **dict.fromkeys(("join", "max", "min", "unique"), 1),
    "sort": 2,
    "map": None,
}
"""Filters that take an `attribute`, and its place among their arguments."""

# Filters that take the name of a filter or a test, and at which argument.
_NAMES_A_TEST = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
_MUTATORS = frozenset(
    ["add", "append", "clear", "discard", "extend", "insert", "pop", "popitem", "remove", "setdefault", "update"]
)
_LINKS = (nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)


@cache
def _environment(trim_blocks: bool, lstrip_blocks: bool) -> Environment:
    extensions = ["jinja2.ext.do", "jinja2.ext.loopcontrols"]
    return Environment(extensions=extensions, trim_blocks=trim_blocks, lstrip_blocks=lstrip_blocks)


def refuse(message: str, line: int | None) -> TemplateError:
    return TemplateError(Problem(message, line=line))


def descendants(node: nodes.Node) -> Iterator[nodes.Node]:
    """Yield a node and all below it, in the order of the text."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        if type(node) not in LEAVES:
            stack += reversed(list(node.iter_child_nodes()))


def target_names(target: nodes.Node) -> list[str]:
    return [node.name for node in descendants(target) if isinstance(node, nodes.Name)]


class Source:
    """A syntax tree, never changed once made, and what it names with the line of each."""

    def __init__(self, tree: nodes.Template, text: str, tokens: int = 0) -> None:
        self.tree = tree
        self.text = text
        self.tokens = tokens
        self.parent: str | None = None
        self.references: dict[str, int] = {}
        self.blocks: dict[str, nodes.Block] = {}
        self.filters: dict[str, int] = {}
        self.tests: dict[str, int] = {}
        self.bound: set[str] = set()
        """Every name that the text sets."""
        self.mutates = False
        """Whether the text names a method that adds to a list, a mapping or a set, or takes from one."""
        calls: list[nodes.Call] = []
        names, branches = set(), 0
        for node in descendants(tree):
            if type(node) in (nodes.TemplateData, nodes.Output):
                continue
            self.bound.update(names_set(node))
            if isinstance(node, nodes.Name):
                names.add(node.name)
            elif isinstance(node, nodes.Getattr | nodes.Getitem):
                self.mutates |= attribute_name(node) in _MUTATORS
            elif isinstance(node, nodes.If):
                branches += 1
            elif isinstance(node, nodes.Call):
                calls.append(node)
            elif isinstance(node, nodes.Filter):
                self._note_filter(node)
            elif isinstance(node, nodes.Test):
                self.tests.setdefault(node.name, node.lineno)
            elif isinstance(node, nodes.Block):
                self.blocks.setdefault(node.name, node)
            elif isinstance(node, _LINKS):
                self._note_link(node)
            elif isinstance(node, nodes.EvalContextModifier) and node.options[0].value != nodes.Const(False):
                raise refuse("prompts are not HTML, so there is no autoescape. Use the filter 'e'.", node.lineno)
        self.tracking_work = branches * (len(names) + 4 * len(self.bound))
        """The analysis copies its table of names at every branch."""
        for call in calls:
            _call_global(call, self.bound)

    @lazy
    def names(self) -> dict[str, Usage]:
        """The names of the top level."""
        return names_in(self.tree.body)

    @lazy
    def all_nodes(self) -> list[nodes.Node]:
        """The whole tree in the order of the text. The gate goes through it several times, and for each child."""
        return list(descendants(self.tree))

    def sole_include(self) -> str | None:
        """Return what is included, if that is all the text does."""
        match [node for node in self.tree.body if not _is_blank(node)]:
            case [nodes.Include(with_context=True, template=nodes.Const(value=str(target)))]:
                return target
        return None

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
        self.mutates |= node.name == "attr"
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


class Linked:
    """A source together with the templates that it names."""

    def __init__(self, source: Source, links: Mapping[str, "Linked"]) -> None:
        self.source, self.links = source, links
        self.chain: list[Linked] = [self] if source.parent is None else [self, *links[source.parent].chain]
        """This template, then its bases."""
        self.mutates: bool = source.mutates or any(link.mutates for link in links.values())

    def owners(self, block: str) -> list[int]:
        """Return the places in the chain of the templates that have a block."""
        return [level for level, member in enumerate(self.chain) if block in member.source.blocks]

    def find_block(self, call: nodes.Call, block: str | None, level: int) -> tuple[str, int] | None:
        """Return the name and the owner of what ``self.name()`` or ``super()`` renders, from within the given block."""
        owners = self.owners(name := block_called(call) or block or "")
        index = 0 if block_called(call) else owners.index(level) + super_levels(call.node)
        return (name, owners[index]) if index < len(owners) else None


def attribute_name(node: nodes.Node) -> str | None:
    """Return the name in ``owner.name`` or ``owner['name']``."""
    match node:
        case nodes.Getattr(attr=name) | nodes.Getitem(arg=nodes.Const(value=str(name))):
            return name
    return None


def _is_blank(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Output) and all(
        isinstance(part, nodes.TemplateData) and part.data.isspace() for part in node.nodes
    )


def _call_global(call: nodes.Call, bound: set[str]) -> None:
    """Point a call of one of Jinja's global functions at the sandbox's, unless the text has taken the name.

    No text parses to an `EnvironmentAttribute`, so no template can forge one.
    """
    match call.node:
        case nodes.Name(name=name) if name in GLOBALS:
            ours = nodes.EnvironmentAttribute(f"global_{name}")
            fallback = nodes.Filter(call.node, "default", [ours], [], None, None, lineno=call.lineno)
            call.node = fallback if name in bound else ours
        case nodes.Name(name="lipsum") if "lipsum" not in bound:
            raise refuse("lipsum() is random, and a version must always render alike.", call.lineno)
        case nodes.Getattr(node=nodes.Name(name="dict"), attr="fromkeys") as method if "dict" not in bound:
            method.node = nodes.Dict([], lineno=call.lineno)


def block_called(call: nodes.Call) -> str | None:
    """Return the block that ``self.name()`` renders. Any other `self` is an input."""
    match call.node:
        case nodes.Getattr(node=nodes.Name(name="self")) | nodes.Getitem(node=nodes.Name(name="self")):
            return attribute_name(call.node)
    return None


def super_levels(node: nodes.Node) -> int:
    """Return 1 for ``super``, 2 for ``super.super`` and so on, and 0 for anything else."""
    levels = 1
    while isinstance(node, nodes.Getattr) and node.attr == "super":
        node, levels = node.node, levels + 1
    return levels if isinstance(node, nodes.Name) and node.name == "super" else 0


def parse(text: str, tokens: int | None = 0, trim_blocks: bool = False, lstrip_blocks: bool = False) -> Source:
    """Parse a text; `tokens` are those that the template's other texts have used, or None not to count."""
    used = tokens or 0

    def counted(stream: TokenStream) -> Iterator[Token]:
        nonlocal used
        for token in stream:
            if (used := used + 1) > limits.JINJA_TOKENS:
                message = f"the template passes the limit of {limits.JINJA_TOKENS:,} Jinja tokens. Split it up."
                raise refuse(message, token.lineno)
            yield token

    environment = _environment(trim_blocks, lstrip_blocks)
    try:
        parser = Parser(environment, text)
        if tokens is not None:
            parser.stream = TokenStream(counted(parser.stream), None, None)
        return Source(parser.parse(), text, used)
    except TemplateSyntaxError as error:
        raise explained(error, environment, text) from None
    except RecursionError:
        raise refuse(TOO_DEEP, None) from None
    except (ValueError, SyntaxError):  # a literal of thousands of digits
        raise refuse("a number is too long. Write it as text.", None) from None


def from_pieces(pieces: list[str], defaults: Values) -> Source:
    """Return the tree of a template in another syntax, so that Jinja can include it."""

    def variable(name: str) -> nodes.Call:
        arguments = [nodes.Name(name, "load"), nodes.Const(name), nodes.Const(defaults.get(name))]
        return nodes.Call(nodes.EnvironmentAttribute("print_variable"), arguments, [], None, None)

    output = [variable(piece) if index % 2 else nodes.TemplateData(piece) for index, piece in enumerate(pieces)]
    tree = nodes.Template([nodes.Output(output)])
    tree.set_lineno(1)
    return Source(tree, "")
