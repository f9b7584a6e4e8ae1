"""Create the registry."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _of_version(name: str, key: str = "name_key", version: str = "version") -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [key, version], ["prompeter_versions.name_key", "prompeter_versions.version"], name=name
    )


def upgrade() -> None:
    op.create_table(
        "prompeter_names",
        sa.Column("name_key", KEY, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.Column("latest", sa.Integer),
        sa.Column("archived", sa.Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "prompeter_versions",
        sa.Column("name_key", KEY, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("digest", KEY, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("task", sa.Text),
        sa.Column("style", sa.Text),
        sa.Column("language", sa.Text),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("keywords", "created_at", "author", "message", "description", "document", "search_text")
        ),
        sa.ForeignKeyConstraint(["name_key"], ["prompeter_names.name_key"], name="prompeter_versions_name"),
    )
    op.create_index("prompeter_versions_by_digest", "prompeter_versions", ["name_key", "digest", "version"])
    op.create_table(
        "prompeter_keywords",
        sa.Column("name_key", KEY, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("keyword", KEY, primary_key=True),
        sa.Column("is_latest", sa.Boolean, nullable=False),
        _of_version("prompeter_keywords_version"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "prompeter_keywords_by_keyword", "prompeter_keywords", ["keyword", "is_latest", "name_key", "version"]
    )
    op.create_table(
        "prompeter_dependencies",
        sa.Column("name_key", KEY, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("target", KEY, primary_key=True),
        sa.Column("base_key", KEY, nullable=False),
        sa.Column("base_version", sa.Integer, nullable=False),
        _of_version("prompeter_dependencies_version"),
        _of_version("prompeter_dependencies_base", "base_key", "base_version"),
        sqlite_with_rowid=False,
    )
    op.create_index("prompeter_dependencies_by_base", "prompeter_dependencies", ["base_key", "base_version"])
    op.create_table(
        "prompeter_labels",
        sa.Column("name_key", KEY, primary_key=True),
        sa.Column("label", KEY, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        _of_version("prompeter_labels_version"),
        sqlite_with_rowid=False,
    )
    op.create_index("prompeter_labels_by_label", "prompeter_labels", ["label", "name_key", "version"])
    op.create_table(
        "prompeter_events",
        sa.Column("name_key", KEY, primary_key=True),
        sa.Column("sequence", sa.Integer, primary_key=True),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("version", sa.Integer),
        sa.Column("previous", sa.Integer),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("breaking", "created_at", "author", "message")),
        sa.ForeignKeyConstraint(["name_key"], ["prompeter_names.name_key"], name="prompeter_events_name"),
    )


def downgrade() -> None:
    for table in ("events", "labels", "dependencies", "keywords", "versions", "names"):
        op.drop_table(f"prompeter_{table}")
