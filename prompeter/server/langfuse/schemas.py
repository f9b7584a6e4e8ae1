"""The requests and answers of Langfuse's routes, as the OpenAPI document describes them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag
from pydantic.alias_generators import to_camel

from prompeter import limits
from prompeter.server.bodies import Body, Number

PAGE_SIZE = 100
LABELS = 100

Labels = Annotated[list[str], Field(max_length=LABELS, examples=[["staging"]])]
Type = Literal["text", "chat"]


class _CamelCase(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class LangfuseMessage(Body):
    type: Literal["chatmessage", "message"] | None = None
    role: Literal["system", "developer", "user", "assistant"]
    content: str


class LangfusePlaceholder(Body):
    type: Literal["placeholder"]
    name: str


def _kind_of_item(item: Any) -> str:
    kind = item.get("type") if isinstance(item, dict) else getattr(item, "type", None)
    return "placeholder" if kind == "placeholder" else "message"


# With a discriminator, an error tells only of the form that was meant.
_Item = Annotated[
    Annotated[LangfuseMessage, Tag("message")] | Annotated[LangfusePlaceholder, Tag("placeholder")],
    Discriminator(_kind_of_item),
]
Wording = Annotated[
    Annotated[str, Tag("text")] | Annotated[list[_Item], Tag("chat")],
    Discriminator(lambda wording: "chat" if isinstance(wording, list) else "text"),
]


class LangfuseNewPrompt(Body, _CamelCase):
    name: Annotated[str, Field(examples=["greeting"])]
    prompt: Annotated[Wording, Field(examples=["Hello, {{name}}!"])]
    type: Annotated[Type | None, Field(description="A list of messages needs `chat`.")] = None
    config: Any = None
    labels: Labels | None = None
    tags: Annotated[list[str], Field(max_length=limits.KEYWORDS, description="All of the name's tags.")] | None = None
    commit_message: Annotated[str, Field(max_length=limits.MESSAGE_LENGTH)] | None = None


class LangfuseNewLabels(Body, _CamelCase):
    new_labels: Labels


class Choice(BaseModel):
    version: Number | None = None
    label: str | None = Field(None, description="By default `production`, unless a version is given.")
    resolve: bool = Field(True, description="False leaves references to other prompts in the text.")


class Listing(_CamelCase):
    name: str | None = None
    label: str | None = None
    tag: str | None = None
    version: Number | None = None
    from_updated_at: datetime | None = Field(None, description="Versions published at this time or later.")
    to_updated_at: datetime | None = Field(None, description="Versions published before this time.")
    page: Number = 1
    limit: int = Field(10, ge=1, le=PAGE_SIZE)


class LangfusePrompt(_CamelCase):
    id: str
    project_id: str
    name: str
    version: int
    type: Type
    prompt: Wording
    config: Any
    labels: list[str]
    tags: list[str]
    is_active: bool
    commit_message: str | None
    created_by: str | None
    created_at: datetime | None = Field(description="In an outage, this and the author may be unknown.")
    updated_at: datetime | None
    resolution_graph: dict[str, Any] | None


class LangfuseSummary(_CamelCase):
    name: str
    type: Type
    versions: list[int]
    labels: list[str]
    tags: list[str]
    last_updated_at: datetime
    last_config: Any


class LangfusePaging(_CamelCase):
    page: int
    limit: int
    total_items: int
    total_pages: int


class LangfusePage(BaseModel):
    data: list[LangfuseSummary]
    meta: LangfusePaging
    pagination: LangfusePaging


class LangfuseProjects(BaseModel):
    data: list[dict[str, Any]]


class LangfuseError(BaseModel):
    message: str
    error: str = Field(examples=["InvalidRequestError"])
    code: str = Field(description="The code that Prompeter's own API gives.")
