"""`prompeter mcp`, as the MCP SDK's client sees it."""

import asyncio
import os
import re

import pytest

from prompeter import Registry, UnavailableError
from tests.helpers import BASE, CLI, text

mcp = pytest.importorskip("mcp")

from prompeter.server.mcp_catalog import client_names  # noqa: E402
from prompeter.server.mcp_server import build_server  # noqa: E402


def release(registry, name, template):
    registry.set_label("production", registry.publish(name, template).ref)


def said(result):
    return [(message.role, message.content.text) for message in result.messages]


def talk(server, conversation):
    async def run():
        async with mcp.Client(server) as client:
            await conversation(client)

    asyncio.run(run())


def test_the_command_offers_a_servers_prompts_over_stdio_and_sees_releases(host, tmp_path):
    async def conversation(client):
        (listed,) = (await client.list_prompts()).prompts
        assert (listed.name, listed.title, listed.description) == ("support.faq", "support/faq", "Answers.")
        got = await client.get_prompt("support.faq", {"question": "Æ?"})
        assert said(got) == [("user", "Q: Æ?")]
        assert got.meta["prompeter/version"] == listed.meta["prompeter/version"] == 1
        release(served.direct, "support/faq", text("Question: {{ question }}"))
        release(served.direct, "new", text("New"))
        assert said(await client.get_prompt("support.faq", {"question": "Why?"})) == [("user", "Question: Why?")]
        assert said(await client.get_prompt("new")) == [("user", "New")]
        assert [each.name for each in (await client.list_prompts()).prompts] == ["new", "support.faq"]

    with host.serving(str(tmp_path / "registry.db")) as served:
        release(served.direct, "support/faq", text("Q: {{ question }}", description="Answers."))
        served.direct.publish("draft", text("Not released"))
        arguments = [*CLI[1:], "--db", served.url, "--log-level", "DEBUG", "mcp"]
        environment = os.environ | {"PROMPETER_TOKEN": served.token("viewer")}
        talk(mcp.StdioServerParameters(command=CLI[0], args=arguments, env=environment), conversation)


def test_a_registry_that_is_not_there_ends_the_command_with_nothing_on_stdout(cli):
    result = cli("--db gone.db mcp", 1)
    assert result.stdout == "" and "gone.db" in result.stderr


def test_arguments_are_strings_that_take_their_inputs_types(local):
    inputs = {"count": {"type": "integer", "description": "How many."}, "tone": {"default": "dry"}}
    wording = "{{ count + 1 }} {{ tone }}{% for d in docs %} {{ d.title }}{% endfor %} {{ code }}"
    release(local, "a", text(wording, inputs=inputs | {"old": {"ignored": True}}))
    given = {"count": "2", "tone": "", "docs": '[{"title": "T"}]', "code": "007", "old": "x"}

    async def conversation(client):
        assert {(a.name, a.required, a.description) for a in (await client.list_prompts()).prompts[0].arguments} == {
            ("count", True, "How many. A JSON integer."),
            ("tone", False, 'Default: "dry"'),
            ("docs", True, "A JSON list."),
            ("code", True, None),
        }
        assert said(await client.get_prompt("a", given)) == [("user", "3 dry T 007")]
        for name, arguments, message in [
            ("b", {}, "no prompt 'b'"),
            ("a", {"count": "2"}, "missing inputs"),
            ("a", given | {"count": "two"}, "must be of type integer"),
            ("a", given | {"tonee": "warm"}, "Did you mean 'tone'"),
        ]:
            with pytest.raises(mcp.MCPError, match=message) as refusal:
                await client.get_prompt(name, arguments)
            assert refusal.value.code == -32602

    talk(build_server(local, "production"), conversation)


def test_messages_have_two_roles_and_one_part_each(local):
    parts = [
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": "{{ image }}"},
        {"type": "input_audio", "input_audio": {"data": "QQ==", "format": "mp3"}},
        {"type": "file", "file": {"file_data": "data:application/pdf;base64,Qg==", "filename": "a b.pdf"}},
    ]
    messages = [{"role": "system", "content": "Be kind."}, {"placeholder": "past"}, {"role": "user", "content": parts}]
    local.publish("chat", {"messages": messages})
    given = {"past": '[{"role": "assistant", "content": "Hi"}]', "image": "data:image/png;base64,Qw=="}

    async def conversation(client):
        result = await client.get_prompt("chat", given)
        assert [message.role for message in result.messages] == ["user", "assistant", *["user"] * 4]
        *texts, image, audio, file = (message.content for message in result.messages)
        assert [each.text for each in texts] == ["Be kind.", "Hi", "Look"]
        assert (image.type, image.mime_type, image.data) == ("image", "image/png", "Qw==")
        assert (audio.mime_type, audio.data, file.resource.blob) == ("audio/mpeg", "QQ==", "Qg==")
        link = (await client.get_prompt("chat", given | {"image": "https://example.com/a.png"})).messages[3].content
        assert (link.type, link.uri) == ("resource_link", "https://example.com/a.png")
        for wrong in ({"image": "a.png"}, {"past": '[{"role": "tool", "content": "7"}]'}):
            with pytest.raises(mcp.MCPError, match="an MCP prompt cannot hold"):
                await client.get_prompt("chat", given | wrong)

    talk(build_server(local, "latest"), conversation)


def test_the_list_leaves_out_what_makes_no_sense_alone_and_outlasts_an_outage(local, monkeypatch):
    for name, wording in {"base": BASE, "tone": "Be brief.", "old": "x"}.items():
        release(local, name, text(wording))
    release(local, "child", text('{% extends "base" %}{% block examples %}{% include "tone" %}{% endblock %}'))
    with Registry(filters={"shout": str.upper}) as application:
        release(application, "filtered", text("{{ a|shout }}"))
    local.archive("old")

    def away(**_):
        raise UnavailableError("the database is away.")

    async def conversation(client):
        assert [each.name for each in (await client.list_prompts()).prompts] == ["child"]
        assert said(await client.get_prompt("tone")) == [("user", "Be brief.")]
        local.tag("mcp", "base")
        assert [each.name for each in (await client.list_prompts()).prompts] == ["base", "child"]
        monkeypatch.setattr(local, "search", away)
        assert [each.name for each in (await client.list_prompts()).prompts] == ["base", "child"]

    talk(build_server(local, "production"), conversation)


def test_every_name_gets_one_of_its_own_that_clients_accept():
    (hashed,) = client_names(["x y"])
    ours = ["a.b", "A/b", "c/d", "e.f/g", "e/f.g", "x y", hashed, "æ", "ø"]
    names = client_names(ours)
    assert list(names.values()) == ours
    assert (names["a.b"], names["c.d"], names[hashed]) == ("a.b", "c/d", hashed)
    assert "e.f.g" not in names and all(re.fullmatch(r"[A-Za-z0-9_.-]+", name) for name in names)
