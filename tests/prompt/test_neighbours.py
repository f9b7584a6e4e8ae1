"""A template may name another in its own folder without that folder."""

import pytest

from prompeter import LockFile, TemplateError, check_files, load_lock
from tests.helpers import text, write

BOT = {"all/bot/main.j2": '{% include "rules.j2" %}!', "all/bot/rules.j2": "near"}


def test_a_neighbour_is_found_when_the_parent_folder_is_imported(local, cli):
    write(BOT)
    assert local.import_files("all").new == ["bot/main", "bot/rules"]
    assert local.get("bot/main").render() == "near!"
    assert cli("render all/bot/main.j2 --root all").stdout.strip() == "near!"
    assert check_files("all").warnings == []


def test_the_root_wins_and_check_says_so(local):
    write(BOT | {"all/rules.j2": "root"})
    local.import_files("all")
    assert local.get("bot/main").render() == "root!"
    (warning,) = check_files("all").warnings
    assert str(warning).startswith("all/bot/main.j2:1: template: 'rules.j2' means 'rules' at the root")
    assert "write 'bot/rules.j2'" in str(warning)


def test_stored_names_are_found_in_the_same_order(local):
    local.publish("bot/rules", text("near"))
    assert local.publish("bot/main", text("{% include 'rules' %}")).render() == "near"
    local.publish("rules", text("root"))
    assert local.publish("bot/main", text("{% include 'rules' %}")).render() == "root"


def test_a_template_is_not_its_own_neighbour(local):
    with pytest.raises(TemplateError, match="cannot find 'base'"):
        local.publish("bot/base", text("{% extends 'base' %}"))


def test_neighbours_that_form_a_cycle_are_refused(local):
    with pytest.raises(TemplateError, match="bot/a -> bot/b -> bot/a"):
        local.publish_many({"bot/a": text("{% include 'b' %}"), "bot/b": text("{% include 'a' %}")})


def test_a_neighbour_is_relinked_exported_and_locked_like_any_base(local):
    write(BOT)
    local.import_files("all", label="production")
    LockFile().add(local, "bot/main@production")
    assert LockFile().check_files("all") == [] and load_lock()["bot/main"].render() == "near!"
    local.publish("bot/rules", text("new"))
    assert [prompt.render() for prompt in local.relink("bot/rules")] == ["new!"]
    assert local.export("out").stale == []
    assert not local.status("out").differs
