"""The tables for users, protected labels, proposals and webhooks."""

from sqlalchemy import Boolean, Column, ForeignKeyConstraint, Index, Integer, Table, Text

from prompeter.storage.tables import KEY, names, texts
from prompeter.storage.tables import metadata as metadata  # Once this module is imported, it has all tables.


def _number() -> Column[int]:
    return Column("number", Integer, primary_key=True, autoincrement=False)


users = Table(
    "prompeter_users",
    metadata,
    Column("user_key", KEY, primary_key=True),
    *texts("user_name", "role"),
    Column("disabled", Boolean, nullable=False),
    Column("password_hash", Text),
)

# Tokens, sign-in cookies and one-time links, each as the SHA-256 of its random text.
credentials = Table(
    "prompeter_credentials",
    metadata,
    Column("digest", KEY, primary_key=True),
    Column("user_key", KEY),  # A link that creates the first admin has no user yet.
    *texts("kind", "note", "created_at"),
    Column("expires_at", Text),
    ForeignKeyConstraint(["user_key"], [users.c.user_key], name="prompeter_credentials_user"),
)

# The tries to sign in since `since`, by a digest of who or what is counted. All workers share the counts.
sign_in_attempts = Table(
    "prompeter_sign_in_attempts",
    metadata,
    Column("subject", KEY, primary_key=True),
    Column("attempts", Integer, nullable=False),
    *texts("since"),
)

access_log = Table("prompeter_access_log", metadata, _number(), *texts("action", "subject", "created_at", "author"))

protections = Table(
    "prompeter_protections",
    metadata,
    Column("label", KEY, primary_key=True),
    Column("approvals", Integer, nullable=False),
)

proposals = Table(
    "prompeter_proposals",
    metadata,
    _number(),
    Column("label", KEY, nullable=False),
    Column("force", Boolean, nullable=False),
    Column("after_release", Integer, nullable=False),  # The registry's newest release when it was opened.
    Column("release", Integer),
    Column("rejected_by", Text),
    *texts("reason", "approvals", "created_at", "author", "message"),  # The approvals are names, one per line.
)

proposed_moves = Table(
    "prompeter_proposed_moves",
    metadata,
    _number(),
    Column("name_key", KEY, primary_key=True),
    Column("version", Integer),
    Column("digest", Text),
    Column("previous", Integer),
    *texts("breaking"),
    ForeignKeyConstraint(["number"], [proposals.c.number], name="prompeter_proposed_moves_proposal"),
    ForeignKeyConstraint(["name_key"], [names.c.name_key], name="prompeter_proposed_moves_name"),
)

# Every writer reads this to queue deliveries, so the address and the key stand in a table of their own.
webhooks = Table(
    "prompeter_webhooks",
    metadata,
    _number(),
    *texts("host", "topics", "last_result"),  # The topics are one per line.
    Column("disabled", Boolean, nullable=False),
)

webhook_secrets = Table(
    "prompeter_webhook_secrets",
    metadata,
    _number(),
    *texts("url", "secret"),
    ForeignKeyConstraint(["number"], [webhooks.c.number], name="prompeter_webhook_secrets_webhook"),
)

# A row goes when its receiver has taken it. While a server is sending it, `due_at` lies ahead, which keeps others off.
deliveries = Table(
    "prompeter_deliveries",
    metadata,
    Column("id", KEY, primary_key=True),
    Column("webhook", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", KEY, nullable=False),
    *texts("body"),
    ForeignKeyConstraint(["webhook"], [webhooks.c.number], name="prompeter_deliveries_webhook"),
    Index("prompeter_deliveries_by_time", "webhook", "due_at"),
)

SECRET_TABLES = (users, credentials, webhook_secrets)
"""No upgrade grants a role any right on these, and a dump by such a role leaves them out."""
