"""The base of all template models, and the field types that they share."""

import math
from collections.abc import Iterator, Mapping, Set
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, model_validator

from prompeter import limits
from prompeter.errors import Field, brief
from prompeter.render.lazy_model import LazyModel


class FieldError(ValueError):
    """A validator's complaint about a field below the model that it checks."""

    def __init__(self, field: Field, message: str) -> None:
        super().__init__(f"{'.'.join(map(str, field))}: {message}")
        self.field = field
        self.message = message


class Model(LazyModel):
    """Frozen, strict about unknown fields, and validated again whenever it is handed in."""

    model_config = ConfigDict(frozen=True, extra="forbid", revalidate_instances="always")

    @model_validator(mode="before")
    @classmethod
    def _read_shorthands(cls, data: Any) -> Any:
        return cls._expand(data)

    @classmethod
    def _expand(cls, data: Any) -> Any:
        """Turn what people write into the model's own fields. A field left empty is absent."""
        if not isinstance(data, Mapping):
            return data
        known = cls.__pydantic_fields__
        fields = {}
        for key, value in data.items():
            if key not in known and (spelling := str(key).replace("separator", "seperator")) in known:
                if data.get(spelling) is not None and value is not None:
                    raise ValueError(f"{key!r} and {spelling!r} are the same field. Keep one.")
                key = spelling
            if value is not None or key not in known:
                fields[key] = value
        return fields


def storable(text: str) -> str:
    """Refuse what one of the databases, or UTF-8, cannot hold."""
    if "\0" in text:
        raise ValueError("holds a NUL character. Remove it, or name the file's encoding.")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise ValueError(f"holds the lone surrogate {text[error.start]!r}. Remove it.") from None
    return text


def plain_json(value: Any, depth: int) -> Any:
    """Return a checked copy of free-form data that lies `depth` levels down in a template."""
    room = limits.TEMPLATE_SIZE

    def copy(item: Any, level: int) -> Any:
        nonlocal room
        room -= len(item) + 1 if isinstance(item, str) else 2
        if room < 0:
            raise ValueError(limits.TEMPLATE_TOO_LARGE)
        if isinstance(item, str):
            return storable(str.__str__(item))
        if item is None or isinstance(item, bool):
            return item
        if isinstance(item, int) and item.bit_length() <= 1024:
            return int(item)
        if isinstance(item, float) and math.isfinite(item):
            return float(item)
        if isinstance(item, int | float):
            raise ValueError("holds a number that is infinite, too large or not a number. Write it as text.")
        if not isinstance(item, Mapping | list | tuple):
            raise ValueError(f"holds {brief(item)}, which is not JSON. Use text, numbers, lists and mappings.")
        if level > limits.NESTING:
            raise ValueError(limits.NESTED_TOO_DEEPLY)
        if not isinstance(item, Mapping):
            return [copy(member, level + 1) for member in item]
        copied = {copy(_key(key), level): copy(member, level + 1) for key, member in item.items()}
        if len(copied) < len(item):
            raise ValueError("holds a key both as a number and as text. Keep one.")
        return copied

    return copy(value, depth)


def _key(key: object) -> str:
    if isinstance(key, str):
        return key
    if type(key) is int:  # token ids, as in logit_bias
        return str(key)
    raise ValueError(f"has the key {brief(key)}, but keys must be text.")


def content_size(data: Any) -> int:
    """Count the bytes of text in JSON data, however it is quoted or indented."""
    if isinstance(data, str):
        return len(data.encode())
    if isinstance(data, dict):
        return sum(content_size(key) + content_size(value) + 1 for key, value in data.items())
    return sum(content_size(item) + 1 for item in data) if isinstance(data, list) else 1


def texts_in(data: Any, field: Field) -> Iterator[tuple[Field, str]]:
    """Yield each text in JSON data that stands at `field`, with its own field."""
    if isinstance(data, str):
        yield field, data
    elif isinstance(data, dict | list):
        for key, member in data.items() if isinstance(data, dict) else enumerate(data):
            yield from texts_in(member, (*field, key))


def split_commas(value: Any) -> Any:
    """Read ``a, b`` as a list."""
    return [word.strip() for word in value.split(",") if word.strip()] if isinstance(value, str) else value


def ordered_words(value: Any) -> Any:
    if isinstance(value, Set):
        raise ValueError("a set has no fixed order, so the digest would vary. Pass a list.")
    return split_commas(value)


Text = Annotated[str, AfterValidator(storable)]
JsonObject = Annotated[dict[str, Any], BeforeValidator(lambda value: plain_json(value, 2))]
