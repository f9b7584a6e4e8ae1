"""Generated input makes our parsers raise only our own errors, and they do not get there by refusing everything."""

import io
import json
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompeter import PrompeterError, Registry, TemplateError, check_files, load_lock
from prompeter.files.template_file import read_file
from prompeter.importers.reading import read_options
from prompeter.names import derive_name, name_fault, parse_ref
from tests import strategies
from tests.helpers import PROMPTS, ROOT, STRESS, draft, text, write
from tests.importers import samples

STORED = ROOT / "tests/stored/format1"
TOKENS = [*"{}[]%#-:,;|&*!@/.\"'\\\n\t 0aé\0", "---\n", "{{", "}}", "{%", "%}", "null", ": ", "\n  ", "<<: ", "sha256:"]
scraps = st.lists(st.sampled_from(TOKENS) | st.text(max_size=3), max_size=8).map("".join)


class Verdicts(Counter):
    """Counts how many inputs a parser accepted and refused."""

    @contextmanager
    def attempt(self):
        try:
            yield
        except PrompeterError:
            self["refused"] += 1
        else:
            self["accepted"] += 1


@pytest.fixture
def verdicts():
    yield (counted := Verdicts())
    assert min(counted["accepted"], counted["refused"]) >= counted.total() // 20 > 0, counted


@st.composite
def mutations(draw, whole):
    if draw(st.integers(0, 5)) == 5:  # What an editor or a checkout may do without harm.
        return draw(st.sampled_from(["", "\ufeff"])) + whole.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(whole)))
        whole = whole[:start] + draw(scraps) + whole[start + draw(st.sampled_from([0, 1, 5, 40])) :]
    return whole


@given(scraps | mutations("team/faq@sha256:1f3a9c2e"))
def test_refs(verdicts, ref):
    assert name_fault(derive_name(ref)) is None
    with verdicts.attempt():
        assert parse_ref(str(parse_ref(ref))) == parse_ref(ref)


JINJA = [
    "{{ x }}",
    "{% if x %}",
    "{% endif %}",
    "{% for a in x %}",
    "{% endfor %}",
    "{% block b %}",
    "{% endblock %}",
    "{x}",
]
JINJA += [
    "{% set x = ",
    "{{ x",
    ".a",
    "|join",
    "(",
    ")",
    "[1:]",
    " is ",
    " in ",
    "loop",
    "self",
    "super()",
    " }}",
    " %}",
    "1e999",
]


@given(
    st.lists(st.sampled_from(JINJA) | scraps, max_size=8).map("".join),
    st.sampled_from(list(strategies.HOLES)),
    strategies.data,
)
def test_syntaxes(verdicts, source, syntax, value):
    with verdicts.attempt():
        prompt = draft(text(source, syntax=syntax))
        assert isinstance(prompt.preview(), str)
        assert isinstance(prompt.render(**dict.fromkeys(prompt.inputs, value)), str)


SAMPLES = {
    "a.yaml": (PROMPTS / "example_template_instruct_QA_few_shot_RAG.yaml").read_text(),
    "a.yml": (PROMPTS / "extraction.yaml").read_text(),
    "a.md": "---\ntags: a, b\nmetadata: {k: v}\ninputs:\n  x: {default: 1}\ntitle: t\n---\n{{x}}",
    "a.json": '{"_type": "few_shot", "examples": [{"q": 1}], "example_prompt": {"template": "{q}"}, "suffix": "s"}',
    "a.csv": 'Title\nname;prompt;keywords\na;"b\nc";d\n',
}
FOREIGN = samples.FILES | {
    "Poem/skprompt.txt": """<message role="user">{{$a}} {{ 'b' }}</message>""",
    "export.json": json.dumps(samples.LANGFUSE),
}


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_template_files_and_front_matter(verdicts, name, data):
    write({name: data.draw(mutations(SAMPLES[name]))})
    with verdicts.attempt():
        for entry in read_file(Path(name), read_options()):
            assert len(draft(entry.template).digest) == 64


@pytest.mark.parametrize("name", FOREIGN)
@settings(max_examples=1000 if STRESS else 40)
@given(data=st.data())
def test_other_tools_files(verdicts, name, data):
    write({name: data.draw(mutations(FOREIGN[name]))})
    with verdicts.attempt():
        report = check_files(name)
        if report.errors:
            raise TemplateError(*report.errors)
        assert report.valid


FIELDS = [
    "template",
    "messages",
    "system",
    "context",
    "examples",
    "inputs",
    "keywords",
    "category",
    "text",
    "role",
    "default",
]


@given(
    st.recursive(
        strategies.data | strategies.templates,
        lambda inner: st.dictionaries(st.sampled_from(FIELDS) | st.integers(), inner, max_size=3),
    )
)
def test_mappings_of_any_shape(verdicts, template):
    with verdicts.attempt():
        assert len(draft(template).digest) == 64


@given(data=st.data())
def test_a_lock_file_gives_its_own_prompts_or_none(verdicts, data):
    write({"prompeter.lock": data.draw(mutations((STORED / "prompeter.lock").read_text()))})
    with verdicts.attempt():
        assert set(load_lock().values()) == set(load_lock(STORED / "prompeter.lock").values())


@given(data=st.data())
def test_a_dump_loads_as_it_was_or_not_at_all(verdicts, data):
    whole = (STORED / "dump.jsonl").read_text()
    with Registry(":memory:") as original:
        original.load(io.StringIO(whole))
        original.dump(expected := io.StringIO())
    with Registry(":memory:") as registry, verdicts.attempt():
        registry.load(io.StringIO(data.draw(mutations(whole))))
        registry.dump(again := io.StringIO())
        assert again.getvalue() == expected.getvalue()


@given(strategies.templates)
def test_every_valid_template_is_accepted_and_previewed(template):
    assert isinstance(draft(template).preview(), str)


@given(st.from_regex(r"[a-zé][a-z0-9é_-]{4,9}(/[a-zé]{5})?", fullmatch=True), st.integers(1, 2**31 - 1))
def test_every_valid_ref_is_accepted(name, number):
    parsed = [parse_ref(f"{name.upper()}@{selector}") for selector in (number, f"v{number}", f"sha256:{number:08x}")]
    assert [ref[1:] for ref in parsed] == [
        (name, number, None, None),
        (name, None, f"v{number}", None),
        (name, None, None, f"{number:08x}"),
    ]
