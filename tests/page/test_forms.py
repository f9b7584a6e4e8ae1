"""The page's routes and the logic behind them, without a browser and on both databases."""

import json
from contextlib import contextmanager

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompeter import PrompeterError
from prompeter.prompt.prompt import unwrap
from prompeter.review.words import word_diff
from prompeter.server import sessions
from prompeter.server.app import SCREENS
from prompeter.server.slow_reads import SlowReads
from prompeter.server.web import comparison, plain_words
from prompeter.server.web.edits import merged
from prompeter.server.web.field_kinds import KINDS
from prompeter.server.web.forms import Form, Submitted
from tests.helpers import PROMPTS, STRESS, draft, text
from tests.page.screens import FULL, fill
from tests.page.visitors import session_cookie
from tests.servers import wait_until

KEYS = st.sampled_from(["messages", "inputs", "config", "system", "template", "content", "default", "q", 0, 1, -1, 9])
PATHS = st.lists(KEYS, max_size=4)
VALUES = st.sampled_from([None, 5, "", "x", "{q}", [], [1], {}, {"text": 1}, {"role": []}, [{"type": []}]])
TEXTS = VALUES.map(json.dumps) | st.sampled_from(["", "a: [", "template: x", "{{", "\0", "1e999"])
FIELDS = st.dictionaries(
    st.tuples(st.sampled_from([*KINDS]), PATHS).map(lambda f: json.dumps([f[0], *f[1]])), TEXTS, max_size=3
)
ACTIONS = st.just("") | st.tuples(st.sampled_from(["put", "append", "move", "remove", "view"]), PATHS, VALUES).map(
    json.dumps
)


@contextmanager
def client_of(site, role):
    cookies = {sessions.COOKIE: session_cookie(site, role)} if role else {}
    options = {"headers": {"X-Requested-With": "fetch"}, "trust_env": False, "verify": False, "timeout": 60}
    with httpx.Client(base_url=site.url, cookies=cookies, **options) as client:
        yield client


def save(client, name, start, wording, **fields):
    form = {"name": name, "start": f"{name}@{start}", "expected": str(start), '["text", "template"]': wording}
    return client.post("/forms/editor/save", json=form | fields)


def test_every_screen_opens_on_each_database(host, db):
    with host.serving(db) as site, client_of(site, "admin") as client:
        site.direct.import_files(PROMPTS, label="production")
        fill(site.direct)
        assert [path for path in [*FULL, "/?q=one+two"] if client.get(path).status_code != 200] == []
        assert "summary" in client.get("/releases").text.partition('id="waiting"')[2].partition('id="live"')[0]


def test_no_form_lets_a_stranger_or_a_viewer_change_anything_or_an_editor_move_a_protected_label(site):
    def state():
        admin = site.direct.admin
        return site.direct.log("faq"), site.direct.cases("faq"), admin.users(), admin.protections(), admin.webhooks()

    site.direct.set_label("production", site.direct.publish("faq", text("One")).ref)
    site.direct.propose("production", site.direct.publish("faq", text("Two")).ref, author="someone")
    site.direct.admin.protect("production", 0)
    paths = [route.path for screen in SCREENS for route in screen.router.routes if "POST" in route.methods]
    own = ("/sign-", "/invitation/", "/setup/", "/settings/password", "/settings/tokens/")
    paths = [path.replace("{name:path}", "faq").replace("{number}", "1") for path in paths if not path.startswith(own)]
    fields = {
        "name": "faq",
        "version": "2",
        "word": "w",
        "new": "n",
        "role": "admin",
        "label": "production",
        "approvals": "1",
    }
    body = fields | {"expected": "2", "base": '{"template": "Three"}', "old": '{"name": "a"}', "save_as": "a"}
    with client_of(site, None) as stranger, client_of(site, "viewer") as viewer, client_of(site, "editor") as editor:
        before = state()
        for path in paths:
            sent = {"json": body} if path.startswith("/forms/") else {"data": fields | {"topic": "release"}}
            assert stranger.post(path, params=fields, **sent).status_code == 401, path
            assert viewer.post(path, params=fields, **sent).status_code < 500, path
        for intent in ({}, {"do": "remove"}, {"do": "undo"}, {"do": "spread"}):
            review = editor.get("/release", params=fields | intent).text
            shown = review.partition('name="shown" value="')[2][:64]
            assert editor.post("/release", params=fields | intent, data={"shown": shown}).status_code == 403
        assert editor.post("/forms/editor/save", json=body, headers={"X-Requested-With": ""}).status_code == 403
    assert len(paths) > 25 and state() == before


def test_malformed_forms_never_fail_the_server(site):
    site.direct.publish("a", {"messages": [{"role": "user", "content": "{{ q }}"}], "inputs": {"q": {"default": "x"}}})
    forms = [f"{form}/{step}" for form in ("editor", "case", "playground") for step in ("fields", "preview", "save")]
    with client_of(site, "editor") as client:

        @settings(max_examples=1500 if STRESS else 150)
        @given(
            st.sampled_from(forms),
            FIELDS,
            ACTIONS,
            st.sampled_from(["", "", "[1]", "{}"]),
            st.sampled_from(["form", "source"]),
        )
        def check(form, fields, action, base, view):
            body = {"name": "a", "start": "a@1", "version": "1", "action": action, "base": base, "view": view} | fields
            assert client.post(f"/forms/{form}", json=body).status_code < 500

        check()


def test_saving_over_a_colleague_keeps_their_update_of_a_base(site):
    site.direct.publish_many({"base": text("Old rule."), "kid": text('{% include "base" %} A')})
    site.direct.publish("base", text("Legal fix."))
    site.direct.relink("base")
    with client_of(site, "editor") as client:
        assert save(client, "kid", 1, '{% include "base" %} A!').status_code == 409
        assert save(client, "kid", 1, '{% include "base" %} A!', over="2").status_code == 200
    assert site.direct.get("kid").render() == "Legal fix. A!"


def test_two_edits_are_merged_by_field_and_by_message():
    def chat(system, user, **config):
        return {
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "config": config,
        }

    base, mine = chat("S", "U", a=1, b=1), chat("S", "mine", a=2, b=1)
    assert merged(base, mine, chat("theirs", "U", a=3, c=1)) == chat("theirs", "mine", a=2, c=1)
    assert merged(base, mine, base | {"messages": base["messages"][::-1]}) == mine


def test_compare_opens_after_the_version_before_was_purged(site):
    for word in ("One", "Two", "Three"):
        site.direct.publish("a", text(word))
    site.direct.purge("a@2")
    with client_of(site, "viewer") as client:
        assert "<del>One</del><ins>Three</ins>" in client.get("/compare/a").text


def test_a_phrase_with_a_line_end_is_not_put_into_a_field_of_lines():
    form = Form({"a": ["one", "two"], "b": ["one\ntwo"], "c": ["\n"]})
    assert [form.suits("lines", key) for key in "abcd"] == [True, False, False, True]
    pytest.raises(PrompeterError, Form.of, Submitted(name="a", action='["put", [], 5]'))


@given(st.text("ab \n.字", max_size=30), st.text("ab \n.字", max_size=30))
def test_a_word_diff_holds_both_texts(before, after):
    pieces = word_diff(before, after)
    assert ["".join(p.text for p in pieces if p.kind != kind) for kind in ("added", "removed")] == [before, after]


def test_a_few_changes_stand_out_in_a_long_text():
    lines = [f"Rule {number}: be kind.\n\n" for number in range(1500)]
    changed = [line.replace("kind", "brief") if number % 700 == 1 else line for number, line in enumerate(lines)]
    assert [p.text for p in word_diff("".join(lines), "".join(changed)) if p.kind == "added"] == [" brief"] * 3


def test_a_comparison_hides_neither_a_new_message_nor_a_base_nor_cases_that_cannot_be_rendered(local):
    def added(old, new, cases=()):
        found = comparison.compare_versions(unwrap(old), unwrap(new), cases)
        changes = [
            (each.title, p.text)
            for group in found.groups.values()
            for each in group
            for p in each.pieces
            if p.kind == "added"
        ]
        return changes, found.cases

    user = {"role": "user", "content": "Hi {{ q }}"}
    one, two = draft({"messages": [user]}), draft({"messages": [{"role": "system", "content": "Obey"}, user]})
    assert added(one, two, [{"name": "lacks q"}]) == ([("Message 1 (system)", "Obey")], 0)
    examples = [{"question": word, "answer": word} for word in "abc"]
    one, two = (
        draft({"examples": {}, "inputs": {"example_texts": {"default": each}}}) for each in (examples[1:], examples)
    )
    assert added(one, two)[0] == [("Stored example 1: question", "a"), ("Stored example 1: answer", "a")]
    for rule in ("Never refund.", "Always refund."):
        version = local.publish("rules", text(rule)).version
        local.publish("a", text(f'{{% include "rules@{version}" %}}'))
    assert ("Wording", "Always") in added(local.get("a@1"), local.get("a@2"))[0]
    assert "+Always refund." in str(local.diff("a@1", "a@2"))


def test_a_version_is_spelt_out_but_not_within_a_users_text():
    assert plain_words.sentence("faq@3: it's lacking 'sku@42'") == "Faq (version 3): it's lacking 'sku@42'."


def test_only_a_large_result_is_kept_and_it_is_renewed_in_the_background():
    reads, numbers = SlowReads(), iter(range(10**6))
    assert [reads.get("a", numbers.__next__, lambda number: number > 0) for _ in range(3)] == [0, 1, 1]
    wait_until(lambda: reads.get("a", numbers.__next__) > 1)
    reads.clear()
    assert reads.get("a", lambda: "new") == "new"
