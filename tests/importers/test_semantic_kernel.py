import json

import pytest

from prompeter import RenderError, TemplateError
from tests.importers.samples import COMPANIONS, FILES, KERNEL_YAML


def test_a_prompt_is_filled_and_has_the_config_beside_it(read):
    file = read("Poem/skprompt.txt", FILES["Poem/skprompt.txt"], COMPANIONS)
    assert file.prompt.render(input="<rain>") == "Write a haiku on <rain>.\n"
    assert (file.prompt.config, file.template.description) == ({"max_tokens": 60, "stop": ["END"]}, "Writes a poem.")


def test_the_config_from_before_version_1_is_read(read):
    config = {"completion": {"top_p": 0.5}, "input": {"parameters": [{"name": "a", "defaultValue": "A"}]}}
    file = read("skprompt.txt", "{{$a}}", {"config.json": json.dumps(config)})
    assert (file.prompt.render(), file.prompt.config) == ("A", {"top_p": 0.5})


def test_yaml_has_its_roles_defaults_and_settings(read):
    file = read("a.yaml", KERNEL_YAML)
    assert file.turns(who="<Al>") == [("system", "Be warm & brief."), ("user", "Toast <Al>.")]
    assert file.prompt.config == {"model": "gpt-4o", "max_tokens": 80}
    assert file.prompt.inputs["who"].required
    assert "'execution_settings.other', 'execution_settings.default.function_choice_behavior'" in file.notes


def test_a_variable_in_another_letter_case_never_stays_quietly_empty(read):
    with pytest.raises(RenderError, match=r"missing input 'INPUT' \(you passed 'input'\)"):
        read("skprompt.txt", "Sum up {{$INPUT}}").prompt.render(input="this")


def test_quoted_values_and_stray_braces_are_text(read):
    text = """{{ "{{" }}a{{ '}}' }} {{{$a}}} {{}} {{ it's {{$a}} isn't"""
    assert read("skprompt.txt", text).prompt.render(a="A") == "{{a}} {A} {{}} {{ it's A isn't"


def test_text_around_messages_and_their_parts_come_along(read):
    text = 'Be kind.\n<message role="user"><text>See</text><image>{{$url}}</image></message>\n{{$more}}'
    parts = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    turns = read("skprompt.txt", text).turns(url="data:,", more="And?")
    assert turns == [("system", "Be kind."), ("user", parts), ("user", "And?")]


@pytest.mark.parametrize("kind", ["handlebars", "jinja2"])
def test_plain_handlebars_and_jinja_come_along(read, kind):
    file = read("a.yaml", f"template_format: {kind}\ntemplate: <message role='user'>Hi {{{{a.b}}}}</message>")
    assert file.turns(a={"b": "B"}) == [("user", "Hi B")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("skprompt.txt", "Hi\n{{time.today $zone}}", ":2: .*the plugin function 'time.today'"),
        ("skprompt.txt", "{{$a.b}}", "is no variable"),
        ("skprompt.txt", '<message role="user">a & b</message>', "not well-formed XML"),
        ("skprompt.txt", '<message role="{{$role}}">a</message>', "role or name is a variable"),
        ("a.yaml", "template_format: liquid\ntemplate: a", "'liquid' cannot"),
        ("a.yaml", "template_format: jinja2\ntemplate: a {{ message(b) }}", "'message' is a helper"),
        ("a.yaml", "name: a\ntemplate: '{{$a}} {{mail.send}}'", "'mail.send'"),
        ("a.yaml", "type: chat_completion_agent\ninstructions: Help.", "defines an agent"),
    ],
)
def test_what_needs_the_kernel_is_refused_by_name(read, name, content, message):
    with pytest.raises(TemplateError, match=message):
        read(name, content)


def test_a_fault_in_the_config_names_that_file(read):
    with pytest.raises(TemplateError, match=r"^p/config\.json:1: invalid JSON"):
        read("p/skprompt.txt", "Hi", {"p/config.json": "{,}"})


def test_a_file_of_ours_that_quotes_a_kernels_variable_stays_jinja(read):
    assert read("a.yaml", "template: \"{# {{$old}} #}Write {{ '{{$a}}' }}\"").prompt.render() == "Write {{$a}}"
