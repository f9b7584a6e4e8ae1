"""The review that comes before every move of a label, and its confirmation."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from prompeter import limits
from prompeter.errors import AccessError, ConflictError, InvalidArgumentError
from prompeter.names import label_key
from prompeter.registry.arguments import parse_name
from prompeter.registry.changes import Outcome
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.registry.permissions import check_move, require
from prompeter.server import bodies
from prompeter.server.callers import user_of
from prompeter.server.state import backend_of, service_of
from prompeter.server.web import reviews
from prompeter.server.web.pages import done, large_page, read_form, url
from prompeter.server.web.plain_words import counted
from prompeter.server.web.screens.common import USUAL_LABELS, overview_of
from prompeter.server.web.usage import uses_of
from prompeter.storage.proposals import approvals_for

router = APIRouter()


class Intent(BaseModel):
    """Which move someone wants to make. It stands in the URL of the review and of its confirmation."""

    do: Literal["set", "spread", "promote", "remove", "undo"] = "set"
    """`spread` releases the prompts that build on a shared text, so that its latest version comes into use."""
    label: str = ""
    name: list[str] = []
    version: Annotated[int, Field(ge=1, le=limits.VERSION)] | None = None
    without: list[str] = []
    source: str = ""
    release: Annotated[int, Field(ge=1, le=limits.VERSION)] | None = None
    part: Annotated[int, Field(ge=1, le=limits.VERSION)] = 1

    def body(self, backend: DatabaseBackend, *, force: bool = False, propose: bool = False) -> reviews.MoveBody:
        if self.do == "undo":
            return bodies.Rollback(label=self.label, names=self.name, release=self.release)
        if self.do == "promote":
            return bodies.Promote(source=self.source, target=self.label, names=self.name, force=force, propose=propose)
        if not self.name:
            raise InvalidArgumentError("no prompt was chosen.", hint="Open one in the library.")
        if self.do == "remove":
            return bodies.RemoveLabel(label=self.label, names=self.name, propose=propose)
        names = (
            _with_users(backend, self.name[0], label_key(self.label), self.without)
            if self.do == "spread"
            else self.name
        )
        refs = [f"{name}@{self.version or 'latest'}" for name in names]
        return bodies.SetLabel(label=self.label, refs=refs, force=force, propose=propose)


def _with_users(backend: DatabaseBackend, name: str, label: str, without: list[str]) -> list[str]:
    """Return the prompts whose label serves an older version of a text, and the text itself if it has that label."""
    names = [use.name for use in uses_of(backend, name) if use.can_be_released and label in use.behind]
    names += [name] * (label in backend.record(parse_name(name)).label_versions)
    if not (names := [each for each in names if each not in without]):
        raise ConflictError(
            f"no prompt in {label!r} waits for the latest version of this text.", code="nothing_to_spread"
        )
    return names


@router.get("/release")
async def review(request: Request, intent: Annotated[Intent, Query()]) -> Response:
    in_use = (await run_in_threadpool(overview_of, request)).labels
    intent.label = label_key(intent.label.strip() or "production")
    lane = "undo review" if intent.do == "undo" else "review"
    body = await run_in_threadpool(intent.body, backend_of(request))
    found = await service_of(request).in_worker(request, reviews.review_move, body, intent.part, lane=lane)
    approvals = await run_in_threadpool(approvals_for, backend_of(request).database, intent.label)
    return await large_page(
        request,
        "review.html",
        intent=intent,
        given=intent.model_dump(exclude_defaults=True, exclude={"part"}),
        review=found,
        per_page=reviews.PER_PAGE,
        labels=list(dict.fromkeys([*USUAL_LABELS, *in_use, intent.label])),
        approvals=approvals,
        refusal=_refusal(request, intent, approvals, needs_force=bool(found.rehearsal.moves)),
    )


def _refusal(request: Request, intent: Intent, approvals: int | None, *, needs_force: bool) -> AccessError | None:
    """Return why the user may not make a move alone, by the rules that the write path will apply."""
    user = user_of(request)
    try:
        require(user, "editor", "release, undo or propose")
        check_move(user, intent.label, approvals, is_rollback=intent.do == "undo")
        require(user, "releaser" if needs_force else "editor", "release against the gate")
    except AccessError as error:
        return error
    return None


@router.post("/release")
async def confirm(request: Request, intent: Annotated[Intent, Query()]) -> Response:
    form = await read_form(request)
    move = await run_in_threadpool(intent.body, backend_of(request), force="force" in form, propose="propose" in form)
    confirmation = reviews.Confirmation(move=move, shown=form.get("shown", ""), message=form.get("message", "").strip())
    outcome = await service_of(request).write(request, confirmation)
    if outcome.proposal:
        notice = "Proposed. Send the address of this page to a releaser, who can approve it here."
        return done(request, url(request, f"/proposals/{outcome.proposal.number}"), notice)
    return done(request, url(request, "/releases"), _notice(intent, outcome) if outcome.events else "")


def _notice(intent: Intent, outcome: Outcome) -> str:
    verb, (move, *others) = "Undone" if intent.do == "undo" else "Released", outcome.events
    if others:
        return f"{verb}: {move.label} has moved on {counted(len(outcome.events), 'prompt')}."
    if move.version is None:
        return f"{move.name} no longer has the label {move.label}."
    return f"{verb}: {move.label} now points to version {move.version} of {move.name}."
