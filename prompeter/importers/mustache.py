"""Reads the part of Mustache and Handlebars that we carry over: variables, dotted paths and comments."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from prompeter.errors import Problem, TemplateError, brief
from prompeter.importers.chat import Marked
from prompeter.importers.wording import InputNames, Jinja, Piece, Text, jinja_path

Dialect = Literal["Mustache", "Handlebars"]
Helpers = Callable[[str], list[Marked] | None]
"""Given what stands between a tag's braces, returns what a tool's own helper means, or None."""

_END = re.compile(r"~?\}\}")
_ENDS = {"{": re.compile(r"\}~?\}\}"), "!--": re.compile(r"--~?\}\}")}
_START = re.compile(r"\{\{(~?)(\{|!--|)")
_REST_OF_LINE = re.compile(r"[ \t]*+(\n|\Z)")
_SPACE = re.compile(r"\s*")
_KEY = re.compile(r"[^\s!-,./:-@\[-^`{-~]+|\[[^\[\]]+\]")


def escaping_note(dialect: Dialect) -> str:
    return f"{dialect} escapes HTML in values; here they are inserted unchanged."


def parse(text: str, dialect: Dialect, names: InputNames) -> Text:
    """Return a template that uses no helper."""
    marked = parse_marked(text, dialect, names, lambda _: None)
    return Text(piece for piece in marked if isinstance(piece, Piece))


def parse_marked(text: str, dialect: Dialect, names: InputNames, helpers: Helpers) -> Iterator[Marked]:
    """Yield the pieces of a template. Any tag that is neither a variable nor known to `helpers` is refused."""
    done = 0
    while start := _START.search(text, done):
        before = text[done : start.start()]
        if dialect == "Handlebars" and before.endswith("\\"):
            before = before[:-1]
            if not before.endswith("\\"):  # One backslash makes the braces text; two stand for one backslash.
                yield before + start[0]
                done = start.end()
                continue
        if not (end := _ENDS.get(start[2], _END).search(text, start.end())):
            raise _refuse(text, start.start(), f"this '{{{{' is never closed, so it is not valid {dialect}.")
        inside, tag = text[start.end() : end.start()].strip(), text[start.start() : end.end()]
        is_comment = start[2] == "!--" or inside.startswith("!")
        after = end.end()
        if is_comment and (rest := _REST_OF_LINE.match(text, after)):
            margin = done + len(before.rstrip(" \t"))
            if margin == 0 or text[margin - 1] == "\n":  # A comment that stands alone takes its line with it.
                before, after = before.rstrip(" \t"), rest.end()
        yield before.rstrip() if start[1] else before
        if not is_comment:
            if (meaning := helpers(inside) or _variable(inside, tag, dialect, names)) is None:
                message = f"of {dialect}, only plain and dotted variables can be carried over, not {brief(tag)}."
                raise _refuse(text, start.start(), f"{message} Rewrite it in Jinja.")
            yield from meaning
        done = space.end() if "~" in end[0] and (space := _SPACE.match(text, after)) else after
    yield text[done:]


def variable(expression: str, dialect: Dialect, names: InputNames, tag: str = "") -> Piece | None:
    """Return what a name or a dotted path prints, or None for any other expression."""
    keys = expression.split(".")
    if dialect == "Handlebars" and keys[0] in ("this", "@root"):
        keys = keys[1:]
    if not keys or keys == ["else"] or not all(map(_KEY.fullmatch, keys)):
        return None
    name, *below = (key.strip("[]") for key in keys)
    if not (top := names.variable(name, tag)) or not below:
        return top
    path = jinja_path([top.name, *below])
    if dialect == "Handlebars" and below[-1] == "length":  # JavaScript gives lists and texts this property.
        owner = jinja_path([top.name, *below[:-1]])
        path = f"{path} if {owner} is mapping else {owner}|length"
    return Jinja(f"{{{{ {path} }}}}")


def _variable(inside: str, tag: str, dialect: Dialect, names: InputNames) -> list[Marked] | None:
    is_plain = tag[2:-2].strip(" \t") == inside and not set(inside) & set("&.[")
    piece = variable(inside.removeprefix("&").strip(), dialect, names, tag if is_plain else "")
    return [piece] if piece else None


def _refuse(text: str, position: int, message: str) -> TemplateError:
    return TemplateError(Problem(message, ("template",), text.count("\n", 0, position) + 1))
