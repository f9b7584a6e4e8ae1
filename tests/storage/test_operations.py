"""The SQL on the manual's page about operations does what that page says."""

import re
from pathlib import Path

import pytest

from prompeter import DatabaseError, Registry
from tests.helpers import PROMPTS, ROOT, text
from tests.servers import PASSWORD

GRANT, VACUUM = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/operations.md").read_text(), re.DOTALL)


def test_the_publisher_may_make_every_change_and_the_application_may_only_read(postgres):
    database = (url := postgres.new_database()).rpartition("/")[2]
    with Registry(url) as owner:
        owner.upgrade()
        owner.admin.protect("production", 1)
    for role in ("application", "publisher"):  # Other tests have roles of these names on the same server.
        postgres.sql(f"CREATE ROLE {database}_{role} LOGIN PASSWORD '{PASSWORD}'")
    postgres.sql(re.sub(r"\b(application|publisher)\b", rf"{database}_\1", GRANT), database)
    with Registry(postgres.url(database, f"{database}_publisher:{PASSWORD}")) as publisher:
        publisher.import_files(PROMPTS, label="staging")
        publisher.reject(publisher.promote("staging", "production", propose=True).proposal.number)
        publisher.set_label("staging", publisher.publish("summary", text("x")).ref, force=True)
        publisher.rollback("staging")
        publisher.purge("summary@2")
        publisher.rename("summary", "digest")
        publisher.tag("weekly", "digest")
        publisher.set_cases("digest", [])
        publisher.archive("digest")
        with pytest.raises(DatabaseError, match="permission denied"):
            publisher.admin.add_user("ann", "admin")
    with Registry(postgres.url(database, f"{database}_application:{PASSWORD}")) as application:
        assert application.get("summary@staging").ref == "digest@1"
        assert application.dump("backup.jsonl") == len(application.search(all_versions=True, archived=None))
        with pytest.raises(DatabaseError, match="permission denied"):
            application.publish("a", text("x"))


def test_no_table_index_or_statistic_holds_a_purged_secret_after_the_vacuum(postgres):
    secret, database = "sk-31337abcdef", (url := postgres.new_database()).rpartition("/")[2]
    with Registry(url) as registry:
        registry.set_label("production", registry.publish("faq", text("Hello")).ref)
        leak = registry.publish("faq", text(secret, description=secret, keywords=[secret]), message=secret)
        registry.set_cases("faq", [{"name": "a", "prompt": {"contains": secret}}])
        registry.reject(registry.propose("staging", leak.ref, message=secret).number, message=f"It holds {secret}")
        registry.set_label("production", leak.ref, message=secret)
        registry.rollback("production")
        postgres.sql("ANALYZE", database)  # PostgreSQL does this by itself, and keeps samples of each column.
        registry.purge(leak.ref)
        registry.set_cases("faq", [])
    ((folder, oid),) = postgres.sql(
        f"SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = '{database}'"
    )

    def files_with_the_secret():
        postgres.sql("CHECKPOINT")
        return [file for file in Path(folder, "base", str(oid)).iterdir() if secret.encode() in file.read_bytes()]

    assert files_with_the_secret()
    for statement in VACUUM.split(";")[:-1]:
        postgres.sql(statement, database)
    assert files_with_the_secret() == []
