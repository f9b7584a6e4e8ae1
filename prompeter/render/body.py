"""One text of a text or chat template, in any syntax."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from prompeter.render.conditions import ALWAYS, Needs
from prompeter.render.inputs import Declared
from prompeter.render.layout import Layout
from prompeter.render.values import Values


class Body(ABC):
    blocks: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()

    @abstractmethod
    def render(self, values: Values) -> str:
        """Return the text, or raise MissingInputError at the first input that is missing."""

    @abstractmethod
    def preview(self) -> str: ...

    @property
    @abstractmethod
    def needs(self) -> Needs: ...

    def prepare(self) -> None:  # noqa: B027
        """Do now what the first render would have to."""

    def verify(self, filters: Iterable[str]) -> None:  # noqa: B027
        """Raise the TemplateError that a render would run into, given these filters."""


class PlainBody(Body):
    """Literals and names in turn."""

    def __init__(self, pieces: list[str], declared: Declared) -> None:
        self.pieces, self.defaults = pieces, declared.defaults
        self._layout = layout = Layout(declared)
        layout.literal(pieces[0])
        for index in range(1, len(pieces), 2):
            layout.hole(pieces[index])
            layout.literal(pieces[index + 1])

    def render(self, values: Values) -> str:
        return "".join(self._layout.fill(values))

    def preview(self) -> str:
        return self.render({name: f"{{{name}}}" for name in self.pieces[1::2]})

    @property
    def needs(self) -> Needs:
        return {(name,): ALWAYS for name in self.pieces[1::2]}
