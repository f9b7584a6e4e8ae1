import pytest

from tests.providers.model_server import model_server


@pytest.fixture(scope="session")
def server():
    with model_server() as running:
        yield running


@pytest.fixture(scope="session")
def creators(server):
    """Each API's create call, on a real client."""
    import anthropic
    import openai

    ours = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)
    theirs = anthropic.Anthropic(base_url=server.url, api_key="none", max_retries=0)
    with ours, theirs:
        yield {
            "openai": ours.chat.completions.create,
            "openai-responses": ours.responses.create,
            "anthropic": theirs.messages.create,
        }


@pytest.fixture
def send(server, creators):
    """Sends a prompt through an SDK, and returns the body that the server accepted."""

    def send(prompt, api, **inputs):
        creators[api](**prompt.request(api, **inputs))
        return server.bodies[-1]

    return send
