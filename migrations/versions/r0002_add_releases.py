"""Add releases, holds, renames, tags, cases, and what each name last imported.

A process of release 0.1.0 must keep answering `get` while this runs. So nothing is removed, and the one
table that `get` reads and that needs new columns is altered last, when the commit is moments away.
"""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

from prompeter.errors import TemplateError
from prompeter.storage.format1 import derive_releases
from prompeter.storage.indexing import search_text
from prompeter.storage.readers import Transaction
from prompeter.templates.document import from_document

revision = "0002"
down_revision = "0001"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# A role gets on each new table the rights that it has on the log, but no more than those listed.
# A table that holds credentials must never be listed here.
GRANTS = {
    "prompeter_releases": ("SELECT", "INSERT", "UPDATE", "DELETE"),
    "prompeter_holds": ("SELECT", "INSERT", "UPDATE", "DELETE"),
    "prompeter_cases": ("SELECT", "INSERT", "UPDATE", "DELETE"),
    "prompeter_compatibility": ("SELECT",),
}


def upgrade() -> None:
    on_postgresql = op.get_bind().dialect.name == "postgresql"
    _create_tables()
    if on_postgresql:
        _extend_grants()
    op.create_index("prompeter_versions_by_digest_alone", "prompeter_versions", ["digest"])
    _index_keywords()
    _index_tools_and_examples()

    op.add_column("prompeter_events", sa.Column("release", sa.Integer))
    op.add_column("prompeter_events", sa.Column("undone_by", sa.Integer))
    op.add_column("prompeter_events", sa.Column("subject", sa.Text))
    derive_releases(Transaction(op.get_bind()))
    op.create_index("prompeter_events_by_release", "prompeter_events", ["release", "name_key"])

    if on_postgresql:  # Readers queue behind an ALTER that waits, so this one fails rather than wait for long.
        op.execute("SET LOCAL lock_timeout = '2s'")
    op.drop_index("prompeter_keywords_by_keyword", "prompeter_keywords")
    op.add_column("prompeter_keywords", sa.Column("is_tag", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("prompeter_names", sa.Column("imported", sa.Integer))
    op.add_column("prompeter_names", sa.Column("based_on", sa.Integer, nullable=False, server_default="0"))
    op.add_column("prompeter_names", sa.Column("tags", sa.Text, nullable=False, server_default=""))
    op.add_column("prompeter_names", sa.Column("renamed_to", KEY))
    op.add_column("prompeter_names", sa.Column("revision", sa.Integer, nullable=False, server_default="0"))


def _create_tables() -> None:
    compatibility = op.create_table("prompeter_compatibility", sa.Column("oldest_reader", sa.Text, primary_key=True))
    op.bulk_insert(compatibility, [{"oldest_reader": revision}])
    op.create_table(
        "prompeter_releases",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("label", KEY, nullable=False),
        sa.Column("is_rollback", sa.Boolean, nullable=False),
        sa.Column("undoes", sa.Integer),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("created_at", "author", "message")),
    )
    op.create_index("prompeter_releases_by_label", "prompeter_releases", ["label", "number"])
    op.create_table(
        "prompeter_holds",
        *(sa.Column(name, KEY, primary_key=True) for name in ("name_key", "label", "document_digest")),
        sa.Column("release", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(["name_key"], ["prompeter_names.name_key"], name="prompeter_holds_name"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "prompeter_cases",
        sa.Column("name_key", KEY, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("replaced", "document")),
        sa.ForeignKeyConstraint(["name_key"], ["prompeter_names.name_key"], name="prompeter_cases_name"),
    )


def _extend_grants() -> None:
    granted = sa.text(
        "SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, privilege_type "
        "FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) "
        "WHERE oid = 'prompeter_events'::regclass"
    )
    for role, right in op.get_bind().execute(granted).all():
        for table in (table for table, rights in GRANTS.items() if right in rights):
            # PostgreSQL has quoted the role's name. The colons are escaped from SQLAlchemy.
            op.execute(f"GRANT {right} ON {table} TO {role}".replace(":", r"\:"))


def _index_keywords() -> None:
    columns = ["keyword", "name_key", "version"]
    op.create_index("prompeter_keywords_of_any_version", "prompeter_keywords", columns)
    op.create_index(
        "prompeter_keywords_of_latest",
        "prompeter_keywords",
        [*columns, "is_latest"],
        sqlite_where=sa.text("is_latest = 1"),
        postgresql_where=sa.text("is_latest"),
    )


def _index_tools_and_examples() -> None:
    versions = sa.table("prompeter_versions", *map(sa.column, ("name_key", "version", "document", "search_text")))
    v, transaction = versions.c, Transaction(op.get_bind())
    affected = v.document.like('%"default":%') | v.document.like('%"tools":%')
    rows: list[dict[str, Any]] = []
    for key, version, document in transaction.stream(sa.select(v.name_key, v.version, v.document).where(affected), 64):
        with suppress(TemplateError):  # A damaged row must not block the upgrade; `verify` reports it.
            rows.append({"key": key, "number": version, "search_text": search_text(from_document(document))})
    transaction.run(
        sa.update(versions).where(v.name_key == sa.bindparam("key"), v.version == sa.bindparam("number")), rows
    )


def downgrade() -> None:
    raise NotImplementedError("schema 0001 cannot hold releases. Load the dump from before the upgrade instead.")
