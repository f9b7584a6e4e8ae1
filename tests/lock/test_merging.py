"""The lock file under real git, and the repair of what a merge or a hook can do to it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompeter import BreakingChangeError, ConflictError, LockFile, Registry, TemplateError, load_lock
from tests.helpers import need, plain, text, write

PATH = Path("prompeter.lock")
LOCK = LockFile()


def git(*arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(["git", *settings, *arguments], env=environment, capture_output=True).returncode


def commit(change):
    change()
    assert git("add", PATH) == git("commit", "-m", "Change the lock file") == 0


@pytest.fixture(params=["merge", "diff3", "diff3 with CRLF"])
def merge(request, local):
    """Commits `start`, then `theirs` and `ours` on a branch each, merges, and says whether git found no conflict."""
    need(shutil.which("git"), "git")
    local.publish_many({name: plain(f"Text of {name}. \n=======\nEnd\n") for name in "abcde"})
    local.set_label("production", *"abcde")

    def run(start, theirs, ours):
        assert git("init", "-b", "main") == 0
        git("config", "merge.conflictStyle", request.param.split()[0])
        git("config", "core.autocrlf", str("CRLF" in request.param))
        commit(start)
        git("checkout", "-b", "other")
        commit(theirs)
        git("checkout", "main")
        commit(ours)
        return git("merge", "other") == 0

    return run


def adding(registry, *refs):
    return lambda: LOCK.add(registry, *refs, force=True)


def releasing(registry, name, template):
    def release():
        registry.set_label("production", registry.publish(name, template).ref, force=True)
        LOCK.update(registry, name, force=True)

    return release


def versions():
    return {name: prompt.version for name, prompt in load_lock().items()}


def test_two_branches_that_lock_neighbours_keep_both_after_an_update(merge, local, cli):
    assert not merge(*(adding(local, f"{name}@production") for name in "abc"))
    assert "`prompeter lock update`" in cli("lock check", 1).stderr
    cli("lock update")
    assert (versions(), LOCK.check(local)) == ({"a": 1, "b": 1, "c": 1}, [])
    LockFile("direct.lock").add(local, "a@production", "b@production", "c@production")
    assert PATH.read_text() == Path("direct.lock").read_text()


def test_two_branches_that_lock_names_apart_merge_cleanly(merge, local):
    assert merge(adding(local, "a", "c"), adding(local, "b"), adding(local, "d"))
    assert list(versions()) == ["a", "b", "c", "d"]


def test_two_branches_that_update_neighbours_merge_cleanly(merge, local):
    start = adding(local, "a@production", "b@production")
    assert merge(start, releasing(local, "a", plain("New")), releasing(local, "b", plain("New")))
    assert versions() == {"a": 2, "b": 2}


def test_a_name_that_both_branches_updated_goes_through_the_gate_from_both_sides(merge, local):
    theirs, ours = releasing(local, "a", plain("{{ x }}")), releasing(local, "a", plain("No input"))
    assert not merge(adding(local, "a@production"), theirs, ours)
    with pytest.raises(BreakingChangeError, match="a@2 -> 3: input 'x' is no longer read"):
        LOCK.update(local)
    assert LOCK.update(local, force=True) == [("a", 2, 3)]
    assert versions() == {"a": 3}


def test_sides_that_follow_different_refs_are_settled_by_adding_one(merge, local):
    assert not merge(adding(local, "a"), adding(local, "b@1", "c"), adding(local, "b@production"))
    before = PATH.read_bytes()
    with pytest.raises(ConflictError, match=r"b@production \(version 1\) or b@1") as caught:
        LOCK.update(local)
    assert (caught.value.code, PATH.read_bytes()) == ("lock_sides_differ", before)
    LOCK.add(local, "b@1")
    assert [str(pin.ref) for pin in LOCK.pins().values()] == ["a", "b@1", "c"]


def test_a_base_that_one_branch_dropped_and_the_other_began_to_use_is_restored(merge, local):
    local.publish_many({"part": text("Part"), **{name: text("{% include 'part' %}") for name in "be"}})
    merge(adding(local, "a", "b", "c", "d"), lambda: LOCK.remove("b"), adding(local, "e"))
    with pytest.raises(TemplateError):
        load_lock()
    LOCK.update(local)
    assert load_lock()["e"].render() == "Part"


def test_a_name_that_one_branch_removed_stays_unlocked(merge, local, caplog):
    def theirs():
        LOCK.add(local, "b")
        LOCK.remove("d")

    assert not merge(adding(local, "a", "d", "e"), theirs, adding(local, "c"))
    LOCK.update(local)
    assert caplog.messages[0] == "d was removed by one side of the merge, and stays unlocked."
    assert list(versions()) == ["a", "b", "c", "e"]


def test_a_removed_name_stays_unlocked_although_the_other_branch_updated_it(merge, local, caplog):
    def ours():
        local.set_label("production", local.publish("c", plain("New")).ref)
        LOCK.update(local)

    assert not merge(lambda: LOCK.add(local, label="production"), lambda: LOCK.remove("c"), ours)
    LOCK.update(local)
    assert caplog.messages == ["c was removed by one side of the merge, and stays unlocked."]
    assert list(versions()) == ["a", "b", "d", "e"]


def test_a_name_that_may_have_been_removed_is_not_kept_silently(merge, local, caplog):
    assert not merge(adding(local, "a", "b"), lambda: LOCK.remove("b"), adding(local, "c"))
    LOCK.update(local)
    assert caplog.messages == ["Kept from one side of the merge: b, c. If the other side removed one, remove it again."]


@pytest.fixture
def two(local):
    local.publish_many({"a": plain("Trailing \nspace"), "b": plain("b")})
    LOCK.add(local, "a@1", "b@1")
    return PATH.read_text()


@pytest.mark.parametrize("settle", ["add a@1", "remove a"])
def test_a_lost_entry_stops_every_command_until_it_is_added_or_removed(two, cli, settle):
    write({PATH: re.sub(r"  a:\n(    .*\n)+", "", two)})
    for command in ("check", "update", "add b", "remove b", "types"):
        assert "the entry of 'a' is gone" in cli(f"lock {command}", 1).stderr
    assert cli(f"lock {settle}").stdout == ("a  removed\n" if settle == "remove a" else "a  none -> 1\n")
    assert ("a" in load_lock()) == settle.startswith("add")


def test_an_edit_that_fails_does_not_claim_to_have_restored_an_entry(two, cli, caplog):
    write({PATH: re.sub(r"  b:\n(    .*\n)+", "", two).replace("Trailing", "Edited")})
    assert "so nothing was changed" in cli("lock update", 1).stderr
    assert caplog.messages == []
    cli("lock remove b")
    assert caplog.messages == ["a@1 was damaged in the lock file, and is taken from the registry."]


@pytest.mark.parametrize("markers", ["<<<<<<< ours\n", "=======\n", "<<<<<<< a\n<<<<<<< b\n=======\n>>>>>>> c\n"])
def test_a_half_removed_conflict_is_refused(two, local, markers):
    write({PATH: two.replace("  b:\n", f"{markers}  b:\n")})
    with pytest.raises(TemplateError, match="marker"):
        LOCK.update(local)


def test_an_update_rewrites_trailing_whitespace_and_restores_what_a_hook_trimmed(two, local, caplog):
    quoted = '"Trailing \\n\\\n        space"'
    write({PATH: two.replace(quoted, "|-\n        Trailing \n        space")})
    assert (load_lock()["a"].render(), PATH.read_text() == two) == ("Trailing \nspace", False)
    assert (LOCK.update(local), PATH.read_text()) == ([], two)

    write({PATH: two.replace(quoted, "|-\n        Trailing\n        space")})
    with Registry("other.db") as other, pytest.raises(TemplateError, match="cannot be restored"):
        other.publish_many({"a": plain("Other"), "b": plain("b")})
        LOCK.update(other)
    assert (LOCK.update(local), PATH.read_text()) == ([], two)
    assert "a@1 was damaged" in caplog.text


@pytest.mark.parametrize(("old", "new"), [('follows: "1"', "follows: latest"), ("  b:", "  a:"), ("content:", "[")])
def test_a_file_whose_lines_are_mixed_up_is_restored_from_the_comments_on_its_seals(two, local, old, new):
    write({PATH: two.replace(old, new)})
    assert (LOCK.update(local), PATH.read_text()) == ([], two)

    write({PATH: re.sub("  # .*", "", two).replace(old, new)})
    with pytest.raises(TemplateError, match=r"cannot be restored|version control"):
        LOCK.update(local)


LINES = st.lists(st.sampled_from(["same\n", "x \n", "\n", "{% include 'part' %}"]), max_size=4).map("".join)
VERSIONS = st.sampled_from([None, 1, 2])


@given(st.lists(st.tuples(LINES, LINES, VERSIONS, VERSIONS, st.booleans()), min_size=3, max_size=5), st.booleans())
@settings(max_examples=40)
def test_a_merge_of_changes_to_different_names_loses_none_of_them(names, diff3):
    need(shutil.which("git"), "git")
    files = {"ours": {"z": 1}, "ancestor": {"z": 1}, "theirs": {"z": 1}}
    with Registry(":memory:") as registry:
        for number in (0, 1):
            texts = {name: text(f"{row[number]}{number}") for name, row in zip("abcde", names, strict=False)}
            registry.publish_many({"part": text(f"same\n{number}"), "z": text("z"), **texts})
        for name, (_, _, before, after, in_ours) in zip("abcde", names, strict=False):
            for file, pins in files.items():
                pins[name] = after if file == ("ours" if in_ours else "theirs") else before
        for file, pins in files.items():
            Path(file).unlink(missing_ok=True)
            LockFile(file).add(registry, *(f"{name}@{version}" for name, version in pins.items() if version))
        git("merge-file", *["--diff3"] * diff3, *files)
        wanted = {name: row[3] for name, row in zip("abcde", names, strict=False) if row[3]}
        try:
            LockFile("ours").update(registry)
        except ConflictError as error:  # One side changed a number, and the other's old number is within a conflict.
            LockFile("ours").add(registry, *(f"{name}@{wanted[name]}" for name in error.details["names"]))
    assert {name: load_lock("ours")[name].version for name in wanted} == wanted
