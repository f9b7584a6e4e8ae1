"""A prompt's cases: the list, and the form for one."""

from typing import Any

from fastapi import APIRouter, Request, Response

from prompeter.errors import NotFoundError, TemplateError, brief
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.arguments import parse_name
from prompeter.registry.permissions import require
from prompeter.review.cases import prompt_failures
from prompeter.server.api.common import backend_of, service_of
from prompeter.server.callers import user_of
from prompeter.server.tasks import cases_of
from prompeter.server.web import previews
from prompeter.server.web.case_forms import CaseForm, PutCase, blank_inputs, case_of, inputs_of
from prompeter.server.web.forms import Form
from prompeter.server.web.pages import done, page, url
from prompeter.server.web.screens.common import Number, rendering, subject_of

router = APIRouter()

PER_PAGE = 25


@router.get("/cases/{name:path}")
async def cases(request: Request, name: str, version: Number = None, part: Number = None) -> Response:
    def screen() -> Response:
        subject, listed = subject_of(request, name, version), cases_of(backend_of(request), name)
        start = ((part or 1) - 1) * PER_PAGE
        results = [(case, prompt_failures(subject.template, case)) for case in listed[start : start + PER_PAGE]]
        following = (part or 1) + 1 if listed[start + PER_PAGE :] else None
        return page(request, "cases.html", subject=subject, results=results, following=following)

    return await rendering(request, screen)


@router.get("/case/{name:path}")
async def case_form(request: Request, name: str, version: Number = None, case: str = "") -> Response:
    def screen() -> Response:
        require(user_of(request), "editor", "change a case")
        subject = subject_of(request, name, version)
        old = stored_case(request, name, case) if case else None
        form = Form(old or {"inputs": blank_inputs([subject.template])})
        return page(
            request,
            "case.html",
            subject=subject,
            case=case,
            old=old and form.base,
            form=form,
            rows=inputs_of(form, [subject.template]),
        )

    return await rendering(request, screen)


def stored_case(request: Request, name: str, case: str) -> dict[str, Any]:
    for each in cases_of(backend_of(request), name):
        if each["name"] == case:
            return each
    raise NotFoundError(f"this prompt has no case {brief(case)}.", code="case_not_found")


def versions_in(request: Request, submitted: CaseForm) -> list[LinkedTemplate]:
    ref, numbers = parse_name(submitted.name), dict.fromkeys(filter(None, (submitted.version, submitted.other)))
    return [backend_of(request).lookup(ref._replace(version=number)) for number in numbers]


@router.post("/forms/case/fields")
async def fields(request: Request, submitted: CaseForm) -> Response:
    def screen() -> Response:
        form = Form.of(submitted)
        return page(request, "_case_fields.html", form=form, rows=inputs_of(form, versions_in(request, submitted)))

    return await rendering(request, screen)


@router.post("/forms/case/preview")
async def preview(request: Request, submitted: CaseForm) -> Response:
    def screen() -> Response:
        form, templates = Form.of(submitted), versions_in(request, submitted)
        try:
            case = case_of(form, "preview")
        except TemplateError as error:
            return page(request, "_case_preview.html", problems=error.problems, shown=[])
        shown = [(template, previews.preview(template, case)) for template in templates]
        return page(request, "_case_preview.html", problems=[], shown=shown)

    return await rendering(request, screen)


@router.post("/forms/case/save")
async def save(request: Request, submitted: CaseForm) -> Response:
    await service_of(request).write(request, PutCase(form=submitted))
    return done(request, url(request, "/cases/", submitted.name), "The case is saved.")


@router.post("/forms/case/delete")
async def delete(request: Request, submitted: CaseForm) -> Response:
    await service_of(request).write(request, PutCase(form=submitted, deletes=True))
    return done(request, url(request, "/cases/", submitted.name), "The case is deleted.")
