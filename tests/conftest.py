import copy
import gc
import os
import shlex
import shutil
from contextlib import ExitStack

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from prompeter import Registry
from prompeter.cli import main
from prompeter.registry.http.backend import HttpBackend
from prompeter.registry.http.transport import Transport
from tests.helpers import STRESS, need
from tests.servers import Postgres, postgres_programs

# Click 8.1 mixes stderr into stdout unless it is told not to.
SEPARATE_STREAMS = {"mix_stderr": False} if hasattr(CliRunner(), "mix_stderr") else {}

THROUGH_HTTP = ("registry", "cli", "cases")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=1000 if STRESS else 100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection walks all the tests and SDKs that were imported.


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("PROMPETER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PROMPETER_AUTHOR", "tester")


@pytest.fixture(scope="session")
def postgres():
    need(postgres_programs(), "the PostgreSQL server")
    with Postgres() as server:
        yield server


def pytest_generate_tests(metafunc):
    """Run a test on both databases and, in some folders, through a server too, unless it is marked `direct`."""
    test = metafunc.definition
    http = ["http"] * (test.path.parent.name in THROUGH_HTTP and not test.get_closest_marker("direct"))
    if "new_db" in metafunc.fixturenames:
        if not any("new_db" in mark.args[0] for mark in test.iter_markers("parametrize")):
            metafunc.parametrize("new_db", ["sqlite", "postgresql", *http], indirect=True)
    elif http and "default_db" in metafunc.fixturenames:
        metafunc.parametrize("default_db", ["file", "http"], indirect=True)


@pytest.fixture(scope="session")
def host():
    from tests.serving import Host

    with Host() as running:
        yield running


@pytest.fixture(scope="session")
def with_a_tester(tmp_path_factory):
    """A database whose one user is the admin `tester`, and that user's token."""
    with Registry(path := tmp_path_factory.mktemp("served") / "tester.db") as registry:
        registry.admin.add_user("tester", "admin")
        return path, registry.admin.create_token("tester")


@pytest.fixture
def behind_a_server(host, with_a_tester, monkeypatch):
    """Puts new SQLite files behind a server, for tests that were written for a direct connection.

    A change by another author is made with the token of a user of that name, and what a server
    does not offer, such as `verify`, goes to its database.
    """
    servers, write = {}, HttpBackend.write

    def write_as_the_author(backend, change, attribution, **options):
        if attribution.author != "tester":
            token = servers[backend.label].token(attribution.author, "admin")
            monkeypatch.setattr(backend := copy.copy(backend), "_http", Transport(backend.label, token))
        return write(backend, change, attribution, **options)

    monkeypatch.setenv("PROMPETER_TOKEN", with_a_tester[1])
    monkeypatch.setattr(HttpBackend, "write", write_as_the_author)
    monkeypatch.setattr(HttpBackend, "verify", lambda backend: servers[backend.label].direct.verify())
    with ExitStack() as stack:

        def serve(path):
            served = stack.enter_context(host.serving(shutil.copy(with_a_tester[0], str(path))))
            servers[served.url] = served
            return served.url

        yield serve


@pytest.fixture
def default_db(request, tmp_path, monkeypatch):
    """Lets the default database be ./prompeter.db itself, or a server in front of it."""
    if getattr(request, "param", "file") == "http":
        monkeypatch.setenv("PROMPETER_DB", request.getfixturevalue("behind_a_server")(tmp_path / "prompeter.db"))


@pytest.fixture
def new_db(request, tmp_path):
    """Makes empty databases of one kind."""
    if request.param != "postgresql":
        paths = (str(tmp_path / f"registry{number}.db") for number in range(10**6))
        address = request.getfixturevalue("behind_a_server") if request.param == "http" else str
        yield lambda: address(next(paths))
        return
    server, made = request.getfixturevalue("postgres"), []

    def make():
        made.append(server.new_database())
        return made[-1]

    yield make
    for url in made:
        server.sql(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def db(new_db):
    return new_db()


@pytest.fixture
def registry(db):
    with Registry(db) as opened:
        yield opened


@pytest.fixture
def local(default_db):
    """./prompeter.db, for behaviour that does not depend on the database."""
    with Registry() as opened:
        yield opened


@pytest.fixture
def cli(default_db):
    def run(command, exit_code=0, **options):
        result = CliRunner(**SEPARATE_STREAMS).invoke(main, shlex.split(command), catch_exceptions=False, **options)
        assert result.exit_code == exit_code, result.stdout + result.stderr
        return result

    return run
