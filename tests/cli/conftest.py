import json

import pytest

from tests.helpers import BASE, write


@pytest.fixture
def as_json(cli):
    return lambda command, exit_code=0: json.loads(cli(f"{command} --json", exit_code).stdout)


@pytest.fixture
def imported(cli, db, monkeypatch):
    """A base and a child whose name has a slash, both in production. Returns what the import printed."""
    monkeypatch.setenv("PROMPETER_DB", db)
    write({"base.j2": BASE, "team/faq.j2": "---\ntags: rag\n---\n{% extends 'base' %}", "README.md": "x"}, "prompts")
    return cli("import prompts -m first --label production")


@pytest.fixture
def drafted(cli, imported):
    """Both have a second version in staging, which needs the new input `tone`."""
    write({"base.j2": BASE.replace("helpful", "{{ tone }}")}, "prompts")
    cli("import prompts --label staging")
