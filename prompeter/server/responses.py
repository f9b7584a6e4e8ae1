"""JSON answers, and errors as the problem JSON of RFC 9457."""

import json
from collections.abc import Mapping
from datetime import datetime
from http import HTTPStatus
from typing import Any

from starlette.responses import Response

from prompeter import errors
from prompeter.errors import PrompeterError
from prompeter.registry.http.wire import error_data
from prompeter.storage.records import as_data

PROBLEM = "application/problem+json"

_STATUS_OF_CODE = {
    "not_signed_in": 401,
    "invalid_ref": 400,
    "version_damaged": 409,
    "cases_damaged": 409,
}
_STATUS_OF_CLASS: dict[type[PrompeterError], int] = {
    errors.DatabaseError: 503,
    errors.AccessError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.BreakingChangeError: 409,
    errors.TemplateError: 422,
    errors.RenderError: 422,
}
_encode = json.JSONEncoder(separators=(",", ":"), default=datetime.isoformat, check_circular=False).encode


class HttpError(errors.InvalidArgumentError):
    """A request is wrong in a way that has a status of its own."""

    def __init__(self, status: int, message: str, code: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message, code=code)
        self.status, self.headers = status, headers or {}


def json_response(data: Any, headers: Mapping[str, str] | None = None) -> Response:
    """Answer with data that holds no record."""
    return Response(_encode(data), headers=headers, media_type="application/json")


def records_response(records: Any) -> Response:
    return json_response(as_data(records))


def status_of(error: PrompeterError) -> int:
    if isinstance(error, HttpError):
        return error.status
    by_class = (status for kind, status in _STATUS_OF_CLASS.items() if isinstance(error, kind))
    return _STATUS_OF_CODE.get(error.code) or next(by_class, 400)


def headers_of(error: PrompeterError) -> dict[str, str]:
    if isinstance(error, HttpError):
        return dict(error.headers)
    return {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status_of(error), {})


def problem_data(error: PrompeterError) -> dict[str, Any]:
    status = status_of(error)
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, **error_data(error)}


def problem_response(error: PrompeterError) -> Response:
    return Response(_encode(as_data(problem_data(error))), status_of(error), headers_of(error), PROBLEM)
