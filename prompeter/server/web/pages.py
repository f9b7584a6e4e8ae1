"""What all screens share: their templates, their URLs, their errors, and the guards on their forms."""

import hmac
import operator
from functools import cache, partial
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from prompeter.errors import AccessError, PrompeterError
from prompeter.registry.permissions import may
from prompeter.render.values import readable_json
from prompeter.server import sessions
from prompeter.server.responses import headers_of, json_response, status_of
from prompeter.server.web import forms, plain_words, previews, sections, wording
from prompeter.storage.browsing import folders_of


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("prompeter.server"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(forms=forms, previews=previews, sections=sections, wording=wording, words=plain_words)
    environment.filters.update(
        sentence=plain_words.sentence, counted=plain_words.counted, folders=folders_of, json=readable_json
    )
    environment.tests.update(list=lambda value: isinstance(value, list), has=operator.contains)
    return environment


def url(request: Request, path: str, name: str = "", /, **query: Any) -> str:
    """Every link is made by this, so that the pages work under a path prefix and with any name."""
    given = urlencode({key: value for key, value in query.items() if value not in (None, "", [])}, doseq=True)
    return quote(request.scope["root_path"]) + path + quote(name) + (given and f"?{given}")


def html(request: Request, template: str, /, **context: Any) -> str:
    user = request.state.user
    return (
        _templates()
        .get_template(template)
        .render(
            url=partial(url, request), user=user, may=partial(may, user), form_token=_form_token(request), **context
        )
    )


def page(request: Request, template: str, error: PrompeterError | None = None, /, **context: Any) -> Response:
    """Render a page or a part of one. With `error`, it shows that and has its status."""
    text = html(request, template, error=error, **context).encode(errors="replace")
    headers = {"Cache-Control": "no-store", "X-Prompeter-Page": "1", **(headers_of(error) if error else {})}
    return HTMLResponse(text, status_of(error) if error else 200, headers)


async def large_page(
    request: Request, template: str, error: PrompeterError | None = None, /, **context: Any
) -> Response:
    """Like `page`, in a thread, for a route on the event loop whose page holds users' texts of any size."""
    return await run_in_threadpool(partial(page, request, template, error, **context))


def is_from_script(request: Request) -> bool:
    """Return whether one of the page's scripts has sent a request. Another site cannot set this header."""
    return request.headers.get("x-requested-with") == "fetch"


def error_page(request: Request, error: PrompeterError) -> Response:
    """A script gets only the message, so that the page stays as it is, with all that was typed."""
    if is_from_script(request):
        return page(request, "_error.html", error)
    if error.code != "not_signed_in":
        return page(request, "error.html", error)
    query = request.scope["query_string"].decode(errors="replace")
    wanted = quote(request.state.path) + (query and f"?{query}")
    return done(request, url(request, "/sign-in", next=wanted if request.method == "GET" and wanted != "/" else None))


def done(request: Request, location: str, notice: str = "") -> Response:
    """Go on to another page, which shows a notice of what was done."""
    if is_from_script(request):
        return json_response({"location": location, "notice": notice})
    return RedirectResponse(location, 303)


def refuse_other_sites(request: Request) -> None:
    """Refuse a form that a page of another site has sent. A browser always says so in one of these headers."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    own = {f"{scheme}://{request.headers.get('host', '').lower()}" for scheme in ("http", "https")}
    if site not in ("same-origin", "none") and (
        site or origin not in (None, request.state.service.settings.origin, *own)
    ):
        raise _forged()


async def check_sender(request: Request) -> None:
    """A signed-in user's change must come from one of our scripts, or from a form with the token of their session."""
    if request.method == "POST" and request.state.user and not is_from_script(request):
        given = (await read_form(request)).get("form_token", "")
        if not hmac.compare_digest(given.encode(), _form_token(request).encode()):
            raise _forged()


async def read_form(request: Request) -> QueryParams:
    is_form = request.headers.get("content-type") != "application/json"  # Only a form's size is held to a small limit.
    return QueryParams((await request.body()).decode(errors="replace") if is_form else "")


def _form_token(request: Request) -> str:
    cookie = request.cookies.get(sessions.COOKIE, "")
    return hmac.new(cookie.encode(errors="replace"), b"form", "sha256").hexdigest()


def _forged() -> AccessError:
    return AccessError("this form was not sent from here.", code="cross_site_request", hint="Reload the page.")
