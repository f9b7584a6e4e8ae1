"""The fields that every kind of template has."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from prompeter import errors, limits
from prompeter.limits import DEFAULT_LIMITS, Limits
from prompeter.names import INVISIBLE, name_fault
from prompeter.render.renderer import Renderer
from prompeter.render.values import Filters
from prompeter.templates.category import Facets, PromptCategory, facets_of
from prompeter.templates.inputs import Input
from prompeter.templates.model import JsonObject, Model, Text, ordered_words
from prompeter.templates.response_format import with_schemas

Kind = Literal["sections", "text", "chat"]

_INVISIBLE = re.compile(f"[{INVISIBLE}]")


class Reference(NamedTuple):
    """Another template, as an ``extends``, ``include`` or ``import`` names it."""

    target: str
    line: int
    field: errors.Field = ()


def _checked_name(name: str) -> str:
    if fault := name_fault(name):
        raise ValueError(f"invalid name {errors.brief(name)}: {fault}.")
    return name


def _read_keywords(value: Any) -> Any:
    if not isinstance(words := ordered_words(value), list | tuple):
        return words
    return [str(word) if type(word) is int else word for word in words if word is not None]


def _checked_keywords(words: list[str]) -> list[str]:
    keywords = [word.strip() for word in words if word.strip()]
    if len(keywords) > limits.KEYWORDS:
        raise ValueError(f"there are {len(keywords)} keywords, and the limit is {limits.KEYWORDS}.")
    for keyword in keywords:
        if len(keyword) > limits.KEYWORD_LENGTH:
            raise ValueError(f"{errors.brief(keyword)} passes the limit of {limits.KEYWORD_LENGTH} characters.")
        if _INVISIBLE.search(keyword):
            raise ValueError(f"{keyword!r} holds a line break or control character. Remove it.")
    return keywords


class Template(Model):
    """A template of any kind.

    Fields enter the digest in the order in which the models declare them, and only when they differ
    from their default. New fields may go anywhere; existing ones keep their order and their default.
    """

    # A slot rather than a field, so that copies, comparisons and pickles leave it out.
    __slots__ = ("_renderer",)

    kind: ClassVar[Kind]

    name: Annotated[str, AfterValidator(_checked_name)] | None = None
    based_on: Annotated[int, Field(ge=1, le=limits.VERSION)] | None = None
    """The version that a file's author has seen. Like the name, it is no part of a version."""
    description: Text = ""
    keywords: Annotated[list[str], BeforeValidator(_read_keywords), AfterValidator(_checked_keywords)] = Field(
        default_factory=list
    )
    category: PromptCategory | None = None
    metadata: JsonObject = Field(default_factory=dict)
    config: Annotated[JsonObject, BeforeValidator(with_schemas)] = Field(default_factory=dict)
    inputs: dict[Text, Input] = Field(default_factory=dict)

    @field_validator("inputs", mode="before")
    @classmethod
    def _allow_bare_inputs(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return value
        return {name: {} if declared is None else declared for name, declared in value.items()}

    @model_validator(mode="after")
    def _derive_category(self) -> Self:
        if self.category is None or "category" not in self.model_fields_set:
            # Not marked as set, so that a copy with other keywords derives its own.
            vars(self)["category"] = self.derived_category()
            self.model_fields_set.discard("category")
        return self

    def derived_category(self) -> PromptCategory | None:
        """Return the category that the keywords alone give."""
        return facets_of(tuple(self.keywords)).category()

    @property
    def facets(self) -> Facets:
        """The category, or as much of one as the keywords name."""
        if category := self.category:
            return Facets(category.task, category.style, category.language, tuple(category.methods))
        return facets_of(tuple(self.keywords))

    def wording(self) -> Iterator[tuple[errors.Field, str]]:
        """Yield each text that can reach a model, with its field."""
        raise NotImplementedError

    def references(self) -> list[Reference]:
        """Return the templates that this one extends, includes or imports."""
        return []

    def build(self, links: Mapping[str, Renderer], filters: Filters, limits: Limits = DEFAULT_LIMITS) -> Renderer:
        """Make a renderer, given one for the target of each reference."""
        raise NotImplementedError

    def preview(self) -> str:
        """Render with placeholders in place of the inputs."""
        return self._alone().preview()

    def render_with(self, renderer: Renderer) -> None:
        """Use a renderer that was built from an equal template, with its dependencies linked."""
        object.__setattr__(self, "_renderer", renderer)

    def _alone(self) -> Renderer:
        try:
            renderer: Renderer = object.__getattribute__(self, "_renderer")
        except AttributeError:
            renderer = self.model_validate(self).build({}, {})  # `model_copy` does not validate
            self.render_with(renderer)
        return renderer
