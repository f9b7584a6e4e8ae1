"""Add releases, holds, renames, tags, cases, what each name last imported, and what the server stores.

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
ALL_RIGHTS = ("SELECT", "INSERT", "UPDATE", "DELETE")
GRANTS = {
    **dict.fromkeys(("prompeter_releases", "prompeter_holds", "prompeter_cases"), ALL_RIGHTS),
    **dict.fromkeys(("prompeter_protections", "prompeter_proposals", "prompeter_proposed_moves"), ALL_RIGHTS),
    "prompeter_access_log": ("SELECT", "INSERT"),
    "prompeter_deliveries": ("SELECT", "INSERT", "UPDATE"),  # A purge erases text from the messages that still wait.
    **dict.fromkeys(("prompeter_compatibility", "prompeter_webhooks"), ("SELECT",)),
}


def upgrade() -> None:
    on_postgresql = op.get_bind().dialect.name == "postgresql"
    _create_tables()
    _create_tables_for_users()
    _create_tables_for_proposals()
    _create_tables_for_webhooks()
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
        _number(),
        sa.Column("label", KEY, nullable=False),
        sa.Column("is_rollback", sa.Boolean, nullable=False),
        sa.Column("undoes", sa.Integer),
        *_texts("created_at", "author", "message"),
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
        *_texts("earlier", "document"),
        sa.ForeignKeyConstraint(["name_key"], ["prompeter_names.name_key"], name="prompeter_cases_name"),
    )


def _create_tables_for_users() -> None:
    op.create_table(
        "prompeter_users",
        sa.Column("user_key", KEY, primary_key=True),
        *_texts("user_name", "role"),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.Column("password_hash", sa.Text),
    )
    op.create_table(
        "prompeter_credentials",
        sa.Column("digest", KEY, primary_key=True),
        sa.Column("user_key", KEY),
        *_texts("kind", "note", "created_at"),
        sa.Column("expires_at", sa.Text),
        sa.ForeignKeyConstraint(["user_key"], ["prompeter_users.user_key"], name="prompeter_credentials_user"),
    )
    op.create_table(
        "prompeter_sign_in_attempts",
        sa.Column("subject", KEY, primary_key=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        *_texts("since"),
    )
    op.create_table("prompeter_access_log", _number(), *_texts("action", "subject", "created_at", "author"))


def _create_tables_for_proposals() -> None:
    op.create_table(
        "prompeter_protections",
        sa.Column("label", KEY, primary_key=True),
        sa.Column("approvals", sa.Integer, nullable=False),
    )
    op.create_table(
        "prompeter_proposals",
        _number(),
        sa.Column("label", KEY, nullable=False),
        sa.Column("force", sa.Boolean, nullable=False),
        sa.Column("after_release", sa.Integer, nullable=False),
        sa.Column("release", sa.Integer),
        sa.Column("rejected_by", sa.Text),
        *_texts("reason", "approvals", "created_at", "author", "message"),
    )
    op.create_table(
        "prompeter_proposed_moves",
        _number(),
        sa.Column("name_key", KEY, primary_key=True),
        sa.Column("version", sa.Integer),
        sa.Column("digest", sa.Text),
        sa.Column("previous", sa.Integer),
        *_texts("breaking"),
        sa.ForeignKeyConstraint(["number"], ["prompeter_proposals.number"], name="prompeter_proposed_moves_proposal"),
        sa.ForeignKeyConstraint(["name_key"], ["prompeter_names.name_key"], name="prompeter_proposed_moves_name"),
    )


def _create_tables_for_webhooks() -> None:
    op.create_table(
        "prompeter_webhooks",
        _number(),
        *_texts("host", "topics", "last_result"),
        sa.Column("disabled", sa.Boolean, nullable=False),
    )
    op.create_table(
        "prompeter_webhook_secrets",
        _number(),
        *_texts("url", "secret"),
        sa.ForeignKeyConstraint(["number"], ["prompeter_webhooks.number"], name="prompeter_webhook_secrets_webhook"),
    )
    op.create_table(
        "prompeter_deliveries",
        sa.Column("id", KEY, primary_key=True),
        sa.Column("webhook", sa.Integer, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", KEY, nullable=False),
        *_texts("body"),
        sa.ForeignKeyConstraint(["webhook"], ["prompeter_webhooks.number"], name="prompeter_deliveries_webhook"),
    )
    op.create_index("prompeter_deliveries_by_time", "prompeter_deliveries", ["webhook", "due_at"])


def _number() -> sa.Column[int]:
    return sa.Column("number", sa.Integer, primary_key=True, autoincrement=False)


def _texts(*columns: str) -> list[sa.Column[str]]:
    return [sa.Column(column, sa.Text, nullable=False) for column in columns]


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
