"""One text of a text or chat template, in any syntax."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from prompeter.render.budget import Budget
from prompeter.render.code import Code
from prompeter.render.conditions import ALWAYS, Needs
from prompeter.render.inputs import Declared, MissingInputError
from prompeter.render.values import printed


class Body(ABC):
    blocks: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()

    @abstractmethod
    def lower(self, code: Code) -> str:
        """Add the code that renders this text, and return an expression for the result."""

    @abstractmethod
    def preview(self, budget: Budget) -> str: ...

    @property
    @abstractmethod
    def needs(self) -> Needs: ...

    def verify(self, filters: Iterable[str]) -> None:  # noqa: B027 - Only Jinja has anything to verify.
        """Raise the TemplateError that a render would run into, given these filters."""


class PlainBody(Body):
    """Literals and names in turn."""

    def __init__(self, pieces: list[str], declared: Declared) -> None:
        self.pieces, self.defaults = pieces, declared.defaults

    def lower(self, code: Code) -> str:
        code.globals.update(print_variable=print_variable, defaults=self.defaults)

        def text_of(name: str) -> str:
            text = code.store(f"values.get({name})")
            code.line(f"if {text}.__class__ is not str: {text} = print_variable({text}, {name}, defaults.get({name}))")
            return text

        code.write_pieces(self.pieces, text_of)
        return code.text()

    def preview(self, budget: Budget) -> str:
        return "".join(f"{{{piece}}}" if index % 2 else piece for index, piece in enumerate(self.pieces))

    @property
    def needs(self) -> Needs:
        return {(name,): ALWAYS for name in self.pieces[1::2]}


def print_variable(value: Any, name: str, default: Any) -> str:
    if value is None and (value := default) is None:
        raise MissingInputError(name)
    return printed(value, name)
