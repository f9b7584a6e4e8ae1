"""The messages of a chat template, in the form of OpenAI's chat API."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from prompeter import errors
from prompeter.templates.model import FieldError, Model, Text, plain_json, texts_in

TEXT_FORM, OTHER_FORM = "<text>", "<other>"
"""Pydantic puts these into the path of an error, where a field may be a text or something else."""

PartType = Literal["text", "image_url", "file", "input_audio"]
_TEMPLATE_KEYS = ("content", "text", "url", "file_data", "file_id", "filename", "data", "arguments")


def lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _form_of(value: Any) -> str:
    return OTHER_FORM if isinstance(value, list | tuple | Mapping) else TEXT_FORM


Role = Annotated[Literal["system", "developer", "user", "assistant", "tool"], BeforeValidator(lower)]
Word = Annotated[Text, Field(min_length=1)]
_TextForm = Annotated[Text, Tag(TEXT_FORM)]


class CacheControl(Model):
    """Asks Anthropic to cache the prompt up to here."""

    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] | None = None


class ImageUrl(Model):
    """An image's address, or the image itself as a `data:` URL."""

    url: Word
    detail: Literal["auto", "low", "high", "original"] | None = None

    @classmethod
    def _expand(cls, data: Any) -> Any:
        return {"url": data} if isinstance(data, str) else super()._expand(data)


class File(Model):
    """A document: its URL or `data:` URL in `file_data`, or the `file_id` of an upload."""

    file_data: Word | None = None
    file_id: Word | None = None
    filename: Word | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.file_data is None) == (self.file_id is None):
            raise ValueError("a file has either 'file_data' or 'file_id'.")
        return self


class InputAudio(Model):
    """A recording in base64."""

    data: Word
    format: Literal["wav", "mp3"]


class ContentPart(Model):
    """One part of a message. It has the field that its `type` names."""

    type: PartType
    text: Text | None = None
    image_url: ImageUrl | None = None
    file: File | None = None
    input_audio: InputAudio | None = None
    cache_control: CacheControl | None = None

    @model_validator(mode="after")
    def _has_the_field_of_its_type(self) -> Self:
        if getattr(self, self.type) is None:
            raise ValueError(f"a part of type {self.type!r} needs the field {self.type!r}.")
        for name in get_args(PartType):
            if name != self.type and getattr(self, name) is not None:
                raise FieldError((name,), f"this does not belong in a part of type {self.type!r}. Give it its own.")
        return self


class FunctionCall(Model):
    """A tool's name, and its arguments as JSON text or as a mapping."""

    name: Word
    arguments: Annotated[
        _TextForm | Annotated[dict[str, Any], BeforeValidator(lambda value: plain_json(value, 7)), Tag(OTHER_FORM)],
        Discriminator(_form_of),
    ] = Field(default_factory=dict)


class ToolCall(Model):
    """A call of a tool. The message with its result repeats the `id` as `tool_call_id`."""

    id: Word
    type: Literal["function"] = "function"
    function: FunctionCall


_Parts = Annotated[list[ContentPart], Field(min_length=1), Tag(OTHER_FORM)]


class ChatMessage(Model):
    """A `role` and its `content`, or the `placeholder` input whose messages go here."""

    role: Role | None = None
    content: Annotated[_TextForm | _Parts, Discriminator(_form_of)] | None = None
    placeholder: Word | None = None
    name: Word | None = None
    tool_calls: Annotated[list[ToolCall], Field(min_length=1)] | None = None
    tool_call_id: Word | None = None
    cache_control: CacheControl | None = None

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if self.placeholder is None:
            is_valid = self.role is not None and (self.content is not None or self.tool_calls is not None)
        else:
            is_valid = self.role is None and self.content is None and not self._has_extras
        if not is_valid:
            raise ValueError("a message has either 'role' and 'content', or only 'placeholder'.")
        if self.tool_calls and self.role != "assistant":
            raise FieldError(("tool_calls",), "only a message of the role 'assistant' can call tools.")
        if self.tool_call_id and self.role != "tool":
            raise FieldError(("tool_call_id",), "only a message of the role 'tool' answers a call.")
        return self

    @property
    def _has_extras(self) -> bool:
        return bool(self.name or self.tool_calls or self.tool_call_id or self.cache_control)

    def data(self) -> dict[str, Any]:
        """Return the message in the form in which it renders, with its texts as they are written."""
        if isinstance(self.content, str) and not self._has_extras:
            return {"role": self.role, "content": self.content}
        data = self.model_dump(exclude_none=True)
        return data if self.placeholder else {"role": self.role, "content": None} | data


def templates_in(message: ChatMessage, field: errors.Field) -> list[tuple[errors.Field, str]]:
    """Return the texts in a message that are templates. Names, ids and options are sent as written."""
    texts = texts_in(message.data(), field)
    return [(place, text) for place, text in texts if place[-1] in _TEMPLATE_KEYS or "arguments" in place]
