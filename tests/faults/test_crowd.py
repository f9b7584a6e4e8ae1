"""Many processes at once, on one host's file or through what stands in front of PostgreSQL."""

import random

import pytest

from prompeter import DatabaseError, Registry
from tests.helpers import PROMPTS, STRESS, in_processes, need, plain, text
from tests.servers import PASSWORD, PgBouncer, Postgres, pgbouncer_program, wait_until

TEAM = [f"team/{letter}" for letter in "abcde"]


def mix(index, db):
    """Publish overlapping batches in any order, release, roll back and read."""
    dice, published = random.Random(index), []
    with Registry(db) as registry:
        for turn in range(150 if STRESS else 8):
            word = f"{index}-{turn}"
            batch = dice.sample([f"free/{n}" for n in range(8)], 4)
            published += [(p.ref, word) for p in registry.publish_many({name: plain(word) for name in batch})]
            release = registry.publish_many({name: plain(word) for name in dice.sample(TEAM, len(TEAM))})
            registry.set_label("production", *(prompt.ref for prompt in release))
            if dice.random() < 0.3:
                registry.rollback("production", *dice.sample(TEAM, len(TEAM)))
            seen = registry.prompt_set("team", label="production")
            assert (len(seen), len({prompt.render() for prompt in seen.values()})) == (len(TEAM), 1), "half a release"
    return published


def survives_sixteen_processes(db):
    with Registry(db) as registry:
        registry.set_label("production", *(p.ref for p in registry.publish_many(dict.fromkeys(TEAM, plain("first")))))
        published = [pair for pairs in in_processes(mix, 16, db) for pair in pairs]
        assert [(ref, registry.get(ref).render()) for ref, _ in published] == published
        return registry.verify().ok


def test_no_deadlock_no_error_and_no_half_release(db):
    assert survives_sixteen_processes(db)


def test_the_same_through_pgbouncer_in_transaction_mode(postgres, local):
    need(pgbouncer_program(), "PgBouncer")
    with PgBouncer(postgres) as bouncer:
        url = bouncer.url(postgres.new_database())
        assert survives_sixteen_processes(url)
        with Registry(url) as registry:
            assert registry.dump("dump.jsonl") == local.load("dump.jsonl")


def reads_everything_and_writes_nothing(url, refusal):
    with Registry(url) as registry:
        assert "Summarise" in registry.get("summary@production").render(text="x")
        assert len(registry.prompt_set("SQLAgent", label="production")) == len(registry.dependents("Actor/main")) - 1
        assert (registry.verify().ok, registry.status(PROMPTS).differs, registry.dump("dump.jsonl")) == (
            True,
            False,
            15,
        )
        with pytest.raises(DatabaseError, match=refusal):
            registry.publish("a", text("x"))


def test_a_streaming_replica_serves_reads_and_follows_releases(postgres):
    url = postgres.new_database()
    with Registry(url) as primary:
        primary.import_files(PROMPTS, label="production")
        with Postgres(primary=postgres) as replica:
            there = replica.url(url.rpartition("/")[2])
            reads_everything_and_writes_nothing(there, "write to the primary")
            primary.set_label("production", primary.publish("summary", text("new"), message="m").ref, force=True)
            with Registry(there) as reader:
                assert wait_until(lambda: reader.get("summary@production").version == 2)


def test_a_role_that_may_only_read_and_one_that_may_not_change_tables(postgres):
    database = (url := postgres.new_database()).rpartition("/")[2]
    with Registry(url) as owner:
        owner.import_files(PROMPTS, label="production")
    for role, rights in (("reader", "SELECT"), ("writer", "SELECT, INSERT, UPDATE, DELETE")):
        postgres.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
        postgres.sql(f"GRANT {rights} ON ALL TABLES IN SCHEMA public TO {role}", database)
    reads_everything_and_writes_nothing(postgres.url(database, f"reader:{PASSWORD}"), "permission denied")
    with Registry(postgres.url(database, f"writer:{PASSWORD}")) as writer:
        assert writer.purge(writer.publish("a", text("x")).ref)[0].version == 1
