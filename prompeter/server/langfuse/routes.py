"""The routes that Langfuse's SDKs call."""

from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response

from prompeter import limits
from prompeter.errors import InvalidArgumentError
from prompeter.names import Ref, fold
from prompeter.registry.arguments import parse_name, parse_time
from prompeter.registry.langfuse_form import shown_tags
from prompeter.server.api.common import needing
from prompeter.server.langfuse import schemas
from prompeter.server.langfuse.answers import PROJECT, prompt_data, summary_data
from prompeter.server.langfuse.changes import AddLabels, Create, label_or_latest
from prompeter.server.langfuse.errors import PREFIX
from prompeter.server.responses import json_response
from prompeter.server.state import backend_of, service_of
from prompeter.storage.query import checked_text
from prompeter.storage.summaries import Selection, summaries

router = APIRouter(
    prefix=PREFIX,
    tags=["langfuse"],
    responses={"default": {"model": schemas.LangfuseError, "description": "An error."}},
)

_ALWAYS_REFUSED: dict[str, Any] = {"status_code": 400, "response_model": schemas.LangfuseError}


@router.get("/v2/prompts", response_model=schemas.LangfusePage)
def langfuse_list_prompts(request: Request, given: Annotated[schemas.Listing, Query()]) -> Response:
    """List names in their order, each with the versions that meet the criteria."""
    wanted = Selection(
        key=fold(checked_text("name", given.name)) if given.name else None,
        tag=checked_text("tag", given.tag) if given.tag else None,
        label=label_or_latest(given.label) if given.label else None,
        version=given.version,
        published_from=_in_utc(given.from_updated_at),
        published_before=_in_utc(given.to_updated_at),
    )
    backend = backend_of(request)
    with backend.database.snapshot() as snapshot:
        found, total = summaries(snapshot, backend.loader, wanted, (given.page - 1) * given.limit, given.limit)
    if wanted.tag and not shown_tags([wanted.tag]):
        found, total = [], 0
    paging = {"page": given.page, "limit": given.limit, "totalItems": total, "totalPages": -(-total // given.limit)}
    return json_response({"data": list(map(summary_data, found)), "meta": paging, "pagination": paging})


@router.get("/v2/prompts/{name:path}", response_model=schemas.LangfusePrompt)
async def langfuse_get_prompt(request: Request, name: str, given: Annotated[schemas.Choice, Query()]) -> Response:
    """Get a version, if both of Langfuse's SDKs would compile it to the text that Prompeter renders."""
    if given.version and given.label:
        raise InvalidArgumentError("both a version and a label were given.", hint="Name one.")
    label = None if given.version else label_or_latest(given.label or "production")
    ref = parse_name(name)._replace(version=given.version, label=label)
    return json_response(await prompt_data(request, ref, resolve=given.resolve))


@router.post("/v2/prompts", status_code=201, response_model=schemas.LangfusePrompt, **needing("editor"))
async def langfuse_create_prompt(request: Request, body: schemas.LangfuseNewPrompt) -> Response:
    """Publish a version with its labels and tags, all or nothing. The latest content makes no new version."""
    outcome = await service_of(request).write(request, Create(given=body, message=body.commit_message or ""))
    (version,) = outcome.versions.values()
    response = json_response(await prompt_data(request, Ref(version.name, version.key, version.version)))
    response.status_code = 201
    return response


@router.patch("/v2/prompts/{name:path}/versions/{version}", response_model=schemas.LangfusePrompt, **needing("editor"))
async def langfuse_add_labels(
    request: Request, name: str, version: Annotated[int, Path(ge=1, le=limits.VERSION)], body: schemas.LangfuseNewLabels
) -> Response:
    """Move labels to a version, all or nothing. Those that it has stay."""
    await service_of(request).write(request, AddLabels(name=name, version=version, labels=body.new_labels))
    return json_response(await prompt_data(request, parse_name(name)._replace(version=version)))


@router.delete("/v2/prompts/{name:path}", **_ALWAYS_REFUSED)
async def langfuse_delete_prompt(name: str) -> Response:
    """Always refused, since a pinned version must go on rendering. Archive the name instead."""
    hint = "Have a releaser archive the name, which hides it from lists."
    raise InvalidArgumentError(
        "prompts are not deleted here, since callers may pin them.", code="not_offered", hint=hint
    )


@router.get("/projects", response_model=schemas.LangfuseProjects)
async def langfuse_list_projects() -> Response:
    """Give the registry as the one project. The SDKs ask for it to check their keys."""
    return json_response({"data": [{**PROJECT, "metadata": {}, "organization": PROJECT}]})


@router.post("/otel/v1/traces", **_ALWAYS_REFUSED)
async def langfuse_send_traces() -> Response:
    """Always refused, since no traces are stored."""
    hint = "Turn the SDK's tracing off, or give it an exporter that sends the spans elsewhere."
    raise InvalidArgumentError("Prompeter stores no traces.", code="not_offered", hint=hint)


def _in_utc(moment: datetime | None) -> datetime | None:
    return moment and parse_time(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
