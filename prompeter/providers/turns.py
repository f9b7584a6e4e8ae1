"""The form that every API's messages are read into, and written from."""

from dataclasses import dataclass
from typing import Any, Literal

from prompeter.errors import RenderError
from prompeter.providers.apis import Api

Data = dict[str, Any]


@dataclass(slots=True)
class Part:
    """Something in a message. A plain `Part` has no counterpart in another API, as a signed thought has none."""

    place: str
    """Where the caller can find it, such as ``history[3].content[1]``."""
    data: Data
    """A copy of what was given."""
    api: Api | None
    """The API that takes `data` as it is."""

    def carry(self, written: Data, *keys: str) -> Data:
        """Add to what was written of this part those of these keys that it has, and return that."""
        for key in keys:
            if key in self.data:
                written[key] = self.data[key]
        return written


@dataclass(slots=True)
class Text(Part):
    text: str


@dataclass(slots=True)
class Media(Part):
    kind: Literal["image", "file", "audio"]
    url: str | None
    """An address or a ``data:`` URL. Without one, there is a `file_id`."""
    file_id: str | None = None
    filename: str | None = None
    detail: str | None = None

    @property
    def inline(self) -> tuple[str, str] | None:
        """The media type and the base64 text, if the URL holds them."""
        header, _, data = (self.url or "").partition(",")
        if not (header.startswith("data:") and header.endswith(";base64")):
            return None
        return header.removeprefix("data:").partition(";")[0].lower(), data

    @property
    def is_remote(self) -> bool:
        return (self.url or "")[:8].lower().startswith(("http://", "https://"))


@dataclass(slots=True)
class Call(Part):
    id: str
    name: str
    arguments: str | Data
    is_custom: bool = False
    """Whether the arguments are free text, as those of OpenAI's custom tools are."""


@dataclass(slots=True)
class Result(Part):
    id: str
    content: str | list[Part]


@dataclass(slots=True)
class Turn:
    """One message. Its tool calls and their results are among its parts."""

    place: str
    data: Data
    role: str
    parts: list[Part]
    is_plain: bool = False
    """Whether the content was a text rather than a list."""
    api: Api | None = None
    """The API that takes `data` as it is."""


def untranslatable(place: str, api: Api, what: str, hint: str | None = None) -> RenderError:
    return RenderError(
        f"{place}: {api} cannot take {what}.",
        code="untranslatable",
        hint=hint,
        details={"place": place, "provider": api},
    )


def foreign(part: Part, api: Api, role: str) -> RenderError:
    """Return the error for a part that an API has no place for."""
    kind = part.data.get("type")
    if type(part) is not Part:
        return untranslatable(part.place, api, f"a part of type {kind!r} in a message of the role {role!r}")
    hint = f"Only {part.api} can. Leave it out of the history." if part.api else None
    return untranslatable(part.place, api, f"content of type {kind!r}", hint)


def malformed(place: str, fault: str) -> RenderError:
    return RenderError(f"{place} {fault}.", code="invalid_message", details={"place": place})
