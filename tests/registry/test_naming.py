"""Renaming, tagging and relinking."""

import pytest

from prompeter import ConflictError, InvalidArgumentError, LockFile, NotFoundError, Registry, TemplateError, load_lock
from tests.helpers import BASE, live, names, plain, refs, text, write

FILES = {"bot/base.j2": "one", "bot/child.j2": "<{% include 'bot/base' %}>"}


@pytest.fixture
def renamed(registry):
    registry.import_files(write(FILES, "p"), label="production", keywords=["k"])
    LockFile().add(registry, "bot/base@production")
    registry.rename("bot/base", "Shared/Base", message="Tidy")
    return registry


def test_versions_labels_and_history_follow_a_rename_and_old_refs_lead_to_them(renamed, db):
    digest = renamed.get("shared/base").digest
    with Registry(db) as other:
        old_refs = ("bot/base", "BOT/base@1", "bot/base@production", f"bot/base@sha256:{digest}")
        assert {other.get(ref).ref for ref in old_refs} == {p.ref for p in other.resolve(old_refs)} == {"Shared/Base@1"}
        assert (other.get("bot/child").render(), names(other.dependents("bot/base"))) == ("<one>", ["bot/child"])
        assert other.prompt_set("bot", label="production")["base"].render() == "one"
    assert names(renamed.search(["k"])) == names(renamed.labels()) == ["bot/child", "Shared/Base"]
    assert [(e.action, e.subject) for e in renamed.history("bot/base")] == [("set", None), ("rename", "bot/base")]
    assert renamed.publish("bot/base", text("two")).ref == "Shared/Base@2"
    assert (names(renamed.rollback("production")), renamed.verify().ok) == (["bot/child", "Shared/Base"], True)


def test_old_files_and_lock_files_keep_working_after_a_rename(renamed):
    assert not renamed.status("p", keywords=["k"]).differs
    assert LockFile().check(renamed) == []
    assert renamed.import_files(write({"bot/base.j2": "two"}, "p"), label="production").changed == [
        "Shared/Base",
        "bot/child",
    ]
    LockFile().update(renamed)
    assert load_lock()["bot/base"].render() == "two"
    assert renamed.export("p").written == []


def test_a_child_follows_its_base_when_the_bases_file_has_the_new_name(renamed):
    folder = write({"Shared/Base.j2": "two", "bot/child.j2": FILES["bot/child.j2"]}, "moved")
    renamed.import_files(folder, label="production")
    assert live(renamed)["bot/child"] == "<two>"
    assert "only this registry can resolve" in renamed.export("out").stale[0]
    with pytest.raises(ConflictError, match="are one prompt"):
        renamed.import_files(write(FILES, "moved"))


def test_a_hold_follows_a_rename(renamed):
    renamed.import_files(write({"bot/base.j2": "bad"}, "p"), label="production")
    renamed.rollback("production")
    renamed.rename("shared/base", "third")
    assert sorted(renamed.import_files("p", label="production").held) == ["bot/child", "third"]


def test_a_former_name_is_reserved_for_its_own_prompt(renamed):
    for taken in ("bot/base", "shared/base"):
        pytest.raises(ConflictError, renamed.rename, "bot/child", taken)
    pytest.raises(TemplateError, renamed.rename, "bot/child", "a@b")
    pytest.raises(NotFoundError, renamed.rename, "nobody", "somebody")
    for new in ("bot/main", "bot/MAIN", "bot/base"):
        renamed.rename("shared/base", new)
        assert {renamed.get(name).name for name in ("bot/base", "shared/base", "bot/main")} == {new}
        assert len(renamed.prompt_set("bot")) == 2
    assert (renamed.rename("bot/main", "bot/base"), renamed.verify().ok) == ([], True)


@pytest.mark.parametrize(
    "read",
    [
        lambda registry: registry.get("bot/base@production"),
        lambda registry: registry.resolve(["bot/base"])[0],
        lambda registry: registry.prompt_set("bot")["base"],
    ],
    ids=["get", "resolve", "prompt_set"],
)
def test_another_process_sees_a_rename_that_changes_only_letter_case(registry, db, read):
    registry.import_files(write(FILES, "p"), label="production")
    with Registry(db) as other:
        before = read(other)
        registry.rename("bot/base", "bot/Base")
        assert (before.name, read(other).name) == ("bot/base", "bot/Base")


def test_a_tag_is_found_on_every_version_and_changes_none(registry):
    digests = [
        registry.publish("a", plain(word, keywords=words)).digest for word, words in (("1", ["Billing"]), ("2", []))
    ]
    registry.set_label("production", "a@1")
    assert (len(registry.tag("billing", "a")), registry.tag("BILLING", "a")) == (1, [])
    registry.publish("a", plain("3"))
    assert refs(registry.search(["billing"], all_versions=True)) == ["a@1", "a@2", "a@3"]
    assert [record.digest for record in registry.versions("a")][:2] == digests
    (record,) = registry.search(any_keywords=["billing"])
    assert (record.tags, record.keywords, registry.keywords(), registry.verify().ok) == (
        ["billing"],
        [],
        {"billing": 1},
        True,
    )
    registry.untag("Billing", "a")
    assert (refs(registry.search(["billing"], all_versions=True)), registry.verify().ok) == (["a@1"], True)


def test_a_tag_that_names_a_style_changes_no_render(local):
    prompt = local.publish("a", {"examples": {}})
    local.tag("chat", "a")
    assert (names(local.search(["dialog"])), local.search(style="dialog"), local.get("a")) == (["a"], [], prompt)


@pytest.mark.parametrize("word", ["", " ", "a, b", "a\nb", "k" * 101, "\0", None])
def test_an_invalid_tag_is_refused(local, word):
    pytest.raises(InvalidArgumentError, local.tag, word, "a")


def test_relink_renews_only_the_way_to_that_base_and_moves_no_label(registry):
    includes = {"middle": ["base"], "top": ["middle", "other"], "pinned": ["base@1"], "old": ["base"]}
    registry.publish_many({"base": text("b1"), "other": text("o1")})
    registry.publish_many(
        {name: text("".join(f"{{% include '{t}' %}}" for t in each)) for name, each in includes.items()}
    )
    registry.set_label("production", "top")
    registry.archive("old")
    registry.publish_many({"base": text("b2"), "other": text("o2")})
    assert refs(registry.relink("base", dry_run=True)) == refs(registry.relink("base")) == ["middle@2", "top@2"]
    assert (registry.get("top").render(), live(registry), registry.relink("base")) == ("b2o1", {"top": "b1o1"}, [])


def test_relink_changes_nothing_if_a_child_does_not_fit_the_new_base(registry):
    children = {
        "fits": text("{% include 'base' %}"),
        "misfit": text("{% extends 'base' %}{% block examples %}{% endblock %}"),
    }
    registry.publish_many({"base": text(BASE), **children})
    registry.publish("base", text("no blocks"))
    pytest.raises(TemplateError, registry.relink, "base").match("misfit.*unknown block 'examples'")
    assert registry.get("fits").version == 1
