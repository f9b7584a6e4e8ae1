import json
import socket
from contextlib import closing
from copy import deepcopy

import pytest

from prompeter import (
    AccessError,
    BreakingChangeError,
    ConflictError,
    DatabaseError,
    InvalidArgumentError,
    TemplateError,
)
from prompeter.importers import langfuse_client
from prompeter.importers.langfuse_prompt import to_template
from tests.helpers import draft, names, plain, write
from tests.importers.langfuse_server import KEYS, LangfuseServer
from tests.importers.samples import LANGFUSE, version


def imported(registry, rows, **options):
    return registry.import_files(write({"export.json": json.dumps(rows)}) / "export.json", **options)


def labels(registry):
    return {(record.name, record.label): record.version for record in registry.labels()}


@pytest.fixture
def server(monkeypatch):
    for name, value in (KEYS | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    with LangfuseServer(deepcopy(LANGFUSE)) as serving:
        yield serving


def test_an_export_brings_numbers_labels_tags_config_and_includes(registry):
    report = imported(registry, LANGFUSE[::-1])
    assert [(record.version, record.message) for record in registry.versions("faq")] == [(1, "First"), (3, "")]
    assert labels(registry) == {("faq", "production"): 1, ("faq", "staging"): 3, ("team/tone", "production"): 1}
    assert "the label '2nd' is not carried over" in report.notes[0]
    assert names(registry.search(keywords="langfuse")) == ["faq", "team/tone"]
    assert names(registry.search(keywords="help")) == ["faq"]
    registry.set_label("production", "team/tone@2")
    faq = registry.get("faq@staging")
    assert faq.config == {"audience": ["all"], "model": "m"}
    assert [m["content"] for m in faq.render_messages(tone="calm", question="Q", history=[])] == [
        "Be calm.\n{#}\n",
        'Reply to Q as {"a": {"b": 1}}',
    ]
    assert registry.verify().ok


def test_a_later_export_adds_what_is_new_and_an_earlier_one_moves_nothing_back(local):
    imported(local, LANGFUSE, message="Moving in")
    local.untag("help", "faq")
    later = deepcopy(LANGFUSE)
    later[0]["labels"], later[1]["labels"] = [], ["production"]
    later.append(version("more", 1, "@@@langfusePrompt:name=team/tone|label=production@@@"))
    report = imported(local, later)
    assert (report.new, report.labelled) == (["more"], ["team/tone"])
    assert "faq@3: a label that it includes has moved" in " ".join(report.notes)
    assert local.get("more").render(tone="calm") == "Be very calm."
    report = imported(local, LANGFUSE)
    assert (report.unchanged, report.moves) == (["faq", "team/tone"], [])
    assert "never moves a label back" in " ".join(report.notes)
    assert local.search(keywords="help") == []
    assert local.verify().ok


def test_a_label_that_was_moved_here_stays_and_the_gate_guards_the_others(local):
    imported(local, [version("a", 1, "One"), version("a", 2, "Two", ["production", "beta"])])
    local.set_label("production", "a@1")
    later = [version("a", 3, "{{new}}", ["production", "beta"])]
    with pytest.raises(BreakingChangeError):
        imported(local, later)
    imported(local, later, force=True)
    assert labels(local) == {("a", "beta"): 3, ("a", "production"): 1}


@pytest.mark.parametrize("number", [1, 5])
def test_a_prompt_of_our_own_is_never_continued(local, number):
    local.publish("a", plain("Ours"))
    with pytest.raises(ConflictError, match="something else here"):
        imported(local, [version("a", number, "Theirs"), version("b", 1, "B")])
    assert names(local.search()) == ["a"]


def test_an_export_can_be_checked_and_compared_but_takes_no_label(local, cli):
    write({"export.json": "\ufeff" + json.dumps(LANGFUSE, indent=2).replace("\n", "\r\n")})
    assert local.check("export.json").valid == local.status("export.json").new == ["faq", "team/tone"]
    assert "Import this file by itself" in cli("render export.json", 1).stderr
    assert "brings its own labels" in cli("import export.json --label beta", 1).stderr
    assert "opens no proposal" in cli("import export.json --propose", 1).stderr
    assert "2 new" in cli("import export.json").stdout
    assert not local.status("export.json").differs


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{% if a %}A{% endif %}", "states no syntax"),
        ("{{#a}}A{{/a}}", "a block of Handlebars"),
        ("@@@langfusePrompt:name=gone|version=1@@@", "includes gone@1, which is not among"),
        ("@@@langfusePrompt:name=bad|label=production@@@", "and so itself"),
        ([{"role": "critic", "content": "A"}], "role: must be"),
    ],
)
def test_a_version_that_cannot_be_carried_over_is_an_error(local, prompt, message):
    rows = [version("bad", 1, prompt, ["production"]), version("good", 1, "Hi")]
    with pytest.raises(TemplateError, match=rf"^export.json: bad@1 \(production\): .*{message}"):
        imported(local, rows)
    report = imported(local, rows, skip_invalid=True)
    assert (report.new, len(report.invalid)) == (["good"], 1)


def test_one_prompt_becomes_a_template_without_a_registry():
    fields, notes = to_template({"prompt": "{{नाम}} {{user.name}} {{\na }} {{{a}}}"})
    assert draft(fields).render(user_name="U", a="A", नाम="N") == "N U A {{{a}}}"
    assert "'user.name' is now 'user_name'" in notes[0] and "stays text" in notes[1]
    assert draft(to_template({"prompt": "{% if a %}A{% endif %}"}, syntax="jinja2")[0]).render(a=1) == "A"
    assert to_template({"prompt": "{{ a }}"})[0]["template"] == "{{ a }}"


def test_the_api_gives_what_the_export_gives_with_authors_and_times(local, server, cli):
    server.replies = [(429, {"Retry-After": "0"}, {})]
    assert "2 new" in cli(f"import-langfuse {server.url}/").stdout
    record = local.record("faq@production")
    assert (record.author, record.created_at.isoformat()) == ("ann", "2026-03-01T12:00:00+00:00")
    assert imported(local, LANGFUSE).unchanged == local.import_langfuse(server.url).unchanged == ["faq", "team/tone"]


def test_through_a_server_it_is_copied_once_and_stops_at_a_protected_label(host, server, tmp_path):
    with host.serving(str(tmp_path / "served.db")) as served, closing(served.registry("editor")) as editor:
        assert editor.import_langfuse(server.url).new == imported(editor, LANGFUSE).unchanged == ["faq", "team/tone"]
        assert editor.record("faq@production").author == "editor"
        served.direct.admin.protect("production")
        server.rows[0]["labels"] = []
        server.rows.append(version("team/tone", 3, "Be {{tone}}!", ["production"]))
        with pytest.raises(AccessError, match="protected label"):
            editor.import_langfuse(server.url)
        with pytest.raises(AccessError, match="protected label"):
            imported(editor, server.rows)
        assert editor.status("export.json").changed == ["team/tone"]


def test_settings_with_which_no_request_can_be_built_are_named(local):
    (note,) = imported(local, [version("a", 1, "Hi") | {"config": {"tools": 3}}]).notes
    assert note.startswith("a@1: config.tools")


def test_the_keys_are_never_shown_or_sent_on(local, server, cli, monkeypatch):
    with LangfuseServer([]) as other:
        server.replies = [(302, {"Location": other.url}, {})]
        assert "redirects" in cli(f"import-langfuse {server.url}", 1).stderr
        assert other.requests == []
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "sk-lf-wrong")
    assert cli(f"import-langfuse {server.url}", 1).stderr.count("refuses the keys (401). Check LANGFUSE_") == 1
    assert "sk-lf" not in cli(f"import-langfuse {server.url.replace('//', '//pk:sk-lf-wrong@')}", 1).stderr
    monkeypatch.delenv("LANGFUSE_SECRET_KEY")
    with pytest.raises(InvalidArgumentError, match="keys are not set"):
        local.import_langfuse(server.url)


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(200, {}, "<html>")], "not Langfuse's list"),
        ([(500, {}, {})], "answers 500"),
        ([(200, {}, {"data": [], "meta": {"totalPages": 9}})], "brings no further prompt"),
    ],
)
def test_a_server_that_answers_otherwise_is_an_error(local, server, replies, message):
    server.replies = replies
    with pytest.raises(DatabaseError, match=message):
        local.import_langfuse(server.url)


def test_a_silent_server_is_given_up(local, server, monkeypatch):
    monkeypatch.setattr(langfuse_client, "TIMEOUT", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(DatabaseError, match="timed out"):
        local.import_langfuse(f"http://127.0.0.1:{silent.getsockname()[1]}")


def test_a_credential_is_dropped_and_a_number_in_quotes_becomes_one(local):
    kept = {"model": "gpt-4o", "pad_token": "<p>", "prompt_cache_key": "faq", "schema": {"password": "string"}}
    secrets = {"apiKey": "FAKE", "token": "hf_FAKE", "db": "postgresql://al:FAKE@db/app"}
    config = kept | secrets | {"temperature": "0.2", "extra_headers": {"Authorization": "FAKE", "X-Team": "a"}}
    notes = " ".join(imported(local, [version("a", 1, "Hi", config=config)]).notes)
    assert local.get("a").config == kept | {"temperature": 0.2, "extra_headers": {"X-Team": "a"}}
    assert "'config.apiKey' is not carried over" in notes and "is now a number" in notes and "FAKE" not in notes
