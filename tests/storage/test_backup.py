import io
from pathlib import Path

import pytest

from prompeter import ConflictError, DatabaseError, Registry, TemplateError
from prompeter.storage.backup import RECORD_TYPES
from tests.helpers import PROMPTS, plain, sql, tables_children_first, text, write


def with_history(registry):
    registry.import_files(PROMPTS, label="staging")
    for version in "1234":
        registry.publish("Team/faq", plain(f"{version} æ\u2028\x85\r\n", keywords=["k"]), message=f"m{version}")
    for version in "132":
        registry.set_label("production", f"team/faq@{version}")
    registry.purge("team/faq@4")
    registry.archive("summary")
    registry.rollback("staging")
    registry.rename("extraction", "invoices")
    registry.tag("Money", "invoices")
    return registry


def dumped(registry):
    registry.dump(file := io.StringIO())
    return file.getvalue()


def test_a_registry_goes_to_postgresql_and_back_with_equal_dumps(local, postgres):
    with Registry(postgres.new_database()) as server, Registry("back.db") as back:
        assert with_history(local).dump("1.jsonl") == server.load("1.jsonl") == 18
        server.dump("2.jsonl")
        back.load("2.jsonl")
        assert Path("1.jsonl").read_bytes() == Path("2.jsonl").read_bytes() == dumped(back).encode()
        for copy in (server, back):
            assert copy.verify() == (18, [])
            assert copy.search(all_versions=True, archived=None) == local.search(all_versions=True, archived=None)
            assert copy.history("team/faq") == local.history("team/faq")
            assert (copy.releases(), copy.get("extraction").name) == (local.releases(), "invoices")
            assert len(copy.import_files(PROMPTS, label="staging").held) == 15
            assert copy.get("team/faq@production").version == 2
            assert copy.rollback("production", "team/faq")[0].version == 3
            assert copy.publish("team/faq", plain("next")).version == 5


def test_a_damaged_dump_loads_nothing(local, registry):
    whole = dumped(with_history(local))
    lines = whole.splitlines(keepends=True)
    damaged = {
        "".join(lines[:-1]): "cut off",
        whole[: len(whole) // 2]: "cut off",
        "".join(lines[:-2] + lines[-1:]): "checksum",
        whole.replace("m2", "m9"): "checksum",
        whole + lines[1]: "more after the end",
        whole.replace('"format":2', '"format":3'): "Upgrade Prompeter",
        whole.replace('"last_version":4', '"last_version":"x"'): "damaged",
        "": "cut off",
        "SQLite format 3": "not a dump",
    }
    for content, message in damaged.items():
        with pytest.raises(TemplateError, match=message):
            registry.load(io.StringIO(content))
    registry.load(io.StringIO("\ufeff" + whole.replace("\n", "\r\n") + "\r\n"))
    assert dumped(registry) == whole
    with pytest.raises(ConflictError, match="not empty"):
        registry.load(io.StringIO(whole))


def test_a_dump_replaces_only_a_dump_and_only_with_one_that_loads(local):
    local.publish("a", text("x"))
    assert local.dump("good.jsonl") == local.dump("good.jsonl") == 1
    good = Path("good.jsonl").read_text()
    with pytest.raises(ConflictError, match="is no dump"):
        local.dump("prompeter.db")
    sql("prompeter.db", "UPDATE prompeter_versions SET document = '{}'")
    with pytest.raises(DatabaseError, match="could not be loaded"):
        local.dump("good.jsonl")
    assert Path("good.jsonl").read_text() == good


@pytest.mark.parametrize(
    ("edit", "problem", "still_renders"),
    [
        ("UPDATE prompeter_versions SET document = replace(document, 'one', 'evil')", "base@1: its content", False),
        ("UPDATE prompeter_versions SET document = 'x' WHERE name_key = 'child'", "child@1: its content", False),
        ("UPDATE prompeter_dependencies SET base_version = 2", "child@1: its content", False),
        ("DELETE FROM prompeter_dependencies", "child@1: its content", False),
        ("DELETE FROM prompeter_keywords", "what search knows", True),
        ("UPDATE prompeter_labels SET version = 2", "not where the log", True),
        ("DELETE FROM prompeter_labels", "no removal is logged", True),
        ("DELETE FROM prompeter_versions WHERE version = 2", "no purge is logged", True),
        ("UPDATE prompeter_names SET last_version = 1", "its counters", True),
    ],
)
def test_an_edited_row_is_found_and_never_rendered(registry, db, edit, problem, still_renders):
    registry.publish_many({"base": text("one", keywords=["k"]), "child": text("{% include 'base' %}")})
    registry.publish("base", text("two"))
    registry.set_label("production", "base@1")
    sql(db, edit)
    assert problem in "\n".join(registry.verify().problems)
    with Registry(db) as other:
        if still_renders:
            assert other.get("child@1").render() == "one"
        else:
            with pytest.raises(DatabaseError, match="does not match its digest"):
                other.get("child@1")


def test_every_table_and_column_is_in_the_dump_unless_it_is_derived(local):
    derived = {"prompeter_keywords", "prompeter_compatibility"}
    passing = {"prompeter_sign_in_attempts"}
    assert {table.name for table, _ in RECORD_TYPES.values()} == set(tables_children_first()) - derived - passing
    with_history(local).admin.add_user("ann", "viewer")
    local.admin.create_token("ann")
    local.admin.protect("reviewed", 1)
    local.admin.add_webhook("https://example.invalid")
    local.propose("reviewed", "invoices")
    local.dump("dump.jsonl")
    with Registry("copy.db") as copy:
        copy.load("dump.jsonl")
    for db in ("prompeter.db", "copy.db"):
        sql(db, "UPDATE prompeter_names SET revision = 0")
    for table in set(tables_children_first()) - passing:
        original, loaded = (set(sql(db, f"SELECT * FROM {table}")) for db in ("prompeter.db", "copy.db"))
        assert original == loaded != set()


@pytest.mark.parametrize("way_out", ["rollback production faq", "label set production faq@1 --force"])
def test_one_damaged_row_names_steps_that_repair_it(cli, db, monkeypatch, way_out):
    monkeypatch.setenv("PROMPETER_DB", db)
    for word in ("one", "two"):
        cli(f"import {write({'faq.md': word}, 'p')} --label production")
    sql(db, "UPDATE prompeter_versions SET document = '{}' WHERE version = 2")
    for command in ("db dump", "export out", "label set production faq@1", "render faq"):
        message = cli(command, 1).stderr
        assert all(step in message for step in ("rollback", "label set --force", "prompeter purge faq@2", "import"))
    for step in (way_out, "purge faq@2 --yes", "import p --label production", "db verify", "db dump", "export out"):
        cli(step)
    assert cli("render faq@production").stdout == "two"


def test_a_lost_row_is_repaired_by_purging_its_number(registry, db):
    for word in "123":
        registry.publish("a", text(word))
    sql(db, "DELETE FROM prompeter_versions WHERE version = 3")
    pytest.raises(DatabaseError, dumped, registry).match("purge it by its number")
    pytest.raises(DatabaseError, registry.get, "a").match("a@3 is the latest version, but is gone")
    registry.purge("a@3")
    assert (registry.verify(), registry.get("a").render()) == ((2, []), "2")
