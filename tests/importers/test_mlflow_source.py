"""What needs no MLflow. The tests in `tests/peers` use the real one."""

from pathlib import Path

import pytest

from prompeter import DatabaseError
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
