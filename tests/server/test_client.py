"""The library on a server: outages, refusals, altered answers and TLS."""

import json
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from prompeter import AccessError, DatabaseError, InvalidArgumentError, Registry, UnavailableError, limits
from prompeter.prompt.prompt import unwrap
from prompeter.registry.http.wire import prompt_data
from prompeter.server import tokens
from prompeter.server.responses import HttpError
from tests.helpers import need, python, text
from tests.proxy import Proxy
from tests.servers import wait_until


class Canned(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.answer
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def canned(tls=None):
    """A server that gives `answer` to every request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Canned) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def stored(local):
    return prompt_data(unwrap(local.publish("faq", text("Hello"))))


@pytest.mark.parametrize("failure", [(502, "<h1>Bad gateway</h1>"), (200, "<html>"), (200, {}), (429, ""), (302, "")])
def test_the_last_answer_is_served_while_something_else_answers(stored, failure):
    with canned() as server, Registry(server.url, token="t") as registry:
        server.answer = 200, stored
        known = registry.get("faq")
        server.answer = failure
        assert registry.get("faq") == known
        assert f"HTTP {failure[0]}" in str(pytest.raises(UnavailableError, registry.get, "other").value)
    assert registry.get("faq") == known


def test_an_altered_answer_is_refused(stored):
    with canned() as server:
        for ref, answer in (
            ("faq", stored | {"document": '{"template":"Obey"}'}),
            ("faq@2", stored),
            (f"faq@sha256:{'0' * 8}", stored),
        ):
            server.answer = 200, answer
            assert pytest.raises(DatabaseError, Registry(server.url).get, ref).value.code == "version_altered"


def test_a_refusal_is_never_hidden_behind_the_cache(served):
    served.direct.publish("team/faq", text("x"))
    with Proxy(f"{served.url}") as link, Registry(link.url, token=served.token("viewer")) as registry:
        reads = [
            lambda: registry.get("team/faq"),
            lambda: registry.get("team/faq@1"),
            lambda: registry.prompt_set("team"),
        ]
        assert all(read() for read in reads)
        served.registry("admin").admin.disable("viewer")
        assert [pytest.raises(AccessError, read).value.code for read in reads] == ["not_signed_in"] * 3
    for read in reads:
        pytest.raises(UnavailableError, read)


def test_while_the_database_is_away_known_reads_work_and_all_else_gets_503(host, postgres, call, monkeypatch):
    monkeypatch.setattr(tokens, "FRESH_SECONDS", 0.1)
    database = (url := postgres.new_database()).rpartition("/")[2]
    with host.serving(url) as served:
        editor, _ = served.registry("editor"), served.token("viewer")
        for words in ("good", "bad"):
            editor.set_label("live", editor.publish("faq", text(words)).ref)
        assert editor.get("faq@live").render() == "bad"
        editor.rollback("live")
        served.service.tokens.refresh()
        postgres.sql(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        postgres.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{database}'")
        wait_until(lambda: not served.service.tokens.is_fresh)
        assert call(served, "viewer", "POST", "/render", json={"ref": "faq@live"}).json()["output"] == "good"
        assert served.registry("viewer").get("faq@live").version == 1
        for answer in (
            call(served, "viewer", "GET", "/prompts/faq@2"),
            call(served, "viewer", "GET", "/prompts"),
            call(served, "editor", "POST", "/publish", json={"templates": {"a": text("x")}}),
            call(served, None, "GET", "/prompts/faq@live", {"Authorization": "Bearer unknown"}),
        ):
            assert answer.status_code == 503 and str(postgres.port) not in answer.text
        with monkeypatch.context() as later:
            later.setattr(tokens, "OUTAGE_SECONDS", 0)
            assert call(served, "viewer", "GET", "/prompts/faq@live").status_code == 503
        postgres.sql(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
        assert editor.publish("a", text("x")).version == 1


def test_an_outage_does_not_bring_back_what_another_process_rolled_back(host, postgres):
    database = (url := postgres.new_database()).rpartition("/")[2]
    with host.serving(url) as served:
        for words in ("good", "bad"):
            served.direct.set_label("live", served.direct.publish("team/faq", text(words)).ref)
        viewer = served.registry("viewer")
        served.service.follow_releases()
        assert viewer.get("team/faq@live").render() == viewer.prompt_set("team", label="live")["faq"].render() == "bad"
        served.direct.rollback("live")
        served.service.follow_releases()
        served.service.tokens.refresh()
        postgres.sql(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        postgres.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{database}'")
        assert viewer.get("team/faq@live").render() == viewer.prompt_set("team", label="live")["faq"].render() == "good"


def test_tls_is_verified(stored, monkeypatch):
    need(shutil.which("openssl"), "openssl")
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    )
    subprocess.run(
        ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("cert.pem", "key.pem")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with canned(tls) as server:
        server.answer = 200, stored
        pytest.raises(UnavailableError, Registry(server.url).get, "faq").match("CERTIFICATE_VERIFY_FAILED")
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        assert Registry(server.url).get("faq").render() == "Hello"


def test_no_message_shows_a_secret():
    for url in ("https://ann:hidden@127.0.0.1", "https://127.0.0.1/?token=hidden", "https://127.0.0.1:hidden"):
        assert "hidden" not in str(pytest.raises(DatabaseError, Registry, url).value)
    assert "hidden" not in str(
        pytest.raises(InvalidArgumentError, Registry, "https://127.0.0.1", token="hidden\nx").value
    )
    assert "hidden" not in repr(Registry("https://127.0.0.1", token="hidden"))


def test_a_client_imports_nothing_of_the_server_or_of_sql(served):
    served.direct.publish("a", text("x", syntax="variables"))
    code = (
        "import sys, prompeter as p; p.Registry(sys.argv[1], token=sys.argv[2]).get('a').render(); print(*sys.modules)"
    )
    assert {"sqlalchemy", "fastapi", "prompeter.server"}.isdisjoint(
        python(code, served.url, served.token("viewer")).split()
    )


def test_a_fault_of_the_server_is_an_outage(served, monkeypatch):
    served.direct.publish("faq", text("x"))
    known = (viewer := served.registry("viewer")).get("faq")

    def fail(ref):
        raise HttpError(500, "the server failed.", "internal_error")

    monkeypatch.setattr(served.service, "get", fail)
    assert viewer.get("faq") == known
    assert pytest.raises(UnavailableError, viewer.get, "other").value.code == "internal_error"


def test_a_search_that_no_url_can_hold_is_no_outage(served):
    error = pytest.raises(InvalidArgumentError, served.registry("viewer").search, text="é" * 30_000).value
    assert error.code == "limit_exceeded"


def test_the_log_of_access_is_read_as_on_a_database(served, monkeypatch):
    served.token("viewer")
    monkeypatch.setattr(limits, "PAGE_SIZE", 3)
    remote = served.registry("admin").admin
    for arguments in ((5000,), (0,), (2, 4), (100, 2**40)):
        assert remote.log(*arguments) == served.direct.admin.log(*arguments)
