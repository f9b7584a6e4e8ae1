"""The editor, and the start of a new prompt."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response

from prompeter.errors import ConflictError, NotFoundError, PrompeterError, TemplateError
from prompeter.names import name_key, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.registry.permissions import require
from prompeter.registry.rolled_back import fetch_for_edit
from prompeter.server.callers import user_of
from prompeter.server.state import backend_of, service_of
from prompeter.server.tasks import cases_of
from prompeter.server.web import draft_checks
from prompeter.server.web.edits import EditorForm, Save
from prompeter.server.web.forms import Form
from prompeter.server.web.pages import done, large_page, page, url
from prompeter.server.web.plain_words import explained
from prompeter.server.web.screens.common import Number, in_render_lane, subject_of, uses_of
from prompeter.server.web.screens.managing import update_dependents
from prompeter.storage.browsing import undone_by
from prompeter.storage.names import name_states
from prompeter.storage.query import Query
from prompeter.templates.base import Kind

router = APIRouter()

_SUGGESTIONS = 200
_STARTERS: dict[str, dict[str, Any]] = {
    "chat": {
        "messages": [
            {"role": "system", "content": "You are a helpful assistant."},
            {"role": "user", "content": "{{ question }}"},
        ]
    },
    "text": {"template": "Summarise the text below.\n\n{{ text }}"},
    "sections": {
        "system": {"text": "Answer the question from the context."},
        "context": {"text_before": {"text": "Context:"}},
        "question": {"text_before": {"text": "Question:"}},
    },
}


@router.get("/new")
def new_prompt(
    request: Request, name: str | None = None, kind: Kind = "chat", copy: str = "", folder: str = ""
) -> Response:
    """Ask for a name and a kind, and go on to the editor once the name is valid and free."""
    require(user_of(request), "editor", "create a prompt")
    service_of(request).expect_work()
    backend, refusal = backend_of(request), None
    if name is not None:
        try:
            if not name_states(backend.database, [name_key(name.strip())]):
                return done(request, url(request, "/new/", name.strip(), **{"copy": copy} if copy else {"kind": kind}))
            raise ConflictError(f"there is a prompt {name.strip()!r} already.", hint="Choose another name.")
        except (ConflictError, TemplateError) as error:
            refusal = error
    start = backend.record(parse_ref(copy)) if copy else None
    return page(request, "new.html", refusal, name=name or (folder and f"{folder}/"), kind=kind, start=start)


@router.get("/new/{name:path}")
@in_render_lane
def first_version(request: Request, name: str, kind: Kind = "chat", copy: str = "") -> Response:
    """Nothing is stored until the first save. If a colleague takes the name meanwhile, that save shows both texts."""
    require(user_of(request), "editor", "create a prompt")
    name_key(name)
    start = backend_of(request).lookup(parse_ref(copy)) if copy else None
    form, key = Form(start.data() if start else _STARTERS[kind]), f"new {copy or kind} {name}"
    rows = draft_checks.input_rows(form, start)
    return page(
        request,
        "editor.html",
        name=name,
        form=form,
        rows=rows,
        start=start,
        key=key,
        subject=None,
        texts=_texts(request),
    )


@router.get("/edit/{name:path}")
@in_render_lane
def editor(request: Request, name: str, version: Number = None) -> Response:
    require(user_of(request), "editor", "edit a prompt")
    subject, backend = subject_of(request, name, version), backend_of(request)
    start, form = subject.template, Form(subject.template.data())
    return page(
        request,
        "editor.html",
        name=subject.name,
        subject=subject,
        start=start,
        key=f"edit {version} {subject.name}",
        form=form,
        texts=_texts(request),
        rows=draft_checks.input_rows(form, start),
        cases=[case["name"] for case in cases_of(backend, name)],
        uses=uses_of(request, subject.name),
        newer_bases=list(_newer_bases(backend, start)),
        undone_by=undone_by(backend.database, start.key, subject.record.version),
    )


def _texts(request: Request) -> list[str]:
    """Suggest prompts to include. In a large registry these are only the first, and any other name can be typed."""
    found = backend_of(request).search(Query.of(None, {"limit": _SUGGESTIONS}))
    return [record.name for record in found if record.kind == "text"]


def _newer_bases(backend: DatabaseBackend, start: LinkedTemplate) -> Iterator[tuple[LinkedTemplate, LinkedTemplate]]:
    """Yield each base with the version that its name in the text would now mean, if that holds something else."""
    fetch = fetch_for_edit(backend, start.name)
    for target, base in start.dependencies.items():
        with suppress(NotFoundError):
            if (now := fetch(parse_ref(target)._replace(name=base.name, key=base.key))).digest != base.digest:
                yield base, now


@router.post("/forms/editor/fields")
async def fields(request: Request, submitted: EditorForm) -> Response:
    form, rows = await service_of(request).in_worker(request, draft_checks.reshape, submitted)
    return await large_page(request, "_editor_fields.html", form=form, rows=rows, has_base=True)


@router.post("/forms/editor/preview")
async def preview(request: Request, submitted: EditorForm) -> Response:
    check = await service_of(request).in_worker(request, draft_checks.check, submitted)
    return await large_page(request, "_editor_check.html", check=check, name=submitted.name)


@router.post("/forms/editor/save")
async def save(request: Request, submitted: EditorForm) -> Response:
    service = service_of(request)
    try:
        outcome = await service.write(request, Save(form=submitted, message=submitted.message))
    except TemplateError:
        raise TemplateError("nothing was saved, since the prompt has a mistake. It is marked below.") from None
    except ConflictError as error:
        if error.code != "version_mismatch":
            raise
        theirs, their_changes, differences = await service.in_worker(request, draft_checks.against_latest, submitted)
        return await large_page(
            request, "_conflict.html", error, theirs=theirs, their_changes=their_changes, differences=differences
        )
    (saved,) = outcome.versions.values()
    if outcome.published:
        notice = f"Saved as version {saved.version}. No label points to it until you release it."
    else:
        notice = f"Nothing differs from version {saved.version}, so no version was made."
    if submitted.update_dependents:
        try:
            notice += f" {await update_dependents(request, saved.name)}"
        except PrompeterError as error:
            notice += f" The prompts that build on it were not updated: {explained(error)}"
    return done(request, url(request, "/prompts/", saved.name), notice)
