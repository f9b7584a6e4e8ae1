"""What every request passes first: the check of its host, its user, the security headers and the access log.

A path needs a user unless it is listed here, so a new route is closed until it is opened on purpose.
"""

import logging
from base64 import b64decode
from contextlib import suppress
from time import perf_counter

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prompeter import limits
from prompeter.errors import DatabaseError, PrompeterError, UnavailableError, escape_controls
from prompeter.server import pages, sessions
from prompeter.server.langfuse import errors as langfuse_errors
from prompeter.server.responses import HttpError, problem_response
from prompeter.server.service import Service
from prompeter.server.tokens import not_signed_in
from prompeter.server.workers import frames_of

URL_LENGTH = 60_000
TOO_LARGE = f"a request has at most {limits.REQUEST_SIZE // limits.MIB} MiB."

_OPEN = ("/static/", "/invitation/", "/setup/")
_OPEN_PATHS = ("/healthz", "/sign-in")
_HEADERS = [(b"x-content-type-options", b"nosniff")]
_POLICY = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
_PAGE_HEADERS = [
    *_HEADERS,
    (b"content-security-policy", f"{_POLICY}form-action 'self'; frame-ancestors 'none'; base-uri 'none'".encode()),
    (b"referrer-policy", b"same-origin"),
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

        request = Request(scope)
        try:
            await (await self._refusal(request, path) or self._app)(scope, _limited(receive), send_with_headers)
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

    async def _refusal(self, request: Request, path: str) -> Response | None:
        """Find the request's user. Raise, or return the answer, if it may go no further."""
        headers = dict(request.scope["headers"])
        if len(path) + len(request.scope["query_string"]) > URL_LENGTH:
            raise HttpError(414, f"a URL has at most {URL_LENGTH:,} characters.", "limit_exceeded")
        if int(headers.get(b"content-length", 0)) > limits.REQUEST_SIZE:
            raise HttpError(413, TOO_LARGE, "limit_exceeded")
        if path != "/healthz" and not self._service.settings.allows(headers.get(b"host", b"").decode("latin-1")):
            message = (
                "the server is not reached under this name. Its operator can add it with $PROMPETER_ALLOWED_HOSTS."
            )
            raise HttpError(400, message, "host_not_allowed")
        token = _token_in(headers.get(b"authorization", b"").decode("latin-1"))
        if is_api(path) and token:
            only_reads = request.method in ("GET", "HEAD") or path == "/api/v1/render"
            request.state.user = await self._service.tokens.user_of(token, only_reads=only_reads)
        elif path.startswith("/api/"):  # No cookie counts here, so no other site can make a browser call the API.
            raise not_signed_in("this needs a token, in the header 'Authorization: Bearer TOKEN'.")
        elif path not in _OPEN_PATHS and not path.startswith(_OPEN):
            if cookie := request.cookies.get(sessions.COOKIE):
                request.state.user = await run_in_threadpool(sessions.user_of, self._service.backend.database, cookie)
            if request.state.user is None:
                if is_api(path):
                    raise not_signed_in("this needs a token, or a browser that is signed in.")
                return pages.redirect(request, "/sign-in")
        if not is_api(path) and request.method not in ("GET", "HEAD"):
            pages.refuse_other_sites(request)
        return None


def _limited(receive: Receive) -> Receive:
    """Refuse a body that states no length once it passes the limit. Starlette's own limit answers in plain text."""
    room = limits.REQUEST_SIZE

    async def receive_within_the_limit() -> Message:
        nonlocal room
        message = await receive()
        if (room := room - len(message.get("body", b""))) < 0:
            raise HTTPException(413)
        return message

    return receive_within_the_limit


def is_api(path: str) -> bool:
    return path.startswith("/api/") or path == "/openapi.json"


def error_response(request: Request, error: Exception) -> Response:
    """Answer in the form that the caller expects."""
    if isinstance(error, RecursionError):
        error = HttpError(400, "the request is nested too deeply.", "limit_exceeded")
    elif not isinstance(error, PrompeterError):
        logger.error("A request failed:\n%s", frames_of(error))
        error = HttpError(500, "the server failed. Its log has the details.", "internal_error")
    elif isinstance(error, DatabaseError) and not error.code.endswith("_damaged"):
        # The database's address and its driver's words are for the operator alone.
        logger.warning("A request failed: %s", escape_controls(str(error)))
        kind = UnavailableError if isinstance(error, UnavailableError) else DatabaseError
        message = "the server cannot use its database just now." if error.code != "worker_lost" else error.message
        error = kind(message, code=error.code, hint="Try again shortly. The server's log has the reason.")
    assert isinstance(error, PrompeterError)
    if langfuse_errors.is_below(request.state.path):
        return langfuse_errors.error_response(error)
    return problem_response(error) if is_api(request.state.path) else pages.error_page(request, error)


def _token_in(authorization: str) -> str | None:
    """Read a bearer token, or the password of a basic login, which is how Langfuse's clients send theirs."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).decode().partition(":")[2]
    return value.strip() if scheme.lower() == "bearer" else None


def _loggable(scope: Scope, path: str) -> str:
    """A query may hold an input, and a page's path a secret link. A path that has no route may hold anything."""
    if (route := scope.get("route")) is None:
        return "/api/..." if path.startswith("/api/") else "/..."
    return ascii(path[:400])[1:-1] if path.startswith("/api/") else str(getattr(route, "path", "/..."))
