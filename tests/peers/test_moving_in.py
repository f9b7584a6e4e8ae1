"""Registries and files made by the real MLflow and langchain-core. Run with `make test-peers`."""

import os
import warnings
from pathlib import Path

import pytest

from prompeter import DatabaseError
from tests.helpers import write

pytestmark = pytest.mark.peers

INPUTS = {"name": "Æ <b>", "n": 3, "items": ["x", "y"], "flag": True}
CHAT = [{"role": "system", "content": "Be {{ name }}.\n"}, {"role": "user", "content": "{{n}}?"}]
TEMPLATES = {
    "plain": ['Hi {{ name }}, {"n": {{n}}} {{ n | int }}\n', "same", "same", "deleted", "last {{name}}"],
    "Plain": ["differs by case"],
    "odd": ["{{æ}} {{\nname\n}} {x}"],
    "jinja": [
        "{% for i in items %}\n{{ i|upper }}{% endfor %}{% if unset %}no{% endif %}{{ unset }}{{ o|default(1) }}\n"
    ],
    "chat": [CHAT, [*CHAT, {"role": "assistant", "content": "{% if flag %}{{ n + 1 }}{% endif %}\n"}]],
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    import mlflow

    uri = f"sqlite:///{tmp_path_factory.mktemp('mlflow')}/mlflow.db"
    mlflow.set_tracking_uri(uri)
    register, client = mlflow.genai.register_prompt, mlflow.MlflowClient()
    for name, templates in TEMPLATES.items():
        for number, template in enumerate(templates, 1):
            register(name, template, commit_message=f"m{number}", tags={"team": "x"})
    client.delete_prompt_version("plain", "4")
    register("dotted", "{{ user.name }}")
    register("image", [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}])
    config = {"provider": "openai", "model_name": "m", "temperature": 0.2, "extra_params": {"seed": 1}}
    register("tuned", "x", model_config=config, response_format={"type": "object"})
    for alias, number in (("Champion", 3), ("2nd", 1)):
        mlflow.genai.set_prompt_alias("plain", alias, number)
    return uri, client


def test_every_version_renders_as_mlflow_renders_it(registry, source):
    uri, client = source
    registry.import_mlflow(uri)
    for theirs, ours in {"plain": "plain-2", "Plain": "Plain", "odd": "odd", "jinja": "jinja", "chat": "chat"}.items():
        numbers = sorted(int(version.version) for version in client.search_prompt_versions(theirs))
        assert [record.version for record in registry.versions(ours)] == numbers
        for number in numbers:
            prompt = registry.get(f"{ours}@{number}")
            render = prompt.render_messages if theirs == "chat" else prompt.render
            assert render(**INPUTS) == client.get_prompt_version(theirs, number).format(**INPUTS)
    assert registry.verify().ok


def test_messages_tags_config_and_aliases_come_along_and_the_rest_is_named(local, source):
    notes = "\n".join(local.import_mlflow(source[0]).notes)
    record = local.record("plain-2@champion")
    assert (record.version, record.message, local.get(record.ref).template.metadata) == (3, "m3", {"team": "x"})
    assert local.get("tuned").config == {
        "model": "m",
        "temperature": 0.2,
        "seed": 1,
        "response_format": {"type": "object"},
    }
    assert local.get("dotted").render(user_name="U") == "U"
    for named in ("image@1: not carried over", "'2nd' is not carried over", "'user.name' is now", "named 'plain-2'"):
        assert named in notes


def test_a_second_run_adds_nothing_and_a_clash_changes_nothing(local, source, cli):
    assert local.import_mlflow(source[0]).new == local.import_mlflow(source[0]).unchanged
    local.set_label("champion", "plain-2@2")
    source[1].set_prompt_version_tag("jinja", 1, "reviewed", "yes")
    notes = "\n".join(local.import_mlflow(source[0]).notes)
    assert local.get("plain-2@champion").version == 2
    assert "the label was moved here" in notes and "jinja@1: its tags" in notes
    Path("chat.md").write_text("ours")
    cli("--db other.db import chat.md")
    assert "chat@1 is something else here" in cli(f"--db other.db import-mlflow {source[0]}", 1).stderr
    assert cli("--db other.db list").stdout.split() == ["chat@1"]
    with pytest.raises(DatabaseError, match="no MLflow registry"):
        local.import_mlflow("sqlite:///mistyped.db")


def test_a_folder_is_imported_and_each_version_has_its_own_tags(local, monkeypatch):
    import mlflow

    with monkeypatch.context() as allowed:
        allowed.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        client = mlflow.MlflowClient(*[Path("mlruns").absolute().as_uri()] * 2)
        client.register_prompt("a", "One", tags={"team": "x"})
        client.register_prompt("a", "Two", tags={"team": "y", "reviewed": "yes"})
        client.set_prompt_tag("a", "owner", "Ann")
    assert local.import_mlflow("./mlruns").new == ["a"]
    assert [local.get(f"a@{number}").template.metadata for number in (1, 2)] == [
        {"owner": "Ann", "team": "x"},
        {"owner": "Ann", "reviewed": "yes", "team": "y"},
    ]
    assert "MLFLOW_ALLOW_FILE_STORE" not in os.environ


def test_saved_langchain_prompts_render_as_langchain_renders_them(local):
    from langchain_core.load import dumps
    from langchain_core.messages import AIMessage
    from langchain_core.prompts import ChatPromptTemplate, FewShotPromptTemplate, MessagesPlaceholder, PromptTemplate

    make = PromptTemplate.from_template
    saved = {
        "f": make('Hi {name}: {{"n": {n}}}\n'),
        "jinja": make("{% for i in items %}{{ i }}{% endfor %}\n{{ name }}\n", template_format="jinja2"),
        "mustache": make("{{n}} times", template_format="mustache"),
        "shots": FewShotPromptTemplate(
            examples=[{"q": "1", "a": "{{2}}"}, {"q": "3", "a": "4"}],
            example_prompt=make("Q {q}\nA {a}"),
            prefix="Be {name}",
            suffix="Q {n}",
            input_variables=["name", "n"],
        ),
    }
    partial = make("{name} {p}", partial_variables={"p": "P"})
    chat = ChatPromptTemplate(
        [("system", "Be {name}"), MessagesPlaceholder("h", optional=True), AIMessage("{x}"), ("human", "{n}")]
    )
    with warnings.catch_warnings(action="ignore"):
        for name, template in saved.items():
            for suffix in ("json", "yaml"):
                template.save(f"lc/{suffix}/{name}.{suffix}")
        for name, template in {"partial": partial, "chat": chat}.items():
            Path(f"lc/{name}.json").write_text(dumps(template))
    local.import_files("lc")
    for name, template in saved.items():
        assert local.get(f"json/{name}").digest == local.get(f"yaml/{name}").digest
        assert local.get(f"json/{name}").render(**INPUTS) == template.format(
            **{v: INPUTS[v] for v in template.input_variables}
        )
    assert local.get("partial").render(name="N") == partial.format(name="N")
    assert [m["content"] for m in local.get("chat").render_messages(**INPUTS)] == [
        m.content for m in chat.format_messages(**INPUTS)
    ]


def test_langchain_chains_schemas_parts_and_partials_render_as_langchain_renders_them(local):
    from langchain_core.language_models import FakeListChatModel
    from langchain_core.load import dumps
    from langchain_core.messages import AIMessage, ToolMessage, convert_to_openai_messages
    from langchain_core.prompts import ChatPromptTemplate, HumanMessagePromptTemplate, PromptTemplate
    from langchain_core.prompts.structured import StructuredPrompt

    def human(template, **partials):
        return HumanMessagePromptTemplate(prompt=PromptTemplate.from_template(template, partial_variables=partials))

    image = {"type": "image_url", "image_url": {"url": "{photo}"}}
    call = AIMessage("Wait", tool_calls=[{"name": "f", "args": {"k": {"n": "{æ}"}}, "id": "1"}])
    with warnings.catch_warnings(action="ignore"):
        chats = {
            "structured": StructuredPrompt([("human", "{name}")], {"title": "A", "type": "object"}),
            "mustache": ChatPromptTemplate([("human", "{{crew.name}} {{{name}}}\n")], template_format="mustache"),
            "part": ChatPromptTemplate([("human", [{"type": "text", "text": "{name}"}])]),
            "image": ChatPromptTemplate([("human", [{"type": "text", "text": "{name}"}, image])]),
            "tools": ChatPromptTemplate([human("{name}"), call, ToolMessage("{done}", tool_call_id="1")]),
            "partials": ChatPromptTemplate([human("{t} {name}\n", t="A"), human("{t}", t="B")]),
        }
        piped = chats["partials"] | FakeListChatModel(responses=["a"]).bind(stop=["x"])
        write({f"lc/{name}.json": dumps(each) for name, each in (chats | {"piped": piped}).items()})
    local.import_files("lc")
    inputs = INPUTS | {"crew": {"name": "Ann"}, "photo": "https://example.com/a.png"}
    for name, chat in (chats | {"piped": piped.first}).items():
        assert local.get(name).render_messages(**inputs) == convert_to_openai_messages(chat.format_messages(**inputs))
    assert local.get("piped").config == {"stop": ["x"]}
