"""What needs no MLflow. The tests in `tests/peers` use the real one."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from prompeter import DatabaseError
from prompeter.importers import mlflow
from tests.helpers import sql, write


@pytest.mark.parametrize("uri", ["app.db", "sqlite:///app.db", "empty.db", "notes.txt", "gone.db", "sqlite:///gone.db"])
def test_a_file_that_is_no_mlflow_registry_is_refused_and_left_alone(local, uri):
    sql("app.db", "CREATE TABLE orders (id INTEGER)")
    write({"empty.db": "", "notes.txt": "Dear diary. " * 100})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(DatabaseError, match="MLflow registry"):
        local.import_mlflow(uri)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("uri", ["databricks-uc", "databricks-uc://profile"])
def test_unity_catalog_is_said_to_be_unsupported(local, uri):
    with pytest.raises(DatabaseError, match="Unity Catalog cannot be imported"):
        local.import_mlflow(uri)


def test_a_credential_in_the_config_or_the_tags_is_dropped(local, monkeypatch):
    empty = dict.fromkeys(("response_format", "user_id", "commit_message"))
    version = SimpleNamespace(version=1, template="Hi", is_text_prompt=True, aliases=[], creation_timestamp=0, **empty)
    version.model_config, version.tags = {"model_name": "m", "extra_params": {"api_key": "FAKE"}}, {"password": "FAKE"}
    monkeypatch.setattr(
        mlflow, "_download", lambda _: [(SimpleNamespace(name="a", description="", tags={}), [version])]
    )
    assert "'config.api_key' is not carried over" in local.import_mlflow("unused").notes[0]
    assert (local.get("a").config, local.get("a").template.metadata) == ({"model": "m"}, {})
