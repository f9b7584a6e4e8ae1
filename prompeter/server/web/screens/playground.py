"""The playground: tries one or two versions on some inputs, and streams a model's replies."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from prompeter.errors import NotFoundError, PrompeterError, UnavailableError
from prompeter.prompt.prompt import Prompt
from prompeter.providers.calls import ModelClient
from prompeter.registry.permissions import require
from prompeter.review.cases import prompt_failures
from prompeter.review.reply_checks import reply_text
from prompeter.server.api.common import backend_of, service_of
from prompeter.server.callers import user_of
from prompeter.server.tasks import cases_of
from prompeter.server.web import models
from prompeter.server.web.case_forms import CaseForm, PutCase, blank_inputs, case_of, inputs_of
from prompeter.server.web.forms import Form
from prompeter.server.web.pages import html, page
from prompeter.server.web.screens import cases
from prompeter.server.web.screens.common import Number, rendering, subject_of
from prompeter.templates.cases import CaseData

router = APIRouter()

CALL_SECONDS = 300
MOST_CALLS = 16


@router.get("/playground/{name:path}")
async def playground(
    request: Request, name: str, version: Number = None, other: Number = None, case: str | None = None
) -> Response:
    def screen() -> Response:
        subject, names = subject_of(request, name, version), _case_names(request, name)
        chosen = next(iter(names), "") if case is None else case
        submitted = CaseForm(name=name, version=subject.record.version, other=other or 0, case=chosen)
        form, setup = _starting_form(request, submitted), models.Setup.of_environment()
        rows = inputs_of(form, cases.versions_in(request, submitted))
        shown = {"form": form, "rows": rows, "cases": names, "case": chosen, "other": other, "setup": setup}
        return page(request, "playground.html", subject=subject, **shown)

    return await rendering(request, screen)


def _case_names(request: Request, name: str) -> list[str]:
    return [case["name"] for case in cases_of(backend_of(request), name)]


def _starting_form(request: Request, submitted: CaseForm) -> Form:
    if submitted.case:
        return Form({"inputs": cases.stored_case(request, submitted.name, submitted.case).get("inputs", {})})
    return Form({"inputs": blank_inputs(cases.versions_in(request, submitted))})


@router.post("/forms/playground/fields")
async def fields(request: Request, submitted: CaseForm) -> Response:
    def screen() -> Response:
        form = _starting_form(request, submitted) if submitted.action == '["load"]' else Form.of(submitted)
        rows = inputs_of(form, cases.versions_in(request, submitted))
        return page(request, "_playground_fields.html", form=form, rows=rows)

    return await rendering(request, screen)


router.post("/forms/playground/preview")(cases.preview)


@router.post("/forms/playground/save")
async def save(request: Request, submitted: CaseForm) -> Response:
    await service_of(request).write(request, PutCase(form=submitted))
    names = await run_in_threadpool(_case_names, request, submitted.name)
    saved = (submitted.save_as or "").strip()
    return page(request, "_case_saved.html", name=submitted.name, cases=names, case=saved)


@router.post("/forms/playground/run")
async def run(request: Request, submitted: CaseForm, stored: bool = False) -> Response:
    """Call the model for the first version, with the form's inputs or, if `stored`, with those of its case.

    Each line of the answer is JSON: a piece of the reply as `text`, and at last the whole result as `html`.
    """
    require(user_of(request), "editor", "run a model")

    def prepare() -> tuple[models.Call, list[str], ModelClient]:
        template, case = cases.versions_in(request, submitted)[0], _case_to_run(request, submitted, stored)
        call = models.prepare_call(models.Setup.of_environment(), Prompt(template), submitted.model.strip(), case)
        return call, prompt_failures(template, case), ModelClient(call.provider)

    lines = _stream(request, *await service_of(request).render(request, prepare))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # nginx would hold the pieces back.
    return StreamingResponse(lines, media_type="application/x-ndjson", headers=headers)


def _case_to_run(request: Request, submitted: CaseForm, stored: bool) -> CaseData:
    """A case's checks were written for its inputs, so they apply only while those are unchanged."""
    if stored:
        return cases.stored_case(request, submitted.name, submitted.case)
    typed = case_of(Form.of(submitted), "typed")
    with suppress(NotFoundError):
        if (case := cases.stored_case(request, submitted.name, submitted.case)).get("inputs") == typed.get("inputs"):
            return case
    return typed


async def _stream(request: Request, call: models.Call, failures: list[str], client: ModelClient) -> AsyncIterator[str]:
    pieces: asyncio.Queue[str | None] = asyncio.Queue()
    result = asyncio.create_task(_result(request, call, failures, client, pieces))
    result.add_done_callback(lambda _: pieces.put_nowait(None))
    try:
        while (piece := await pieces.get()) is not None:
            yield json.dumps({"text": piece}) + "\n"
        yield json.dumps(result.result()) + "\n"
    finally:
        result.cancel()  # Whoever leaves the page or presses Stop is not charged for the rest of the reply.


async def _result(
    request: Request, call: models.Call, failures: list[str], client: ModelClient, pieces: "asyncio.Queue[str | None]"
) -> dict[str, str]:
    service = service_of(request)
    service.model_calls += 1
    try:
        if service.model_calls > MOST_CALLS:
            raise UnavailableError(
                f"the server makes {MOST_CALLS} calls at a time.", code="server_busy", hint="Try again shortly."
            )
        reply = await client.call(call.request, CALL_SECONDS, pieces.put_nowait)
        failures = failures + await service.in_worker(request, models.check_reply, reply, call.checks, call.settings)
    except PrompeterError as error:
        return {"html": html(request, "_error.html", error=error)}
    finally:
        service.model_calls -= 1
        await client.close()
    verdict = html(request, "_reply_result.html", reply=reply, failures=failures, call=call)
    return {"whole": reply_text(reply), "html": verdict}
