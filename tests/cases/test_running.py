"""Cases on the rendered text: in `test`, `check`, `render`, `diff` and the gate."""

import json
from xml.etree import ElementTree

import pytest

from prompeter import BreakingChangeError, NotFoundError, Registry, check_files
from tests.helpers import on_a_terminal, text, write

FAQ = "Answer kindly: {{ question }}"
CASES = """\
- name: plain
  inputs: {question: Why?}
- name: kind
  inputs: {question: How?}
  prompt: {contains: [kindly], lacks: [TODO]}
  reply: {contains: [never checked without a model]}
"""


@pytest.fixture
def released(cli):
    write({"faq.j2": FAQ, "faq.cases.yaml": CASES}, "prompts")
    cli("import prompts --label production")


@pytest.mark.parametrize(
    ("template", "checks", "failures"),
    [
        ("Hi", {"contains": "Hi", "lacks": "hi", "equals": " Hi\n"}, []),
        ("Hi", {"contains": ["hi", "x"]}, ["the prompt lacks 'hi' (letter case counts)", "the prompt lacks 'x'"]),
        ("Hi", {"lacks": ["H"], "equals": "Ho"}, ["the prompt contains 'H'", "the prompt is 'Hi', not 'Ho'"]),
        ('{"b": [1.0], "a": true}', {"equals": {"a": True, "b": [1]}}, []),
        ("[1]", {"equals": [True]}, ["the prompt is '[1]', not '[true]'"]),
        ("{{ missing }}", {}, ["missing input 'missing'"]),
        ("{{ xs.append(1) or xs|length }}", {"equals": "1"}, []),
    ],
)
def test_a_case_names_each_check_that_fails(local, template, checks, failures):
    local.publish("a", text(template))
    local.set_cases("a", [{"name": "one", "inputs": {"xs": []}, "prompt": checks}])
    (result,) = report = local.test("a", "a@1")
    assert (result.ref, result.case, result.failures, report.passed) == ("a@1", "one", failures, not failures)


@pytest.mark.parametrize("move", ["set_label", "promote", "import_files"])
def test_the_gate_refuses_a_version_that_fails_a_case(registry, move):
    registry.import_files(write({"faq.j2": FAQ, "faq.cases.yaml": CASES}, "prompts"), label="production")
    registry.import_files(write({"faq.j2": "TODO {{ question }}"}, "prompts"), label="staging")
    release = {
        "set_label": lambda **force: registry.set_label("production", "faq", **force),
        "promote": lambda **force: registry.promote("staging", "production", **force),
        "import_files": lambda **force: registry.import_files("prompts", label="production", **force),
    }[move]
    (reason,) = pytest.raises(BreakingChangeError, release).value.changes
    assert (reason.kind, reason.path) == ("case_failed", "cases.kind")
    assert reason.message == "case 'kind' now fails: the prompt lacks 'kindly'; the prompt contains 'TODO'"
    release(force=True)
    assert registry.history("faq")[-1].breaking == [reason.message]


def test_the_gate_uses_the_cases_that_the_same_import_brings(local, released):
    write({"faq.j2": "Answer warmly: {{ question }}", "faq.cases.yaml": CASES.replace("kindly", "warmly")}, "prompts")
    assert local.import_files("prompts", label="production").labelled == ["faq"]
    write({"faq.j2": "{{ question }}", "faq.cases.yaml": CASES.replace("kindly", "Answer")}, "prompts")
    pytest.raises(BreakingChangeError, local.import_files, "prompts", label="production")
    assert local.cases("faq")[1].prompt.contains == ["warmly"]


def test_a_case_that_already_fails_stops_no_release_but_is_mentioned(local, released):
    write({"faq.j2": FAQ + "!", "faq.cases.yaml": CASES.replace("kindly", "rudely")}, "prompts")
    report = local.import_files("prompts", label="production")
    (note,) = report.notes
    assert report.labelled == ["faq"] and note.startswith("a case fails: prompts/faq.cases.yaml:")
    assert repr(local.cases("faq")[1].name) in note and "'rudely'" in note


def test_an_import_names_five_failing_cases_and_counts_them_all(local):
    cases = "".join(f"- name: case{number}\n" for number in range(7))
    notes = local.import_files(write({"faq.md": "{{ q }}", "faq.cases.yaml": cases}, "prompts")).notes
    assert (len(notes), notes[-1]) == (6, "7 cases fail in all: check the files to see the others.")


def test_a_change_to_a_base_is_held_to_the_cases_of_its_children(local):
    files = {"tone.j2": "kindly", "faq.j2": "{% include 'tone' %} {{ question }}", "faq.cases.yaml": CASES}
    local.import_files(write(files, "prompts"), label="production")
    with pytest.raises(BreakingChangeError, match="faq@1 -> 2: case 'kind' now fails"):
        local.import_files(write({"tone.j2": "curtly"}, "prompts"), label="production")


def test_check_runs_cases_with_no_database_and_gives_their_lines(cli):
    template = "{{ question }} {{ language|default('en') }}"
    write({"faq.j2": template, "faq.cases.yaml": CASES, "faq.inputs.json": '{"question": 1, "langauge": 2}'}, "prompts")
    for path in ("prompts", "prompts/faq.j2", "prompts/faq.cases.yaml"):
        assert cli(f"check {path}", 1).stderr.splitlines() == [
            "error: prompts/faq.cases.yaml:3: case 'kind': the prompt lacks 'kindly'.",
            "warning: prompts/faq.inputs.json:1: case 'sample': the prompt has no input 'langauge'. "
            "Did you mean 'language'?",
        ]


def test_check_runs_a_case_only_where_it_has_the_applications_filters():
    write({"faq.j2": "{{ question|shout }}", "faq.cases.yaml": CASES}, "prompts")
    assert check_files("prompts", filters="shout").errors == []
    assert len(Registry(filters={"shout": str.upper}).check("prompts").errors) == 1


def test_a_file_is_tested_with_the_cases_beside_it_or_else_the_stored_ones(local, released):
    write({"faq.j2": "{{ question }}"}, "elsewhere")
    assert [(r.ref, r.status) for r in local.test("elsewhere/faq.j2", only="kind")] == [("elsewhere/faq.j2", "failed")]
    write({"faq.cases.yaml": "- name: mine\n  inputs: {question: x}"}, "elsewhere")
    assert [result.case for result in local.test("faq@1", "elsewhere/faq.j2")] == ["mine", "mine"]
    assert "Did you mean 'kind'?" in str(pytest.raises(NotFoundError, local.test, "faq", only="kin").value)


def test_the_command_prints_a_table_json_and_junit(cli, released):
    assert cli("test faq").stdout == "faq@1\tplain\tpassed\t\t\t\nfaq@1\tkind\tpassed\t\t\t\n"
    write({"faq.j2": "TODO\x1b<{{ question }}", "faq.cases.yaml": CASES.replace("TODO", '"\\e<"')}, "prompts")
    done = cli("test prompts --json --junit out/results.xml", 1)
    assert [(each["case"], each["passed"]) for each in json.loads(done.stdout)] == [("plain", True), ("kind", False)]
    (suite,) = ElementTree.parse("out/results.xml").getroot()
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == ("faq", "2", "1")
    assert suite.find("testcase[@name='kind']/failure").text.endswith("the prompt contains '\\x1b<'")


def test_two_versions_are_shown_side_by_side(cli, released):
    write({"faq.j2": "{{ question }}"}, "prompts")
    done = cli("test faq@production prompts/faq.j2", 1)
    assert done.stdout.splitlines() == [
        "CASE\tfaq@1\tprompts/faq.j2",
        "plain\tpassed\tpassed",
        "kind\tpassed\tfailed; the prompt lacks 'kindly'",
    ]
    assert done.stderr == "faq@1: 2 cases: 2 passed, 0 failed\nprompts/faq.j2: 2 cases: 1 passed, 1 failed\n"
    assert "the prompt lacks 'kindly'" in on_a_terminal("test", "faq@production", "prompts/faq.j2")


def test_a_run_with_no_case_does_not_pass(cli, released, local):
    local.publish("bare", text("x"))
    assert "bare@1 has no cases" in cli("test bare", 1).stderr
    assert "bare@1 has no cases" in cli("test bare faq", 1).stderr
    assert "has no effect without --run" in cli("test faq --model x", 2).stderr


def test_a_draft_under_another_name_is_compared_on_the_same_cases(cli, released):
    write({"faq-new.j2": "{{ question }}"})
    assert "kind\tpassed\tfailed" in cli("test faq@production faq-new.j2", 1).stdout


def test_the_lock_file_is_held_to_the_cases(cli, released, local):
    local.publish("faq", text("{{ question }}"))
    cli("lock add faq@1")
    assert "case 'kind' now fails" in cli("lock add faq@2", 1).stderr


def test_render_and_diff_take_cases(cli, released):
    assert cli("render faq --case kind").stdout == "Answer kindly: How?"
    assert cli("render prompts/faq.j2 --case kind --var question=Who?").stdout == "Answer kindly: Who?"
    assert "No difference." in cli("diff faq prompts/faq.j2 --cases").stderr
    write({"faq.j2": "Answer kindly: {{ question if question == 'Why?' else 1 / 0 }}"}, "prompts")
    assert cli("diff faq prompts/faq.j2 --cases", 1).stdout.splitlines()[2:] == [
        "@@ case kind: rendered @@",
        "-Answer kindly: How?",
        "+error: line 1: division by zero",
        "breaking: a call with made-up values works today, and would fail: line 1: division by zero",
        "breaking: case 'kind' now fails: line 1: division by zero",
    ]


def test_prompts_that_share_a_ref_are_all_tested(registry):
    old = write({"faq.j2": "{{ question }}", "faq.cases.yaml": CASES}, "old")
    new = write({"faq.j2": FAQ, "faq.cases.yaml": CASES}, "new")
    report = registry.test(old, new, new, only="kind")
    assert [(result.ref, result.passed) for result in report] == [("faq", False), ("faq (2)", True)]
    stored = registry.import_files(new).prompts["faq"]
    report = registry.test(stored.with_config(model="a"), stored.with_config(model="b"), only="kind")
    assert [result.ref for result in report] == ["faq@1+modified", "faq@1+modified (2)"]


def test_a_file_in_a_folder_is_tested_with_the_stored_cases_if_it_has_none(registry):
    registry.import_files(write({"faq.j2": FAQ, "other.j2": "Hi"}, "prompts"))
    registry.set_cases("faq", [{"name": "no question"}])
    report = registry.test("prompts")
    assert [(result.ref, result.status) for result in report] == [("faq", "failed")] and not report.without_cases


def test_a_version_gets_the_cases_of_a_file_that_has_its_former_name(registry):
    registry.import_files(write({"faq.j2": FAQ}, "prompts"))
    registry.rename("faq", "help")
    write({"faq.cases.yaml": CASES}, "prompts")
    assert [result.ref for result in registry.test("faq@1", "prompts/faq.j2", only="kind")][:1] == ["help@1"]
