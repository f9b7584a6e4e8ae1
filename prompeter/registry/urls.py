"""Which database a URL or a path means."""

import os
import re
from urllib.parse import unquote, urlsplit

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from prompeter.errors import DatabaseError
from prompeter.files.disk import StrPath
from prompeter.registry.backends import _EXAMPLE, Backend, SQLite


def open_backend(db: StrPath | URL | None) -> Backend:
    """Read a URL or a path; by default $PROMPETER_DB, else ./prompeter.db."""
    if isinstance(db, os.PathLike):
        return SQLite(os.fspath(db))
    if db is None or db == "":
        db = os.environ.get("PROMPETER_DB") or "prompeter.db"
    if not isinstance(db, str | URL):
        raise DatabaseError(f"a database cannot be given as {type(db).__name__}. {_EXAMPLE}")
    # None of these messages repeats its input, which may hold a password in an unexpected place.
    if isinstance(db, str) and "://" not in db:
        if re.match(r"(?i)(postgres(ql)?|sqlite)[+\w]*:|.*\bpassword\s*=|([^/\\]{2,}|.*//[^/]*):.*@", db):
            raise DatabaseError(f"the database is neither a path nor a URL. {_EXAMPLE}")
        return SQLite(db)
    try:
        url = make_url(db.strip() if isinstance(db, str) else db)
    except (ArgumentError, ValueError):
        raise DatabaseError(f"the database URL cannot be read. {_EXAMPLE}") from None
    kind, query = url.get_backend_name().lower(), dict(url.query)
    if kind == "sqlite":
        path = url.database or ""
        return SQLite(unquote(urlsplit(path).path) if query.pop("uri", None) else path, query)
    if kind not in ("postgresql", "postgres"):
        raise DatabaseError(f"only SQLite and PostgreSQL are supported, not {kind!r}. {_EXAMPLE}")
    try:
        from prompeter.registry.postgresql import PostgreSQL
    except ImportError:
        raise DatabaseError(
            "PostgreSQL needs the driver psycopg. Install it with: pip install 'psycopg[binary]'"
        ) from None
    return PostgreSQL(url)
