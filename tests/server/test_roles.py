"""Every route of the OpenAPI document, with no user and with each role."""

import re

import pytest

from prompeter import AccessError
from prompeter.registry.permissions import ROLES
from tests.helpers import text, write

DRAFT = {"template": "Three {{ q }}"}
COPY = {"source": "elsewhere", "versions": [{"name": "copied", "number": 1, "template": DRAFT}]}

# The least role and a request that it may make, for each operation. Those that only read need no entry.
REQUESTS = {
    "render": ("viewer", {"ref": "faq", "inputs": {"q": "?"}}),
    "resolve": ("viewer", {"refs": ["faq"]}),
    "preview": ("editor", {"prompt": {"template": DRAFT}}),
    "diff": ("viewer", {"a": "faq@1", "b": "faq@2"}),
    "run_cases": ("viewer", {"prompt": "faq"}),
    "compare_labels": ("viewer", {"source": "staging", "target": "production"}),
    "sync_contents": ("viewer", {"keys": ["faq"]}),
    "sync_cases": ("viewer", {"keys": ["faq"]}),
    "publish": ("editor", {"templates": {"new": DRAFT}}),
    "import": ("editor", {"templates": {"filed": DRAFT}, "label": "free"}),
    "copy": ("editor", COPY),
    "relink": ("editor", {"name": "faq"}),
    "set_label": ("editor", {"label": "free", "refs": ["faq"]}),
    "remove_label": ("editor", {"label": "free", "names": ["faq"]}),
    "promote": ("editor", {"source": "staging", "target": "free"}),
    "rollback": ("editor", {"label": "free"}),
    "approve": ("releaser", {"number": 1}),
    "reject": ("releaser", {"number": 1}),
    "set_cases": ("editor", {"name": "faq", "cases": []}),
    "tag": ("editor", {"word": "k", "names": ["faq"]}),
    "rename": ("releaser", {"old": "team/spare", "new": "team/renamed"}),
    "archive": ("releaser", {"names": ["team/spare"]}),
    "purge": ("admin", {"ref": "team/spare@1"}),
    "add_user": ("admin", {"name": "ann", "role": "admin"}),
    "set_role": ("admin", {"name": "ann", "role": "viewer"}),
    "disable_user": ("admin", {"name": "ann"}),
    "enable_user": ("admin", {"name": "ann"}),
    "invite_user": ("admin", {"name": "ann"}),
    "create_token": ("admin", {"user": "ann"}),
    "revoke_token": ("admin", {}),
    "protect_label": ("admin", {"label": "other"}),
    "unprotect_label": ("admin", {"label": "other"}),
    "add_webhook": ("admin", {"topics": ["proposal"]}),
    "queue_test_message": ("admin", {"number": 1}),
    "remove_webhook": ("admin", {"number": 1}),
    "langfuse_create_prompt": ("editor", {"name": "posted", "prompt": "{{q}}", "labels": ["free"]}),
    "langfuse_add_labels": ("editor", {"newLabels": ["free"]}),
    **dict.fromkeys(("langfuse_delete_prompt", "langfuse_send_traces"), ("viewer", None)),
    **dict.fromkeys(("list_users", "list_tokens", "list_webhooks", "read_access_log"), ("admin", None)),
}
IN_PATH = {"folder": "team", "number": "1", "version": "1"}
STATUSES = {"langfuse_create_prompt": 201, "langfuse_delete_prompt": 400, "langfuse_send_traces": 400}

MOVES = [
    ("/set-label", {"label": "production", "refs": ["faq@2"]}),
    ("/set-label", {"label": "PRODUCTION", "refs": ["old-name@staging"]}),
    ("/remove-label", {"label": "production", "names": ["faq"]}),
    ("/promote", {"source": "staging", "target": "production"}),
    ("/promote", {"source": "staging", "target": "Production", "names": ["faq"]}),
    ("/import", {"templates": {"faq": DRAFT}, "label": "production", "overwrite": True}),
    ("/import", {"templates": {"first": DRAFT}, "label": "production"}),
    ("/copy", COPY | {"versions": [COPY["versions"][0] | {"labels": ["production"]}]}),
]


@pytest.fixture
def protected(served):
    direct = served.direct
    for label in ("production", "staging"):
        direct.set_label(label, direct.publish("old-name", text(f"{label} {{{{ q }}}}")).ref)
    direct.rename("old-name", "faq")
    direct.publish("team/spare", text("x"))
    direct.admin.protect("production", 2)
    direct.propose("production", "faq@2")
    return served


@pytest.mark.parametrize("role", [None, *ROLES])
def test_each_route_takes_the_roles_that_it_should(protected, call, role, receiver):
    protected.direct.admin.add_user("service", "viewer")
    made_here = {
        "revoke_token": {"token": protected.direct.admin.create_token("service")},
        "add_webhook": {"url": receiver.url},
    }
    paths = call(protected, "viewer", "GET", "/openapi.json").json()["paths"]
    operations = [(path, method, about["operationId"]) for path in paths for method, about in paths[path].items()]
    assert REQUESTS.keys() <= {name for *_, name in operations}
    for path, method, name in operations:
        least, body = REQUESTS.get(name, ("viewer", None)) if method == "get" else REQUESTS[name]
        url = re.sub(r"\{(\w+)\}", lambda found: IN_PATH.get(found[1], "faq"), path)
        answer = call(protected, role, method, url, json=body | made_here[name] if name in made_here else body)
        expected = 401 if role is None else 403 if ROLES.index(role) < ROLES.index(least) else STATUSES.get(name, 200)
        assert (name, answer.status_code) == (name, expected), answer.text
    assert protected.direct.get("faq@production").version == 1
    assert call(protected, role, "GET", "/openapi.json").status_code == (200 if role else 401)


@pytest.mark.parametrize("role", ROLES)
def test_no_route_gets_round_a_label_that_needs_approvals(protected, call, role):
    before = protected.direct.search(all_versions=True)
    for path, body in MOVES:
        for more in ({}, {"dry_run": True}, *[{"force": True}] * (path != "/remove-label")):
            answer = call(protected, role, "POST", path, json=body | more)
            is_too_low = role == "viewer" or (role == "editor" and "force" in more)
            assert (answer.status_code, answer.json()["code"]) == (
                403,
                "role_too_low" if is_too_low else "approval_required",
            )
    assert protected.direct.search(all_versions=True) == before


def test_a_label_with_no_approvals_is_for_releasers(protected, call):
    protected.direct.admin.protect("production", 0)
    for path, body in [*MOVES, ("/rollback", {"label": "production"})]:
        assert call(protected, "editor", "POST", path, json=body).json()["code"] == "role_too_low"
    assert protected.registry("releaser").promote("staging", "production").number == 3
    assert protected.registry("releaser").rollback("production").number == 4


def test_protection_binds_a_direct_connection(team, cli):
    team.direct.set_label("production", "faq@2")
    cli(f"--db {team.db} label protect production --approvals 1")
    attempts = (
        lambda: team.direct.set_label("production", "faq@1", force=True),
        lambda: team.direct.remove_label("production", "faq"),
        lambda: team.direct.import_files(write({"new.md": "x"}, "prompts"), label="production"),
    )
    assert [pytest.raises(AccessError, attempt).value.code for attempt in attempts] == ["approval_required"] * 3
    assert "Pass --propose" in cli(f"--db {team.db} promote staging production", 1).stderr
    assert pytest.raises(AccessError, team.direct.approve, team.direct.propose("production", "faq@1").number)
    assert len(team.direct.rollback("production")) == 1
    cli(f"--db {team.db} label unprotect production")
    assert len(team.direct.set_label("production", "faq@2")) == 1


def test_a_label_that_is_protected_while_a_change_is_planned_does_not_move(team, monkeypatch):
    from prompeter.storage import writing

    def protect_first(changes, rows=writing.version_rows):
        team.direct.admin.protect("production", 1)
        return rows(changes)

    monkeypatch.setattr(writing, "version_rows", protect_first)
    assert pytest.raises(AccessError, team.direct.set_label, "production", "faq@2").value.code == "approval_required"


def test_the_author_is_the_user_and_only_a_releaser_forces_or_untags_langfuse(team):
    editor = team.registry("editor")
    editor.publish("faq", text("{{ other }}"), author="someone else")
    editor.tag("Langfuse", "faq", author="someone else")
    assert {editor.record("faq").author, editor.history("faq")[-1].author} == {"editor"}
    pytest.raises(AccessError, editor.untag, "LANGFUSE", "faq")
    pytest.raises(AccessError, editor.set_label, "staging", "faq", force=True)
    assert team.registry("releaser").untag("langfuse", "faq")
    assert list(team.registry("viewer").diff_labels("production", "staging")) == ["faq"]
