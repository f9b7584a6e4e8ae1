import pickle
from typing import Any

import pytest
from pydantic import BaseModel, ValidationError

from prompeter import (
    Markup,
    PromptInput,
    PromptSection,
    PromptTemplate,
    PromptTextSnippet,
    QnAFewShotPromptSection,
    QnAPromptInput,
    RenderError,
    RepeatablePromptSection,
    TemplateError,
)
from prompeter.render.code import Code
from tests.helpers import draft


def counting(text):
    return {"text": text + "{#}/{tot}", "numbered": True, "counted": True}


def using(text, *names):
    return {"text": text, "meta_data_vars": list(names)}


FULL = {
    "system": "SYS",
    "examples": {
        "text_before": "EB",
        "text_after": "EA",
        "text_before_set": counting("BS"),
        "text_after_set": counting("AS"),
        "context_text": {"text_before": counting("CB"), "main_text": {"text_before": counting("CM")}, "separator": "+"},
        "question_text": {"text_before": counting("Q")},
        "answer_text": {"text_before": counting("A")},
        "inner_seperator": "<i>",
        "outer_separator": "<o>",
    },
    "context": {"text_before": {"text": "{tot} pieces", "counted": True}, "main_text": {"text_before": counting("M")}},
    "question": {"text_before": "QB", "text_after": {"text": "QA", "seperator": " "}},
    "seperator": "<S>",
}
CALL = {
    "example_texts": [
        {"question": "q1", "answer": "a1", "context": ["e1", "e2", "e3"]},
        {"question": "q2", "answer": "a2"},
    ],
    "context_texts": ["c1", {"text": "c2"}],
    "user_prompt": "U",
}
OWN_CONTEXT = "CB1/2\nCM1/3\ne1+CM2/3\ne2+CM3/3\ne3"
EXAMPLES = f"EB\nBS1/2<i>{OWN_CONTEXT}<i>Q1/2\nq1<i>A1/2\na1<i>AS1/2<o>BS2/2<i>Q2/2\nq2<i>A2/2\na2<i>AS2/2\nEA"
CONTEXT = "2 pieces\nM1/2\nc1\nM2/2\nc2"
CITING = PromptTemplate(context={"main_text": {"text_after": using("ref: {url}", "url")}})


def test_text_is_system_examples_context_and_question():
    assert PromptTemplate(**FULL).construct_prompt(**CALL) == f"SYS<S>{EXAMPLES}<S>{CONTEXT}<S>QB\nU QA"


@pytest.mark.parametrize("keywords", [[], ["instruct"], ["continuation"]])
def test_messages_are_a_system_and_a_user_message(keywords):
    assert PromptTemplate(**FULL, keywords=keywords).construct_messages(**CALL) == [
        {"role": "system", "content": f"SYS<S>{EXAMPLES}<S>{CONTEXT}"},
        {"role": "user", "content": "QB\nU QA"},
    ]


def test_a_dialog_is_one_flat_list_with_a_turn_per_example():
    messages = PromptTemplate(**FULL, keywords=["chat"]).construct_messages(**CALL)
    assert [tuple(message.values()) for message in messages] == [
        ("system", "SYS"),
        ("user", f"{OWN_CONTEXT}<i>Q1/2\nq1"),
        ("assistant", "A1/2\na1"),
        ("user", "Q2/2\nq2"),
        ("assistant", "A2/2\na2"),
        ("user", f"{CONTEXT}<S>QB\nU QA"),
    ]


def test_empty_sections_are_left_out():
    template = PromptTemplate(**FULL | {"system": ""})
    assert template.construct_prompt("U", [], []) == "QB\nU QA"
    assert template.construct_messages("U", [], []) == [{"role": "user", "content": "QB\nU QA"}]


def test_one_function_serves_every_number_of_items(monkeypatch):
    template = PromptTemplate(context={"main_text": {"text_before": counting("")}})
    assert template.construct_prompt("U", None, []) == "U"
    monkeypatch.delattr(Code, "finish")  # Nothing can be compiled from here on.
    for count in (1, 3, 2, 2000, 1):
        pieces = "\n".join(f"{n}/{count}\np{n}" for n in range(1, count + 1))
        assert template.construct_prompt("U", None, [f"p{n}" for n in range(1, count + 1)]) == f"{pieces}\n\nU"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("bold", "**a\\_b\n\\*\\`**"),
        ("italics", "_a\\_b\n\\*\\`_"),
        ("Unordered-List", "-   a\\_b\n\\*\\`"),
        (Markup.quote, "> a\\_b\n> \\*\\`"),
    ],
)
def test_markup_wraps_the_escaped_input(markup, expected):
    assert PromptSection(text_before="x_y", prompt_text_markup=markup).get_text("a_b\n*`") == f"x_y\n{expected}"


def test_markup_on_a_repeated_section_wraps_all_its_items():
    section = RepeatablePromptSection(prompt_text_markup="quote", main_text={"prompt_text_markup": "unordered_list"})
    assert section.get_text(["a", "b"]) == "> -   a\n> -   b"


def test_each_part_renders_alone():
    snippet = PromptTextSnippet(text="{n}/{tot} {who} {other}", numbered=True, num_var="n", meta_data_vars="who")
    assert snippet.get_text(2, 5, who="me") == "2/{tot} me {other}"
    examples = QnAFewShotPromptSection(question_text={"text_before": counting("")})
    assert examples.get_text([QnAPromptInput(question="q", answer=PromptInput(text="a"))]) == "1/1\nq\n\na"
    with pytest.raises(RenderError, match="number="):
        snippet.get_text(who="me")
    with pytest.raises(RenderError, match="'who'"):
        snippet.get_text(1)


def test_a_variable_comes_from_the_call_then_the_item_then_the_default():
    template = CITING.model_validate(CITING.model_dump() | {"inputs": {"url": {"default": "none"}}})
    pieces = [{"text": "a", "metadata": {"url": 7}}, "b", PromptInput(text="c", metadata={"url": None})]
    assert template.construct_prompt("U", None, pieces) == "a\nref: 7\nb\nref: none\nc\nref: {url:<None>}\n\nU"
    assert template.construct_prompt("U", None, pieces, url=None).startswith("a\nref: 7\n")
    assert template.construct_prompt("U", None, pieces, url="x") == "a\nref: x\nb\nref: x\nc\nref: x\n\nU"


def test_a_langchain_document_gives_its_text_and_metadata():
    class Document(BaseModel):
        page_content: str
        metadata: dict[str, Any]

    document = Document(page_content="a", metadata={"url": "u"})
    assert CITING.construct_prompt(document, None, [document]) == "a\nref: u\n\na"
    assert PromptTemplate(examples={}).construct_prompt("U", [{"question": document, "answer": "b"}]) == "a\n\nb\n\nU"


def test_a_snippet_with_very_many_variables_renders():
    snippet = {"text": "{#}{url}{x}" * 500, "numbered": True, "meta_data_vars": ["url"]}
    template = PromptTemplate(context={"main_text": {"text_before": snippet}})
    pieces = [{"text": "a", "metadata": {"url": "u"}}]
    assert template.construct_prompt("U", None, pieces) == "1u{x}" * 500 + "\na\n\nU"


def test_a_piece_without_a_needed_key_is_named():
    with pytest.raises(RenderError, match=r"'url'.*context_texts\[1\]"):
        CITING.construct_prompt("U", None, [{"text": "a", "metadata": {"url": "u"}}, "b"])


def test_every_missing_input_is_named_with_its_near_miss():
    template = PromptTemplate(system=using("{name} {team}", "name", "team"), context={})
    with pytest.raises(RenderError, match=r"'user_prompt', 'context_texts'.*'name' \(you passed 'nmae'\), 'team'"):
        template.construct_prompt(nmae="x")


def test_an_example_answer_with_braces_appears_unchanged():
    answer = 'x_{i} and {"a": 1} {name}'
    template = PromptTemplate(system=using("{name}", "name"), examples={})
    assert template.construct_prompt("U", [{"question": 1, "answer": answer}], name="N") == f"N\n\n1\n\n{answer}\n\nU"


def test_the_question_may_be_a_mapping_with_metadata():
    template = PromptTemplate(question={"text_before": using("{number}:", "number")})
    assert template.construct_prompt({"text": "U", "metadata": {"number": 4}}) == "4:\nU"


def test_passing_an_undeclared_variable_is_an_error():
    template = PromptTemplate(system="Hi {name}")
    assert template.construct_prompt("U", unrelated=1) == "Hi {name}\n\nU"
    with pytest.raises(RenderError, match=r"meta_data_vars: \[name\]"):
        template.construct_prompt("U", name="Eliza")
    with pytest.raises(RenderError, match="single braces"):
        PromptTemplate(system="Hi {{ name }}").construct_prompt("U", name="Eliza")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"context_texts": ["c"]}, "no 'context' section"),
        ({"example_texts": None}, "'example_texts'"),
        ({"example_texts": "text"}, "must be a list"),
        ({"example_texts": ["text"]}, r"example_texts\[0\] must be a mapping"),
        ({"example_texts": [{"q": 1, "answer": 2}]}, "needs 'question' and 'answer'; it has 'q'"),
        ({"example_texts": [{"question": None, "answer": "a"}]}, r"example_texts\[0\].question is None"),
        ({"example_texts": [{"question": "q", "answer": "a", "context": ["c"]}]}, "context_text"),
        ({"user_prompt": {"txt": "U"}}, "user_prompt needs 'text'"),
        ({"user_prompt": b"U"}, "Decode it"),
    ],
)
def test_a_malformed_call_says_what_is_wrong(call, message):
    with pytest.raises(RenderError, match=message):
        PromptTemplate(examples={}).construct_prompt(**{"user_prompt": "U", "example_texts": []} | call)


def test_examples_can_be_stored_in_the_version():
    stored = {"example_texts": {"default": [{"question": "q", "answer": "a"}]}}
    prompt = draft({"examples": {}, "inputs": stored})
    assert prompt.render(user_prompt="U") == "q\n\na\n\nU"
    assert prompt.render(user_prompt="U", example_texts=()) == "U"
    with pytest.raises(TemplateError, match=r"inputs.example_texts.default.*'answer'"):
        draft({"examples": {}, "inputs": {"example_texts": {"default": [{"question": "q"}]}}})


def test_a_declared_type_holds_for_item_metadata_too():
    prompt = draft(CITING.model_dump() | {"inputs": {"url": {"type": "integer"}}})
    with pytest.raises(RenderError, match="'url' must be of type integer"):
        prompt.render(user_prompt="U", context_texts=[{"text": "a", "metadata": {"url": "7"}}])


def test_a_backslash_n_in_a_separator_is_a_line_end():
    assert PromptTemplate(system=r"a\nb", seperator=r"\n\t").construct_prompt("U") == "a\\nb\n\tU"


def test_fields_left_empty_are_absent():
    skeleton = {"text_before": {"text": None, "seperator": None}, "question_text": None}
    assert PromptTemplate(system=None, examples=skeleton, question={"text_after": {"text": None}}) == PromptTemplate()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"system": using("Hi", "name")}, r"text has no \{name\}"),
        ({"system": counting("")}, "nothing to count"),
        ({"context": {"text_before": counting("")}}, "not repeated"),
        ({"keywords": ["chat", "instruct"]}, "one style"),
        ({"keywords": ["RAG"]}, "needs the section 'context'"),
        ({"keywords": ["few-shot"]}, "needs the section 'examples'"),
        ({"seperator": "a", "separator": "b"}, "the same field"),
        ({"context": {"text_befor": None}}, "Extra inputs"),
    ],
)
def test_an_inconsistent_template_is_refused(fields, message):
    with pytest.raises(ValidationError, match=message):
        PromptTemplate(**fields)


def test_preview_has_two_of_each_and_keeps_variables():
    fields = {
        "system": using("I am {name}", "name"),
        "examples": {},
        "context": {},
        "inputs": {"name": {"type": "integer"}},
    }
    example = "<example_question>\n\n<example_answer>"
    body = f"I am {{name}}\n\n{example}\n\n---\n\n{example}\n\n<context>\n<context>"
    assert PromptTemplate(**fields).preview() == f"<system>\n{body}\n</system>\n<user>\n<user_question>\n</user>"
    assert draft(fields | {"keywords": ["continuation"]}).preview() == f"{body}\n\n<user_question>"


def test_a_copy_does_not_render_as_its_original():
    template = PromptTemplate(system="old")
    assert template.construct_prompt("U") == "old\n\nU"
    assert template.model_copy(update={"system": PromptTextSnippet(text="new")}).construct_prompt("U") == "new\n\nU"
    assert pickle.loads(pickle.dumps(template)) == template


def test_inputs_tell_the_call_from_item_metadata():
    inputs = draft(CITING.model_dump() | {"system": using("{name}", "name")}).inputs
    assert {name: spec.required for name, spec in inputs.items()} == {
        "user_prompt": True,
        "context_texts": True,
        "name": True,
        "url": False,
    }
    assert inputs["context_texts"].keys == ("[].metadata.url",)
