"""The playground: tries one or two versions on some inputs, and streams a model's replies."""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from prompeter.errors import PrompeterError, UnavailableError
from prompeter.providers.calls import ModelClient
from prompeter.registry.permissions import require
from prompeter.review.reply_checks import reply_text
from prompeter.server.callers import user_of
from prompeter.server.state import backend_of, service_of
from prompeter.server.tasks import cases_of
from prompeter.server.web import case_forms, models
from prompeter.server.web.case_forms import CaseForm, PutCase
from prompeter.server.web.pages import html, large_page, page
from prompeter.server.web.screens.common import Number, in_render_lane, subject_of

router = APIRouter()

CALL_SECONDS = 300
MOST_CALLS = 16


@router.get("/playground/{name:path}")
@in_render_lane
def playground(
    request: Request, name: str, version: Number = None, other: Number = None, case: str | None = None
) -> Response:
    subject, names = subject_of(request, name, version), _case_names(request, name)
    chosen = next(iter(names), "") if case is None else case
    submitted = CaseForm(name=name, version=subject.record.version, other=other or 0, case=chosen)
    form, setup = case_forms.starting_form(backend_of(request), submitted), models.Setup.of_environment()
    rows = case_forms.inputs_of(form, submitted.versions(backend_of(request)))
    shown = {"form": form, "rows": rows, "cases": names, "case": chosen, "other": other, "setup": setup}
    return page(request, "playground.html", subject=subject, **shown)


def _case_names(request: Request, name: str) -> list[str]:
    return [case["name"] for case in cases_of(backend_of(request), name)]


@router.post("/forms/playground/fields")
async def fields(request: Request, submitted: CaseForm) -> Response:
    form, rows = await service_of(request).in_worker(request, case_forms.reshape, submitted)
    return await large_page(request, "_playground_fields.html", form=form, rows=rows)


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
    setup = models.Setup.of_environment()
    call = await service_of(request).in_worker(request, models.prepare_call, setup, submitted, stored)
    lines = _stream(request, call, await run_in_threadpool(ModelClient, call.provider))
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # nginx would hold the pieces back.
    return StreamingResponse(lines, media_type="application/x-ndjson", headers=headers)


async def _stream(request: Request, call: models.Call, client: ModelClient) -> AsyncIterator[str]:
    pieces: asyncio.Queue[str | None] = asyncio.Queue()
    result = asyncio.create_task(_result(request, call, client, pieces))
    result.add_done_callback(lambda _: pieces.put_nowait(None))
    try:
        while (piece := await pieces.get()) is not None:
            yield json.dumps({"text": piece}) + "\n"
        yield json.dumps(result.result()) + "\n"
    finally:
        result.cancel()  # Whoever leaves the page or presses Stop is not charged for the rest of the reply.


async def _result(
    request: Request, call: models.Call, client: ModelClient, pieces: "asyncio.Queue[str | None]"
) -> dict[str, str]:
    service = service_of(request)
    service.model_calls += 1
    try:
        if service.model_calls > MOST_CALLS:
            raise UnavailableError(
                f"the server makes {MOST_CALLS} calls at a time.", code="server_busy", hint="Try again shortly."
            )
        reply = await client.call(call.request, CALL_SECONDS, pieces.put_nowait)
        failures = await service.in_worker(request, models.check_reply, reply, call.checks, call.settings)
    except PrompeterError as error:
        return {"html": html(request, "_error.html", error=error)}
    finally:
        service.model_calls -= 1
        await client.close()
    verdict = html(request, "_reply_result.html", reply=reply, failures=[*call.failures, *failures], call=call)
    return {"whole": reply_text(reply), "html": verdict}
