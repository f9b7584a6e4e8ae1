"""Many processes at once, on one host's file or through what stands in front of PostgreSQL."""

import random

import pytest

from prompeter import ConflictError, DatabaseError, Registry
from tests.faults.team import approve, check_upgraded_once, fill_with_format_1
from tests.helpers import PROMPTS, STRESS, in_processes, live, need, plain, text
from tests.servers import PASSWORD, PgBouncer, Postgres, pgbouncer_program, wait_until

TEAM = [f"team/{letter}" for letter in "abcde"]


def mix(index, db):
    """Publish overlapping batches in any order, release, roll back and read."""
    dice, published = random.Random(index), []
    with Registry(db) as registry:
        for turn in range(50 if STRESS else 8):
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


def release_all(registry, label, word):
    return registry.set_label(label, *(p.ref for p in registry.publish_many(dict.fromkeys(TEAM, plain(word)))))


def promote_undo_and_rename(index, db):
    """Return the number and moves of each release that was acknowledged, and the names that were given."""
    dice, reports, given = random.Random(index), [], []
    with Registry(db) as registry:
        for turn in range(25 if STRESS else 3):
            reports.append(release_all(registry, "staging", f"{index}-{turn}"))
            reports.append(registry.promote("staging", "production", *TEAM))
            if reports[-1]:  # Each undo follows a release of this process, so the first release is never undone.
                reports.append(registry.rollback("production"))
            given.append(f"moved/{index}-{turn}")
            registry.rename(dice.choice(TEAM), given[-1])
            seen = registry.prompt_set("team", label="production")
            assert (len(seen), len({prompt.render() for prompt in seen.values()})) == (len(TEAM), 1), "half a release"
    return [(report.number, [move.version for move in report]) for report in reports if report], given


def test_promotions_undos_and_renames_lose_nothing_and_undo_each_release_once(registry, db):
    release_all(registry, "production", "first")
    results = in_processes(promote_undo_and_rename, 8 if STRESS else 4, db)
    _, *releases = reversed(registry.releases())
    acknowledged = sorted(release for releases, _ in results for release in releases)
    assert [(release.number, [move.version for move in release.moves]) for release in releases] == acknowledged
    assert {len(release.moves) for release in releases} == {len(TEAM)}
    promotions = [release.number for release in releases if release.label == "production" and not release.is_rollback]
    assert sorted(release.undoes for release in releases if release.is_rollback) == promotions
    assert list(live(registry).values()) == ["first"] * len(TEAM)
    given = [name for _, names in results for name in names]
    assert {registry.get(name).name for name in given} <= {record.name for record in registry.search()}
    assert sum(event.action == "rename" for name in TEAM for event in registry.history(name)) == len(given)
    assert registry.verify().ok


def approve_as_a_releaser(index, db, numbers):
    """Approve one of the proposals. Return its number and new status, or the code of the refusal."""
    number = numbers[index % len(numbers)]
    try:
        return number, approve(db, number, f"releaser{index}").status
    except ConflictError as error:
        return number, error.code


@pytest.mark.parametrize("rivals", [1, 2])
def test_approvals_that_race_make_exactly_one_release(registry, db, rivals):
    for index in range(6):
        registry.admin.add_user(f"releaser{index}", "releaser")
    registry.admin.protect("production", 2)
    for turn in range(1, 11 if STRESS else 2):
        drafts = [registry.publish_many(dict.fromkeys(TEAM, plain(f"{turn}-{n}"))) for n in range(rivals)]
        numbers = [registry.propose("production", *(prompt.ref for prompt in each)).number for each in drafts]
        results = in_processes(approve_as_a_releaser, 6, db, numbers)
        (winner,) = (number for number, status in results if status == "released")
        counted = {f"releaser{i}" for i, each in enumerate(results) if each in ((winner, "open"), (winner, "released"))}
        proposal = registry.proposal(winner)
        assert (set(proposal.approvals), len(counted), proposal.release) == (counted, 2, turn)
        assert {status for _, status in results} <= {"open", "released", "proposal_closed", "proposal_stale"}
        assert set(live(registry).values()) == {f"{turn}-{numbers.index(winner)}"}
        assert len(registry.releases()) == turn
    assert registry.verify().ok


FIRST_CALLS = [
    lambda registry: registry.upgrade(),
    lambda registry: registry.publish("plain", plain("next")),
    lambda registry: registry.set_label("staging", "base@1"),
    lambda registry: registry.rename("part", "piece"),
    lambda registry: registry.admin.add_user("ann", "admin"),
    lambda registry: registry.purge("defaults@1", confirm=lambda _: False),
]


def make_a_first_call(index, db):
    with Registry(db) as registry:
        if "://" in db:  # Only a SQLite file is upgraded by a write.
            registry.upgrade()
        FIRST_CALLS[index](registry)
        return registry.get("plain@production").version


def test_processes_that_upgrade_format_1_at_once_all_succeed_and_keep_their_writes(new_db):
    for _ in range(10 if STRESS else 1):
        db = fill_with_format_1(new_db())
        assert in_processes(make_a_first_call, len(FIRST_CALLS), db) == [2] * len(FIRST_CALLS)
        check_upgraded_once(db)
        with Registry(db) as registry:
            assert [registry.get(ref).ref for ref in ("plain", "base@staging", "part")] == [
                "plain@4",
                "base@1",
                "piece@1",
            ]
            assert [user.name for user in registry.admin.users()] == ["ann"]


@pytest.mark.parametrize("call", FIRST_CALLS[:-1])
def test_any_first_write_upgrades_a_file_of_format_1(local, call):
    fill_with_format_1("prompeter.db")
    call(local)
    check_upgraded_once("prompeter.db")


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
