"""LangChain and pydantic-ai run our prompts against a model server on loopback. Run with `make test-peers`."""

import pytest

from tests.providers.model_server import model_server

pytestmark = pytest.mark.peers

PHOTO = "https://example.com/cat.png"
CALL = {"id": "c1", "function": {"name": "find", "arguments": {"shop": "{{ company }}"}}}
TEMPLATE = {
    "inputs": {"history": {"default": []}},
    "config": {"model": "m"},
    "messages": [
        {"role": "system", "content": "Help the customers of {{ company }}."},
        {
            "role": "user",
            "content": [{"type": "text", "text": "Is this sold?"}, {"type": "image_url", "image_url": PHOTO}],
        },
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "It is."},
        {"placeholder": "history"},
        {"role": "user", "content": "{{ question }}"},
    ],
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    with model_server() as running:
        yield running


@pytest.mark.parametrize("api", ["openai", "openai-responses"])
def test_a_langchain_chain_runs_and_its_reply_goes_back_as_history(local, server, api):
    from langchain_openai import ChatOpenAI

    prompt, inputs = local.publish("support", TEMPLATE), {"company": "Acme", "question": "Why?"}
    address = {"base_url": f"{server.url}/v1", "api_key": "none", "max_retries": 0}
    llm = ChatOpenAI(model="m", use_responses_api=api == "openai-responses", **address)
    reply = (prompt.to_langchain() | llm).invoke(inputs)
    assert reply.text == "Hello."
    if api == "openai":
        assert server.bodies[-1]["messages"] == prompt.request(api, **inputs)["messages"]
    else:
        assert server.bodies[-1]["input"][2]["arguments"] == '{"shop": "Acme"}'
    assert prompt.request("openai", **inputs, history=[reply])["messages"][4] == {
        "role": "assistant",
        "content": "Hello.",
    }


def test_a_pydantic_ai_agent_takes_its_instructions_from_a_prompt(local, server):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    prompt = local.publish("support", TEMPLATE)
    model = OpenAIChatModel(prompt.config["model"], provider=OpenAIProvider(f"{server.url}/v1", api_key="none"))
    agent = Agent(model, instructions=prompt.only("system").render(company="Acme"))
    assert agent.run_sync("Why?").output == "Hello."
    assert server.bodies[-1]["messages"] == [
        {"role": "system", "content": "Help the customers of Acme."},
        {"role": "user", "content": "Why?"},
    ]
