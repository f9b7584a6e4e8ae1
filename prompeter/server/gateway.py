"""What every request passes first: the checks of its size, host and user, the security headers and the access log."""

import logging
from time import perf_counter

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prompeter import limits
from prompeter.errors import ConflictError, DatabaseError, PrompeterError, UnavailableError, escape_controls
from prompeter.registry.http.wire import URL_LENGTH
from prompeter.registry.permissions import may
from prompeter.server.callers import identify, is_api, is_open
from prompeter.server.langfuse import errors as langfuse_errors
from prompeter.server.responses import HttpError, problem_response, status_of
from prompeter.server.service import Service
from prompeter.server.web import pages
from prompeter.server.workers import frames_of

FORM_SIZE = 64 * 1024
VIEWER_VALUES = 1_000_000

_OWN_FAILURES = ("server_busy", "worker_lost")
_HEADERS = [(b"x-content-type-options", b"nosniff")]
_POLICY = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
_PAGE_HEADERS = [
    *_HEADERS,
    (b"content-security-policy", f"{_POLICY}form-action 'self'; frame-ancestors 'none'; base-uri 'none'".encode()),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),  # A browser asks whether its scripts are still those of this release.
]

logger = logging.getLogger("prompeter.server")
access_logger = logging.getLogger("prompeter.access")


class Gateway:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        self._service.start()
        started, status, path = perf_counter(), 0, self._place(scope)
        scope["state"] = {**scope.get("state", {}), "service": self._service, "path": path, "user": None}

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *(_HEADERS if is_api(path) else _PAGE_HEADERS)]
            await send(message)

        request = Request(scope, receive)
        try:
            await self._app(scope, await self._admit(request, path), send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            answer = error_response(request, error)
            if not status:
                await answer(scope, receive, send_with_headers)
        if path != "/healthz" and access_logger.isEnabledFor(logging.INFO):
            user, client = scope["state"]["user"], scope.get("client") or "-"
            who = f'{client[0]} "{user.name if user else "-"}"'
            took = (perf_counter() - started) * 1000
            access_logger.info("%s %s %s %d %.1f ms", who, scope["method"], _loggable(scope, path), status, took)

    def _place(self, scope: Scope) -> str:
        """Return the path below the server's root. A proxy may pass its prefix on or strip it."""
        root, path = scope.get("root_path", ""), scope["path"]
        below: str = path[len(root) :] if path.startswith(f"{root}/") or path == root else path
        if not root and (root := self._service.settings.prefix) and (below.startswith(f"{root}/") or below == root):
            below = below[len(root) :]
        scope["root_path"], scope["path"] = root, root + (below or "/")
        return below or "/"

    async def _admit(self, request: Request, path: str) -> Receive:
        """Raise if a request may go no further. Return what the app receives its body from."""
        headers = request.headers
        # The editor sends whole templates, as JSON. Only someone who is signed in gets that far.
        is_large = is_api(path) or (headers.get("content-type") == "application/json" and not is_open(path))
        size_limit = limits.REQUEST_SIZE if is_large else FORM_SIZE
        if len(path) + len(request.scope["query_string"]) > URL_LENGTH:
            raise HttpError(414, f"a URL has at most {URL_LENGTH:,} characters.", "limit_exceeded")
        _check_size(int(headers.get("content-length", 0)), size_limit)
        if path != "/healthz" and not self._service.settings.allows(headers.get("host", "")):
            message = (
                "the server is not reached under this name. Its operator can add it with $PROMPETER_ALLOWED_HOSTS."
            )
            raise HttpError(400, message, "host_not_allowed")
        await identify(request)
        if request.method in ("GET", "HEAD"):
            return request.receive
        if not is_api(path):
            pages.refuse_other_sites(request)
        body = await _read_body(request, size_limit)
        await identify(request)  # A client may hold its body back until long after its token was revoked.
        if not may(request.state.user, "editor"):
            _check_values(body)
        return _replaying(body, request.receive)


async def _read_body(request: Request, size_limit: int) -> bytes:
    """Starlette's own limit would answer in plain text."""
    chunks, size = [], 0
    async for chunk in request.stream():
        _check_size(size := size + len(chunk), size_limit)
        chunks.append(chunk)
    return b"".join(chunks)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _check_values(body: bytes) -> None:
    """JSON is parsed on the event loop, where millions of small values would stall all requests and take gigabytes."""
    if sum(map(body.count, b"[{,")) > VIEWER_VALUES:
        message = f"a viewer's request may hold at most {VIEWER_VALUES:,} commas and opening brackets."
        raise HttpError(413, message, "limit_exceeded")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HttpError(413, f"the body of this request may have at most {limit:,} bytes.", "limit_exceeded")


def error_response(request: Request, error: Exception) -> Response:
    """Answer in the form that the caller expects."""
    if isinstance(error, RecursionError):
        error = HttpError(400, "the request is nested too deeply.", "limit_exceeded")
    elif not isinstance(error, PrompeterError):
        logger.error("A request failed:\n%s", frames_of(error))
        error = HttpError(500, "the server failed. Its log has the details.", "internal_error")
    elif _names_the_database(error):
        logger.warning("A request failed: %s", escape_controls(str(error)))
        kind = next(each for each in (UnavailableError, ConflictError, DatabaseError) if isinstance(error, each))
        hint = "Try again shortly. The server's log has the reason."
        error = kind("the server cannot use its database just now.", code=error.code, hint=hint)
    elif error.code in _OWN_FAILURES:
        logger.warning("A request failed: %s", error.message)
    assert isinstance(error, PrompeterError)
    if langfuse_errors.is_below(request.state.path):
        return langfuse_errors.error_response(error)
    if is_api(request.state.path):
        return problem_response(error)
    return pages.error_page(request, error)


def _names_the_database(error: PrompeterError) -> bool:
    """The database's address and its driver's words are for the operator alone."""
    return error.code == "rows_inconsistent" or (status_of(error) == 503 and error.code not in _OWN_FAILURES)


def _loggable(scope: Scope, path: str) -> str:
    """A query may hold an input, and a page's path a secret link. A path that has no route may hold anything."""
    if (route := scope.get("route")) is None:
        return "/api/..." if path.startswith("/api/") else "/..."
    return ascii(path[:400])[1:-1] if path.startswith("/api/") else str(getattr(route, "path", "/..."))
