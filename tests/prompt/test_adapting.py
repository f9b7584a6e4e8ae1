"""`with_config`, `only`, `to_langchain`, `trace_attributes`, and the warnings about inputs."""

import itertools
import json
import pickle

import pytest

from prompeter import InvalidArgumentError, RenderError
from tests.helpers import draft, plain, python, text

CHAT = {
    "config": {"model": "m", "max_tokens": 5, "seed": 1, "anthropic": {"model": "c", "max_tokens": 6}},
    "inputs": {"language": {"default": "en"}, "history": {"default": []}},
    "messages": [
        {"role": "system", "content": "{% block a %}Help {{ company }}.{% endblock %}"},
        {"role": "system", "content": [{"type": "text", "text": "Speak {{ language }}."}]},
        {"placeholder": "history"},
        {"role": "user", "content": "{{ question }}"},
    ],
}
CALL = {"company": "Acme", "question": "Why?"}


def test_with_config_gives_a_modified_prompt_and_leaves_the_first_alone(local):
    stored = local.publish("a", CHAT)
    changed = stored.partial(**CALL).with_config(model="other", max_completion_tokens=9, seed=None)
    assert (changed.ref, changed.modified, changed.render()) == ("a@1+modified", True, stored.render(**CALL))
    assert changed.config == changed.template.config == {"model": "other", "max_completion_tokens": 9}
    assert changed.digest != stored.digest
    assert pickle.loads(pickle.dumps(changed)).request("anthropic")["model"] == "other"
    assert stored.request("anthropic", **CALL)["model"] == "c"
    own = stored.with_config(anthropic={"max_tokens": 7, "seed": None}).config["anthropic"]
    assert own == {"model": "c", "max_tokens": 7, "seed": None}


@pytest.mark.parametrize("settings", [{"temperature": "hot"}, {"tools": [3]}, {"response_format": int}, {"openai": 3}])
def test_with_config_refuses_what_a_publish_would(settings):
    with pytest.raises(InvalidArgumentError, match="main: config") as raised:
        draft(CHAT).with_config(**settings)
    assert raised.value.code == "invalid_config"


def test_only_needs_only_the_inputs_of_its_role():
    prompt = draft(CHAT)
    system = prompt.only("system")
    assert (list(system.inputs), list(prompt.only("user").inputs)) == (["company", "language"], ["question"])
    assert system.render(company="Acme") == "Help Acme.\n\nSpeak en."
    assert system.render_messages(company="Acme") == prompt.render_messages(**CALL)[:2]
    assert prompt.only("user").request("openai", question="Why?")["messages"] == [{"role": "user", "content": "Why?"}]
    assert pickle.loads(pickle.dumps(system)) == system != prompt
    assert system.override(a="Hi.").with_config(seed=2).partial(language="da").render() == "Hi.\n\nSpeak da."
    assert system.preview() == "Help {company}.\n\nSpeak {language}."
    assert (prompt.only("assistant").render(), draft("x").only("system").render_messages()) == ("", [])
    with pytest.raises(InvalidArgumentError, match="unknown role 'sytem'"):
        prompt.only("sytem")


@pytest.mark.parametrize(
    ("style", "needs"),
    [
        ("instruct", {"system": ["example_texts", "context_texts"], "user": ["user_prompt"], "assistant": []}),
        (
            "dialog",
            {"system": [], "user": ["user_prompt", "example_texts", "context_texts"], "assistant": ["example_texts"]},
        ),
    ],
)
def test_only_takes_a_section_template_apart_as_its_messages_do(style, needs):
    prompt = draft({"keywords": [style], "system": "Help.", "examples": {}, "context": {}})
    call = {"user_prompt": "U", "context_texts": ["C"], "example_texts": [{"question": "Q", "answer": "A"}]}
    for role, names in needs.items():
        part, expected = prompt.only(role), [each for each in prompt.render_messages(**call) if each["role"] == role]
        assert list(part.inputs) == names
        assert part.render_messages(**{name: call[name] for name in names}) == part.render_messages(**call) == expected


def test_a_langchain_template_renders_the_prompt_and_keeps_langchains_own_messages():
    from langchain_core.language_models import ParrotFakeChatModel
    from langchain_core.messages import AIMessage

    marked = {"role": "user", "content": "Hi", "cache_control": {"type": "ephemeral"}}
    template, own = draft(CHAT).to_langchain(), AIMessage("Hello.", id="kept")
    assert (template.input_variables, template.optional_variables) == (["company", "question"], ["language", "history"])
    messages = template.partial(company="Acme").invoke({"question": "Why?", "history": [marked, own]}).to_messages()
    assert [message.type for message in messages] == ["system", "system", "human", "ai", "human"]
    assert messages[2].content == [{"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}]
    assert messages[3] is own
    assert (template | ParrotFakeChatModel()).invoke(CALL).content == "Why?"


def test_langchain_is_told_of_a_tool_that_failed():
    template = draft({"messages": [{"placeholder": "history"}]}).to_langchain()
    results = [{"type": "tool_result", "tool_use_id": "1", "content": "No.", "is_error": bad} for bad in (True, False)]
    messages = template.format_messages(history=[user(results)])
    assert [(message.status, message.additional_kwargs) for message in messages] == [("error", {}), ("success", {})]


def test_a_call_that_langchain_cannot_read_is_our_error():
    template = draft({"messages": [{"placeholder": "history"}]}).to_langchain()
    (message,) = template.format_messages(history=[call("1") | {"arguments": ""}])
    assert message.tool_calls[0]["args"] == {}
    for arguments in ("{cut", "[1]"):
        with pytest.raises(RenderError, match="LangChain cannot take"):
            template.format_messages(history=[call("1") | {"arguments": arguments}])


def test_trace_attributes_name_the_version_for_each_system(local):
    prompt = local.publish("team/faq", text("x"))
    attributes = prompt.trace_attributes
    assert json.loads(attributes.pop("mlflow.linkedPrompts")) == [{"name": "team/faq", "version": "1"}]
    assert attributes == {
        "gen_ai.prompt.name": "team/faq",
        "gen_ai.prompt.version": "1",
        "langfuse.observation.prompt.name": "team/faq",
        "langfuse.observation.prompt.version": 1,
        "prompeter.prompt.ref": "team/faq@1",
        "prompeter.prompt.digest": prompt.digest,
    }
    assert "gen_ai.prompt.version" not in draft("x").trace_attributes


@pytest.mark.parametrize(
    "template",
    [
        plain("{{language}}", inputs={"language": {"default": "en"}}),
        text("{{ language | d('en') }}"),
        text("{% include 'part' %}"),
        {"messages": [{"role": "user", "content": "{{ language|default('en') }}"}]},
    ],
)
def test_a_misspelt_optional_input_is_logged_once(caplog, template):
    prompt = draft(template, part="{{ language if language is defined else 'en' }}")
    prompt.render(language="da", languages=1, unrelated=1)
    assert caplog.messages == []
    for _ in range(2):
        prompt.partial(langauge="da").render_messages()
        assert prompt.request("openai", langauge="da")["messages"][0]["content"] == "en"
    assert caplog.messages == ["main: 'langauge' is no input, so it is ignored. Did you mean 'language'?"]


def test_a_setting_that_is_passed_as_an_input_is_logged_once(caplog):
    prompt = draft(text("{{ user }}", inputs={"seed": {"ignored": True}}))
    for _ in range(2):
        assert "model" not in prompt.request("openai", model="x", user="u", seed=1)
    assert caplog.messages == [
        "main: 'model' is no input, so it is ignored. For a setting, use with_config(model=...)."
    ]


def test_requests_import_no_sdk_and_langchain_is_asked_for_by_name():
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["openai", "anthropic", "langchain_core"]))
        import prompeter
        from prompeter.prompt.linking import link_templates, nothing_stored
        from prompeter.prompt.options import RenderOptions

        prompt = prompeter.Prompt(link_templates([("a", {"system": "x"})], nothing_stored, RenderOptions())["a"])
        print(*prompt.with_config(response_format=prompeter.PromptInput).request("openai", user_prompt="x"))
        try:
            prompt.to_langchain()
        except prompeter.PrompeterError as error:
            print(error.code)
    """
    assert python(code).split() == ["response_format", "messages", "package_missing"]


def user(content):
    return {"role": "user", "content": content}


def call(call_id):
    return {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}"}


def result(call_id):
    return {"type": "function_call_output", "call_id": call_id, "output": "x"}


def every_fit(prompt, history):
    """Return the index at which each ever tighter budget makes the history start."""
    starts, budget = [], len(prompt.render(history=history))
    while budget >= 0:
        kept = prompt.fit({"history": history}, max_tokens=budget, count_tokens=len, drop=["history"])["history"]
        assert kept == history[len(history) - len(kept) :]
        starts.append(len(history) - len(kept))
        budget = len(prompt.render(history=kept)) - 1
    return starts


def test_fit_drops_the_oldest_turns_and_never_half_of_an_exchange():
    prompt = draft({"messages": [{"placeholder": "history"}]})
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    history = [user("a"), reasoning, call("1"), call("2"), result("1"), result("2"), call("1"), result("1"), user("b")]
    assert every_fit(prompt, history) == [0, 1, 6, 8, 9]
    for api in ("openai", "anthropic"):
        translated = prompt.request(api, history=history[:1] + history[2:])["messages"]
        assert every_fit(prompt, translated) == {"openai": [0, 1, 4, 6, 7], "anthropic": [0, 1, 3, 5, 6]}[api]


def test_fit_knows_a_conversation_in_a_loop_and_keeps_its_system_messages():
    prompt = draft("{% for message in history %}{{ message.content }}{% endfor %}")
    inputs = {"history": [{"role": "system", "content": "S"}, user("a"), user("b")]}
    assert prompt.render(**prompt.fit(inputs, max_tokens=2, count_tokens=len, drop=["history"])) == "Sb"
    with pytest.raises(RenderError, match="takes 1 tokens"):
        prompt.fit(inputs, max_tokens=0, count_tokens=len, drop=["history"])


def test_fit_does_not_count_the_base64_of_an_image_as_text():
    data = "QUJD" * 1000 + "QQ=="
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    history = [
        user("A" * 1000),
        user([{"type": "image_url", "image_url": {"url": f"data:image/png;base64,R0lG{data}"}}]),
        call("1"),
        user([{"type": "tool_result", "tool_use_id": "1", "content": [image]}]),
    ]
    prompt = draft({"messages": [{"placeholder": "history"}]})
    assert (
        prompt.fit({"history": history}, max_tokens=900, count_tokens=len, drop=["history"])["history"] == history[1:]
    )
    assert prompt.fit({"history": history}, max_tokens=1900, count_tokens=len)["history"] == history


def test_an_iterator_without_an_end_is_an_error(monkeypatch):
    monkeypatch.setattr("prompeter.prompt.iterators._MOST_ITEMS", 5)
    with pytest.raises(RenderError, match="more than 5 items"):
        draft("{{ numbers|first }}").partial(numbers=itertools.count())


def test_fit_keeps_what_a_generator_in_another_input_yields():
    prompt = draft("{{ tags|join }}{{ user.roles|join }}{{ rows|join }}")
    inputs = {"tags": iter("ab"), "user": {"roles": (role for role in "cd")}, "rows": list("efg")}
    assert prompt.render(**prompt.fit(inputs, max_tokens=5, count_tokens=len, drop=["rows"])) == "abcde"


def test_fit_gives_the_context_the_room_that_a_dropped_example_leaves():
    prompt = draft({"examples": {}, "context": {}})
    examples = [{"question": "q", "answer": "a"}, {"question": "long " * 100, "answer": "a"}]
    inputs = {"user_prompt": "U", "example_texts": examples, "context_texts": ["one", "two", "three"]}
    fitted = prompt.fit(inputs, max_tokens=5, count_tokens=lambda text: len(text.split()))
    assert (fitted["example_texts"], fitted["context_texts"]) == (examples[:1], ["one", "two"])
