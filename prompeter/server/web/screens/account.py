"""Signing in and out, and setting a password."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams

from prompeter.errors import DatabaseError, InvalidArgumentError, NotFoundError, PrompeterError
from prompeter.server import sessions
from prompeter.server.callers import user_of
from prompeter.server.state import backend_of, service_of
from prompeter.server.web.pages import done, is_from_script, page, read_form, url
from prompeter.storage.database import Database

router = APIRouter()

_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
async def sign_in_form(request: Request) -> Response:
    return page(request, "sign_in.html", name="")


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    form = await read_form(request)
    name = form.get("name", "")
    start = partial(sessions.sign_in, _database(request), name, form.get("password", ""), _address(request))
    return await _start_session(request, start, "sign_in.html", name=name)


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    await run_in_threadpool(sessions.sign_out, _database(request), request.cookies[sessions.COOKIE])
    response = done(request, url(request, "/sign-in"))
    response.delete_cookie(sessions.COOKIE, path=url(request, "/"))
    return response


@router.post("/settings/password")
async def change_password(request: Request) -> Response:
    form, user = await read_form(request), user_of(request)
    passwords = form.get("present", ""), _password_in(form)
    cookie = await run_in_threadpool(sessions.change_password, _database(request), user, *passwords, _address(request))
    notice = "Your password is changed, and your other browsers are signed out."
    return _with_session(request, done(request, url(request, "/settings"), notice), cookie)


@router.get("/invitation/{link}")
def invitation_form(request: Request, link: str) -> Response:
    name = sessions.invited_user(_database(request), link).name
    return page(request, "set_password.html", **_fields(name, is_setup=False))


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
    return page(request, "set_password.html", **_fields("", is_setup=True))


@router.post("/setup/{link}")
async def create_first_admin(request: Request, link: str) -> Response:
    form = await read_form(request)

    def start() -> str:
        return sessions.create_first_admin(_database(request), link, form.get("name", ""), _password_in(form))

    return await _start_session(request, start, "set_password.html", **_fields(form.get("name", ""), is_setup=True))


def _database(request: Request) -> Database:
    return backend_of(request).database


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _fields(name: str, *, is_setup: bool) -> dict[str, Any]:
    return {"name": name, "is_setup": is_setup, "shortest": sessions.SHORTEST_PASSWORD}


def _password_in(form: QueryParams) -> str:
    if form.get("password") != form.get("again"):
        raise InvalidArgumentError("the two passwords differ.", code="invalid_password")
    return form.get("password", "")


async def _start_session(request: Request, start: Callable[[], str], template: str, **fields: Any) -> Response:
    """Sign the visitor in with the cookie that `start` returns, or show the form again with what was wrong."""
    try:
        cookie = await run_in_threadpool(start)
    except PrompeterError as error:
        if isinstance(error, DatabaseError | NotFoundError) or is_from_script(request):
            raise
        return page(request, template, error, **fields)
    wanted = request.query_params.get("next", "")
    return _with_session(request, done(request, url(request, wanted if _OWN_PATH.fullmatch(wanted) else "/")), cookie)


def _with_session(request: Request, response: Response, cookie: str) -> Response:
    is_tls = request.url.scheme == "https" or (service_of(request).settings.origin or "").startswith("https:")
    life, path = int(sessions.SESSION_LIFE.total_seconds()), url(request, "/")
    response.set_cookie(sessions.COOKIE, cookie, life, path=path, secure=is_tls, httponly=True, samesite="lax")
    return response
