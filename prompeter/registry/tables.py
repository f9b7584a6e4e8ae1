"""The tables as the newest migration leaves them."""

from typing import Any

from sqlalchemy import Boolean, Column, ForeignKeyConstraint, Index, Integer, MetaData, Table, Text

PREFIX = "prompeter_"
REVISION_TABLE = "prompeter_alembic_version"
REVISION = "0001"

KEY = Text().with_variant(Text(collation="C"), "postgresql")
"""Text that sorts by code point, so that both databases list it in one order."""

metadata = MetaData()


def _version_key() -> tuple[Column[Any], ...]:
    return Column("name_key", KEY, primary_key=True), Column("version", Integer, primary_key=True)


def _texts(*columns: str) -> list[Column[str]]:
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
    Column("last_version", Integer, nullable=False),  # outlives a purge, so that no number is reused
    Column("latest", Integer),  # None when every version is purged
    Column("archived", Boolean, nullable=False),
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
    *_texts("keywords", "created_at", "author", "message", "description", "document", "search_text"),
    _of_name("prompeter_versions_name"),
    Index("prompeter_versions_by_digest", "name_key", "digest", "version"),
)

# The index is in the order of search results, so a page costs the same in a registry of any size.
keywords = Table(
    "prompeter_keywords",
    metadata,
    *_version_key(),
    Column("keyword", KEY, primary_key=True),
    Column("is_latest", Boolean, nullable=False),
    _of_version("prompeter_keywords_version"),
    Index("prompeter_keywords_by_keyword", "keyword", "is_latest", "name_key", "version"),
    sqlite_with_rowid=False,
)

dependencies = Table(
    "prompeter_dependencies",
    metadata,
    *_version_key(),
    Column("target", KEY, primary_key=True),  # the name as the template's text has it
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
    *_texts("breaking", "created_at", "author", "message"),
    _of_name("prompeter_events_name"),
)


def same_version(a: Any, b: Any) -> Any:
    """The condition that two tables' rows are about one version."""
    return (a.c.name_key == b.c.name_key) & (a.c.version == b.c.version)


def is_base(rows: Any) -> Any:
    """The condition that a row is about the version that a dependency points to."""
    return (rows.c.name_key == dependencies.c.base_key) & (rows.c.version == dependencies.c.base_version)
