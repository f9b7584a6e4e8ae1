"""The package's shape: its public names, the direction of its imports, and what a read costs."""

import ast
import tomllib
from graphlib import TopologicalSorter

import pytest

import prompeter
from tests.helpers import ROOT, plain, python

PACKAGE = ROOT / "prompeter"
LAYERS = [
    "cli",
    "server",
    "registry",
    "storage",
    "lock",
    "importers",
    "files",
    "review",
    "prompt",
    "providers",
    "templates",
    "render",
]
"""A folder imports only from those after it, and from the three modules at the top."""
SHARED = ["names", "limits", "errors"]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """Yield every module that one imports, also inside functions and for type checkers."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield member if (member := f"{node.module}.{alias.name}") in MODULES else node.module


def folder_of(module):
    return [*module.split("."), None][1]


def test_only_the_shared_modules_lie_outside_the_folders():
    assert {path.stem for path in PACKAGE.glob("*.py")} == {*SHARED, "__init__", "__main__"}


def test_a_folder_imports_only_from_those_below_it():
    # The package itself holds the public names, which the command line uses like any application.
    order = ["__main__", "cli", None, *LAYERS[1:], *SHARED]
    upward = [
        (module, other)
        for module in MODULES
        for other in imports(module)
        if other in MODULES and order.index(folder_of(other)) < order.index(folder_of(module))
    ]
    assert upward == []


def test_no_modules_import_each_other():
    graph = {module: set(imports(module)) & MODULES.keys() for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_only_storage_knows_sql():
    drivers = {"sqlalchemy", "alembic", "psycopg", "sqlite3"}
    users = {module for module in MODULES if drivers & {other.partition(".")[0] for other in imports(module)}}
    assert {module for module in users if folder_of(module) != "storage"} == {"prompeter.importers.mlflow_client"}


def test_a_prompt_shows_only_its_documented_members():
    manual = (ROOT / "docs/library.md").read_text()
    assert [name for name in dir(prompeter.Prompt) if name[0] != "_" and f"`{name}" not in manual] == []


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
