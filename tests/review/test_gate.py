import pickle

import pytest

from prompeter import BreakingChangeError
from prompeter.prompt.prompt import unwrap
from prompeter.review.gate import breaking_changes
from prompeter.review.reasons import Reason, as_blockers
from prompeter.review.requests import provider_notes
from tests.helpers import BASE, draft, plain, text, write


def typed(kind=None, default=None):
    return text("{{ x }}", inputs={"x": {"type": kind, "default": default}})


def opt_in(default):
    return text("{% if f %}{{ y }}{% endif %}", inputs={"f": {"default": default}})


def keyed(default):
    return text("{{ u.a }}", inputs={"u": {"default": default}})


def chat(*messages, **fields):
    return {"messages": list(messages), **fields}


def listing(content):
    return chat({"role": "user", "content": content}, inputs={"history": {"type": "list"}})


SYSTEM, USER = ({"role": role, "content": "x"} for role in ("system", "user"))
HISTORY = {"placeholder": "history"}
WARM = {"tone": {"default": "warm"}}
IGNORED = {"tone": {"ignored": True}}
EACH_DOC = "{% for d in docs %}{{ d }}{% endfor %}"
USING_V = {"text": "{v}", "meta_data_vars": ["v"]}


def sections(*, system=None, piece=None, **fields):
    snippets = [{"text": f"{{{name}}}", "meta_data_vars": [name]} if name else None for name in (system, piece)]
    return {"system": snippets[0], "context": {"main_text": {"text_after": snippets[1]}, "separator": "\n"}, **fields}


def changes(old, new):
    return breaking_changes(*(unwrap(draft(template, filters={"shout": str.upper})) for template in (old, new)))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("{{ a }}", "{{ a }}{{ b }}", "new required input 'b'"),
        ("{{ a }}", "{% if a %}{{ b }}{% endif %}", "new required input 'b'"),
        ("{{ a|default(1) }}", "{{ a }}", "input 'a' is now required"),
        ("{% if a %}{{ b }}{% endif %}", "{{ b }}{{ a }}", "input 'b' is now needed in every call"),
        ("{% if a %}{{ b }}{% endif %}", "{% if not a %}{{ b }}{% endif %}", "input 'b' is now needed in other cases"),
        (opt_in(False), opt_in(True), "input 'y' is now needed in other cases"),
        ("x", opt_in(True), "new required input 'y'"),
        ("{% if c %}{{ u.e }}{% endif %}{{ u.t }}", "{{ u.t }}{{ u.e }}{{ c }}", "new required key u.e"),
        ("{{ x|map(attribute='t')|join }}", "{{ x|sort(attribute='u') }}", "new required key x[].u"),
        ("{{ x }}", "{% for i in x %}{{ i }}{% endfor %}", "x must now be a list or mapping"),
        (keyed({"a": 1}), keyed({}), "the default of 'u' lacks u.a"),
        ("x", keyed(""), "the default of 'u' lacks u.a"),
        (text("x", config={"model": "m"}), "x", "config lost its 'model', without which a request is refused"),
        (
            {"context": {}, "question": {"text_before": USING_V}},
            {"context": {"text_before": USING_V}},
            "input 'v' is now needed in other cases",
        ),
        (typed(default=1), typed(), "input 'x' lost its default"),
        (typed("string"), typed("integer"), "input 'x' changed type from string to integer"),
        (typed(), typed("list"), "input 'x' changed type from any to list"),
        ("{{ a }}", "{{ a|shout }}", "filter 'shout' is newly needed"),
        (BASE, "{% block instructions %}{% endblock %}", "block 'examples' was removed"),
        ("{{ u.name }}", "{{ u.email }}", "new required key u.email"),
        (sections(), sections(piece="url"), "new required key context_texts[].metadata.url"),
        (sections(piece="url"), sections(system="url"), "input 'url' is now required"),
        (
            sections(piece="url", inputs={"url": {"default": ""}}),
            sections(piece="url"),
            "new required key context_texts[].metadata.url (it lost its default)",
        ),
        (sections(), {"system": "x"}, "section 'context' was removed"),
        (sections(), sections(examples={}), "new required input 'example_texts'"),
        (
            sections(system="a"),
            sections() | {"system": "{a}"},
            "input 'a' is no longer declared, so passing it is an error",
        ),
        (chat(USER), chat(HISTORY, USER), "new required input 'history'"),
        (
            chat(HISTORY, USER),
            listing("{{ history }}"),
            "input 'history' is no longer a placeholder, so its turns are not sent as messages",
        ),
        (listing("{{ history }}"), chat(HISTORY, USER), "input 'history' must now be a list of messages"),
    ],
)
def test_a_change_that_could_fail_a_call_is_named(old, new, expected):
    assert changes(old, new) == [expected]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{{ a }}{{ b }}", "Reworded {{ b|truncate(9) }} {{ a|upper }}"),
        ("x", "{{ a|default(1) }}{% if b is defined %}{{ b.c }}{% endif %}"),
        ("x", typed("integer", 1)),
        (typed("integer"), typed("number")),
        (typed("string"), typed()),
        ("x", BASE),
        ("x", opt_in(False)),
        ("x", keyed({"a": 1})),
        ("{% if a or b %}{{ x }}{% endif %}", "{% if a %}Now: {{ x }}{% elif b %}- {{ x }}{% endif %}"),
        ("{% if a %}{{ q }}{% else %}-{{ q }}{% endif %}", "{{ q }}{{ a }}"),
        ("{{ x|map(attribute='a')|join }}", "{% for d in x %}{{ d.a }}{% endfor %}"),
        ("{% for d in x if d.n > 1 %}{{ d.a }}{% endfor %}", "{% for e in x %}{{ e.a if e.n > 1 }}{% endfor %}"),
        ("{% macro m(p) %}{{ p.a }}{% endmacro %}{{ m(u) }}", "{{ u.a }}"),
        (listing("{% for m in history %}{{ m.role }}: {{ m.content }}{% endfor %}"), chat(HISTORY, USER)),
        (sections(system="url"), sections(piece="url")),
        (sections(), sections(examples={}, inputs={"example_texts": {"default": []}})),
    ],
)
def test_a_change_that_every_call_survives_passes(old, new):
    assert changes(old, new) == []


def kinds(old, new):
    return [(reason.kind, reason.path) for reason in changes(old, new)]


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("{{ question }}", "{question}", "question"),
        (plain("{{ question }}"), plain("{question}"), "question"),
        ("{{ lang|default('en') }}", "{{ language|default('en') }}", "lang"),
        (chat(HISTORY, USER), chat(USER), "history"),
        (sections(piece="url"), sections(), "url"),
        ("{{ q }}", "{% if verbose|default(false) %}{{ q }}{% endif %}", "q"),
        ("{% if q %}Q: {{ q }}{% endif %}", "{% if q %}Q: {q}{% endif %}", "q"),
        ("{% set s = q|trim %}{{ s }}", "{% set s = q|trim %}{s}", "q"),
        ("{% if q %}{{ q|upper|truncate(9) }}{% endif %}", "{% if q %}{q}{% endif %}", "q"),
        ("{% if not a %}{{ q }}{% endif %}", "{% if not a and q %}{q}{% endif %}", "q"),
        ("{% macro m(p) %}{{ p }}{% endmacro %}{{ m(q) }}", "{% macro m(p) %}{p}{% endmacro %}{{ m(q) }}", "q"),
        ("{{ q }}", "{% if false %}{{ q }}{% endif %}", "q"),
        (EACH_DOC, "{% for d in docs %}{d}{% endfor %}", "docs"),
        (EACH_DOC, "{{ docs|length }}: {% for d in docs %}{{ loop.index }}. {d}{% endfor %}", "docs"),
        ("{% for d in docs %}{{ d.text }}{% endfor %}", "{% for d in docs %}{d.text}{% endfor %}", "docs"),
        ("{{ user.name }} {{ user.email }}", "{{ user.name }} {user.email}", "user"),
        (
            "{% for d in docs %}{{ d.title }}: {{ d.text }}{% endfor %}",
            "{% for d in docs %}{{ d.title }}: {d.text}{% endfor %}",
            "docs",
        ),
        ("{{ q }} Again: {{ q }}", "{{ q }} Again: {q}", "q"),
        ("{{ a }}{{ q }}", "{{ a }}{% if not a %}{{ q }}{% endif %}", "q"),
        ("{% if c is defined %}{{ c }}{% endif %}{{ q }}", "{% if c is defined %}{{ c }}{{ q }}{% endif %}", "q"),
        (EACH_DOC + "{{ q }}", "{% for d in docs %}{{ d }}{{ q }}{% endfor %}", "q"),
        *(
            (
                f"{{% if {test} %}}{{{{ q }}}}{{% else %}}{{{{ q }}}}!{{% endif %}}",
                f"{{% if {test} %}}{{{{ q }}}}{{% endif %}}",
                "q",
            )
            for test in ("mode == 'x'", "docs")
        ),
        (typed("integer"), "{% if x %}{x}{% endif %}", "x"),
        (typed("list"), "{% if x %}{x}{% endif %}", "x"),
        (plain("{{ q }}"), "{% if q %}{q}{% endif %}", "q"),
        *(
            (f"{{% if {test} and q %}}{{{{ q }}}}{{% endif %}}", f"{{% if {test} and q %}}Asked{{% endif %}}", "q")
            for test in ("mode == 'x'", "u.tier|lower in ['a', 'b']", "n > 5", "a == 'x' and b.startswith('y')")
        ),
        (
            "{% if mode == 'x' %}{{ q }}{% else %}{{ q }}!{% endif %}",
            "{% if mode == 'x' %}{q}{% else %}{{ q }}!{% endif %}",
            "q",
        ),
        ("{{ mode }}{{ q }}", "{{ mode }}{% if mode == 'x' %}{{ q }}{% else %}{q}{% endif %}", "q"),
        (
            "{% for d in docs if d.lang == 'en' %}{{ d.text }}{% endfor %}",
            "{% for d in docs if d.lang == 'en' %}{d.text}{% endfor %}",
            "docs",
        ),
    ],
)
def test_an_input_that_is_no_longer_read_is_refused_unless_it_is_declared_as_ignored(old, new, name):
    assert kinds(old, new) == [("input_unread", f"inputs.{name}")]
    owned = (text(new) if isinstance(new, str) else new) | {"inputs": {name: {"ignored": True}}}
    assert kinds(old, owned) == []


@pytest.mark.parametrize(
    "use",
    ["int", "float", "upper", "truncate(5)", "tojson", "length", "wordcount", "first", "last", "reverse", "urlencode"],
)
def test_a_value_that_passes_through_a_filter_still_reaches_the_model(use):
    assert kinds(typed("string"), typed("string") | {"template": f"{{{{ x|{use} }}}}"}) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (EACH_DOC, "{{ docs|length }} documents"),
        (EACH_DOC, "{% for d in docs %}{% if not loop.first %}{{ d }}{% endif %}{% endfor %}"),
        ("{% if q %}Asked{% endif %}", "{% if q %}731{% endif %}"),
        ("{{ url }}", "{% if url.startswith('https') %}{{ url }}{% endif %}"),
        ("{{ q }}", "Fill in {name}: {{ q }}"),
        ("{{ user.name }} {{ user.email }}", "{{ user.name }}"),
        (EACH_DOC, "{% for d in docs[:2] %}{{ d }}{% endfor %} Reply as {answer}."),
        ("{{ q }} Again: {{ q }}", "{{ q }} Reply as {answer}."),
        ("{{ user.name }} {{ user.email }}", "Fill in {name}: {{ user.email }} {{ user.name }}"),
        ("{% if m == 'x' %}{{ q }}{% endif %}", "{% if m == 'x' %}{{ q }}{% else %}Fill in {name}.{% endif %}"),
        ("{{ q|length > 20 }}", "{{ q|length > 200 }}"),
        (EACH_DOC + "{{ q }}", "{% if docs %}" + EACH_DOC + "{% endif %}{{ q }}"),
        ("{{ a }}{{ q }}", "{{ a }}{% if a == 'x' %}{{ q }}{% elif a == 'y' %}- {{ q }}{% endif %}"),
        (
            "{% for d in docs %}{{ d.lang }}{{ d.text }}{% endfor %}",
            "{% for d in docs if d.lang == 'en' %}{{ d.text }}{% endfor %}",
        ),
        (typed("boolean"), text("{% if x %}Yes{% endif %}", inputs={"x": {"type": "boolean"}})),
    ],
)
def test_an_input_passes_if_its_value_may_still_count_or_was_never_shown(old, new):
    assert kinds(old, new) == []


@pytest.mark.parametrize("use", ["{{ n + 1 }}", "{{ n|round }}", "{{ n }}{% if mode == 'x' and n > 1 %}s{% endif %}"])
def test_a_new_calculation_is_refused_where_callers_may_pass_a_text(use):
    old, new = "{{ mode }}{{ n }}", "{{ mode }}" + use
    assert kinds(old, new) == [("input_retyped", "inputs.n")]
    for declared in ({"type": "integer"}, {"default": 1}):
        assert kinds(text(old, inputs={"n": declared}), text(new, inputs={"n": declared})) == []


@pytest.mark.parametrize(
    ("source", "path", "default"),
    [
        ("{{ x.n USE }}", "inputs.x.n", {"n": 1}),
        ("{% for d in x %}{{ d.n USE }}{% endfor %}", "inputs.x[].n", [{"n": 1}]),
    ],
)
def test_a_new_calculation_on_a_key_is_refused_too(source, path, default):
    old, new, converted = (source.replace("USE", use) for use in ("", "+ 1", "|int + 1"))
    assert kinds(old, new) == [("input_retyped", path)]
    assert kinds(old, converted) == []
    assert kinds(*(text(each, inputs={"x": {"default": default}}) for each in (old, new))) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{{ n }}", "{{ n|int + 1 }}"),
        ("{{ n }}", "{{ n + 1 if n is number else n }}"),
        ("{{ n - 1 }}", "{{ n + 1 }}"),
        tuple(text(f"{{{{ a.n {use} }}}} {{{{ b.n }}}}", inputs={"a": {"default": {"n": 1}}}) for use in ("", "+ 1")),
        ("{{ a }}{{ b }}", "{{ a + b }}"),
    ],
)
def test_a_calculation_passes_if_it_takes_whatever_works_today(old, new):
    assert kinds(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        (EACH_DOC, "{% for d in docs %}{d}{% endfor %}", "'docs' no longer reaches the model, and {d} is plain text"),
        (EACH_DOC + "{{ q }}", "{% for d in docs %}{{ d }}{{ q }}{% endfor %}", "model in a call with empty lists"),
    ],
)
def test_a_lost_value_is_explained(old, new, how):
    (reason,) = changes(old, new)
    assert how in reason


IMAGE = [{"type": "text", "text": "x"}, {"type": "image_url", "image_url": {"url": "{{ image }}"}}]


@pytest.mark.parametrize(
    ("old", "new", "call"),
    [
        (EACH_DOC, EACH_DOC + "{{ docs[0] }}", "empty lists"),
        (
            *(text(use, inputs={"xs": {"default": []}}) for use in ("{{ xs|join }}", "{{ xs[-1] }}")),
            "only the required",
        ),
        ("{{ day }}", "{{ day.strftime('%A') }}", "made-up values"),
        ("{{ price }}", "{{ '%.2f'|format(price) }}", "made-up values"),
        ("{{ code }}", "{{ {'en': 'English'}[code] }}", "made-up values"),
        (chat(USER), chat(USER | {"content": IMAGE}, inputs={"image": {"default": ""}}), "made-up values"),
    ],
)
def test_a_plain_call_that_would_fail_is_named(old, new, call):
    (reason,) = changes(old, new)
    assert (reason.kind, reason.startswith(f"a call with {call}")) == ("call_failed", True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (EACH_DOC, EACH_DOC + "{% if docs %}{{ docs[0] }}{% endif %}"),
        ("{{ price }}", "{{ '%.2f'|format(price|float) }}"),
        tuple(text(use, inputs={"price": {"default": 1.5}}) for use in ("{{ price }}", "{{ '%.2f'|format(price) }}")),
        ("{{ code }}", "{{ {'en': 'English'}.get(code, code) }}"),
        ("{{ d.text }}", "{{ d.text }}{{ (d.meta|default({})).get('url', '') }}"),
    ],
)
def test_the_same_change_passes_once_it_takes_every_call(old, new):
    assert changes(old, new) == []


def test_a_reply_may_not_start_or_stop_streaming():
    plain_reply, streamed = text("x"), text("x", config={"stream": True})
    assert kinds(plain_reply, streamed) == kinds(streamed, plain_reply) == [("stream_changed", "config.stream")]


def test_a_first_response_format_is_refused_unless_callers_already_get_json():
    config = {"response_format": {"type": "object", "properties": {"answer": {"type": "string"}}}}
    assert kinds("Answer.", text("Answer.", config=config)) == [("response_added", "response")]
    assert kinds("Reply in JSON with the key 'answer'.", text("Answer.", config=config)) == []
    assert kinds("请用JSON回答，包含answer字段", text("Answer.", config=config)) == []
    for other in ("Explain this JSON in plain words.", "Reply in JSON with the key 'answers'."):
        assert kinds(other, text("Answer.", config=config)) == [("response_added", "response")]
    assert kinds("Answer in JSON.", text("Answer in JSON.", config={"response_format": {"type": "json_object"}})) == []
    assert kinds(text("Answer.", config={"openai": config}), text("Answer.", config=config)) == []


def test_an_input_that_is_still_read_beside_a_new_branch_passes():
    assert kinds("{{ q }}", "{% if verbose|default(false) %}{{ q }}{% endif %}{{ q|default('') }}") == []


def test_ignoring_is_inherited_and_can_end():
    child = unwrap(draft("{% extends 'base' %}", base=text("x", inputs=IGNORED)))
    assert breaking_changes(unwrap(draft("{{ tone }}")), child) == []
    assert breaking_changes(child, unwrap(draft("y"))) == []


def test_ignored_enters_the_digest_only_when_it_is_true(local):
    write(
        {
            "a.yaml": "inputs: {tone: {ignored: false}}\ntemplate: x",
            "b.yaml": "inputs: {tone: {ignored: true}}\ntemplate: x",
        }
    )
    assert unwrap(local.draft("a.yaml")).document == '{"inputs":{"tone":{}},"template":"x"}'
    assert local.draft("b.yaml").digest == draft(text("x", inputs=IGNORED)).digest


RARE = "{{ mode }}{% if mode == 'rare' %}{{ tone }}{% endif %}"


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        (plain("{{ tone }}", inputs=WARM), text("{{ tone }}", inputs=WARM), "is printed as 'None'"),
        (text("{{ tone }}", inputs=WARM), plain("{{ tone }}", inputs=WARM), "counts as not passed"),
        ("{{ tone }}", plain("{{ tone }}"), "is refused"),
        ("{{ tone|shout }}", plain("{{ tone }}"), "is refused"),
        (
            plain("{{ tone }}", inputs={"tone": {"type": "string", "default": "warm"}}),
            text("{{ tone }}", inputs={"tone": {"type": "string", "default": "warm"}}),
            "is refused",
        ),
        (plain("{{ mode }}{{ tone }}", inputs=WARM), text(RARE, inputs=WARM), "is a value of its own"),
        ("{% if tone %}{{ tone }}{% endif %}", "{{ tone }}", "is printed as 'None'"),
        ("{{ tone|default('a', true) }}", "{{ tone|default('a') }}", "is printed as 'None'"),
        ("{% if tone %}{{ tone|join }}{% endif %}", "{{ tone|join }}", "makes the render fail"),
        ("{% for t in tone or [] %}{{ t }}{% endfor %}", "{{ tone|join }}", "makes the render fail"),
        ("{% if tone %}{{ tone|truncate }}{% endif %}", "{{ tone|truncate }}", "makes the render fail"),
    ],
)
def test_a_change_in_what_none_means_is_refused(old, new, outcome):
    assert changes(old, new) == [f"None in input 'tone' now {outcome}"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (plain("{{ tone }}"), "{{ tone }}"),  # No call with None works today.
        (plain("{{ tone }}", inputs=WARM), text("Be {{ tone or 'warm' }}", inputs=WARM)),
        (text("{{ tone|default('warm', true) }}"), plain("Be {{ tone }}", inputs=WARM)),
        (typed("string"), typed("string") | {"syntax": "variables"}),
        (plain("{{ tone }}", inputs=WARM), text("{tone}", syntax="format", inputs=WARM)),
        (
            chat(HISTORY, USER, inputs={"history": {"default": []}}, syntax="variables"),
            chat(HISTORY, USER, inputs={"history": {"default": []}}),
        ),
        ("{{ tone }}", "{% if tone %}{{ tone }}{% endif %}"),
        ("{{ tone or 'n/a' }}", "{{ tone or 'None' }}"),
        ("{{ '-' if tone is none else tone }}", "{{ 'None given' if tone is none else tone }}"),
        ("{% if tone %}!{% endif %}{{ tone }}", "{{ tone }}"),
    ],
)
def test_a_change_after_which_none_still_works_passes(old, new):
    assert changes(old, new) == []


def test_none_is_followed_into_a_base_that_changes_its_syntax():
    old, new = (unwrap(draft("{% include 'part' %}", part=make("{{ tone }}", inputs=WARM))) for make in (plain, text))
    assert [reason.kind for reason in breaking_changes(old, new)] == ["none_changed"]


def test_the_gate_never_runs_a_filter_of_the_application():
    calls = []
    old, new = (unwrap(draft(source, {"note": calls.append})) for source in ("{{ a|note }}", "- {{ a|note }}"))
    assert (breaking_changes(old, new), calls) == ([], [])


SEARCH = {"name": "search", "input_schema": {"type": "object"}}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("x", chat(USER), [("kind_changed", "kind")]),
        (chat(USER), "x", [("kind_changed", "kind")]),
        ("{{ user_prompt }}", {"system": "x", "inputs": {}}, [("none_changed", "inputs.user_prompt")]),
        ({"system": "x"}, plain("x {{ user_prompt }}"), []),
        ("x", text("x", role="system"), [("provider_lost", "messages")]),
        (chat(SYSTEM, USER), chat(SYSTEM), [("provider_lost", "messages")]),
        (chat(SYSTEM, HISTORY, USER), chat(SYSTEM, HISTORY), [("provider_lost", "messages")]),
        ("x", text("x", role="tool"), [("provider_lost", "messages")] * 2),
        ("x", text("x", config={"response_format": "json"}), [("provider_lost", "config")] * 2),
        (
            text("x", config={"tools": [SEARCH]}),
            text("x", config={"tools": [SEARCH], "tool_choice": {"type": "tool", "name": "serach"}}),
            [("provider_lost", "config")] * 2,
        ),
        (text("x", role="system"), text("y", role="developer"), []),
        (text("x", role="system"), "x", []),
        (chat(USER), chat(SYSTEM, HISTORY, USER, inputs={"history": {"default": []}}), []),
        (text("x", config={"model": "a"}), text("x", config={"model": "b", "temperature": 1}), []),
    ],
)
def test_the_form_of_the_render_and_each_provider_are_kept(old, new, expected):
    assert kinds(old, new) == expected


def test_a_new_setting_for_one_provider_is_noted_and_passes_without_a_logged_warning(caplog):
    old = unwrap(draft(text("x", config={"seed": 1})))
    config = {"seed": 1, "stop": "x", "thinking": {"type": "adaptive"}, "openai": {"tools": [SEARCH]}}
    new = unwrap(draft(text("x", config=config)))
    assert provider_notes(old, new) == ["only openai gets 'tools'", "only anthropic gets 'thinking'"]
    assert (breaking_changes(old, new), caplog.text) == ([], "")


def test_a_reason_is_text_and_a_record_also_after_pickling():
    reasons = [*changes("x", "{{ a }}"), Reason("case_failed", "cases.refund", "it fails")]
    error = pickle.loads(pickle.dumps(BreakingChangeError(*as_blockers("faq", 1, 2, reasons))))
    assert error.changes == ["faq@1 -> 2: new required input 'a'", "faq@1 -> 2: it fails"]
    assert [(reason.name, reason.kind) for reason in error.changes] == [
        ("faq", "input_required"),
        ("faq", "case_failed"),
    ]
    assert error.details["changes"] == [
        {"name": "faq", "kind": "input_required", "path": "inputs.a", "message": "new required input 'a'"},
        {"name": "faq", "kind": "case_failed", "path": "cases.refund", "message": "it fails"},
    ]
