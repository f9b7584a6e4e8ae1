"""The pages for signing in and out, and for setting a password."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from prompeter.errors import DatabaseError, InvalidArgumentError, NotFoundError, PrompeterError
from prompeter.server import sessions
from prompeter.server.pages import page, read_form, redirect, url
from prompeter.storage.database import Database

router = APIRouter(include_in_schema=False)


@router.get("/")
async def home(request: Request) -> Response:
    return page(request, "home.html", token=None)


@router.post("/token")
async def create_own_token(request: Request) -> Response:
    await read_form(request)
    user = request.state.user
    token = await run_in_threadpool(request.state.service.backend.admin(user.name, user).create_token, user.name)
    return page(request, "home.html", token=token)


@router.get("/sign-in")
async def sign_in_form(request: Request) -> Response:
    return page(request, "sign_in.html", name="")


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    form = await read_form(request)
    name, address = form.get("name", ""), request.client.host if request.client else ""
    start = partial(sessions.sign_in, _database(request), name, form.get("password", ""), address)
    return await _start_session(request, start, "sign_in.html", name=name)


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    await read_form(request)
    await run_in_threadpool(sessions.sign_out, _database(request), request.cookies[sessions.COOKIE])
    response = redirect(request, "/sign-in")
    response.delete_cookie(sessions.COOKIE, path=url(request, "/"))
    return response


@router.get("/invitation/{link}")
def invitation_form(request: Request, link: str) -> Response:
    return _password_form(request, sessions.invited_user(_database(request), link).name, is_setup=False)


@router.post("/invitation/{link}")
async def accept_invitation(request: Request, link: str) -> Response:
    form, database = await read_form(request), _database(request)
    user = await run_in_threadpool(sessions.invited_user, database, link)

    def start() -> str:
        return sessions.accept_invitation(database, link, _password_in(form))

    return await _start_session(request, start, "set_password.html", **_fields(user.name, is_setup=False))


@router.get("/setup/{link}")
def setup_form(request: Request, link: str) -> Response:
    sessions.check_setup_link(_database(request), link)
    return _password_form(request, "", is_setup=True)


@router.post("/setup/{link}")
async def create_first_admin(request: Request, link: str) -> Response:
    form = await read_form(request)

    def start() -> str:
        return sessions.create_first_admin(_database(request), link, form.get("name", ""), _password_in(form))

    return await _start_session(request, start, "set_password.html", **_fields(form.get("name", ""), is_setup=True))


def _database(request: Request) -> Database:
    database: Database = request.state.service.backend.database
    return database


def _password_form(request: Request, name: str, *, is_setup: bool) -> Response:
    return page(request, "set_password.html", **_fields(name, is_setup=is_setup))


def _fields(name: str, *, is_setup: bool) -> dict[str, Any]:
    return {"name": name, "is_setup": is_setup, "shortest": sessions.SHORTEST_PASSWORD}


def _password_in(form: dict[str, str]) -> str:
    if form.get("password") != form.get("again"):
        raise InvalidArgumentError("the two passwords differ.", code="invalid_password")
    return form.get("password", "")


async def _start_session(request: Request, start: Callable[[], str], template: str, **fields: Any) -> Response:
    """Sign the visitor in with the cookie that `start` returns, or show the form again with what was wrong."""
    try:
        cookie = await run_in_threadpool(start)
    except (DatabaseError, NotFoundError):
        raise
    except PrompeterError as error:
        return page(request, template, error, **fields)
    response = redirect(request, "/")
    is_tls = request.scope.get("scheme") == "https" or (request.state.service.settings.origin or "").startswith(
        "https:"
    )
    life = int(sessions.SESSION_LIFE.total_seconds())
    response.set_cookie(
        sessions.COOKIE, cookie, life, path=url(request, "/"), secure=is_tls, httponly=True, samesite="lax"
    )
    return response
