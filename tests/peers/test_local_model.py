"""`prompeter test --run` and the playground against a real model, served on loopback. Run with `make test-peers`."""

import json
import os
import socket
import subprocess
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from prompeter.server.sessions import COOKIE
from tests.helpers import ROOT, write
from tests.page.visitors import session_cookie
from tests.servers import free_port, wait_until

pytestmark = pytest.mark.peers

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = {
    "capital.yaml": f"""
config: {{model: {MODEL}, temperature: 0, openai: {{max_tokens: 30}}}}
messages: [{{role: user, content: "What is the capital of {{{{ country }}}}?"}}]
""",
    "capital.cases.yaml": """
- {name: right, inputs: {country: France}, reply: {contains: Paris}}
- {name: wrong, inputs: {country: France}, reply: {contains: Atlantis}}
""",
}


@pytest.fixture
def model(monkeypatch):
    port, quiet = free_port(), {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
    command = [ROOT / ".venv-model/bin/transformers", "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    def listens():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, env=os.environ | quiet) as server:
        try:
            wait_until(listens, 240)
            yield
        finally:
            server.kill()


def test_replies_are_checked_and_counted(model, cli):
    right, wrong = json.loads(cli(f"test {write(FILES, 'prompts')} --run --concurrency 1 --json", 1).stdout)
    assert (right["passed"], wrong["failures"][0]) == (True, "the reply lacks 'Atlantis'")
    assert right["input_tokens"] > 0 and right["output_tokens"] > 0 and right["seconds"] > 0


def test_the_playground_streams_its_reply(model, host, tmp_path):
    with host.serving(str(tmp_path / "site.db")) as site:
        site.direct.import_files(write(FILES, "prompts"))
        headers = {"Content-Type": "application/json", "X-Requested-With": "fetch"}
        headers["Cookie"] = f"{COOKIE}={session_cookie(site, 'editor')}"
        body = json.dumps({"name": "capital", "version": "1", "case": "right"}).encode()
        request = Request(f"{site.url}/forms/playground/run?stored=true", body, headers)
        *pieces, last = map(json.loads, build_opener(ProxyHandler({})).open(request))
    assert len(pieces) > 1 and "".join(piece["text"] for piece in pieces) == last["whole"]
    assert "Paris" in last["whole"] and "passes its checks" in last["html"]
