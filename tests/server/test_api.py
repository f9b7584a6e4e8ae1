"""The API as a client in another language sees it."""

import json
import socket
from hashlib import sha256

import httpx
import pytest

from prompeter import ConflictError, DatabaseError, InvalidArgumentError, UnavailableError, limits
from prompeter.server import gateway, service, workers
from tests.helpers import text


def test_one_request_gives_all_that_a_prompt_needs_and_an_etag(served, call):
    served.direct.publish_many({"base": text("Be kind."), "team/æ #1": text("{% include 'base' %} {{ q }}")})
    answer = call(served, "viewer", "GET", "/prompts/team%2F%C3%A6%20%231@1")
    prompt, (base,) = answer.json(), answer.json()["bases"]
    assert (prompt["name"], prompt["version"], prompt["dependencies"]) == ("team/æ #1", 1, {"base": "base@1"})
    assert sha256(f'{prompt["document"]}\n"base" {base["digest"]}'.encode()).hexdigest() == prompt["digest"]
    again = {"If-None-Match": f"W/{answer.headers['etag']}"}
    assert call(served, "viewer", "GET", "/prompts/team/æ %231", again).status_code == 304
    served.direct.publish("team/æ #1", text("new"))
    assert call(served, "viewer", "GET", "/prompts/team/æ %231", again).json()["version"] == 2
    assert call(served, "viewer", "GET", "/prompts/base?at=2001-01-01").json()["code"] == "version_not_found"


@pytest.mark.parametrize("form", ["text", "messages", "openai", "openai-responses", "anthropic"])
def test_render_gives_what_the_library_does(served, call, form):
    prompt = served.direct.publish("a", text("{{ q }} {{ language|default('en') }}", config={"model": "m"}))
    inputs = {"q": "😀 \ud800\n", "langauge": "da", "self": 1}
    body = json.dumps({"ref": "a", "inputs": inputs, "format": form})
    answer = call(served, "viewer", "POST", "/render", {"Content-Type": "application/json"}, content=body).json()
    own = {"text": prompt.render, "messages": prompt.render_messages}.get(form) or (
        lambda **i: prompt.request(form, **i)
    )
    assert answer == {
        "ref": "a@1",
        "digest": prompt.digest,
        "output": own(q=inputs["q"]),
        "unused": ["langauge", "self"],
    }


def test_search_is_paged(served, call):
    served.direct.publish_many({f"p{n}": text("x", keywords=["a", "b"] if n % 3 else ["a"]) for n in range(7)})
    first = call(served, "viewer", "GET", "/prompts?keyword=a&keyword=B&limit=2").json()
    second = call(served, "viewer", "GET", f"/prompts?keyword=a&keyword=B&limit=2&after={first['next']}").json()
    assert ([each["name"] for each in first["items"] + second["items"]], second["next"]) == (
        ["p1", "p2", "p4", "p5"],
        None,
    )


def test_the_library_reads_all_pages(served, monkeypatch):
    for prompt in served.direct.publish_many({f"p{n}": text("x") for n in range(5)}):
        served.direct.set_label("live", prompt.ref)
    monkeypatch.setattr(limits, "PAGE_SIZE", 2)
    viewer = served.registry("viewer")
    assert (viewer.search(), viewer.releases(limit=3)) == (served.direct.search(), served.direct.releases(limit=3))
    assert len(viewer.export("out").written) == 5 and viewer.search(limit=0) == []


def test_drafts_are_previewed_compared_and_tested(team, call):
    team.direct.set_cases("faq", [{"name": "a", "inputs": {"q": "?"}, "prompt": {"contains": "Two"}}])
    draft = {"name": "faq", "template": text("{{ q }}{{ more }}")}
    assert call(team, "editor", "POST", "/preview", json={"prompt": draft}).json()["output"] == "{q}{more}"
    assert call(team, "editor", "POST", "/diff", json={"a": "faq", "b": draft}).json()["breaking"]
    assert call(team, "viewer", "POST", "/diff", json={"a": "faq", "b": draft}).status_code == 403
    (result,) = call(team, "viewer", "POST", "/test", json={"prompt": "faq@production"}).json()["items"]
    assert result["failures"] == ["the prompt lacks 'Two'"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/prompts/fax", None, 404, "name_not_found"),
        ("GET", "/prompts/faq@", None, 400, "invalid_ref"),
        ("GET", "/prompts/a%00b", None, 400, "invalid_ref"),
        ("GET", "/prompts?limit=1001", None, 400, "invalid_request"),
        ("GET", "/prompts?keywords=a", None, 400, "invalid_request"),
        ("GET", "/prompts?text=%00", None, 400, "invalid_argument"),
        ("GET", "/prompts?text=" + "x" * 61_000, None, 414, "limit_exceeded"),
        ("GET", "/prompts/faq?label=production", None, 400, "invalid_request"),
        ("GET", "/records/faq?version=1", None, 400, "invalid_request"),
        ("POST", "/set-label?dry_run=true", '{"label": "live", "refs": ["faq"]}', 400, "invalid_request"),
        ("GET", "/nowhere", None, 404, "route_not_found"),
        ("DELETE", "/prompts/faq", None, 405, "method_not_allowed"),
        ("POST", "/render", '{"ref": "faq"}', 422, "missing_input"),
        ("POST", "/render", '{"ref": "faq", "format": "xml"}', 400, "invalid_request"),
        ("POST", "/render", '{"ref": ', 400, "invalid_request"),
        ("POST", "/render", b'{"ref": "\xff"}', 400, "invalid_request"),
        ("POST", "/render", "[" * 100_000, 400, "invalid_request"),
        ("POST", "/publish", '{"templates": {"a": {"template": "{{"}}}', 422, "invalid_template"),
        ("POST", "/publish", '{"templates": {"a": {"config": {"a": ' + "[" * 600 + "]" * 600 + "}}}}", 4, None),
        ("POST", "/publish", '{"templates": {"a": {"template": "x"}}, "message": "\\ud800"}', 4, None),
        ("POST", "/publish", '{"templates": {}, "author": "ann"}', 400, "invalid_request"),
        ("POST", "/set-label", '{"label": "live", "refs": ["faq"], "force": "no"}', 400, "invalid_request"),
        ("POST", "/import", '{"templates": {}, "cases": {"nobody": []}}', 404, "name_not_found"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_gets_a_problem(served, call, method, path, body, status, code):
    served.direct.publish("faq", text("{{ q }}"))
    answer = call(served, "admin", method, path, {"Content-Type": "application/json"}, content=body)
    assert answer.headers["content-type"] == "application/problem+json"
    assert answer.json().keys() >= {"type", "title", "status", "detail", "code", "hint", "details"}
    assert str(answer.status_code).startswith(str(status)) and code in (None, answer.json()["code"])


def test_a_large_body_is_refused_before_it_is_sent(served):
    url = httpx.URL(served.url)
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(
            f"POST {url.path}/api/v1/publish HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Authorization: Bearer {served.token('editor')}\r\n"
            f"Content-Length: {limits.REQUEST_SIZE + 1}\r\n\r\n".encode()
        )
        answer = connection.recv(4096)
    assert answer.startswith(b"HTTP/1.1 413") and b"application/problem+json" in answer


def test_a_body_that_states_no_length_is_cut_off_at_the_limit(served, call, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_SIZE", 1000)
    answer = call(served, "viewer", "POST", "/render", content=iter([b" " * 600] * 2))
    assert (answer.status_code, answer.json()["code"]) == (413, "limit_exceeded")


def test_no_ref_makes_the_server_read_a_file(served, call, tmp_path):
    (tmp_path / "secret.md").write_text("hidden words")
    for ref in ("secret.md", "./secret.md", str(tmp_path / "secret.md")):
        bodies = {"/render": {"ref": ref}, "/preview": {"prompt": ref}, "/test": {"prompt": ref}}
        bodies["/publish"] = {"templates": {"a": text(f"{{% include '{ref}' %}}")}}
        assert all(call(served, "admin", "POST", path, json=body).is_client_error for path, body in bodies.items())


def test_a_runaway_draft_is_stopped_while_the_server_goes_on(served, call, monkeypatch):
    served.direct.publish("faq", text("x"))
    monkeypatch.setattr(service, "DRAFT_SECONDS", 1)
    slow = {"template": text("{% for a in range(10**5) %}{{ big|wordcount > 0 }}{% endfor %}")}
    answer = call(served, "editor", "POST", "/preview", json={"prompt": slow, "inputs": {"big": "a " * 100_000}})
    assert (answer.status_code, answer.json()["details"]) == (400, {"limit": "seconds"})
    assert served.registry("editor").publish("faq", text("y")).version == 2


def test_a_worker_has_a_cap_on_memory_and_may_die():
    pool = workers.Workers()
    assert "1024 MiB of memory" in str(pytest.raises(InvalidArgumentError, pool.call, 60, bytearray, 2**31).value)
    assert pytest.raises(UnavailableError, pool.call, 60, exit, 1).value.code == "worker_lost"


def test_a_form_with_no_host_is_no_fault_of_the_server(served):
    url = httpx.URL(served.url)
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(f"POST {url.path}/healthz HTTP/1.0\r\n\r\n".encode())
        assert connection.recv(4096).startswith(b"HTTP/1.1 405")


def test_a_copy_puts_a_label_on_one_version_and_has_real_times(served, call):
    def copy(*extras):
        versions = [{"name": "a", "number": n, "template": text(f"x{n}"), **more} for n, more in enumerate(extras, 1)]
        return call(served, "editor", "POST", "/copy", json={"source": "elsewhere", "versions": versions}).json()

    assert copy({"created_at": "0001-01-01T00:00:00+14:00"})["code"] == "invalid_time"
    assert len(copy({"labels": ["live", "LIVE"]})["events"]) == 1
    assert copy({}, {"labels": ["live"]}, {"labels": ["live"]})["code"] == "name_given_twice"
    assert [event.version for event in served.direct.history("a")] == [1]


@pytest.mark.parametrize(
    "error",
    [
        DatabaseError("hidden.db: malformed.", code="database_damaged"),
        ConflictError("hidden.db: a row is missing.", code="rows_inconsistent"),
    ],
)
def test_only_the_log_names_the_database(served, call, monkeypatch, caplog, error):
    def fail():
        raise error

    monkeypatch.setattr(served.service.backend, "keywords", fail)
    answer = call(served, "viewer", "GET", "/keywords")
    assert answer.json()["code"] == error.code and "hidden" not in answer.text and "hidden" in caplog.text


def test_a_viewer_cannot_send_more_values_than_are_quick_to_parse(served, call, monkeypatch):
    served.direct.publish("a", text("{{ q|length }}"))
    monkeypatch.setattr(gateway, "VIEWER_VALUES", 100)
    for role, value, status in (("viewer", [[]] * 50, 413), ("viewer", "x" * 1000, 200), ("editor", [[]] * 50, 200)):
        assert call(served, role, "POST", "/render", json={"ref": "a", "inputs": {"q": value}}).status_code == status
