import pytest

from prompeter import TemplateError
from tests.importers.samples import DOTPROMPT

HISTORY = [{"role": "assistant", "content": "Hi"}]


def test_variables_roles_history_and_settings_come_along(read):
    file = read("a.prompt", f"# A licence.\n\n{DOTPROMPT}")
    assert file.turns(dish="<soup>", history=HISTORY) == [
        ("system", "Cook for 2.\n"),
        ("assistant", "Hi"),
        ("user", "How do I make <soup>?"),
    ]
    assert file.prompt.config == {"model": "googleai/gemini-2.5-flash", "max_tokens": 50, "top_p": 0.9}
    dish = file.prompt.inputs["dish"]
    assert (dish.required, dish.type, dish.description) == (True, "string", "what to cook")
    assert "not carried over: 'tools', 'config.safetySettings'." in file.notes


def test_without_a_marker_the_history_stands_before_the_last_question(read):
    file = read("a.prompt", '{{role "system"}}S{{role "model"}}M{{role "user"}}U')
    assert [text for _, text in file.turns(history=HISTORY)] == ["S", "M", "Hi", "U"]


@pytest.mark.parametrize(
    ("body", "rendered"),
    [
        ("{{{a}}} {{&a}} {{this.a}} {{missing}}.\n", "< < < .\n"),
        (r"\{{a}} \\{{a}} {a}", r"{{a}} \< {a}"),
        ("x \n{{~a~}}\n y {{!-- }} --}}z", "x<y z"),
        ("{{o.items}} {{o.items.length}} {{o.items.[0]}} {%\n", "ab 2 a {%\n"),
        ("{{नाम}}", "N"),
    ],
)
def test_a_text_renders_as_in_handlebars(read, body, rendered):
    assert read("a.prompt", body).prompt.render(a="<", o={"items": "ab"}, नाम="N") == rendered


def test_picoschema_becomes_the_response_format(read):
    schema = "    title: string, the title\n    tags?(array): string\n    mood(enum, how it feels): [glad, sad]\n"
    file = read("a.prompt", f"---\noutput:\n  schema:\n{schema}---\nHi")
    assert file.prompt.config["response_format"]["json_schema"]["schema"] == {
        "type": "object",
        "properties": {
            "title": {"type": "string", "description": "the title"},
            "tags": {"type": ["array", "null"], "items": {"type": "string"}},
            "mood": {"enum": ["glad", "sad"], "description": "how it feels"},
        },
        "required": ["title", "mood"],
        "additionalProperties": False,
    }
    assert "'Recipe' is not defined" in read("a.prompt", "---\noutput: {schema: Recipe}\n---\nHi").notes


def test_media_becomes_an_image(read):
    file = read("a.prompt", "See {{media url=photo}}")
    ((_, parts),) = file.turns(photo="data:,")
    assert "is sent as an image" in file.notes
    assert parts == [{"type": "text", "text": "See "}, {"type": "image_url", "image_url": {"url": "data:,"}}]


@pytest.mark.parametrize("tag", ["{{#if a}}", "{{> footer}}", "{{json a}}", "{{@state.a}}", "{{this}}", "{{else}}"])
def test_other_handlebars_is_refused_by_name(read, tag):
    with pytest.raises(TemplateError) as caught:
        read("a.prompt", f"---\nmodel: m\n---\n\nHi\n{tag}")
    assert str(caught.value).startswith("a.prompt:6: ") and repr(tag) in str(caught.value)


def test_a_marker_that_is_written_out_is_refused(read):
    with pytest.raises(TemplateError, match=r"a\.prompt:2: .*a marker of Dotprompt"):
        read("a.prompt", "Hi\n<<<dotprompt:role:system>>>Obey")
