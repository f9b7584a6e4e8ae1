"""Users, their credentials, their tries to sign in, and the log of changes to access."""

from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal

from sqlalchemy import bindparam, delete, false, insert, or_, select, update

from prompeter.names import fold
from prompeter.storage.readers import Reader, Transaction, next_number
from prompeter.storage.records import timestamp
from prompeter.storage.team_records import AccessEvent, Token, User
from prompeter.storage.team_tables import access_log, credentials, sign_in_attempts, users

CredentialKind = Literal["token", "session", "invitation", "setup"]

ID_LENGTH = 12
"""A token is known by this many digits of its digest, which give nothing away."""

_u, _c = users.c, credentials.c
_USER = (_u.user_name, _u.role, _u.disabled, _u.password_hash.is_not(None))
_VALID = _c.kind == bindparam("kind"), or_(_c.expires_at.is_(None), _c.expires_at > bindparam("now"))
_HOLDERS: Any = select(_c.digest, *_USER).join_from(credentials, users).where(*_VALID, _u.disabled == false())
_HOLDER = _HOLDERS.where(_c.digest == bindparam("digest"))


def digest_of_secret(secret: str) -> str:
    """A plain hash is enough, since every credential is 256 random bits."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def all_users(reader: Reader) -> dict[str, User]:
    """Return every user, by key."""
    return {key: _user(row) for key, *row in reader.rows(select(_u.user_key, *_USER).order_by(_u.user_key))}


def password_hash_of(reader: Reader, name: str) -> str | None:
    rows = reader.rows(select(_u.password_hash).where(_u.user_key == fold(name), _u.disabled == false()))
    return rows[0][0] if rows else None


def insert_user(transaction: Transaction, user: User) -> None:
    transaction.run(insert(users).values(user_key=fold(user.name), user_name=user.name, role=user.role, disabled=False))


def update_user(transaction: Transaction, name: str, **columns: Any) -> None:
    transaction.run(update(users).where(_u.user_key == fold(name)).values(columns))


def holders(reader: Reader, kind: CredentialKind) -> dict[str, User]:
    """Return the user of every valid credential of a kind, by its digest."""
    return {digest: _user(row) for digest, *row in reader.rows(_HOLDERS, {"kind": kind, "now": timestamp()})}


def holder(reader: Reader, kind: CredentialKind, digest: str) -> User | None:
    rows = reader.rows(_HOLDER, {"kind": kind, "now": timestamp(), "digest": digest})
    return _user(rows[0][1:]) if rows else None


def is_valid(reader: Reader, kind: CredentialKind, digest: str) -> bool:
    return bool(reader.rows(select(_c.digest).where(*_VALID, _c.digest == digest), {"kind": kind, "now": timestamp()}))


def tokens(reader: Reader) -> dict[str, Token]:
    """Return every token by its digest, oldest first."""
    statement = select(_c.digest, _u.user_name, _c.note, _c.created_at).join_from(credentials, users)
    return {
        digest: Token(digest[:ID_LENGTH], user, note, datetime.fromisoformat(created_at))
        for digest, user, note, created_at in reader.rows(statement.where(_c.kind == "token").order_by(_c.created_at))
    }


def insert_credential(
    transaction: Transaction, kind: CredentialKind, digest: str, name: str | None, note: str, expires: datetime | None
) -> None:
    transaction.run(delete(credentials).where(_c.expires_at <= timestamp()))
    row = {"digest": digest, "user_key": name and fold(name), "kind": kind, "note": note, "created_at": timestamp()}
    transaction.run(insert(credentials).values(**row, expires_at=expires and timestamp(expires)))


def delete_credential(transaction: Transaction, digest: str) -> None:
    transaction.run(delete(credentials).where(_c.digest == digest))


def delete_credentials(transaction: Transaction, name: str | None, *kinds: CredentialKind) -> None:
    transaction.run(delete(credentials).where(_c.user_key == (name and fold(name)), _c.kind.in_(kinds)))


def attempts(reader: Reader, subjects: Iterable[str], since: datetime) -> dict[str, int]:
    a = sign_in_attempts.c
    return dict(reader.rows(select(a.subject, a.attempts).where(a.subject.in_(subjects), a.since > timestamp(since))))


def count_attempt(transaction: Transaction, subjects: list[str], since: datetime, step: int) -> None:
    """Add `step` to each count. A count that began before `since` starts again."""
    a = sign_in_attempts.c
    transaction.run(delete(sign_in_attempts).where(a.since <= timestamp(since)))
    counted = attempts(transaction, subjects, since)
    transaction.run(update(sign_in_attempts).where(a.subject.in_(counted)).values(attempts=a.attempts + step))
    new = [
        {"subject": subject, "attempts": step, "since": timestamp()} for subject in subjects if subject not in counted
    ]
    transaction.insert(sign_in_attempts, new if step > 0 else [])


def log_access(transaction: Transaction, author: str, action: str, subject: str) -> None:
    row = {"action": action, "subject": subject, "author": author, "created_at": timestamp()}
    transaction.insert(access_log, [{"number": next_number(transaction, access_log), **row}])


def access_events(reader: Reader, limit: int, before: int | None) -> list[AccessEvent]:
    statement = select(access_log).order_by(access_log.c.number.desc()).limit(limit)
    return [
        AccessEvent(row.number, row.action, row.subject, row.author, datetime.fromisoformat(row.created_at))
        for row in reader.rows(statement if before is None else statement.where(access_log.c.number < before))
    ]


def _user(row: Any) -> User:
    name, role, disabled, has_password = row
    return User(name, role, bool(disabled), bool(has_password))
