"""A real browser on a real server. A test fails on any error in the console that it has not announced."""

import os
import re
import shutil
from contextlib import ExitStack

import pytest

from prompeter import Registry
from tests.helpers import PROMPTS, need
from tests.page.streaming_model import streaming_model
from tests.page.visitors import Visitor, chromium, sync_api


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must be gone before other tests start theirs."""
    need(sync_api, "Playwright")
    need(shutil.which("chromium"), "Chromium")
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def starter_db(tmp_path_factory):
    with Registry(path := tmp_path_factory.mktemp("starters") / "starters.db") as registry:
        registry.import_files(PROMPTS, label="production", author="ci", message="The starter prompts")
    return path


@pytest.fixture
def site(host, tmp_path, request):
    """A server on an empty SQLite file or, with the fixture `starters`, on the starter prompts."""
    if "starters" in request.fixturenames:
        shutil.copy(request.getfixturevalue("starter_db"), tmp_path / "site.db")
    with host.serving(str(tmp_path / "site.db")) as served:
        yield served


@pytest.fixture
def starters():
    """Asks `site` for the starter prompts."""


@pytest.fixture
def visit(browser, site):
    """Opens a path as a signed-in user. A role's name gives a user with that role, and None a stranger."""
    visitors = {}
    with ExitStack() as stack:

        def open_as(name, path="/", role=None, **options):
            if name not in visitors:
                visitors[name] = stack.enter_context(Visitor(browser, site, name, role, **options))
            return visitors[name].go(path)

        yield open_as
    for visitor in visitors.values():
        assert [error for error in visitor.errors if not re.search(visitor.expected or "(?!)", error)] == []


@pytest.fixture(autouse=True)
def without_a_model(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def model(monkeypatch):
    with streaming_model() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
        monkeypatch.setenv("PROMPETER_MODEL", "small, large")
        yield server
