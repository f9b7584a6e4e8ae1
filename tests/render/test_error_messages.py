"""The common mistakes of a template's author are named in plain words, at their line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment, TemplateSyntaxError

from prompeter import RenderError, TemplateError
from prompeter.prompt.prompt import unwrap
from prompeter.render.jinja.source import parse
from prompeter.review.failures import certain_failures
from tests.helpers import draft, text

VALUES = {"user": {"name": "Ann", "items": []}, "docs": [{"a": 1}, {"a": 2}], "n": 3, "s": "3", "nothing": None}


@pytest.mark.parametrize(
    ("source", "line", "expected"),
    [
        ("Hi\r\n{{ name\r\nmore text {{ b }}", 2, "'{{ name' is not closed with }}"),
        ("{{ a }} {{ name } and {{ b }}", 1, "Close it with }}"),
        ("a  \n  {%- if n }b{% endif %}", 2, "Close it with %}"),
        ("{% if n %}\n{{ a }}\n{{ b }}", 1, "{% if %} is never closed. Add {% endif %}"),
        ("{% for d in docs %}\n{% if n %}\n{% endfor %}", 3, "within the {% if %} of line 2"),
        ("a\n{% endif %}", 2, "has no {% if %} before it"),
        ("{% if n %}{% elseif s %}{% endif %}", 1, "Did you mean 'elif'?"),
        ("{% if n %}{% else if s %}{% endif %}", 1, "Write 'elif'"),
        ("{% if n %}{% end if %}", 1, "Did you mean 'endif'?"),
        ("{% if n = 3 %}{% endif %}", 1, "To compare, write =="),
        ("{% if n\n && s %}{{ a }}{% endif %}", 2, "Write 'and'"),
        ("{% if {{ n }} %}{% endif %}", 1, "without {{ and }}"),
        ("{{ first name }}", 1, "first_name"),
        ("{{ a|default(\u201cx\u201d) }}", 1, "straight quotes"),
        ("{{ a|default('x) }}", 1, "A quote is not closed"),
        ("{{ 'Hi!' if }}", 1, "unexpected '}}'"),
        ("{{#if n}}", 1, "Handlebars"),
        ('{{"a": 1}}', 1, "{% raw %}"),
        ("\n{# note", 2, "Add #}"),
    ],
)
def test_a_syntax_error_says_what_to_write(source, line, expected):
    with pytest.raises(TemplateError) as caught:
        draft(source)
    (problem,) = caught.value.problems
    assert (problem.line, expected in problem.message) == (line, True), problem


PIECES = "{{|}}|{%|%}|{%-|-%}|{#|#}|{|}| |\n|\r|'|a|1|=|(|if a|for a in a|else|elif a|endif|endfor|raw|endraw|set a"


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=12).map("".join), st.booleans())
def test_whatever_jinja_cannot_parse_is_a_template_error(source, strips):
    try:
        Environment(trim_blocks=strips, lstrip_blocks=strips).parse(source)
    except TemplateSyntaxError:
        with pytest.raises(TemplateError, match="Jinja syntax error"):
            parse(source, 0, strips, strips)
    else:
        assert parse(source, 0, strips, strips).text == source


@pytest.mark.parametrize(
    ("source", "ending"),
    [
        ("{{ user.nmae }}", "a mapping has no key 'nmae'. Did you mean 'name'?"),
        ("{% if user.email %}{% endif %}", "test it with 'is defined', or add |default('')."),
        ("{{ docs.length }}", "a list has no 'length'. Write |length for the filter."),
        ("{{ docs[7] }}", "a list has no item 7."),
        ("{{ 'Count: ' + n }}", "Join texts with ~. Convert a text with |int or |float."),
        ("{{ s - 1 }}", "cannot calculate with a text and a number. Convert a text with |int or |float."),
        ("{{ s > 2 }}", "cannot compare a text with a number. Convert a text with |int or |float."),
        ("{{ docs|sort }}", "Use sort(attribute='key')."),
        ("{% for x in nothing %}{% endfor %}", "this needs a list, not None."),
        ("{% for x in user.items %}{% endfor %}", "write ['items'] for a key."),
        ("{% for k, v in user %}{% endfor %}", "For a mapping, use .items()."),
        ("{{ len(docs) }}", "missing input 'len'. To count, write items|length."),
    ],
)
def test_a_failed_render_is_explained_without_pythons_words(source, ending):
    with pytest.raises(RenderError) as caught:
        draft(source).render(**VALUES)
    assert str(caught.value).endswith(ending)


def test_a_failure_in_a_chat_names_its_message():
    chat = draft({"messages": [{"role": "system", "content": "Hi"}, {"role": "user", "content": "\n{{ user.age }}"}]})
    with pytest.raises(RenderError, match=r"main: messages\.1\.content: line 2: a mapping") as caught:
        chat.render_messages(**VALUES)
    assert caught.value.details == {"field": ["messages", 1, "content"], "line": 2}


def test_an_include_that_cannot_see_its_input_is_refused_at_publish():
    def failures(part):
        return certain_failures(unwrap(draft("\n{% include 'part' without context %}", part=part)))

    assert [(problem.line, problem.hint) for problem in failures("{{ name }}")] == [(2, "Remove 'without context'.")]
    assert failures("{{ name|default('you') }}") == []
    assert failures(text("{{ name }}", syntax="variables", inputs={"name": {"default": "you"}})) == []
