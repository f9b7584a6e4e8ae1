"""Which database a URL or a path means."""

import os
import re
from urllib.parse import unquote, urlsplit

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from prompeter.errors import DatabaseError
from prompeter.storage.dialect import Dialect
from prompeter.storage.sqlite import SQLite

Address = str | os.PathLike[str] | URL | None

_MISTYPED_URL = re.compile(r"(?i)(postgres(ql)?|sqlite)[+\w]*:|.*\bpassword\s*=|([^/\\]{2,}|.*//[^/]*):.*@")
# Several hosts, or a socket's path with its slashes written as %2F. SQLAlchemy reads neither.
_LIBPQ_HOSTS = re.compile(r"(?is)(postgres[+\w]*://(?:[^:/]*(?::[^@]*)?@)?+)([^/?]*[,%][^/?]*)(.*)")


def open_dialect(db: Address) -> Dialect:
    """Read a URL or a path; by default $PROMPETER_DB, else ./prompeter.db."""
    if isinstance(db, os.PathLike):
        return SQLite(os.fspath(db))
    if db is None or db == "":
        db = os.environ.get("PROMPETER_DB") or "prompeter.db"
    if not isinstance(db, str | URL):
        raise _invalid(f"a database cannot be given as {type(db).__name__}.")
    # None of these messages repeats its input, which may hold a password in an unexpected place.
    if isinstance(db, str) and "://" not in db:
        if _MISTYPED_URL.match(db):
            raise _invalid("the database is neither a path nor a URL.")
        return SQLite(db)
    hosts = ""
    if isinstance(db, str) and (parts := _LIBPQ_HOSTS.fullmatch(db := db.strip())):
        db, hosts = parts[1] + parts[3], parts[2]
    try:
        url = make_url(db)
    except (ArgumentError, ValueError):
        raise _invalid("the database URL cannot be read.") from None
    kind, query = url.get_backend_name().lower(), dict(url.query)
    if kind == "sqlite":
        path = url.database or ""
        return SQLite(unquote(urlsplit(path).path) if query.pop("uri", None) else path, query)
    if kind not in ("postgresql", "postgres"):
        raise _invalid(f"only SQLite and PostgreSQL are supported, not {kind!r}.")
    try:
        from prompeter.storage.postgresql import PostgreSQL
    except ImportError:
        raise DatabaseError(
            "PostgreSQL needs the driver psycopg.",
            code="package_missing",
            hint="Install it with: pip install 'psycopg[binary]'",
            details={"package": "psycopg"},
        ) from None
    return PostgreSQL(url, hosts)


def _invalid(message: str) -> DatabaseError:
    hint = "Use a file's path, or postgresql://user:password@host/database."
    return DatabaseError(message, code="invalid_database_url", hint=hint)
