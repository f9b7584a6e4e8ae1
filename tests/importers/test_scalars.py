"""An unquoted value means what it means to the tool that owns the file."""

import pytest

VALUES = "{a: no, b: 010, c: 0x1F, d: 1:30, e: 1e3, f: 1.10, g: 1_000, h: 'no', i: 2024-13-01, j: =}"
TEXT = " ".join(f"{{{{{name}}}}}" for name in "abcdefghij")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.prompty", f"---\nsample: {VALUES}\n---\n{TEXT}", "False 8 31 90 1e3 1.1 1000"),
        ("a.prompty", f"---\ninputs: {VALUES}\n---\n{TEXT}", "False 8 31 90 1e3 1.1 1000"),
        ("a.prompt", f"---\ninput: {{default: {VALUES}}}\n---\n{TEXT}", "no 10 31 1:30 1000 1.1 1_000"),
        ("a.yml", f"testData: [{VALUES}]\nmessages: [{{role: user, content: '{TEXT}'}}]", "no 8 31 1:30 1000 1.1 1000"),
    ],
    ids=["prompty sample", "prompty defaults", "dotprompt", "github"],
)
def test_samples_and_defaults_are_typed_as_their_tool_types_them(read, name, content, expected):
    file = read(name, content)
    assert file.turns(**(file.cases[0]["inputs"] if file.cases else {}))[0][1] == f"{expected} no 2024-13-01 ="
    assert "'0x1F' without quotes means 31" in file.notes


@pytest.mark.parametrize(
    "fields", ["sample: {vip: no}", "sample: s.yaml", "inputs: {vip: {kind: string, example: no}}"]
)
def test_no_is_false_to_prompty(read, fields):
    file = read("a.prompty", f"---\n{fields}\n---\nHi{{% if vip %}} VIP{{% endif %}}", {"s.yaml": "vip: no"})
    assert file.turns(**file.cases[0]["inputs"]) == [("system", "Hi")]


def test_settings_are_typed_so_too_and_a_text_stays_a_text(read):
    settings = "{default: {store: no, max_tokens: 1_000, stop: [no]}}"
    variables = "[{name: a, default: no}, {name: b, default: 1.10}]"
    content = f"description: no\ntemplate: '<{{{{$a}}}}> {{{{$b}}}}'\ninput_variables: {variables}"
    file = read("a.yaml", f"{content}\nexecution_settings: {settings}")
    assert file.prompt.config == {"stop": ["no"], "max_tokens": 1000, "store": False}
    assert (file.template.description, file.prompt.render()) == ("no", "<> 1.10")
