"""Errors have codes and details, and only the command line speaks of commands and flags."""

import ast
import json
import pickle
import re

import pytest

from prompeter import PrompeterError, Registry, load_lock
from prompeter.cli.hints import HINTS, describe_error
from tests.helpers import ROOT, plain, text, write

FAILURES = {
    "name_not_found": lambda r: r.get("faqq"),
    "version_not_found": lambda r: r.get("faq@9"),
    "label_not_found": lambda r: r.get("faq@staging"),
    "folder_not_found": lambda r: r.prompt_set("nowhere"),
    "invalid_ref": lambda r: r.get("faq@"),
    "invalid_label": lambda r: r.set_label("1", "faq"),
    "invalid_name": lambda r: r.publish("a//b", text("x")),
    "invalid_template": lambda r: r.publish("a", text("{{")),
    "invalid_argument": lambda r: r.search(limit=-1),
    "missing_input": lambda r: r.get("faq").render(),
    "breaking_change": lambda r: r.set_label("production", "faq"),
    "version_mismatch": lambda r: r.publish("faq", text("x"), expect_version=1),
    "version_in_use": lambda r: r.purge("faq@1"),
    "name_archived": lambda r: r.archive("faq") and r.publish("faq", text("x")),
    "label_never_set": lambda r: r.rollback("staging", "faq"),
    "label_unused": lambda r: r.promote("staging", "production"),
    "nothing_to_roll_back": lambda r: r.rollback("production", "faq"),
    "release_not_found": lambda r: r.rollback("production", release=9),
    "files_conflict": lambda r: r.import_files(write({"faq.md": "mine"}, "p")),
    "files_differ": lambda r: r.export(write({"faq.md": "mine"}, "p")),
    "dump_not_compressed": lambda r: r.dump("a.gz"),
    "registry_not_found": lambda r: Registry("gone.db").get("a"),
    "invalid_database_url": lambda r: Registry("mysql://host/db"),
    "lock_not_found": lambda r: load_lock(),
}


@pytest.mark.parametrize("code", FAILURES)
def test_an_error_has_a_code_and_details_and_survives_pickling(local, code):
    local.set_label("production", local.publish("faq", plain("x")).ref)
    local.publish("faq", plain("{{ y }}"))
    error = pytest.raises(PrompeterError, FAILURES[code], local).value
    assert (error.code, json.loads(json.dumps(error.details))) == (code, error.details)
    assert str(error).startswith(error.message) and str(error).endswith(error.hint or "")
    assert describe_error(error).startswith(error.message)
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), copy.code, str(copy), copy.details) == (type(error), code, str(error), error.details)


def library_texts():
    """Yield each string in the package outside `cli/`, other than docstrings."""
    for path in (path for path in (ROOT / "prompeter").rglob("*.py") if "cli" not in path.parts[-2:]):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        yield from (
            n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str) and n not in docstrings
        )


def test_the_library_names_no_flag_and_no_command():
    naming = {each for each in library_texts() if re.search(r"(^|\s)--[a-z]|`prompeter ", each)}
    assert [each for each in naming if not each.startswith("# Written by")] == []


def test_every_hint_of_the_command_line_is_for_a_code_that_exists():
    assert HINTS.keys() - set(library_texts()) == set()
