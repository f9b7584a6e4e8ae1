"""The routes for users, tokens, protected labels and webhooks."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from prompeter import limits
from prompeter.server.api import schemas
from prompeter.server.api.common import DEFAULT_PAGE, Before, Limit, StrictRoute, items_response, needing, page_response
from prompeter.server.api.schemas import list_of, model_of
from prompeter.server.bodies import Body, Number
from prompeter.server.callers import user_of
from prompeter.server.responses import json_response, records_response
from prompeter.server.state import admin_of, service_of
from prompeter.storage.team_records import AccessEvent, Protection, Role, Token, User, Webhook, WebhookTopic

router = APIRouter(tags=["access"], route_class=StrictRoute)
_ADMIN = needing("admin")
_SECRET = {"Cache-Control": "no-store"}


class UserName(Body):
    name: str


class UserRole(UserName):
    role: Role


class TokenRequest(Body):
    user: str
    note: str = ""


class TokenToRevoke(Body):
    token: Annotated[str, Field(description="The token's id, or the token itself.")]


class LabelName(Body):
    label: str


class ProtectionRequest(LabelName):
    approvals: Annotated[int, Field(ge=0, le=limits.APPROVALS)] | None = None


class WebhookRequest(Body):
    url: str
    topics: list[WebhookTopic] = Field(default_factory=list, description="With none, all.")


class WebhookNumber(Body):
    number: Number


def _with_effect_at_once(request: Request, record: Any) -> Response:
    service_of(request).tokens.expire()
    return records_response(record)


@router.get("/me", response_model=model_of(User))
async def get_me(request: Request) -> Response:
    """Get the user whom the token stands for."""
    return records_response(user_of(request))


@router.get("/users", response_model=list_of(User), **_ADMIN)
def list_users(request: Request) -> Response:
    """List the users."""
    return items_response(admin_of(request).users())


@router.post("/users/add", response_model=model_of(User), **_ADMIN)
def add_user(request: Request, body: UserRole) -> Response:
    """Add a user. A person then needs an invitation, and a service a token."""
    return records_response(admin_of(request).add_user(body.name, body.role))


@router.post("/users/set-role", response_model=model_of(User), **_ADMIN)
def set_role(request: Request, body: UserRole) -> Response:
    """Give a user another role."""
    return _with_effect_at_once(request, admin_of(request).set_role(body.name, body.role))


@router.post("/users/disable", response_model=model_of(User), **_ADMIN)
def disable_user(request: Request, body: UserName) -> Response:
    """Lock a user out, and delete their tokens."""
    return _with_effect_at_once(request, admin_of(request).disable(body.name))


@router.post("/users/enable", response_model=model_of(User), **_ADMIN)
def enable_user(request: Request, body: UserName) -> Response:
    """Let a disabled user in again."""
    return records_response(admin_of(request).enable(body.name))


@router.post("/users/invite", response_model=schemas.Invitation, **_ADMIN)
def invite_user(request: Request, body: UserName) -> Response:
    """Make a one-time link for setting a password."""
    return json_response({"path": admin_of(request).invite(body.name)}, _SECRET)


@router.get("/tokens", response_model=list_of(Token), **_ADMIN)
def list_tokens(request: Request) -> Response:
    """List the tokens, without their text."""
    return items_response(admin_of(request).tokens())


@router.post("/tokens/create", response_model=schemas.NewToken, **_ADMIN)
def create_token(request: Request, body: TokenRequest) -> Response:
    """Create a token that acts as a user. It is shown this once."""
    return json_response({"token": admin_of(request).create_token(body.user, body.note)}, _SECRET)


@router.post("/tokens/revoke", response_model=model_of(Token))
def revoke_token(request: Request, body: TokenToRevoke) -> Response:
    """Revoke a token: one's own, or as an admin any."""
    return _with_effect_at_once(request, admin_of(request).revoke_token(body.token))


@router.get("/protections", response_model=list_of(Protection))
def list_protections(request: Request) -> Response:
    """List the protected labels."""
    return items_response(admin_of(request).protections())


@router.post("/protections/protect", response_model=model_of(Protection), **_ADMIN)
def protect_label(request: Request, body: ProtectionRequest) -> Response:
    """Let only releasers move a label or, with `approvals`, only a proposal."""
    return records_response(admin_of(request).protect(body.label, body.approvals))


@router.post("/protections/unprotect", response_model=model_of(Protection), **_ADMIN)
def unprotect_label(request: Request, body: LabelName) -> Response:
    """Let editors move a label again."""
    return records_response(admin_of(request).unprotect(body.label))


@router.get("/webhooks", response_model=list_of(Webhook), **_ADMIN)
def list_webhooks(request: Request) -> Response:
    """List the webhooks."""
    return items_response(admin_of(request).webhooks())


@router.post("/webhooks/add", response_model=schemas.NewWebhook, **_ADMIN)
def add_webhook(request: Request, body: WebhookRequest) -> Response:
    """Add a webhook. The secret that signs its messages is shown this once."""
    webhook, secret = admin_of(request).add_webhook(body.url, body.topics)
    return json_response({"webhook": webhook._asdict(), "secret": secret}, _SECRET)


@router.post("/webhooks/test", response_model=model_of(Webhook), **_ADMIN)
def queue_test_message(request: Request, body: WebhookNumber) -> Response:
    """Queue a test message for a webhook."""
    return records_response(admin_of(request).test_webhook(body.number))


@router.post("/webhooks/remove", response_model=model_of(Webhook), **_ADMIN)
def remove_webhook(request: Request, body: WebhookNumber) -> Response:
    """Remove a webhook, with its pending deliveries."""
    return records_response(admin_of(request).remove_webhook(body.number))


@router.get("/access-log", response_model=list_of(AccessEvent, int), **_ADMIN)
def read_access_log(request: Request, limit: Limit = DEFAULT_PAGE, before: Before = None) -> Response:
    """List the changes to users, tokens, protection and webhooks, newest first."""
    return page_response(admin_of(request).log(limit + 1, before), limit, lambda event: event.number)
