"""Manages access in a database. `admin.py` says what each method does; a server calls these for its users."""

import re
import secrets
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import get_args

from prompeter import limits
from prompeter.errors import ConflictError, InvalidArgumentError, NotFoundError, brief, did_you_mean, quoted
from prompeter.names import fold, label_key
from prompeter.registry.permissions import ROLES, require
from prompeter.registry.webhook_addresses import checked_url, private_addresses_allowed
from prompeter.storage import proposals, users, webhooks
from prompeter.storage.database import Database
from prompeter.storage.query import checked_count, checked_text
from prompeter.storage.readers import OrEmpty, Reader, Transaction
from prompeter.storage.team_records import AccessEvent, Protection, Role, Token, User, Webhook, WebhookTopic
from prompeter.storage.users import CredentialKind

TOKEN_PREFIX = "ppt_"  # This lets a scanner for secrets recognise a token.
INVITATION_LIFE = timedelta(days=2)

_USER_NAME = re.compile(r"\w(?:[\w.@+ -]{0,98}[\w.])?")
_TOPICS: tuple[WebhookTopic, ...] = get_args(WebhookTopic)


class DatabaseAdmin:
    def __init__(self, database: Database, author: str, user: User | None) -> None:
        self._database, self._author, self._user = database, author, user

    def me(self) -> User:
        return self._user or User(self._author, "admin")

    def users(self) -> list[User]:
        return list(users.all_users(self._reader("list users")).values())

    def add_user(self, name: str, role: Role) -> User:
        user = User(checked_user_name(name), _checked_role(role))
        with self._changing("add a user") as transaction:
            if other := users.all_users(transaction).get(fold(name)):
                raise ConflictError(f"there is a user {other.name!r} already.", code="user_exists")
            users.insert_user(transaction, user)
            self._log(transaction, "user added", f"{name} as {role}")
        return user

    def set_role(self, name: str, role: Role) -> User:
        return self._update(name, f"role set to {_checked_role(role)}", role=role)

    def disable(self, name: str) -> User:
        return self._update(name, "user disabled", disabled=True)

    def enable(self, name: str) -> User:
        return self._update(name, "user enabled", disabled=False)

    def _update(self, name: str, action: str, role: Role | None = None, disabled: bool | None = None) -> User:
        with self._changing("change a user") as transaction:
            old = _find(everyone := users.all_users(transaction), name)
            new = old._replace(role=role or old.role, disabled=old.disabled if disabled is None else disabled)
            admins = [each for each in everyone.values() if _is_admin(each)]
            if admins == [old] and not _is_admin(new):
                message = f"{old.name} is the last admin."
                raise ConflictError(message, code="last_admin", hint="Make someone else an admin first.")
            if new != old:
                users.update_user(transaction, name, role=new.role, disabled=new.disabled)
                self._log(transaction, action, old.name)
            if new.disabled:
                users.delete_credentials(transaction, name, "token", "session", "invitation")
            if can_sign_in_as_admin(new):
                users.delete_credentials(transaction, None, "setup")
        return new

    def invite(self, name: str) -> str:
        with self._changing("invite a user") as transaction:
            user = _find_enabled(transaction, name)
            users.delete_credentials(transaction, name, "invitation")
            self._log(transaction, "user invited", user.name)
            return f"/invitation/{issue(transaction, 'invitation', user.name, INVITATION_LIFE)}"

    def tokens(self) -> list[Token]:
        return list(users.tokens(self._reader("list tokens")).values())

    def create_token(self, user: str, note: str = "") -> str:
        if len(checked_text("note", note)) > limits.NAME_LENGTH:
            raise InvalidArgumentError(f"a token's note has at most {limits.NAME_LENGTH} characters.")
        is_own = self._user is not None and fold(checked_text("name", user)) == fold(self._user.name)
        with self._changing("create a token for someone else", "viewer" if is_own else "admin") as transaction:
            name = _find_enabled(transaction, user).name
            token = issue(transaction, "token", name, note=note)
            self._log(transaction, "token created", f"{users.digest_of_secret(token)[: users.ID_LENGTH]} for {name}")
        return token

    def revoke_token(self, token: str) -> Token:
        given = checked_text("token", token).strip()
        with self._changing("revoke a token", "viewer") as transaction:
            for digest, found in users.tokens(transaction).items():
                if given == found.id or users.digest_of_secret(given) == digest:
                    if self._user and found.user != self._user.name:
                        require(self._user, "admin", "revoke someone else's token")
                    users.delete_credential(transaction, digest)
                    self._log(transaction, "token revoked", f"{found.id} of {found.user}")
                    return found
        # What was given may be a secret with a slip in it, so it is not repeated.
        raise NotFoundError("there is no such token.", code="token_not_found", hint="Give the id of a listed token.")

    def protections(self) -> list[Protection]:
        return proposals.all_protections(OrEmpty(self._database))

    def protect(self, label: str, approvals: int | None = None) -> Protection:
        if approvals is not None and checked_count("approvals", approvals) > limits.APPROVALS:
            raise InvalidArgumentError(f"a label can need at most {limits.APPROVALS} approvals.")
        label = label_key(label)
        with self._changing("protect a label") as transaction:
            before = proposals.approvals_for(transaction, label)
            approvals = (before or 0) if approvals is None else approvals
            if before != approvals:
                proposals.set_protection(transaction, label, approvals)
                self._log(transaction, "label protected", f"{label}, approvals: {approvals}")
        return Protection(label, approvals)

    def unprotect(self, label: str) -> Protection:
        label = label_key(label)
        with self._changing("unprotect a label") as transaction:
            if (approvals := proposals.approvals_for(transaction, label)) is None:
                raise NotFoundError(f"the label {label!r} is not protected.", code="label_not_protected")
            proposals.set_protection(transaction, label, None)
            self._log(transaction, "label unprotected", label)
        return Protection(label, approvals)

    def webhooks(self) -> list[Webhook]:
        return webhooks.all_webhooks(self._reader("list webhooks"))

    def add_webhook(self, url: str, topics: Sequence[WebhookTopic] = ()) -> tuple[Webhook, str]:
        host = checked_url(checked_text("URL", url), allow_private=private_addresses_allowed()).netloc
        if unknown := [topic for topic in topics if topic not in _TOPICS]:
            raise InvalidArgumentError(f"unknown topic {brief(unknown[0])}. The topics are {quoted(_TOPICS)}.")
        chosen = [topic for topic in _TOPICS if topic in topics or not topics]
        secret = f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"
        with self._changing("add a webhook") as transaction:
            if len(webhooks.all_webhooks(transaction)) >= limits.WEBHOOKS:
                raise ConflictError(f"a registry has at most {limits.WEBHOOKS} webhooks.", code="limit_exceeded")
            number = webhooks.insert_webhook(transaction, url, host, chosen, secret)
            self._log(transaction, "webhook added", f"{number} to {host}")
            return _find_webhook(transaction, number), secret

    def test_webhook(self, number: int) -> Webhook:
        with self._changing("test a webhook") as transaction:
            _find_webhook(transaction, number)
            webhooks.set_disabled(transaction, number, False)
            webhooks.finish(transaction, number, [], "")
            webhooks.queue(transaction, [number], ("webhook.test", {"author": self._author}))
            return _find_webhook(transaction, number)

    def remove_webhook(self, number: int) -> Webhook:
        with self._changing("remove a webhook") as transaction:
            found = _find_webhook(transaction, number)
            webhooks.delete_webhook(transaction, number)
            self._log(transaction, "webhook removed", f"{number} to {found.host}")
        return found

    def log(self, limit: int = 100, before: int | None = None) -> list[AccessEvent]:
        below = None if before is None else checked_count("before", before)
        return users.access_events(self._reader("read the log of access"), checked_count("limit", limit), below)

    def _reader(self, action: str) -> Reader:
        require(self._user, "admin", action)
        return self._database

    @contextmanager
    def _changing(self, action: str, role: Role = "admin") -> Iterator[Transaction]:
        require(self._user, role, action)
        self._database.create_if_missing()
        with self._database.writing() as transaction:
            yield transaction

    def _log(self, transaction: Transaction, action: str, subject: str) -> None:
        users.log_access(transaction, self._author, action, subject)


def issue(
    transaction: Transaction, kind: CredentialKind, name: str | None, life: timedelta | None = None, note: str = ""
) -> str:
    """Store the hash of a new credential, and return its text."""
    secret = TOKEN_PREFIX * (kind == "token") + secrets.token_urlsafe(32)
    expires = datetime.now(UTC) + life if life else None
    users.insert_credential(transaction, kind, users.digest_of_secret(secret), name, note, expires)
    return secret


def can_sign_in_as_admin(user: User) -> bool:
    return _is_admin(user) and user.has_password


def checked_user_name(name: str) -> str:
    if not isinstance(name, str) or not _USER_NAME.fullmatch(name):
        message = f"a user's name is up to 100 letters, digits, spaces and any of '._@+-', not {brief(name)}."
        raise InvalidArgumentError(message, code="invalid_user_name")
    return name


def _is_admin(user: User) -> bool:
    return user.role == "admin" and not user.disabled


def _checked_role(role: Role) -> Role:
    if role not in ROLES:
        raise InvalidArgumentError(f"unknown role {brief(role)}. The roles are {quoted(ROLES)}.")
    return role


def _find(everyone: dict[str, User], name: str) -> User:
    if (user := everyone.get(fold(checked_text("name", name)))) is None:
        hint = did_you_mean(name, (each.name for each in everyone.values())).strip()
        raise NotFoundError(f"there is no user {brief(name)}.", code="user_not_found", hint=hint)
    return user


def _find_enabled(reader: Reader, name: str) -> User:
    if (user := _find(users.all_users(reader), name)).disabled:
        raise ConflictError(f"{user.name} is disabled.", code="user_disabled", hint="Enable the user first.")
    return user


def _find_webhook(reader: Reader, number: int) -> Webhook:
    for webhook in webhooks.all_webhooks(reader):
        if webhook.number == number:
            return webhook
    raise NotFoundError(f"there is no webhook {brief(number)}.", code="webhook_not_found")
