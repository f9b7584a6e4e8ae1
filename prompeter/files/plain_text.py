"""Reads a text that states no syntax, and may have been written for another tool."""

import re
from collections.abc import Container

from prompeter.errors import Problem, brief
from prompeter.render.syntaxes import Syntax, as_format, has_jinja_statement, is_name, split

_NAME = re.compile(r"\{\{[ \t]*+([^\s{}]++)[ \t]*+\}\}")
_BLOCK_START = re.compile(r"\{\{~?\s*+[#^]\s*+([^\s{}~(]++)[^{}]*+\}\}")
_BLOCK_END = re.compile(r"\{\{~?\s*+/\s*+([^\s{}~]++)\s*+~?\}\}")
_FOREIGN_TAGS = {
    "a partial of Handlebars or Mustache": re.compile(r"\{\{~?>\s*+[\w./-]++[^{}]*+\}\}"),
    "a variable of Semantic Kernel": re.compile(r"\{\{\s*+\$\w++\s*+\}\}"),
    "a role marker of Dotprompt": re.compile(r"\{\{\s*+role\s++[\"']\w++[\"']\s*+\}\}"),
    "a reference to a Langfuse prompt": re.compile(r"@@@langfusePrompt:[^@\n]*+@@@"),
}
_DOLLAR = re.compile(r"(\$?)\{\{[ \t]*+([^\W\d][\w.-]*+)[ \t]*+\}\}")
_HINT = "To state it for all files, pass syntax='jinja2', 'variables' or 'literal'."


def foreign_syntax(text: str) -> Problem | None:
    """Return the reason to doubt that ``{{name}}`` is all the syntax that a text has."""
    if has_jinja_statement(text):
        return _doubt(text, text.find("{%"), "{% ... %} but states no syntax, so it could be Jinja or plain text.")
    closed = set(_BLOCK_END.findall(text))
    found = {
        "a block of Handlebars or Mustache": next((m for m in _BLOCK_START.finditer(text) if m[1] in closed), None)
    }
    for what, tag in (found | {what: pattern.search(text) for what, pattern in _FOREIGN_TAGS.items()}).items():
        if tag:
            advice = "Rewrite it in Jinja, or state the syntax 'variables' to send it as text."
            return _doubt(text, tag.start(), f"{brief(tag[0])}, which is {what} and means nothing here. {advice}")
    return None


def doubtful_dollar(text: str, declared: Container[str]) -> Problem | None:
    """Find ``${{TOKEN}}``, which is more likely an expression of GitHub Actions than an amount.

    A name in lower case, as in ``${{price}}``, is in doubt only beside one such as ``${{ secrets.KEY }}``.
    """
    if "${{" not in text:
        return None
    tags = list(_DOLLAR.finditer(text))
    inputs = {tag[2] for tag in tags if not tag[1]}
    has_expression = any(tag[1] and "." in tag[2] for tag in tags)
    for tag in tags:
        name = tag[2]
        if is_name(name) and name not in inputs and name not in declared and (name.isupper() or has_expression):
            return _doubt(
                text,
                tag.start(),
                f"{brief(tag[0])} but states no syntax, so it could be text, as in GitHub Actions, or a dollar sign "
                f"and the input {brief(name)}. The syntax 'literal' makes it text, and 'variables' an input.",
            )
    return None


def _doubt(text: str, position: int, what: str) -> Problem:
    line = text.count("\n", 0, position) + 1
    return Problem(f"this holds {what}", line=line, code="syntax_not_stated", hint=_HINT)


def split_names(text: str) -> list[str]:
    """Split as the `variables` syntax does, but know names in every script."""
    pieces: list[str] = []
    done = 0
    for tag in _NAME.finditer(text):
        if is_name(tag[1]):
            pieces += text[done : tag.start()], tag[1]
            done = tag.end()
    return [*pieces, text[done:]]


def with_all_names(text: str) -> tuple[Syntax, str]:
    """Return a syntax that fills in each ``{{name}}``, and the text in it. `variables` would leave ``{{नाम}}``."""
    if text.isascii() or (pieces := split_names(text)) == split(text, "variables"):
        return "variables", text
    return "format", as_format(pieces)
