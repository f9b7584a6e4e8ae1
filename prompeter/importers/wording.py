"""The texts of another tool's prompt, taken apart, and the way to write them in one of our syntaxes."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from prompeter.errors import TemplateError, brief
from prompeter.render.syntaxes import Syntax, as_format, as_jinja, is_name, split

_JINJA_WORDS = frozenset(("true", "false", "none", "True", "False", "None", "not", "self"))
_LOOSE_NAME = re.compile(r"\w[^\s!-,/:-@\[-^`{-~]*+(?: [^\s!-,/:-@\[-^`{-~]++){0,3}")


class Variable(NamedTuple):
    name: str
    tag: str = ""
    """How the source spells it, if that is to be kept where possible, such as ``{{ name }}``."""


class Jinja(NamedTuple):
    """Source that only Jinja can render."""

    source: str


Piece = str | Variable | Jinja


class Text:
    """Literal text and what is filled in between."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.pieces: list[Piece] = []
        for is_literal, run in groupby(filter(None, pieces), lambda piece: isinstance(piece, str)):
            members = list(run)
            self.pieces += ["".join(map(str, members))] if is_literal else members

    @classmethod
    def parse(cls, text: str, syntax: Syntax) -> "Text":
        if syntax == "jinja2":
            return cls([Jinja(text)])
        return cls(Variable(piece) if index % 2 else piece for index, piece in enumerate(split(text, syntax)))

    @property
    def is_blank(self) -> bool:
        return all(isinstance(piece, str) and piece.isspace() for piece in self.pieces)

    def stripped(self) -> "Text":
        """Return the text without the literal whitespace at its ends."""
        pieces = self.pieces.copy()
        if pieces and isinstance(pieces[0], str):
            pieces[0] = pieces[0].lstrip()
        if pieces and isinstance(pieces[-1], str):
            pieces[-1] = pieces[-1].rstrip()
        return Text(pieces)

    def written(self, syntax: Syntax) -> str | None:
        """Return the text in a syntax, or None if that cannot express it."""
        if syntax == "jinja2":
            return self._as_jinja()
        alternating, spelt = [""], []
        for piece in self.pieces:
            if isinstance(piece, Jinja):
                return None
            if isinstance(piece, Variable):
                alternating += piece.name, ""
                spelt.append(piece.tag or f"{{{{{piece.name}}}}}")
            else:
                alternating[-1] = piece
                spelt.append(piece)
        if syntax == "format":
            return as_format(alternating) if all(map(is_name, alternating[1::2])) else None
        return text if split(text := "".join(spelt), syntax) == alternating else None

    def _as_jinja(self) -> str:
        sources = []
        for number, piece in enumerate(self.pieces, 1):
            if isinstance(piece, str):
                # Jinja drops the last line end of a text, and only there must one be added.
                source = as_jinja([piece])
                sources.append(source if number == len(self.pieces) else source.removesuffix("\n"))
            else:
                sources.append(piece.source if isinstance(piece, Jinja) else f"{{{{ {jinja_path([piece.name])} }}}}")
        return "".join(sources)


def jinja_tree(source: str) -> Any:
    from prompeter.render.jinja.source import parse

    try:
        return parse(source).tree
    except TemplateError as error:
        raise error.within(field=("template",)) from None


def jinja_path(keys: list[str]) -> str:
    """Return the Jinja expression for an input and the keys below it."""
    name, *below = keys
    if not name.isidentifier() or name in _JINJA_WORDS:
        raise TemplateError(f"this prompt needs Jinja, where an input cannot be called {brief(name)}. Rename it.")
    # Jinja would take `order.items` for the method of a mapping.
    return name + "".join(
        f".{key}" if key.isidentifier() and not key.startswith("_") and not hasattr(dict, key) else _subscript(key)
        for key in below
    )


def _subscript(key: str) -> str:
    return f"[{key}]" if re.fullmatch(r"0|[1-9][0-9]{0,8}", key) else f"[{key!r}]"


def write_texts(fields: dict[str, Any], syntaxes: Iterable[Syntax] = ("variables", "format")) -> dict[str, Any]:
    """Write each `Text` in a template's fields in the first of `syntaxes` that can express them all, else in Jinja."""
    texts = list(_texts_in(fields))
    syntax: Syntax = next((s for s in syntaxes if all(text.written(s) is not None for text in texts)), "jinja2")
    return {"syntax": syntax, **_replaced(fields, lambda text: text.written(syntax))}


def _texts_in(value: Any) -> Iterator[Text]:
    if isinstance(value, Text):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(member)


def _replaced(value: Any, write: Callable[[Text], str | None]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(member, write) for key, member in value.items()}
    if isinstance(value, list):
        return [_replaced(member, write) for member in value]
    return write(value) if isinstance(value, Text) else value


class InputNames:
    """Turns the names of one prompt's variables, which other tools let hold dots, dashes or spaces, into ours."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._theirs: dict[str, str] = {}

    def variable(self, theirs: str, tag: str = "") -> Variable | None:
        """Return the variable that a name stands for, or None if it is no name in any tool."""
        ours = input_name(theirs)
        if not _LOOSE_NAME.fullmatch(theirs) or not is_name(ours):
            return None
        if ours not in self._theirs and ours != theirs:
            self._notes.append(f"the input {brief(theirs)} is now {brief(ours)}.")
        if (other := self._theirs.setdefault(ours, theirs)) != theirs:
            raise TemplateError(
                f"{brief(other)} and {brief(theirs)} would both be the input {brief(ours)}. Rename one."
            )
        return Variable(ours, tag if ours == theirs and "\n" not in tag else "")


def input_name(theirs: str) -> str:
    return "_" * theirs[:1].isdigit() + re.sub(r"[ .-]", "_", theirs)
