"""How the files of cases beside a template are read."""

import pytest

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
