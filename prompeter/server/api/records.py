"""The routes that list what a registry holds."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from prompeter import limits
from prompeter.names import label_key, parse_ref
from prompeter.registry.arguments import parse_name, parse_time
from prompeter.registry.reads import stored_cases
from prompeter.server.api.common import DEFAULT_PAGE, Before, Limit, StrictRoute, items_response, page_response
from prompeter.server.api.schemas import CaseList, list_of, model_of
from prompeter.server.bodies import Body, Names
from prompeter.server.responses import json_response, records_response
from prompeter.server.state import backend_of
from prompeter.storage import query
from prompeter.storage.cases import StoredCases
from prompeter.storage.contents import Contents
from prompeter.storage.records import Dependent, Event, LabelRecord, Release, VersionRecord
from prompeter.storage.team_records import Proposal

router = APIRouter(tags=["records"], route_class=StrictRoute)


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")  # A misspelt criterion must not widen the search.

    keyword: list[str] = Field([], description="Has all of these keywords or tags.")
    any_keywords: list[str] = Field([], description="Has one of these.")
    without: list[str] = Field([], description="Has none of these.")
    task: str | None = None
    style: str | None = None
    language: str | None = None
    method: str | None = None
    text: str | None = Field(None, description="A phrase in the name, description or wording.")
    prefix: str | None = Field(None, description="The start of the name.")
    digest: str | None = Field(None, description="The start of the digest.")
    label: str | None = Field(None, description="Look at the versions with this label, instead of the latest.")
    all_versions: bool = False
    archived: Literal["true", "false", "any"] | None = None
    limit: int = Field(DEFAULT_PAGE, ge=1, le=limits.PAGE_SIZE)
    after: str | None = Field(None, description="The `next` of the last page.")


class Keys(Body):
    keys: Annotated[Names, Field(description="Names in lower case.")]

    def checked(self) -> list[str]:
        return [query.checked_text("key", key) for key in self.keys]


class ContentKeys(Keys):
    only_edited: bool = False


@router.get("/prompts", response_model=list_of(VersionRecord, str))
def search(request: Request, criteria: Annotated[Search, Query()]) -> Response:
    """Find prompts, in the order of their names."""
    chosen = criteria.model_dump(exclude={"keyword", "archived"}) | {"limit": criteria.limit + 1}
    if criteria.archived:
        chosen["archived"] = {"true": True, "false": False, "any": None}[criteria.archived]
    found = backend_of(request).search(query.Query.of(criteria.keyword, query.Criteria(**chosen)))  # type: ignore[typeddict-item]
    # These records hold no others, so they need none of the slower `as_data`.
    return page_response(found, criteria.limit, lambda record: record.ref, VersionRecord._asdict)


@router.get("/records/{ref:path}", response_model=model_of(VersionRecord))
def get_record(request: Request, ref: str, at: str | None = None) -> Response:
    """Get who published a version, when and why, and its labels."""
    backend, parsed = backend_of(request), parse_ref(ref)
    return records_response(backend.record(parsed if at is None else backend.pinned_at(parsed, parse_time(at))))


@router.get("/versions/{name:path}", response_model=list_of(VersionRecord))
def list_versions(request: Request, name: str) -> Response:
    """List a name's versions, oldest first."""
    return items_response(backend_of(request).versions(parse_name(name)))


@router.get("/history/{name:path}", response_model=list_of(Event))
def list_history(request: Request, name: str) -> Response:
    """List all that was done to a name other than publishing, oldest first."""
    return items_response(backend_of(request).history(parse_name(name)))


@router.get("/dependents/{name:path}", response_model=list_of(Dependent))
def list_dependents(request: Request, name: str) -> Response:
    """List the latest and labelled versions that build on a name."""
    return items_response(backend_of(request).dependents(parse_name(name)))


@router.get("/cases/{name:path}", response_model=CaseList)
def list_cases(request: Request, name: str) -> Response:
    """List a name's cases."""
    return items_response(stored_cases(backend_of(request), parse_name(name)))


@router.get("/keywords", response_model=dict[str, int])
def count_keywords(request: Request) -> Response:
    """Count the prompts that have each keyword or tag."""
    return json_response(backend_of(request).keywords())


@router.get("/labels", response_model=list_of(LabelRecord))
def list_labels(request: Request, name: str | None = None) -> Response:
    """List where the labels of one name, or of all, point."""
    return items_response(backend_of(request).labels(parse_name(name) if name else None))


@router.get("/releases", response_model=list_of(Release, int))
def list_releases(
    request: Request, label: str | None = None, limit: Limit = DEFAULT_PAGE, before: Before = None
) -> Response:
    """List releases, newest first."""
    found = backend_of(request).releases(None if label is None else label_key(label), limit + 1, before)
    return page_response(found, limit, lambda release: release.number)


@router.get("/proposals", response_model=list_of(Proposal, int))
def list_proposals(
    request: Request, closed: bool = False, limit: Limit = DEFAULT_PAGE, before: Before = None
) -> Response:
    """List proposals, newest first. With `closed`, those that were released or rejected are among them."""
    return page_response(backend_of(request).proposals(closed, limit + 1, before), limit, lambda each: each.number)


@router.get("/proposals/{number}", response_model=model_of(Proposal))
def get_proposal(request: Request, number: Annotated[int, Path(ge=0, le=limits.VERSION)]) -> Response:
    """Get a proposal."""
    return records_response(backend_of(request).proposal(number))


@router.post("/sync/contents", response_model=model_of(dict[str, Contents]))
def sync_contents(request: Request, body: ContentKeys) -> Response:
    """Get the digests that files are compared with."""
    return records_response(backend_of(request).contents(body.checked(), only_edited=body.only_edited))


@router.post("/sync/cases", response_model=model_of(dict[str, StoredCases]))
def sync_cases(request: Request, body: Keys) -> Response:
    """Get the cases that files are compared with."""
    return records_response(backend_of(request).cases(body.checked()))


@router.get("/sync/renames", response_model=dict[str, str])
def sync_renames(request: Request) -> Response:
    """Get the name that each former name leads to."""
    return json_response(backend_of(request).renames())
