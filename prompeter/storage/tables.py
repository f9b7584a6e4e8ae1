"""The tables of prompts as the newest migration leaves them. `team_tables.py` has the others."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    ForeignKeyConstraint,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    bindparam,
    false,
    select,
    text,
)

PREFIX = "prompeter_"
REVISION_TABLE = "prompeter_alembic_version"
REVISION = "0002"

KEY = Text().with_variant(Text(collation="C"), "postgresql")
"""Text that sorts by code point, so that both databases list it in one order."""

KEYS: Any = bindparam("keys", expanding=True)
"""The list that `readers.rows_for` passes to a statement."""

metadata = MetaData()


def _version_key() -> tuple[Column[Any], ...]:
    return Column("name_key", KEY, primary_key=True), Column("version", Integer, primary_key=True)


def texts(*columns: str) -> list[Column[str]]:
    return [Column(column, Text, nullable=False) for column in columns]


def _of_name(name: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["name_key"], [names.c.name_key], name=name)


def _of_version(name: str, key: str = "name_key", version: str = "version") -> ForeignKeyConstraint:
    return ForeignKeyConstraint([key, version], [versions.c.name_key, versions.c.version], name=name)


names = Table(
    "prompeter_names",
    metadata,
    Column("name_key", KEY, primary_key=True),
    Column("name", Text, nullable=False),
    Column("last_version", Integer, nullable=False),  # This outlives a purge, so that no number is reused.
    Column("latest", Integer),  # None when every version is purged.
    Column("archived", Boolean, nullable=False),
    # The last version that an import published or found unchanged: None if that is the latest, and 0 if there is none.
    Column("imported", Integer),
    Column("based_on", Integer, nullable=False, server_default="0"),  # The highest in any imported file.
    Column("tags", Text, nullable=False, server_default=""),  # One per line.
    Column("renamed_to", KEY),  # A former name keeps its row, which reserves it and leads to the present name.
    # Every change to a name counts this up, so a writer can tell that its plan is out of date.
    Column("revision", Integer, nullable=False, server_default="0"),
    sqlite_with_rowid=False,
)

# The long columns come last: SQLite reads a row from its start. Times are ISO 8601 text in UTC,
# which both databases return unchanged.
versions = Table(
    "prompeter_versions",
    metadata,
    *_version_key(),
    Column("digest", KEY, nullable=False),
    Column("kind", Text, nullable=False),
    Column("task", Text),
    Column("style", Text),
    Column("language", Text),
    *texts("keywords", "created_at", "author", "message", "description", "document", "search_text"),
    _of_name("prompeter_versions_name"),
    Index("prompeter_versions_by_digest", "name_key", "digest", "version"),
    Index("prompeter_versions_by_digest_alone", "digest"),
)

# The indexes are in the order of search results, so a page costs the same in a registry of any size.
keywords = Table(
    "prompeter_keywords",
    metadata,
    *_version_key(),
    Column("keyword", KEY, primary_key=True),
    Column("is_latest", Boolean, nullable=False),
    Column("is_tag", Boolean, nullable=False, server_default=false()),  # Only the name has it, not the document.
    _of_version("prompeter_keywords_version"),
    Index("prompeter_keywords_of_any_version", "keyword", "name_key", "version"),
    Index(
        "prompeter_keywords_of_latest",
        *("keyword", "name_key", "version", "is_latest"),
        sqlite_where=text("is_latest = 1"),
        postgresql_where=text("is_latest"),
    ),
    sqlite_with_rowid=False,
)

dependencies = Table(
    "prompeter_dependencies",
    metadata,
    *_version_key(),
    Column("target", KEY, primary_key=True),  # The name as the template's text has it.
    Column("base_key", KEY, nullable=False),
    Column("base_version", Integer, nullable=False),
    _of_version("prompeter_dependencies_version"),
    _of_version("prompeter_dependencies_base", "base_key", "base_version"),
    Index("prompeter_dependencies_by_base", "base_key", "base_version"),
    sqlite_with_rowid=False,
)

labels = Table(
    "prompeter_labels",
    metadata,
    Column("name_key", KEY, primary_key=True),
    Column("label", KEY, primary_key=True),
    Column("version", Integer, nullable=False),
    _of_version("prompeter_labels_version"),
    Index("prompeter_labels_by_label", "label", "name_key", "version"),
    sqlite_with_rowid=False,
)

# An event refers to its name alone, since the log must outlive a purged version.
events = Table(
    "prompeter_events",
    metadata,
    Column("name_key", KEY, primary_key=True),
    Column("sequence", Integer, primary_key=True),
    Column("action", Text, nullable=False),
    Column("label", Text),
    Column("version", Integer),
    Column("previous", Integer),
    *texts("breaking", "created_at", "author", "message"),
    Column("release", Integer),
    Column("undone_by", Integer),  # The rollback that took this move back.
    Column("subject", Text),
    _of_name("prompeter_events_name"),
    Index("prompeter_events_by_release", "release", "name_key"),
)

releases = Table(
    "prompeter_releases",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("label", KEY, nullable=False),
    Column("is_rollback", Boolean, nullable=False),
    Column("undoes", Integer),
    *texts("created_at", "author", "message"),
    Index("prompeter_releases_by_label", "label", "number"),
)

# The documents that rollbacks took out of service. A hold names no version, so that it also stops
# the same text under a new number, and outlives a purge.
holds = Table(
    "prompeter_holds",
    metadata,
    *(Column(name, KEY, primary_key=True) for name in ("name_key", "label", "document_digest")),
    Column("release", Integer, nullable=False),
    _of_name("prompeter_holds_name"),
    sqlite_with_rowid=False,
)

# The cases of a name. `storage/cases.py` explains the columns, which hold JSON.
cases = Table(
    "prompeter_cases",
    metadata,
    Column("name_key", KEY, primary_key=True),
    *texts("earlier", "document"),
    _of_name("prompeter_cases_name"),
)

# One row: the oldest revision whose code can still read these tables. A migration that only adds leaves it alone.
compatibility = Table("prompeter_compatibility", metadata, Column("oldest_reader", Text, primary_key=True))


def same_version(a: Any, b: Any) -> Any:
    """The condition that two tables' rows are about one version."""
    return (a.c.name_key == b.c.name_key) & (a.c.version == b.c.version)


def is_base(rows: Any) -> Any:
    """The condition that a row is about the version that a dependency points to."""
    return (rows.c.name_key == dependencies.c.base_key) & (rows.c.version == dependencies.c.base_version)


def of_name(column: Any) -> Any:
    """Select a column of a version's name. A join would double the time that PostgreSQL takes to plan a search."""
    chosen = names.c[column] if isinstance(column, str) else column
    return select(chosen).where(names.c.name_key == versions.c.name_key).correlate(versions).scalar_subquery()
