"""The package's shape: its public names, the direction of its imports, and what a read costs."""

import ast
import tomllib

import pytest

import prompeter
from tests.helpers import ROOT, plain, python

PACKAGE = ROOT / "prompeter"
LAYERS = [
    {"errors", "limits"},
    {"names"},
    {"templates"},
    {
        "prompt",
        "options",
        "wrappers",
        "linking",
        "overrides",
        "fitting",
        "providers",
        "compatibility",
        "diff",
        "mapping",
    },
    {"files"},
    {"registry", "lock"},
    {"__init__"},
    {"cli", "__main__"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = [alias.name if alias.name in LEVEL else "__init__" for alias in node.names]
            yield from [f"prompeter.{part}" for part in parts] if node.module == "prompeter" else [node.module]


def test_imports_point_one_way_and_only_the_registry_knows_sql():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for package, _, rest in (module.partition(".") for module in imports(path)):
            other = rest.partition(".")[0]
            if package == "prompeter" and (LEVEL[other] > LEVEL[own] or {own, other} == {"lock", "registry"}):
                wrong.append((path.name, rest))
            if (
                package in ("sqlalchemy", "alembic", "psycopg", "sqlite3")
                and own != "registry"
                and path.name != "mlflow_client.py"
            ):
                wrong.append((path.name, package))
    assert wrong == []


def test_every_public_name_resolves_and_every_package_ships():
    assert sorted(prompeter.__all__) == sorted(name for names in prompeter._HOMES.values() for name in names)
    assert all(getattr(prompeter, name).__name__ == name for name in prompeter.__all__)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in PACKAGE.rglob("__init__.py")}
    assert packages <= set(project["tool"]["setuptools"]["packages"])
    assert project["project"]["version"] == prompeter.__version__


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "from prompeter.cli import main; main(['--help'], standalone_mode=False)",
            "pydantic sqlalchemy yaml rich jinja2",
        ),
        (
            "import prompeter; prompeter.Registry().get('a').render()",
            "alembic sqlalchemy.orm jinja2 yaml rich click psycopg",
        ),
    ],
)
def test_only_what_is_needed_is_imported(local, code, unwanted):
    local.publish("a", plain("x"))
    loaded = python(f"{code}; import sys; print(*sys.modules)").splitlines()[-1].split()
    assert set(loaded) & set(unwanted.split()) == set()
