"""Other people's clients against a real server: Langfuse's two SDKs, and one generated for TypeScript."""

import json
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
from hypothesis import given, settings

from prompeter.prompt.formats import render_as
from tests.helpers import PROMPTS, need, text
from tests.server.langfuse_samples import HISTORY, served

pytestmark = pytest.mark.peers

NODE = Path(__file__).parent / "node"


@pytest.fixture
def server(host, tmp_path, monkeypatch):
    with host.serving(str(tmp_path / "registry.db")) as running:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("LANGFUSE_BASE_URL", running.url)
        monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", f"pk-{tmp_path.name}")  # The SDK keeps one client for each key.
        monkeypatch.setenv("LANGFUSE_SECRET_KEY", running.token("editor"))
        yield running


def node(*arguments, stdin=None):
    need(shutil.which("node") and (NODE / "node_modules").exists(), "Node with the packages of tests/peers/node")
    command = ["node", *map(str, arguments)]
    done = subprocess.run(command, input=json.dumps(stdin), capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_python_sdk_creates_labels_fetches_compiles_and_lists(server):
    from langfuse import Langfuse

    sdk = Langfuse(tracing_enabled=False)
    assert sdk.auth_check()
    first = {"name": "team/faq", "prompt": "Q: {{ question }}\n", "labels": ["production"], "tags": ["web"]}
    assert sdk.create_prompt(**first, config={"seed": 1}).prompt == first["prompt"]
    second = sdk.create_prompt(name="team/faq", prompt="Ask: {{question}}", commit_message="Short")
    assert (second.version, second.tags, second.commit_message) == (2, ["web"], "Short")

    faq = sdk.get_prompt("team/faq", cache_ttl_seconds=0)
    assert (faq.compile(question="<Æ>"), faq.config) == ("Q: <Æ>\n", {"seed": 1})
    sdk.update_prompt(name="team/faq", version=2, new_labels=["production"])
    assert sdk.get_prompt("team/faq", cache_ttl_seconds=0).compile(question="Why?") == "Ask: Why?"
    assert sdk.api.prompts.get("team/faq", version=1).prompt == first["prompt"]

    messages = [{"role": "system", "content": "Be {{the-tone}}."}, {"type": "placeholder", "name": "past"}]
    sdk.create_prompt(name="chat", type="chat", prompt=messages, labels=["staging"])
    compiled = sdk.get_prompt("chat", type="chat", label="staging").compile(past=HISTORY, **{"the-tone": "kind"})
    assert compiled == server.direct.get("chat@staging").render_messages(past=HISTORY, the_tone="kind")

    page = sdk.api.prompts.list(tag="web", from_updated_at=server.direct.record("team/faq@1").created_at)
    assert [(row.name, row.versions) for row in page.data] == [("team/faq", [1, 2])]

    server.direct.admin.protect("live")
    for fields, reason in (({"prompt": "{{other}}"}, "could fail"), ({"labels": ["live"]}, "role releaser")):
        with pytest.raises(Exception, match=reason):
            sdk.create_prompt(**first | fields)
    assert sdk.get_prompt("gone", fallback="Hi", max_retries=0).is_fallback
    assert len(server.direct.versions("team/faq")) == 2


def test_the_python_sdk_sends_its_traces_elsewhere(server):
    from langfuse import Langfuse
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    sdk = Langfuse(span_exporter=(elsewhere := InMemorySpanExporter()), tracer_provider=TracerProvider())
    prompt = sdk.create_prompt(name="faq", prompt="Hi")
    sdk.start_observation(name="answer", as_type="generation", prompt=prompt).end()
    sdk.flush()
    (span,) = elsewhere.get_finished_spans()
    assert span.attributes["langfuse.observation.prompt.name"] == "faq"
    sdk.shutdown()


def test_the_js_sdk_creates_labels_fetches_compiles_and_lists(server):
    node(NODE / "langfuse_sdk.mjs")
    assert server.direct.get("team/faq@production").render(question="Why?") == "Ask: Why?"


def test_both_sdks_compile_whatever_is_served_to_our_text():
    from langfuse.api import Prompt_Chat, Prompt_Text
    from langfuse.model import ChatPromptClient, TextPromptClient

    samples, expected = [], []

    @settings(max_examples=2000)
    @given(served().filter(bool))
    def check_in_python(sample):
        form, inputs, ours = sample
        prompt = {"name": "a", "version": 1, "labels": [], "tags": [], **form._asdict()}
        client, model = (ChatPromptClient, Prompt_Chat) if form.type == "chat" else (TextPromptClient, Prompt_Text)
        assert client(model(**prompt)).compile(past=HISTORY, **inputs) == ours
        samples.append((prompt, inputs))
        expected.append(ours)

    check_in_python()
    assert json.loads(node(NODE / "langfuse_compile.mjs", stdin={"samples": samples, "past": HISTORY})) == expected


def test_a_generated_typescript_client_renders_the_same_bytes(server):
    server.direct.import_files(PROMPTS)
    wording = "{% for d in docs %}{{ loop.index }}. {{ d.title|upper }} {{ d.score }}\r\n{% endfor %}{{ q }}\n\n"
    server.direct.publish("rag", text(wording, config={"model": "m", "max_tokens": 9}))
    inputs = {"docs": [{"title": "æß", "score": 0.25}, {"title": "<&>", "score": 3}], "q": "😀\u2028\t\\"}
    renders = [{"ref": "rag", "inputs": inputs, "format": form} for form in ("text", "messages", "openai", "anthropic")]
    renders += [
        {"ref": record.ref, "inputs": case.inputs, "format": "text"}
        for record in server.direct.search()
        for case in server.direct.cases(record.name)
    ]
    token, packages = server.token("editor"), NODE / "node_modules"
    document = httpx.get(f"{server.url}/openapi.json", headers={"Authorization": f"Bearer {token}"})
    Path("openapi.json").write_bytes(document.content)
    Path("node_modules").symlink_to(packages)
    for name in ("package.json", "generated_client.ts"):
        shutil.copy(NODE / name, name)

    node(packages / ".bin/openapi-typescript", "openapi.json", "--output", "schema.d.ts")
    node(packages / ".bin/tsc", "--strict", "--module", "nodenext", "--types", "node", "generated_client.ts")
    outputs = json.loads(node("generated_client.js", stdin={"url": server.url, "token": token, "renders": renders}))
    assert outputs == [render_as(server.direct.get(each["ref"]), each["format"], each["inputs"]) for each in renders]
