"""Runs migrations on the connection that Prompeter hands in, or for the `alembic` command."""

from alembic import context
from alembic.util import CommandError
from sqlalchemy import Connection

from prompeter.errors import PrompeterError
from prompeter.storage.database import Database
from prompeter.storage.tables import PREFIX, REVISION_TABLE
from prompeter.storage.team_tables import metadata


def migrate(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=metadata,
        version_table=REVISION_TABLE,
        # The database may be an application's, whose tables are none of our business.
        include_name=lambda name, kind, _: kind != "table" or str(name).startswith(PREFIX),
        render_as_batch=True,
        transactional_ddl=True,
    )
    context.run_migrations()


if handed_in := context.config.attributes.get("connection"):
    migrate(handed_in)
elif context.is_offline_mode():
    raise CommandError("migrations need a connection; --sql is not supported.")
else:
    given = context.get_x_argument(as_dictionary=True).get("db") or context.config.get_main_option("sqlalchemy.url")
    try:
        with Database(given).migrating() as own:
            migrate(own)
    except PrompeterError as error:
        raise CommandError(str(error)) from None
