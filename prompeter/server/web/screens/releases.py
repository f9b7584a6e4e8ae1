"""What is live, what waits, and the review that comes before every move of a label."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from prompeter import limits
from prompeter.errors import AccessError, InvalidArgumentError, NotFoundError
from prompeter.names import fold, label_key
from prompeter.registry.changes import Outcome
from prompeter.registry.permissions import check_move, require
from prompeter.server import bodies
from prompeter.server.api.common import backend_of, service_of
from prompeter.server.callers import user_of
from prompeter.server.web import reviews
from prompeter.server.web.pages import done, page, read_form, url
from prompeter.server.web.plain_words import counted
from prompeter.server.web.screens.common import Number, overview_of
from prompeter.storage import browsing, history, query
from prompeter.storage.proposals import approvals_for
from prompeter.storage.search import latest_of

router = APIRouter()

USUAL_LABELS = ("staging", "production")
_LISTED = 10
_WAITING_LISTED = 50
_MOVES_LISTED = 4
_MOVES_PER_PAGE = 100


@router.get("/releases")
def releases(request: Request, source: str = "staging", label: str = "", before: Number = None) -> Response:
    service, backend, totals = service_of(request), backend_of(request), overview_of(request).labels
    service.expect_work()
    database, source = backend.database, label_key(source)
    label = label_key(
        label or next((each for each in totals if each != source and "production" not in totals), "production")
    )
    key = ("waiting", source, label, history.last_release(database))
    waiting = service.slow_reads.get(key, partial(browsing.waiting, database, source, label))
    listed = browsing.releases_before(database, None, before or limits.VERSION, _LISTED + 1, _MOVES_LISTED + 1)
    return page(
        request,
        "releases.html",
        source=source,
        label=label,
        labels=list(dict.fromkeys([*USUAL_LABELS, *totals, source, label])),
        totals=totals,
        live=backend.search(query.Query.of(None, {"label": label, "limit": _LISTED, "archived": None})),
        waiting=[each for each in latest_of(database, waiting[:_WAITING_LISTED]) if source in each.label_versions],
        waiting_total=len(waiting),
        proposals=backend.proposals(False, _LISTED + 1, None),
        releases=listed[:_LISTED],
        before=listed[_LISTED - 1].number if listed[_LISTED:] else None,
        most_moves=_MOVES_LISTED,
        protected={each.label for each in backend.admin("").protections()},
    )


@router.get("/releases/{number}")
def release(request: Request, number: Annotated[int, Path(ge=1, lt=limits.VERSION)], after: str = "") -> Response:
    database, start = backend_of(request).database, fold(query.checked_text("name", after))
    found = browsing.releases_before(database, None, number + 1, 1, _MOVES_PER_PAGE + 1, start)
    if not found or found[0].number != number:
        raise NotFoundError(f"there is no release {number}.", code="release_not_found")
    protected = [found[0].label] * (approvals_for(database, found[0].label) is not None)
    return page(request, "release.html", release=found[0], most_moves=_MOVES_PER_PAGE, protected=protected)


class Intent(BaseModel):
    """Which move someone wants to make. It stands in the URL of the review and of its confirmation."""

    do: Literal["set", "promote", "remove", "undo"] = "set"
    label: str = ""
    name: list[str] = []
    version: Annotated[int, Field(ge=1, le=limits.VERSION)] | None = None
    source: str = ""
    release: Annotated[int, Field(ge=1, le=limits.VERSION)] | None = None
    part: Annotated[int, Field(ge=1, le=limits.VERSION)] = 1

    def body(self, *, force: bool = False, propose: bool = False) -> reviews.MoveBody:
        if self.do == "undo":
            return bodies.Rollback(label=self.label, names=self.name, release=self.release)
        if self.do == "promote":
            return bodies.Promote(source=self.source, target=self.label, names=self.name, force=force, propose=propose)
        if not self.name:
            raise InvalidArgumentError("no prompt was chosen.", hint="Open one in the library.")
        if self.do == "remove":
            return bodies.RemoveLabel(label=self.label, names=self.name, propose=propose)
        refs = [f"{name}@{self.version or 'latest'}" for name in self.name]
        return bodies.SetLabel(label=self.label, refs=refs, force=force, propose=propose)


@router.get("/release")
async def review(request: Request, intent: Annotated[Intent, Query()]) -> Response:
    in_use = (await run_in_threadpool(overview_of, request)).labels
    intent.label = label_key(intent.label.strip() or "production")
    found = await service_of(request).in_worker(request, reviews.review_move, intent.body(), intent.part)
    approvals = await run_in_threadpool(approvals_for, backend_of(request).database, intent.label)
    return page(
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
    move = intent.body(force="force" in form, propose="propose" in form)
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
