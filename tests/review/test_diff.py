import json

from prompeter.review.diff import compare
from tests.helpers import BASE, draft, text


def test_a_diff_shows_wording_keywords_config_inputs_and_bases():
    child = "{% extends 'base' %}{% block examples %}\nsame\nWORD\n{% endblock %}"
    old = draft(text(child, keywords=["a"], config={"temperature": 0, "model": "m"}), base=BASE)
    new_child = text(child.replace("WORD", "{{ x }}"), keywords=["b"], config={"temperature": 1, "model": "m"})
    diff = compare(old, draft(new_child, base=BASE.replace("helpful", "kind")))
    assert [(change.field, change.base) for change in diff.changes] == [
        ("keywords", None),
        ("config.temperature", None),
        ("template", None),
        ("template", "base -> draft"),
        ("inputs in use", None),
    ]
    assert "\n same\n-WORD\n+{{ x }}\n" in str(diff)
    assert str(diff).endswith("breaking: new required input 'x'")


def test_a_diff_is_true_exactly_when_the_digests_differ():
    one, other = (draft(text("x", config=config)) for config in ({"a": 1, "b": 1}, {"b": 1, "a": 1}))
    assert not compare(one, one)
    assert compare(one, other).changes[0].field == "order of keys"
    assert compare(one, draft(text("x", config={"a": True, "b": 1})))


def test_with_inputs_a_diff_compares_what_is_rendered():
    assert not compare(draft("{{ x }}"), draft("{{ x|lower }}"), {"x": "a"})
    assert "-A\n+a" in str(compare(draft("{{ x }}"), draft("{{ x|lower }}"), {"x": "A"}))


def test_with_inputs_a_diff_shows_the_model_and_the_role_but_not_the_description():
    old = draft(text("{{ x }}", config={"model": "small"}))
    new = draft(text("{{ x }}", config={"model": "large", "top_p": 1}, role="assistant", description="New"))
    assert [change[:3] for change in compare(old, new, {"x": "a"}).changes] == [
        ("roles", "user", "assistant"),
        ("config.model", "small", "large"),
        ("config.top_p", None, 1),
    ]
    assert [change.field for change in compare(draft("{{ x }}"), old, {"x": "a"}).changes] == ["config.model"]


def test_the_command_shows_a_changed_model_and_keeps_its_json(local, cli):
    local.publish("a", text("{{ x }}", config={"model": "small"}))
    local.publish("a", text("{{ x }}", config={"model": "large"}))
    local.publish("a", text("{{ y }}"))
    assert "-small\n+large" in cli("diff a@1 a@2 --var x=1", 1).stdout
    shown = json.loads(cli("diff a@2 a@3 --json", 1).stdout)
    assert list(shown) == ["a", "b", "changes", "breaking"]
    assert shown["breaking"][0] == "new required input 'y'"


def test_in_a_first_release_all_is_new_and_nothing_breaks():
    prompt = draft(text("{% include 'part' %}", config={"model": "m"}), part="{{ x }}")
    diff = compare(None, prompt)
    fields = [(change.field, change.base) for change in diff.changes if change.field != "config.model"]
    assert fields == [("template", None), ("dependency part", None), ("template", "part"), ("inputs in use", None)]
    assert (diff.a, diff.breaking, {change.before for change in diff.changes}) == ("none", [], {None})
    assert "@@ rendered @@\n+one\n@@ config.model @@\n+m" in str(compare(None, prompt, {"x": "one"}))
