"""A prompt's cases: the list, and the form for one."""

from fastapi import APIRouter, Request, Response

from prompeter.errors import ConflictError
from prompeter.registry.permissions import require
from prompeter.review.cases import prompt_failures
from prompeter.server.callers import user_of
from prompeter.server.state import backend_of, service_of
from prompeter.server.tasks import cases_of
from prompeter.server.web import case_forms
from prompeter.server.web.case_forms import CaseForm, PutCase
from prompeter.server.web.forms import Form
from prompeter.server.web.pages import done, large_page, page, url
from prompeter.server.web.screens.common import Number, in_render_lane, subject_of

router = APIRouter()

PER_PAGE = 25


@router.get("/cases/{name:path}")
@in_render_lane
def cases(request: Request, name: str, version: Number = None, part: Number = None) -> Response:
    subject, listed = subject_of(request, name, version), cases_of(backend_of(request), name)
    start = ((part or 1) - 1) * PER_PAGE
    results = [(case, prompt_failures(subject.template, case)) for case in listed[start : start + PER_PAGE]]
    following = (part or 1) + 1 if listed[start + PER_PAGE :] else None
    return page(request, "cases.html", subject=subject, results=results, following=following)


@router.get("/case/{name:path}")
@in_render_lane
def case_form(request: Request, name: str, version: Number = None, case: str = "") -> Response:
    require(user_of(request), "editor", "change a case")
    subject = subject_of(request, name, version)
    old = case_forms.stored_case(backend_of(request), name, case) if case else None
    form = Form(old or {"inputs": case_forms.blank_inputs([subject.template])})
    rows = case_forms.inputs_of(form, [subject.template])
    return page(request, "case.html", subject=subject, case=case, old=old and form.base, form=form, rows=rows)


@router.post("/forms/case/fields")
async def fields(request: Request, submitted: CaseForm) -> Response:
    form, rows = await service_of(request).in_worker(request, case_forms.reshape, submitted)
    return await large_page(request, "_case_fields.html", form=form, rows=rows)


@router.post("/forms/case/preview")
@router.post("/forms/playground/preview")
async def preview(request: Request, submitted: CaseForm) -> Response:
    shown = await service_of(request).in_worker(request, case_forms.preview, submitted)
    return await large_page(request, "_case_preview.html", shown=shown)


@router.post("/forms/case/save")
async def save(request: Request, submitted: CaseForm) -> Response:
    try:
        await service_of(request).write(request, PutCase(form=submitted))
    except ConflictError as error:
        if error.code != "case_changed":
            raise
        theirs, differences = await service_of(request).in_worker(request, case_forms.against_stored, submitted)
        shown = {"name": submitted.name, "theirs": Form(theirs), "differences": differences}
        return await large_page(request, "_case_conflict.html", error, **shown)
    return done(request, url(request, "/cases/", submitted.name), "The case is saved.")


@router.post("/forms/case/delete")
async def delete(request: Request, submitted: CaseForm) -> Response:
    await service_of(request).write(request, PutCase(form=submitted, deletes=True))
    return done(request, url(request, "/cases/", submitted.name), "The case is deleted.")
