"""What the routes share: the service, the user, and the parameters of a page."""

from collections.abc import Callable, Coroutine, Sequence
from inspect import signature
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request, Response
from fastapi.routing import APIRoute

from prompeter import limits
from prompeter.errors import brief
from prompeter.registry.permissions import require
from prompeter.server.callers import user_of
from prompeter.server.responses import HttpError, json_response, records_response
from prompeter.storage.records import as_data
from prompeter.storage.team_records import Role

T = TypeVar("T")

DEFAULT_PAGE = 100
Limit = Annotated[int, Query(ge=1, le=limits.PAGE_SIZE, description="The size of the page.")]
Before = Annotated[int | None, Query(ge=0, le=limits.VERSION, description="The `next` of the last page.")]


class StrictRoute(APIRoute):
    """Refuses a query parameter that it does not know. `?label=production` or `?dry_run=true` must never be ignored."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, known = super().get_route_handler(), set(signature(self.endpoint).parameters) - {"request", "body"}
        known |= {parameter["name"] for parameter in (self.openapi_extra or {}).get("parameters", ())}
        known -= set(self.param_convertors)
        if "criteria" in known:  # A model of the parameters refuses the others itself.
            return handle

        async def handle_strictly(request: Request) -> Response:
            if request.scope["query_string"] and (unknown := request.query_params.keys() - known):
                raise HttpError(400, _unknown_parameter(min(unknown), request.method), "invalid_request")
            return await handle(request)

        return handle_strictly


def _unknown_parameter(name: str, method: str) -> str:
    advice = (
        " Put it into the body." if method == "POST" else " A ref has it after '@'." * (name in ("label", "version"))
    )
    return f"this route has no query parameter {brief(name)}.{advice}"


def needing(role: Role) -> dict[str, Any]:
    """Return the options of a route that turns a lower role away before its body is validated.

    This only saves work. The rule itself stands where the change is made.
    """

    async def check(request: Request) -> None:
        require(user_of(request), role, "do this")

    return {"dependencies": [Depends(check)], "openapi_extra": {"x-role": role}}


def items_response(records: Sequence[Any]) -> Response:
    return records_response({"items": records})


def page_response(
    records: Sequence[T], limit: int, cursor: Callable[[T], object], data_of: Callable[[T], Any] = as_data
) -> Response:
    """Answer with a page. `records` were read with a limit one higher, which shows whether there is a next one."""
    items = list(map(data_of, records[:limit]))
    return json_response({"items": items, "next": cursor(records[limit - 1]) if records[limit:] else None})
