"""One prompt: its wording, its history, how two versions differ, and code that uses it."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from prompeter import limits
from prompeter.registry.arguments import parse_name
from prompeter.server.state import backend_of, service_of
from prompeter.server.tasks import cases_of
from prompeter.server.web import previews, reviews, wording
from prompeter.server.web.pages import large_page, page
from prompeter.server.web.screens.common import Number, address, in_render_lane, subject_of, uses_of
from prompeter.server.web.snippets import snippets
from prompeter.server.web.usage import was_undone
from prompeter.storage.browsing import events_before, last_proposal, undone_by, version_before
from prompeter.storage.search import versions_between

router = APIRouter()

PER_PAGE = 25


@router.get("/prompts/{name:path}")
@in_render_lane
def overview(
    request: Request, name: str, version: Number = None, case: str | None = None, whole: bool = False
) -> Response:
    subject, backend = subject_of(request, name, version), backend_of(request)
    cases = {each["name"]: each for each in cases_of(backend, name)}
    chosen = next(iter(cases), "") if case is None else case
    blocks = list(wording.blocks(subject.template))
    shortened = None if whole else wording.shortened(blocks, previews.LONGEST)
    database, key, number = backend.database, subject.template.key, subject.record.version
    uses = uses_of(request, subject.name)
    return page(
        request,
        "prompt.html",
        subject=subject,
        blocks=shortened or blocks,
        is_shortened=shortened is not None,
        cases=list(cases),
        case=chosen,
        preview=previews.preview(subject.template, cases.get(chosen), None if whole else previews.LONGEST),
        proposal=last_proposal(database, key, number, number),
        undone_by=undone_by(database, key, number),
        uses=uses,
        is_undone_in_users=was_undone(backend, subject.name, uses),
    )


@router.get("/history/{name:path}")
def history(
    request: Request, name: str, version: Number = None, below: Number = None, before: Number = None
) -> Response:
    subject, database = subject_of(request, name, version), backend_of(request).database
    last, key = min(subject.latest, (below or limits.VERSION) - 1), subject.template.key
    events = events_before(database, key, before or limits.VERSION, PER_PAGE + 1)
    return page(
        request,
        "history.html",
        subject=subject,
        versions=versions_between(database, key, last - PER_PAGE + 1, last)[::-1],
        below=last - PER_PAGE + 1 if last > PER_PAGE else None,
        events=list(events.values())[:PER_PAGE],
        before=list(events)[PER_PAGE - 1] if len(events) > PER_PAGE else None,
    )


@router.get("/compare/{name:path}")
async def compare(request: Request, name: str, version: Number = None, against: Number = None) -> Response:
    service, ref = service_of(request), parse_name(name)
    subject = await run_in_threadpool(subject_of, request, name, version)
    database, number = backend_of(request).database, subject.record.version
    old = against or await run_in_threadpool(version_before, database, subject.template.key, number)
    refs = ref._replace(version=old), ref._replace(version=number)
    comparison, breaking = await service.in_worker(request, reviews.compare_refs, *refs) if old else (None, [])
    return await large_page(
        request, "compare.html", subject=subject, against=old, comparison=comparison, breaking=breaking
    )


@router.get("/code/{name:path}")
@in_render_lane
def code(request: Request, name: str, version: Number = None, at: str = "") -> Response:
    subject = subject_of(request, name, version)
    labels, template = subject.record.label_versions, subject.template
    choices = {label: f"Whatever has the label {label}" for label in sorted(labels, key="production".__ne__)}
    choices[str(subject.record.version)] = f"Always version {subject.record.version}"
    chosen = at if at in choices else str(version or next(iter(choices)))
    if chosen in labels:
        template = backend_of(request).lookup(parse_name(name)._replace(label=chosen))
    required = (key for key, spec in template.interface.inputs.items() if spec.required)
    inputs = {key: previews.made_up(template, key, lambda _: "...") for key in required}
    listed = snippets(address(request, ""), f"{subject.name}@{chosen}", inputs)
    return page(request, "code.html", subject=subject, choices=choices, at=chosen, snippets=listed)
