"""Who has sent a request. A path needs a user unless it is listed here, so a new route is closed by default."""

from base64 import b64decode
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from prompeter.server import sessions
from prompeter.server.tokens import not_signed_in
from prompeter.storage.team_records import User

_OPEN = ("/static/", "/invitation/", "/setup/")
_OPEN_PATHS = ("/healthz", "/sign-in")


def is_api(path: str) -> bool:
    return path.startswith("/api/") or path == "/openapi.json"


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith(_OPEN)


def user_of(request: Request) -> User:
    user: User = request.scope["state"]["user"]
    return user


async def identify(request: Request) -> None:
    """Note the request's user, or raise AccessError. Call it again after a wait, since access may have been revoked."""
    state = request.scope["state"]
    service, path = state["service"], state["path"]
    if is_api(path) and (token := _token_in(request.headers.get("authorization", ""))):
        only_reads = request.method in ("GET", "HEAD") or path == "/api/v1/render"
        state["user"] = await service.tokens.user_of(token, only_reads=only_reads)
    elif path.startswith("/api/"):  # No cookie counts here, so no other site can make a browser call the API.
        raise not_signed_in("this needs a token, in the header 'Authorization: Bearer TOKEN'.")
    elif not is_open(path):
        cookie = request.cookies.get(sessions.COOKIE)
        if not (cookie and (user := await run_in_threadpool(sessions.user_of, service.backend.database, cookie))):
            raise not_signed_in("this needs a token, or a browser that is signed in.")
        state["user"] = user


def _token_in(authorization: str) -> str | None:
    """Read a bearer token, or the password of a basic login, which is how Langfuse's clients send theirs."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).decode().partition(":")[2]
    return value.strip() if scheme.lower() == "bearer" else None
