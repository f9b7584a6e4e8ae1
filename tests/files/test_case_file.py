"""How the files of cases beside a template are read."""

import pytest

from prompeter import TemplateError
from tests.helpers import write


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("template: Python {{ v }}", "3.10"),
        ("{syntax: variables, template: 'Python {{v}}'}", "3.10"),
        ("template: '{{ v * 2 }}'", 3.1),
        ("template: '{% include \"double\" %}{{ v }}'", 3.1),
        ("{inputs: {v: {type: number}}, template: '{{ v }}'}", 3.1),
    ],
)
def test_an_unquoted_number_keeps_its_spelling_where_the_prompt_only_prints_it(local, template, value):
    files = {"a.yaml": template, "double.j2": "{{ v * 2 }}", "a.cases.yaml": "- {name: a, inputs: {v: 3.10, n: 2.5}}"}
    local.import_files(write(files, "p"))
    assert local.cases("a")[0].inputs == {"v": value, "n": 2.5}
    assert local.export("p").written == []


@pytest.mark.parametrize("content", ['[{"q": 1}]', '[{"role": "user", "content": "Hi"}]', '"text"'])
def test_sample_inputs_that_are_no_mapping_are_skipped(local, content):
    report = local.import_files(write({"a.md": "{{q}}", "a.inputs.json": content}, "p"))
    assert (report.new, [path for path, _ in report.skipped]) == (["a"], ["p/a.inputs.json"])
    assert (local.import_files("p/a.md").unchanged, local.cases("a")) == (["a"], [])
    with pytest.raises(TemplateError, match="sample inputs are one mapping"):
        local.import_files("p/a.inputs.json")
