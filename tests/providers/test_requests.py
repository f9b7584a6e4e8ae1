"""The real SDKs send our requests to a mock on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from prompeter import RenderError
from tests.helpers import draft, text

SCHEMA = {"type": "object", "properties": {"why": {"type": "string"}, "answer": {"type": "string"}}}
OPENAI_TOOL = {"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": SCHEMA}}
ANTHROPIC_TOOL = {"name": "find", "description": "Finds.", "input_schema": SCHEMA}
MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
SHARED = {"model": "m", "temperature": 0.2, "max_tokens": 50, "top_k": 3}
OPENAI_WORDS = {
    "stop": ["END"],
    "tools": [OPENAI_TOOL],
    "tool_choice": {"type": "function", "function": {"name": "find"}},
}
ANTHROPIC_WORDS = {
    "stop_sequences": ["END"],
    "tools": [ANTHROPIC_TOOL],
    "tool_choice": {"type": "tool", "name": "find"},
}
RESPONSE_FORMAT = {"type": "json_schema", "json_schema": {"name": "response", "schema": SCHEMA}}


@pytest.fixture
def mock():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies[self.path] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b"{}")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def chat(**config):
    return draft({"messages": [MESSAGES[0], {"role": "user", "content": "{{ q }}"}], "config": config})


@pytest.mark.parametrize(
    "words", [OPENAI_WORDS | {"response_format": RESPONSE_FORMAT}, ANTHROPIC_WORDS | {"response_format": SCHEMA}]
)
def test_both_clients_send_a_config_written_in_either_providers_words(mock, words):
    import anthropic
    import openai

    prompt = chat(**SHARED, **words)
    client = {"base_url": f"http://127.0.0.1:{mock.server_port}", "api_key": "none", "max_retries": 0}
    openai.OpenAI(**client).chat.completions.create(**prompt.request("openai", q="Why?"))
    anthropic.Anthropic(**client).messages.create(**prompt.request("anthropic", q="Why?"))

    sent = mock.bodies["/chat/completions"]
    assert sent == SHARED | OPENAI_WORDS | {"messages": MESSAGES, "response_format": RESPONSE_FORMAT}
    assert list(sent["response_format"]["json_schema"]["schema"]["properties"]) == ["why", "answer"]
    assert mock.bodies["/v1/messages"] == SHARED | ANTHROPIC_WORDS | {
        "system": "Be brief.",
        "messages": MESSAGES[1:],
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    }


def test_settings_for_one_provider_go_to_it_alone(caplog):
    prompt = chat(model="m", seed=1, anthropic={"model": "other"})
    assert prompt.request("openai", q="Why?") == {"model": "m", "seed": 1, "messages": MESSAGES}
    request = prompt.request("anthropic", q="Why?")
    assert request == {"model": "other", "max_tokens": 4096, "system": "Be brief.", "messages": MESSAGES[1:]}
    assert "no counterpart to seed" in caplog.text


@pytest.mark.parametrize(
    ("prompt", "provider", "message"),
    [
        (chat(), "gemini", "unknown provider"),
        (chat(tools=5), "openai", "Check the form"),
        (draft(text("x", role="system")), "anthropic", "needs a user message"),
    ],
)
def test_a_request_that_cannot_be_made_is_explained(prompt, provider, message):
    with pytest.raises(RenderError, match=message):
        prompt.request(provider, q="Why?")
