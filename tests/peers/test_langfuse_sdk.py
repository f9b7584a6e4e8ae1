"""Imported prompts, compared with what Langfuse's own Python SDK compiles. Run with `make test-peers`."""

import pytest

from tests.importers.langfuse_server import KEYS, LangfuseServer
from tests.importers.samples import LANGFUSE, version

pytestmark = pytest.mark.peers

TEXTS = [
    "{{tone}} {{ tone }} {{\ntone\n}} {{{tone}}} {tone}\r\n",
    '{{"k": {{tone}} }} {{ tone|upper }} ${{question}} {{ never closed',
    "{{नाम}} {# {{tone}} #} {%\n\n",
    "{@@@langfusePrompt:name=team/tone|label=latest@@@@@@langfusePrompt:name=odd|version=3@@@}\r\n{{question}}\n",
]
INPUTS = {"tone": "<calm> & {{question}}", "question": "Æ?\n", "नाम": "N"}
HISTORY = [{"role": "user", "content": "Hi"}]


def test_every_version_renders_as_the_sdk_compiles_it(local, monkeypatch):
    from langfuse import Langfuse

    for name, value in (KEYS | {"no_proxy": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    rows = LANGFUSE + [version("odd", number, text) for number, text in enumerate(TEXTS, 1)]
    with LangfuseServer(rows) as server:
        local.import_langfuse(server.url)
        sdk = Langfuse(base_url=server.url, tracing_enabled=False)
        for row in rows:
            theirs = sdk.get_prompt(row["name"], version=row["version"], cache_ttl_seconds=0)
            ours = local.get(f"{row['name']}@{row['version']}")
            render = ours.render_messages if row["type"] == "chat" else ours.render
            assert render(history=HISTORY, **INPUTS) == theirs.compile(history=HISTORY, **INPUTS)
            assert ours.config == theirs.config
