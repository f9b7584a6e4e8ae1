"""The real SDKs send each kind of stored message to a server that holds them to their own types."""

import pytest

from prompeter import RenderError
from prompeter.providers.apis import APIS
from tests.helpers import draft, text

PHOTO = "https://example.com/cat.png"
PNG, PDF = "data:image/png;base64,QUJD", "data:application/pdf;base64,JVBERi0="
MARK = {"type": "ephemeral"}
USER = {"role": "user", "content": "Why?"}


def chat(*messages):
    return draft({"messages": list(messages), "config": {"model": "m"}})


def asking(*parts):
    return chat({"role": "user", "content": list(parts)})


def turns(body):
    return body.get("messages") or body["input"]


@pytest.mark.parametrize("api", APIS)
def test_the_server_refuses_an_unknown_key_and_a_wrong_type(creators, api):
    for fault, message in [({"usage": 1}, "unknown key 'usage'"), ({"content": 3}, "3 is no")]:
        request = chat(USER).request(api)
        turns(request)[0].update(fault)
        with pytest.raises(Exception, match=f"400.*({message}|lacks)"):
            creators[api](**request)


def test_a_text_and_an_image_whose_url_is_an_input(send):
    prompt = asking({"type": "text", "text": "{{ q }}"}, {"type": "image_url", "image_url": {"url": "{{ photo }}"}})
    assert [turns(send(prompt, api, q="What?", photo=PHOTO))[0]["content"] for api in APIS] == [
        [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": PHOTO}}],
        [{"type": "input_text", "text": "What?"}, {"type": "input_image", "image_url": PHOTO, "detail": "auto"}],
        [{"type": "text", "text": "What?"}, {"type": "image", "source": {"type": "url", "url": PHOTO}}],
    ]


def file(**fields):
    return {"type": "file", "file": fields}


def document(**source):
    return {"type": "document", "source": source}


AUDIO = {"type": "input_audio", "input_audio": {"data": "QUJD", "format": "mp3"}}
IMAGE = {"type": "image_url", "image_url": {"url": PNG, "detail": "low"}}
NOTES = {"file_data": "data:text/markdown;base64,w6Y=", "filename": "a.md"}


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (
            IMAGE,
            [
                IMAGE,
                {"type": "input_image", "image_url": PNG, "detail": "low"},
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}},
            ],
        ),
        (
            file(file_data=PDF),
            [
                file(file_data=PDF, filename="document.pdf"),
                {"type": "input_file", "file_data": PDF, "filename": "document.pdf"},
                document(type="base64", media_type="application/pdf", data="JVBERi0="),
            ],
        ),
        (
            file(**NOTES),
            [
                file(**NOTES),
                {"type": "input_file", **NOTES},
                document(type="text", media_type="text/plain", data="æ") | {"title": "a.md"},
            ],
        ),
        (file(file_data=PHOTO), [None, {"type": "input_file", "file_url": PHOTO}, document(type="url", url=PHOTO)]),
        (file(file_id="file-1"), [file(file_id="file-1"), {"type": "input_file", "file_id": "file-1"}, None]),
        (AUDIO, [AUDIO, {"type": "input_audio", "audio_url": "data:audio/mp3;base64,QUJD"}, None]),
    ],
)
def test_a_part_is_translated_or_is_an_error_that_names_it(send, part, expected):
    for api, translated in zip(APIS, expected, strict=True):
        if translated:
            assert turns(send(asking(part), api))[0]["content"] == [translated]
            continue
        with pytest.raises(RenderError, match=rf"^main: messages\[0\].content\[0\]: {api} cannot take") as raised:
            asking(part).request(api)
        assert raised.value.code == "untranslatable"


def test_a_stored_example_with_a_tool_call_and_its_result(send):
    call = {"id": "c1", "function": {"name": "find", "arguments": '{"q": "{{ q }}"}'}}
    result = {"role": "tool", "tool_call_id": "c1", "content": "Found."}
    prompt = chat(USER, {"role": "assistant", "tool_calls": [call]}, result)
    function = {"name": "find", "arguments": '{"q": "\\"a\\""}'}
    assert [turns(send(prompt, api, q='"a"'))[1:] for api in APIS] == [
        [
            {"role": "assistant", "content": None, "tool_calls": [call | {"type": "function", "function": function}]},
            result,
        ],
        [
            {"type": "function_call", "call_id": "c1", **function},
            {"type": "function_call_output", "call_id": "c1", "output": "Found."},
        ],
        [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "find", "input": {"q": '"a"'}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Found."}]},
        ],
    ]


def test_names_and_cache_marks_go_only_where_the_api_has_them(send):
    system, developer = {"role": "system", "content": "Long."}, {"role": "developer", "content": "Short."}
    part = {"type": "text", "text": "Why?"}
    user = {"role": "user", "name": "ada", "content": [part | {"cache_control": MARK}]}
    prompt = chat(system | {"cache_control": MARK}, developer, user)
    assert turns(send(prompt, "openai")) == [system, developer, user | {"content": [part]}]
    assert turns(send(prompt, "openai-responses"))[2] == {"role": "user", "content": [part | {"type": "input_text"}]}
    body = send(prompt, "anthropic")
    assert body["system"] == [{"type": "text", "text": "Long.", "cache_control": MARK}, part | {"text": "Short."}]
    assert body["messages"] == [{"role": "user", "content": user["content"]}]


def test_anthropic_gets_no_empty_message_and_no_prefill_that_ends_in_a_space(send):
    empty = [{"role": role, "content": "{{ nothing }}"} for role in ("system", "user")]
    parts = {"role": "user", "content": [{"type": "text", "text": "{{ nothing }}"}, {"type": "text", "text": "Why?"}]}
    for nothing in ("", " \n"):
        for content in ("Because ", [{"type": "text", "text": "Because \n"}]):
            body = send(chat(*empty, parts, {"role": "assistant", "content": content}), "anthropic", nothing=nothing)
            trimmed = "Because" if isinstance(content, str) else [{"type": "text", "text": "Because"}]
            assert "system" not in body
            assert [message["content"] for message in body["messages"]] == [parts["content"][1:], trimmed]


def test_texts_and_sections_make_requests_too(send):
    prompt = draft({"system": "Be brief.", "config": {"model": "m"}})
    messages = [{"role": "system", "content": "Be brief."}, USER]
    assert send(prompt, "openai-responses", user_prompt="Why?") == {"model": "m", "input": messages}
    assert draft("Why?").request("openai") == {"messages": [USER]}


@pytest.mark.parametrize(
    ("prompt", "api", "code", "message"),
    [
        (chat(USER), "gemini", "unknown_provider", "unknown provider 'gemini'"),
        (chat(USER), ["openai"], "unknown_provider", "unknown provider"),
        (draft(text("x", config={"tools": 5})), "openai", "invalid_request", "'tools' cannot be sent to openai"),
        (draft(text("x", role="system")), "anthropic", "invalid_request", "needs a user message"),
        (draft(text("x", role="tool")), "openai", "invalid_message", r"messages\[0\] has the role 'tool', so it"),
        (asking({"type": "image_url", "image_url": "{{ '' }}"}), "openai", "invalid_message", "has no URL"),
        (asking({"type": "image_url", "image_url": "{{ none }}"}), "anthropic", "invalid_message", "has no URL"),
        (asking(file(file_data="data:a/b;base64,{{ 'a'.encode() }}")), "openai", "invalid_message", "given bytes"),
    ],
)
def test_a_request_that_cannot_be_made_is_explained(prompt, api, code, message):
    with pytest.raises(RenderError, match=message) as raised:
        prompt.request(api)
    assert raised.value.code == code


def test_more_cache_marks_than_anthropic_takes_are_an_error(send):
    marked = {"type": "text", "text": "Hi", "cache_control": MARK}
    tool = {"type": "function", "function": {"name": "f", "cache_control": MARK}}
    prompt = chat({"role": "system", "content": [marked]}, {"placeholder": "history"}).with_config(tools=[tool])
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": [marked]}]}
    history = [USER | {"cache_control": MARK}, result]
    assert send(prompt, "anthropic", history=history)["tools"][0]["cache_control"] == MARK
    assert send(prompt, "openai", history=history * 2)
    with pytest.raises(RenderError, match="6 cache marks, and the limit is 4"):
        prompt.request("anthropic", history=history * 2)


@pytest.mark.parametrize("api", APIS)
def test_a_tools_null_fields_are_not_sent(send, api):
    tool = {"type": "function", "name": "f", "description": None, "strict": None, "parameters": None}
    assert "None" not in str(send(chat(USER).with_config(tools=[tool]), api)["tools"])


@pytest.mark.parametrize("nothing", [None, []])
def test_removing_the_tools_removes_the_choice_among_them(nothing):
    prompt = chat(USER).with_config(tools=[{"name": "f"}], tool_choice="required", parallel_tool_calls=False)
    assert prompt.with_config(tools=nothing).request("openai") == chat(USER).request("openai")
