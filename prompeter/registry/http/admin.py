"""Manages access through a server. `registry/admin.py` says what each method does."""

from collections.abc import Sequence
from typing import Any, TypeVar

from prompeter.registry.http.transport import Transport
from prompeter.registry.http.wire import reader_of
from prompeter.storage.query import checked_count
from prompeter.storage.team_records import AccessEvent, Protection, Role, Token, User, Webhook, WebhookTopic

T = TypeVar("T")


class HttpAdmin:
    def __init__(self, http: Transport) -> None:
        self._http = http

    def me(self) -> User:
        user: User = self._http.get("/me", reader_of(User))
        return user

    def users(self) -> list[User]:
        return self._http.items("/users", User)

    def add_user(self, name: str, role: Role) -> User:
        return self._change("/users/add", User, name=name, role=role)

    def set_role(self, name: str, role: Role) -> User:
        return self._change("/users/set-role", User, name=name, role=role)

    def disable(self, name: str) -> User:
        return self._change("/users/disable", User, name=name)

    def enable(self, name: str) -> User:
        return self._change("/users/enable", User, name=name)

    def invite(self, name: str) -> str:
        return self._http.post("/users/invite", lambda data: str(data["path"]), {"name": name})

    def tokens(self) -> list[Token]:
        return self._http.items("/tokens", Token)

    def create_token(self, user: str, note: str = "") -> str:
        return self._http.post("/tokens/create", lambda data: str(data["token"]), {"user": user, "note": note})

    def revoke_token(self, token: str) -> Token:
        return self._change("/tokens/revoke", Token, token=token)

    def protections(self) -> list[Protection]:
        return self._http.items("/protections", Protection)

    def protect(self, label: str, approvals: int | None = None) -> Protection:
        return self._change("/protections/protect", Protection, label=label, approvals=approvals)

    def unprotect(self, label: str) -> Protection:
        return self._change("/protections/unprotect", Protection, label=label)

    def webhooks(self) -> list[Webhook]:
        return self._http.items("/webhooks", Webhook)

    def add_webhook(self, url: str, topics: Sequence[WebhookTopic] = ()) -> tuple[Webhook, str]:
        body = {"url": url, "topics": list(topics)}
        return self._http.post(
            "/webhooks/add", lambda data: (reader_of(Webhook)(data["webhook"]), data["secret"]), body
        )

    def test_webhook(self, number: int) -> Webhook:
        return self._change("/webhooks/test", Webhook, number=number)

    def remove_webhook(self, number: int) -> Webhook:
        return self._change("/webhooks/remove", Webhook, number=number)

    def log(self, limit: int = 100, before: int | None = None) -> list[AccessEvent]:
        query = {"before": None if before is None else checked_count("before", before)}
        return self._http.pages("/access-log", AccessEvent, query, "before", checked_count("limit", limit))

    def _change(self, path: str, kind: type[T], /, **body: Any) -> T:
        result: T = self._http.post(path, reader_of(kind), body)  # type: ignore[arg-type]
        return result
