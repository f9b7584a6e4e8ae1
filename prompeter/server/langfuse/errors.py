"""Errors in Langfuse's form."""

from starlette.responses import Response

from prompeter.errors import PrompeterError, with_hint
from prompeter.server.responses import headers_of, json_response, status_of

PREFIX = "/api/public"

_NAMES = {
    401: "UnauthorizedError",
    403: "ForbiddenError",
    404: "LangfuseNotFoundError",
    405: "MethodNotAllowedError",
    500: "InternalServerError",
    503: "ServiceUnavailableError",
}
_HINTS = {
    "not_signed_in": "Give the SDK one of this server's tokens as its secret key.",
    "approval_required": "Leave the label out, and propose the release in Prompeter.",
    "breaking_change": "Make the version compatible, or create it without the label and have a releaser force that.",
}


def is_below(path: str) -> bool:
    return f"{path}/".startswith(f"{PREFIX}/")


def error_response(error: PrompeterError) -> Response:
    """The SDKs repeat a request after a 409, so every refusal of what was sent is a 400."""
    status = status_of(error)
    status = 400 if status in (409, 422) else status
    message = with_hint(error.message, _HINTS.get(error.code, error.hint))
    body = {"message": message, "error": _NAMES.get(status, "InvalidRequestError"), "code": error.code}
    response = json_response(body, headers_of(error))
    response.status_code = status
    return response
