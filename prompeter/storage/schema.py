"""Which schemas this release can use, and running the migrations."""

import threading
from typing import Any

from sqlalchemy import Connection, column, select, table

from prompeter.errors import DatabaseError
from prompeter.storage import forks
from prompeter.storage.dialect import no_registry
from prompeter.storage.tables import REVISION, REVISION_TABLE, compatibility

_REVISION: Any = select(column("version_num")).select_from(table(REVISION_TABLE))


class _Alembic:
    """Alembic keeps its state in module globals, so a process runs one migration at a time."""

    def __init__(self) -> None:
        self.after_fork()
        forks.reset_in_child(self)

    def after_fork(self) -> None:
        self.lock = threading.Lock()


_alembic = _Alembic()


class OldSchemaError(DatabaseError):
    code = "schema_too_old"


def revision_of(connection: Connection) -> str | None:
    revision: str | None = connection.execute(_REVISION).scalar()
    return revision


def is_older(revision: str) -> bool:
    return len(revision) == len(REVISION) and revision.isdigit() and "0000" < revision < REVISION


def require_current(revision: str | None, label: str) -> None:
    if revision is None:
        raise no_registry(label)
    if revision != REVISION:
        message = f"{label}: its schema is at {revision!r}, and this release uses {REVISION!r}."
        if is_older(revision):
            raise OldSchemaError(message, hint="Have its owner call upgrade() on the registry.")
        raise DatabaseError(message, code="schema_too_new", hint="It is newer: upgrade Prompeter.")


def require_readable(connection: Connection, label: str) -> None:
    """Accept this release's schema, and a newer one which says that this release may still read it."""
    revision = revision_of(connection)
    if revision is not None and revision > REVISION:
        oldest_reader = connection.execute(select(compatibility.c.oldest_reader)).scalar()
        if oldest_reader is not None and oldest_reader <= REVISION:
            return
    require_current(revision, label)


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "prompeter.migrations:")
    with _alembic.lock:
        command.upgrade(config, REVISION)


def migrate_if_older(connection: Connection) -> bool:
    """Return False if there is nothing to do, as when another thread or process has just upgraded the database."""
    revision = revision_of(connection)
    if was_older := revision is not None and is_older(revision):
        migrate(connection)
    return was_older
