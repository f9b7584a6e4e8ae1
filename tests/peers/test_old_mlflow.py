"""An import leaves the databases of an older MLflow as they are. Run with `make test-peers`."""

import os
import signal
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from prompeter import DatabaseError
from tests.helpers import ROOT, sql
from tests.servers import free_port, wait_until

pytestmark = pytest.mark.peers

OLD = ROOT / ".venv-peers-old/bin"
REGISTER = """
import sys, mlflow
mlflow.set_tracking_uri(sys.argv[1])
print(mlflow.genai.register_prompt("faq", "Hi {{ name }}").version)
"""


def register_with_old_mlflow(uri):
    return int(subprocess.run([OLD / "python", "-c", REGISTER, uri], capture_output=True, check=True).stdout)


def with_driver(url):
    return url.replace("postgresql:", "postgresql+psycopg:")


def columns(url):
    return sql(url, "SELECT table_name, column_name FROM information_schema.columns ORDER BY 1, 2")


@pytest.mark.parametrize("uri", ["mlflow.db", "sqlite:///mlflow.db"])
def test_a_sqlite_file_is_imported_from_a_copy(local, uri):
    register_with_old_mlflow("sqlite:///mlflow.db")
    before = Path("mlflow.db").read_bytes()
    assert local.import_mlflow(uri).prompts["faq"].render(name="Ann") == "Hi Ann"
    assert Path("mlflow.db").read_bytes() == before
    assert register_with_old_mlflow("sqlite:///mlflow.db") == 2


def answers(address):
    with suppress(OSError):
        return urllib.request.urlopen(f"{address}/health", timeout=1).status == 200


def test_an_old_server_database_is_refused_and_comes_in_through_mlflows_server(local, postgres):
    register_with_old_mlflow(url := postgres.new_database())
    before = columns(url)
    with pytest.raises(DatabaseError, match="mlflow server"):
        local.import_mlflow(with_driver(url))
    assert columns(url) == before

    port = str(free_port())
    command = [OLD / "mlflow", "server", "--backend-store-uri", url, "--host", "127.0.0.1", "--port", port]
    with subprocess.Popen([*command, "--workers", "1"], start_new_session=True) as server:
        try:
            wait_until(lambda: answers(f"http://127.0.0.1:{port}"), seconds=60)
            assert local.import_mlflow(f"http://127.0.0.1:{port}").new == ["faq"]
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def test_a_server_database_of_the_installed_mlflow_is_read_and_an_empty_one_stays_empty(local, postgres):
    import mlflow

    uri = with_driver(url := postgres.new_database())
    before = columns(url)
    with pytest.raises(DatabaseError, match="no MLflow registry"):
        local.import_mlflow(uri)
    assert columns(url) == before
    mlflow.MlflowClient(uri, uri).register_prompt("faq", "Hi")
    assert local.import_mlflow(uri).new == ["faq"]
