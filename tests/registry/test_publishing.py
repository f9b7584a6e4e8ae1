from datetime import UTC, datetime, timedelta

import pytest

from prompeter import ConflictError, NotFoundError, PrompeterError, Registry, RenderError, TemplateError, TextTemplate
from tests.helpers import BASE, in_processes, plain, python, refs, statements, text


def test_versions_are_numbered_and_never_change(registry):
    published = [registry.publish("team/faq", text(f"v{n}"), message=f"m{n}") for n in range(1, 13)]
    assert [prompt.version for prompt in published] == list(range(1, 13))
    assert registry.get("team/faq").render() == registry.get("team/faq@latest").render() == "v12"
    assert (
        registry.get("team/faq@2") == registry.get(f"team/faq@sha256:{published[1].digest[:8].upper()}") == published[1]
    )
    record = registry.versions("team/faq")[1]
    assert (record.version, record.author, record.message) == (2, "tester", "m2")
    assert timedelta(0) <= datetime.now(UTC) - record.created_at < timedelta(minutes=5)


def test_publishing_the_latest_again_adds_nothing_but_older_content_is_new(registry):
    assert [registry.publish("a", text(word)).version for word in "xxyx"] == [1, 1, 2, 3]
    assert registry.get(f"a@sha256:{registry.get('a').digest}").version == 1


def test_names_ignore_case_and_unicode_form_and_keep_their_first_spelling(registry):
    registry.publish("Café/Straße", text("1"))
    assert registry.publish("CAFE\u0301/strasse", text("2")).ref == "Café/Straße@2"
    assert registry.get("café/STRASSE@1").ref == "Café/Straße@1"


@pytest.mark.parametrize(
    "name",
    ["faq ", "/a", "a//b", "../a", "a/", "", "a@1", "a\\b", "a:b", "a\n", "\0", "\ud800", "NUL", "a" * 256, None],
)
def test_an_invalid_name_is_refused_with_the_rule(local, name):
    with pytest.raises(TemplateError, match=r"invalid name .*: a (name|segment)"):
        local.publish(name, text("x"))


@pytest.mark.parametrize(
    ("ref", "message"),
    [
        ("suport/qa", "Did you mean 'support/qa'"),
        ("qa", "Did you mean 'support/qa'"),
        ("support/qa@2", "no version 2. Its latest is 1"),
        ("support/qa@v1", "Did you mean support/qa@1"),
        ("support/qa@production", "no label 'production'"),
        ("support/qa@sha256:00000000", "no version with that digest"),
        ("support/qa@sha256:abc", "8 to 64 hex digits"),
        ("support/qa@0", "numbered from 1"),
        (f"support/qa@{2**31}", "numbered from 1"),
        ("support/qa@", "after '@'"),
        ("a\0", "invalid ref"),
        (["a"], "a ref is text"),
    ],
)
def test_a_wrong_ref_is_explained(registry, ref, message):
    registry.publish("support/qa", text("x"))
    with pytest.raises(NotFoundError, match=message):
        registry.get(ref)


def test_a_large_prompt_and_its_config_come_back_exactly(registry, db):
    body, config = "Spørgsmål ”ja” 日本 '; DROP TABLE x; -- %s \r\n" * 6000, {"z": 1.0, "a": {"y": 10**20, "b": 1e-7}}
    registry.publish("a", plain(body, config=config))
    with Registry(db) as other:
        assert (other.get("a").render(), repr(other.get("a").config)) == (body, repr(config))


def test_publish_many_is_all_or_nothing_and_keeps_the_order(registry):
    assert refs(registry.publish_many({"z": text("{% include 'a' %}"), "a": text("A")})) == ["z@1", "a@1"]
    with pytest.raises(TemplateError) as caught:
        registry.publish_many({"a": text("B"), "b": text("{{"), "c": TextTemplate.model_construct(), "A": text("")})
    assert {problem.source for problem in caught.value.problems} == {"b", "c", "A"}
    assert refs(registry.search(all_versions=True)) == ["a@1", "z@1"]


def test_expect_version_refuses_to_bury_anothers_version(registry):
    registry.publish("a", text("1"), expect_version=0)
    registry.publish("a", text("2"), expect_version=1)
    with pytest.raises(ConflictError, match="at version 2, not 1"):
        registry.publish("a", text("3"), expect_version=1)


def test_a_message_that_cannot_be_stored_is_refused(registry):
    for signature in ({"message": "a\0"}, {"author": "\ud800"}, {"message": 5}):
        with pytest.raises(PrompeterError, match=r"the (message|author)"):
            registry.publish("a", text("x"), **signature)


def test_a_child_keeps_its_base_when_the_base_changes(registry, db):
    registry.publish("base", text(BASE))
    registry.set_label("production", "base")
    children = {"by-name": "base.jinja2", "by-number": "base@1", "by-label": "base@production"}
    templates = {name: text(f"{{% extends '{target}' %}}") for name, target in children.items()}
    registry.publish_many(templates)
    registry.publish("base", text(BASE.replace("helpful", "kind")))
    registry.set_label("production", "base")
    code = "import sys, prompeter; print([prompeter.Registry(sys.argv[1]).get(n).render() for n in sys.argv[2:]])"
    assert python(code, db, *children).strip() == str(["Be helpful."] * 3)
    assert [(p.version, p.render()) for p in registry.publish_many(templates)] == [
        (2, "Be kind."),
        (1, "Be helpful."),
        (2, "Be kind."),
    ]


def test_each_version_keeps_its_own_set_of_dependencies(registry, db):
    registry.publish_many({"part": text("old"), "middle": text("{% include 'part' %}")})
    registry.publish("part", text("new"))
    registry.publish("top", text("{% include 'middle' %} {% include 'part' %}"))
    with Registry(db) as other:
        assert other.get("top").render() == "old new"
    assert [tuple(dependent) for dependent in registry.dependents("part")] == [
        ("middle", 1, [], 1, True, True),
        ("top", 1, [], 1, False, True),
        ("top", 1, [], 2, True, False),
    ]


def test_an_unchanged_child_reports_the_base_that_is_stored(registry, db):
    child = text("{% include 'base' %}")
    registry.publish_many({"base": text("A"), "child": child})
    for word in "BA":
        registry.publish("base", text(word))
    again = registry.publish("child", child)
    with Registry(db) as other:
        assert again.dependencies["base"].ref == other.get("child").dependencies["base"].ref == "base@1"


def test_a_cycle_through_stored_versions_is_refused_but_a_pinned_ancestor_is_not(registry):
    registry.publish_many({"a": text("A"), "b": text("{% include 'a' %}")})
    with pytest.raises(TemplateError, match="a -> b -> a"):
        registry.publish("a", text("{% include 'b' %}"))
    assert registry.publish("a", text("{% include 'a@1' %}!")).render() == "A!"


def test_a_filter_must_be_supplied_to_render(db):
    with Registry(db, filters={"shout": str.upper}) as supplied, Registry(db) as bare:
        assert supplied.publish("a", text("{{ 'x'|shout }}")).render() == "X"
        with pytest.raises(RenderError, match="needs the filter 'shout'"):
            bare.get("a").render()


def test_a_filter_that_raises_is_named_and_is_the_cause():
    with (
        Registry(":memory:", filters={"price": lambda value: {}[value]}) as registry,
        pytest.raises(RenderError) as caught,
    ):
        registry.publish("a", text("{{ 'k'|price }}")).render()
    assert (caught.value.code, repr(caught.value.__cause__)) == ("filter_failed", "KeyError('k')")
    assert "line 1: the filter 'price' raised KeyError('k')" in str(caught.value)


def publish_25(index, db):
    with Registry(db) as registry:
        return [registry.publish("shared", plain(f"{index}-{n}")).version for n in range(25)]


def test_eight_processes_publish_to_one_name_in_an_empty_database(db):
    given = in_processes(publish_25, 8, db)
    assert sorted(version for versions in given for version in versions) == list(range(1, 201))
    with Registry(db) as registry:
        assert [registry.get(f"shared@{versions[-1]}").render() for versions in given] == [f"{i}-24" for i in range(8)]


@pytest.mark.direct
def test_the_number_of_statements_does_not_grow_with_the_work(registry):
    def count(work, *arguments, **options):
        with statements() as seen:
            work(*arguments, **options)
        return len(seen)

    registry.publish("a", text("x", keywords=["k"]))
    registry.set_label("production", "a")
    assert count(registry.publish_many, {f"n{n}": plain("x", keywords=["k", "l"]) for n in range(300)}) == 9
    assert [count(registry.get, "a@1") for _ in range(2)] == [1, 0]
    assert [count(registry.get, "a@production") for _ in range(2)] == [1, 1]
    assert [count(registry.search, ["k", "l"]) for _ in range(2)] == [3, 1]
