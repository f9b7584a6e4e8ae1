"""The syntaxes that only substitute names: `variables`, `format` and `literal`."""

import re
from typing import Literal
from unicodedata import category

from prompeter.errors import Problem, TemplateError, brief

Syntax = Literal["jinja2", "variables", "format", "literal"]

_VARIABLE = re.compile(r"\{\{[ \t]*([^\W\d]\w*)[ \t]*\}\}")
_FORMAT = re.compile(r"\{\{|\}\}|\{([^\W\d][^{}]*)\}|[{}]")
_WORD = re.compile(r"[^\W\d]\w*")


def is_name(text: str) -> bool:
    """Whether a text can name an input in the `format` syntax.

    Unlike `variables`, whose meaning is fixed by stored versions, it takes the combining marks and
    joiners that scripts such as Devanagari, Thai and Persian need.
    """
    if not (word := _WORD.match(text)):
        return False
    return all(c.isalnum() or c in "_\u200c\u200d" or category(c)[0] == "M" for c in text[word.end() :])


def split(text: str, syntax: Syntax) -> list[str]:
    """Return literals at the even places and the names of variables at the odd ones."""
    if syntax == "variables":
        return _VARIABLE.split(text)
    return _split_format(text) if syntax == "format" else [text]


def _split_format(text: str) -> list[str]:
    pieces: list[str] = []
    literal: list[str] = []
    done = 0
    for match in _FORMAT.finditer(text):
        literal.append(text[done : match.start()])
        done = match.end()
        if match[1] and is_name(match[1]):
            pieces += "".join(literal), match[1]
            literal = []
        elif len(match[0]) == 2:
            literal.append(match[0][0])
        else:
            found = brief(text[match.start() : match.start() + 30].partition("\n")[0])
            message = f"{found} is not a plain {{name}}. In the 'format' syntax, write a brace as {{{{ or }}}}."
            raise TemplateError(Problem(message, line=text.count("\n", 0, match.start()) + 1))
    return [*pieces, "".join(literal) + text[done:]]


def as_format(pieces: list[str]) -> str:
    """Write what `split` returned in the `format` syntax."""
    return "".join(
        f"{{{piece}}}" if index % 2 else piece.replace("{", "{{").replace("}", "}}")
        for index, piece in enumerate(pieces)
    )


def has_jinja_statement(text: str) -> bool:
    start = text.find("{%")
    return start >= 0 and text.find("%}", start + 2) >= 0


def as_jinja(pieces: list[str]) -> str:
    """Write what `split` returned in the `jinja2` syntax."""
    text = "".join(
        f"{{{{ {piece} }}}}" if index % 2 else re.sub(r"\{(?=[{%#]|\Z)|\r", lambda m: f"{{{{ {m[0]!r} }}}}", piece)
        for index, piece in enumerate(pieces)
    )
    return text + "\n" * text.endswith("\n")  # Jinja drops one line end
