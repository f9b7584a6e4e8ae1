"""What all pages share: their templates, their URLs, and the guards on their forms."""

import hmac
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from prompeter.errors import AccessError, PrompeterError
from prompeter.server import sessions
from prompeter.server.responses import headers_of, status_of


@cache
def _templates() -> Environment:
    return Environment(loader=PackageLoader("prompeter.server"), autoescape=True, undefined=StrictUndefined)


def url(request: Request, path: str) -> str:
    """Every link is made by this, so that the pages work under a path prefix."""
    return quote(request.scope["root_path"]) + path


def page(request: Request, template: str, error: PrompeterError | None = None, **context: Any) -> Response:
    """Render a page. With `error`, it shows that and has its status."""
    text = (
        _templates()
        .get_template(template)
        .render(
            url=lambda path: url(request, path),
            user=request.state.user,
            form_token=_form_token(request),
            error=error and f"{error.message[:1].upper()}{error.message[1:]} {error.hint or ''}".strip(),
            **context,
        )
    )
    headers = {"Cache-Control": "no-store", **(headers_of(error) if error else {})}
    return HTMLResponse(text, status_of(error) if error else 200, headers)


def error_page(request: Request, error: PrompeterError) -> Response:
    return page(request, "error.html", error)


def redirect(request: Request, path: str) -> Response:
    return RedirectResponse(url(request, path), 303)


def refuse_other_sites(request: Request) -> None:
    """Refuse a form that a page of another site has sent. A browser always says so in one of these headers."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    own = {f"{scheme}://{request.headers.get('host', '').lower()}" for scheme in ("http", "https")}
    if site not in ("same-origin", "none") and (
        site or origin not in (None, request.state.service.settings.origin, *own)
    ):
        raise _forged()


async def read_form(request: Request) -> dict[str, str]:
    """Return a form's fields. That of a signed-in user must also hold the token of their session."""
    fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
    if request.state.user and not hmac.compare_digest(
        fields.get("form_token", "").encode(), _form_token(request).encode()
    ):
        raise _forged()
    return fields


def _form_token(request: Request) -> str:
    cookie = request.cookies.get(sessions.COOKIE, "")
    return hmac.new(cookie.encode(errors="replace"), b"form", "sha256").hexdigest()


def _forged() -> AccessError:
    return AccessError("this form was not sent from here.", code="cross_site_request", hint="Reload the page.")
