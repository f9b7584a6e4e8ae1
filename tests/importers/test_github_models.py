import json

import pytest

from prompeter import TemplateError, limits
from tests.importers.samples import GITHUB_MODELS, MESSAGES


def test_messages_settings_and_test_data_come_along(read):
    file = read("a.prompt.yml", GITHUB_MODELS)
    inputs = {"home_country": "Norway", "expected": "Oslo"}
    assert file.turns(**inputs) == [
        ("system", 'Answer as {"city": "..."}.\n'),
        ("user", "What is the capital of Norway?"),
    ]
    assert file.prompt.config == {"model": "openai/gpt-4o-mini", "max_tokens": 20, "temperature": 0}
    assert file.cases == [{"name": "test 1", "inputs": inputs, "reply": {"contains": ["Oslo"]}}]
    assert "'home-country' is now 'home_country'" in file.notes and "'alike' is not carried over" in file.notes


def test_the_schema_becomes_the_response_format(read):
    schema = {"name": "city", "strict": True, "schema": {"type": "object"}}
    content = f"{GITHUB_MODELS}responseFormat: json_schema\njsonSchema: |\n  {json.dumps(schema)}\n"
    assert read("a.yml", content).prompt.config["response_format"] == {"type": "json_schema", "json_schema": schema}


def test_a_misplaced_model_in_one_of_our_files_is_still_an_error(read):
    with pytest.raises(TemplateError, match="unknown field 'model'"):
        read("a.yaml", "model: m\ninputs: {a: {}}\nmessages: [{role: user, content: Hi}]")


def test_a_bare_list_of_messages_is_a_chat(read):
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": '{"a": {"b": 1}}'}}
    exchange = [{"role": "assistant", "content": None, "tool_calls": [call]}]
    exchange += [{"role": "tool", "content": "${{ secrets.KEY }}", "tool_call_id": "1"}]
    rendered = read("a.json", json.dumps(MESSAGES + exchange)).prompt.render_messages(language="Danish", question="?")
    assert rendered == [{"role": "system", "content": "Speak Danish.\n"}, {"role": "user", "content": "?"}, *exchange]


def test_another_syntax_in_a_message_needs_the_users_choice(read):
    content = "- role: user\n  content: '{% if a %}A{% endif %}'"
    with pytest.raises(TemplateError, match=r"a\.yaml:2: 0\.content: .*states no syntax"):
        read("a.yaml", content)
    assert read("a.yaml", content, syntax="jinja2").turns(a=1) == [("user", "A")]


def test_two_names_never_become_one_input(read):
    with pytest.raises(TemplateError, match="would both be the input 'a_b'"):
        read("a.yaml", "- {role: user, content: '{{a-b}} {{a_b}}'}")


def test_a_name_that_looks_like_a_number_stays_text(read):
    assert read("a.yaml", "- {role: user, name: 007, content: Hi}").prompt.render_messages()[0]["name"] == "007"


def test_more_test_data_than_a_name_may_have_cases_is_named(read, monkeypatch):
    monkeypatch.setattr(limits, "CASES", 2)
    file = read("a.yml", "messages: [{role: user, content: '{{a}}'}]\ntestData: [{a: 1}, {a: 2}, {a: 3}]")
    assert len(file.cases) == 2 and "the first 2 of its 3 rows" in file.notes


def test_a_file_with_githubs_suffix_and_no_model_is_read_by_its_tags(read):
    def chat(content):
        return f"name: Sum\nmessages: [{{role: user, content: '{content}'}}]\n"

    file = read("d.prompt.yml", chat("Hi {{first-name}}"))
    assert file.turns(first_name="Al") == [("user", "Hi Al")] and "as a file of GitHub Models" in file.notes
    for content in ("Hi {{name}}", "{{n-1}}", "{{ a - b }}", "{{a-b}} {{ c | upper }}", "{{user.name}}"):
        file, stated = read("d.prompt.yml", chat(content)), read("d.prompt.yml", chat(content) + "syntax: jinja2")
        assert file.prompt.digest == stated.prompt.digest == read("d.yml", chat(content)).prompt.digest
        assert "read as Jinja" in file.notes and not stated.notes
