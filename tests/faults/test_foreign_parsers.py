"""Any content in another tool's file or in a file of cases gives a result or a PrompeterError, and does so quickly.

`test_parsers.py` damages these files letter by letter, which mostly stops at the YAML. Here the YAML stays valid,
so that odd values and odd wording reach the code behind it.
"""

import copy
import json
import time
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from prompeter import LockFile, TemplateError, check_files, load_lock
from tests.faults.test_parsers import STORED, Verdicts, mutations, scraps
from tests.helpers import STRESS, write
from tests.importers import samples

seeded = settings(max_examples=400 if STRESS else 20)
Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)

PROMPTY_TOOLS = """\
outputs: [{name: a, kind: array, items: {kind: object, properties: [{name: b, kind: float, enumValues: [1]}]}}]
tools: [{name: t, kind: function, strict: true,
  bindings: [{name: q}], parameters: [{name: q, oneOf: [{kind: string}]}]}]
template: {format: {kind: jinja2}, parser: prompty}
"""
OLD_PROMPTY = """\
model: {api: chat, configuration: {name: m}, parameters: {max_tokens: 5, response_format: text}}
inputs: {q: {type: string, default: a}, n: 1}
sample: {q: b}
tags: [a]
"""
PICOSCHEMA = """\
output: {format: json,
  schema: {'a?(array, some)': {b: integer}, 'c?(enum)': [x], (*): any, 'd(object)': {'e?': string}}}
metadata: {a: b}
"""
MESSAGES = """\
- {role: user, name: al, content: [{type: text, text: "{{a}}"}, {type: image_url, image_url: {url: "{{b}}"}}]}
- {role: assistant, tool_calls: [{id: "1", type: function, function: {name: f, arguments: "{}"}}]}
- {role: tool, tool_call_id: "1", content: c, cache_control: {type: ephemeral}}
- {placeholder: history}
"""
CASES = """\
- {name: a, inputs: {q: 1, more: {b: [c]}}, prompt: {lacks: [z]}, reply: {contains: x, equals: {a: 1}}}
- {name: b, inputs: {q: text}}
"""


def front_matter(sample, more=""):
    return yaml.safe_load(sample.split("---\n")[1] + more)


# For each format: the file's name, valid data for it, the text below its front matter if it has one, and other files.
DATA = {
    "prompty": ("a.prompty", front_matter(samples.PROMPTY, PROMPTY_TOOLS), "user:\n{{ticket}}", {}),
    "old prompty": ("a.prompty", yaml.safe_load(OLD_PROMPTY), "user:\n{{q}}", {}),
    "dotprompt": ("a.prompt", front_matter(samples.DOTPROMPT, PICOSCHEMA), "{{dish}}", {}),
    "github models": (
        "a.prompt.yml",
        yaml.safe_load(samples.GITHUB_MODELS + "responseFormat: json_schema\njsonSchema: {type: object}"),
        None,
        {},
    ),
    "github models in json": ("a.prompt.json", yaml.safe_load(samples.GITHUB_MODELS), None, {}),
    "message list": ("a.json", yaml.safe_load(MESSAGES), None, {}),
    "kernel yaml": ("a.yaml", yaml.safe_load(samples.KERNEL_YAML), None, {}),
    "kernel config": ("config.json", samples.KERNEL_CONFIG, None, {"skprompt.txt": "{{$style}}"}),
    "langfuse": ("a.json", samples.LANGFUSE, None, {}),
    "agent": ("SKILL.md", {"name": "a", "tags": ["b"], "metadata": {"c": 1}, "inputs": {"q": {}}}, "{{q}}", {}),
    "cases": ("a.cases.yaml", yaml.safe_load(CASES), None, {"a.j2": "{{ q }}"}),
    "cases in json": ("a.cases.json", yaml.safe_load(CASES), None, {"a.j2": "{{ q }}"}),
}

# These markers are replaced in the finished file, since no writer of YAML or JSON would produce what they stand for.
RAW = {"RAW_DEEP": '{"a":' * 600 + "1" + "}" * 600, "RAW_HUGE": "1e999", "RAW_LONG": "9" * 400, "RAW_HALF": '"\\ud800"'}
WORDS = ["", " ", "string", "object", "array", "thread", "image", "function", "placeholder", "text", "chat", "user"]
WORDS += ["jinja2", "mustache", "handlebars", "${file:a.json}", "${env:A:b}", "{{", "{{a}}", "a.b", "²", "0", *RAW]
KEYS = ["name", "type", "kind", "default", "properties", "items", "required", "schema", "role", "content", "template"]
KEYS += ["inputs", "syntax", "config", "metadata", "createdAt", "createdBy", "sample", "equals", "", "a-b", "(*)", "1"]
values = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, 2**70, *WORDS]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=3,
)


def places(data):
    """Yield each list or mapping within some data, once with each of its indexes or keys."""
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places(data[key])


def as_text(name, data, body=None):
    text = json.dumps(data) if name.endswith(".json") else yaml.dump(data, Dumper=Dumper, sort_keys=False)
    for marker, raw in RAW.items():
        text = text.replace(f'"{marker}"', raw).replace(marker, raw)
    return text if body is None else f"---\n{text}---\n{body}"


def check(files):
    """Raise the errors of a check, which reads, links and compiles the files and renders their cases."""
    write(files, "p")
    report = check_files("p" if len(files) > 1 else Path("p", *files))
    if report.errors:
        raise TemplateError(*report.errors)
    assert report.valid or report.skipped


@pytest.fixture
def verdicts():
    yield (counted := Verdicts())
    assert counted["accepted"], "a parser that refuses everything would pass too"


@pytest.mark.parametrize("kind", DATA)
@seeded
@given(data=st.data())
def test_any_value_in_any_field(verdicts, kind, data):
    name, valid, body, beside = DATA[kind]
    changed = copy.deepcopy(valid)
    found = list(places(changed))
    for _ in range(data.draw(st.integers(1, 2))):
        owner, key = found[data.draw(st.integers(0, len(found) - 1))]
        if isinstance(owner, dict):
            key = data.draw(st.just(key) | st.sampled_from(KEYS))
        owner[key] = data.draw(values)
    with verdicts.attempt():
        check({name: as_text(name, changed, body), **beside})


MUSTACHE = ["{{a}}", "{{a.b}}", "{{{a}}}", "{{~", "~}}", "{{!", "{{!--", "--}}", "{{#a}}", "{{/a}}", "{{", "}}", "\\"]
MUSTACHE += ["{{this.[0]}}", "{{a.length}}", "{{a-b}}", "{{not.a}}", "a ", "\n", " "]
ROLES = ["\nuser:\n", "\nsystem[name=a]:\n", "\n# user[", "{{history}}", "![a](", "https://a", ")", "{{ a.role }}:"]
JINJA = ["{% if a %}", "{% endif %}", "{% set a = 1 %}", "{% raw %}", "{% endraw %}", "{#", "#}", "{%", "'", '"']
XML = ['<message role="user">', "</message>", "<message ", "<text>", "</text>", "<image>a</image>", "&amp;", "&#", "<"]
KERNEL = ["{{$a}}", "{{ 'a' }}", "{{'", '{{"', "{{a.b $c}}", "{{", "}}", "\\", " ", "\ufdd0"]
REFERENCES = ["@@@langfusePrompt:", "name=a|version=1", "name=b|label=latest", "@@@", "${{A}}", "${{", "$ARGUMENTS"]


def in_field(name, data):
    return lambda text: {name: json.dumps(data(text))}


# For each kind of wording: the pieces that it is made of, and the files that hold a text of that kind.
WORDING = {
    "prompty": (
        ROLES + JINJA + MUSTACHE,
        lambda text: {"a.prompty": f"---\ninputs: {{history: {{kind: thread}}}}\n---\n{text}"},
    ),
    "old prompty": (ROLES + JINJA, lambda text: {"a.prompty": f"---\nsample: {{}}\nmodel: {{api: chat}}\n---\n{text}"}),
    "prompty in mustache": (ROLES + MUSTACHE, lambda text: {"a.prompty": f"---\ntemplate: mustache\n---\n{text}"}),
    "dotprompt": (
        [*MUSTACHE, '{{role "model"}}', "{{history}}", "{{media url=a}}", '{{media url=""}}', "#\n", "---\n"],
        lambda text: {"a.prompt": text},
    ),
    "handlebars": (MUSTACHE, lambda text: {"a.hbs": text}),
    "kernel": (XML + KERNEL, lambda text: {"skprompt.txt": text}),
    "kernel in jinja": (
        XML + JINJA + MUSTACHE,
        in_field("a.json", lambda text: {"template_format": "jinja2", "template": text}),
    ),
    "github models": (
        MUSTACHE + REFERENCES,
        in_field("a.prompt.json", lambda text: {"model": "m", "messages": [{"role": "user", "content": text}]}),
    ),
    "langfuse": (
        MUSTACHE + REFERENCES,
        in_field("a.json", lambda text: [samples.version("a", 1, "A"), samples.version("b", 1, text)]),
    ),
    "agent": ([*MUSTACHE, *REFERENCES, "---\n", "a: [\n", "name: a: b\n", "  - "], lambda text: {"SKILL.md": text}),
}


@pytest.mark.parametrize("kind", WORDING)
@seeded
@given(data=st.data())
def test_any_wording(verdicts, kind, data):
    pieces, files = WORDING[kind]
    text = "".join(data.draw(st.lists(st.sampled_from(pieces), max_size=8))) + data.draw(st.just("") | scraps)
    with verdicts.attempt():
        check(files(text))


@pytest.mark.parametrize("kind", WORDING)
def test_a_tag_that_is_opened_again_and_again_is_read_quickly(kind):
    pieces, files = WORDING[kind]
    for opening in (piece for piece in pieces if piece.count("{") > piece.count("}") or piece[-1] in "[(:< "):
        start = time.process_time()
        with Verdicts().attempt():
            check(files(opening * ((200_000 if STRESS else 4000) // len(opening))))
        assert time.process_time() - start < (10 if STRESS else 2), opening


@pytest.mark.parametrize("name", [name for name, *_ in DATA.values() if name.endswith(".json")])
def test_json_that_only_just_parses_is_refused_for_its_depth(name):
    with pytest.raises(TemplateError, match="nested deeper"):
        check({name: f'{{"messages": [], "model": {RAW["RAW_DEEP"]}}}', "a.j2": "Hi"})


@settings(max_examples=1000 if STRESS else 40)
@given(data=st.data())
def test_a_half_merged_lock_file_is_left_with_its_own_prompts_or_refused(verdicts, data):
    lines = (STORED / "prompeter.lock").read_text().splitlines(keepends=True)
    start = data.draw(st.integers(0, len(lines)))
    end = start + data.draw(st.integers(0, 20))
    ours = "".join(lines[start:end])
    conflict = f"<<<<<<< a\n{ours}=======\n{data.draw(mutations(ours))}>>>>>>> b\n"
    write({"prompeter.lock": "".join([*lines[:start], conflict, *lines[end:]])})
    with verdicts.attempt():
        LockFile().remove()
        assert set(load_lock().values()) == set(load_lock(STORED / "prompeter.lock").values())
