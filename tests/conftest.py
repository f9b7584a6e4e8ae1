import shlex

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from prompeter import Registry
from prompeter.cli import main
from tests.helpers import STRESS, need
from tests.servers import Postgres, postgres_programs

# Click 8.1 mixes stderr into stdout unless it is told not to.
SEPARATE_STREAMS = {"mix_stderr": False} if hasattr(CliRunner(), "mix_stderr") else {}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=3000 if STRESS else 100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PROMPETER_DB", raising=False)
    monkeypatch.setenv("PROMPETER_AUTHOR", "tester")


@pytest.fixture(scope="session")
def postgres():
    need(postgres_programs(), "the PostgreSQL server")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def new_db(request, tmp_path):
    """Makes empty databases of one kind."""
    if request.param == "sqlite":
        paths = (str(tmp_path / f"registry{number}.db") for number in range(10**6))
        yield lambda: next(paths)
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
def local():
    """./prompeter.db, for behaviour that does not depend on the database."""
    with Registry() as opened:
        yield opened


@pytest.fixture
def cli():
    def run(command, exit_code=0, **options):
        result = CliRunner(**SEPARATE_STREAMS).invoke(main, shlex.split(command), catch_exceptions=False, **options)
        assert result.exit_code == exit_code, result.stdout + result.stderr
        return result

    return run
