"""A rival commits before each database access of an action in turn. The result must be that of one after the other."""

import itertools
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from prompeter import PrompeterError, Prompt, Registry
from prompeter.names import parse_ref
from prompeter.registry import changes
from prompeter.registry.sync.importing import ImportReport
from prompeter.storage.records import Attribution, Event
from prompeter.storage.team_records import Proposal, User
from tests.helpers import STRESS, text, write

LIVE = "production"
CASE = {"name": "c", "inputs": {"q": "x"}}


def base(number):
    return text(f"B{number} {{% block x %}}{{% endblock %}}")


def child(wording):
    return text(f"{{% extends 'p/base' %}}{{% block x %}}{wording}{{% endblock %}}")


FOLDERS = {
    "first": {"base": base(1), "child": child("c1"), "faq": text("one {{ q }}")},
    "second": {"base": base(2), "child": child("c1"), "faq": text("two {{ q }}")},
    "third": {"base": base(3), "child": child("c1")},
    "new": {"new": child("new")},
    "conflict": {"faq": text("mine {{ q }}")},
    "child": {"child": child("c9")},
}


def fill(registry):
    """Make two releases, unreleased edits of a base and of a prompt, a former name and an open proposal."""
    registry.import_files("first", label=LIVE)
    registry.set_label(LIVE, registry.publish("p/former", text("s1")).ref)
    registry.publish("p/former", text("s2"))
    registry.import_files("second", label=LIVE)
    registry.publish("p/faq", text("three {{ q }} {{ extra }}"))
    registry.set_label("staging", registry.publish("p/faq", text("four {{ q }}")).ref)
    registry.publish("p/base", base(4))
    registry.rename("p/former", "p/present")
    registry.tag("t", "p/present", "p/faq")
    registry.set_cases("p/faq", [CASE])
    for name in ("ann", "bob"):
        registry.admin.add_user(name, "releaser")
    registry.admin.protect("guarded", 1)
    registry.propose("guarded", "p/faq@4", "p/child@2", author="zed")


def as_user(registry, name, role, change):
    return registry._backend.write(change, Attribution(name, ""), user=User(name, role)).proposal


def exported(registry, *names):
    """Return how many files an export writes. Their names and texts may be those from before the rival or after."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        registry.export(folder, *names)
        return sum(path.is_file() for path in Path(folder).rglob("*"))


ACTIONS = {
    "publish": lambda r: r.publish("p/faq", text("five {{ q }}"), expect_version=4),
    "publish_by_former_name": lambda r: r.publish("p/former", text("s3")),
    "import_new_child": lambda r: r.import_files("new", label=LIVE),
    "import_child": lambda r: r.import_files("child", label=LIVE),
    "import_behind": lambda r: r.import_files("second", label="qa"),
    "import_conflict": lambda r: r.import_files("conflict"),
    "import_dry_run": lambda r: r.import_files("conflict", dry_run=True),
    "set_label": lambda r: r.set_label(LIVE, "p/faq@4", "p/former@2"),
    "set_label_breaking": lambda r: r.set_label(LIVE, "p/faq@3"),
    "set_label_dry_run": lambda r: r.set_label(LIVE, "p/faq@3", dry_run=True),
    "set_label_as_editor": lambda r: as_user(r, "ed", "editor", changes.SetLabel(LIVE, [parse_ref("p/faq@4")], False)),
    "remove_label": lambda r: r.remove_label(LIVE, "p/faq"),
    "promote": lambda r: r.promote("staging", LIVE),
    "promote_to_new_label": lambda r: r.promote(LIVE, "qa"),
    "rollback": lambda r: r.rollback(LIVE),
    "rollback_base": lambda r: (report := r.rollback(LIVE, "p/base"), report.skipped),
    "rename": lambda r: r.rename("p/faq", "p/help"),
    "rename_back": lambda r: r.rename("p/present", "p/former"),
    "untag": lambda r: r.untag("t", "p/former"),
    "relink": lambda r: r.relink("p/base"),
    "archive": lambda r: r.archive("p/former"),
    "purge": lambda r: r.purge("p/faq@3"),
    "set_cases": lambda r: r.set_cases("p/faq", []),
    "propose": lambda r: r.propose(LIVE, "p/faq@4"),
    "approve": lambda r: as_user(r, "ann", "releaser", changes.Approve(1)),
    "reject": lambda r: r.reject(1),
    "get": lambda r: r.get("p/child@production"),
    "get_by_former_name": lambda r: r.get("p/former"),
    "prompt_set": lambda r: sorted(prompt.ref for prompt in r.prompt_set("p", label=LIVE).values()),
    "diff_labels": lambda r: sorted(r.diff_labels(LIVE, "staging")),
    "export": exported,
    "export_by_name": lambda r: exported(r, "p/faq"),
    "status": lambda r: r.status("conflict").conflict,
}
RIVALS = {
    "rename": lambda r: r.rename("p/faq", "p/qa"),
    "rename_base": lambda r: r.rename("p/base", "p/root"),
    "rename_child": lambda r: r.rename("p/child", "p/kid"),
    "rename_again": lambda r: r.rename("p/present", "p/future"),
    "rename_back": ACTIONS["rename_back"],
    "purge": lambda r: r.purge("p/former@2"),
    "purge_base": lambda r: r.purge("p/base@3"),
    "set_label": lambda r: r.set_label(LIVE, "p/faq@4"),
    "publish": lambda r: r.publish("p/faq", text("rival {{ q }}")),
    "import_base": lambda r: r.import_files("third", label=LIVE, overwrite=True),
    "import_new_child": ACTIONS["import_new_child"],
    "rollback": ACTIONS["rollback"],
    "protect": lambda r: r.admin.protect(LIVE, 1),
    "set_cases": lambda r: r.set_cases("p/faq", [CASE | {"prompt": {"contains": ["two"]}}]),
    "approve": lambda r: as_user(r, "bob", "releaser", changes.Approve(1)),
}
QUICK_PAIRS = [
    *((action, "rename") for action in ("promote", "set_cases", "set_label_dry_run", "import_dry_run", "diff_labels")),
    *((action, "rename") for action in ("status", "export", "export_by_name")),
    *((action, "import_new_child") for action in ("rollback", "rollback_base")),
    ("untag", "rename_again"),
    ("export", "purge"),
    ("import_new_child", "import_base"),
]
STATE = {
    "names": "name_key, name, last_version, latest, archived, imported, based_on, tags, renamed_to",
    "versions": "name_key, version, digest",
    **dict.fromkeys(("labels", "dependencies", "keywords"), "*"),
    "holds": "label, name_key, document_digest",
    "cases": "name_key, document",
    "events": "name_key, sequence, action, label, version, previous, undone_by IS NULL",
    "proposals": "number, approvals, release IS NULL, rejected_by",
}


def outcome_of(action, registry):
    try:
        return comparable(action(registry))
    except PrompeterError as error:
        return error.code


def comparable(value):
    """Leave out the times and the numbers of releases."""
    match value:
        case Prompt():
            return value.ref, value.digest
        case Event():
            return value.name, value.action, value.label, value.previous, value.version
        case ImportReport():
            return comparable([value.new, value.changed, value.unchanged, value.behind, value.held, value.moves])
        case Proposal():
            return value.status, value.approvals, [move[:2] for move in value.moves]
        case list() | tuple():
            return [comparable(member) for member in value]
    return value


def run(seed, action, rival, before_access):
    """Return both outcomes and the rows. The rival goes last if the action ends before that access."""
    Path("race.db").write_bytes(seed)
    accesses, theirs = itertools.count(), []

    def interrupted(access):
        def call(*arguments, **options):
            if next(accesses) == before_access:
                theirs.append(outcome_of(rival, other))
            return access(*arguments, **options)

        return call

    with Registry("race.db") as registry, Registry("race.db") as other:
        database = registry._backend.database
        for name in ("rows", "rows_at_once", "snapshot", "writing"):
            setattr(database, name, interrupted(getattr(database, name)))
        database.lookups.rows = interrupted(database.lookups.rows)
        ours, was_interrupted = outcome_of(action, registry), bool(theirs)
        if not was_interrupted:
            theirs.append(outcome_of(rival, other))
    with closing(sqlite3.connect("race.db")) as connection:
        rows = {table: set(connection.execute(f"SELECT {STATE[table]} FROM prompeter_{table}")) for table in STATE}
    return (ours, theirs, rows), was_interrupted


@pytest.mark.parametrize(("action", "rival"), list(itertools.product(ACTIONS, RIVALS)) if STRESS else QUICK_PAIRS)
def test_a_race_ends_as_one_of_the_two_orders_would(action, rival):
    for folder, templates in FOLDERS.items():
        write({f"p/{name}.yaml": json.dumps(template) for name, template in templates.items()}, folder)
    with Registry("seed.db") as registry:
        fill(registry)
    seed, results = Path("seed.db").read_bytes(), []
    for access in itertools.count():
        result, was_interrupted = run(seed, ACTIONS[action], RIVALS[rival], access)
        results.append(result)
        if not was_interrupted:
            break
    rival_first, *races, action_first = results
    assert [result for result in races if result not in (rival_first, action_first)] == []
