"""Text and chat templates."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from prompeter import errors
from prompeter.limits import DEFAULT_LIMITS, JINJA_TOKENS, Limits
from prompeter.render.arguments import is_arguments
from prompeter.render.chat_renderer import ChatRenderer
from prompeter.render.renderer import Renderer
from prompeter.render.syntaxes import Syntax, split
from prompeter.render.text_renderer import TextRenderer, Wording
from prompeter.render.values import Filters
from prompeter.templates.base import Kind, Reference, Template
from prompeter.templates.inputs import declarations
from prompeter.templates.messages import ChatMessage, Role, lower, templates_in
from prompeter.templates.model import FieldError, Text

WHITESPACE_OPTIONS = ("trim_blocks", "lstrip_blocks")


class WrittenTemplate(Template):
    """A template whose texts are written in a syntax."""

    __slots__ = ("_parsed",)

    syntax: Annotated[Syntax, BeforeValidator(lower)] = "jinja2"
    trim_blocks: bool = False
    lstrip_blocks: bool = False

    @model_validator(mode="after")
    def _whitespace_options_need_jinja(self) -> Self:
        for name in WHITESPACE_OPTIONS if self.syntax != "jinja2" else ():
            if getattr(self, name):
                raise FieldError((name,), f"this is an option of the jinja2 syntax, not of {self.syntax}. Remove it.")
        return self

    def references(self) -> list[Reference]:
        if self.syntax != "jinja2":
            self.parsed()
            return []
        sources = self.parsed().items()
        return [Reference(target, line, field) for field, s in sources for target, line in s.references.items()]

    def parsed(self) -> dict[errors.Field, Any]:
        """Return each text as a Jinja source or, in the other syntaxes, as literals and names in turn."""
        try:
            return cast("dict[errors.Field, Any]", object.__getattribute__(self, "_parsed"))
        except AttributeError:
            pass
        parsed: dict[errors.Field, Any] = {}
        texts = list(self.wording())
        # A token takes at least one character, so short texts need no counting.
        tokens = 0 if sum(len(text) for _, text in texts) > JINJA_TOKENS else None
        for field, text in texts:
            try:
                if self.syntax == "jinja2":
                    from prompeter.render.jinja.source import parse

                    parsed[field] = source = parse(text, tokens, self.trim_blocks, self.lstrip_blocks)
                    tokens = None if tokens is None else source.tokens
                    if is_arguments(field):
                        from prompeter.render.jinja.json_arguments import printing_json

                        parsed[field] = printing_json(source)
                else:
                    parsed[field] = split(text, self.syntax)
            except errors.TemplateError as error:
                raise error.within(field=field) from None
        object.__setattr__(self, "_parsed", parsed)
        return parsed

    def _linked_wording(self, links: Mapping[str, Renderer]) -> Wording:
        linked = {}
        for target, line, field in self.references():
            if not isinstance(other := links.get(target), TextRenderer):
                message = (
                    f"{target!r} is not a text template, so it cannot be extended, included or imported."
                    if other
                    else f"this needs {target!r}. Publish both, and render the prompt that the registry returns."
                )
                raise errors.TemplateError(errors.Problem(message, field, line))
            linked[target] = other
        return Wording(self.parsed(), self.syntax == "jinja2", declarations(self.inputs), linked)


class TextTemplate(WrittenTemplate):
    """One text; as messages, one message of `role`."""

    kind: ClassVar[Kind] = "text"

    role: Role = "user"
    template: Text

    def wording(self) -> Iterator[tuple[errors.Field, str]]:
        yield ("template",), self.template

    def build(self, links: Mapping[str, Renderer], filters: Filters, limits: Limits = DEFAULT_LIMITS) -> Renderer:
        return TextRenderer(self._linked_wording(links), self.role, filters, limits)


class ChatTemplate(WrittenTemplate):
    """A list of messages."""

    kind: ClassVar[Kind] = "chat"

    messages: Annotated[list[ChatMessage], Field(min_length=1)]

    def wording(self) -> Iterator[tuple[errors.Field, str]]:
        for index, message in enumerate(self.messages):
            yield from templates_in(message, ("messages", index))

    def build(self, links: Mapping[str, Renderer], filters: Filters, limits: Limits = DEFAULT_LIMITS) -> Renderer:
        stored = {index: message.data() for index, message in enumerate(self.messages)}
        return ChatRenderer(self._linked_wording(links), stored, filters, limits)
