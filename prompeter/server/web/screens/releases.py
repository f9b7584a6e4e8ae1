"""What is live, what waits, and what has been released."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from prompeter import limits
from prompeter.errors import NotFoundError
from prompeter.names import fold, label_key
from prompeter.server.state import backend_of, service_of
from prompeter.server.web.pages import page
from prompeter.server.web.screens.common import USUAL_LABELS, Number, overview_of
from prompeter.storage import browsing, history, query
from prompeter.storage.proposals import approvals_for
from prompeter.storage.search import latest_of

router = APIRouter()

_LISTED = 10
_RECENT = 3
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
    listed = browsing.releases_before(database, before or limits.VERSION, _LISTED + 1, _MOVES_LISTED + 1)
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
        proposals=backend.proposals(False, _LISTED, None),
        rejected=[
            each for each in backend.proposals(True, _RECENT, None) if each.rejected_by not in (None, each.author)
        ],
        releases=listed[:_LISTED],
        before=listed[_LISTED - 1].number if listed[_LISTED:] else None,
        most_moves=_MOVES_LISTED,
        protected={each.label for each in backend.admin("").protections()},
    )


@router.get("/releases/{number}")
def release(request: Request, number: Annotated[int, Path(ge=1, lt=limits.VERSION)], after: str = "") -> Response:
    database, start = backend_of(request).database, fold(query.checked_text("name", after))
    found = browsing.releases_before(database, number + 1, 1, _MOVES_PER_PAGE + 1, start)
    if not found or found[0].number != number:
        raise NotFoundError(f"there is no release {number}.", code="release_not_found")
    protected = [found[0].label] * (approvals_for(database, found[0].label) is not None)
    return page(request, "release.html", release=found[0], most_moves=_MOVES_PER_PAGE, protected=protected)
