"""The routes that change prompts. Each hands its body to the one write path, which also decides who may."""

from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from prompeter.registry import changes
from prompeter.registry.http.requests import COMPARE_LABELS, PATHS
from prompeter.registry.http.wire import outcome_data
from prompeter.registry.permissions import least_role
from prompeter.server import bodies
from prompeter.server.api import schemas
from prompeter.server.api.common import StrictRoute, needing
from prompeter.server.responses import records_response
from prompeter.server.state import service_of
from prompeter.storage.team_records import Role

router = APIRouter(tags=["changes"], route_class=StrictRoute)


class _Route(NamedTuple):
    change: type
    body: type[bodies.ChangeBody]
    summary: str


_ROUTES = (
    _Route(changes.Publish, bodies.Publish, "Publish templates"),
    _Route(changes.Import, bodies.Import, "Import templates from files, and perhaps release them"),
    _Route(changes.Copy, bodies.Copy, "Take over the versions of another registry"),
    _Route(changes.Relink, bodies.Relink, "Publish the dependents of a base on its latest version"),
    _Route(changes.SetLabel, bodies.SetLabel, "Move a label, or propose that"),
    _Route(changes.RemoveLabel, bodies.RemoveLabel, "Remove a label, or propose that"),
    _Route(changes.Promote, bodies.Promote, "Move a label to where another points, or propose that"),
    _Route(changes.Rollback, bodies.Rollback, "Undo a release"),
    _Route(changes.Approve, bodies.Approve, "Approve a proposal; the last approval makes the release"),
    _Route(changes.Reject, bodies.Reject, "Reject a proposal, or withdraw one's own"),
    _Route(changes.SetCases, bodies.SetCases, "Replace a name's cases"),
    _Route(changes.Tag, bodies.Tag, "Add or remove a tag"),
    _Route(changes.Rename, bodies.Rename, "Rename a prompt"),
    _Route(changes.Archive, bodies.Archive, "Archive or restore prompts"),
    _Route(changes.Purge, bodies.Purge, "Erase a version"),
)


def _add(path: str, kind: type[bodies.ChangeBody], summary: str, role: Role) -> None:
    async def change(request: Request, body: kind) -> Response:  # type: ignore[valid-type]
        outcome = await service_of(request).write(request, body)
        return await run_in_threadpool(lambda: records_response(outcome_data(outcome)))

    name = path.strip("/").replace("-", "_")
    router.post(path, name=name, summary=summary, response_model=schemas.Outcome, **needing(role))(change)


for _route in _ROUTES:
    _add(PATHS[_route.change], _route.body, _route.summary, least_role(_route.change))
_add(COMPARE_LABELS, bodies.CompareLabels, "Give the moves that a promotion would make", "viewer")
