"""The answers as the OpenAPI document describes them. The routes write their JSON directly, which is quicker."""

from collections.abc import Sequence
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, Field, create_model

from prompeter.registry.case_merging import CaseChanges
from prompeter.registry.changes import FileStatus
from prompeter.storage.records import Dependent, Event
from prompeter.storage.team_records import Proposal, Webhook


@cache
def model_of(kind: Any) -> Any:
    """Return a type with each record in it as a model. pydantic would describe a record as an array."""
    if (origin := get_origin(kind)) in (list, dict, Sequence):
        return origin[tuple(map(model_of, get_args(kind)))]
    if origin is UnionType:
        return reduce(or_, map(model_of, get_args(kind)))
    if not hasattr(kind, "_fields"):
        return kind
    fields: dict[str, Any] = {name: (model_of(hint), ...) for name, hint in get_type_hints(kind).items()}
    return create_model(kind.__name__, **fields)


@cache
def list_of(record: Any, cursor: Any = None) -> Any:
    """Describe `{"items": [...]}`. With the type of a `cursor`, it is a page, and `next` leads to the next one."""
    fields: dict[str, Any] = {"items": (model_of(list[record]), ...)} | (
        {"next": (cursor | None, ...)} if cursor else {}
    )
    return create_model(f"{record.__name__}{'Page' if cursor else 'List'}", **fields)


class Problem(BaseModel):
    """An error, as in RFC 9457. Branch on `code`."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    hint: str | None
    details: dict[str, Any]
    error: str = Field(description="The class that the Python library raises.")


class Version(BaseModel):
    ref: str = Field(examples=["support/qa@3"])
    name: str
    version: int
    digest: str = Field(description="SHA-256 of the document and the digests of the dependencies.")
    document: str = Field(description="The template as JSON text, exactly as it is hashed.")
    dependencies: dict[str, str] = Field(description="The ref that each name in an extends or include stands for.")


class Prompt(Version):
    bases: list[Version] = Field(description="All that it builds on, each after its own bases.")


class Folder(BaseModel):
    members: dict[str, str] = Field(description="The ref of each member, by its name in lower case.")
    versions: list[Version]


class Resolution(BaseModel):
    ref: str | None
    problem: Problem | None


class Resolutions(BaseModel):
    results: list[Resolution]
    versions: list[Version]


class Rendered(BaseModel):
    ref: str
    digest: str
    output: str | list[dict[str, Any]] | dict[str, Any] = Field(
        description="A text, messages, or a provider's request."
    )
    unused: list[str] = Field(description="The inputs that the prompt does not read, which are often misspelt.")


class LabelTarget(BaseModel):
    key: str
    label: str
    ref: str | None


class Outcome(BaseModel):
    """What a change did, or in a dry run would do. A key is a name in lower case."""

    published: list[str] = Field(description="The refs of the new versions.")
    events: model_of(list[Event])  # type: ignore[valid-type]
    proposal: model_of(Proposal | None)  # type: ignore[valid-type]
    held: list[str]
    skipped: list[str]
    notes: list[str]
    statuses: dict[str, FileStatus]
    results: dict[str, str] = Field(description="The ref that each template is or became, by key.")
    labels: list[LabelTarget]
    cases: model_of(dict[str, CaseChanges])  # type: ignore[valid-type]
    dependents: model_of(dict[str, list[Dependent]])  # type: ignore[valid-type]
    former_keys: dict[str, list[str]]
    versions: list[Version] = Field(description="Every version that is named above, after its bases.")


class CaseList(BaseModel):
    items: list[dict[str, Any]]


class Invitation(BaseModel):
    path: str = Field(description="The link, below the server's address.")


class NewToken(BaseModel):
    token: str


class NewWebhook(BaseModel):
    webhook: model_of(Webhook)  # type: ignore[valid-type]
    secret: str
