"""Passwords, signing in, and the one-time links for setting a password."""

import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from prompeter.errors import AccessError, ConflictError, InvalidArgumentError, NotFoundError
from prompeter.names import fold
from prompeter.registry.database_admin import can_sign_in_as_admin, checked_user_name, issue
from prompeter.server.responses import HttpError
from prompeter.storage import users
from prompeter.storage.database import Database
from prompeter.storage.readers import OrEmpty, Reader, Transaction
from prompeter.storage.team_records import User
from prompeter.storage.users import digest_of_secret

COOKIE = "prompeter_session"
SESSION_LIFE = timedelta(days=14)
SETUP_LIFE = timedelta(hours=1)
SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 1000

ATTEMPT_WINDOW = timedelta(minutes=15)
ATTEMPTS = {"name and address": 10, "address": 50, "name": 100}
"""The failed sign-ins that are allowed within the window. A stranger at one address cannot lock a user out."""

# These are OWASP's parameters. With one hash at a time, a flood of sign-ins takes 19 MiB and no more.
_hasher, _hashing = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1), threading.Lock()


def user_of(database: Database, cookie: str) -> User | None:
    return users.holder(database.lookups, "session", digest_of_secret(cookie))


def sign_in(database: Database, name: str, password: str, address: str) -> str:
    """Return the cookie of a new session."""
    name = name.strip()
    counted = {"name and address": f"{fold(name)}\n{address}", "address": address, "name": fold(name)}
    allowed = {digest_of_secret(f"{kind}\n{subject}"): ATTEMPTS[kind] for kind, subject in counted.items()}
    since = datetime.now(UTC) - ATTEMPT_WINDOW
    _refuse_too_many(database, allowed, since)  # A flood ends here, and never takes the write lock.
    with database.writing() as transaction:  # The try is counted first, so that tries in parallel count too.
        _refuse_too_many(transaction, allowed, since)
        users.count_attempt(transaction, list(allowed), since, 1)
        stored = users.password_hash_of(transaction, name) if name.isprintable() else None
    if _matches(stored, password):
        with database.writing() as transaction:
            if users.password_hash_of(transaction, name) == stored:
                users.count_attempt(transaction, list(allowed), since, -1)
                return issue(transaction, "session", name, SESSION_LIFE)
    raise AccessError("the name or the password is wrong.", code="not_signed_in")


def sign_out(database: Database, cookie: str) -> None:
    with database.writing() as transaction:
        users.delete_credential(transaction, digest_of_secret(cookie))


def _refuse_too_many(reader: Reader, allowed: dict[str, int], since: datetime) -> None:
    if any(count >= allowed[subject] for subject, count in users.attempts(reader, allowed, since).items()):
        message = f"there were too many failed tries. Wait {ATTEMPT_WINDOW.seconds // 60} minutes."
        raise HttpError(429, message, "too_many_attempts", {"Retry-After": str(ATTEMPT_WINDOW.seconds)})


def _matches(stored: str | None, password: str) -> bool:
    """An unknown name takes as long as a wrong password, so that the time tells nothing."""
    against = stored or _hash_of_nothing()
    with _hashing, suppress(VerificationError, InvalidHashError):
        return _hasher.verify(against, _as_bytes(password)) and stored is not None
    return False


@cache
def _hash_of_nothing() -> str:
    return _hash("")


def _hash(password: str) -> str:
    with _hashing:
        return _hasher.hash(_as_bytes(password))


def _as_bytes(password: str) -> bytes:
    return normalize("NFKC", password).encode(errors="replace")


def invited_user(reader: Reader, link: str) -> User:
    if (user := users.holder(reader, "invitation", digest_of_secret(link))) is None:
        raise _dead_link("Ask an admin for a new one.")
    return user


def accept_invitation(database: Database, link: str, password: str) -> str:
    """Set a password, and return the cookie of a new session."""
    invited_user(database, link)
    password_hash = _new_hash(password)
    with database.writing() as transaction:
        return _set_password(transaction, invited_user(transaction, link), password_hash)


def change_password(database: Database, user: User, old: str, new: str, address: str) -> str:
    """Set another password, and return the cookie of a new session. A wrong `old` counts as a failed sign-in."""
    password_hash = _new_hash(new)
    try:
        sign_in(database, user.name, old, address)
    except AccessError:
        raise InvalidArgumentError("the present password is wrong.", code="invalid_password") from None
    with database.writing() as transaction:
        return _set_password(transaction, user, password_hash)


def new_setup_link(database: Database) -> str | None:
    """Return the path of a link that creates the first admin, unless there is an admin who can sign in."""
    if _has_admin(OrEmpty(database)):
        return None
    database.create_if_missing()
    with database.writing() as transaction:
        return f"/setup/{issue(transaction, 'setup', None, SETUP_LIFE)}"


def check_setup_link(reader: Reader, link: str) -> None:
    if not users.is_valid(reader, "setup", digest_of_secret(link)) or _has_admin(reader):
        raise _dead_link("If there is no admin yet, restart the server for a new one.")


def create_first_admin(database: Database, link: str, name: str, password: str) -> str:
    check_setup_link(database, link)
    user, password_hash = User(checked_user_name(name.strip()), "admin"), _new_hash(password)
    with database.writing() as transaction:
        check_setup_link(transaction, link)
        if (existing := users.all_users(transaction).get(fold(user.name))) is None:
            users.insert_user(transaction, user)
            users.log_access(transaction, user.name, "user added", f"{user.name} as admin")
        elif existing.role != "admin" or existing.disabled:
            raise ConflictError(f"there is a user {existing.name!r} already. Choose another name.", code="user_exists")
        return _set_password(transaction, existing or user, password_hash)


def _has_admin(reader: Reader) -> bool:
    return any(map(can_sign_in_as_admin, users.all_users(reader).values()))


def _new_hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        message = f"a password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters."
        raise InvalidArgumentError(message, code="invalid_password")
    return _hash(password)


def _set_password(transaction: Transaction, user: User, password_hash: str) -> str:
    """Whoever had the old password, or another link, is signed out."""
    users.update_user(transaction, user.name, password_hash=password_hash)
    users.delete_credentials(transaction, user.name, "session", "invitation")
    if user.role == "admin":
        users.delete_credentials(transaction, None, "setup")
    users.log_access(transaction, user.name, "password set", user.name)
    return issue(transaction, "session", user.name, SESSION_LIFE)


def _dead_link(hint: str) -> NotFoundError:
    return NotFoundError("this link has been used or has expired.", code="link_not_found", hint=hint)
