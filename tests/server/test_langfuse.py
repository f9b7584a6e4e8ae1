"""Langfuse's routes, called as its SDKs call them. `tests/peers` runs the SDKs themselves."""

from contextlib import ExitStack

import httpx
import pytest

from prompeter import UnavailableError
from prompeter.storage.database import Database
from tests.helpers import plain, text

CHAT = [{"role": "system", "content": "Be {{ tone }}."}, {"type": "placeholder", "name": "past"}]
ERRORS = {400: "InvalidRequestError", 401: "UnauthorizedError", 403: "ForbiddenError", 404: "LangfuseNotFoundError"}


class Routes:
    def __init__(self, served, client):
        self.served, self.direct, self._client = served, served.direct, client

    def call(self, method, path, status, role="editor", **options):
        keys = ("pk-anything", self.served.token(role) if role else "wrong")
        response = self._client.request(method, f"{self.served.url}/api/public{path}", auth=keys, **options)
        assert response.status_code == status, response.text
        if status in ERRORS:
            assert response.json()["error"] == ERRORS[status]
        return response.json() if status < 400 else response.json()["message"]

    def get(self, name, status=200, **query):
        return self.call("GET", f"/v2/prompts/{name}", status, "viewer", params=query)

    def listed(self, status=200, **query):
        return self.call("GET", "/v2/prompts", status, "viewer", params=query)

    def post(self, name, prompt, status=201, role="editor", **fields):
        return self.call("POST", "/v2/prompts", status, role, json={"name": name, "prompt": prompt, **fields})

    def label(self, name, version, labels, status=200, role="editor"):
        return self.call("PATCH", f"/v2/prompts/{name}/versions/{version}", status, role, json={"newLabels": labels})


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False) as opened:
        yield opened


@pytest.fixture
def serve(host, client):
    with ExitStack() as stack:
        yield lambda db: Routes(stack.enter_context(host.serving(db)), client)


@pytest.fixture
def api(serve, tmp_path):
    return serve(str(tmp_path / "registry.db"))


def test_a_post_is_one_change_and_repeating_it_changes_nothing(api):
    fields = {"labels": ["production", "staging", "latest"], "tags": ["b", "a"], "config": {"seed": 1}}
    made = api.post("team/faq", "Q: {{ q }}\n", commitMessage="First", **fields)
    assert fields.items() <= made.items()
    assert (made["version"], made["isActive"], made["createdBy"], made["commitMessage"]) == (1, True, "editor", "First")
    assert api.direct.record("team/faq").tags == ["langfuse", "b", "a"]
    log = api.direct.log("team/faq")
    assert api.post("team/faq", "Q: {{ q }}\n", **fields) == api.get("team%2Ffaq") == api.get("team/faq") == made
    assert api.direct.log("team/faq") == log
    assert api.post("team/faq", "Ask {{q}}", tags=None)["tags"] == ["b", "a"]
    assert api.get("team/faq")["labels"] == ["production", "staging"]
    assert api.label("team%2Ffaq", 2, ["staging"])["labels"] == ["staging", "latest"]
    assert api.post("team/faq", "Ask {{q}}", tags=[])["tags"] == []
    assert api.direct.record("team/faq").tags == ["langfuse"]


def test_what_is_posted_comes_back(api):
    texts = ["", "null", " {{a}} {{ b }}\r\n", '{"a": {"b": {{c}}}}', "{{नाम}} {x}", "{{first-name}}", "{% if a %}"]
    for wording in texts:
        assert api.post("a", wording, config=[1])["prompt"] == api.get("a", label="latest")["prompt"] == wording
    assert api.get("a", version=1)["config"] == [1]
    assert api.post("chat", [CHAT[0] | {"type": "chatmessage"}, CHAT[1]], type="chat")["prompt"] == CHAT


def test_a_reference_is_resolved_unless_that_is_turned_off(api):
    api.post("tone", "Be {{tone}}.\n", labels=["production"])
    wording = "@@@langfusePrompt:name=tone|label=production@@@{{q}} @@@langfusePrompt:name=tone|version=1@@@\n"
    made = api.post("faq", wording, labels=["production"])
    assert made["prompt"] == "Be {{tone}}.\n{{q}} Be {{tone}}.\n\n"
    assert {base["id"] for base in made["resolutionGraph"]["dependencies"]["faq@1"]} == {"tone@1"}
    assert api.get("faq", resolve="false")["prompt"] == wording


def test_a_refused_write_is_a_400_that_leaves_nothing_behind(api):
    api.post("faq", "{{q}}", labels=["production"])
    api.direct.publish("faq", text("{{ q|trim }}"))
    log = api.direct.log("faq")
    for prompt, fields, message in [
        ("{{q}} {{new}}", {"labels": ["canary", "production"], "tags": ["x"]}, "could fail"),
        ('{{q}} {{"k": 1}}', {}, "for a variable"),
        ("{{user.name}}", {}, "do not agree"),
        ("@@@langfusePrompt:name=gone|version=1@@@", {}, "cannot find"),
        ('@@@langfusePrompt:name=a" %}|version=1@@@', {}, "invalid name"),
        ("{{q}}", {"labels": ["1.0"]}, "invalid label"),
        ("{{q}}", {"tags": ["a,b"]}, "one keyword"),
        ("{{q}}\0", {}, "NUL"),
        ("{{q}}", {"type": "chat"}, "list of messages"),
        ([CHAT[0] | {"name": "ann"}], {"type": "chat"}, "0.message.name': Extra inputs"),
        (7, {}, "prompt"),
    ]:
        assert message in api.post("faq", prompt, 400, **fields)
    assert "more Jinja" in api.label("faq", 2, ["canary"], 400)
    assert "reserved" in api.label("faq", 1, ["canary", "latest"], 400)
    assert "archive" in api.call("DELETE", "/v2/prompts/faq", 400, "admin")
    assert api.direct.log("faq") == log
    api.direct.archive("faq")
    assert "archived" in api.post("faq", "Now {{q}}", 400)


def test_every_error_has_langfuses_form(api):
    api.direct.publish("faq", text("{{ q|trim }}"))
    assert "more Jinja" in api.get("faq", 400, version=1)
    assert "no label 'production'" in api.get("faq", 404)
    assert "no version 2" in api.label("faq", 2, [], 404)
    assert "Name one" in api.get("faq", 400, version=1, label="production")
    assert "secret key" in api.call("GET", "/projects", 401, None)
    assert "no traces" in api.call("POST", "/otel/v1/traces", 400, content=b"\x0a\xff")
    assert "no such page" in api.call("GET", "/traces", 404)
    assert "JSON" in api.call("POST", "/v2/prompts", 400, content=b"{")
    for query in ({"limit": 101}, {"page": 0}, {"tag": "\0"}, {"fromUpdatedAt": "0001-01-01T00:00+05:00"}):
        api.listed(400, **query)


def test_no_route_gets_round_a_role_or_a_protected_label(api):
    api.post("faq", "One")
    api.direct.admin.protect("staging")
    api.direct.admin.protect("production", approvals=1)
    api.post("faq", "Two", 403, "viewer")
    for role, label in (("viewer", "canary"), ("editor", "Staging"), ("admin", "production")):
        api.post("faq", "Two", 403, role, labels=["canary", label])
        api.label("faq", 1, ["canary", label], 403, role)
    assert api.get("faq", label="latest")["version"] == 1 and api.direct.labels() == []
    assert api.post("faq", "Two", 201, "releaser", labels=["staging"])["labels"] == ["staging", "latest"]


def test_posting_again_does_not_undo_a_rollback(api):
    for wording in ("Good", "Bad"):
        api.post("faq", wording, labels=["production"])
    api.direct.rollback("production")
    assert "is held" in api.post("faq", "Bad", 400, labels=["production"])
    assert api.get("faq")["prompt"] == "Good"
    assert api.label("faq", 2, ["production"])["isActive"]


def test_a_list_has_the_matching_versions_of_each_name(db, serve):
    api = serve(db)
    for number, name in enumerate(["b", "a", "a", "c", "hidden"]):
        api.direct.publish(name, plain(f"{number}", config={"seed": number}, keywords=["word"]))
    api.direct.set_label("production", "a@1", "c@1")
    api.direct.tag("Team", "a", "b")
    api.direct.tag("langfuse", "a")
    api.direct.archive("hidden")
    second = api.direct.record("a@2").created_at.isoformat()

    def found(**query):
        return {row["name"]: row["versions"] for row in api.listed(**query)["data"]}

    first_page = api.listed(limit=1)
    assert first_page["meta"] == first_page["pagination"] == {"page": 1, "limit": 1, "totalItems": 3, "totalPages": 3}
    facts = {"name": "a", "type": "text", "versions": [1, 2], "labels": ["production", "latest"], "tags": ["Team"]}
    assert first_page["data"] == [facts | {"lastUpdatedAt": second, "lastConfig": {"seed": 2}}]
    assert api.listed(label="production")["data"][0]["lastConfig"] == {"seed": 1}
    assert found(limit=2, page=2) == {"c": [1]}
    assert found(label="production") == {"a": [1], "c": [1]}
    assert found(tag="Team", label="latest") == found(toUpdatedAt=second, name="b") | found(version=2)
    assert found(fromUpdatedAt=second) == {"a": [2], "c": [1]}
    assert found(toUpdatedAt=second) == {"a": [1], "b": [1]}
    assert found(tag="langfuse") == found(tag="word") == found(page=2**31 - 1, limit=100) == {}


def test_a_prompt_that_was_read_is_served_in_an_outage(api, monkeypatch):
    api.post("faq", "{{q}}", labels=["production"], tags=["a"])
    before = api.get("faq")
    api.served.service.tokens.refresh()

    def away(*_, **__):
        raise UnavailableError("the database is away.")

    monkeypatch.setattr(Database, "_connect", away)
    monkeypatch.setattr(Database, "rows_at_once", lambda *_: ())
    assert api.get("faq") == before
    assert "database" in api.listed(503)
