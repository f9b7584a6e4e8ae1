"""Cases are stored by an import, written by an export and kept in dumps, and neither side undoes the other."""

import io
import json
from pathlib import Path

import pytest

from prompeter import ConflictError, DatabaseError, NotFoundError, Registry, TemplateError
from tests.helpers import sql, text, write

FAQ = "Answer kindly: {{ question }}"
CASES = """\
- name: refund
  inputs: {question: How long does a refund take?}
  prompt: {contains: [refund], lacks: [TODO]}
  reply: {contains: [five]}
- name: short
  inputs: {question: Why?}
"""


def case(name, question="Why?"):
    return {"name": name, "inputs": {"question": question}}


def questions(registry, name="faq"):
    return {each.name: each.inputs["question"] for each in registry.cases(name)}


def file_of(*cases):
    return write({"faq.j2": FAQ, "faq.cases.yaml": json.dumps(cases)}, "prompts")


def test_an_import_stores_cases_outside_the_digest(registry):
    bare = registry.import_files(write({"faq.j2": FAQ}, "prompts")).prompts["faq"]
    report = registry.import_files(write({"faq.cases.yaml": CASES, "faq.inputs.json": '{"question": "Q"}'}, "prompts"))
    assert (report.unchanged, report.skipped, report.prompts["faq"]) == (["faq"], [], bare)
    assert report.cases == {"faq": "added 'sample', 'refund', 'short'"}
    _, refund, _ = registry.cases("FAQ")
    assert (refund.prompt.contains, refund.prompt.lacks, refund.reply.contains) == (["refund"], ["TODO"], ["five"])
    assert [(event.action, event.author) for event in registry.history("faq")] == [("cases", "tester")]
    assert registry.import_files("prompts").cases == {}
    assert len(registry.history("faq")) == 1


@pytest.mark.direct
def test_cases_follow_a_rename_and_survive_a_dump(registry, new_db):
    registry.import_files(file_of(case("a")))
    registry.set_cases("faq", [case("a", "edited")])
    registry.rename("faq", "help")
    assert questions(registry, "help") == questions(registry) == {"a": "edited"}
    registry.dump(dump := io.StringIO())
    with Registry(new_db()) as copy:
        copy.load(io.StringIO(dump.getvalue()))
        assert copy.verify().ok
        copy.import_files("prompts")
        assert questions(copy, "help") == {"a": "edited"}


def test_a_name_without_cases_has_none_and_an_unknown_name_is_an_error(local):
    local.publish("faq", text(FAQ))
    assert local.cases("faq") == []
    pytest.raises(NotFoundError, local.cases, "fax")
    pytest.raises(NotFoundError, local.set_cases, "fax", [])


def test_each_side_keeps_its_own_changes(local):
    local.import_files(file_of(case("kept"), case("edited"), case("deleted"), case("filed"), case("unfiled")))
    local.set_cases("faq", [case("kept"), case("edited", "registry"), case("filed"), case("unfiled"), case("added")])
    report = local.import_files(file_of(case("kept"), case("edited"), case("deleted"), case("filed", "git"), case("b")))
    assert questions(local) == {"kept": "Why?", "edited": "registry", "filed": "git", "b": "Why?", "added": "Why?"}
    assert report.cases == {"faq": "added 'b'; changed 'filed'; removed 'unfiled'"}
    assert "the cases of faq are behind: 'added', 'edited', 'deleted'" in report.notes[0]
    assert local.status("prompts").cases == ["faq"]
    assert local.export("prompts").written == ["prompts/faq.cases.yaml"]
    assert not local.status("prompts").differs
    local.import_files("prompts")
    local.import_files(file_of(case("edited", "git again")))
    assert questions(local) == {"edited": "git again"}


@pytest.mark.parametrize("filed", [[case("a", "git")], []], ids=["changed", "removed"])
def test_a_case_that_both_sides_changed_is_a_conflict(local, filed):
    local.import_files(file_of(case("a")))
    local.set_cases("faq", [case("a", "registry")])
    file_of(*filed)
    write({"faq.j2": FAQ + "!"}, "prompts")
    error = pytest.raises(ConflictError, local.import_files, "prompts").value
    assert (error.code, error.details, local.get("faq").version) == ("cases_conflict", {"cases": {"faq": ["a"]}}, 1)
    assert "faq.cases.yaml" in pytest.raises(ConflictError, local.export, "prompts").value.message
    local.import_files("prompts/faq.cases.yaml", overwrite=True)
    assert (questions(local), local.get("faq").version) == ({"a": "git"} if filed else {}, 1)


def test_an_exported_file_that_was_never_imported_is_only_behind(local):
    local.import_files(file_of(case("a")))
    for question in ("second", "third"):
        local.set_cases("faq", [case("a", question)])
        local.import_files("prompts", dry_run=True)
        local.export("prompts")
    assert "third" in Path("prompts/faq.cases.yaml").read_text()


def test_cases_follow_their_file_back_to_an_earlier_state_and_forward_again(local):
    first, second = [case("a")], [case("a"), case("b")]
    reports = [local.import_files(file_of(*cases)) for cases in (first, second, first)]
    assert (list(questions(local)), reports[-1].cases, reports[-1].notes) == (["a"], {"faq": "removed 'b'"}, [])
    assert local.export("prompts").written == []
    file_of(*second)
    pytest.raises(ConflictError, local.export, "prompts")  # If that was an old checkout, git keeps the case.
    assert local.import_files("prompts").cases == {"faq": "added 'b'"}


def test_wording_and_its_case_are_reverted_together(local):
    def ship(days):
        cases = json.dumps([{"name": "refund", "prompt": {"contains": days}}])
        local.import_files(write({"faq.j2": f"{days} days", "faq.cases.yaml": cases}, "prompts"), label="staging")
        local.promote("staging", "production")

    ship("five")
    ship("ten")
    local.rollback("production")
    ship("five")
    assert local.test("faq@staging", "faq@production").passed


def test_a_sample_alone_removes_no_case(local):
    local.import_files(file_of(case("a")))
    local.set_cases("faq", [case("a"), case("b")])
    report = local.import_files(write({"faq.inputs.json": '{"question": "Q"}'}, "prompts"), exclude="*.cases.yaml")
    assert (list(questions(local)), report.notes) == (["a", "b", "sample"], [])


def test_a_template_without_files_of_cases_keeps_the_stored_ones(local):
    local.import_files(file_of(case("a")))
    local.import_files(write({"faq.j2": FAQ + "!"}, "elsewhere"))
    assert questions(local) == {"a": "Why?"}
    local.import_files(write({"faq.cases.yaml": "# None for now.\n"}, "elsewhere"))
    assert questions(local) == {}


@pytest.mark.parametrize("paths", [["faq.md"], ["faq.cases.yaml"], ["faq.inputs.json"], ["faq.md", "faq.cases.yaml"]])
def test_naming_one_of_a_prompts_files_brings_all_its_cases(local, paths):
    local.publish("help", text(FAQ, syntax="variables"))
    files = {"faq.md": f"---\nname: help\n---\n{FAQ}", "faq.cases.yaml": CASES, "faq.inputs.json": '{"question": "Q"}'}
    local.import_files(write(files, "prompts") / path for path in paths)
    assert list(questions(local, "help")) == ["sample", "refund", "short"]


def test_cases_go_to_a_row_of_a_sheet_and_to_a_name_that_has_no_file(local):
    local.publish("stored", text(FAQ))
    files = {"all.csv": f"name,prompt\nfaq,{FAQ}\nother,x", "faq.cases.yaml": CASES, "stored.cases.yml": CASES}
    local.import_files(write(files, "prompts"))
    assert list(questions(local)) == list(questions(local, "stored")) == ["refund", "short"]
    local.set_cases("other", [case("a")])
    assert local.export("prompts", "faq", "other").written == ["prompts/other.cases.yaml"]


def test_a_template_whose_name_ends_in_cases_stays_a_template(local):
    files = {"court.yaml": "template: a", "court.cases.yaml": "template: List the cases."}
    assert local.import_files(write(files, "prompts")).new == ["court", "court.cases"]
    local.set_cases("court", [{"name": "a"}])
    assert pytest.raises(ConflictError, local.export, "prompts", force=True).value.code == "path_in_the_way"


def test_an_export_reads_back_exactly_and_leaves_sample_files_alone(local):
    awkward = {"question": "no", "n": 5, "zip": "01234", "v": "1.10", "lines": "a \nb\n", "none": None, "f": 1e-7}
    checks = {"contains": ["007", "null", 5], "equals": {"ok": True, "n": "1"}}
    cases = [{"name": "1.0", "inputs": awkward, "prompt": {"equals": 5}, "reply": checks}, case("sample")]
    local.publish("a/faq", text(FAQ))
    local.set_cases("a/faq", cases)
    write({"a/faq.inputs.json": '{"question": "Why?"}'}, "out")
    assert local.export("out").written == ["out/a/faq.jinja2", "out/a/faq.cases.yaml"]
    assert "sample" not in Path("out/a/faq.cases.yaml").read_text()
    assert local.export("out").written == []
    with Registry("copy.db") as copy:
        copy.import_files("out")
        assert copy.cases("a/faq")[::-1] == local.cases("a/faq")


def test_unquoted_values_are_typed_by_their_field(local):
    cases = "- name: 7\n  inputs: {zip: 1234, n: 2, on: no}\n  reply: {contains: 1.10, lacks: [no, 0x1], equals: true}"
    template = "inputs: {zip: {type: string}}\ntemplate: '{{ zip }}{{ n }}'"
    local.import_files(write({"a.yaml": template, "a.cases.yaml": cases}, "prompts"))
    assert local.cases("a")[0].data() == {
        "name": "7",
        "inputs": {"zip": "1234", "n": 2, "on": "no"},
        "reply": {"contains": ["1.10"], "lacks": ["no", "0x1"], "equals": "true"},
    }


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (
            "faq.cases.yaml",
            "- name: a\n  input: {}",
            "faq.cases.yaml:2: 0: unknown field 'input'. Did you mean 'inputs'?",
        ),
        ("faq.cases.yaml", "- name: a\n  reply:\n    contain: [x]", ":3: 0.reply: unknown field 'contain'. Did you"),
        ("faq.cases.yaml", "- name: a\n- inputs: {}", ":2: 1.name: this field is required"),
        ("faq.cases.yaml", "- name: a\n- name: a", ":2: 1.name: two cases are named 'a'"),
        ("faq.cases.yaml", "name: a\ninputs: {}", "cases are a list"),
        ("faq.cases.yaml", "- name: a\n  prompt: {lacks: ['']}", "every text holds the empty phrase"),
        ("faq.cases.yaml", "- name: [", "invalid YAML"),
        ("faq.cases.json", json.dumps([{"name": str(n)} for n in range(1001)]), "a name may have 1,000 cases"),
        ("faq.cases.yaml", "- name: a\n  inputs:\n    reply: {lacks: x}", ":3: 0.inputs.reply: these are checks"),
        ("faq.inputs.json", "[1", "invalid JSON"),
        ("fax.cases.yaml", "[]", "there is no prompt 'fax' for these cases. Did you mean 'faq'?"),
    ],
    ids=lambda value: value[:24],
)
def test_an_invalid_file_of_cases_stops_the_import(local, file, content, message):
    error = pytest.raises(TemplateError, local.import_files, write({"faq.j2": FAQ, file: content}, "prompts")).value
    assert message in str(error) and file in str(error)
    assert local.import_files("prompts", skip_invalid=True).new == ["faq"]


def test_cases_of_a_template_that_is_not_read_are_skipped(local):
    files = {"faq.j2": FAQ, "draft.j2": "{{", "draft.cases.yaml": CASES, "stray.inputs.json": "[]"}
    report = local.import_files(write(files, "prompts"), exclude="draft.j2")
    assert {Path(each.path).name for each in report.skipped} == {"draft.j2", "draft.cases.yaml", "stray.inputs.json"}


def test_sample_inputs_alone_do_not_make_files_differ(local):
    local.import_files(write({"faq.j2": FAQ}, "prompts"))
    assert not local.status(write({"faq.inputs.json": "{}"}, "prompts")).differs
    assert local.status(write({"faq.cases.yaml": CASES}, "prompts")).differs


@pytest.mark.direct
def test_damaged_cases_are_reported_and_can_be_replaced(registry, db):
    registry.import_files(file_of(case("a")))
    sql(db, "UPDATE prompeter_cases SET document = '[{'")
    assert registry.verify().problems == ["the stored cases of 'faq' are damaged."]
    assert pytest.raises(DatabaseError, registry.dump, io.StringIO()).value.code == "cases_damaged"
    registry.import_files("prompts", overwrite=True)
    assert registry.verify().ok and questions(registry) == {"a": "Why?"}


def test_an_exported_number_stays_a_number_where_the_prompt_expects_a_text(registry):
    registry.publish("faq", text(FAQ, inputs={"question": {"type": "string"}}))
    inputs = {"question": 5, "context_texts": [1e20, -0.5, True, None, "no", "é\n"], "more": {"a": [], "b": {}}}
    registry.set_cases("faq", [{"name": "a", "inputs": inputs}])
    registry.export("prompts")
    assert registry.import_files("prompts").cases == {} and registry.cases("faq")[0].inputs == inputs
