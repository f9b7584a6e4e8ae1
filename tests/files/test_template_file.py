import json

import pytest
import yaml

from prompeter import PromptTemplate, TemplateError, check_files, get_prompt_template
from prompeter.files import yaml_reader
from tests.helpers import PROMPTS, draft, write

YAML = "keywords: [rag, billing]\ndescription: Spørgsmål ”ja” 日本\ntemplate: |\n  One\n\n  {{ two }}\n"
MARKDOWN = "---\ntags: [rag, billing]\ndescription: Spørgsmål ”ja” 日本\n---\nOne\n\n{{ two }}\n"


def read(name, content, **options):
    return get_prompt_template(write({name: content}) / name, **options)


def as_windows_saves(content):
    return "\ufeff" + content.replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yml", YAML),
        ("a.YAML", as_windows_saves(YAML)),
        ("a.yaml", YAML.replace("[rag, billing]", "rag, billing").rstrip()),
        ("a.yaml", f"# comment\n---\n{YAML}metadata:\n---\n"),
        (
            "a.json",
            as_windows_saves(
                json.dumps(
                    {
                        "$schema": "s.json",
                        "template": "One\n\n{{ two }}\n",
                        "keywords": ["rag", "billing"],
                        "description": "Spørgsmål ”ja” 日本",
                    }
                )
            ),
        ),
        ("a.j2", MARKDOWN),
        ("a.jinja", as_windows_saves(MARKDOWN)),
        ("a.jinja2", "\n" + MARKDOWN.replace("---\n", "--- \n").replace("tags", "Tags")),
        ("a.txt", MARKDOWN.replace("tags:", "syntax: jinja2\nkeywords:")),
    ],
)
def test_a_file_as_people_save_it_has_the_clean_files_digest(name, content):
    assert draft(read(name, content)).digest == draft(read("clean.yaml", YAML)).digest


def test_another_encoding_must_be_named():
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        content = "template: Spørgsmål".encode(encoding)
        assert read("a.yaml", content, encoding=encoding).template == "Spørgsmål"
        with pytest.raises(TemplateError, match=r"a\.yaml: .*encoding="):
            read("a.yaml", content)


def test_unquoted_words_stay_words_except_in_free_data():
    template = read(
        "a.yaml",
        "keywords: [no, on, 1.10, 2024-01-01, null, 010]\ndescription: 12\ntemplate: true\n"
        "config: {temperature: 0.70, n: 2, stream: false, stop: no, bias: {50256: -1e2}, user: ~}\n"
        "metadata: {release: 1.10, date: 2024-01-01, stars: 4}\n"
        "inputs: {v: {type: string, default: 1.10}, n: {default: 1.10}}\n",
    )
    assert template.keywords == ["no", "on", "1.10", "2024-01-01", "null", "010"]
    assert (template.description, template.template) == ("12", "true")
    assert template.config == {
        "temperature": 0.7,
        "n": 2,
        "stream": False,
        "stop": "no",
        "bias": {"50256": -100.0},
        "user": None,
    }
    assert template.metadata == {"release": "1.10", "date": "2024-01-01", "stars": 4}
    assert [declared.default for declared in template.inputs.values()] == ["1.10", 1.1]


def test_anchors_and_merges_work():
    template = read("a.yaml", "system: &s {text: A, seperator: ' '}\nquestion:\n  text_before: {<<: *s, text: B}\n")
    assert template.construct_prompt("U") == "A\n\nB U"


def test_front_matter_keeps_unknown_keys_and_a_ruler_is_text():
    template = read("a.md", "---\ntitle: T\nmetadata: {a: 1}\nname: other\n---\n\nBody\n")
    assert (template.metadata, template.name, template.template) == ({"a": 1, "title": "T"}, "other", "\nBody\n")
    noted = read("a.md", "---\nlast updated: +45\ncategory: ads\ntags: a\n---\nBody")
    assert (noted.metadata, noted.keywords) == ({"last updated": "+45", "category": "ads"}, ["a"])
    assert read("a.md", ruled := "---\nJust a line\n---\nBody").template == ruled


def test_the_suffix_or_an_option_sets_the_syntax_and_nothing_is_escaped():
    assert [read(f"a.{s}", "{{ x }}").syntax for s in ("md", "txt", "j2")] == ["variables", "variables", "jinja2"]
    assert read("a.md", "{% x %}", syntax="literal").syntax == "literal"
    assert draft(read("x.html.jinja2", "{{ v }}")).render(v="<b>\"A\" & 'B'</b>") == "<b>\"A\" & 'B'</b>"


BOMB = "template: x\nconfig:\n  a0: &a0 [aaaaaaaaaa]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.yaml",
            "examples:\n  answer_text:\n    text_befor: x\n",
            ":3: examples.answer_text: unknown field 'text_befor'. Did",
        ),
        ("a.yaml", "system:\n  text: {name}\n", ":2: a text that starts with '{' needs quotes"),
        ("a.yaml", "# æøå\ntemplate: {{ name }}\n", ":2: a text that starts with '{' needs quotes"),
        ("a.yaml", "template: {{ name }} says\n", ":1: a text that starts with '{' needs quotes"),
        ("a.yaml", "system: a\nquestion: {}\nsystem: b\n", ":3: the key 'system' is given twice. Remove"),
        ("a.json", '{"system": "a",\n"system": "b"}', ":2: the key 'system' is given twice"),
        ("a.json", '{"system": "a",\n"sytem": "b"}', ":2: unknown field 'sytem'"),
        ("a.json", '{\n"system": "a",,}', ":2: invalid JSON"),
        ("a.json", '{"template": "", "config": {"t": NaN}}', "NaN is not JSON"),
        ("a.yaml", "system: Question: why\n", ":1: invalid YAML.*needs quotes"),
        ("a.yaml", "system:\n\ttext: a\n", ":2: invalid YAML.*spaces, not tabs"),
        ("a.yaml", "system: a\n---\nsystem: b\n", "several YAML documents"),
        ("a.yaml", "system: !!python/object/apply:os.getcwd []\n", "tags such as"),
        ("a.yaml", "system: *bold*\n", "invalid YAML|refers to nothing"),
        ("a.yaml", "system: &a [*a]\n", "refers to nothing"),
        ("a.yaml", "system: \x07\n", ":1: invalid YAML"),
        ("a.yaml", "```yaml\nsystem: a\n```", ":1: invalid YAML.*Remove the ```"),
        ("a.json", '```json\n{"system": "a"}\n```', ":1: invalid JSON.*Remove the ```"),
        ("a.yaml", "description:\xa0d\nsystem: a", "no-break space"),
        ("a.yaml", "description: æø\ntemplate: Fix bug #42 now\n", ":2: YAML takes ' #'"),
        ("a.yaml", "question:\n  text_before: ### Question\n", ":2: YAML takes ' #'"),
        ("a.yaml", "template: Sum up: {{ text }}\n", "with ': ' in it needs quotes"),
        ("a.yaml", 'template: "C:\\users"\n', "backslash twice"),
        ("a.yaml", "name: x\nprompt: Hi\n", ":2: unknown field 'prompt'. Did you mean 'template'"),
        ("a.yaml", BOMB, "limit of 4 MiB"),
        ("a.yaml", "template: " + "[" * 100_000, "limit of 64"),
        ("a.json", "[" * 100_000, "limit of 64"),
        ("a.yaml", "description: d\ntemplate: |\n  one\n  {% if %}\n", ":4: template: Jinja syntax error"),
        ("a.yaml", "keywords:\n  - RAG\nsystem: x\n", ":1: keywords: 'RAG' needs"),
        ("a.j2", "---\ndescription: d\n---\none\n{{ x", ":5: template: Jinja syntax error"),
        ("a.md", "---\ndescription: d\nrole: boss\n---\nx", ":3: role: must be"),
        ("a.md", "one\n{% if x %}", ":2: template: .*syntax='jinja2'"),
        ("a.md", "---\ntags: a\nBody", "never ends"),
        ("a.md", " \n", "empty"),
        ("a.json", '{"user_prompt": "x"}', "data, not a template"),
        ("a.xlsx", "x", "Save the sheet as CSV"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_file_is_explained_with_its_line(name, content, message):
    with pytest.raises(TemplateError, match=message) as caught:
        read(name, content)
    assert str(caught.value).startswith(name)


def test_the_usage_example_of_the_section_format_runs():
    template = get_prompt_template(str(PROMPTS / "example_template_instruct_QA_few_shot_RAG.yaml"))
    assert isinstance(template, PromptTemplate)
    rendered = template.construct_prompt(
        example_texts=[{"question": "Q?", "answer": "A."}],
        context_texts=[{"text": "Fact.", "metadata": {"url": "u"}}],
        user_prompt="Why?",
        name="Eliza",
    )
    assert rendered.endswith(
        "Exchange 1/1\nColleague: Q?\nEliza: A.\n\nSources\nSource 1 (u)\nFact.\n\nColleague: Why?"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Hi\n{{#if vip}}Sir{{/if}}", r":2: .*'\{\{#if vip\}\}', which is a block of Handlebars"),
        ("{{> footer}}", "a partial of Handlebars"),
        ("Hi {{$input}}", "a variable of Semantic Kernel"),
        ("Keep ${{TOKEN}} secret", "could be text, as in GitHub Actions"),
        ("${{ secrets.KEY }} and ${{ token }}", "the input 'token'"),
    ],
)
def test_another_tools_syntax_in_markdown_is_text_only_by_choice(content, message):
    with pytest.raises(TemplateError, match=message):
        read("a.md", content)
    assert draft(read("a.md", f"---\nsyntax: literal\n---\n{content}")).render() == content
    assert read("a.md", content, syntax="variables").template == content


@pytest.mark.parametrize("content", ["Costs ${{price}}", "---\ninputs: {PRICE: {}}\n---\nCosts ${{PRICE}}"])
def test_a_dollar_sign_may_stand_before_an_input(content):
    assert draft(read("a.md", content)).render(price=5, PRICE=5) == "Costs $5"


def test_a_name_in_any_script_is_filled_and_a_stated_syntax_keeps_its_meaning():
    text, inputs = '{{नाम}} {{ ชื่อ }} {"k": {{a}}}', {"नाम": "N", "ชื่อ": "C", "a": [1]}
    assert draft(read("a.md", text)).render(**inputs) == 'N C {"k": [1]}'
    assert draft(read("a.md", f"---\nsyntax: variables\n---\n{text}")).render(**inputs).startswith("{{नाम}}")
    assert "combining marks" in check_files("a.md").warnings[0].message


def test_only_a_one_line_value_without_a_structure_of_ours_is_read_loosely():
    template = read("a.md", '---\nname: [draft]\nhint: {file}\ntools: [a, b]\nnote: @ann\'s "x"\n---\nHi')
    assert (template.name, template.metadata) == (
        "[draft]",
        {"hint": "{file}", "tools": ["a", "b"], "note": '@ann\'s "x"'},
    )
    with pytest.raises(TemplateError, match="invalid YAML"):
        read("a.md", "---\ntags: [a] [b]\n---\nHi")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("  inputs: {question: Hello, how are you?}", r"a comma ends a value, so 'how are you\??' .* in quotes"),
        ("  inputs: {question: It costs 1,000}", "a comma ends a value, so '000'"),
        ("  inputs: {question: Ordré: 7}", "a colon cannot stand in a bare value. Put the whole value in quotes"),
        ("  inputs: {question:Hello}", "the colon in 'question:Hello' needs a space after it"),
        ("  inputs: {a: 1, question:Hello}", "the colon in 'question:Hello' needs a space after it"),
        ("  inputs: {question: ?}", "a question mark cannot stand"),
        ("  inputs: {question: Hi {{name}}}", "a brace cannot stand"),
        ("\tinputs: {question: Hello}", "spaces, not tabs"),
    ],
)
@pytest.mark.parametrize("loader", [yaml_reader._Loader, yaml.SafeLoader])
def test_a_typo_between_braces_is_named(monkeypatch, loader, line, advice):
    monkeypatch.setattr(yaml_reader, "_Loader", loader)
    with pytest.raises(TemplateError, match=f"^line 2: .*{advice}"):
        yaml_reader.load(f"- name: a\n{line}\n")
