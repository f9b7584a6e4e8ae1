"""What every kind of template can do once it is linked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from prompeter.render.conditions import Needs
from prompeter.render.inputs import InputSpec
from prompeter.render.lazy import lazy
from prompeter.render.values import Message, Values

RenderText = Callable[[Values], str]
RenderMessages = Callable[[Values], list[Message]]


class Interface(NamedTuple):
    """All that a caller can depend on."""

    inputs: Mapping[str, InputSpec]
    needs: Needs
    """When each input, and each key of one, is read; defaults aside."""
    sections: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    """Filters that the application must supply."""
    undeclared: tuple[str, ...] = ()
    """Names that stand in braces but are no variables; passing one is an error."""


class Renderer(ABC):
    """`text(values)` and `messages(values)` are functions that are compiled on first use. Threads may share them."""

    @lazy
    def text(self) -> RenderText:
        return self._make_text()

    @lazy
    def messages(self) -> RenderMessages:
        return self._make_messages()

    @abstractmethod
    def _make_text(self) -> RenderText: ...

    @abstractmethod
    def _make_messages(self) -> RenderMessages: ...

    @abstractmethod
    def preview(self) -> str: ...

    @property
    @abstractmethod
    def interface(self) -> Interface: ...

    def used_inputs(self) -> Mapping[str, InputSpec]:
        return self.interface.inputs

    def verify(self, filters: Iterable[str]) -> None:  # noqa: B027 - A wrapper has nothing to verify.
        """Raise the TemplateError that a render would run into, given these filters."""
