import httpx
import pytest

from prompeter.registry.webhook_addresses import ALLOW_PRIVATE
from tests.helpers import text
from tests.server.receiver import Receiver


@pytest.fixture
def served(host, tmp_path):
    """A SQLite file behind a server."""
    with host.serving(str(tmp_path / "served.db")) as running:
        yield running


@pytest.fixture
def team(host, db):
    """Each kind of database behind a server, with `faq@1` in production and `faq@2` in staging, both by `editor`."""
    with host.serving(db) as running:
        for label, words in (("production", "One {{ q }}"), ("staging", "Two {{ q }}")):
            running.direct.set_label(label, running.direct.publish("faq", text(words), author="editor").ref)
        yield running


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv(ALLOW_PRIVATE, "1")
    with Receiver() as running:
        yield running


@pytest.fixture(scope="session")
def http():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def call(http):
    """Calls the API of a server as a role's user, or with None as nobody."""

    def send(served, role, method, path, headers=(), **options):
        login = {"Authorization": f"Bearer {served.token(role)}"} if role else {}
        prefix = "" if path.startswith(("/api/", "/openapi")) else "/api/v1"
        return http.request(method, served.url + prefix + path, headers=login | dict(headers), **options)

    return send
