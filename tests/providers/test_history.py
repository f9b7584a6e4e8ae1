"""A history in the form of any API, or of LangChain, goes to each of the three."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompeter import Registry, RenderError
from prompeter.providers.apis import APIS
from tests.helpers import draft
from tests.providers.model_server import REPLIES

TEMPLATE = {"messages": [{"placeholder": "history"}], "config": {"model": "m"}}
PROMPT = draft(TEMPLATE)
PHOTO = "https://example.com/cat.png"
USER = {"role": "user", "content": "Why?"}
ARGUMENTS = {"q": "æ", "since": None}
FUNCTION = {"name": "find", "arguments": json.dumps(ARGUMENTS, ensure_ascii=False)}
IDS = ("c1", "c2")
LOOK, SEARCHING = {"type": "text", "text": "Look."}, {"type": "text", "text": "Searching."}

CONVERSATIONS = {
    "openai": [
        {"role": "user", "content": [LOOK, {"type": "image_url", "image_url": {"url": PHOTO, "detail": "auto"}}]},
        {
            "role": "assistant",
            "content": "Searching.",
            "tool_calls": [{"id": each, "type": "function", "function": FUNCTION} for each in IDS],
        },
        *({"role": "tool", "content": "Found.", "tool_call_id": each} for each in IDS),
    ],
    "openai-responses": [
        {
            "role": "user",
            "content": [LOOK | {"type": "input_text"}, {"type": "input_image", "image_url": PHOTO, "detail": "auto"}],
        },
        {"role": "assistant", "content": "Searching."},
        *({"type": "function_call", "call_id": each, **FUNCTION} for each in IDS),
        *({"type": "function_call_output", "call_id": each, "output": "Found."} for each in IDS),
    ],
    "anthropic": [
        {"role": "user", "content": [LOOK, {"type": "image", "source": {"type": "url", "url": PHOTO}}]},
        {
            "role": "assistant",
            "content": [SEARCHING, *({"type": "tool_use", "id": i, "name": "find", "input": ARGUMENTS} for i in IDS)],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": i, "content": "Found."} for i in IDS]},
    ],
}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def turns(body):
    return body.get("messages") or body["input"]


def without_detail(messages):
    return json.loads(json.dumps(messages).replace(', "detail": "auto"', ""))


def in_langchain():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    return [
        HumanMessage([LOOK, {"type": "image", "url": PHOTO}]),
        AIMessage("Searching.", tool_calls=[{"id": each, "name": "find", "args": ARGUMENTS} for each in IDS]),
        *(ToolMessage("Found.", tool_call_id=each, name="find") for each in IDS),
    ]


@pytest.mark.parametrize("target", APIS)
def test_a_conversation_in_any_form_becomes_the_targets_own(send, target):
    from langchain_core.load import dumpd
    from langchain_core.messages import message_to_dict

    dumps = (lambda message: message, lambda message: message.model_dump(), message_to_dict, dumpd)
    for history in (*CONVERSATIONS.values(), *(list(map(dump, in_langchain())) for dump in dumps)):
        assert without_detail(turns(send(PROMPT, target, history=history))) == without_detail(CONVERSATIONS[target])


def clear(value):
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            clear(member)
        value.clear()


@pytest.mark.parametrize("target", APIS)
def test_a_request_shares_nothing_with_the_prompt_or_the_caller(target):
    stored = {"role": "user", "content": [LOOK], "cache_control": {"type": "ephemeral"}}
    config = {"system": [LOOK], "tools": [{"name": "find", "input_schema": {"properties": {}}}]}
    prompt = draft({"messages": [stored, {"placeholder": "history"}], "config": config})
    history = [*(item for items in CONVERSATIONS.values() for item in items), {"role": "assistant", "content": "So "}]
    before = copy.deepcopy((history, prompt.request(target, history=history)))
    clear(prompt.request(target, history=history))
    assert (history, prompt.request(target, history=history)) == before


def reply_from(server, creators, api, **fields):
    path = next(path for path, each in zip(REPLIES, APIS, strict=True) if each == api)
    server.replies[path] = REPLIES[path] | fields
    try:
        return creators[api](**PROMPT.request(api, history=[USER]))
    finally:
        server.replies[path] = REPLIES[path]


@pytest.mark.parametrize("source", APIS)
def test_a_reply_goes_back_with_only_what_the_api_takes(server, creators, send, source):
    reply = reply_from(server, creators, source)
    inner = {"openai": lambda: reply.choices[0].message, "openai-responses": lambda: reply.output}
    for item in (
        reply,
        reply.model_dump(),
        inner.get(source, lambda: {"role": "assistant", "content": reply.content})(),
    ):
        sent = {api: turns(send(PROMPT, api, history=[USER, item]))[1] for api in APIS}
        assert sent["openai"] == {"role": "assistant", "content": "Hello."}
        assert sent["anthropic"]["content"] in ("Hello.", [{"type": "text", "text": "Hello."}])
        own = REPLIES["/v1/responses"]["output"][0]
        assert sent["openai-responses"] == (own if source == "openai-responses" else sent["openai"])


def test_anthropics_own_blocks_go_back_whole(server, creators, send):
    citation = {"type": "char_location", "cited_text": "a", "document_index": 0, "document_title": None}
    citation |= {"start_char_index": 0, "end_char_index": 1}
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": None}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
    blocks = [THINKING, {"type": "redacted_thinking", "data": "x"}, search, found]
    cited = LOOK | {"citations": [citation | {"file_id": "file_1"}]}
    reply = reply_from(server, creators, "anthropic", content=[*blocks, cited])
    for item in (reply, reply.model_dump()):
        sent = send(PROMPT, "anthropic", history=[USER, item])["messages"][1]
        assert sent == {"role": "assistant", "content": [*blocks, LOOK | {"citations": [citation]}]}


def test_the_responses_apis_own_items_go_back_whole(server, creators, send):
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "async": False, **FUNCTION}
    code = {"type": "code_interpreter_call", "id": "ci_1", "container_id": "c", "status": "failed"}
    output = [REASONING, REPLIES["/v1/responses"]["output"][0] | {"phase": "commentary"}, call]
    output.append(code | {"code": None, "outputs": None})
    reply = reply_from(server, creators, "openai-responses", output=output)
    for history in (reply.output, [reply.output], [item.model_dump() for item in reply.output]):
        assert send(PROMPT, "openai-responses", history=history)["input"] == output


def test_langchain_keeps_each_providers_reasoning_in_both_of_its_forms(send):
    from langchain_core.messages import AIMessage

    calls = [{"id": "c1", "name": "find", "args": ARGUMENTS}]
    use = CONVERSATIONS["anthropic"][1]["content"][1]
    call = CONVERSATIONS["openai-responses"][2] | {"id": "fc_1"}
    thought = REASONING | {"summary": [{"type": "summary_text", "text": text} for text in ("One.", "Two.")]}
    said = REPLIES["/v1/responses"]["output"][0]
    for api, provider, content, expected in [
        ("anthropic", "anthropic", [THINKING, use], [{"role": "assistant", "content": [THINKING, use]}]),
        ("openai-responses", "openai", [thought, {"type": "text", "text": "Hello.", "id": "msg_1"}, call], None),
    ]:
        message = AIMessage(content, tool_calls=calls, response_metadata={"model_provider": provider})
        for item in (message, AIMessage(content_blocks=message.content_blocks, tool_calls=calls)):
            assert turns(send(PROMPT, api, history=[item])) == (expected or [thought, said, call])


def test_langchains_other_forms_are_read(send):
    from langchain_core.messages import AIMessageChunk, ChatMessage, HumanMessage, ToolMessage

    pdf = {"type": "file", "base64": "JVBERi0=", "mime_type": "application/pdf", "extras": {"filename": "a.pdf"}}
    history = [("human", "Hi"), AIMessageChunk("Yes?"), ChatMessage("Psst.", role="developer"), HumanMessage([pdf])]
    file = {"file_data": "data:application/pdf;base64,JVBERi0=", "filename": "a.pdf"}
    assert [
        (message["role"], message["content"]) for message in send(PROMPT, "openai", history=history)["messages"]
    ] == [
        ("user", "Hi"),
        ("assistant", "Yes?"),
        ("developer", "Psst."),
        ("user", [{"type": "file", "file": file}]),
    ]
    failed = ToolMessage("No.", tool_call_id="functions.find:0", status="error")
    assert send(PROMPT, "anthropic", history=[failed])["messages"][0]["content"] == [
        {"type": "tool_result", "tool_use_id": "functions_find_0", "content": "No.", "is_error": True}
    ]


def test_a_custom_tools_exchange_passes_between_openais_apis(send):
    call = {"id": "c1", "type": "custom", "custom": {"name": "sql", "input": "select 1"}}
    chat = [{"role": "assistant", "content": None, "tool_calls": [call]}, CONVERSATIONS["openai"][2]]
    items = send(PROMPT, "openai-responses", history=chat)["input"]
    assert [item["type"] for item in items] == ["custom_tool_call", "custom_tool_call_output"]
    assert send(PROMPT, "openai", history=items)["messages"] == chat


def said(role, *parts):
    return {"role": role, "content": list(parts)}


SCREENSHOT = {"type": "tool_result", "tool_use_id": "c1", "content": CONVERSATIONS["anthropic"][0]["content"]}
BROKEN_CALL = {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "f", "arguments": "{"}}]}
UPLOADED = {"type": "image", "source": {"type": "file", "file_id": "file_1"}}


@pytest.mark.parametrize(
    ("item", "apis", "code", "place"),
    [
        (said("assistant", LOOK, THINKING), APIS[:2], "untranslatable", ".content[1]"),
        ([USER, REASONING], APIS[::2], "untranslatable", "[1]"),
        (said("user", LOOK, {"type": "video", "url": PHOTO}), APIS, "untranslatable", ".content[1]"),
        (said("assistant", {"type": "server_tool_result"}), APIS, "untranslatable", ".content[0]"),
        (said("user", SCREENSHOT), APIS[:1], "untranslatable", ".content[0].content[1]"),
        (said("user", UPLOADED), APIS[:2], "untranslatable", ".content[0]"),
        (said("system", {"type": "image_url", "image_url": PHOTO}), APIS[::2], "untranslatable", ".content[0]"),
        (BROKEN_CALL, APIS[2:], "untranslatable", ".tool_calls[0]"),
        ({"role": "assistant", "audio": {"id": "a"}}, APIS[1:], "untranslatable", ".audio"),
        ({"role": "function", "name": "f", "content": "x"}, APIS[1:], "untranslatable", ""),
        ({"role": "tool", "content": "x"}, APIS, "invalid_message", ""),
        ({"role": "robot", "content": "x"}, APIS, "invalid_message", ""),
        ({"role": "user", "content": {"a": 1}}, APIS, "invalid_message", ".content"),
        (said("user", {"type": "text"}), APIS, "invalid_message", ".content[0]"),
        ("Hi", APIS, "invalid_message", ""),
    ],
)
def test_what_an_api_cannot_take_is_an_error_that_names_it(item, apis, code, place):
    for api in apis:
        with pytest.raises(RenderError) as raised:
            PROMPT.request(api, history=[USER, item])
        assert (raised.value.code, raised.value.details["place"]) == (code, f"history[1]{place}")
        assert raised.value.message.startswith(f"main: history[1]{place}")


WORDS = "user assistant tool ai text image image_url file tool_use tool_result function_call reasoning input_audio"
KEYS = "role type content text id name input source url file tool_calls tool_call_id call_id output image_url extras"
junk = st.recursive(
    st.sampled_from([None, 1, "", *WORDS.split()]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.sampled_from(WORDS.split()), st.sampled_from(KEYS.split()), junk)
def test_a_malformed_history_raises_only_our_error(kind, key, value):
    part = {"type": kind, key: value}
    for api in APIS:
        for item in (value, part, said("user", part), said("assistant", part), USER | {key: value}):
            try:
                assert turns(PROMPT.request(api, history=[USER, item]))[0]["role"] == "user"
            except RenderError as error:
                assert error.details["place"].startswith("history[1]")


def test_an_item_without_a_role_renders_as_a_chat_message():
    assert PROMPT.render_messages(history=in_langchain()) == without_detail(CONVERSATIONS["openai"])
    asked, calls = copy.deepcopy(CONVERSATIONS["openai"][1]), CONVERSATIONS["openai-responses"][2:4]
    assert len(PROMPT.render_messages(history=[asked, *calls])[0]["tool_calls"]) == 4
    assert asked == CONVERSATIONS["openai"][1]
    assert [len(message.tool_calls) for message in PROMPT.to_langchain().format_messages(history=calls)] == [2]
    assert PROMPT.render(history=[("ai", "Hi")]) == "<assistant>\nHi\n</assistant>"
    messages = PROMPT.render_messages(history=[REASONING])
    assert messages == [said("assistant", REASONING)]
    assert PROMPT.request("openai-responses", history=messages)["input"] == [REASONING]


def test_a_request_is_logged_like_a_render(caplog):
    with Registry(":memory:", log_level="DEBUG") as registry:
        request = registry.publish("a", TEMPLATE).request("openai", history=iter([USER]))
    assert request["messages"] == [USER]
    assert "Why?" in caplog.text
