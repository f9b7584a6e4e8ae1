"""Proposals: all that a reviewer needs to decide, on one screen."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from prompeter import limits
from prompeter.server import bodies
from prompeter.server.state import backend_of, service_of
from prompeter.server.web import reviews
from prompeter.server.web.pages import done, large_page, page, read_form, url
from prompeter.server.web.plain_words import counted
from prompeter.server.web.screens.common import Number

router = APIRouter()

PER_PAGE = 25
ProposalNumber = Annotated[int, Path(ge=1, le=limits.VERSION)]


@router.get("/proposals")
def proposals(request: Request, before: Number = None) -> Response:
    found = backend_of(request).proposals(True, PER_PAGE + 1, before)
    following = found[PER_PAGE - 1].number if found[PER_PAGE:] else None
    return page(request, "proposals.html", proposals=found[:PER_PAGE], before=following)


@router.get("/proposals/{number}")
async def proposal(request: Request, number: ProposalNumber, part: Number = None) -> Response:
    found, review, obstacle = await service_of(request).in_worker(
        request, reviews.review_proposal, number, part or 1, lane="review"
    )
    shown = {"review": review, "obstacle": obstacle, "part": part or 1, "per_page": reviews.PER_PAGE}
    return await large_page(request, "proposal.html", proposal=found, **shown)


@router.post("/proposals/{number}/approve")
async def approve(request: Request, number: ProposalNumber) -> Response:
    decided = (await service_of(request).write(request, bodies.Approve(number=number))).proposal
    assert decided is not None
    missing = counted(decided.approvals_needed - len(decided.approvals), "more approval")
    notice = "Approved and released." if decided.status == "released" else f"Approved. It needs {missing}."
    return done(request, url(request, f"/proposals/{number}"), notice)


@router.post("/proposals/{number}/reject")
async def reject(request: Request, number: ProposalNumber) -> Response:
    reason = (await read_form(request)).get("message", "").strip()
    await service_of(request).write(request, bodies.Reject(number=number, message=reason))
    return done(request, url(request, f"/proposals/{number}"), "The proposal is closed. Nothing was released.")
