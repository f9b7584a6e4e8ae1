"""Opens an MLflow registry in such a way that nothing is ever written to it.

MLflow's client migrates any database that it opens, after which the owner's older MLflow no longer
starts. So the client gets a copy of a local registry, and a database server only if no migration is due.
"""

import logging
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sqlalchemy import URL, NullPool, column, create_engine, inspect, make_url, select, table

from prompeter.errors import DatabaseError, PrompeterError

_DATABASE_SERVERS = ("postgresql", "mysql", "mssql")


@contextmanager
def mlflow_client(uri: str) -> Iterator[Any]:
    """Yield an `MlflowClient` for `uri`, and turn whatever it raises into a DatabaseError."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    try:
        with TemporaryDirectory(prefix="prompeter-", ignore_cleanup_errors=True) as scratch, _reading_folders():
            yield _open(uri, Path(scratch))
    except PrompeterError:
        raise
    except Exception as error:  # The client passes on whatever its own drivers raise.
        reason = re.sub(r"(://[^/:@\s]*:)\S*@|(password=)\S+", r"\1\2***", str(error).partition("\n")[0])
        raise DatabaseError(f"cannot read the MLflow registry: {reason[:600]}", code="source_unreadable") from None


@contextmanager
def _reading_folders() -> Iterator[None]:
    """MLflow opens an `mlruns` folder, which it no longer develops, only when a variable allows it."""
    name = "MLFLOW_ALLOW_FILE_STORE"
    before, os.environ[name] = os.environ.get(name), "true"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before


def _open(uri: str, scratch: Path) -> Any:
    if uri.partition(":")[0] in ("databricks-uc", "uc"):
        raise DatabaseError(
            "prompts in Unity Catalog cannot be imported, since it lists them only one schema at a time.",
            code="source_unsupported",
            hint="Register them in an MLflow on sqlite:///mlflow.db, and import that.",
        )
    scheme = "" if os.path.exists(uri) else urlsplit(uri).scheme.partition("+")[0]
    if scheme == "sqlite":
        path = make_url(uri).database or ""
        return _client(_copy(url2pathname(urlsplit(path).path) if path.startswith("file:") else path, scratch))
    if scheme == "file":
        return _client(_copy(url2pathname(urlsplit(uri).path), scratch))
    if scheme in _DATABASE_SERVERS:
        reference = _sqlite_url(scratch / "reference.db")
        _client(reference)
        _require_schema_of(reference, uri)
        # The tracking store, which we do not read, would add its default experiment to the source.
        return _client(uri, tracking_uri=reference)
    return _client(uri if scheme or uri.startswith("databricks") else _copy(uri, scratch))


def _client(uri: str, tracking_uri: str | None = None) -> Any:
    try:
        from mlflow import MlflowClient
    except ImportError:
        raise PrompeterError(
            "this needs MLflow's client.",
            code="package_missing",
            hint="Install it with: pip install mlflow",
            details={"package": "mlflow"},
        ) from None
    # MLflow warns as it migrates our copy, and its words would make a user fear for the original.
    logger = logging.getLogger("mlflow.store.db.utils")
    logger.disabled, was_disabled = True, logger.disabled
    try:
        client = MlflowClient(tracking_uri=tracking_uri or uri, registry_uri=uri)
        client.search_prompts(max_results=1)  # The client opens its stores on first use.
    finally:
        logger.disabled = was_disabled
    return client


def _copy(path: str, scratch: Path) -> str:
    """Copy a SQLite file, or the registry in an `mlruns` folder, and return the URI of the copy."""
    source = Path(path).absolute()
    if os.path.isdir(source / "models"):
        shutil.copytree(source / "models", scratch / "mlruns/models")
        return str(scratch / "mlruns")
    if not os.path.isfile(source):
        raise _no_registry(path)
    with (
        closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original,
        closing(sqlite3.connect(scratch / "copy.db")) as copy,
    ):
        if not original.execute("SELECT 1 FROM sqlite_master WHERE name = 'registered_models'").fetchall():
            raise _no_registry(path)
        original.backup(copy)
    return _sqlite_url(scratch / "copy.db")


def _require_schema_of(reference: str, uri: str) -> None:
    """Refuse a database unless it has the tables and the revision that the installed MLflow makes."""
    (tables, revision), (wanted_tables, wanted_revision) = _schema(uri), _schema(reference)
    if "registered_models" not in tables:
        raise _no_registry("that address")
    if revision != wanted_revision or not wanted_tables <= tables:
        raise DatabaseError(
            "this database belongs to another release of MLflow, and the client that is installed here would "
            "migrate it, so it was not opened.",
            code="source_needs_migration",
            hint="Start your own `mlflow server` on it, and import from that server's http:// address.",
        )


def _schema(uri: str) -> tuple[set[str], str | None]:
    with create_engine(uri, poolclass=NullPool).connect() as connection:
        tables = set(inspect(connection).get_table_names())
        revision: Any = select(column("version_num")).select_from(table("alembic_version"))
        return tables, connection.scalar(revision) if "alembic_version" in tables else None


def _sqlite_url(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def _no_registry(where: str) -> DatabaseError:
    return DatabaseError(f"there is no MLflow registry at {where}.", code="source_not_found")
