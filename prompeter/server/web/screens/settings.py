"""Settings: one's own tokens and, for an admin, users, all tokens, protected labels and webhooks."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from starlette.datastructures import QueryParams

from prompeter import limits
from prompeter.errors import InvalidArgumentError
from prompeter.registry.permissions import ROLES, may
from prompeter.server import sessions
from prompeter.server.callers import user_of
from prompeter.server.state import admin_of, backend_of, service_of
from prompeter.server.web.pages import done, page, read_form, url
from prompeter.server.web.screens.common import Number, address
from prompeter.storage import users

router = APIRouter(prefix="/settings")

Fields = Annotated[QueryParams, Depends(read_form)]
WebhookNumber = Annotated[int, Path(ge=1, le=limits.VERSION)]

_LOG_PAGE = 50


@router.get("")
def account(request: Request) -> Response:
    own = [each for each in users.tokens(backend_of(request).database).values() if each.user == user_of(request).name]
    return page(request, "settings_account.html", tokens=own, shortest=sessions.SHORTEST_PASSWORD)


def _for_admins(request: Request, section: str, **readers: Any) -> Response:
    """Someone with a lower role gets the screen too, which then says why it is empty."""
    admin, is_admin = admin_of(request), may(user_of(request), "admin")
    lists = {name: read(admin) for name, read in readers.items()} if is_admin else {}
    return page(request, f"settings_{section}.html", roles=ROLES, **lists)


@router.get("/users")
def list_users(request: Request) -> Response:
    return _for_admins(request, "users", users=lambda admin: admin.users())


@router.get("/tokens")
def list_tokens(request: Request) -> Response:
    return _for_admins(request, "tokens", users=lambda admin: admin.users(), tokens=lambda admin: admin.tokens())


@router.get("/labels")
def list_protections(request: Request) -> Response:
    return page(request, "settings_labels.html", protections=admin_of(request).protections(), most=limits.APPROVALS)


@router.get("/webhooks")
def list_webhooks(request: Request) -> Response:
    return _for_admins(request, "webhooks", webhooks=lambda admin: admin.webhooks())


@router.get("/log")
def access_log(request: Request, before: Number = None) -> Response:
    return _for_admins(request, "log", events=lambda admin: admin.log(_LOG_PAGE + 1, before), size=lambda _: _LOG_PAGE)


@router.post("/users/add")
def add_user(request: Request, form: Fields) -> Response:
    role: Any = form.get("role")
    user = admin_of(request).add_user(form.get("name", "").strip(), role)
    if "is_service" in form:
        return done(request, url(request, "/settings/tokens"), f"Added {user.name}. Now create its token.")
    return _invitation(request, user.name)


@router.post("/users/invite")
def invite(request: Request, form: Fields) -> Response:
    return _invitation(request, form.get("name", ""))


def _invitation(request: Request, name: str) -> Response:
    link = address(request, admin_of(request).invite(name))
    return _secret(request, "invitation", link, "/settings/users", name)


def _secret(request: Request, kind: str, secret: str, back: str, subject: str) -> Response:
    return page(request, "secret.html", kind=kind, secret=secret, back=url(request, back), subject=subject)


@router.post("/users/role")
def set_role(request: Request, form: Fields) -> Response:
    role: Any = form.get("role")
    user = admin_of(request).set_role(form.get("name", ""), role)
    return _changed_access(request, "/settings/users", f"{user.name} now has the role {user.role}.")


@router.post("/users/disable")
def disable(request: Request, form: Fields) -> Response:
    user = admin_of(request).disable(form.get("name", ""))
    return _changed_access(request, "/settings/users", f"{user.name} can no longer sign in or use a token.")


@router.post("/users/enable")
def enable(request: Request, form: Fields) -> Response:
    user = admin_of(request).enable(form.get("name", ""))
    return _changed_access(request, "/settings/users", f"{user.name} is enabled again.")


@router.post("/tokens/create")
def create_token(request: Request, form: Fields) -> Response:
    name = form.get("user") or user_of(request).name
    token = admin_of(request).create_token(name, form.get("note", "").strip())
    return _secret(request, "token", token, "/settings/tokens" if "user" in form else "/settings", name)


@router.post("/tokens/revoke")
def revoke_token(request: Request, form: Fields) -> Response:
    admin_of(request).revoke_token(form.get("id", ""))
    return _changed_access(request, "/settings" if "is_own" in form else "/settings/tokens", "The token is revoked.")


def _changed_access(request: Request, path: str, notice: str) -> Response:
    service_of(request).tokens.expire()
    return done(request, url(request, path), notice)


@router.post("/labels/protect")
def protect(request: Request, form: Fields) -> Response:
    if (approvals := form.get("approvals", "")) not in map(str, range(limits.APPROVALS + 1)):
        raise InvalidArgumentError(f"a label needs from 0 to {limits.APPROVALS} approvals.")
    protection = admin_of(request).protect(form.get("label", "").strip(), int(approvals))
    return done(request, url(request, "/settings/labels"), f"The label {protection.label} is protected.")


@router.post("/labels/unprotect")
def unprotect(request: Request, form: Fields) -> Response:
    protection = admin_of(request).unprotect(form.get("label", ""))
    return done(request, url(request, "/settings/labels"), f"Any editor can now move {protection.label}.")


@router.post("/webhooks/add")
def add_webhook(request: Request, form: Fields) -> Response:
    topics: Any = form.getlist("topic")
    if not topics:
        raise InvalidArgumentError("a webhook needs something to tell of.", hint="Tick at least one kind of message.")
    webhook, secret = admin_of(request).add_webhook(form.get("url", "").strip(), topics)
    return _secret(request, "webhook", secret, "/settings/webhooks", webhook.host)


@router.post("/webhooks/{number}/test")
def send_test_message(request: Request, number: WebhookNumber) -> Response:
    admin_of(request).test_webhook(number)
    return done(request, url(request, "/settings/webhooks"), "A test message is on its way. Reload to see the result.")


@router.post("/webhooks/{number}/remove")
def remove_webhook(request: Request, number: WebhookNumber) -> Response:
    admin_of(request).remove_webhook(number)
    return done(request, url(request, "/settings/webhooks"), "The webhook is removed.")
