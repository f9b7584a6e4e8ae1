"""One prompt: its wording, its history, how two versions differ, and code that uses it."""

from fastapi import APIRouter, Request, Response

from prompeter import limits
from prompeter.registry.arguments import parse_name
from prompeter.server.api.common import backend_of, service_of
from prompeter.server.tasks import cases_of
from prompeter.server.web import previews, reviews, wording
from prompeter.server.web.pages import page
from prompeter.server.web.screens.common import Number, Subject, address, dependents_of, rendering, subject_of
from prompeter.server.web.snippets import snippets
from prompeter.storage.browsing import events_before
from prompeter.storage.search import versions_between

router = APIRouter()

PER_PAGE = 25


@router.get("/prompts/{name:path}")
async def overview(
    request: Request, name: str, version: Number = None, case: str | None = None, whole: bool = False
) -> Response:
    def screen() -> Response:
        subject = subject_of(request, name, version)
        cases = {each["name"]: each for each in cases_of(backend_of(request), name)}
        chosen = next(iter(cases), "") if case is None else case
        blocks = list(wording.blocks(subject.template))
        shortened = None if whole else wording.shortened(blocks, previews.LONGEST)
        return page(
            request,
            "prompt.html",
            subject=subject,
            blocks=shortened or blocks,
            is_shortened=shortened is not None,
            cases=list(cases),
            case=chosen,
            preview=previews.preview(subject.template, cases.get(chosen), None if whole else previews.LONGEST),
            dependents=dependents_of(request, subject.name),
        )

    return await rendering(request, screen)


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
    subject = await service.render(request, subject_of, request, name, version)
    old = against or _version_before(subject)
    refs = ref._replace(version=old), ref._replace(version=subject.record.version)
    comparison = await service.in_worker(request, reviews.compare_refs, *refs) if old else None
    return page(request, "compare.html", subject=subject, against=old, comparison=comparison)


def _version_before(subject: Subject) -> int | None:
    number = subject.record.version
    earlier = (each for each in subject.choices() if each < number)
    return number - 1 if number > 1 and number - 1 < subject.recent[-1].version else next(earlier, None)


@router.get("/code/{name:path}")
async def code(request: Request, name: str, version: Number = None, at: str = "") -> Response:
    def screen() -> Response:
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

    return await rendering(request, screen)
