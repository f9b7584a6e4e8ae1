"""The routes that give prompts: as stored, rendered, compared or tested."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from prompeter.errors import NotFoundError
from prompeter.names import Ref, label_key, parse_ref
from prompeter.prompt.formats import Format
from prompeter.prompt.prompt import unwrap
from prompeter.prompt.prompt_set import folder_key
from prompeter.registry.arguments import parse_time
from prompeter.registry.cache import Members
from prompeter.registry.http.wire import etag_of, prompt_data, versions_data
from prompeter.review.case_results import CaseResult
from prompeter.review.diff import Diff
from prompeter.server import tasks
from prompeter.server.api import schemas
from prompeter.server.api.common import StrictRoute, items_response
from prompeter.server.bodies import Body, Names, Subject
from prompeter.server.responses import json_response, problem_data, records_response
from prompeter.server.state import backend_of, service_of

router = APIRouter(tags=["prompts"], route_class=StrictRoute)

_SUBJECT = Field(description="A ref, or a draft, which takes the role editor.")
_AT = {"name": "at", "in": "query", "schema": {"type": "string"}, "description": "What the ref meant at this time."}
_REF = {"name": "ref", "in": "path", "required": True, "schema": {"type": "string"}, "example": "faq@production"}


class RenderRequest(Body):
    ref: Annotated[str, Field(examples=["faq@production"])]
    inputs: dict[str, Any] = Field(default_factory=dict)
    format: Format = "text"


class PreviewRequest(Body):
    prompt: Annotated[Subject, _SUBJECT]
    inputs: Annotated[dict[str, Any] | None, Field(description="Without these, placeholders are shown.")] = None
    format: Format = "text"


class DiffRequest(Body):
    a: Annotated[Subject, _SUBJECT]
    b: Annotated[Subject, _SUBJECT]
    inputs: Annotated[dict[str, Any] | None, Field(description="Compare what the two render from these.")] = None
    cases: Annotated[bool, Field(description="Compare what the two render for each case.")] = False


class CasesRequest(Body):
    prompt: Annotated[Subject, _SUBJECT]


class ResolveRequest(Body):
    refs: Names


# Most requests are for this route, so it reads its parameters itself, which takes a third of FastAPI's time.
@router.get(
    "/prompts/{ref:path}",
    response_model=schemas.Prompt,
    responses={304: {"description": "The version in `If-None-Match` is still the one."}},
    openapi_extra={"parameters": [_REF, _AT]},
)
async def get_prompt(request: Request) -> Response:
    """Get a version, with all that it builds on. A ref that was read before is answered in an outage too."""
    service, ref = service_of(request), request.path_params["ref"]
    if request.scope["query_string"] and (at := request.query_params.get("at")):
        ref = str(await run_in_threadpool(service.backend.pinned_at, parse_ref(ref), parse_time(at)))
    template = unwrap(await service.get(ref))
    headers = {"ETag": (etag := etag_of(template)), "Cache-Control": "private, no-cache"}
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return json_response(prompt_data(template), headers)


@router.post("/render", response_model=schemas.Rendered)
async def render(request: Request, body: RenderRequest) -> Response:
    """Render a version as text, as messages, or as the request for a provider's API."""
    service = service_of(request)
    prompt = await service.get(body.ref)
    return await service.render(request, lambda: json_response(tasks.rendered(prompt, body.format, body.inputs)))


@router.get("/folders/{folder:path}", response_model=schemas.Folder)
async def get_folder(request: Request, folder: str, label: str | None = None) -> Response:
    """Get the latest or labelled version of each name in a folder, in one consistent state."""
    chosen = None if label in (None, "latest") else label_key(label or "")
    # A route's own thread could wait behind searches that hang in an outage, although the answer is in memory.
    members = await service_of(request).cached.afolder(Ref(folder, folder_key(folder), label=chosen))
    return await asyncio.to_thread(_folder_response, members)


def _folder_response(members: Members) -> Response:
    refs = {key: prompt.ref for key, prompt in members.items()}
    return json_response({"members": refs, "versions": versions_data(map(unwrap, members.values()))})


@router.post("/resolve", response_model=schemas.Resolutions)
def resolve(request: Request, body: ResolveRequest) -> Response:
    """Get what several refs mean in one consistent state."""
    found = backend_of(request).resolve(list(map(parse_ref, body.refs)))
    results = [
        {"ref": None, "problem": problem_data(each)}
        if isinstance(each, NotFoundError)
        else {"ref": each.ref, "problem": None}
        for each in found
    ]
    versions = versions_data(each for each in found if not isinstance(each, NotFoundError))
    return json_response({"results": results, "versions": versions})


@router.post("/preview", response_model=schemas.Rendered)
async def preview(request: Request, body: PreviewRequest) -> Response:
    """Render a draft without storing it, or show a prompt with placeholders."""
    answer = await service_of(request).in_worker(request, tasks.preview, body.prompt, body.format, body.inputs)
    return json_response(answer)


@router.post("/diff", response_model=schemas.model_of(Diff))
async def diff(request: Request, body: DiffRequest) -> Response:
    """Compare two prompts, and say how going from `a` to `b` could break a caller."""
    service = service_of(request)
    return records_response(await service.in_worker(request, tasks.diff, body.a, body.b, body.inputs, body.cases))


@router.post("/test", response_model=schemas.list_of(CaseResult))
async def run_cases(request: Request, body: CasesRequest) -> Response:
    """Render the stored cases of a prompt's name, and check the text. This calls no model."""
    return items_response(await service_of(request).in_worker(request, tasks.run_cases, body.prompt))
